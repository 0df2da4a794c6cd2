package clock

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"ucentral-agent/agent/internal/records"
	"ucentral-agent/agent/internal/wait"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/linuxptp"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/ptp"
	"ucentral-agent/telemetry"
)

const (
	interval = 2 * time.Second
	// helperInterval is how often systemd is asked about phc2sys and synce4l, which have no socket to ask.
	helperInterval = 10 * time.Second
)

// Watcher follows the running clock. It changes nothing itself.
type Watcher struct {
	Host     sonic.Host
	Snapshot func() *records.Snapshot
	Counters func() *telemetry.Snapshot
	// Restart asks the writer to restart a ptp4l that is stuck, and reports whether it did.
	Restart func(ctx context.Context, why string) bool

	mu        sync.Mutex
	watch     Watch
	helper    error
	helperDue time.Time
	latest    atomic.Pointer[Verdict] // nil without a clock
}

// Findings returns what is wrong with the clock.
func (w *Watcher) Findings() []explain.Finding {
	if verdict := w.latest.Load(); verdict != nil {
		return verdict.Findings
	}
	return nil
}

// State returns the clock as last seen, or nil.
func (w *Watcher) State() *telemetry.PTP {
	if verdict := w.latest.Load(); verdict != nil {
		return &verdict.PTP
	}
	return nil
}

// Run works until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	w.look(ctx)
	for wait.Sleep(ctx, interval) {
		verdict := w.look(ctx)
		if verdict == nil || verdict.Stuck == "" || !linuxptp.Active(ctx, w.Host, ptp.PTP4L) {
			continue
		}
		restarted := w.Restart(ctx, verdict.Stuck)
		if restarted {
			w.mu.Lock()
			w.watch.Restarted(time.Now())
			w.mu.Unlock()
		}
	}
}

// look asks ptp4l now. It returns nil if the running document has no clock.
func (w *Watcher) look(ctx context.Context) *Verdict {
	w.mu.Lock()
	defer w.mu.Unlock()
	config := w.Snapshot().State.Intent.Translation.PTP
	if config == nil {
		w.watch = Watch{}
		w.latest.Store(nil)
		return nil
	}
	// A caller that leaves must not pass for a ptp4l that is silent.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), wait.ForReading)
	defer cancel()
	snapshot := w.Counters()
	sample := Sample{At: time.Now(), LinkUp: func(name string) bool {
		port := snapshot.ByName[name]
		return port != nil && snapshot.Link(port).Up()
	}}
	sample.Reading, sample.Unreadable = linuxptp.Read(ctx, w.Host, config.Domain)
	if w.helper != nil || sample.At.After(w.helperDue) {
		w.helper, w.helperDue = linuxptp.CheckActive(ctx, w.Host, config, ptp.PHC2Sys, ptp.SyncE4L), sample.At.Add(helperInterval)
	}
	sample.Helper = w.helper
	verdict := w.watch.Observe(config, sample)
	w.latest.Store(&verdict)
	return &verdict
}

// Observe returns how far the section has taken effect.
func (w *Watcher) Observe(ctx context.Context) (state, reason string) {
	switch verdict := w.look(ctx); {
	case verdict == nil:
		return api.Pending, "the document is being replaced"
	case verdict.Failed:
		return api.Failed, verdict.Reason
	case verdict.Settled:
		return api.Confirmed, verdict.Reason
	default:
		return api.Pending, verdict.Reason
	}
}
