package bgp

import (
	"slices"

	"ucentral-agent/configdb"
)

// Up to 202411 frrcfgd turns an address family on only for admin_status true, and the image's model allows only up and down.
// One such row makes every command fail that loads the configuration into YANG, such as `config interface breakout`.
const (
	lastReleaseWithoutUp = 202411
	activeByDefault      = "default_ipv4_unicast"
	againstTheModel      = "this release turns %s on only with admin_status true, which its YANG model forbids, " +
		"so `config interface breakout` and `config apply-patch` fail while this is in force; %s"
)

// activation is the admin_status that turns an address family on.
func activation(release int) string {
	if release != 0 && release <= lastReleaseWithoutUp {
		return "true"
	}
	return "up"
}

// activatesByDefault reports whether IPv4 is turned on for the whole instance, which needs no admin_status.
// That must not turn it on for someone else's neighbour.
func (c *Config) activatesByDefault(facts *configdb.Facts) bool {
	if activation(facts.Image.Release) == "up" {
		return false
	}
	if c.adopts {
		return facts.DB[configdb.BGPGlobals][activeByDefault] == "true"
	}
	if c.hasIPv6() {
		c.at.Warn(againstTheModel, "IPv6", "from 202505 on they agree")
		return false
	}
	if !facts.Image.Model.HasField(configdb.BGPGlobals, activeByDefault) {
		c.at.Warn(againstTheModel, "IPv4", "from 202505 on they agree")
		return false
	}
	// Going from one way to the other makes every group again, which only a push may do, and only for the better.
	if slices.ContainsFunc(facts.Running, func(rule configdb.Rule) bool { return rule.Set[activeByDefault] == "true" }) {
		return true
	}
	if facts.Ports.Following() {
		return false
	}
	// The default does not reach a group that FRR already has, so one of the document's name counts as someone else's.
	var own []string
	for _, group := range c.Groups {
		own = append(own, configdb.KeysOf("BGP_NEIGHBOR|default", group.members())...)
	}
	for _, key := range slices.Concat(facts.DB.Keys("BGP_PEER_GROUP"), facts.DB.Keys("BGP_NEIGHBOR")) {
		foreign := configdb.Part(key, 1) == "default" && !slices.Contains(own, key)
		if foreign && facts.DB[configdb.BGPGlobals][activeByDefault] != "true" {
			c.at.Warn(againstTheModel, "IPv4", "the other way, "+activeByDefault+" in "+configdb.BGPGlobals+", would also reach "+key+", so it is left for you to set")
			return false
		}
	}
	return true
}
