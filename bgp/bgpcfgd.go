package bgp

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

// beyondBgpcfgd returns the first thing in the section that bgpcfgd cannot do, and its place. It returns "" if there is none.
// bgpcfgd follows only the neighbours while it runs; the rest is rendered when it starts (dockers/docker-fpm-frr, bgpd.main.conf.j2).
func (c *Config) beyondBgpcfgd(subnets []Subnet, overlay bool, db configdb.DB) (need string, at jsondoc.Value) {
	for _, g := range c.Groups {
		for _, setting := range [][2]string{
			{"select-ports", "unnumbered sessions"}, {"password", "TCP-MD5"}, {"max-prefix", "a limit on prefixes"},
			{"accept", "a group's prefix lists"}, {"advertise", "a group's prefix lists"},
		} {
			if g.at.Get(setting[0]).Present() {
				return "bgpcfgd cannot configure " + setting[1], g.at.Get(setting[0])
			}
		}
		if g.BFD {
			return "bgpcfgd cannot configure BFD", g.at.Get("bfd")
		}
	}
	for _, key := range []string{"wcmp", "quarantine", "pinned"} {
		if c.at.Get(key).Present() {
			return "bgpcfgd cannot give a port route maps of its own", c.at.Get(key)
		}
	}
	if i := slices.IndexFunc(c.peers, func(p *peer) bool { return p.asn == anyOtherAS }); i >= 0 {
		return "bgpcfgd needs each neighbour's AS number", c.peers[i].at.Get("asn")
	}
	switch {
	case overlay:
		return "bgpcfgd cannot configure EVPN", c.at
	case db[configdb.Metadata]["bgp_asn"] != strconv.FormatInt(c.ASN, 10):
		return "bgpcfgd cannot change the AS number while it runs", c.at.Get("asn")
	case !db.Has(configdb.Key(Loopback, c.Loopback.String())):
		return "bgpcfgd cannot change the loopback while it runs", c.LoopbackAt
	}
	advertised := bgpcfgdNetworks(db)
	for _, subnet := range subnets {
		if subnet.isNew(db) && !slices.Contains(advertised, subnet.Prefix.Masked()) {
			return fmt.Sprintf("bgpcfgd cannot begin to advertise %s while it runs", subnet.Prefix.Masked()), subnet.At
		}
	}
	return "", at
}

// bgpcfgdNetworks returns what bgpcfgd advertises: Loopback0, of whose IPv6 address as a rule the /64, and the subnets of the VLANs.
func bgpcfgdNetworks(db configdb.DB) (networks []netip.Prefix) {
	for _, key := range slices.Concat(db.Keys("LOOPBACK_INTERFACE"), db.Keys("VLAN_INTERFACE")) {
		prefix, err := netip.ParsePrefix(configdb.Part(key, 2))
		owner := configdb.Key(configdb.Table(key), configdb.Part(key, 1))
		if err != nil || db[owner]["vrf_name"]+db[owner]["vnet_name"] != "" || (configdb.Table(key) == "LOOPBACK_INTERFACE" && owner != Loopback) {
			continue
		}
		if owner == Loopback && prefix.Addr().Is6() && db[configdb.Metadata]["bgp_adv_lo_prefix_as_128"] != "true" {
			prefix = netip.PrefixFrom(prefix.Addr(), 64)
		}
		networks = append(networks, prefix.Masked())
	}
	return networks
}

// bgpcfgdRules returns the rows of a section that leaves the switch in bgpcfgd's mode. A neighbour that it has keeps whatever the document leaves out.
func (c *Config) bgpcfgdRules(facts *configdb.Facts) []configdb.Rule {
	const stays = "the switch stays with bgpcfgd, since the document needs nothing else"
	rules := []configdb.Rule{
		configdb.Row(configdb.Metadata, configdb.Fields{"bgp_asn": strconv.FormatInt(c.ASN, 10)}, configdb.From(c.at.Get("asn"), stays)),
		configdb.Row(configdb.Key(Loopback, c.Loopback.String()), nil, configdb.From(c.LoopbackAt, "")),
	}
	for _, g := range c.Groups {
		for _, p := range g.peers {
			key, fields := "BGP_NEIGHBOR|"+p.spelling, p.fields()
			if g.statesTimers() {
				fields["keepalive"], fields["holdtime"] = strconv.FormatInt(g.Keepalive, 10), strconv.FormatInt(g.HoldTime, 10)
			}
			if !facts.DB.Has(key) { // the template needs a name, and bgpcfgd holds the row until the local address is there
				fields = configdb.Fields{"name": p.spelling, "local_addr": p.own.Addr().String(), "admin_status": "up"}.With(fields, nil)
			}
			if p.at.Get("enabled").Bool(false) {
				fields["admin_status"] = "up"
			}
			rules = append(rules, configdb.Row(key, fields, configdb.From(p.at, stays)))
		}
	}
	return rules
}
