// Package silence holds back alarms during planned work, and sends those that still stand afterwards.
// It touches nothing on the switch, and asks the writer to store the silences.
package silence

import (
	"context"
	"sync"
	"time"

	"ucentral-agent/agent/internal/records"
	"ucentral-agent/agent/internal/wait"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/explain"
)

const lookInterval = time.Second

// Keeper stands between the alarms and the controller.
type Keeper struct {
	Databases evidence.Databases
	Snapshot  func() *records.Snapshot
	Change    func(context.Context, func(explain.Silences) (explain.Silences, string, error)) (api.Done, error)
	// Standing returns the alarms that stand now, and Deliver sends one.
	Standing func() []explain.Alarm
	Deliver  func(explain.Alarm)

	mu sync.Mutex
	// withheld has the ids of the standing alarms whose raising has not been sent.
	withheld map[string]bool
}

func (k *Keeper) inForce() explain.Silences {
	snapshot := k.Snapshot()
	if snapshot == nil { // the store is not read yet
		return nil
	}
	return snapshot.Notes.Silences.At(time.Now())
}

// Withhold reports whether a raising or a clearing is not to be sent.
// A clearing is sent if its raising was, or the controller would show that alarm for ever.
func (k *Keeper) Withhold(alarm explain.Alarm) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !alarm.Cleared.IsZero() {
		withheld := k.withheld[alarm.ID]
		delete(k.withheld, alarm.ID)
		return withheld
	}
	if k.inForce().Of(alarm) == nil {
		return false
	}
	if k.withheld == nil {
		k.withheld = map[string]bool{}
	}
	k.withheld[alarm.ID] = true
	return true
}

// Run sends each withheld alarm once no silence covers it, until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	for wait.Sleep(ctx, lookInterval) {
		if k.withholdsAny() {
			k.release(k.Standing()) // read outside the lock, since alarms are raised under locks of their own
		}
	}
}

func (k *Keeper) withholdsAny() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return len(k.withheld) > 0
}

// release delivers under the lock, so that no clearing overtakes its raising.
func (k *Keeper) release(standing []explain.Alarm) {
	k.mu.Lock()
	defer k.mu.Unlock()
	silences := k.inForce()
	for _, alarm := range standing {
		if k.withheld[alarm.ID] && silences.Of(alarm) == nil {
			delete(k.withheld, alarm.ID)
			k.Deliver(alarm)
		}
	}
}
