package firewall

import (
	"maps"
	"net/netip"
	"strings"
	"testing"

	"ucentral-agent/configdb"
)

func table(services string, rules ...configdb.Fields) configdb.DB {
	db := configdb.DB{"ACL_TABLE|T": {"type": "CTRLPLANE", "services@": services}}
	for i, rule := range rules {
		db["ACL_RULE|T|R"+string(rune('1'+i))] = configdb.Fields{"PRIORITY": "50", "PACKET_ACTION": "ACCEPT"}.With(rule, nil)
	}
	return db
}

func agrees(got, want string) bool { return strings.Contains(got, want) && (got == "") == (want == "") }

func TestBFD(t *testing.T) {
	type row = configdb.Fields
	links := row{"SRC_IPV6": "fe80::/10"}
	for name, c := range map[string]struct {
		db      configdb.DB
		release int
		want    string
	}{
		"a table with no rule":        {table("SSH"), 0, ""},
		"rules with no address":       {table("SSH", row{}), 0, ""},
		"a service that is not known": {table("FTP", row{"SRC_IP": "10.0.0.0/8"}), 0, ""},
		"any rule closes both chains": {table("SNMP,NTP", row{"SRC_IP": "10.0.0.0/8"}), 0, "ACL_TABLE|T"},
		"fields in lower case":        {table("SSH", row{"src_ip": "10.0.0.1"}), 0, "ACL_TABLE|T"},
		"link-local for SSH alone":    {table("SSH", links), 0, "ACL_TABLE|T"},
		"all of IPv4":                 {table("ANY", row{"SRC_IP": "0.0.0.0/0"}), 0, "ACL_TABLE|T"},
		"link-local":                  {table("ANY", links), 0, ""},
		"priorities compare as text":  {table("ANY", links.With(row{"PRIORITY": "100"}, nil), row{"SRC_IPV6": "::/0", "PACKET_ACTION": "DROP"}), 0, "ACL_RULE|T|R2"},
		"another port":                {table("ANY", links.With(row{"IN_PORTS": "eth0"}, nil)), 202505, "ACL_TABLE|T"},
		"before ports counted":        {table("ANY", links.With(row{"IN_PORTS": "eth0"}, nil)), 202411, ""},
	} {
		if got := Read(c.db, c.release).DropsBFD("Ethernet0"); !agrees(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestINT(t *testing.T) {
	senders := []netip.Prefix{netip.MustParsePrefix("10.1.0.0/24")}
	for _, c := range []struct {
		listen string
		rules  configdb.DB
		want   string
	}{
		{"10.1.0.1", nil, "to 10.1.0.1, the address of Loopback0"},
		{"", nil, "the address of Loopback0"},
		{"10.10.1.1", nil, "the address of Vlan101"},
		{"10.0.0.0", nil, "the address of Ethernet0"},
		{"10.0.0.3", nil, ""},
		{"192.0.2.5", nil, ""},
		{"127.0.0.1", table("SSH", configdb.Fields{"SRC_IP": "10.0.0.0/8"}), ""},
		{"192.0.2.5", table("SSH", configdb.Fields{"SRC_IP": "10.0.0.0/8"}), "ACL_TABLE|T"},
		{"10.1.0.1", table("ANY", configdb.Fields{"SRC_IP": "10.1.0.0/24"}), ""},
		{"10.1.0.1", table("ANY", configdb.Fields{"SRC_IP": "10.2.0.0/24"}), "the address of Loopback0"},
	} {
		db := configdb.DB{
			"LOOPBACK_INTERFACE|Loopback0|10.1.0.1/32": {}, "VLAN_INTERFACE|Vlan101|10.10.1.1/25": {},
			"INTERFACE|Ethernet0|10.0.0.0/31": {}, "INTERFACE|Ethernet4|10.0.0.3/31": {},
		}
		maps.Copy(db, c.rules)
		listen, _ := netip.ParseAddr(c.listen)
		if got := Read(db, 0).DropsINT(listen, senders); !agrees(got, c.want) {
			t.Errorf("%q with %v: got %q, want %q", c.listen, c.rules, got, c.want)
		}
	}
}
