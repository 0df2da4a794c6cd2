// Package services translates the standard sections that are not about the fabric: time, logging and static routes.
package services

import (
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/jsondoc"
)

// maxNTPServers is sonic-ntp.yang's max-elements.
const maxNTPServers = 10

var domainName = regexp.MustCompile(`^([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)*[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`)

// host reads an address or a name, which SONiC pastes into a daemon's configuration file.
func host(v jsondoc.Value) string {
	text := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(v.Text(253, ""))), ".")
	if address, err := netip.ParseAddr(text); err == nil && address.Zone() == "" {
		return address.String()
	}
	if !domainName.MatchString(text) {
		v.Expected("an IP address or a host name")
		return ""
	}
	return text
}

// NTP translates services.ntp. Servers that the switch already has stay beside these.
func NTP(section jsondoc.Value, facts *configdb.Facts) []configdb.Rule {
	if local := section.Standard("servers", "local-server").Get("local-server"); local.Bool(false) {
		local.Unsupported("the switch is only a client of NTP")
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
	if all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(keys, facts.DB.Keys("NTP_SERVER"))))); len(all) > maxNTPServers {
		servers.Invalid("with those that the switch already has, this makes %d NTP servers, and SONiC takes %d", len(all), maxNTPServers)
	}
	return []configdb.Rule{{Keys: keys, Origin: configdb.From(servers, "")}}
}

// Log translates services.log.
func Log(section jsondoc.Value, facts *configdb.Facts) []configdb.Rule {
	if !section.Standard("host", "port", "proto", "priority").Get("host").Present() {
		if section.Get("port").Present() || section.Get("proto").Present() || section.Get("priority").Present() {
			section.Unsupported("only logging to a server is configured, and this names no host")
		}
		return nil
	}
	name, fields := host(section.Get("host")), configdb.Fields{}
	if port := section.Get("port"); port.Present() {
		fields["port"] = strconv.FormatInt(port.Int(1, 65535, 0), 10)
	}
	if proto := section.Get("proto"); proto.Present() {
		fields["protocol"] = proto.OneOf("udp", "udp", "tcp")
	}
	if priority := section.Get("priority"); priority.Present() {
		// SONiC's model has nothing above crit.
		fields["severity"] = []string{"crit", "crit", "crit", "error", "warn", "notice", "info", "debug"}[priority.Int(0, 7, 7)]
	}
	if hasManagementVRF(facts) {
		fields["vrf"] = "mgmt"
	}
	if name == "" {
		return nil
	}
	return []configdb.Rule{configdb.Row("SYSLOG_SERVER|"+name, fields, configdb.From(section, ""))}
}

func hasManagementVRF(facts *configdb.Facts) bool {
	return facts.DB["MGMT_VRF_CONFIG|vrf_global"]["mgmtVrfEnabled"] == "true"
}
