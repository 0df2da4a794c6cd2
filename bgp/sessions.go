package bgp

import (
	"net/netip"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/peers"
)

// Endangered returns the names of those of some sessions that the plan could break.
// Buffers, queues and counters cannot.
func Endangered(p *configdb.Plan, sessions []peers.Session) []string {
	touched := map[string]bool{} // ports, LAGs, VLANs and neighbours
	for _, stage := range p.Stages {
		if stage.RestartBGP || stage.Passwords != nil {
			return peers.Names(sessions)
		}
		for _, c := range stage.Changes {
			table := configdb.Table(c.Key)
			switch port := p.PortOf(c.Key); {
			case configdb.IsQoS(table) || strings.HasPrefix(table, "ARS_"):
			case table == "PORT" && slices.Equal(c.Fields(), []string{"description"}):
			case port != "":
				touched[port] = true
			case c.Key == configdb.BGPGlobals || strings.HasPrefix(table, "BGP_PEER_GROUP") || strings.HasPrefix(table, "ROUTE_MAP") || table == "PREFIX":
				return peers.Names(sessions)
			case strings.HasPrefix(table, "BGP_NEIGHBOR"):
				touched[peers.Name(c.Key)] = true
			case strings.HasPrefix(table, "VLAN") || strings.HasPrefix(table, "PORTCHANNEL"):
				touched[configdb.Part(c.Key, 1)] = true
			}
		}
	}
	isTouched := func(name string) bool { return touched[name] }
	return peers.Names(slices.DeleteFunc(slices.Clone(sessions), func(s peers.Session) bool {
		return !touched[s.Name] && !touched[s.Link] && !slices.ContainsFunc(s.Ports, isTouched)
	}))
}

// Disturbed returns those of some neighbours, given by key, whose session the plan deletes or resets.
func Disturbed(p *configdb.Plan, neighbours []string) []string {
	if len(neighbours) == 0 {
		return nil
	}
	d := disturbanceOf(p)
	return slices.DeleteFunc(slices.Clone(neighbours), func(key string) bool { return !d.reaches(key, p.Live[key]) })
}

// disturbance is what a plan does to the things that sessions rest on.
type disturbance struct {
	// all says that the BGP instance starts anew.
	all bool
	// peers and groups are reset by name, and links lose their carrier or their address.
	peers, groups, links map[string]bool
	// subnets are those that go, or that lie on such a link.
	subnets []netip.Prefix
}

func disturbanceOf(p *configdb.Plan) disturbance {
	d := disturbance{peers: map[string]bool{}, groups: map[string]bool{}, links: map[string]bool{}}
	for _, stage := range p.Stages {
		for _, group := range stage.Passwords {
			d.groups[group] = true
		}
		for _, c := range stage.Changes {
			d.add(c, p.ChangeImpact(c) == configdb.ResetsSessions)
		}
	}
	for _, key := range p.Live.Keys("VLAN_MEMBER") { // which member a neighbour is behind is not known
		d.links[configdb.Part(key, 1)] = d.links[configdb.Part(key, 1)] || d.links[configdb.Part(key, 2)]
	}
	for key := range p.Live {
		if isAddress(key) && d.links[configdb.Part(key, 1)] {
			d.addSubnet(key)
		}
	}
	return d
}

func (d *disturbance) add(c configdb.Change, resets bool) {
	switch name := configdb.Table(c.Key); {
	case c.Key == configdb.BGPGlobals:
		d.all = d.all || resets || (c.Old == nil && c.New["router_id"] != "")
	case c.Key == configdb.Metadata:
		d.all = d.all || (c.Differs("bgp_asn") && c.Old["frr_mgmt_framework_config"] != "true")
	case strings.HasPrefix(name, "BGP_PEER_GROUP") && resets:
		d.groups[configdb.Part(c.Key, 2)] = true
	case strings.HasPrefix(name, "BGP_NEIGHBOR") && resets:
		d.peers[configdb.PeerOf(c.Key)] = true
	case name == "PORT" && c.Old["admin_status"] == "up" && c.DropsLink():
		d.links[configdb.Part(c.Key, 1)] = true
	case name == "PORTCHANNEL" && c.Old != nil && (c.New == nil || c.Differs("admin_status")):
		d.links[configdb.Part(c.Key, 1)] = true
	case c.New != nil:
	case isAddress(c.Key):
		d.addSubnet(c.Key)
	case name == "VLAN_MEMBER" || name == "PORTCHANNEL_MEMBER" || strings.HasSuffix(name, "INTERFACE"):
		d.links[configdb.Part(c.Key, 1)] = true
	}
}

func (d *disturbance) addSubnet(key string) {
	if prefix, err := netip.ParsePrefix(configdb.Part(key, 2)); err == nil {
		d.subnets = append(d.subnets, prefix)
	}
}

func (d *disturbance) reaches(key string, row configdb.Fields) bool {
	peer := configdb.PeerOf(key)
	remote, _ := netip.ParseAddr(peer)
	local, _ := netip.ParseAddr(row["local_addr"])
	onSubnet := slices.ContainsFunc(d.subnets, func(subnet netip.Prefix) bool { return subnet.Contains(remote) || subnet.Addr() == local })
	return d.all || d.peers[peer] || d.groups[row["peer_group_name"]] || d.links[peer] || onSubnet
}

func isAddress(key string) bool {
	return strings.HasSuffix(configdb.Table(key), "INTERFACE") && configdb.Part(key, 2) != ""
}
