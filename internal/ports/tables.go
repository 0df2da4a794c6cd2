package ports

import (
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/feature"
	"ucentral-agent/internal/peers"
)

var (
	inVRF      = map[string]string{"vrf_name": "VRF|$v"}
	vrfBinding = []string{"vrf_name", "vnet_name"}
)

// forCommands are fields that only SONiC's commands read, so that writing them is all their effect.
const forCommands = " members members@ mode"

// Tables describes the tables of ports, LAGs, VLANs and routed interfaces.
var Tables = []feature.Table{
	// Any write to PORT wakes buffermgrd, which must already see the cable length of 0m. A LAG's member takes no MTU but the LAG's.
	{
		Kind: configdb.Kind{
			Name: "PORT", IsName: isPortName, After: []string{"CABLE_LENGTH", "PORTCHANNEL"}, Standalone: true, Impact: portImpact, Caveat: portCaveat,
			Defaults: configdb.Fields{"mtu": "9100", "admin_status": "down", "autoneg": "off", advertised: "all"}, MoreDefaults: usualFEC,
		},
		Check: checkPort, Compared: "admin_status speed adv_speeds adv_speeds@ mtu fec autoneg description lanes alias index subport" + forCommands,
	},
	// SONiC's command writes the mode once the ports are there, and finds the ports to delete by it.
	{Kind: configdb.Kind{Name: "BREAKOUT_CFG", After: []string{"PORT"}}, Check: checkBreakout, Compared: "brkout_mode"},
	{
		Kind: configdb.Kind{
			Name: "PORTCHANNEL", IsName: isLAGName, Indivisible: true, Standalone: true, Impact: feature.LossyToChange,
			CreateOnly: []string{"min_links", "fallback", "fast_rate", "lacp_key"},
		},
		Check: checkLAG, Compared: "admin_status mtu" + forCommands,
	},
	// Joining takes the link down.
	{
		Kind:  configdb.Kind{Name: "PORTCHANNEL_MEMBER", Parents: []string{"PORTCHANNEL|$1", "PORT|$2"}, Impact: feature.AlwaysLossy},
		Check: checkLAGMember,
	},
	{Kind: configdb.Kind{Name: "VLAN"}, Check: checkVLAN, Compared: "vlanid mtu" + forCommands},
	{
		Kind: configdb.Kind{
			Name: "VLAN_MEMBER", Parents: []string{"VLAN|$1", "PORT|$2", "PORTCHANNEL|$2"},
			CreateOnly: []string{"tagging_mode"}, Impact: feature.LossyToRemove,
		},
		Check: checkVLANMember, Compared: "tagging_mode",
	},

	{
		Kind: configdb.Kind{
			Name: "INTERFACE", Parents: []string{"PORT|$1"}, Links: inVRF, CreateOnly: vrfBinding, Impact: feature.LossyToRemove,
			Defaults: configdb.Fields{"ipv6_use_link_local_only": "disable"},
		},
		Check: checkRouterInterface, Compared: "vrf_name ipv6_use_link_local_only",
	},
	{Kind: configdb.Kind{Name: "INTERFACE|*|*", Parents: []string{"INTERFACE|$1"}}},
	{
		Kind:  configdb.Kind{Name: "PORTCHANNEL_INTERFACE", Parents: []string{"PORTCHANNEL|$1"}, Links: inVRF, CreateOnly: vrfBinding, Impact: feature.LossyToRemove},
		Check: checkRouterInterface, Compared: "vrf_name",
	},
	{Kind: configdb.Kind{Name: "PORTCHANNEL_INTERFACE|*|*", Parents: []string{"PORTCHANNEL_INTERFACE|$1"}}},
	{
		Kind:  configdb.Kind{Name: "VLAN_INTERFACE", Parents: []string{"VLAN|$1"}, Links: inVRF, CreateOnly: vrfBinding, Impact: feature.LossyToRemove},
		Check: checkRouterInterface, Compared: "vrf_name",
	},
	{Kind: configdb.Kind{Name: "VLAN_INTERFACE|*|*", Parents: []string{"VLAN_INTERFACE|$1"}}},
	{
		Kind:  configdb.Kind{Name: "LOOPBACK_INTERFACE", Links: inVRF, CreateOnly: vrfBinding, Impact: feature.LossyToRemove},
		Check: checkRouterInterface, Compared: "vrf_name",
	},
	{Kind: configdb.Kind{Name: "LOOPBACK_INTERFACE|*|*", Parents: []string{"LOOPBACK_INTERFACE|$1"}}},

	// iccpd shows through its domain.
	{Kind: configdb.Kind{Name: "FEATURE", Impact: restartsService}, Check: evidence.ThroughUsers, Compared: "state"},
	{
		Kind: configdb.Kind{
			Name: "MCLAG_DOMAIN", Links: map[string]string{"peer_link": "PORTCHANNEL|$v"}, After: []string{"FEATURE", "PORTCHANNEL_MEMBER"},
			Indivisible: true, Impact: feature.LossyToChange,
		},
		Check: checkMCLAG,
	},
	{Kind: configdb.Kind{Name: "MCLAG_INTERFACE", Parents: []string{"MCLAG_DOMAIN|$1", "PORTCHANNEL|$2"}, Impact: feature.LossyToChange}},
	{Kind: configdb.Kind{Name: "MCLAG_UNIQUE_IP", Parents: []string{"VLAN|$1"}, After: []string{"MCLAG_DOMAIN"}}},

	{
		Kind:  configdb.Kind{Name: "CFG_L2MC_TABLE", Parents: []string{"VLAN|$1"}, After: []string{"VLAN_MEMBER"}, Indivisible: true, Impact: snoopingImpact},
		Check: checkSnooping,
	},
	{
		Kind:  configdb.Kind{Name: "CFG_L2MC_STATIC_MEMBER_TABLE", Parents: []string{"CFG_L2MC_TABLE|$1", "VLAN_MEMBER|$1|$3"}, Impact: feature.LossyToRemove},
		Check: checkSnooping,
	},

	// These are only read.
	{Kind: configdb.Kind{Name: "VLAN_SUB_INTERFACE"}},
	{Kind: configdb.Kind{Name: "MIRROR_SESSION"}},
	{Kind: configdb.Kind{Name: "MGMT_INTERFACE"}},
	{Kind: configdb.Kind{Name: "MGMT_VRF_CONFIG"}},
}

// isPortName tells a port from a LAG, an address, the CPU and a list of ports.
func isPortName(name string) bool {
	return strings.HasPrefix(name, "Ethernet") && !strings.ContainsAny(name, ",.")
}

func isLAGName(name string) bool { return strings.HasPrefix(name, configdb.LAGPrefix) }

func portImpact(live configdb.DB, c configdb.Change) configdb.Impact {
	if port := configdb.PortOf(c.Key); c.DropsLink() && (live.Has(configdb.NeighborKey(port)) || hasNumberedPeer(live, port)) {
		return configdb.ResetsSessions
	}
	return feature.LossyIf(c.DropsLink() || c.Updates("mtu"))
}

func portCaveat(c configdb.Change) string {
	if c.New != nil {
		return ""
	}
	return "a breakout deletes the ports of its cage with their counters; the cage carries nothing until the new ports are up, and the far end has their mode"
}

// hasNumberedPeer leaves out bgpcfgd's, which a factory preset has on every port.
func hasNumberedPeer(live configdb.DB, port string) bool {
	if !live.Has("INTERFACE|"+port) || !live.Has(configdb.BGPGlobals) {
		return false
	}
	return slices.ContainsFunc(peers.In(live), func(s peers.Session) bool { return s.Link == port })
}

func restartsService(configdb.DB, configdb.Change) configdb.Impact { return configdb.RestartsService }

// snoopingImpact lasts until the servers have answered a query.
func snoopingImpact(_ configdb.DB, c configdb.Change) configdb.Impact {
	return feature.LossyIf(c.New != nil && c.Differs("enabled"))
}
