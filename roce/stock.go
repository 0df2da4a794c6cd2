package roce

import (
	"slices"
	"strings"

	"ucentral-agent/configdb"
)

// stock is what the switch's own configuration holds, sorted out in one walk.
type stock struct {
	db               configdb.DB
	pools            []string
	cableKeys        []string
	watchdogKeys     []string // all but GLOBAL
	losslessDefaults configdb.Fields
	trafficPattern   configdb.Fields
	bufferProfiles   map[string]configdb.Fields

	// The rows of each port, by its name. Of QUEUE and PORT_QOS_MAP only ranges and shared rows are kept.
	priorityGroups, bufferQueues, queues, portMaps map[string][]binding

	// losslessByMaps spares the work for ports with the same row of PORT_QOS_MAP.
	losslessByMaps map[[6]string]dscpSet
}

// binding is one port's view of a row.
type binding struct {
	key    string
	index  string   // as the key spells it
	covers queueSet // empty if the index cannot be read
	shared bool     // the key names several ports
	fields configdb.Fields
}

func survey(db configdb.DB, ports int) *stock {
	s := &stock{
		db: db, losslessByMaps: map[[6]string]dscpSet{},
		bufferProfiles: map[string]configdb.Fields{},
		priorityGroups: make(map[string][]binding, ports), bufferQueues: make(map[string][]binding, ports),
		queues: map[string][]binding{}, portMaps: map[string][]binding{},
	}
	var defaultsKey, patternKey string
	for key, fields := range db {
		table, name, _ := strings.Cut(key, "|")
		switch table {
		case "BUFFER_PG":
			addBinding(s.priorityGroups, key, name, fields)
		case "BUFFER_QUEUE":
			addBinding(s.bufferQueues, key, name, fields)
		case "QUEUE":
			if strings.Contains(name, "-") || strings.Contains(name, ",") {
				addBinding(s.queues, key, name, fields)
			}
		case "PORT_QOS_MAP":
			if strings.Contains(name, ",") {
				addBinding(s.portMaps, key, name, fields)
			}
		case "BUFFER_PROFILE":
			s.bufferProfiles[name] = fields
		case "BUFFER_POOL":
			s.pools = append(s.pools, key)
		case "CABLE_LENGTH":
			s.cableKeys = append(s.cableKeys, key)
		case "PFC_WD":
			if key != watchdogGlobal {
				s.watchdogKeys = append(s.watchdogKeys, key)
			}
		case "DEFAULT_LOSSLESS_BUFFER_PARAMETER":
			defaultsKey = max(defaultsKey, key)
		case "LOSSLESS_TRAFFIC_PATTERN":
			patternKey = max(patternKey, key)
		}
	}
	s.losslessDefaults, s.trafficPattern = db[defaultsKey], db[patternKey]
	slices.Sort(s.cableKeys)
	return s
}

// addBinding keeps each port's rows in the order of their keys, whatever the order of the walk.
func addBinding(byPort map[string][]binding, key, name string, fields configdb.Fields) {
	ports, index, _ := strings.Cut(name, "|")
	b := binding{key: key, index: index, shared: strings.Contains(ports, ","), fields: fields}
	if first, last, ok := parseRange(index, lastQueue); ok {
		b.covers = span(first, last)
	}
	for port := range strings.SplitSeq(ports, ",") {
		rows := byPort[port]
		if rows == nil {
			rows = make([]binding, 0, 4)
		}
		i, _ := slices.BinarySearchFunc(rows, key, func(b binding, key string) int { return strings.Compare(b.key, key) })
		byPort[port] = slices.Insert(rows, i, b)
	}
}

// profileAt returns the buffer profile bound to one queue or priority group, or "".
func profileAt(rows []binding, n int) string {
	for _, b := range rows {
		if n >= 0 && b.covers.has(n) {
			return b.fields["profile"]
		}
	}
	return ""
}

// hasHeadroom reports whether a priority group with this profile is lossless.
func (s *stock) hasHeadroom(profile string) bool {
	fields := s.bufferProfiles[profile]
	return profile == "NULL" || fields["headroom_type"] == "dynamic" || number(fields["xoff"]) > 0
}

// isZeroProfile recognises what SONiC's templates bind to unused ports in order to reclaim their buffer.
func isZeroProfile(name string) bool { return strings.Contains(name, "_zero_") }

// losslessEgress returns the egress profile for a port's lossless queues, or "" if the switch has none.
func (s *stock) losslessEgress(port string) string {
	const usual = "egress_lossless_profile"
	rows := s.bufferQueues[port]
	if own := profileAt(rows, 3); s.bufferProfiles[own] != nil && own != profileAt(rows, 0) && !isZeroProfile(own) && !strings.Contains(own, "lossy") {
		return own
	}
	if s.bufferProfiles[usual] != nil {
		return usual
	}
	return ""
}
