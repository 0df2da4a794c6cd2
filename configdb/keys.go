package configdb

import (
	"cmp"
	"strconv"
	"strings"
)

// SONiC's names for its databases.
const (
	ApplDB        = "APPL_DB"
	ASICDB        = "ASIC_DB"
	CountersDB    = "COUNTERS_DB"
	ConfigDB      = "CONFIG_DB"
	FlexCounterDB = "FLEX_COUNTER_DB"
	StateDB       = "STATE_DB"
)

// Rows and fields that several subjects need to name.
const (
	// Metadata is the row that describes the switch.
	Metadata       = "DEVICE_METADATA|localhost"
	WatchdogGlobal = "PFC_WD|GLOBAL"
	BGPGlobals     = "BGP_GLOBALS|default"
	BGPFamily      = "BGP_GLOBALS_AF|default|ipv4_unicast"
	MaxPaths       = "max_ebgp_paths"
)

// Key joins a table and the parts of a key.
func Key(parts ...string) string { return strings.Join(parts, "|") }

// Table returns the table of a key.
func Table(key string) string {
	table, _, _ := strings.Cut(key, "|")
	return table
}

// Part returns the n-th part of a key (the table is part 0), or "".
func Part(key string, n int) string {
	for range n {
		_, key, _ = strings.Cut(key, "|")
	}
	return Table(key)
}

// KeysOf returns "prefix|name" for each name, followed by any further key parts.
func KeysOf(prefix string, names []string, parts ...string) []string {
	suffix := ""
	if len(parts) > 0 {
		suffix = "|" + Key(parts...)
	}
	keys := make([]string, len(names))
	for i, name := range names {
		keys[i] = prefix + "|" + name + suffix
	}
	return keys
}

// PortOf returns the port in the key of a row whose table is keyed by port, or "". For a row of any table, use Kinds.PortOf.
func PortOf(key string) string { return partStarting(key, "Ethernet") }

func partStarting(key, prefix string) string {
	for rest, more := key, true; more; {
		_, rest, more = strings.Cut(rest, "|")
		if strings.HasPrefix(rest, prefix) {
			return Table(rest)
		}
	}
	return ""
}

// LinkOf returns the port that a row belongs to, or else its LAG, or "".
func LinkOf(key string) string {
	if port := PortOf(key); port != "" {
		return port
	}
	return partStarting(key, LAGPrefix)
}

// NeighborKey is the key of the unnumbered BGP neighbour on a port.
func NeighborKey(port string) string { return "BGP_NEIGHBOR|default|" + port }

// PeerOf returns the address or port in the key of a neighbour. bgpcfgd's keys have no VRF before it.
func PeerOf(key string) string { return cmp.Or(Part(key, 2), Part(key, 1)) }

// IndexRange returns the queues or priority groups that a key such as BUFFER_PG|Ethernet0|3-4 covers.
func IndexRange(key string) (low, high int) {
	from, to, _ := strings.Cut(Part(key, 2), "-")
	low, _ = strconv.Atoi(from)
	return low, number(to, low)
}
