package e2e

import (
	"fmt"
	"strings"
	"testing"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/testenv"
)

const servicesDocument = `{
	"services": {"ntp": {"servers": ["Time.Example.org.", "192.0.2.9", "2001:DB8::9"]}, "log": {"host": "192.0.2.8", "port": 1514, "proto": "tcp", "priority": 4}},
	"globals": {"ipv4-blackhole": [{"prefix": "10.99.0.0/16"}]},
	"interfaces": [{"vlan": {"id": 7}, "ipv4": {"subnet": [{"prefix": "10.7.0.1/24"}], "gateway": [
		{"prefix": "10.20.0.0/16", "nexthop": "10.7.0.3", "metric": 5}, {"prefix": "10.20.0.0/16", "nexthop": "10.7.0.2"}]}}]}`

func TestServicesAndRoutesAreOwnedAndConfirmed(t *testing.T) {
	t.Parallel()
	lab, b := standInBox(t, image.Spec{Reference: testenv.Reference(t)}, 0)
	check(t, b.config.HSet(t.Context(), "MGMT_VRF_CONFIG|vrf_global", "mgmtVrfEnabled", "true").Err())
	check(t, b.config.HSet(t.Context(), "STATIC_ROUTE|default|10.20.0.0/16", "nexthop", "10.0.0.1", "ifname", "Ethernet0").Err())
	before := flatten(lab.Config())
	b.start().apply(servicesDocument)
	rows := b.rows()
	testenv.CheckYANG(t, testenv.Models(t, true), rows.JSON())
	for key, wanted := range (configdb.DB{
		"NTP_SERVER|time.example.org":       {},
		"NTP_SERVER|2001:db8::9":            {},
		"SYSLOG_SERVER|192.0.2.8":           {"port": "1514", "protocol": "tcp", "severity": "warn", "vrf": "mgmt"},
		"STATIC_ROUTE|default|10.20.0.0/16": {"nexthop": "10.7.0.2,10.7.0.3", "distance": "0,5", "blackhole": "false,false", "advertise": "false"},
	}) {
		if !rows.Has(key) || fmt.Sprint(rows[key]) != fmt.Sprint(wanted) {
			t.Errorf("%s is %v, not %v", key, rows[key], wanted)
		}
	}

	expect := func(state string, names ...string) {
		t.Helper()
		for _, name := range names {
			if sections := fmt.Sprint(b.status().Sections); !strings.Contains(sections, "{"+name+" "+state) {
				t.Errorf("%s is not %s: %s", name, state, sections)
			}
		}
	}
	expect(api.Written, "ntp", "log", "routes")
	b.file("etc/chrony/chrony.conf", "server time.example.org\nserver 192.0.2.9\nserver 2001:db8::9\n")
	b.file("etc/rsyslog.conf", `action(type="omfwd" Target="192.0.2.8" Port="1514")`)
	check(t, lab.DB(0).HSet(t.Context(), "ROUTE_TABLE:10.20.0.0/16", "nexthop", "10.7.0.2").Err())
	check(t, lab.DB(0).HSet(t.Context(), "ROUTE_TABLE:10.99.0.0/16", "blackhole", "true").Err())
	expect(api.Written, "routes")
	for _, prefix := range []string{"10.20.0.0/16", "10.99.0.0/16"} {
		key := `ASIC_STATE:SAI_OBJECT_TYPE_ROUTE_ENTRY:{"dest":"` + prefix + `","vr":"oid:0x3000000000001"}`
		check(t, lab.DB(1).HSet(t.Context(), key, "SAI_ROUTE_ENTRY_ATTR_PACKET_ACTION", "SAI_PACKET_ACTION_FORWARD").Err())
	}
	expect(api.Written, "routes")
	b.file("usr/bin/vtysh", "#!/bin/sh\nprintf 'ip route %s\\n' '10.20.0.0/16 10.7.0.2 tag 2' '10.20.0.0/16 10.7.0.3 tag 2 5' '10.99.0.0/16 blackhole tag 2'")
	expect(api.Confirmed, "ntp", "routes")
	expect(api.Written+" SYSLOG_SERVER|192.0.2.8: nothing on the switch shows its port", "log")

	for good, bad := range map[string]string{
		"Time.Example.org.": "a.org iburst", `"192.0.2.8"`: `"x\" Port=\"1"`, "10.99.0.0/16": "10.20.0.0/16", "10.7.0.3": "10.8.0.3", "0.0/16\"}]": "0.1/16\"}]",
	} {
		if outcome := must(call[api.Outcome](b, "apply", api.Order{Document: strings.Replace(servicesDocument, good, bad, 1)}))(t); !outcome.Failed() {
			t.Errorf("%s was accepted", bad)
		}
	}
	b.change("release", api.Order{})
	check(t, difference(flatten(lab.Config()), before))
}
