package bgp

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/peers"
	"ucentral-agent/internal/planes"
)

// drainOrigin stands where other rules have a path of the document.
const drainOrigin = "drain"

// gracefulShutdown is the community of a drained route (RFC 8326).
const gracefulShutdown = "65535:0"

// portPolicy is the route maps that one session has in place of its group's.
type portPolicy struct {
	peers.Session
	// in and out are their names. ownIn and ownOut are the switch's own maps or those of a plane, which they must call, or "".
	in, out, ownIn, ownOut string
}

// portPolicies returns those of the sessions that run on single ports. db has the switch's own rows, and rules the document's.
func portPolicies(sessions []peers.Session, rules []configdb.Rule, db configdb.DB) (policies []portPolicy) {
	if !slices.ContainsFunc(rules, func(rule configdb.Rule) bool { return rule.Origin.Formula == adopted }) {
		db = configdb.DB{} // the agent's groups have only its own maps
	}
	db = configdb.Overlay(db, rules)
	for _, s := range sessions {
		if s.Port() == "" {
			continue
		}
		name := s.Port()
		if s.Address.Is6() {
			name += ipv6Suffix
		}
		own := func(field string) string {
			inGroup := db[configdb.Key("BGP_PEER_GROUP_AF|default", s.Group, s.Family())][field]
			if found := cmp.Or(db[familyKeyOf(s)][field], inGroup); !strings.HasPrefix(found, "UC_") || planes.IsFilter(found) {
				return found
			}
			return ""
		}
		policies = append(policies, portPolicy{s, frr.InMap(name), frr.OutMap(name), own("route_map_in@"), own("route_map_out@")})
	}
	return policies
}

func familyKeyOf(s peers.Session) string {
	return configdb.Key("BGP_NEIGHBOR_AF|default", configdb.PeerOf(s.Key), s.Family())
}

// bindPolicies returns the rules that make some policies, and give them to their sessions.
func bindPolicies(policies []portPolicy, origin configdb.Origin) []configdb.Rule {
	var names []string
	for _, p := range policies {
		names = append(names, p.in, p.out)
	}
	rules := slices.Concat(
		[]configdb.Rule{{Keys: configdb.KeysOf("ROUTE_MAP_SET", names), Origin: origin}},
		clauses(policies, frr.LastClause, nil, origin),
		// FRR's own delay before a changed map takes effect is 5 s.
		[]configdb.Rule{configdb.Row(configdb.BGPGlobals, configdb.Fields{routeMapDelay: "1"}, origin)})
	for _, p := range policies {
		rules = append(rules, configdb.Row(familyKeyOf(p.Session), configdb.Fields{"route_map_in@": p.in, "route_map_out@": p.out}, origin))
	}
	return rules
}

// clauses returns the rules that give each map of some policies a clause which permits, and sets some fields.
func clauses(policies []portPolicy, sequence int, set configdb.Fields, origin configdb.Origin) []configdb.Rule {
	set = configdb.Fields{"route_operation": "permit"}.With(set, nil)
	rules := []configdb.Rule{{Set: set, Origin: origin}}
	add := func(name, call string, ipv6 bool) {
		key, more := configdb.Key("ROUTE_MAP", name, strconv.Itoa(sequence)), configdb.Fields{}
		if call != "" {
			more["call_route_map"] = call
		}
		if ipv6 {
			more[preferGlobal] = "true"
		}
		if len(more) == 0 {
			rules[0].Keys = append(rules[0].Keys, key)
		} else {
			rules = append(rules, configdb.Row(key, set.With(more, nil), origin))
		}
	}
	for _, p := range policies {
		add(p.in, p.ownIn, p.Address.Is6())
		add(p.out, p.ownOut, false)
	}
	return slices.DeleteFunc(rules, func(rule configdb.Rule) bool { return len(rule.Keys) == 0 })
}

// weightPolicies gives each weighted link route maps of its own.
func (c *Config) weightPolicies(rules []configdb.Rule, db configdb.DB) []configdb.Rule {
	var sessions []peers.Session
	for _, link := range c.paths.Links {
		sessions = append(sessions, c.sessionOn(link))
	}
	at, policies := c.at.Get("wcmp"), portPolicies(sessions, rules, db)
	if i := slices.IndexFunc(policies, func(p portPolicy) bool { return p.ownIn+p.ownOut != "" }); i >= 0 {
		at.Invalid("the session with %s has the switch's own route map %s, which the weights would bypass; state its filter in accept and advertise, and unbind it",
			policies[i].Name, cmp.Or(policies[i].ownIn, policies[i].ownOut))
	}
	return bindPolicies(policies, configdb.From(at, "each port has its own route maps, to which the daemon adds the weights"))
}

func (c *Config) sessionOn(link Link) peers.Session {
	s := peers.Session{Name: link.Session(), Key: configdb.NeighborKey(link.Session()), Link: link.Port, Ports: []string{link.Port}}
	for _, g := range c.Groups {
		if c.adopts && slices.Contains(g.members(), s.Name) {
			s.Group = g.Name
		}
	}
	return s
}

// Drain is what is to carry no traffic while another path exists.
type Drain struct {
	Switch bool     `json:"switch,omitempty"`
	Ports  []string `json:"ports,omitempty"`
}

// Equal reports whether two drains are the same.
func (d Drain) Equal(other Drain) bool {
	return d.Switch == other.Switch && slices.Equal(d.Ports, other.Ports)
}

// Apply returns a document's rules with this drain in place of any earlier one. base is CONFIG_DB without them. The routes stay,
// marked GRACEFUL_SHUTDOWN (RFC 8326), so that no packet is lost while the neighbours move away.
// An AS-path prepend would not do: frrcfgd's boot template lacks set_asn_list, and misreads set_repeat_asn.
func (d Drain) Apply(rules []configdb.Rule, base configdb.DB) []configdb.Rule {
	rules = slices.DeleteFunc(slices.Clone(rules), func(rule configdb.Rule) bool { return rule.Origin.Path == drainOrigin })
	sessions, kept := peers.Steerable(rules), len(rules)
	origin := configdb.Origin{Path: drainOrigin, Formula: "drained or in quarantine, until `ucentral-agent undrain`"}
	if d.Switch && len(sessions) > 0 {
		rules = append(rules, configdb.Row(configdb.BGPGlobals, configdb.Fields{"graceful_shutdown": "true"}, origin))
	}
	sessions = slices.DeleteFunc(sessions, func(s peers.Session) bool { return !slices.Contains(d.Ports, s.Port()) })
	if len(sessions) > 0 {
		// The inbound mark travels on, so that other leaves avoid a spine whose last link to a leaf is drained.
		policies, mark := portPolicies(sessions, rules, base), configdb.Fields{"set_community_inline@": gracefulShutdown + ",additive"}
		rules = slices.Concat(rules, bindPolicies(policies, origin), clauses(policies, frr.DrainClause, mark, origin))
	}
	for i := kept; i < len(rules); i++ {
		rules[i].Section = Section.Name
	}
	return rules
}
