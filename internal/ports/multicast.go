package ports

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

// The tables of SONiC's IGMP snooping design (SONiC pull request 426), whose ranges and defaults are used below.
const snoopingTable, staticTable = "CFG_L2MC_TABLE", "CFG_L2MC_STATIC_MEMBER_TABLE"

// maxStaticMembers bounds the rows that groups times ports can make.
const maxStaticMembers = 16384

// Routers and hosts use this range for control, and snooping must flood it (RFC 4541, 2.1.2).
var localControl = netip.MustParsePrefix("224.0.0.0/24")

// SnoopingUnavailable says why this switch cannot snoop, or returns "".
func SnoopingUnavailable(facts *configdb.Facts) string {
	if !facts.Image.Model.HasRow(snoopingTable + "|Vlan2") {
		return "this image does not model " + snoopingTable + ", as community SONiC has no IGMP snooping; multicast is flooded"
	}
	return ""
}

type snooping struct {
	facts            *configdb.Facts
	enabled, querier bool // the whole switch's
	rules            []configdb.Rule
	members          int
}

// Multicast translates unit.multicast and the ipv4.multicast of each interface.
func Multicast(unit, interfaces jsondoc.Value, vlans VLANs, facts *configdb.Facts) []configdb.Rule {
	if mld := unit.Get("mld-snooping-enable"); mld.Bool(false) {
		mld.Ignored("no public table turns on MLD snooping")
	}
	s := snooping{facts: facts, enabled: unit.Get("igmp-snooping-enable").Bool(true), querier: unit.Get("querier-enable").Bool(false)}
	byEntry := map[string]*VLAN{}
	for _, vlan := range vlans {
		byEntry[vlan.At.Path()] = vlan
	}
	for _, entry := range interfaces.Items() {
		igmp := entry.Get("ipv4").Get("multicast").Get("igmp")
		if vlan := byEntry[entry.Path()]; igmp.Present() && vlan == nil {
			igmp.Unsupported("snooping needs a VLAN, and this interface has none that is configured")
		} else if igmp.Present() {
			s.read(igmp, vlan)
		}
	}
	return s.rules
}

func (s *snooping) read(igmp jsondoc.Value, vlan *VLAN) {
	number := func(key string, low, high, fallback int64) string {
		return strconv.FormatInt(igmp.Get(key).Int(low, high, fallback), 10)
	}
	response := igmp.Get("max-response-time").Int(1, 25, 10)
	querier := igmp.Get("querier-enable").Bool(s.querier)
	rules := []configdb.Rule{configdb.Row(snoopingTable+"|"+vlan.Name, configdb.Fields{
		"enabled": "true", "querier": strconv.FormatBool(querier), "fast-leave": strconv.FormatBool(igmp.Get("fast-leave-enable").Bool(false)),
		"version": number("version", 1, 3, 3), "query-max-response-time": strconv.FormatInt(response, 10),
		// Hosts must have answered one query before the next (RFC 3376, 8.3).
		"query-interval":             number("query-interval", response+1, 18000, 125),
		"last-member-query-interval": number("last-member-query-interval", 100, 25500, 1000),
	}, configdb.From(igmp, ""))}
	for _, group := range igmp.Get("static-mcast-groups").Items() {
		rules = append(rules, s.static(group, vlan)...)
	}
	switch why := SnoopingUnavailable(s.facts); {
	case !igmp.Get("snooping-enable").Bool(true) || !s.enabled:
		if len(rules) > 1 {
			igmp.Get("static-mcast-groups").Warn("snooping is off, so the groups are flooded")
		}
	case why != "":
		igmp.Unsupported("%s", why)
	default:
		s.rules = append(s.rules, rules...)
		if !querier {
			igmp.Warn("this switch is not the querier, so groups are kept only while another device on %s queries", vlan.Name)
		}
	}
}

func (s *snooping) static(group jsondoc.Value, vlan *VLAN) []configdb.Rule {
	at, selectors := group.Get("address").Required(), group.Get("egress-ports")
	address, _ := netip.ParseAddr(strings.TrimSpace(at.Text(64, "")))
	if at.Present() && (!address.Is4() || !address.IsMulticast() || localControl.Contains(address)) {
		at.Expected("an IPv4 multicast address outside " + localControl.String())
	}
	links := configdb.Links(s.facts.Ports.Select(selectors))
	s.members += len(links)
	if s.members > maxStaticMembers {
		selectors.Invalid("the document passes the limit of %d static group members", maxStaticMembers)
		return nil
	}
	var rules []configdb.Rule
	var strangers []string
	for _, link := range links {
		if !slices.Contains(vlan.Links, link) {
			strangers = append(strangers, link)
			continue
		}
		rule := configdb.Row(configdb.Key(staticTable, vlan.Name, address.String(), link), nil, configdb.From(group, ""))
		if s.facts.Image.Model.HasField(rule.Keys[0], "port") { // the design has no field, but vendors' models repeat the port
			rule.Set = configdb.Fields{"port": link}
		}
		rules = append(rules, rule)
	}
	if len(strangers) > 0 {
		s.facts.Ports.Object(selectors, "%s: not in %s", configdb.Brief(strangers), vlan.Name)
	}
	return rules
}
