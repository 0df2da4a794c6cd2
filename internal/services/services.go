// Package services translates the standard sections that are not about the fabric: time, logging and static routes.
package services

import (
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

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

// severities is by priority. SONiC's model has nothing above crit.
var severities = []string{"crit", "crit", "crit", "error", "warn", "notice", "info", "debug"}

// Log translates services.log.
func Log(section jsondoc.Value, facts *configdb.Facts) []configdb.Rule {
	if !section.Get("host").Present() {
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
		fields["severity"] = severities[priority.Int(0, 7, 7)]
	}
	if facts.DB.HasManagementVRF() {
		fields["vrf"] = "mgmt"
	}
	if name == "" {
		return nil
	}
	return []configdb.Rule{configdb.Row("SYSLOG_SERVER|"+name, fields, configdb.From(section, ""))}
}
