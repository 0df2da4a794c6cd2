package rollout

import (
	"sync"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/store"
)

// baseline is the survey from the start of the rollout that has not ended. It is on disk too, since an upgrade reboots the switch.
type baseline struct {
	store store.Store

	mu     sync.Mutex
	loaded bool
	// survey names its rollout in Unfinished.
	survey api.Survey
	// unsaved does not stop a rollout by itself, since a rollback must work on a full disk.
	unsaved error
}

// lock reads the file on first use. A damaged one counts as none.
func (b *baseline) lock() {
	b.mu.Lock()
	if b.loaded {
		return
	}
	b.loaded = true
	err := b.store.BeforeRollout(&b.survey)
	if err != nil {
		b.survey = api.Survey{}
	}
}

func (b *baseline) unfinished() string {
	b.lock()
	defer b.mu.Unlock()
	return b.survey.Unfinished
}

// begin takes a new survey for a new rollout. A switch that an upgrade has left drained keeps the old one, which it has yet to live up to.
func (b *baseline) begin(rollout string, now api.Survey) api.Survey {
	b.lock()
	defer b.mu.Unlock()
	switch {
	case now.DrainedFor != "" && b.survey.Unfinished == "":
		now.Unknown = append(now.Unknown, "how it stood before "+now.DrainedFor+"; check it, and run `ucentral-agent undrain` there")
		return now
	case now.DrainedFor == "" && (b.survey.Unfinished != rollout || len(b.survey.Unknown) > 0):
		b.survey = now
	}
	b.survey.Unfinished = rollout
	b.unsaved = b.store.SaveBeforeRollout(b.survey)
	return b.survey
}

func (b *baseline) end(rollout string) error {
	b.lock()
	defer b.mu.Unlock()
	if b.survey.Unfinished != rollout {
		return nil
	}
	b.survey = api.Survey{}
	return b.store.SaveBeforeRollout(nil)
}

func (b *baseline) checkSaved() error {
	b.lock()
	defer b.mu.Unlock()
	return b.unsaved
}
