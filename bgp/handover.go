package bgp

import (
	"net/netip"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/bgpcfgd"
)

// handOver returns the rules for what ends with bgpcfgd, so that CONFIG_DB does not go on showing it.
// An isolation is not among them: it becomes a drain.
func (c *Config) handOver(subnets []Subnet, facts *configdb.Facts) (rules []configdb.Rule) {
	if Mode(facts.DB) != Bgpcfgd {
		return nil
	}
	origin := configdb.From(c.at, "only bgpcfgd acts on this, and frrcfgd takes its place")
	for _, feature := range bgpcfgd.Features(facts.DB) {
		const ends = "%s: only bgpcfgd has %s, and the document needs frrcfgd"
		replaced := feature.Name == bgpcfgd.Weights && c.paths.Mode != ""
		if !turnsOff(feature, facts.Image.Model) {
			facts.Ports.Object(c.at, ends+"; turn that off first", feature.Rows(), feature.Name)
			continue
		}
		if feature.Policy && !replaced && !TakesOver(c.at) {
			facts.Ports.Object(c.at, ends+`; remove that, or set "take-over": true to have it set aside`, feature.Rows(), feature.Name)
			continue
		}
		c.at.Warn(ends+", so that is set aside", feature.Rows(), feature.Name)
		rules = append(rules, configdb.Rule{Keys: feature.Keys, Set: feature.Off, Aside: feature.Off == nil, Origin: origin})
	}
	c.checkShutNeighbours(facts)
	c.checkShutPeers(facts)
	c.warnOfUnadvertised(subnets, facts.DB)
	if facts.DB[configdb.Metadata]["suppress-fib-pending"] == "enabled" {
		c.at.Warn("%s suppress-fib-pending: frrcfgd ignores it, so a route is advertised before the ASIC has it", configdb.Metadata)
	}
	// bgpcfgd gives a ToR graceful restart unasked. Without it the neighbours withdraw its routes in a warm reboot.
	const restart = "graceful_restart_enable"
	if facts.DB[configdb.Metadata]["type"] == "ToRRouter" && facts.DB[configdb.BGPGlobals][restart] == "" && facts.Image.Model.HasField(configdb.BGPGlobals, restart) {
		rules = append(rules, configdb.Row(configdb.BGPGlobals,
			configdb.Fields{restart: "true", "gr_restart_time": "240", "gr_preserve_fw_state": "true"},
			configdb.From(c.at, "a ToRRouter keeps the graceful restart that bgpcfgd gives it")))
	}
	return rules
}

// turnsOff reports whether the agent may write what turns a feature off.
func turnsOff(feature bgpcfgd.Feature, model *configdb.Model) bool {
	for field := range feature.Off {
		if !model.HasRow(feature.Keys[0]) || !model.HasField(feature.Keys[0], field) {
			return false
		}
	}
	return true
}

// checkShutNeighbours refuses a session on a link whose numbered one an operator has shut down.
func (c *Config) checkShutNeighbours(facts *configdb.Facts) {
	const returns = "%s has admin_status down, and the session on %s would put that link back in service"
	for _, key := range facts.DB.Keys("BGP_NEIGHBOR") {
		peer, err := netip.ParseAddr(configdb.Part(key, 1))
		if err != nil || facts.DB[key]["admin_status"] != "down" {
			continue
		}
		behind := portsTowards(peer, facts.DB)
		i := slices.IndexFunc(c.Ports(), func(port *configdb.Port) bool { return behind[port.Name] })
		if i < 0 {
			continue
		}
		// A row that is set aside already is not there for the operator to change.
		if slices.ContainsFunc(facts.Running, func(rule configdb.Rule) bool { return rule.Aside && slices.Contains(rule.Keys, key) }) {
			c.at.Warn(returns+"; an earlier push has set that row aside", key, c.Ports()[i].Name)
			continue
		}
		facts.Ports.Object(c.at, returns+"; start that neighbour up or delete it, or leave the port out", key, c.Ports()[i].Name)
	}
}

// checkShutPeers refuses to start up, on the way to frrcfgd, a numbered neighbour that an operator has shut down.
func (c *Config) checkShutPeers(facts *configdb.Facts) {
	for _, p := range c.peers {
		if key := "BGP_NEIGHBOR|" + p.spelling; isShut(facts.DB[key]) && !p.at.Get("enabled").Present() {
			facts.Ports.Object(p.at, `%s has admin_status down; write "enabled": true or false`, key)
		}
	}
}

// portsTowards returns the interface whose subnet has an address, and its members if it is a VLAN or a LAG.
func portsTowards(peer netip.Addr, db configdb.DB) map[string]bool {
	links := map[string]bool{}
	for _, key := range slices.Concat(db.Keys("INTERFACE"), db.Keys("PORTCHANNEL_INTERFACE"), db.Keys("VLAN_INTERFACE")) {
		if subnet, _ := netip.ParsePrefix(configdb.Part(key, 2)); subnet.Contains(peer) {
			links[configdb.Part(key, 1)] = true
		}
	}
	for _, key := range slices.Concat(db.Keys("VLAN_MEMBER"), db.Keys("PORTCHANNEL_MEMBER")) {
		if links[configdb.Part(key, 1)] {
			links[configdb.Part(key, 2)] = true
		}
	}
	return links
}

// warnOfUnadvertised names the subnets that bgpcfgd gives its neighbours unasked: those of every VLAN, and of static routes that say so.
func (c *Config) warnOfUnadvertised(subnets []Subnet, db configdb.DB) {
	if len(db.Keys("BGP_NEIGHBOR")) == 0 {
		return
	}
	var rows []string
	for _, key := range db.Keys("VLAN_INTERFACE") {
		prefix, err := netip.ParsePrefix(configdb.Part(key, 2))
		if err == nil && !slices.ContainsFunc(subnets, func(s Subnet) bool { return s.Prefix.Masked() == prefix.Masked() }) {
			rows = append(rows, key)
		}
	}
	for _, key := range db.Keys("STATIC_ROUTE") {
		if strings.Contains(db[key]["advertise"], "true") {
			rows = append(rows, key)
		}
	}
	if rows != nil {
		c.at.Warn("%s: bgpcfgd advertises that, and the agent advertises only the loopback and the document's subnets", configdb.Brief(rows))
	}
}
