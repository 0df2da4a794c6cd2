package document

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

// address is one of the switch's own. For the row of a routed interface itself, the prefix is not valid.
type address struct {
	key, vrf string
	prefix   netip.Prefix
}

// addressesOf is in the order of the keys.
func addressesOf(db configdb.DB) (all []address) {
	for key := range db {
		table := configdb.Table(key)
		if !strings.HasSuffix(table, "INTERFACE") || table == "MCLAG_INTERFACE" {
			continue
		}
		a := address{key: key, vrf: vrfOf(db[configdb.Key(table, configdb.Part(key, 1))])}
		a.prefix, _ = netip.ParsePrefix(configdb.Part(key, 2))
		if table == "MGMT_INTERFACE" && db.HasManagementVRF() {
			a.vrf = "mgmt"
		}
		all = append(all, a)
	}
	slices.SortFunc(all, func(a, b address) int { return strings.Compare(a.key, b.key) })
	return all
}

// metBy returns a test of whether an address gives the row what it needs.
func (d dependence) metBy() func(address) bool {
	subnet, _ := netip.ParsePrefix(d.value)
	host, err := netip.ParseAddr(d.value)
	if subnet.IsValid() {
		host, err = subnet.Addr(), nil
	}
	return func(a address) bool {
		switch {
		case a.vrf != d.vrf:
			return false
		case err != nil: // the name of an interface
			return configdb.Part(a.key, 1) == d.value && (d.need == nextHop || a.prefix.Addr().Is4())
		case !a.prefix.IsValid():
			return false
		case d.need == ownAddress:
			return a.prefix.Addr() == host
		case d.need == ownSubnet:
			return a.prefix.Masked() == subnet.Masked()
		}
		return a.prefix.Contains(host) && a.prefix.Addr() != host
	}
}

// Dependants refuses to take away an address or subnet on which someone else's row depends by value.
// References by key are the planner's. takeOver gives up other people's BGP.
func (t *Translation) Dependants(live, target configdb.DB, takeOver bool) []jsondoc.Problem {
	remaining := addressesOf(target)
	stays := map[address]bool{}
	for _, a := range remaining {
		stays[a] = true
	}
	lost := slices.DeleteFunc(addressesOf(live), func(a address) bool { return stays[a] })
	if len(lost) == 0 {
		return nil
	}
	wanted, asideBy := t.wantedRows(), t.asideOrigins()
	report := &jsondoc.Report{}
	for _, key := range slices.Sorted(maps.Keys(target)) {
		if !live.Has(key) || (takeOver && strings.HasPrefix(key, "BGP_")) || isIdle(key, target) {
			continue
		}
		for _, d := range dependences(key, target) {
			_, ours := wanted[key][d.field]
			if ours || (d.field == "" && wanted.Has(key)) || live[key][d.field] != target[key][d.field] {
				continue
			}
			meets := d.metBy()
			if i := slices.IndexFunc(lost, meets); i >= 0 && !slices.ContainsFunc(remaining, meets) {
				report.Add(d.problem(key, lost[i], asideBy[lost[i].key], target))
			}
		}
	}
	return report.Problems
}

// isIdle reports whether a row is one that only bgpcfgd reads, and that daemon does not run.
func isIdle(key string, db configdb.DB) bool {
	return slices.Contains([]string{"BGP_PEER_RANGE", "BGP_MONITORS", "BGP_SENTINELS"}, configdb.Table(key)) && bgp.Mode(db) != bgp.Bgpcfgd
}

func (t *Translation) asideOrigins() map[string]configdb.Origin {
	origins := map[string]configdb.Origin{}
	for _, rule := range t.Rules {
		for i := 0; rule.Aside && i < len(rule.Keys); i++ {
			origins[rule.Keys[i]] = rule.Origin
		}
	}
	return origins
}

func (d dependence) problem(key string, lost address, origin configdb.Origin, target configdb.DB) jsondoc.Problem {
	fate := "be removed"
	if target.Has(lost.key) {
		fate = "move to another VRF"
	}
	value := strings.TrimSpace(strings.TrimSuffix(d.field, "@") + " " + d.value)
	cause := fmt.Sprintf("%s would %s, but %s, which the agent did not write, depends on it (%s)", lost.key, fate, key, value)
	switch {
	case d.need == server:
		return problemAt(origin, jsondoc.Warning, "%s; that host then needs a route", cause)
	case strings.HasPrefix(key, "BGP_"):
		return problemAt(origin, jsondoc.Invalid, `%s; change or remove that first, or set "take-over": true in third-party.fabric.bgp`, cause)
	}
	return problemAt(origin, jsondoc.Invalid, "%s; change or remove that first, or keep the address in the document", cause)
}
