// Package planes has what a switch and ucentral-fabric both know of pinned paths. It does no I/O.
//
// A plane is one uplink of every leaf, all to the same spine. A pinned host has a route of its own, which BGP passes only over the
// links of the host's plane. Where that route is missing, its subnet's route takes the traffic over all links.
package planes

import (
	"fmt"
	"net/netip"
	"strings"

	"ucentral-agent/configdb"
)

// Limits of one switch. A leaf has at most 512 ports.
const (
	Max      = 512
	MaxHosts = 1024
)

// Pins is a document's bgp.pinned.
type Pins struct {
	// Ports has those of each plane: on a leaf one, and on a spine one for each leaf.
	Ports map[int][]string `json:"ports"`
	// Hosts has the plane of each of the switch's own servers.
	Hosts Assignment `json:"hosts,omitempty"`
}

// Assignment gives some hosts a plane each.
type Assignment map[netip.Addr]int

// None stands for the plane of the links that are in none.
const None = 0

// Community returns the BGP community of a plane's routes. All pinned routes also carry that of None. The AS is a private one (RFC 6996).
func Community(plane int) string { return fmt.Sprint("64999:", plane) }

const filterPrefix = "UC_PLANE_"

// Filter names the route map that a plane's links have in both directions.
func Filter(plane int) string { return fmt.Sprint(filterPrefix, plane) }

// IsFilter reports whether a route map is one of those.
func IsFilter(name string) bool { return strings.HasPrefix(name, filterPrefix) }

// Tag names the route map that puts a host's route into a plane.
func Tag(plane int) string { return fmt.Sprint("UC_PIN_", plane) }

// Route returns a host's own route.
func Route(host netip.Addr) netip.Prefix { return netip.PrefixFrom(host, host.BitLen()) }

// HostRule returns the rule that advertises a host in a plane.
func HostRule(host netip.Addr, plane int, origin configdb.Origin) configdb.Rule {
	key := "BGP_GLOBALS_AF_NETWORK|default|ipv4_unicast|" + Route(host).String()
	return configdb.Row(key, configdb.Fields{"policy": Tag(plane)}, origin)
}

// ImportCheck is the field of BGP_GLOBALS that keeps FRR from advertising a network that is not itself a route, as a host within a subnet is not.
const ImportCheck = "network_import_check"

// InUse reports whether a CONFIG_DB has pinned paths.
func InUse(db configdb.DB) bool { return db.Has("ROUTE_MAP_SET|" + Filter(None)) }

// IsHostRoute reports whether a row advertises a pinned host.
func IsHostRoute(row configdb.Fields) bool { return strings.HasPrefix(row["policy"], "UC_PIN_") }

// Lookup returns the longest of some routes that has an address and is at most so long, or "".
func Lookup(routes map[string][]string, address netip.Addr, longest int) string {
	for bits := longest; bits >= 0; bits-- {
		if prefix := netip.PrefixFrom(address, bits).Masked().String(); routes[prefix] != nil {
			return prefix
		}
	}
	return ""
}

// Refinements returns the host routes that lie within a subnet's. Pinned paths add and remove such routes without loss of reach.
func Refinements(routes map[string][]string) map[string]bool {
	hosts := map[string]bool{}
	for text := range routes {
		prefix, _ := netip.ParsePrefix(text) // the ASIC's are well formed
		subnet := Lookup(routes, prefix.Addr(), prefix.Bits()-1)
		hosts[text] = prefix.IsSingleIP() && subnet != "" && subnet != "0.0.0.0/0"
	}
	return hosts
}
