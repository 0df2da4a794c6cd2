package ports

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"ucentral-agent/configdb"
)

// CheckAddresses refuses each of the document's addresses whose subnet overlaps another one
// in its VRF, where the default one includes the management port, once the rules have been applied to db.
func CheckAddresses(db configdb.DB, rules []configdb.Rule, own []Gateway) {
	gone := map[string]bool{}
	for _, rule := range rules {
		for _, key := range rule.Keys {
			if rule.Aside {
				gone[key] = true
			}
		}
	}
	all := slices.Clone(own)
	for _, g := range own {
		gone[g.Key()] = true
	}
	managementVRF := db.HasManagementVRF()
	for key := range db {
		table := configdb.Table(key)
		if !strings.HasSuffix(table, "INTERFACE") || gone[key] || (managementVRF && table == "MGMT_INTERFACE") {
			continue
		}
		base := configdb.Key(table, configdb.Part(key, 1))
		if prefix, err := netip.ParsePrefix(configdb.Part(key, 2)); err == nil {
			all = append(all, Gateway{Prefix: prefix, Interface: base, VRF: db[base]["vrf_name"]})
		}
	}
	// In this order a subnet comes right after those that contain it.
	slices.SortStableFunc(all, func(a, b Gateway) int {
		return cmp.Or(strings.Compare(a.VRF, b.VRF), a.Prefix.Masked().Addr().Compare(b.Prefix.Masked().Addr()),
			a.Prefix.Bits()-b.Prefix.Bits(), strings.Compare(a.Interface, b.Interface))
	})
	var enclosing []Gateway
	for _, g := range all {
		enclosing = slices.DeleteFunc(enclosing, func(outer Gateway) bool { return outer.VRF != g.VRF || !outer.Prefix.Overlaps(g.Prefix) })
		for _, outer := range enclosing {
			reportOverlap(g, outer)
		}
		if len(enclosing) == 0 || enclosing[len(enclosing)-1].Prefix.Bits() < g.Prefix.Bits() {
			enclosing = append(enclosing, g)
		}
	}
}

func reportOverlap(ours, other Gateway) {
	if !ours.At.Present() {
		ours, other = other, ours
	}
	if ours.At.Present() {
		ours.At.Invalid("%s overlaps %s on %s", ours.Prefix, other.Prefix, configdb.Part(other.Interface, 1))
	}
}
