// Package standin plays SONiC's swss and bgp containers. It follows CONFIG_DB as their subscribers do, drives Linux and
// FRR from those rows alone, and fills the other databases. It is as unforgiving as SONiC: what SONiC drops it drops,
// and where SONiC would break it records a Fault.
package standin

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/redis/go-redis/v9"

	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/sonicdb"
)

// Options says which switch to play.
type Options struct {
	Root  string
	Spec  image.Spec
	Linux Linux
	FRR   FRR
	Log   *slog.Logger
}

// StandIn is one switch's stand-in. Its containers start out stopped.
type StandIn struct {
	*Record
	options  Options
	extended bool // the image has the extended flavour's models
	headroom headroomTable
	requests chan request

	// The rest belongs to Run's goroutine.
	client      *redis.Client
	feed        *feed
	config      sonicdb.Config // as last read; nil while CONFIG_DB is not initialised
	swssStarted bool
	swss        *swss
	bgpMode     string // empty while the container is stopped
	bgp         *bgpManager
	cut         map[string]bool
	network     Network
	hostname    string // in /etc/hostname
	replaceAll  bool   // the next flush replaces everything that swss publishes
	routingDue  bool
}

type request struct {
	act  func(ctx context.Context) error
	done chan error
}

// New reads the platform's headroom table and returns a stand-in that is ready to Run.
func New(options Options) (*StandIn, error) {
	headroom, err := readHeadroomTable(filepath.Join(options.Root, image.HeadroomTable))
	if err != nil {
		return nil, err
	}
	tables, err := image.ModelledTables(options.Root)
	if err != nil {
		return nil, err
	}
	return &StandIn{
		extended: tables["CFG_L2MC_TABLE"],
		Record:   NewRecord(options.Log),
		options:  options, headroom: headroom, requests: make(chan request), cut: map[string]bool{},
	}, nil
}

const (
	redisPause   = 10 * time.Millisecond
	checkPeriod  = time.Second
	routingPause = 10 * time.Millisecond // gathers a burst of kernel events
)

// Run follows CONFIG_DB until ctx ends. When Redis comes back after a loss, swss starts afresh from the rows that it finds.
func (s *StandIn) Run(ctx context.Context) {
	defer s.options.FRR.Stop()
	for ctx.Err() == nil {
		if err := s.follow(ctx); err != nil && ctx.Err() == nil {
			s.log.Debug("no Redis", "error", err)
			time.Sleep(redisPause)
		}
	}
}

func (s *StandIn) follow(ctx context.Context) error {
	client, err := connect(ctx, s.options.Root)
	if err != nil {
		return err
	}
	s.client = client
	defer client.Close()
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	s.feed, err = subscribe(ctx, s.client)
	if err != nil {
		return err
	}
	defer s.feed.close()
	if err := s.reload(ctx); err != nil {
		return err
	}
	check := time.NewTicker(checkPeriod)
	defer check.Stop()
	var observe <-chan time.Time
	for err == nil {
		var due <-chan time.Time
		if s.swss != nil && !s.swss.tasks.wake.IsZero() {
			due = time.After(time.Until(s.swss.tasks.wake))
		}
		select {
		case <-ctx.Done():
			return nil
		case first, open := <-s.feed.events:
			if !open {
				return errFeedLost
			}
			err = s.handle(ctx, s.feed.batch(first))
		case <-s.options.Linux.Changed():
			if observe == nil {
				observe = time.After(routingPause)
			}
		case <-observe:
			observe, err = nil, s.commit(ctx)
		case <-due:
			err = s.commit(ctx)
		case <-check.C:
			err = s.checkPublished(ctx)
		case r := <-s.requests:
			err = s.serve(ctx, r)
			r.done <- err
		}
	}
	return err
}

func (s *StandIn) serve(ctx context.Context, r request) error {
	if err := s.catchUp(ctx); err != nil {
		return err
	}
	if err := r.act(ctx); err != nil {
		return err
	}
	if err := s.commit(ctx); err != nil {
		return err
	}
	return s.catchUp(ctx)
}

// catchUp handles every write made so far, those that buffermgrd makes in answer, and the removals under way.
func (s *StandIn) catchUp(ctx context.Context) error {
	// The bound keeps a writer that never pauses from holding a caller for ever.
	for range 20 {
		events, err := s.feed.drain(ctx)
		if err != nil {
			return err
		}
		delayed := s.swss != nil && !s.swss.tasks.wake.IsZero()
		if len(events) == 0 && !delayed {
			break
		}
		if len(events) == 0 {
			time.Sleep(time.Until(s.swss.tasks.wake))
		}
		if err := s.handle(ctx, events); err != nil {
			return err
		}
	}
	return nil
}

// do runs act in Run's goroutine, after every earlier write has been handled. It tries again if Redis is lost meanwhile.
func (s *StandIn) do(ctx context.Context, act func(ctx context.Context) error) error {
	for {
		r := request{act: act, done: make(chan error, 1)}
		select {
		case <-ctx.Done():
			return errors.Join(errors.New("the stand-in cannot reach Redis"), ctx.Err())
		case s.requests <- r:
		}
		if <-r.done == nil {
			return nil
		}
	}
}

func (s *StandIn) change(ctx context.Context, act func()) error {
	return s.do(ctx, func(context.Context) error {
		act()
		return nil
	})
}

// Sync returns once every earlier write to CONFIG_DB has had its effect on the databases.
func (s *StandIn) Sync(ctx context.Context) error { return s.change(ctx, func() {}) }

// LearnAddresses has the FDB use a port's bridge port until it is next flushed.
func (s *StandIn) LearnAddresses(ctx context.Context, port string) error {
	return s.change(ctx, func() { s.swss.vlans.learned[port] = true })
}

// Stall has swss read nothing for a while. It returns at the start of that time.
func (s *StandIn) Stall(ctx context.Context, duration time.Duration) error {
	stalled := make(chan struct{})
	sleep := func(context.Context) error {
		close(stalled)
		time.Sleep(duration)
		return nil
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case s.requests <- request{act: sleep, done: make(chan error, 1)}:
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-stalled:
		return nil
	}
}

// Waiting lists the rows that swss is still retrying, such as pending removals and unresolved references.
func (s *StandIn) Waiting(ctx context.Context) ([]string, error) {
	var names []string
	err := s.change(ctx, func() {
		names = []string{}
		if s.swss != nil {
			for _, t := range s.swss.tasks.waitingIn(s.swss.tasks.tables...) {
				names = append(names, t.name())
			}
		}
	})
	return names, err
}

// StartSwss starts swss afresh from the rows in CONFIG_DB.
func (s *StandIn) StartSwss(ctx context.Context) error {
	return s.change(ctx, func() {
		s.swssStarted = true
		s.restartSwss()
	})
}

// StopSwss takes the ports down and empties the databases that swss fills.
func (s *StandIn) StopSwss(ctx context.Context) error {
	return s.change(ctx, func() {
		s.swssStarted, s.swss, s.replaceAll = false, nil, true
		ports := map[string]Port{}
		for name, p := range s.network.Ports {
			ports[name] = Port{MTU: p.MTU}
		}
		s.network = Network{Hostname: s.network.Hostname, Ports: ports}
	})
}

// StartBGP starts FRR, reads the mode and renders every row. The container must be stopped.
func (s *StandIn) StartBGP(ctx context.Context) (mode string, err error) {
	if err := s.options.FRR.Start(); err != nil {
		return "", err
	}
	err = s.change(ctx, func() {
		s.bgpMode = modeOf(s.config)
		mode = s.bgpMode
		s.restartBGPManager()
	})
	return mode, err
}

// StopBGP stops FRR and its manager.
func (s *StandIn) StopBGP(ctx context.Context) error {
	if err := s.change(ctx, func() { s.bgpMode, s.bgp = "", nil }); err != nil {
		return err
	}
	s.options.FRR.Stop()
	return nil
}

// ErrNoPort reports a port that the switch does not have.
var ErrNoPort = errors.New("no such port")

// SetCable pulls a port's cable or plugs it in again.
func (s *StandIn) SetCable(ctx context.Context, port string, plugged bool) error {
	var known bool
	if err := s.change(ctx, func() {
		_, known = s.network.Ports[port]
		if known {
			s.cut[port] = !plugged
		}
	}); err != nil {
		return err
	}
	if !known {
		return ErrNoPort
	}
	return nil
}

// SetStorm has a port's neighbour pause priority 3 without end, or stop that.
func (s *StandIn) SetStorm(ctx context.Context, port string, begin bool) error {
	var known bool
	err := s.change(ctx, func() {
		known = s.swss != nil && s.swss.ports.byName[port] != nil
		if known {
			s.swss.ports.byName[port].stormed = begin
			s.swss.watchdog.followStorm(s.swss.ports.byName[port])
		}
	})
	if err == nil && !known {
		return ErrNoPort
	}
	return err
}

func (s *StandIn) restartSwss() {
	if s.swssStarted && s.config != nil {
		s.swss, s.replaceAll = newSwss(s.Record, s.options.Spec, s.extended, s.headroom, s.config), true
	}
}

func (s *StandIn) restartBGPManager() {
	if s.bgpMode != "" && s.config != nil {
		s.bgp, s.routingDue = newBGPManager(s.Record, s.bgpMode, s.options.Spec.ReleaseNumber(), s.config), true
	}
}
