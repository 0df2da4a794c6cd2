package ports

import (
	"strconv"
	"strings"

	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/jsondoc"
)

// BesideHandMade checks the LAGs against what others have configured, once every port has its role. It returns the rules
// that set aside the members which the document does not list, since they would lack the settings of the rest.
func (l *LAGs) BesideHandMade(roles *Roles) []configdb.Rule {
	byName, panel := map[string]*lag{}, l.facts.Ports
	for _, g := range l.all {
		byName[g.Name] = g
	}
	// memberAt is the place that makes a port a member for the first time.
	memberAt := func(name string) (jsondoc.Value, bool) {
		g := l.owners[panel.Lookup(name)]
		if g == nil || g.LeftOut || l.facts.DB.Has(configdb.Key("PORTCHANNEL_MEMBER", g.Name, name)) {
			return jsondoc.Value{}, false
		}
		return g.at, true
	}
	var rules []configdb.Rule
	for _, key := range l.facts.DB.Keys("PORTCHANNEL_MEMBER") {
		name, port := configdb.Part(key, 1), panel.Lookup(configdb.Part(key, 2))
		switch g := byName[name]; {
		case port == nil || roles.byPort[port.Name] != nil:
		case g != nil && !g.LeftOut:
			rules = append(rules, configdb.Rule{Keys: []string{key}, Aside: true, Origin: configdb.From(g.at, "the document does not list it as a member")})
		case !l.keepsMTU(port, name):
			at, _ := panel.NamedBy(port)
			panel.Object(at, "%s takes the MTU of %s, which the agent did not make; list that LAG in lags to change it", port.Name, name)
		}
	}
	if len(l.all) == 0 {
		return rules
	}
	for _, key := range l.facts.DB.Keys("ACL_TABLE") {
		for name := range strings.SplitSeq(l.facts.DB[key]["ports@"], ",") {
			if at, joins := memberAt(name); joins {
				panel.Object(at, "%s is bound to %s, and orchagent drops a table that names a LAG's member; unbind it first", name, key)
			}
		}
	}
	for _, key := range l.facts.DB.Keys("VLAN_SUB_INTERFACE") {
		name, _, _ := strings.Cut(configdb.Part(key, 1), ".")
		if number, short := strings.CutPrefix(name, "Eth"); short && !strings.HasPrefix(name, "Ethernet") {
			name = "Ethernet" + number
		}
		if at, joins := memberAt(name); joins {
			panel.Object(at, "%s has %s, which a LAG's member cannot; remove it first", name, key)
		}
	}
	return rules
}

func (l *LAGs) keepsMTU(port *configdb.Port, lag string) bool {
	for _, key := range []string{"PORT|" + port.Name, "PORTCHANNEL|" + lag} {
		if mtu := l.facts.DB[key]["mtu"]; mtu == strconv.Itoa(port.MTU) || (mtu == "" && port.MTU == configdb.DefaultMTU) {
			return true
		}
	}
	return false
}
