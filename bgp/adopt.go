package bgp

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strconv"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/peers"
)

// The rules here are for rows that frrcfgd already has, under "adopt": true. They have only what the document states.

const adopted = "the switch's own row, which keeps whatever the document leaves out"

func (c *Config) keptInstance(db configdb.DB) []configdb.Rule {
	loopback := configdb.Key(Loopback, c.Loopback.String())
	globals := configdb.Fields{"local_asn": strconv.FormatInt(c.ASN, 10)}
	if id := c.Loopback.Addr().String(); !db.Has(loopback) || db[configdb.BGPGlobals]["router_id"] == id {
		globals["router_id"] = id
	}
	rules := []configdb.Rule{
		configdb.Row(loopback, nil, configdb.From(c.LoopbackAt, "")),
		configdb.Row(configdb.BGPGlobals, globals, configdb.From(c.at, adopted)),
	}
	makesFamily := func(g Group) bool {
		return !db.Has(g.key()) || slices.ContainsFunc(g.families(), func(family string) bool { return g.lacksFamily(family, db) })
	}
	if slices.ContainsFunc(c.Groups, makesFamily) {
		rules = append(rules, c.policies()...)
	}
	return rules
}

// lacksFamily reports whether a new peer needs a family that the switch's own group does not have.
func (g Group) lacksFamily(family string, db configdb.DB) bool {
	isNew := func(name string) bool {
		address, _ := netip.ParseAddr(name)
		return peers.Family(address) == family && !db.Has(configdb.NeighborKey(name))
	}
	byDefault := family == ipv4Family && db[configdb.BGPGlobals][activeByDefault] == "true"
	return !db.Has(g.familyKey(family)) && !byDefault && slices.ContainsFunc(g.members(), isNew)
}

// allFamilies adds those that the switch's own group has, since FRR gives them to every member.
func (g Group) allFamilies(db configdb.DB) []string {
	needed := g.families()
	return slices.DeleteFunc([]string{peers.IPv4, peers.IPv6}, func(family string) bool {
		return !slices.Contains(needed, family) && !db.Has(g.familyKey(family))
	})
}

// newFamily returns the rule that turns a family on in the switch's own group. It would reach the members that are there too, with no policy.
func (g Group) newFamily(family string, limits configdb.Fields, facts *configdb.Facts) configdb.Rule {
	if slices.ContainsFunc(peers.In(facts.DB), func(s peers.Session) bool { return s.Group == g.Name }) {
		g.at.Get("name").Invalid("the switch's own group has no %s, and turning it on would open it to the group's other sessions; put the new sessions in a new group", family)
	}
	return g.familyRule(family, limits, false, facts.Image.Release)
}

func (c *Config) keptGroup(g Group, facts *configdb.Facts) []configdb.Rule {
	db, origin := facts.DB, configdb.From(g.at, adopted)
	stated := configdb.Fields{}
	if g.at.Get("bfd").Present() && (g.BFD || db[g.key()]["bfd"] != "") {
		stated["bfd"] = strconv.FormatBool(g.BFD)
	}
	if g.statesTimers() {
		stated["keepalive"], stated["holdtime"] = strconv.FormatInt(g.Keepalive, 10), strconv.FormatInt(g.HoldTime, 10)
	}
	rules := []configdb.Rule{configdb.Row(g.key(), stated, origin)}
	// A neighbour's own value would win over the one that the document gives its group.
	unshadow := func(keys []string, stated configdb.Fields) {
		if len(stated) > 0 {
			rules = append(rules, withoutOverrides(keys, slices.Sorted(maps.Keys(stated)), g.at, db))
		}
	}
	unshadow(configdb.KeysOf("BGP_NEIGHBOR|default", g.members()), stated)
	for _, family := range g.allFamilies(db) {
		limits, lists := g.limits(family, db)
		rules = append(rules, lists...)
		if g.lacksFamily(family, db) {
			rules = append(rules, g.newFamily(family, limits, facts))
		} else if len(limits) > 0 {
			rules = append(rules, configdb.Row(g.familyKey(family), limits, origin))
		}
		unshadow(configdb.KeysOf("BGP_NEIGHBOR_AF|default", g.members(), family), limits)
	}
	var old, added []string
	for _, port := range configdb.Names(g.Ports) {
		if db.Has(configdb.NeighborKey(port)) {
			old = append(old, port)
		} else {
			added = append(added, port)
		}
	}
	if added != nil && db[g.key()]["peer_type"]+db[g.key()]["asn"] == "" {
		g.PortsAt.Invalid("%s: the switch's own group names no remote AS, which an unnumbered session needs; put new ports in a new group", configdb.Brief(added))
	}
	rules = append(rules, configdb.Rule{Keys: configdb.KeysOf("BGP_NEIGHBOR|default", old), Set: configdb.Fields{"peer_group_name": g.Name}, Origin: origin})
	rules = append(rules, g.portRules(added, facts.Image.Release)...)
	for _, p := range g.peers {
		rules = append(rules, p.keptRule(g.Name, facts))
	}
	return rules
}

// keptRule returns the row of a peer that the switch has, or that joins a group which it has.
func (p *peer) keptRule(group string, facts *configdb.Facts) configdb.Rule {
	row := facts.DB[p.key()]
	rule := p.rule(group, facts.Image.Release)
	if group == "" {
		delete(rule.Set, "peer_group_name")
	}
	if facts.DB.Has(p.key()) {
		rule.Origin.Formula = adopted
		if enabled := p.at.Get("enabled"); !enabled.Present() || isShut(row) == p.down {
			rule.Set = rule.Set.With(nil, []string{"admin_status"})
			rule.Unset = slices.DeleteFunc(rule.Unset, func(field string) bool { return field == "admin_status" })
		}
	}
	// FRR refuses a member's own AS where its group has one.
	groupRow := facts.DB["BGP_PEER_GROUP|default|"+cmp.Or(group, row["peer_group_name"])]
	switch inherited := remoteAS(groupRow); {
	case inherited == p.asn && remoteAS(row) == "":
		rule.Set = rule.Set.With(nil, []string{"asn", "peer_type"})
	case groupRow["asn"] != "" && inherited != p.asn:
		p.at.Get("asn").Expected(inherited + ", which the switch's own group gives all its members")
	}
	return rule
}

// remoteAS returns the AS number in a row, or external, internal or "".
func remoteAS(row configdb.Fields) string { return cmp.Or(row["peer_type"], row["asn"]) }

func isShut(row configdb.Fields) bool {
	return row["admin_status"] == "down" || row["admin_status"] == "false"
}
