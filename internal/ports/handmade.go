package ports

import (
	"strconv"

	"ucentral-agent/configdb"
)

// BesideHandMade checks the LAGs against what others have configured, once every port has its role. It returns the rules
// that set aside the members which the document does not list, since they would lack the settings of the rest.
func (l *LAGs) BesideHandMade(roles *Roles) []configdb.Rule {
	byName, panel := map[string]*lag{}, l.facts.Ports
	for _, g := range l.all {
		byName[g.Name] = g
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
