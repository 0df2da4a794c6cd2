package standin_test

import (
	"encoding/json"
	"strings"
	"testing"

	"ucentral-agent/internal/lab/labtest"
	"ucentral-agent/internal/lab/sonicdb"
)

const (
	frrcfgdMode = "HSET DEVICE_METADATA|localhost frr_mgmt_framework_config true docker_routing_config_mode unified"
	routeMap    = "HSET ROUTE_MAP|ALL|10 route_operation permit"
	globals     = "HSET BGP_GLOBALS|default local_asn 65101 load_balance_mp_relax true"
	group       = "HSET BGP_PEER_GROUP|default|UP peer_type external"
	family      = "HSET BGP_PEER_GROUP_AF|default|UP|ipv4_unicast admin_status up route_map_in@ ALL route_map_out@ ALL"
	first       = "HSET BGP_NEIGHBOR|default|Ethernet0 peer_group_name UP"
	second      = "HSET BGP_NEIGHBOR|default|Ethernet4 peer_group_name UP"
	maxPaths    = "HSET BGP_GLOBALS_AF|default|ipv4_unicast max_ebgp_paths "
)

// unnumbered returns a leaf with two link-local uplinks.
func unnumbered(t *testing.T) rig {
	return start(t, labtest.Options{Edit: func(c sonicdb.Config) {
		delete(c, "INTERFACE")
		delete(c, "BGP_NEIGHBOR")
		c.Set("INTERFACE", "Ethernet0", "ipv6_use_link_local_only", "enable")
		c.Set("INTERFACE", "Ethernet4", "ipv6_use_link_local_only", "enable")
	}})
}

func inFrrcfgdMode(t *testing.T) rig {
	r := unnumbered(t)
	r.write(frrcfgdMode)
	r.Run("systemctl", "restart", "bgp")
	return r
}

func (r rig) session(port string) string {
	r.t.Helper()
	var summary struct {
		IPv4Unicast struct {
			Peers map[string]struct{ State, PeerState string }
		}
	}
	if err := json.Unmarshal([]byte(r.Run("vtysh", "-c", "show bgp summary json")), &summary); err != nil {
		r.t.Fatal(err)
	}
	peer := summary.IPv4Unicast.Peers[port]
	return strings.TrimSpace(peer.State + " " + peer.PeerState)
}

// spineGroup returns what the route to spine-1's loopback points at.
func (r rig) spineGroup() string {
	for _, key := range r.DB(sonicdb.ASIC).Keys(r.t.Context(), `*ROUTE_ENTRY:{"dest":"10.1.0.1/32"*`).Val() {
		return r.field(sonicdb.ASIC, key, "SAI_ROUTE_ENTRY_ATTR_NEXT_HOP_ID")
	}
	return ""
}

func (r rig) arsMode() string {
	return r.attribute("ARS", r.attribute("NEXT_HOP_GROUP", r.spineGroup(), "ARS_OBJECT_ID"), "MODE")
}

func TestModeIsReadOnlyWhenBGPStarts(t *testing.T) {
	r := unnumbered(t)
	r.write(frrcfgdMode, second, first, family, group, globals, routeMap)
	r.want("under bgpcfgd", r.session("Ethernet0"), "")
	r.Run("systemctl", "restart", "bgp")
	r.want("rendered afresh", r.session("Ethernet0"), "Established OK")
	r.want("route", r.field(sonicdb.Appl, "ROUTE_TABLE:10.1.0.1", "ifname"), "Ethernet0,Ethernet4")
	r.want("one group for all routes", r.objects("NEXT_HOP_GROUP"), 1)
	r.want("members", r.objects("NEXT_HOP_GROUP_MEMBER"), 2)
}

func TestRowsOutOfOrderAreDropped(t *testing.T) {
	r := inFrrcfgdMode(t)
	r.write(group, globals, first)
	r.wantNotice("no ASN is known")
	r.write(routeMap, group, family, second)
	r.want("before its group", r.session("Ethernet0"), "")
	r.want("after its group", r.session("Ethernet4"), "Established OK")

	r.write("HSET BGP_GLOBALS|default local_asn 65999")
	r.want("changed ASN", r.Network.Routing().ASN, uint32(65101))
	r.write("DEL BGP_GLOBALS|default", "HSET BGP_GLOBALS|default local_asn 65999")
	r.want("recreated ASN", r.Network.Routing().ASN, uint32(65999))
	r.want("running configuration", strings.Contains(r.Run("vtysh", "-c", "show running-config bgpd"), "\nrouter bgp 65999\n"), true)
	r.want("its dependants went with it", r.session("Ethernet4"), "")
}

func TestSessionsFollowTheRows(t *testing.T) {
	r := inFrrcfgdMode(t)
	r.write(routeMap, globals, group, "HSET BGP_PEER_GROUP_AF|default|UP|ipv4_unicast admin_status up", first)
	r.want("without route maps", r.session("Ethernet0"), "Established Policy")
	r.want("routes", r.spineGroup(), "")
	r.write(family)
	r.want("with them", r.attribute("NEXT_HOP", r.spineGroup(), "TYPE"), "SAI_NEXT_HOP_TYPE_IP")

	r.write("HSET INTERFACE|Ethernet0 ipv6_use_link_local_only disable")
	r.want("APPL_DB without link-local neighbours", r.field(sonicdb.Appl, "ROUTE_TABLE:10.1.0.1", "ifname"), "Ethernet0")
	r.want("ASIC_DB without them", r.spineGroup(), "")

	r.write("HSET BGP_PEER_GROUP|default|UP asn 64999")
	r.want("wrong ASN", r.session("Ethernet0"), "Idle OK")
	r.write("HSET BGP_NEIGHBOR|default|Ethernet0 admin_status down")
	r.want("shut down", r.session("Ethernet0"), "Idle (Admin) Admin")
}

func TestARSCountsOnlyWhenAGroupIsCreated(t *testing.T) {
	r := inFrrcfgdMode(t)
	reinstall := func() {
		r.write(maxPaths + "1")
		r.want("groups with one path", r.objects("NEXT_HOP_GROUP"), 0)
		r.write(maxPaths + "64")
	}
	r.write(routeMap, globals, group, family, first, second)
	r.write("HSET ARS_OBJECT|a assign_mode per_packet_quality", "HSET ARS_PROFILE|p ipv4_enable true", "HSET ARS_INTERFACE|Ethernet0 ars_obj_name a")
	reinstall()
	r.want("with one port left out", r.arsMode(), "")
	r.write("HSET ARS_INTERFACE|Ethernet4 ars_obj_name a")
	r.want("on the existing group", r.arsMode(), "")
	reinstall()
	r.want("on a new group", r.arsMode(), "SAI_ARS_MODE_PER_PACKET_QUALITY")

	r.write("DEL ARS_INTERFACE|Ethernet0", "DEL ARS_INTERFACE|Ethernet4", "DEL ARS_PROFILE|p", "DEL ARS_OBJECT|a")
	r.want("after the rows have gone", r.arsMode(), "SAI_ARS_MODE_PER_PACKET_QUALITY")
	reinstall()
	r.want("objects", r.objects("ARS"), 0)
}
