package agent

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"ucentral-agent/internal/agent/document"
	"ucentral-agent/internal/agent/store"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/ptp"
	"ucentral-agent/internal/ptp/linuxptp"
	"ucentral-agent/internal/ptp/watch"
	"ucentral-agent/internal/telemetry"
	"ucentral-agent/internal/telemetry/explain"
)

const (
	ptpInterval = 2 * time.Second
	// helperInterval is how often systemd is asked about phc2sys and synce4l, which have no socket to ask.
	helperInterval = 10 * time.Second
	// helperTrial is how long those two must survive for a push to count.
	helperTrial = time.Second
)

// ptpWatch is what is known of the running clock.
type ptpWatch struct {
	mu        sync.Mutex
	watch     watch.Watch
	helper    error
	helperDue time.Time
	latest    atomic.Pointer[watch.Verdict] // nil without a clock

	// complaint is the last failure to steer that was logged. It belongs to the holder of the pen.
	complaint string
}

func (w *ptpWatch) findings() []explain.Finding {
	if verdict := w.latest.Load(); verdict != nil {
		return verdict.Findings
	}
	return nil
}

func (w *ptpWatch) state() *telemetry.PTP {
	if verdict := w.latest.Load(); verdict != nil {
		return &verdict.PTP
	}
	return nil
}

// senseTiming returns what the switch has for keeping time.
func (a *Agent) senseTiming(ports *configdb.Ports, image string) (configdb.Timing, error) {
	var earlier configdb.Timing
	if running := &a.now().state.Intent.Inputs; running.Image == image {
		earlier = running.Timing
	}
	return linuxptp.Probe(a.host, configdb.Names(ports.All), earlier)
}

// timingMoved reports whether a document with a ptp section would now find other programs or drivers.
func timingMoved(running *store.Intent, now configdb.Timing) bool {
	was := running.Inputs.Timing
	same := slices.Equal(was.Programs, now.Programs) && maps.Equal(was.Ports, now.Ports)
	return !same && slices.Contains(running.Translation.Sections(), document.PTP)
}

// keepClock steers the daemons to a configuration that has been in force. A failure shows in status, and the next look tries again.
func (a *Agent) keepClock(ctx context.Context, c *course) {
	complaint := ""
	if err := linuxptp.Steer(ctx, a.host, c.clock); err != nil {
		if complaint = err.Error(); complaint != a.ptp.complaint {
			a.tell(severityWarning, "cannot bring PTP in line: %v", err)
		}
	} else if len(c.clockSteps) > 0 {
		a.log.Info("brought PTP in line", "daemons", len(c.clockSteps))
	}
	a.ptp.complaint = complaint
}

// tryClock returns a verdictError unless the daemons that a push changes come up as asked. Hearing a grandmaster
// is not required: its switch may be pushed later.
func (a *Agent) tryClock(ctx context.Context, c *course) error {
	if len(c.clockSteps) == 0 {
		return nil
	}
	err := linuxptp.Steer(ctx, a.host, c.clock)
	if err == nil && c.clock != nil {
		err = a.awaitClock(ctx, c.clock)
	}
	if err != nil && ctx.Err() == nil {
		return &verdictError{err.Error()}
	}
	return err
}

func (a *Agent) awaitClock(ctx context.Context, config *ptp.Config) error {
	var silence error
	up, err := poll(ctx, a.settings.EvidenceTimeout, func() (bool, error) {
		var reading linuxptp.Reading
		if reading, silence = linuxptp.Read(ctx, a.host, config.Domain); silence == nil {
			return true, watch.Mismatch(config, reading)
		}
		return false, linuxptp.CheckActive(ctx, a.host, config, ptp.PTP4L)
	})
	if err == nil && !up {
		err = silence
	}
	if err == nil && len(config.Files) > 1 && sleep(ctx, helperTrial) {
		err = linuxptp.CheckActive(ctx, a.host, config, ptp.PHC2Sys, ptp.SyncE4L)
	}
	return err
}

// clockProblems says what a course does to a running clock, or that a clock which it leaves alone is broken.
func (a *Agent) clockProblems(ctx context.Context, c *course) []jsondoc.Problem {
	if slices.ContainsFunc(c.clockSteps, func(s linuxptp.Step) bool { return s.Daemon == ptp.PTP4L && s.Old != "" }) {
		return []jsondoc.Problem{{Severity: jsondoc.Warning, Path: "third-party.fabric.ptp",
			Reason: "the running ptp4l is stopped for this: forwarding goes on, but this clock and those that follow it lose their lock"}}
	}
	if c.clock != nil && len(c.clockSteps) == 0 {
		if verdict := a.lookAtClock(ctx); verdict != nil && verdict.Failed {
			return []jsondoc.Problem{{Severity: jsondoc.Pending, Reason: "PTP is configured as asked, but " + verdict.Reason}}
		}
	}
	return nil
}

// clockStages returns the stages that follow the rows, one for each daemon that changes.
func (c *course) clockStages() []StageView {
	var stages []StageView
	for _, step := range c.clockSteps {
		stage := StageView{Impact: configdb.RestartsService, Changes: step.Edits()}
		switch {
		case step.Old == "":
			stage.Impact, stage.Start = configdb.Hitless, step.Daemon
		case step.New == "":
			stage.Stop = step.Daemon
		default:
			stage.Restart = step.Daemon
		}
		stages = append(stages, stage)
	}
	return stages
}

// impact is the worst of the rows' and the clock's.
func (c *course) impact() configdb.Impact {
	if slices.ContainsFunc(c.clockSteps, func(s linuxptp.Step) bool { return s.Old != "" }) {
		return configdb.RestartsService
	}
	return c.plan.Impact()
}

func (a *Agent) watchClock(ctx context.Context) {
	for a.lookAtClock(ctx); sleep(ctx, ptpInterval); {
		if verdict := a.lookAtClock(ctx); verdict != nil && verdict.Stuck != "" {
			a.unstickClock(ctx, verdict.Stuck)
		}
	}
}

func (a *Agent) unstickClock(ctx context.Context, parts string) {
	select {
	case a.pen <- struct{}{}:
		defer a.dropPen()
	default: // a push may be stopping ptp4l; the next look tells
		return
	}
	if !linuxptp.Active(ctx, a.host, ptp.PTP4L) {
		return
	}
	a.tell(severityWarning, "restarting ptp4l, which is stuck on %s", parts)
	if err := linuxptp.Restart(ctx, a.host); err != nil {
		a.log.Warn("cannot restart ptp4l", "error", err)
	}
	a.ptp.mu.Lock()
	defer a.ptp.mu.Unlock()
	a.ptp.watch.Restarted(time.Now())
}

// lookAtClock asks ptp4l now. It returns nil if the running document has no clock.
func (a *Agent) lookAtClock(ctx context.Context) *watch.Verdict {
	w := &a.ptp
	w.mu.Lock()
	defer w.mu.Unlock()
	config := a.now().state.Intent.Translation.PTP
	if config == nil {
		w.watch = watch.Watch{}
		w.latest.Store(nil)
		return nil
	}
	// A caller that leaves must not pass for a ptp4l that is silent.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), statusPatience)
	defer cancel()
	snapshot := a.monitor.Snapshot()
	sample := watch.Sample{At: time.Now(), LinkUp: func(name string) bool {
		port := snapshot.ByName[name]
		return port != nil && snapshot.Link(port).Up()
	}}
	sample.Reading, sample.Unreadable = linuxptp.Read(ctx, a.host, config.Domain)
	if w.helper != nil || sample.At.After(w.helperDue) {
		w.helper, w.helperDue = linuxptp.CheckActive(ctx, a.host, config, ptp.PHC2Sys, ptp.SyncE4L), sample.At.Add(helperInterval)
	}
	sample.Helper = w.helper
	verdict := w.watch.Observe(config, sample)
	w.latest.Store(&verdict)
	return &verdict
}

func (a *Agent) observeClock(ctx context.Context) (state, reason string) {
	switch verdict := a.lookAtClock(ctx); {
	case verdict == nil:
		return Pending, "the document is being replaced"
	case verdict.Failed:
		return Failed, verdict.Reason
	case verdict.Settled:
		return Confirmed, verdict.Reason
	default:
		return Pending, verdict.Reason
	}
}

// PTPView is the clock, and what the switch's ports could do for one.
type PTPView struct {
	Section
	*telemetry.PTP
	// Daemons are those that the document runs.
	Daemons []string `json:"daemons"`
	// Drivers says of each port what its driver offers: its hardware clock, software, or none. It is empty without linuxptp.
	Drivers map[string]string `json:"driver-timestamps"`
}

func (a *Agent) showPTP(ctx context.Context, _ Order) (PTPView, error) {
	view := PTPView{Section: a.section(ctx, document.PTP), PTP: a.ptp.state(), Daemons: []string{}, Drivers: map[string]string{}}
	config := a.now().state.Intent.Translation.PTP
	if config == nil {
		view.PTP = nil
	}
	for _, daemon := range ptp.Daemons() {
		if config.File(daemon) != "" {
			view.Daemons = append(view.Daemons, daemon)
		}
	}
	var ports []string
	for _, port := range a.swept(ctx).Ports {
		ports = append(ports, port.Name)
	}
	timing, err := linuxptp.Probe(a.host, ports, configdb.Timing{})
	for name, port := range timing.Ports {
		switch view.Drivers[name] = "none"; {
		case port.PHC != "":
			view.Drivers[name] = fmt.Sprintf("%s (%s)", ptp.Hardware, port.PHC)
		case port.Software:
			view.Drivers[name] = ptp.Software
		}
	}
	return view, err
}
