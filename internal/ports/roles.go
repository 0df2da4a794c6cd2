package ports

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

// role is what a document uses a port for. A port is routed, switched or in a LAG, never two of them. A LAG has a role as a port does.
type role struct {
	at       jsondoc.Value
	routed   bool
	lag      string
	vlans    map[string]bool
	untagged string
}

// Roles records the role of each port, and sets aside the rows that contradict it.
type Roles struct {
	byPort map[string]*role
}

// NewRoles returns a record in which no port has a role.
func NewRoles() *Roles { return &Roles{byPort: map[string]*role{}} }

// Routed gives ports the routed role.
func (r *Roles) Routed(ports []string, at jsondoc.Value) {
	clashes := clashes{}
	for _, port := range ports {
		if earlier := r.byPort[port]; earlier != nil {
			clashes.add(port, "already used by "+earlier.at.Path())
			continue
		}
		r.byPort[port] = &role{at: at, routed: true}
	}
	clashes.report(at)
}

// bundled makes ports the members of their LAG. No other role has been given yet.
func (r *Roles) bundled(lag *configdb.LAG, at jsondoc.Value) {
	for _, port := range lag.Members {
		r.byPort[port.Name] = &role{at: at, lag: lag.Name}
	}
}

// Switched makes ports members of a VLAN, and returns the names of those that can be.
func (r *Roles) Switched(ports []string, vlan string, tagged bool, at jsondoc.Value) []string {
	var joined []string
	clashes := clashes{}
	for _, port := range ports {
		if r.byPort[port] == nil {
			r.byPort[port] = &role{at: at, vlans: map[string]bool{}}
		}
		switch role := r.byPort[port]; {
		case role.routed:
			clashes.add(port, "routed by "+role.at.Path()+", and a port cannot also be in a VLAN")
		case role.vlans[vlan] && tagged == (role.untagged == vlan):
			clashes.add(port, "both tagged and untagged in "+vlan)
		case role.vlans[vlan]: // named twice
		case !tagged && role.untagged != "":
			clashes.add(port, "already untagged in "+role.untagged+", and a port has one untagged VLAN")
		default:
			role.vlans[vlan] = true
			if !tagged {
				role.untagged = vlan
			}
			joined = append(joined, port)
		}
	}
	clashes.report(at)
	return joined
}

// clashes gathers ports by what is wrong with them, so that one cause makes one error.
type clashes map[string][]string

func (c clashes) add(port, cause string) { c[cause] = append(c[cause], port) }

func (c clashes) report(at jsondoc.Value) {
	for _, cause := range slices.Sorted(maps.Keys(c)) {
		at.Invalid("%s: %s", configdb.Brief(c[cause]), cause)
	}
}

// Claims returns the rules that set aside whatever contradicts the roles: a routed port's VLANs
// and addresses, a switched port's interface, and the neighbours reached through those addresses.
func (r *Roles) Claims(db configdb.DB, gateways []Gateway) []configdb.Rule {
	wanted := map[string]bool{}
	for _, g := range gateways {
		wanted[g.Key()] = true
	}
	aside := map[jsondoc.Value][]string{}
	subnets := map[netip.Prefix]jsondoc.Value{}
	var neighbors []string
	for key, row := range db {
		table := configdb.Table(key)
		if table == "BGP_NEIGHBOR" || table == "BGP_NEIGHBOR_AF" {
			neighbors = append(neighbors, key)
			continue
		}
		role := r.byPort[configdb.LinkOf(key)]
		if role == nil || wanted[key] || !role.contradicts(table, key, row) {
			continue
		}
		aside[role.at] = append(aside[role.at], key)
		if prefix, err := netip.ParsePrefix(configdb.Part(key, 2)); err == nil {
			subnets[prefix.Masked()] = role.at
		}
	}
	for _, key := range neighbors {
		if at, claimed := r.reaches(key, subnets); claimed {
			aside[at] = append(aside[at], key)
		}
	}

	var rules []configdb.Rule
	for at, keys := range aside {
		slices.Sort(keys)
		rules = append(rules, configdb.Rule{Keys: keys, Aside: true, Origin: configdb.From(at, "it contradicts the role that the document gives the port")})
	}
	slices.SortFunc(rules, func(a, b configdb.Rule) int { return strings.Compare(a.Origin.Path, b.Origin.Path) })
	return rules
}

func (r *role) contradicts(table, key string, row configdb.Fields) bool {
	switch table {
	case "PORTCHANNEL_MEMBER":
		return configdb.Part(key, 1) != r.lag
	case "INTERFACE", "PORTCHANNEL_INTERFACE":
		return !r.routed || configdb.Part(key, 2) != ""
	case "VLAN_MEMBER":
		return r.routed || r.lag != "" || (r.untagged != "" && row["tagging_mode"] == "untagged" && !r.vlans[configdb.Part(key, 1)])
	}
	return false
}

// reaches reports whether a neighbour's row depends on a port or subnet that is being taken.
func (r *Roles) reaches(key string, subnets map[netip.Prefix]jsondoc.Value) (jsondoc.Value, bool) {
	if role := r.byPort[configdb.LinkOf(key)]; role != nil {
		return role.at, !role.routed
	}
	address, err := netip.ParseAddr(configdb.PeerOf(key))
	for bits := address.BitLen(); err == nil && bits > 0 && len(subnets) > 0; bits-- {
		if at, found := subnets[netip.PrefixFrom(address, bits).Masked()]; found {
			return at, true
		}
	}
	return jsondoc.Value{}, false
}
