package services

import (
	"net/netip"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/feature"
	"ucentral-agent/internal/jsondoc"
)

// maxNTPServers is sonic-ntp.yang's max-elements.
const maxNTPServers = 10

const ntpGlobal = "NTP|global"

// translateNTP translates services.ntp. Servers that the switch already has stay beside these.
func translateNTP(in feature.Input) []configdb.Rule {
	section, facts := in.Root.Get("services").Get("ntp"), in.Facts
	if local := section.Get("local-server"); local.Bool(false) {
		local.Ignored("the switch is only a client of NTP")
	}
	servers, keys := section.Get("servers"), []string{}
	for _, server := range servers.Items() {
		if name := host(server); name != "" {
			keys = append(keys, "NTP_SERVER|"+name)
		}
	}
	keys = slices.Compact(slices.Sorted(slices.Values(keys)))
	if len(keys) == 0 {
		return nil
	}
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(keys, facts.DB.Keys("NTP_SERVER")))))
	if len(all) > maxNTPServers {
		servers.Invalid("with those that the switch already has, this makes %d NTP servers, and SONiC takes %d", len(all), maxNTPServers)
	}
	if facts.DB[ntpGlobal]["admin_state"] == "disabled" {
		servers.Warn("%s has admin_state disabled, so the switch asks no server", ntpGlobal)
	}
	return append([]configdb.Rule{{Keys: keys, Origin: configdb.From(servers, "")}}, ntpVRF(servers, all, in)...)
}

// ntpVRF moves the daemon to the management VRF, unless it has business in the default one. The factory's row
// keeps it there, where it cannot reach the management network (init_cfg.json.j2, chronyd-starter.sh).
func ntpVRF(at jsondoc.Value, servers []string, in feature.Input) []configdb.Rule {
	global := in.Facts.DB[ntpGlobal]
	if !in.Facts.DB.HasManagementVRF() || global["vrf"] != "default" || !in.Facts.Image.Model.HasField(ntpGlobal, "vrf") {
		return nil
	}
	source := global["src_intf"] + global["src_intf@"]
	if (source != "" && source != "eth0") || in.Facts.KeepsFormerDefaults() {
		return nil
	}
	if server := inBand(servers, configdb.Overlay(in.Facts.DB, in.Earlier)); server != "" {
		at.Warn("NTP stays in the default VRF, which leads to %s; it reaches no server on the management network from there", server)
		return nil
	}
	return []configdb.Rule{{
		Keys: []string{ntpGlobal}, Set: configdb.Fields{"vrf": "mgmt"}, Amends: true,
		Origin: configdb.From(at, "the switch has a management VRF, through which its servers are reached"),
	}}
}

// inBand returns a server that a subnet or a static route of the default VRF leads to, or "". A default route says nothing.
func inBand(servers []string, db configdb.DB) string {
	var subnets []netip.Prefix
	for key, row := range db {
		table, first := configdb.Table(key), configdb.Part(key, 1)
		onPanel := strings.HasSuffix(table, "INTERFACE") && table != "MGMT_INTERFACE" && db[configdb.Key(table, first)]["vrf_name"] == ""
		routed := table == "STATIC_ROUTE" && (first == "default" || configdb.Part(key, 2) == "") && row["blackhole"] != "true"
		subnet, err := netip.ParsePrefix(key[strings.LastIndex(key, "|")+1:])
		if (onPanel || routed) && err == nil && subnet.Bits() > 0 {
			subnets = append(subnets, subnet)
		}
	}
	for _, key := range servers {
		address, _ := netip.ParseAddr(configdb.Part(key, 1))
		if slices.ContainsFunc(subnets, func(subnet netip.Prefix) bool { return subnet.Contains(address) }) {
			return address.String()
		}
	}
	return ""
}
