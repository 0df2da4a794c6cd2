package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"ucentral-agent/telemetry"
)

const (
	// DefaultClearAfter is how long a cause must stay away for its alarm to clear.
	DefaultClearAfter = 15 * time.Second

	maxEnded   = 64
	maxCleared = 64
)

// Engine follows a switch's snapshots. It is safe for concurrent use.
type Engine struct {
	clearAfter time.Duration

	mu        sync.RWMutex
	snapshot  *telemetry.Snapshot
	recorder  recorder
	incidents []*incident
	memory    memory
	episodes  map[episodeKey]*episode
	ended     []Finding
	alarms    map[string]*Alarm // by cause
	cleared   []Alarm
	scratch   []observation // room for one snapshot's findings, which may be one for each port
	inherited inheritance
	turns     uint64
	cabled    func(port string) bool
}

type episodeKey struct {
	code    Code
	subject string
}

// episode is a finding from its first sighting until it has stayed away for clearAfter.
type episode struct {
	observation
	confirmed bool
	described time.Time // when its text was written
	hiddenAt  time.Time // when its evidence last could not be read
}

func (ep *episode) alarming() bool { return ep.confirmed && ep.Severity != Notice && ep.CausedBy == "" }

// New returns an engine. A clearAfter of zero means DefaultClearAfter.
func New(clearAfter time.Duration) *Engine {
	return &Engine{
		clearAfter: cmp.Or(clearAfter, DefaultClearAfter),
		snapshot:   &telemetry.Snapshot{Inventory: &telemetry.Inventory{}},
		memory:     memory{ports: map[string]*portMemory{}, pressure: map[int]time.Time{}, powered: map[string]bool{}},
		episodes:   map[episodeKey]*episode{},
		alarms:     map[string]*Alarm{},
		cabled:     func(string) bool { return false },
	}
}

// Observe takes the next snapshot, with what other parts of the agent find wrong at that moment,
// and returns the alarms that it raised or cleared.
func (e *Engine) Observe(s *telemetry.Snapshot, others []Finding) []Alarm {
	e.mu.Lock()
	defer e.mu.Unlock()
	if s.Inventory != e.snapshot.Inventory && len(s.Ports) > 0 {
		maps.DeleteFunc(e.memory.ports, func(name string, _ *portMemory) bool { return s.ByName[name] == nil })
	}
	e.snapshot = s
	if frame := e.recorder.record(s); frame != nil {
		for _, incident := range e.incidents {
			incident.extend(frame)
		}
	}
	x := examination{Snapshot: s, engine: e, found: e.scratch, modules: map[string]bool{}}
	x.run()
	for _, finding := range others {
		x.report(observation{Finding: finding})
	}
	for _, o := range x.found {
		e.note(o, s.At)
	}
	clear(x.found)
	e.scratch = x.found[:0]
	e.expire(s)
	changes := e.settleAlarms(s.At)
	return append(changes, e.inherited.lapse(s.At, s.Unreachable != "")...)
}

// Turns counts the findings that have started or ended.
func (e *Engine) Turns() uint64 {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return e.turns
}

// ExpectCables says which ports the document has a cable for. Call it before the first snapshot.
func (e *Engine) ExpectCables(cabled func(port string) bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.cabled = cabled
}

func (e *Engine) note(o observation, now time.Time) {
	key := episodeKey{o.Code, cmp.Or(o.subject, o.Resource)}
	o.cause = cmp.Or(o.cause, string(key.code)+"/"+key.subject)
	o.Active, o.Since, o.LastSeen = true, now, now
	ep := e.episodes[key]
	if ep == nil {
		ep = &episode{}
		e.episodes[key] = ep
		if since, stood := e.inherited.since[key]; stood {
			o.Since, o.delay = since, now.Sub(since)
			delete(e.inherited.since, key)
		}
	} else {
		o.Since, o.cause = ep.Since, ep.cause
	}
	if o.basis.counters == nil {
		o.basis.counters = ep.basis.counters // the rule has gone by its memory
	}
	ep.observation, ep.described = o, now
	if !ep.confirmed && now.Sub(o.Since) >= o.delay {
		ep.confirmed = true
		e.turns++
		if o.CausedBy == "" && (o.Code == PFCStorm || o.Code == LosslessDrops) {
			e.freeze(o.Finding)
		}
	}
}

func (e *Engine) expire(s *telemetry.Snapshot) {
	for key, ep := range e.episodes {
		switch {
		case ep.LastSeen.Equal(s.At):
		case !ep.confirmed:
			delete(e.episodes, key)
		case ep.hidden(s):
			ep.hiddenAt = s.At
		case s.At.Sub(ep.LastSeen) >= e.clearAfter && s.At.Sub(ep.hiddenAt) >= e.clearAfter:
			delete(e.episodes, key)
			e.turns++
			ep.Active = false
			e.ended = slices.DeleteFunc(e.ended, func(f Finding) bool { return f.Code == ep.Code && f.Resource == ep.Resource })
			e.ended = appendBounded(e.ended, ep.Finding, maxEnded)
		}
	}
}

func (e *Engine) settleAlarms(now time.Time) []Alarm {
	leading := map[string]*episode{}
	for _, ep := range e.episodes {
		if ep.alarming() {
			if rival := leading[ep.cause]; rival == nil || moreSuspect(ep.Finding, rival.Finding) < 0 {
				leading[ep.cause] = ep
			}
		}
	}
	var changes []Alarm
	for cause, alarm := range e.alarms {
		if leading[cause] == nil {
			alarm.Cleared = now
			delete(e.alarms, cause)
			e.cleared = appendBounded(e.cleared, *alarm, maxCleared)
			changes = append(changes, *alarm)
		}
	}
	parts := sync.OnceValue(e.partsByCause)
	for cause, ep := range leading {
		if alarm := e.alarms[cause]; alarm == nil {
			alarm = &Alarm{
				ID:   fmt.Sprintf("%s:%s:%d", ep.Code, ep.Resource, now.UnixMilli()),
				Code: ep.Code, Severity: ep.Severity, Resource: ep.Resource, Summary: ep.Summary, Raised: now,
			}
			if earlier, stood := e.inherited.alarms[cause]; stood {
				alarm.ID, alarm.Raised = earlier.ID, earlier.Raised
				delete(e.inherited.alarms, cause)
			}
			e.alarms[cause] = alarm
			changes = append(changes, alarm.with(parts()[cause]))
		} else if ep.Severity == Critical {
			alarm.Severity = Critical
		}
	}
	slices.SortFunc(changes, moreUrgent)
	return changes
}

func moreUrgent(a, b Alarm) int {
	return cmp.Or(cmp.Compare(b.Severity.penalty(), a.Severity.penalty()), cmp.Compare(b.Code.suspicion(), a.Code.suspicion()), cmp.Compare(a.ID, b.ID))
}

func appendBounded[T any](list []T, item T, limit int) []T {
	if len(list) >= limit {
		list = slices.Delete(list, 0, 1)
	}
	return append(list, item)
}

// Alarms lists the alarms that stand, the most urgent first, and the latest that have cleared.
type Alarms struct {
	Active  []Alarm `json:"active"`
	Cleared []Alarm `json:"cleared"`
	// Faults cost health as alarms do, but are not announced.
	Faults []Alarm `json:"-"`
}

// With joins two lists.
func (a Alarms) With(others Alarms) Alarms {
	a.Active, a.Cleared = append(slices.Clone(a.Active), others.Active...), append(slices.Clone(a.Cleared), others.Cleared...)
	a.Faults = slices.Concat(a.Faults, others.Faults)
	slices.SortFunc(a.Active, moreUrgent)
	slices.SortStableFunc(a.Cleared, func(x, y Alarm) int { return y.Cleared.Compare(x.Cleared) })
	return a
}

// Alarms returns the alarms.
func (e *Engine) Alarms() Alarms {
	e.mu.RLock()
	defer e.mu.RUnlock()
	alarms := Alarms{Active: []Alarm{}, Cleared: append([]Alarm{}, e.cleared...)}
	parts := e.partsByCause()
	for cause, alarm := range e.alarms {
		alarms.Active = append(alarms.Active, alarm.with(parts[cause]))
	}
	slices.SortFunc(alarms.Active, moreUrgent)
	slices.Reverse(alarms.Cleared)
	return alarms
}

// Health is a score from 0 to 100, with what was taken off it.
type Health struct {
	Score   int      `json:"score"`
	Reasons []Reason `json:"reasons"`
}

// Reason is the cost of the alarms of one code.
type Reason struct {
	Code    Code   `json:"code"`
	Alarms  int    `json:"alarms"`
	Penalty int    `json:"penalty"`
	Summary string `json:"summary"` // of the most urgent
}

func (s Severity) penalty() int {
	if s == Critical {
		return 30
	}
	return 10
}

// Health scores the standing alarms. One code costs at most twice its worst alarm,
// so that a rack of rebooting servers does not look like a dead switch.
func (a Alarms) Health() Health {
	health, limits := Health{Score: 100, Reasons: []Reason{}}, map[Code]int{}
	for _, alarm := range slices.Concat(a.Active, a.Faults) {
		i := slices.IndexFunc(health.Reasons, func(r Reason) bool { return r.Code == alarm.Code })
		if i < 0 {
			i, limits[alarm.Code] = len(health.Reasons), 2*alarm.Severity.penalty()
			health.Reasons = append(health.Reasons, Reason{Code: alarm.Code, Summary: alarm.Summary})
		}
		reason := &health.Reasons[i]
		cost := min(alarm.Severity.penalty(), limits[alarm.Code]-reason.Penalty)
		reason.Alarms++
		reason.Penalty += cost
		health.Score = max(health.Score-cost, 0)
	}
	return health
}
