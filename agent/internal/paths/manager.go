// Package paths keeps FRR's weights at what the document and the measured load call for, and reads them back.
package paths

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/netip"
	"sync"
	"time"

	"ucentral-agent/agent/internal/bmp"
	"ucentral-agent/agent/internal/records"
	"ucentral-agent/bgp"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/fabric/cabling"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/store"
	"ucentral-agent/internal/weights"
	"ucentral-agent/telemetry"
	"ucentral-agent/telemetry/inband"
)

const (
	adaptiveTick, calmTick = 200 * time.Millisecond, time.Second
	// A change is a burst of events, and its routes reach APPL_DB a moment after bgpd has told of them.
	burst, settle = 200 * time.Millisecond, time.Second
	// lookPause bounds how often anything can make the agent run vtysh.
	lookPause = 500 * time.Millisecond
	// With BMP, an audit only finds hand edits in vtysh.
	auditPause = 5 * time.Minute
	// Without it the routes in APPL_DB are polled, which costs no docker exec, and FRR is asked when they have changed.
	// A session can drop and return between two polls, so FRR is also asked unprompted, and more often where drops are counted.
	pollPause, unwatchedPause, flapPause = 5 * time.Second, time.Minute, 15 * time.Second
	longestRetry                         = time.Minute
	// grace is how long weights may take to show before that is a failure.
	grace        = 5 * time.Second
	stopPatience = 10 * time.Second
)

// Intent is what the agent's writer has committed.
type Intent struct {
	// Commit is another after every change of the configuration.
	Commit  *store.State
	Paths   bgp.Paths
	ARS     bool
	Cabling []cabling.Cable
	// Drained has the ports that an operator has drained, and Quarantined since when the agent has.
	Drained     bgp.Drain
	Quarantined map[string]time.Time
	// Writing says that CONFIG_DB may be changing.
	Writing bool
}

// Options connect a Manager to the switch and to the rest of the agent.
type Options struct {
	FRR      frr.Client
	Observer evidence.Observer
	Log      *slog.Logger
	// AlwaysBMP runs the station even for a document that does not need it.
	AlwaysBMP bool

	// Records returns what the writer has committed.
	Records  func() *records.Snapshot
	Snapshot func() *telemetry.Snapshot
	// INT is nil where the agent receives no reports.
	INT *inband.Aggregator

	// Configure asks the writer to send FRR some steps, if the commit is still in force. It reports whether they were sent.
	Configure func(ctx context.Context, commit *store.State, steps []frr.Step) (bool, error)

	OnSessions func(frr.Summary)
	OnGroups   func()
	// OnVerdict is told why the weights are not in force, or nil.
	OnVerdict func(error)
	// OnReports is told why INT reports are of no use to adaptive weights, or nil.
	OnReports  func(error)
	Quarantine func(ctx context.Context, port string, on bool, why string) error
}

// Manager works out the weights. The writer sends them to FRR.
type Manager struct {
	Options
	stirred chan struct{}

	// These belong to Run.
	intent Intent
	loop   *weights.Loop
	sparse weights.Sparse
	flaps  weights.Flaps
	links  []weights.Link // without the loop's levels
	// ends has the egress port that INT reports for each lane, and routerIDs the neighbours' ids as of peerUps.
	ends      map[weights.Lane]inband.Port
	routerIDs map[string]netip.Addr
	peerUps   int
	balanced  map[string]bool
	serving   map[string]bool // the links that traffic would take
	running   frr.Running
	schedule  schedule
	// localChange is the latest change of this switch's own weights.
	localChange api.WeightChange

	mu      sync.Mutex
	station *bmp.Station
	shown   shown
}

// schedule is when FRR is next looked at.
type schedule struct {
	due, last time.Time
	// polled is when the routes were last compared, and stationDue when a bgpd without BMP is asked for it again.
	polled, stationDue time.Time
	// unsettled asks for one more look after the next.
	unsettled    bool
	failingSince time.Time
	// backOff is the least time between two looks while vtysh fails, and else zero.
	backOff time.Duration
}

// New returns a manager that does nothing until Run.
func New(options Options) *Manager {
	return &Manager{Options: options, stirred: make(chan struct{}, 1)}
}

// Watching reports whether bgpd tells of its sessions, so that nobody needs to poll them.
func (m *Manager) Watching() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.station != nil && m.station.Connected()
}

func (m *Manager) latest() Intent {
	k := m.Records()
	translation := &k.State.Intent.Translation
	drained := k.Notes.Drain
	drained.Switch = drained.Switch || k.State.Intent.Inputs.Drain.Switch // as after TSA
	return Intent{
		Commit: k.State, Paths: translation.Paths, ARS: len(translation.ARS.Instances) > 0, Cabling: translation.Cabling,
		Drained: drained, Quarantined: k.Notes.QuarantinedUnder(translation.Paths), Writing: k.Activity != "",
	}
}

func (m *Manager) needed(intent Intent) bool {
	return m.AlwaysBMP || intent.Paths.Mode != "" || intent.Paths.Quarantine != nil
}

// Run works until ctx ends, and then leaves the static weights in place.
func (m *Manager) Run(ctx context.Context) {
	for ctx.Err() == nil {
		if m.needed(m.latest()) {
			m.serve(ctx)
		}
		select {
		case <-ctx.Done():
		case <-time.After(calmTick):
		}
	}
}

// serve returns when ctx ends, or when nothing needs the manager any more and FRR has been tidied.
func (m *Manager) serve(ctx context.Context) {
	defer m.openStation(ctx)()
	m.intent, m.schedule, m.links, m.routerIDs = Intent{}, schedule{}, nil, nil
	for {
		m.follow(m.latest())
		m.pollRoutes(ctx)
		if !time.Now().Before(m.schedule.due) {
			if err := m.look(ctx); err == nil && !m.needed(m.intent) {
				return
			}
		}
		m.adapt(ctx)
		m.quarantine(ctx)

		tick := calmTick
		if m.intent.Paths.Mode == bgp.Adaptive {
			tick = adaptiveTick
		}
		select {
		case <-ctx.Done():
			m.stop(ctx)
			return
		case <-m.stirred:
			m.lookSoon()
		case <-time.After(min(tick, time.Until(m.schedule.due))):
		}
	}
}

// openStation returns what closes it. Without a station, the manager polls.
func (m *Manager) openStation(ctx context.Context) (closeStation func()) {
	station, err := bmp.Listen()
	if err != nil {
		m.Log.Warn("cannot open the BMP station", "error", err)
		return func() {}
	}
	m.publish(func(*shown) { m.station = station })
	ctx, cancel := context.WithCancel(ctx)
	var reader sync.WaitGroup
	reader.Go(func() { station.Run(ctx, m.hear) })
	return func() {
		cancel()
		reader.Wait()
		m.publish(func(s *shown) { m.station, *s = nil, shown{} })
	}
}

func (m *Manager) hear(event bmp.Event) {
	m.publish(func(s *shown) { count(&s.heard, event) })
	select {
	case m.stirred <- struct{}{}:
	default:
	}
}

// pollRoutes stands in for BMP: it brings the next look forward if the routes are not those of the last.
func (m *Manager) pollRoutes(ctx context.Context) {
	if s := &m.schedule; m.Watching() || time.Since(s.polled) < pollPause || time.Since(s.last) < settle {
		return
	}
	m.schedule.polled = time.Now()
	routes, err := readRoutes(ctx, m.Observer.Databases)
	if err == nil && !maps.EqualFunc(routes, m.read().routes, maps.Equal) {
		m.lookSoon()
	}
}

func (m *Manager) lookSoon() {
	s := &m.schedule
	s.unsettled = true
	if soon := time.Now().Add(max(burst, max(lookPause, s.backOff)-time.Since(s.last))); soon.Before(s.due) {
		s.due = soon
	}
}

// follow takes in the writer's latest commit. Levels outlive a push, unless it changes how they are found.
func (m *Manager) follow(intent Intent) {
	earlier := m.intent
	m.intent = intent
	if intent.Commit == earlier.Commit {
		return
	}
	if m.loop == nil || intent.Paths.Mode != earlier.Paths.Mode || intent.Paths.Tuning != earlier.Paths.Tuning {
		m.loop = weights.NewLoop(intent.Paths.Tuning)
		m.sparse = weights.Sparse{}
		m.OnReports(nil)
	}
	m.schedule.backOff, m.schedule.stationDue = 0, time.Time{}
	m.schedule.due, m.schedule.unsettled = time.Now(), true
}

var errNotYet = errors.New("the weights have not been read back yet")

// look brings FRR in line, and plans the next look.
func (m *Manager) look(ctx context.Context) error {
	err := m.reconcile(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	s, now, pause := &m.schedule, time.Now(), auditPause
	if !m.Watching() {
		pause = unwatchedPause
		if m.intent.Paths.Quarantine != nil {
			pause = flapPause
		}
		if s.unsettled || (m.station != nil && m.read().stationProblem == nil) { // the routes, or bgpd's connection, are on their way
			pause = pollPause
		}
	}
	if err == nil || m.latest().Writing {
		s.failingSince = time.Time{}
	} else if s.failingSince.IsZero() {
		s.failingSince = now
	}
	failing := time.Duration(0)
	if !s.failingSince.IsZero() {
		failing = now.Sub(s.failingSince)
	}
	if err != nil {
		pause = min(pause, max(settle, failing/4), longestRetry)
	}
	if s.unsettled && err != nil && failing < grace {
		pause = settle
	}
	if _, inFRR := errors.AsType[frrError](err); inFRR && !s.failingSince.IsZero() {
		s.backOff = min(max(s.backOff*3/2, settle), longestRetry)
	} else {
		s.backOff = 0
	}
	pause = max(pause, s.backOff)
	s.due, s.last, s.unsettled = now.Add(pause), now, false

	failed := err != nil && failing >= grace && m.intent.Paths.Mode != ""
	m.publish(func(s *shown) { s.commit, s.verdict, s.failed = m.intent.Commit, err, failed })
	if failed {
		m.OnVerdict(err)
	} else if err == nil || m.intent.Paths.Mode == "" {
		m.OnVerdict(nil)
	}
	return err
}

// stop takes back the levels, which nobody would revise, and the BMP target.
func (m *Manager) stop(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopPatience)
	defer cancel()
	m.loop = weights.NewLoop(m.intent.Paths.Tuning)
	running, err := m.FRR.Running(ctx)
	if err == nil {
		var steps []frr.Step
		if m.links != nil { // or else the static weights are not known yet
			steps, _ = running.Towards(m.plan())
		}
		_, err = m.Configure(ctx, nil, append(steps, running.StationSteps(0)...))
	}
	if err != nil {
		m.Log.Warn("cannot return to static weights", "error", err)
	}
}
