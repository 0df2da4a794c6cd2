package roce

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

const (
	maxCableMetres = 120_000 // the longest row in any vendor's table
	minDynamicTh   = -8
	maxDynamicTh   = 7
	notTuned       = math.MinInt32
)

// entry is one checked member of the roce list.
type entry struct {
	at     jsondoc.Value
	ports  []*configdb.Port // in front-panel order
	adopts bool
	anchor string // the part of object names that stands for this entry

	// metres is 0 where the entry leaves the length to the switch. lengths has each port's, either way.
	metres  int64
	lengths map[string]int64
	incast  string
	model   string
	queues  queueSet
	dscp    dscpMap
	mapped  dscpSet // those that dscp-map names
	remaps  bool    // dscp-map differs from the default

	ecn                                  bool
	minTh, maxTh, probability, dynamicTh int64 // or notTuned
	watchdog                             Watchdog
}

// senders is N: how many ports are expected to be congested at once.
func (e *entry) senders() int64 {
	switch e.incast {
	case "high":
		return 10
	case "medium":
		return 3
	}
	return 1
}

func (e *entry) losslessDSCPs() (set dscpSet) {
	for dscp, class := range e.dscp {
		if e.queues.has(class) {
			set |= span(dscp, dscp)
		}
	}
	return set
}

// place returns the member at a path if the entry gives it, and otherwise the entry.
func (e *entry) place(path ...string) jsondoc.Value {
	v := e.at
	for _, key := range path {
		v = v.Get(key)
	}
	if v.Present() {
		return v
	}
	return e.at
}

// readEntries returns the entries that have ports, in front-panel order, so that the order
// in which they were written changes nothing.
func readEntries(section jsondoc.Value, lossy []*configdb.Port, panel *configdb.Ports) []*entry {
	items := section.Items()
	if len(items) == 0 {
		return nil
	}
	length := regexp.MustCompile(`(?i)^(\d{1,6}(?:\.\d\d?)?)\s*(km|m|metres?|meters?)?$`)
	owners := make(map[*configdb.Port]*entry, len(panel.All))
	for _, item := range items {
		if !item.IsObject() {
			item.Expected("an object")
			continue
		}
		e := readEntry(item, length)
		e.claim(configdb.WholeLAGs(panel.Select(item.Get("select-ports"))), owners)
	}
	for _, port := range lossy {
		delete(owners, port)
	}
	var entries []*entry
	inCage := 0
	for i, port := range panel.All {
		inCage++
		if i == 0 || panel.All[i-1].Index != port.Index {
			inCage = 1
		}
		e := owners[port]
		if e == nil {
			continue
		}
		if e.ports == nil {
			e.anchor = anchor(e.at.Get("select-ports"), slices.Index(panel.Cages, port.Index)+1, inCage)
			entries = append(entries, e)
		}
		e.ports = append(e.ports, port)
	}
	return entries
}

func (e *entry) claim(ports []*configdb.Port, owners map[*configdb.Port]*entry) {
	var rivals []*entry
	shared := map[*entry][]string{}
	for _, port := range ports {
		owner := owners[port]
		if owner == nil {
			owners[port] = e
			continue
		}
		if shared[owner] == nil {
			rivals = append(rivals, owner)
		}
		shared[owner] = append(shared[owner], port.Name)
	}
	for _, rival := range rivals {
		e.at.Get("select-ports").Invalid("%s: also selected by %s; a port, and with it the rest of its LAG, may be in only one entry", configdb.Brief(shared[rival]), rival.at.Path())
	}
}

// anchor names an entry after its first port: p17, or p17_2 for that cage's second breakout port.
// A cage selected by number counts even while a breakout has it empty, or all the entry's ports would be rebound.
func anchor(selectors jsondoc.Value, cage, inCage int) string {
	for _, selector := range oneOrMany(selectors) {
		from, _, _ := strings.Cut(selector.Text(128, ""), "-")
		if n, err := strconv.Atoi(strings.TrimSpace(from)); err == nil && n > 0 && n < cage {
			cage, inCage = n, 1
		}
	}
	if inCage > 1 {
		return "p" + strconv.Itoa(cage) + "_" + strconv.Itoa(inCage)
	}
	return "p" + strconv.Itoa(cage)
}

func oneOrMany(v jsondoc.Value) []jsondoc.Value {
	if v.Present() && !v.IsList() {
		return []jsondoc.Value{v}
	}
	return v.Items()
}

func readEntry(v jsondoc.Value, length *regexp.Regexp) *entry {
	v.Closed("select-ports", "cable-length", "incast-level", "traffic-model", "ecn", "pfc", "lossless-queues", "dscp-map", "fast-cnp", "adopt")
	if v.Get("fast-cnp").Bool(false) {
		v.Get("fast-cnp").Ignored("no public table makes a SONiC switch send CNPs itself; those of the NICs get a strict queue")
	}
	ecn := v.Get("ecn").Closed("enabled", "min-th", "max-th", "probability")
	pfc := v.Get("pfc").Closed("dynamic-th", "watchdog")
	e := &entry{
		at:          v,
		adopts:      v.Get("adopt").Bool(false),
		metres:      readMetres(v.Get("cable-length"), length),
		incast:      v.Get("incast-level").OneOf("low", "low", "medium", "high"),
		model:       v.Get("traffic-model").OneOf("balance", "throughput", "latency", "balance"),
		queues:      readQueues(v.Get("lossless-queues")),
		ecn:         ecn.Get("enabled").Bool(true),
		minTh:       ecn.Get("min-th").Int(1, maxThreshold, notTuned),
		maxTh:       ecn.Get("max-th").Int(1, maxThreshold, notTuned),
		probability: ecn.Get("probability").Int(1, 100, notTuned),
		dynamicTh:   pfc.Get("dynamic-th").Int(minDynamicTh, maxDynamicTh, notTuned),
		watchdog:    readWatchdog(pfc.Get("watchdog")),
	}
	e.dscp, e.mapped = readDSCPMap(v.Get("dscp-map"))
	e.remaps = e.dscp != defaultDSCPMap()
	if e.minTh != notTuned && e.maxTh != notTuned && e.maxTh < e.minTh {
		ecn.Get("max-th").Expected("at least min-th, " + itoa(e.minTh))
	}
	return e
}

// readQueues admits 1-5: priority group 0 holds all lossy traffic, and queues 6 and 7 are strict.
func readQueues(v jsondoc.Value) queueSet {
	var queues queueSet
	for _, item := range oneOrMany(v) {
		if n := int(item.Required().Int(1, 5, 0)); n > 0 {
			queues |= span(n, n)
		}
	}
	if queues.count() > 2 {
		v.Invalid("found %d queues (%s), expected at most two", queues.count(), queues)
	}
	if queues == 0 || queues.count() > 2 {
		return span(3, 4)
	}
	return queues
}

// dscpMap gives each DSCP its traffic class.
type dscpMap [64]int

func defaultDSCPMap() (m dscpMap) {
	for dscp := range m {
		m[dscp] = dscp / 8
	}
	return m
}

func readDSCPMap(v jsondoc.Value) (m dscpMap, given dscpSet) {
	m = defaultDSCPMap()
	for key, member := range v.Members() {
		first, last, ok := parseRange(key, len(m)-1)
		if !ok {
			member.Invalid(`the key is not a DSCP from 0 to 63, or a range such as "24-31"`)
			continue
		}
		class := int(member.Required().Int(0, 7, -1))
		for dscp := first; dscp <= last && class >= 0; dscp++ {
			if given.has(dscp) && m[dscp] != class {
				member.Invalid("DSCP %d is given both traffic class %d and %d", dscp, m[dscp], class)
				break
			}
			m[dscp] = class
			given |= span(dscp, dscp)
		}
	}
	return m, given
}
