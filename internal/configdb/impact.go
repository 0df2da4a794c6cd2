package configdb

import (
	"slices"
	"strings"
)

// Impact is what a change does to traffic.
type Impact string

// The impacts.
const (
	Hitless         Impact = "hitless"
	BrieflyLossy    Impact = "briefly lossy"
	ResetsSessions  Impact = "resets sessions"
	RestartsService Impact = "restarts a service"
)

func worse(a, b Impact) Impact {
	order := []Impact{Hitless, BrieflyLossy, ResetsSessions, RestartsService}
	return order[max(slices.Index(order, a), slices.Index(order, b))]
}

// Impact returns the worst impact of the plan.
func (p *Plan) Impact() Impact {
	impact := Hitless
	for _, stage := range p.Stages {
		impact = worse(impact, p.StageImpact(stage))
	}
	return impact
}

// StageImpact returns the worst impact of one of the plan's stages.
func (p *Plan) StageImpact(stage Stage) Impact {
	if stage.RestartBGP {
		return RestartsService
	}
	impact := Hitless
	for _, c := range stage.Changes {
		impact = worse(impact, p.ChangeImpact(c))
	}
	return impact
}

// ChangeImpact returns the impact of one of the plan's changes.
func (p *Plan) ChangeImpact(c Change) Impact {
	port, table := PortOf(c.Key), Table(c.Key)
	if port != "" && p.live["PORT|"+port]["admin_status"] != "up" {
		return Hitless // it carries nothing
	}
	changed := func(fields ...string) bool { return c.Old != nil && slices.ContainsFunc(fields, c.Differs) }
	switch table {
	case "PORT":
		dropsLink := changed("admin_status", "speed", "fec", "autoneg")
		if dropsLink && p.live.Has(NeighborKey(port)) {
			return ResetsSessions
		}
		return lossyIf(dropsLink || changed("mtu"))
	case "BGP_GLOBALS", "BGP_PEER_GROUP", "BGP_PEER_GROUP_AF", "BGP_NEIGHBOR", "BGP_NEIGHBOR_AF":
		if table == "BGP_NEIGHBOR_AF" && c.Old["admin_status"] == "" && c.New == nil {
			return Hitless // it only bound route maps, and the group's apply again
		}
		if table == "BGP_GLOBALS" && c.Key != BGPGlobals {
			return lossyIf(c.Old != nil) // a tenant's instance has no sessions
		}
		// A session announces its address families when it opens.
		addsFamily := table == "BGP_PEER_GROUP_AF" && c.Old == nil && p.live.Has(Key("BGP_PEER_GROUP", Part(c.Key, 1), Part(c.Key, 2)))
		if c.New == nil || addsFamily || changed("router_id", "keepalive", "holdtime", "bfd", "peer_type", "capability_ext_nexthop", "admin_status") {
			return ResetsSessions
		}
	case "SWITCH_HASH", "ACL_RULE": // flows move to other links
		return lossyIf(table == "ACL_RULE" || c.New != nil)
	case "PORTCHANNEL_MEMBER": // joining takes the link down
		return BrieflyLossy
	case "PORTCHANNEL":
		return lossyIf(c.Old != nil)
	case "FEATURE":
		return RestartsService
	case "CFG_L2MC_TABLE": // until the servers have answered a query
		return lossyIf(c.New != nil && c.Differs("enabled"))
	case "STATIC_ROUTE", "VRF", "MCLAG_DOMAIN", "MCLAG_INTERFACE":
		return lossyIf(c.Old != nil)
	case "BGP_GLOBALS_AF":
		return lossyIf(changed(MaxPaths, "advertise-all-vni", "advertise-ipv4-unicast"))
	case "VLAN_MEMBER", "VLAN_INTERFACE", "INTERFACE", "LOOPBACK_INTERFACE", "PORTCHANNEL_INTERFACE", "BGP_GLOBALS_AF_NETWORK",
		"VXLAN_TUNNEL_MAP", "CFG_L2MC_STATIC_MEMBER_TABLE":
		return lossyIf(c.New == nil)
	case "BUFFER_PG", "BUFFER_QUEUE", "PORT_QOS_MAP":
		return BrieflyLossy
	case "BUFFER_PROFILE":
		return lossyIf(c.New != nil && changed("xoff", "xon", "size"))
	case "CABLE_LENGTH":
		return lossyIf(p.live.DynamicBuffers())
	}
	return lossyIf(isQoS(table) && strings.Contains(table, "_TO_") && c.Old != nil && c.New != nil) // a map is reprogrammed whole
}

func lossyIf(lossy bool) Impact {
	if lossy {
		return BrieflyLossy
	}
	return Hitless
}

// LeavesHash reports whether the plan removes a hash setting that orchagent cannot take out of the ASIC.
func (p *Plan) LeavesHash() bool {
	for _, stage := range p.Stages {
		for _, c := range stage.Changes {
			lost := func(field string) bool { return c.New[field] == "" && !strings.Contains(field, "rdma") }
			if Table(c.Key) == "SWITCH_HASH" && slices.ContainsFunc(c.Fields(), lost) {
				return true
			}
		}
	}
	return false
}

// Endangered returns which of the given ports have a session that the plan could break.
// Buffers, queues and counters cannot.
func (p *Plan) Endangered(ports []string) []string {
	touched := map[string]bool{}
	for _, stage := range p.Stages {
		if stage.RestartBGP {
			return ports
		}
		for _, c := range stage.Changes {
			table := Table(c.Key)
			switch port := PortOf(c.Key); {
			case isQoS(table) || strings.HasPrefix(table, "ARS_"):
			case table == "PORT" && slices.Equal(c.Fields(), []string{"description"}):
			case port != "":
				touched[port] = true
			case c.Key == BGPGlobals || strings.HasPrefix(table, "BGP_PEER_GROUP") || strings.HasPrefix(table, "ROUTE_MAP"):
				return ports
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(ports), func(port string) bool { return !touched[port] })
}
