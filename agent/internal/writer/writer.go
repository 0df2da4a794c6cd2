// Package writer is the only part of the agent that changes the switch: pushes, repairs, the confirm timer and the undo.
//
// It is one goroutine with no lock. Others send it requests, and read the snapshot that it publishes.
// It sees the switch through the interfaces in switch.go, so its tests run on a model and on virtual time.
// push.go has the path of a push from top to bottom.
package writer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"ucentral-agent/agent/internal/bgpunit"
	"ucentral-agent/agent/internal/correction"
	"ucentral-agent/agent/internal/drift"
	"ucentral-agent/agent/internal/guard"
	"ucentral-agent/agent/internal/probation"
	"ucentral-agent/agent/internal/records"
	"ucentral-agent/agent/internal/restore"
	"ucentral-agent/agent/internal/saved"
	"ucentral-agent/agent/internal/wait"
)

const (
	// A command such as `config qos clear` is many writes, and is left to finish: a look waits
	// for a pause in the events, but not so long that a repair would take 2 s.
	quietTime   = 200 * time.Millisecond
	longestWait = 1200 * time.Millisecond
	// turnTimeout keeps a push that queues behind another within the gateway's 120 s.
	turnTimeout = 30 * time.Second
)

// Writer takes requests from any goroutine, and carries them out on the one that calls Run.
type Writer struct {
	env      *env
	repairer *repairer
	// changes are taken one at a time. asides touch no row, so they are also taken while a change waits.
	changes, asides chan func()
}

// env is what the parts of the writer share. Only its goroutine may use it, but for wake and loads.
type env struct {
	Options
	sleep       wait.Sleeper
	stages      *stages
	saved       *saved.Config
	unit        *bgpunit.Unit
	corrections *correction.Corrections
	restorer    *restore.Restorer
	probation   *probation.Judge
	controller  guard.Controller
	edits       drift.Watch
	// pushing is the push under way, or nil.
	pushing *push
	// lastExpired is the latest revision whose time to confirm has run out, or -1.
	lastExpired int

	wake chan struct{}
	// loads counts the times that SONiC has loaded CONFIG_DB, and loadsHandled those that have been repaired.
	loads        atomic.Int64
	loadsHandled int64
	// caughtUpOnce is set once the switch has been at its intent. Until then a load may have been missed.
	caughtUpOnce bool
	// booting is set until the switch is back at its intent after a boot.
	booting bool
}

// New reads the records, and writes nothing to the switch until Run.
func New(o Options) *Writer {
	e := &env{Options: o, wake: make(chan struct{}, 1), lastExpired: -1}
	w := &Writer{env: e, repairer: &repairer{env: e}, changes: make(chan func()), asides: make(chan func())}
	e.sleep, e.stages = w.sleep, &stages{env: e}
	e.saved = &saved.Config{Files: o.Services, Records: o.Records, Alarms: o.Alarms, Enabled: o.Settings.ConfigSave, MaySave: e.maySave}
	e.unit = &bgpunit.Unit{Systemd: o.Services, Routing: o.Routing, Databases: o.Databases, Records: o.Records, Log: o.Log, Sleep: e.sleep}
	e.corrections = &correction.Corrections{Records: o.Records, Databases: o.Databases, Files: o.Services, Image: o.Services.Version}
	e.restorer = &restore.Restorer{Databases: o.Databases, Routing: o.Routing, Write: e.stages.write, Log: o.Log}
	e.probation = &probation.Judge{Observer: o.Observer, Routing: o.Routing, Link: o.Link, Sleep: e.sleep, Patience: o.Settings.Probation}
	e.controller = guard.Controller{Link: o.Link, VRF: o.Settings.VRF}
	e.load()
	if e.Records.Damage == nil {
		e.noticeBoot()
	}
	return w
}

// Snapshot returns what the writer knows.
func (w *Writer) Snapshot() *records.Snapshot { return w.env.Records.Latest() }

// RequestRepair asks for a look at CONFIG_DB.
func (w *Writer) RequestRepair() { w.env.RequestRepair() }

// RequestRepair asks for a look at CONFIG_DB. Any goroutine may call it.
func (e *env) RequestRepair() {
	select {
	case e.wake <- struct{}{}:
	default:
	}
}

// ConfigChanged says that CONFIG_DB may have changed, or has been loaded anew. It never blocks.
func (w *Writer) ConfigChanged(reloaded bool) {
	if reloaded {
		w.env.loads.Add(1)
	}
	w.RequestRepair()
}

// Run works until ctx ends, and then lets a push under way finish.
func (w *Writer) Run(ctx context.Context) {
	var nextLook, firstEvent time.Time
	lookSoon := func() {
		firstEvent = cmp.Or(firstEvent, time.Now())
		nextLook = time.Now().Add(min(quietTime, longestWait-time.Since(firstEvent), w.repairer.untilTimer()))
	}
	for ctx.Err() == nil {
		if !time.Now().Before(nextLook) {
			pause := w.repairer.look(ctx)
			nextLook, firstEvent = time.Now().Add(pause), time.Time{}
		}
		w.env.Records.SetActivity("")
		// Events and asides go before a change that is waiting too, so the order never depends on chance.
		select {
		case <-w.env.wake:
			lookSoon()
		default:
		}
		w.takeAsides()
		select {
		case <-ctx.Done():
		case <-time.After(max(time.Until(nextLook), time.Microsecond)):
		case job := <-w.changes:
			job()
		case job := <-w.asides:
			job()
		case <-w.env.wake:
			lookSoon()
		}
	}
}

func (w *Writer) takeAsides() {
	for {
		select {
		case job := <-w.asides:
			job()
		default:
			return
		}
	}
}

var errExpired = errors.New("the time to confirm the running revision ran out")

// untilExpiry returns a context that ends with the time to confirm, so that the timer waits for nothing.
func (e *env) untilExpiry(ctx context.Context) (context.Context, context.CancelFunc) {
	timer := e.Records.State.Unconfirmed
	if timer == nil || e.expired() {
		return context.WithCancel(ctx)
	}
	return context.WithDeadlineCause(ctx, timer.Deadline, errExpired)
}

// expired reports whether the time to confirm has run out, and the change is still to be rolled back.
func (e *env) expired() bool {
	timer := e.Records.State.Unconfirmed
	return timer != nil && !time.Now().Before(timer.Deadline)
}

// sleep is how the writer's goroutine waits. It reports whether ctx is still alive.
func (w *Writer) sleep(ctx context.Context, d time.Duration) bool {
	if p := w.env.pushing; p != nil && p.overtaken() {
		p.cancel(errReloaded)
	}
	w.takeAsides()
	end := time.After(d)
	for {
		select {
		case <-ctx.Done():
			return false
		case <-end:
			return true
		case job := <-w.asides:
			job()
		}
	}
}

// start hands a job to the writer's goroutine. It returns an error if the job will never run.
func (w *Writer) start(ctx context.Context, queue chan<- func(), job func()) error {
	select {
	case queue <- job:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(turnTimeout):
		return fmt.Errorf("the agent is still busy (%s); try again", w.Snapshot().Activity)
	}
}

// do runs a job on the writer's goroutine, unless the records are damaged, and waits for it.
func (w *Writer) do(ctx context.Context, queue chan<- func(), job func(context.Context) error) error {
	done := make(chan error, 1)
	err := w.start(ctx, queue, func() {
		ctx, cancel := w.env.untilExpiry(context.WithoutCancel(ctx))
		defer cancel()
		err := w.env.Records.Damage
		if err == nil {
			err = job(ctx)
		}
		done <- err
	})
	if err != nil {
		return err
	}
	return <-done
}
