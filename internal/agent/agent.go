// Package agent is the daemon: the one writer of CONFIG_DB, what it knows of the switch's
// health, and its faces towards the controller and the command line.
package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"ucentral-agent/internal/agent/evidence"
	"ucentral-agent/internal/agent/paths"
	"ucentral-agent/internal/agent/store"
	"ucentral-agent/internal/agent/ucentral"
	"ucentral-agent/internal/bgp/frr"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/configdb/redisdb"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/telemetry/inband"
	"ucentral-agent/internal/telemetry/monitor"
)

// Agent manages one switch.
type Agent struct {
	version  string
	host     sonic.Host
	settings Settings
	log      *slog.Logger
	logLevel *slog.LevelVar

	redis    *redisdb.Conn
	frr      frr.Client
	observer evidence.Observer
	models   *sonic.Models
	store    store.Store
	link     *ucentral.Client // nil when standalone
	alarms   *alarms
	paths    *paths.Manager
	unlock   func()

	monitor     *monitor.Monitor
	intReceiver *inband.Aggregator // nil unless the settings ask for it
	sessions    sessionWatch
	cabling     cablingWatch
	ptp         ptpWatch
	recent      statusCache

	// pen is held by whoever may write: a push, or the loop that repairs and follows.
	pen  chan struct{}
	wake chan struct{}
	// loads counts the times that SONiC has loaded CONFIG_DB.
	loads atomic.Int64

	// These belong to the holder of the pen.
	journal     *store.State // of a change that is still to be undone
	lifted      configdb.DB
	watching    driftWatch
	corrections corrections

	mu    sync.Mutex
	known known
	// lesson is what the network has shown since the running intent was translated.
	lesson lesson
}

// known is what status may read while a push is under way. It changes only under the pen, and
// what it points to never changes.
type known struct {
	state *store.State
	notes store.Notes
	// damage is why the store cannot be trusted. Nothing is written while it is set.
	damage     error
	activity   string
	last       *Outcome
	drift      []Drift
	frrVersion [3]int
}

// New prepares an agent for the switch at host. Only one can exist for a switch.
func New(host sonic.Host, version string, log *slog.Logger, logLevel *slog.LevelVar) (*Agent, error) {
	settings, err := LoadSettings(host)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(host.Path(runDir), 0o755); err != nil {
		return nil, err
	}
	unlock, err := sonic.Lock(host.Path(runDir, "lock"))
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, errors.New("another ucentral-agent is running on this switch")
	}
	if err != nil {
		return nil, err
	}
	redis := redisdb.Open(string(host))
	a := &Agent{
		version: version, host: host, settings: settings, log: log, logLevel: logLevel, unlock: unlock,
		redis: redis, frr: frr.Client{Host: host}, observer: evidence.Observer{Redis: redis, Host: host},
		models: &sonic.Models{Host: host}, store: StoreOf(host),
		pen: make(chan struct{}, 1), wake: make(chan struct{}, 1),
	}
	if settings.Server != "" {
		a.link = a.newLink()
	}
	a.alarms = &alarms{announce: a.announceAlarm}
	a.prepareTelemetry()
	a.preparePaths()
	a.load()
	if a.now().damage == nil {
		a.noticeBoot()
	}
	if _, err := a.models.Get(); err != nil {
		log.Error("cannot read the image's models", "error", err)
	}
	debug.FreeOSMemory() // parsing the models is most of what the agent ever allocates
	return a, nil
}

// load reads the store. With a damaged one the agent still runs, to say so.
func (a *Agent) load() {
	contents, err := a.store.Load()
	if err != nil {
		contents = store.Contents{State: &store.State{}}
		err = fmt.Errorf("the agent changes nothing until its state can be used: %w", err)
	}
	a.alarms.set(alarmState, err)
	a.journal, a.lifted = contents.Journal, contents.Lifted
	a.update(func(k *known) { k.state, k.notes, k.damage = contents.State, contents.Notes, err })
}

// Run serves until ctx ends, and then lets a change under way finish.
func (a *Agent) Run(ctx context.Context) error {
	defer a.unlock()
	defer a.redis.Close()
	listener, err := a.listen()
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return a.serve(ctx, listener) })
	group.Go(func() error { a.redis.WatchConfig(ctx, a.configChanged); return nil })
	group.Go(func() error { a.tend(ctx); return nil })
	group.Go(func() error { a.learn(ctx); return nil })
	group.Go(func() error { a.paths.Run(ctx); return nil })
	group.Go(func() error { a.runTelemetry(ctx); return nil })
	group.Go(func() error { a.runUpkeep(ctx); return nil })
	if a.link != nil {
		group.Go(func() error { return a.link.Run(ctx) })
		group.Go(func() error { a.watchLink(ctx); return nil })
	}
	a.log.Info("running", "version", a.version, "revision", a.now().state.Revision)
	err = group.Wait()
	a.pen <- struct{}{}
	return err
}

func (a *Agent) now() known {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.known
}

func (a *Agent) update(change func(*known)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.known)
}

func (a *Agent) saveNotes(change func(*store.Notes)) error {
	notes := a.now().notes
	change(&notes)
	if err := a.store.SaveNotes(notes); err != nil {
		return err
	}
	a.update(func(k *known) { k.notes = notes })
	return nil
}

// poke asks for a look at CONFIG_DB.
func (a *Agent) poke() {
	select {
	case a.wake <- struct{}{}:
	default:
	}
}

// penPatience keeps a push that queues behind another within the gateway's 120 s.
const penPatience = 30 * time.Second

func (a *Agent) takePen(ctx context.Context) error {
	select {
	case a.pen <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(penPatience):
		return fmt.Errorf("the agent is still busy (%s); try again", a.now().activity)
	}
}

func (a *Agent) dropPen() {
	a.doing("")
	<-a.pen
}

// withPen runs a change of the agent's own files.
func (a *Agent) withPen(ctx context.Context, change func() error) error {
	if err := a.takePen(ctx); err != nil {
		return err
	}
	defer a.dropPen()
	if damage := a.now().damage; damage != nil {
		return damage
	}
	return change()
}

func (a *Agent) doing(activity string) { a.update(func(k *known) { k.activity = activity }) }

// Syslog severities, as the controller's log takes them.
const (
	severityError   = 3
	severityWarning = 4
	severityInfo    = 6
)

// tell logs a line here and at the controller.
func (a *Agent) tell(severity int, format string, args ...any) {
	text, level := fmt.Sprintf(format, args...), slog.LevelInfo
	if severity <= severityWarning {
		level = slog.LevelWarn
	}
	a.log.Log(context.Background(), level, text)
	if a.link != nil {
		a.link.Log(severity, text)
	}
}

// sleep waits, and reports whether ctx is still alive.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
