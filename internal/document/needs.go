package document

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
)

// A need is how a value in a row depends on the switch's addresses.
type need int

const (
	// ownAddress is an address of the switch, or an interface that must have one.
	ownAddress need = iota
	// nextHop is an address in one of the switch's subnets, or a routed interface.
	nextHop
	// ownSubnet is one of those subnets.
	ownSubnet
	// server is a host that may be in such a subnet. Once that is gone, a route may still lead to it.
	server
)

// needs has the places that hold such values, from SONiC's YANG models. A number stands for that part of the key.
var needs = map[string]map[string]need{
	"STATIC_ROUTE":              {"nexthop": nextHop, "ifname": nextHop},
	"VNET_ROUTE":                {"nexthop": nextHop, "ifname": nextHop},
	"NEIGH":                     {"2": nextHop},
	"FG_NHG_MEMBER":             {"1": nextHop},
	"VRRP":                      {"1": nextHop, "vip": nextHop},
	"MUX_CABLE":                 {"server_ipv4": nextHop},
	"MCLAG_DOMAIN":              {"peer_ip": nextHop},
	"ACL_RULE":                  {"REDIRECT_ACTION": nextHop, "PACKET_ACTION": nextHop},
	"ROUTE_MAP":                 {"set_next_hop": nextHop},
	"BGP_NEIGHBOR":              {"1": nextHop, "2": nextHop},
	"BGP_GLOBALS_AF_NETWORK":    {"3": ownSubnet},
	"TUNNEL":                    {"dst_ip": ownAddress},
	"SNMP_AGENT_ADDRESS_CONFIG": {"1": ownAddress},
	"STATIC_NAT":                {"1": ownAddress},
	"STATIC_NAPT":               {"1": ownAddress},
	"NAT_POOL":                  {"nat_ip": ownAddress},
	"DHCP_SERVER_IPV4":          {"1": ownAddress, "gateway": nextHop},
	"SFLOW":                     {"agent_id": ownAddress},
	"SYSLOG_SERVER":             {"source": ownAddress, "1": server},
	"MIRROR_SESSION":            {"dst_ip": server},
	"VXLAN_TUNNEL":              {"dst_ip": server},
	"SFLOW_COLLECTOR":           {"collector_ip": server},
	"VLAN":                      {"dhcp_servers": server},
	"DHCPV4_RELAY":              {"dhcpv4_servers": server},
	"NTP_SERVER":                {"1": server},
	"DNS_NAMESERVER":            {"1": server},
	"TACPLUS_SERVER":            {"1": server},
	"RADIUS_SERVER":             {"1": server},
	"LDAP_SERVER":               {"1": server},
}

// sourceFields hold an own address in whichever table has them, a vendor's included. Only an ACL's rules match on such fields.
var sourceFields = strings.Fields("src_ip source_ip src_address local_addr nas_ip src_intf source_interface")

// dependence is one such value of a row.
type dependence struct {
	need
	// field is "" for a part of the key.
	field, value, vrf string
}

func dependences(key string, db configdb.DB) (found []dependence) {
	table, row := configdb.Table(key), db[key]
	add := func(n need, field, list string) {
		for i, value := range strings.Split(list, ",") {
			value, _, _ = strings.Cut(strings.TrimPrefix(strings.TrimSpace(value), "REDIRECT:"), "@")
			if value != "" {
				found = append(found, dependence{n, field, value, vrfOfValue(key, db, i)})
			}
		}
	}
	for place, n := range needs[table] {
		if part, err := strconv.Atoi(place); err == nil {
			add(n, "", configdb.Part(key, part))
		}
	}
	for field, list := range row {
		name := strings.TrimSuffix(field, "@")
		if n, listed := needs[table][name]; listed {
			add(n, field, list)
		} else if table != "ACL_RULE" && slices.Contains(sourceFields, name) {
			add(ownAddress, field, list)
		}
	}
	slices.SortFunc(found, func(a, b dependence) int {
		return cmp.Or(int(a.need-b.need), strings.Compare(a.field, b.field), strings.Compare(a.value, b.value))
	})
	return found
}

// vrfOfValue returns the VRF in which a row looks for the n-th value of a list, or "" for the default one.
func vrfOfValue(key string, db configdb.DB, n int) string {
	vrf, first := db[key]["vrf"], configdb.Part(key, 1)
	switch table := configdb.Table(key); {
	case table == "NEIGH" || table == "VRRP" || table == "DHCP_SERVER_IPV4":
		vrf = cmp.Or(vrfOf(db["VLAN_INTERFACE|"+first]), vrfOf(db["PORTCHANNEL_INTERFACE|"+first]), vrfOf(db["INTERFACE|"+first]))
	case (strings.HasPrefix(table, "BGP_") || strings.HasSuffix(table, "_ROUTE")) && configdb.Part(key, 2) != "":
		vrf = first
	}
	if leaks := strings.Split(db[key]["nexthop-vrf"], ","); n < len(leaks) {
		vrf = cmp.Or(leaks[n], vrf)
	}
	if vrf == "default" {
		return ""
	}
	return vrf
}
