package ports

import (
	"maps"
	"slices"
	"strconv"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

const iccpd = "FEATURE|iccpd"

// MCLAGUnavailable says why this switch cannot run MCLAG, or returns "".
func MCLAGUnavailable(facts *configdb.Facts) string {
	if !facts.Image.Model.HasRow("MCLAG_DOMAIN|1") {
		return "this image does not model MCLAG_DOMAIN"
	}
	if state := facts.DB[iccpd]["state"]; state != "enabled" && state != "disabled" && state != "always_enabled" {
		return "this image has no iccpd feature; SONiC builds it only with INCLUDE_ICCPD=y"
	}
	return ""
}

// MCLAG translates fabric.mclag: the domain that shares the marked LAGs with a second switch.
func (l *LAGs) MCLAG(section jsondoc.Value, vlans VLANs, own []Gateway) []configdb.Rule {
	var shared []string
	for _, g := range l.all {
		if g.mclag.Present() && !section.Present() {
			g.mclag.Invalid("needs third-party.fabric.mclag, which names the other switch")
		} else if g.mclag.Present() && !g.LeftOut && len(g.Members) > 0 {
			shared = append(shared, g.Name)
		}
	}
	if !section.Present() {
		return nil
	}
	section.Closed("domain", "source", "peer", "peer-link", "keepalive", "session-timeout", "unique-ip-vlans")
	domain := strconv.FormatInt(section.Get("domain").Int(1, 4095, 1), 10)
	source, peer := section.Get("source").Required().IPv4().Addr(), section.Get("peer").Required().IPv4().Addr()
	if source == peer && peer.IsValid() {
		section.Get("peer").Expected("the other switch's address")
	}
	keepalive := section.Get("keepalive").Int(1, 60, 1)
	fields := configdb.Fields{
		"source_ip": source.String(), "peer_ip": peer.String(), "keepalive_interval": strconv.FormatInt(keepalive, 10),
		"session_timeout": strconv.FormatInt(section.Get("session-timeout").Int(3*keepalive, 3600, max(30, 3*keepalive)), 10),
	}
	link := l.peerLink(section.Get("peer-link"))
	if link != "" {
		fields["peer_link"] = link
	}
	if slices.ContainsFunc(own, func(g Gateway) bool { return g.Prefix.Addr() == peer }) {
		section.Get("peer").Expected("the other switch's address, not one of this one's")
	}
	var unique []string
	for _, item := range section.Get("unique-ip-vlans").Items() {
		if vlan := vlans.Find(item); vlan != nil {
			unique = append(unique, vlan.Name)
		}
	}
	if why := MCLAGUnavailable(l.facts); why != "" {
		section.Unsupported("%s, so each LAG is this switch's alone", why)
		return nil
	}
	l.checkPeerLink(section.Get("peer-link"), link, shared, vlans)
	for _, key := range l.facts.DB.Keys("MCLAG_DOMAIN") {
		if key != "MCLAG_DOMAIN|"+domain {
			l.facts.Ports.Object(section, "SONiC has one domain, and the agent did not write %s; remove it, or use its number", key)
		}
	}
	origin := configdb.From(section, "")
	rules := []configdb.Rule{
		configdb.Row("MCLAG_DOMAIN|"+domain, fields, origin),
		{Keys: configdb.KeysOf("MCLAG_INTERFACE|"+domain, shared), Set: configdb.Fields{"if_type": "PortChannel"}, Origin: origin},
		{Keys: configdb.KeysOf("MCLAG_UNIQUE_IP", unique), Set: configdb.Fields{"unique_ip": "enable"}, Origin: configdb.From(section.Get("unique-ip-vlans"), "")},
	}
	if l.facts.DB[iccpd]["state"] != "always_enabled" {
		rules = append(rules, configdb.Row(iccpd, configdb.Fields{"state": "enabled"}, configdb.From(section, "iccpd runs MCLAG")))
	}
	return rules
}

// checkPeerLink refuses a VLAN of a shared LAG that has no way to the other switch.
func (l *LAGs) checkPeerLink(at jsondoc.Value, link string, shared []string, vlans VLANs) {
	const loss = "so a server that loses its link to this switch would lose the traffic that arrives here"
	for _, id := range slices.Sorted(maps.Keys(vlans)) {
		vlan := vlans[id]
		switch isShared := slices.ContainsFunc(shared, func(lag string) bool { return slices.Contains(vlan.Links, lag) }); {
		case !isShared || slices.Contains(vlan.Links, link):
		case !at.Present():
			l.facts.Ports.Object(at, "is missing, %s; name the port or LAG to the other switch, and put it in %s", loss, vlan.Name)
		case link != "":
			l.facts.Ports.Object(at, `%s is not in %s, %s; add {"select-ports": [%q], "vlan-tag": "tagged"} to %s.ethernet`, link, vlan.Name, loss, link, vlan.At.Path())
		}
	}
}

func (l *LAGs) peerLink(at jsondoc.Value) string {
	if !at.Present() {
		return ""
	}
	selected := l.facts.Ports.Select(at)
	links := configdb.Links(selected)
	switch {
	case len(links) == 0:
		return ""
	case len(links) > 1:
		l.facts.Ports.Object(at, "selects %d ports, and must be one port or one LAG", len(links))
		return ""
	case selected[0].LAG != nil && l.owners[selected[0]].mclag.Present():
		at.Invalid("%s leads to the other switch, so it cannot be shared with it", links[0])
	}
	return links[0]
}
