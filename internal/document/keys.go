package document

import (
	"maps"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

// objectKeys are those of one object of the uCentral schema, as words.
type objectKeys struct {
	served string
	// others are in TIP's schemas, and the agent does not configure them.
	others string
}

// standardKeys has each standard object that the agent reads, by its path without list indices.
var standardKeys = map[string]objectKeys{
	"":               {"uuid strict unit ethernet interfaces metrics services globals third-party", "config-raw definitions public_ip_lookup radios switch"},
	"unit":           {"hostname multicast", "beacon-advertisement leds-active location name poe random-password system-password timezone"},
	"unit.multicast": {"igmp-snooping-enable mld-snooping-enable querier-enable", "unknown-multicast-flood-control"},
	"ethernet": {
		"select-ports name enabled speed duplex autoneg trunk-group lacp-config",
		`acl bpdu-guard dhcp-snoop-port edge-port ieee8021x ip-arp-inspect-port ip-source-guard-port lldp-interface-config poe
		port-isolation qos-priority-mapping rate-limit-port services storm-control voice-vlan-intf-config`,
	},
	"ethernet.lacp-config": {
		served: "lacp-enable lacp-role lacp-mode lacp-timeout lacp-port-admin-key lacp-pchan-admin-key lacp-port-priority lacp-system-priority",
	},
	"interfaces":          {"name role vlan ethernet ipv4 ipv6 mtu", "bridge broad-band isolate-hosts metric services ssids tunnel vlan-awareness"},
	"interfaces.vlan":     {"id proto", "range-end range-start stp-instance"},
	"interfaces.ethernet": {"select-ports vlan-tag", "isolate learning macaddr multicast reverse-path-filter"},
	"interfaces.ipv4": {
		"addressing subnet gateway multicast",
		"broadcast dhcp dhcp-leases dhcp-snoop-vlan-enable ip-arp-inspect-vlan port-forward send-hostname use-dns",
	},
	"interfaces.ipv6":           {"addressing subnet", "dhcpv6 gateway port-forward prefix-size traffic-allow"},
	"interfaces.ipv6.subnet":    {served: "prefix"},
	"interfaces.ipv4.subnet":    {served: "prefix vrf"},
	"interfaces.ipv4.gateway":   {served: "prefix nexthop vrf metric"},
	"interfaces.ipv4.multicast": {"igmp", "mvr unknown-multicast-flood-control"},
	"interfaces.ipv4.multicast.igmp": {
		served: "snooping-enable version querier-enable fast-leave-enable query-interval last-member-query-interval max-response-time static-mcast-groups",
	},
	"interfaces.ipv4.multicast.igmp.static-mcast-groups": {served: "address egress-ports"},

	"metrics":            {"statistics health", "dhcp-snooping realtime telemetry wifi-frames wifi-scan"},
	"metrics.statistics": {"interval types", "wired-clients-max-num"},
	"metrics.health":     {"interval", "dhcp-local dhcp-remote dns-local dns-remote"},
	"services": {
		"ntp log",
		`admin-ui airtime-fairness captive data-plane dhcp-relay facebook-wifi gps http https ieee8021x igmp lldp mdns online-check
		quality-of-service radius-proxy rrm rtty ssh telnet wifi-steering wireguard-overlay`,
	},
	"services.ntp":           {served: "servers local-server"},
	"services.log":           {"host port proto priority", "size"},
	"globals":                {"ipv4-blackhole", "ipv4-network ipv4-unreachable ipv6-network wireless-multimedia"},
	"globals.ipv4-blackhole": {served: "prefix vrf"},
}

const (
	thirdParty = "third-party"
	fabricPath = thirdParty + ".fabric"
)

// The reasons for leaving a key out.
const (
	unservedKey = "this agent does not configure it"
	unknownKey  = "is not a key of the uCentral schema, so this agent does not configure it"
)

// keyCheck finds the keys outside fabric that the agent does not read. Inside it, each section refuses its own.
type keyCheck struct {
	panel  *configdb.Ports
	report *jsondoc.Report
	// homes has the places of each key that the agent serves.
	homes map[string][]string
}

func checkKeys(root jsondoc.Value, panel *configdb.Ports, report *jsondoc.Report) {
	c := keyCheck{panel, report, map[string][]string{"fabric": {thirdParty}}}
	for _, key := range fabricKeys() {
		c.homes[key] = []string{fabricPath}
	}
	for _, path := range slices.Sorted(maps.Keys(standardKeys)) {
		for key := range strings.FieldsSeq(standardKeys[path].served) {
			c.homes[key] = append(c.homes[key], path)
		}
	}
	c.object(root, "")
	c.neighboursOfFabric(root)
}

// neighboursOfFabric checks the other names under third-party. They are someone else's, unless they are sections that the document lacks.
func (c keyCheck) neighboursOfFabric(root jsondoc.Value) {
	for name, member := range root.Get(thirdParty).Members() {
		missing := func(home string) bool {
			return (home == "" || home == fabricPath) && !root.At(home).Get(name).Present()
		}
		switch {
		case name == "fabric":
		case c.homes[name] == nil || slices.ContainsFunc(c.homes[name], missing):
			c.isSlip(name, member, []string{"fabric"})
		}
	}
}

func (c keyCheck) object(v jsondoc.Value, path string) {
	served, others := strings.Fields(standardKeys[path].served), strings.Fields(standardKeys[path].others)
	for key, member := range v.Members() {
		switch {
		case slices.Contains(served, key):
			c.descend(member, strings.TrimPrefix(path+"."+key, "."))
		case !slices.Contains(others, key) && c.isSlip(key, member, served):
		case member.IsEmpty():
		case !slices.Contains(others, key):
			member.Unsupported(unknownKey)
		case jsondoc.NearMiss(key, served) != "": // it may stand where that key did
			member.Unsupported(unservedKey)
		default:
			member.Ignored(unservedKey)
		}
	}
}

func (c keyCheck) descend(v jsondoc.Value, path string) {
	_, standard := standardKeys[path]
	switch key := path[strings.LastIndex(path, ".")+1:]; {
	case !standard:
	case !slices.Contains([]string{"ethernet", "interfaces", "subnet", "gateway", "static-mcast-groups", "ipv4-blackhole"}, key):
		c.object(v, path)
	case v.IsList(): // the section says what is wrong with anything else
		for _, item := range v.Items() {
			c.object(item, path)
		}
	}
}

// IsWrongKey reports whether a problem is that of a key which is unknown, misspelt or misplaced, whatever its severity.
func IsWrongKey(p jsondoc.Problem) bool {
	return p.Reason == unknownKey || strings.HasPrefix(p.Reason, "unknown key") || strings.Contains(p.Reason, "is in the wrong place")
}

// isSlip refuses a key that is misspelt, or stands in the wrong place. Leaving it out would take down what the operator meant to keep.
func (c keyCheck) isSlip(key string, v jsondoc.Value, served []string) bool {
	if c.report.Full(jsondoc.Invalid) {
		return true
	}
	if homes := c.homes[key]; homes != nil {
		places := make([]string, len(homes))
		for i, home := range homes {
			places[i] = strings.TrimPrefix(home+"."+key, ".")
		}
		c.panel.Object(v, "this key, with %s, is in the wrong place; write it as %s", v.Found(), strings.Join(places, " or "))
		return true
	}
	if meant := jsondoc.NearMiss(key, served); meant != "" {
		c.panel.Object(v, "unknown key, with %s; did you mean %q?", v.Found(), meant)
		return true
	}
	inner, _ := v.Plain().(map[string]any)
	wrapsServed := slices.ContainsFunc(served, func(key string) bool { return inner[key] != nil })
	if wrapsServed {
		c.panel.Object(v, "unknown key, around keys that belong one level up; write them in its place")
	}
	return wrapsServed
}
