// Package collect reads a switch into snapshots, at the pace of syncd's own polling.
package collect

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/configdb/redisdb"
	"ucentral-agent/telemetry"
)

// How often the sources without a clock of their own are read.
const (
	statusInterval    = 2 * time.Second  // links, fans, services, the host
	modulesInterval   = 10 * time.Second // optics and LLDP
	inventoryInterval = 30 * time.Second // name maps, configuration, routes
	firstRetry        = 250 * time.Millisecond
	lastRetry         = 5 * time.Second
)

// PauseUnit is the unit of SAI_PORT_STAT_PFC_n_RX_PAUSE_DURATION. SAI says quanta, yet some
// platforms' scripts treat it as time, so the field is read only when the unit is given.
type PauseUnit string

// The units of pause time.
const (
	PauseMicroseconds PauseUnit = "microseconds"
	PauseQuanta       PauseUnit = "quanta"
)

// Options set up a Collector. The callbacks may be nil and must not block.
type Options struct {
	Root      string
	PauseUnit PauseUnit
	BGP       func() []telemetry.BGPSession
	PTP       func() *telemetry.PTP
	OnLink    func(telemetry.LinkEvent)
	// Skipped reports whether systemd passed over an inactive service, because one of its conditions is not met.
	Skipped func(service string) bool
}

// Collector turns what it reads into snapshots. Only Detail may be called from a second goroutine.
type Collector struct {
	options Options
	reader  *redisdb.CounterReader

	working telemetry.Snapshot
	objects *objects
	pacers  [telemetry.FirstDetail]pacer
	links   map[string]*linkHistory
	parts   parts
	cpu     []cpuTimes
	rare    rareCounters

	statusDue, modulesDue, inventoryDue, hostDue, retryAt time.Time
	retry                                                 time.Duration

	polled time.Time // the latest call of Poll
	swept  time.Time // the latest sweep that left no poll of syncd unread

	latest   atomic.Pointer[published]
	detailed sync.Mutex
}

type published struct {
	snapshot *telemetry.Snapshot
	objects  *objects
}

// New returns a collector that has read nothing yet.
func New(options Options) *Collector {
	c := &Collector{options: options, reader: redisdb.NewCounterReader(options.Root), objects: &objects{}, links: map[string]*linkHistory{}}
	c.working.Inventory = &telemetry.Inventory{}
	for group := range c.pacers {
		c.pacers[group].interval = telemetry.Group(group).Info().Interval
	}
	c.latest.Store(&published{snapshot: new(c.working), objects: c.objects})
	return c
}

// Close drops the connections to Redis.
func (c *Collector) Close() { c.reader.Close() }

// Refresh makes the next Poll read the configuration and all state again.
func (c *Collector) Refresh() {
	c.statusDue, c.modulesDue, c.inventoryDue = time.Time{}, time.Time{}, time.Time{}
}

// Pause returns how long after the latest Poll the next one is due. Refresh and Carrier may shorten it.
func (c *Collector) Pause() time.Duration {
	if c.working.Unreachable != "" || len(c.objects.oids[telemetry.KindPort]) == 0 {
		return firstRetry
	}
	pause := min(c.statusDue.Sub(c.polled), c.hostDue.Sub(c.polled))
	for group := range telemetry.FirstDetail {
		if p := &c.pacers[group]; !p.disabled {
			pause = min(pause, p.rest(group, c.polled))
		}
	}
	return max(pause, c.shortestPause())
}

// shortestPause is how late a poll of syncd may be noticed: a tenth of the fastest interval that is followed.
func (c *Collector) shortestPause() time.Duration {
	fastest := statusInterval
	for group := range telemetry.FirstDetail {
		if p := &c.pacers[group]; !p.disabled && !p.rides(group) {
			fastest = min(fastest, p.interval)
		}
	}
	return max(fastest/10, 10*time.Millisecond)
}

// Poll reads whatever is due and returns a new snapshot, or nil when nothing was.
func (c *Collector) Poll(ctx context.Context, now time.Time) *telemetry.Snapshot {
	c.polled = now
	if !now.Before(c.hostDue) {
		c.statusDue = now // in step, the two make one snapshot for the rules to examine
	}
	changed := false
	if !now.Before(c.retryAt) {
		read, err := c.readRedis(ctx, now)
		if ctx.Err() != nil {
			return nil
		}
		changed = read || err != nil || c.working.Unreachable != ""
		c.noteOutcome(now, err)
	}
	if due(&c.hostDue, now, statusInterval) {
		c.readHost()
		if c.options.BGP != nil {
			c.working.BGP = c.options.BGP()
		}
		if c.options.PTP != nil {
			c.working.PTP = c.options.PTP()
		}
		changed = true
	}
	if !changed {
		return nil
	}
	for group := range telemetry.FirstDetail {
		p, table := &c.pacers[group], &c.working.Tables[group]
		table.Interval, table.Disabled = p.interval, p.disabled
		table.Stale = c.working.Unreachable != "" || p.disabled || now.Sub(table.At) > p.staleAfter()
	}
	c.working.Seq++
	c.working.At = now
	snapshot := new(c.working)
	c.latest.Store(&published{snapshot: snapshot, objects: c.objects})
	return snapshot
}

func (c *Collector) noteOutcome(now time.Time, err error) {
	if err == nil {
		c.working.Unreachable, c.retry = "", 0
		return
	}
	c.working.Unreachable = err.Error()
	c.retry = min(max(2*c.retry, firstRetry), lastRetry)
	c.retryAt = now.Add(c.retry)
	c.Refresh()
	for group := range c.pacers {
		c.pacers[group].lostPhase = true
	}
}

func (c *Collector) readRedis(ctx context.Context, now time.Time) (read bool, err error) {
	steps := []struct {
		due      *time.Time
		interval time.Duration
		read     func(context.Context, time.Time) error
	}{
		{&c.inventoryDue, inventoryInterval, c.readInventory},
		{&c.statusDue, statusInterval, c.readStatus},
		{&c.modulesDue, modulesInterval, c.readModules},
	}
	for _, step := range steps {
		if due(step.due, now, step.interval) {
			if err := step.read(ctx, now); err != nil {
				return false, err
			}
			read = true
		}
	}
	swept, err := c.sweep(ctx, now)
	return read || swept, err
}

func due(at *time.Time, now time.Time, interval time.Duration) bool {
	if now.Before(*at) {
		return false
	}
	*at = now.Add(interval)
	return true
}

// Detail returns the latest snapshot with the groups from FirstDetail on, and SONiC's own rates, read now.
func (c *Collector) Detail(ctx context.Context) (*telemetry.Snapshot, error) {
	c.detailed.Lock()
	defer c.detailed.Unlock()
	reader := redisdb.NewCounterReader(c.options.Root)
	defer reader.Close()

	latest := c.latest.Load()
	snapshot := new(*latest.snapshot)
	var groups []telemetry.Group
	for group := telemetry.FirstDetail; group < telemetry.GroupCount; group++ {
		groups = append(groups, group)
	}
	values, err := tableReader{reader: reader, objects: latest.objects}.read(ctx, groups)
	if err != nil {
		return nil, err
	}
	for _, group := range groups {
		snapshot.Tables[group] = telemetry.Table{Values: values[group], At: time.Now(), Clock: telemetry.ClockTimer}
	}
	rates, err := readRows(ctx, reader, configdb.CountersDB, "RATES:", latest.objects.oids[telemetry.KindPort],
		"RX_BPS", "TX_BPS", "RX_PPS", "TX_PPS", "FEC_PRE_BER", "FEC_PRE_BER_MAX", "FEC_POST_BER", "FEC_FLR", "FEC_FLR_PREDICTED",
		"FEC_FLR_R_SQUARED", "FEC_MAX_T")
	if err != nil {
		return nil, err
	}
	snapshot.Smoothed = map[string]telemetry.Smoothed{}
	for i, r := range rates {
		snapshot.Smoothed[snapshot.Ports[i].Name] = telemetry.Smoothed{
			RxBytes: r.gauge("RX_BPS"), TxBytes: r.gauge("TX_BPS"), RxPackets: r.gauge("RX_PPS"), TxPackets: r.gauge("TX_PPS"),
			PreFECBER: r.gauge("FEC_PRE_BER"), PreFECBERMax: r.gauge("FEC_PRE_BER_MAX"), PostFECBER: r.gauge("FEC_POST_BER"),
			FrameLoss: r.gauge("FEC_FLR"), Predicted: r.gauge("FEC_FLR_PREDICTED"),
			PredictionFit: r.gauge("FEC_FLR_R_SQUARED"), MaxSymbols: r.gauge("FEC_MAX_T"),
		}
	}
	return snapshot, nil
}
