package status

import (
	"context"
	"sync"
	"time"

	"ucentral-agent/agent/internal/alarms"
	"ucentral-agent/agent/internal/wait"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/monitor"
	"ucentral-agent/internal/store"
	"ucentral-agent/telemetry"
)

// statusLifetime spares Redis and FRR a look at every section for each scrape, report or frame of top.
const statusLifetime = 30 * time.Second

// The codes of the faults that cost health without being announced.
const (
	SectionFailed    explain.Code = "section-failed"
	SectionUnchecked explain.Code = "section-unchecked"
)

// cache is the latest status, and the committed state that it describes.
type cache struct {
	mu     sync.Mutex
	status api.Status
	of     *store.State
	until  time.Time
}

// recently returns a status of the running revision. One that is still on its way to confirmed is kept only briefly.
func (r *Reporter) recently(ctx context.Context) api.Status {
	c := &r.recent
	c.mu.Lock()
	defer c.mu.Unlock()
	if state := r.Snapshot().State; state != c.of || time.Now().After(c.until) {
		lifetime := statusLifetime
		c.status = r.Now(context.WithoutCancel(ctx))
		if state != c.of || c.status.Activity != "" || !c.status.Healthy {
			lifetime = wait.ForReading
		}
		c.of, c.until = state, time.Now().Add(lifetime)
	}
	return c.status
}

// Overview is the monitor with the configuration's troubles added, so that the switch has one list of alarms and one score.
type Overview struct {
	*monitor.Monitor
	Status api.Status
	// Silences are those in force.
	Silences explain.Silences
	own      *alarms.Set
}

// Overview returns one with a recent status.
func (r *Reporter) Overview(ctx context.Context) Overview {
	return Overview{r.Monitor, r.recently(ctx), r.Snapshot().Notes.Silences.At(time.Now()), r.Alarms}
}

// Alarms returns all of them, with the silenced ones marked.
func (o Overview) Alarms() explain.Alarms {
	return o.Monitor.Alarms().With(o.Configuration()).Under(o.Silences)
}

// Configuration returns the writer's alarms, and its failed sections as faults.
func (o Overview) Configuration() explain.Alarms {
	own := o.own.Shared()
	var unchecked []api.Section
	for _, section := range o.Status.Sections {
		if section.State == api.Failed {
			own.Faults = append(own.Faults, explain.Alarm{
				Code: SectionFailed, Severity: explain.Critical, Resource: section.Name, Summary: section.Name + ": " + section.Reason,
			})
		}
		if section.Unchecked {
			unchecked = append(unchecked, section)
		}
	}
	if len(unchecked) > 0 { // they mostly have one cause
		own.Faults = append(own.Faults, explain.Alarm{
			Code: SectionUnchecked, Severity: explain.Warning, Resource: unchecked[0].Name, Summary: unchecked[0].Name + ": " + unchecked[0].Reason,
		})
	}
	return own
}

// Swept returns the latest snapshot. Just after the start, it waits for the first.
func (r *Reporter) Swept(ctx context.Context) *telemetry.Snapshot {
	ctx, cancel := context.WithTimeout(ctx, wait.ForReading)
	defer cancel()
	_, _ = r.Monitor.Next(ctx, 0) // without one, the empty snapshot is shown
	return r.Monitor.Snapshot()
}
