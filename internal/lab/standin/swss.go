package standin

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/sonicdb"
)

// A task is one row as a subscriber saw it. A nil row is a deletion.
type task struct {
	table, key string
	row        row
	seen       time.Time
	repeat     bool // the same wake-up already delivered this row
}

func (t task) deleted() bool { return t.row == nil }
func (t task) name() string  { return t.table + "|" + t.key }

// What a handler did with a task.
type outcome bool

const (
	done  outcome = true
	retry outcome = false
)

// A consumer holds one table's unfinished tasks, as Consumer::addToSync does (swss orchagent/orch.cpp):
// for each key at most a deletion, followed by a row.
type consumer struct {
	handle  func(task) outcome
	waiting map[string][]task
}

// swss is the state of the swss container's daemons. A restart throws it away.
type swss struct {
	*Record
	hasARS, extended bool
	vendor           string

	appl, state, counters, flex, applState *output
	asic                                   *asic

	tables    []string // in the order in which they are read at start
	consumers map[string]*consumer
	wake      time.Time // when a delayed task is due

	hostname   string
	ports      map[string]*port
	vlans      map[string]oid
	lags       map[string]oid
	roles      map[string]map[string]*role // by port, then by the row that gave the role
	newRoles   []*role
	interfaces map[string]*routerInterface

	objects      map[string]*object            // by table|name
	references   map[string]map[string]*object // by table|key of the holder, then by field
	bootBindings []task
	counterMaps  map[string]bool
	zeroProfile  oid // the watchdog's

	traditional *traditionalManager
	dynamic     *dynamicManager
	ars         arsState
	routing     routeState
	overlay     overlayState
	global      switchState

	neighbours   map[neighbour]bool
	lagMTU       map[string]int
	snooping     map[string]Snooping
	staticGroups map[Membership]bool
	aclPorts     map[string][]string
}

func newSwss(r *Record, spec image.Spec, extended bool, headroom headroomTable, config sonicdb.Config) *swss {
	s := &swss{
		Record: r, hasARS: spec.Flavour != image.Stock, vendor: spec.Vendor(), extended: extended, asic: newASIC(r),
		appl: newOutput(sonicdb.Appl), state: newOutput(sonicdb.State),
		counters: newOutput(sonicdb.Counters), flex: newOutput(sonicdb.FlexCounter), applState: newOutput(sonicdb.ApplState),
		consumers: map[string]*consumer{}, ports: map[string]*port{}, vlans: map[string]oid{}, lags: map[string]oid{},
		roles: map[string]map[string]*role{}, interfaces: map[string]*routerInterface{},
		objects: map[string]*object{}, references: map[string]map[string]*object{}, counterMaps: map[string]bool{},
		routing: newRouteState(), lagMTU: map[string]int{}, neighbours: map[neighbour]bool{},
	}
	s.consume("DEVICE_METADATA", s.handleMetadata)
	s.consume("PORT", s.handlePort)
	s.consume("FLEX_COUNTER_TABLE", s.handleCounterGroup)
	s.consumeSwitch(config)
	s.consumeOverlay()
	s.consumeInterfaces()
	s.consumeSnooping()
	s.consumeACLs()
	if config["DEVICE_METADATA"]["localhost"]["buffer_model"] == "dynamic" {
		s.dynamic = newDynamicManager(s)
	} else {
		s.traditional = newTraditionalManager(s, headroom)
	}
	s.consumeBuffers()
	s.consumeARS()

	s.load(config, s.tables)
	if s.dynamic != nil {
		s.dynamic.poolsBecomeReady()
	}
	s.bootBindings = s.waitingIn(applBufferPG, applBufferQueue)
	buffersAndBefore := len(s.tables)
	s.consumeQoS()
	s.load(config, s.tables[buffersAndBefore:])

	s.appl.set("PORT_TABLE:PortConfigDone", "count", strconv.Itoa(len(s.ports)))
	s.appl.set(portInitDone, "lanes", "0")
	return s
}

const portInitDone = "PORT_TABLE:PortInitDone"

func (s *swss) outputs() []*output {
	return []*output{s.asic.output, s.counters, s.flex, s.state, s.applState, s.appl}
}

func (s *swss) consume(table string, handle func(task) outcome) {
	s.tables = append(s.tables, table)
	s.consumers[table] = &consumer{handle: handle, waiting: map[string][]task{}}
}

func (s *swss) load(config sonicdb.Config, tables []string) {
	for _, table := range tables {
		for _, key := range config.Keys(table) {
			s.deliver(task{table: table, key: key, row: config[table][key]})
		}
	}
	s.settle()
}

// deliver hands a CONFIG_DB row to its subscribers.
func (s *swss) deliver(t task) {
	if s.traditional != nil {
		s.traditional.watch(t)
	}
	s.enqueue(t)
}

func (s *swss) enqueue(t task) {
	c := s.consumers[t.table]
	if c == nil {
		return
	}
	if earlier := c.waiting[t.key]; !t.deleted() && len(earlier) > 0 && earlier[0].deleted() {
		c.waiting[t.key] = []task{earlier[0], t}
	} else {
		c.waiting[t.key] = []task{t}
	}
	c.run(t.key)
}

func (c *consumer) run(key string) (progress bool) {
	for len(c.waiting[key]) > 0 {
		if c.handle(c.waiting[key][0]) == retry {
			return progress
		}
		c.waiting[key], progress = c.waiting[key][1:], true
	}
	delete(c.waiting, key)
	return progress
}

// settle retries the waiting tasks until none of them moves.
func (s *swss) settle() {
	for progress := true; progress; {
		progress, s.wake = false, time.Time{}
		for _, table := range s.tables {
			c := s.consumers[table]
			for _, key := range sortedKeys(c.waiting) {
				progress = c.run(key) || progress
			}
		}
	}
}

func (s *swss) waitingIn(tables ...string) []task {
	var tasks []task
	for _, table := range tables {
		c := s.consumers[table]
		for _, key := range sortedKeys(c.waiting) {
			tasks = append(tasks, c.waiting[key][0])
		}
	}
	return tasks
}

func (s *swss) handleMetadata(t task) outcome {
	if name := t.row["hostname"]; t.key == "localhost" && name != "" {
		s.hostname = name
	}
	return done
}

// drop ends a task that SONiC logs and forgets.
func (s *swss) drop(t task, format string, args ...any) outcome {
	s.Notice(t.name(), "dropped: "+format, args...)
	return done
}

// crash ends a task on which orchagent throws. The stand-in carries on, so that later faults show too.
func (s *swss) crash(t task, format string, args ...any) outcome {
	s.Fault(FaultCrash, t.name(), format, args...)
	return done
}

// numeric reports whether each of the fields that the row has is a number. One that is not is a crash.
func (s *swss) numeric(t task, fields ...string) bool {
	for _, field := range fields {
		if value, has := t.row[field]; has {
			if _, err := strconv.ParseInt(value, 10, 64); err != nil {
				s.crash(t, "%s=%q is not a number", field, value)
				return false
			}
		}
	}
	return true
}

// unknownField returns a field of the row that is not among the known ones.
func unknownField(r row, known ...string) (string, bool) {
	for _, field := range sortedKeys(r) {
		if !slices.Contains(known, field) {
			return field, true
		}
	}
	return "", false
}

// number reads a value that was checked before, or whose absence means 0.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// An object is a named map, profile or pool that other rows refer to.
type object struct {
	id            oid
	users         int
	pendingRemove bool
	created       row // its first fields, for those that only count at creation
}

// handleObject gives a table of objects its life cycle: one that is deleted while in use stays in force,
// and blocks both new references and its own re-creation.
func (s *swss) handleObject(set func(t task, existing *object) outcome) func(task) outcome {
	return func(t task) outcome {
		existing := s.objects[t.name()]
		switch {
		case !t.deleted():
			return set(t, existing)
		case existing == nil:
			return done
		case existing.users > 0:
			existing.pendingRemove = true
			return retry
		}
		s.asic.destroy(existing.id)
		s.refer(t.name(), nil)
		delete(s.objects, t.name())
		return done
	}
}

// store creates or updates an object. Attributes that are not named keep their value.
func (s *swss) store(t task, existing *object, kind string, attributes []string) outcome {
	if existing == nil {
		s.objects[t.name()] = &object{id: s.asic.create(kind, attributes...), created: t.row}
	} else {
		s.asic.program(existing.id, attributes...)
	}
	return done
}

// resolve looks up the references in a row; tables maps each field to the table that it points into.
// Without a result, the task ends with the outcome.
func (s *swss) resolve(t task, tables map[string]string) (map[string]*object, outcome) {
	found := map[string]*object{}
	for field, table := range tables {
		name, has := t.row[field]
		if !has {
			continue
		}
		if name == "" {
			return nil, s.drop(t, "%s is empty", field)
		}
		target := s.objects[table+"|"+name]
		if target == nil || target.pendingRemove {
			return nil, retry
		}
		found[field] = target
	}
	return found, done
}

// refer replaces the references that a row holds, and returns the earlier ones.
func (s *swss) refer(holder string, targets map[string]*object) map[string]*object {
	earlier := s.references[holder]
	for _, target := range earlier {
		target.users--
	}
	for _, target := range targets {
		target.users++
	}
	if s.references[holder] = targets; len(targets) == 0 {
		delete(s.references, holder)
	}
	return earlier
}

// bind points an attribute at what a field refers to, or unbinds it if the field has gone.
func (s *swss) bind(id oid, attribute string, earlier, now *object) {
	if now != nil {
		s.asic.program(id, attribute, now.id)
	} else if earlier != nil {
		s.asic.program(id, attribute, nullOID)
	}
}

// portRange reads a key such as Ethernet0|3-4. A nil port means that the task is over.
func (s *swss) portRange(t task) (p *port, first, last int) {
	name, indexes, _ := strings.Cut(t.key, "|")
	low, high, isRange := strings.Cut(indexes, "-")
	if !isRange {
		high = low
	}
	first, firstErr := strconv.Atoi(low)
	last, lastErr := strconv.Atoi(high)
	switch {
	case t.deleted() && s.references[t.name()] == nil:
	case firstErr != nil || lastErr != nil:
		s.crash(t, "%q is not an index or a range", indexes)
	case isRange && first >= last || last >= queuesPerPort:
		s.drop(t, "%q is not a range of this port", indexes)
	case s.ports[name] == nil:
		s.refer(t.name(), nil)
		s.drop(t, "no such port")
	default:
		return s.ports[name], first, last
	}
	return nil, 0, 0
}
