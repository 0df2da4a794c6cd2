package hardware

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"ucentral-agent/internal/lab/sonicdb"
)

// group is a row of FLEX_COUNTER_TABLE, with syncd's name for it and SONiC's default interval.
type group struct {
	key, name string
	interval  time.Duration
}

const (
	portGroup, watchdogGroup         = "PORT", "PFCWD"
	queueGroup, ecnGroup             = "QUEUE", "WRED_ECN_QUEUE"
	queuePeakGroup, ingressPeakGroup = "QUEUE_WATERMARK", "PG_WATERMARK"
	ingressDropGroup, poolGroup      = "PG_DROP", "BUFFER_POOL_WATERMARK"
)

func groups() []group {
	return []group{
		{portGroup, "PORT_STAT_COUNTER", time.Second},
		{watchdogGroup, "PFC_WD", 100 * time.Millisecond},
		{queueGroup, "QUEUE_STAT_COUNTER", 10 * time.Second},
		{ecnGroup, "WRED_ECN_QUEUE_STAT_COUNTER", 10 * time.Second},
		{ingressDropGroup, "PG_DROP_STAT_COUNTER", 10 * time.Second},
		{queuePeakGroup, "QUEUE_WATERMARK_STAT_COUNTER", time.Minute},
		{ingressPeakGroup, "PG_WATERMARK_STAT_COUNTER", time.Minute},
		{poolGroup, "BUFFER_POOL_WATERMARK_STAT_COUNTER", time.Minute},
	}
}

// port is what swss has published of a port.
type port struct {
	name, id string
	cage     string // its index, or its name if it has none
	lanes    int
	up       bool
	rate     float64 // bytes a second
	watched  bool    // by the PFC watchdog
}

// layout is the objects to poll, and how often.
type layout struct {
	ports                  []port
	queues, priorityGroups map[string]string // ids, by "Ethernet0:3"
	pools                  map[string]string
	intervals              map[string]time.Duration
}

// syncd keeps the counters and writes them to COUNTERS_DB.
type syncd struct {
	counters, flex, appl, config, state *redis.Client

	cables            cables
	started, advanced time.Time
	polled            map[string]time.Time // by group
	cells             map[cell]float64
	storming          map[string]bool   // by queue id
	sensed            map[string]string // what pmon last wrote, by key
}

// poll runs a pass at the port group's interval, or each second if that is longer. A pass that Redis refuses is skipped.
func (h *Hardware) poll(ctx context.Context, samples <-chan map[string]wire) {
	s := &syncd{started: time.Now(), advanced: time.Now(), polled: map[string]time.Time{}, cells: map[cell]float64{}, storming: map[string]bool{}}
	s.cables = cables{root: h.options.Root, plan: h.options.Cables}
	for db, client := range map[int]**redis.Client{
		sonicdb.Counters: &s.counters, sonicdb.FlexCounter: &s.flex, sonicdb.Appl: &s.appl, sonicdb.ConfigDB: &s.config, sonicdb.State: &s.state,
	} {
		*client = sonicdb.Dial(h.options.Root, db)
		context.AfterFunc(ctx, func() { _ = (*client).Close() })
	}
	for period := time.Second; ; {
		var wires map[string]wire
		select {
		case <-ctx.Done():
			return
		case wires = <-samples:
		}
		now := time.Now()
		if now.Sub(s.advanced) < period-reportPeriod/2 {
			continue
		}
		l, err := s.readLayout(ctx)
		if err != nil {
			s.advanced = now
			continue
		}
		period = min(cmp.Or(l.intervals[portGroup], time.Second), time.Second)
		causes := h.currentCauses()
		s.advance(l, wires, causes, now)
		s.publish(ctx, l, causes, now, period)
		s.publishIntervals(ctx, l)
		s.sense(ctx, l, causes, now)
	}
}

func (s *syncd) readLayout(ctx context.Context) (layout, error) {
	names, err := sonicdb.ReadRows(ctx, s.counters, []string{"COUNTERS_PORT_NAME_MAP", "COUNTERS_QUEUE_NAME_MAP", "COUNTERS_PG_NAME_MAP", "COUNTERS_BUFFER_POOL_NAME_MAP"})
	if err != nil {
		return layout{}, err
	}
	l := layout{queues: names[1], priorityGroups: names[2], pools: names[3], intervals: map[string]time.Duration{}}
	ports := slices.SortedFunc(maps.Keys(names[0]), func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	var applKeys, configKeys []string
	for _, name := range ports {
		applKeys, configKeys = append(applKeys, "PORT_TABLE:"+name), append(configKeys, "PFC_WD|"+name)
	}
	for _, g := range groups() {
		configKeys = append(configKeys, "FLEX_COUNTER_TABLE|"+g.key)
	}
	links, err := sonicdb.ReadRows(ctx, s.appl, applKeys)
	if err != nil {
		return l, err
	}
	config, err := sonicdb.ReadRows(ctx, s.config, configKeys)
	if err != nil {
		return l, err
	}
	for i, g := range groups() {
		if row := config[len(ports)+i]; row["FLEX_COUNTER_STATUS"] == "enable" && len(ports) > 0 {
			milliseconds, _ := strconv.Atoi(row["POLL_INTERVAL"])
			l.intervals[g.key] = cmp.Or(time.Duration(milliseconds)*time.Millisecond, g.interval)
		}
	}
	for i, name := range ports {
		speed, _ := strconv.ParseFloat(links[i]["speed"], 64)
		l.ports = append(l.ports, port{
			name: name, id: names[0][name], up: links[i]["oper_status"] == "up", rate: speed * 1e6 / 8,
			cage: cmp.Or(links[i]["index"], name), lanes: strings.Count(links[i]["lanes"], ",") + 1,
			watched: len(config[i]) > 0 && l.intervals[watchdogGroup] != 0,
		})
	}
	return l, nil
}

// publishIntervals tells FLEX_COUNTER_DB what is in use.
func (s *syncd) publishIntervals(ctx context.Context, l layout) {
	pipe := s.flex.Pipeline()
	for _, g := range groups() {
		if interval := l.intervals[g.key]; interval != 0 && g.key != watchdogGroup { // pfcwdorch sets its own
			pipe.HSet(ctx, "FLEX_COUNTER_GROUP_TABLE:"+g.name, "POLL_INTERVAL", interval.Milliseconds())
		}
	}
	_, _ = pipe.Exec(ctx) // the next pass writes them again
}

// publish writes the groups that are due, and after them their time stamps, as syncd does.
func (s *syncd) publish(ctx context.Context, l layout, causes causes, now time.Time, period time.Duration) {
	due := map[string]bool{}
	var stamps []any
	for _, g := range groups() {
		if interval := l.intervals[g.key]; interval != 0 && now.Sub(s.polled[g.key]) >= interval-period/2 {
			due[g.key], s.polled[g.key] = true, now
			stamps = append(stamps, g.name+"_Counter_time_stamp", now.Sub(s.started).Nanoseconds())
		}
	}
	hashes := map[string][]any{}
	for c, value := range s.cells {
		if due[c.group] {
			hashes[c.id] = append(hashes[c.id], c.field, uint64(value))
			if strings.HasSuffix(c.group, "_WATERMARK") {
				s.cells[c] = 0 // a watermark is read and cleared
			}
		}
	}
	for _, p := range l.ports {
		id := l.queues[p.name+":"+roceIndex]
		if stormed := p.up && p.watched && causes.has(Storm, p.name); id != "" && stormed != s.storming[id] {
			status, count := "operational", "RESTORED"
			s.storming[id] = stormed
			if stormed {
				status, count = "stormed", "DETECTED"
			}
			c := cell{watchdogGroup, id, "PFC_WD_QUEUE_STATS_DEADLOCK_" + count}
			s.cells[c]++
			if p.watched {
				hashes[id] = append(hashes[id], "PFC_WD_STATUS", status, c.field, uint64(s.cells[c]))
			}
		}
	}
	pipe := s.counters.Pipeline()
	for id, fields := range hashes {
		pipe.HSet(ctx, "COUNTERS:"+id, fields...)
	}
	if len(stamps) > 0 {
		pipe.HSet(ctx, "COUNTERS:TIME_STAMP", stamps...)
	}
	_, _ = pipe.Exec(ctx) // the next pass writes newer totals
}
