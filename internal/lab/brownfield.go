package lab

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"ucentral-agent/internal/lab/frr"
	"ucentral-agent/internal/lab/sonicdb"
	"ucentral-agent/internal/lab/topology"
)

// A brownfield fabric is one that people have configured by hand: numbered BGP on /31s, a password, prefix filters, and QoS of their own.
const (
	// BrownfieldPassword is that of the group SIGNED.
	BrownfieldPassword = "Rail5-f4bric"
	// The sessions between two switches that run frrcfgd are signed. bgpcfgd cannot do that.
	signedGroup, openGroup = "SIGNED", "OPEN"
	// The last release that needs the separated mode, and true in place of up.
	lastOldRelease = 202411
)

// runsBgpcfgd is true of the last of several spines.
func (p Plan) runsBgpcfgd(name string) bool {
	spines := slices.DeleteFunc(slices.Clone(p.Fabric.Switches), func(s topology.Switch) bool { return s.Role != "spine" })
	return len(spines) > 1 && spines[len(spines)-1].Name == name
}

// linkAddress numbers the ends of the cables from 172.16.0.0 on.
func (p Plan) linkAddress(end topology.End) netip.Addr {
	i := slices.IndexFunc(p.Fabric.Cables, func(c topology.Cable) bool { return c.A == end || c.B == end })
	n := 2 * i
	if p.Fabric.Cables[i].B == end {
		n++
	}
	return netip.AddrFrom4([4]byte{172, 16, byte(n >> 8), byte(n)})
}

// configureByHand turns a switch's factory configuration into a brownfield one.
func (l *Lab) configureByHand(s topology.Switch) error {
	file := sonicdb.SavedFile(l.Root(s.Name))
	c, err := sonicdb.Load(file)
	if err != nil {
		return err
	}
	for _, table := range []string{"INTERFACE", "BGP_NEIGHBOR", "LOOPBACK_INTERFACE"} {
		delete(c, table)
	}
	c.Set("DEVICE_METADATA", "localhost", "hostname", s.Name, "bgp_asn", fmt.Sprint(s.ASN))
	c.Set("LOOPBACK_INTERFACE", "Loopback0")
	c.Set("LOOPBACK_INTERFACE", "Loopback0|"+s.Loopback.String())
	c.Set("NTP_SERVER", managementAddress(1).Addr().String())
	if s.Gateway.IsValid() {
		c.Set("VLAN", "Vlan100", "vlanid", "100")
		c.Set("VLAN_INTERFACE", "Vlan100")
		c.Set("VLAN_INTERFACE", "Vlan100|"+s.Gateway.String())
	}
	if !l.runsBgpcfgd(s.Name) {
		l.addInstance(c, s)
	}
	for _, cable := range l.Fabric.CablesOf(s.Name) {
		c.Set("PORT", cable.A.Port, "description", cable.B.String())
		if peer, isSwitch := l.Fabric.Switch(cable.B.Device); isSwitch {
			l.addSession(c, cable, peer)
		} else {
			c.Set("VLAN_MEMBER", "Vlan100|"+cable.A.Port, "tagging_mode", "untagged")
		}
	}
	if !l.NoQoS {
		tuneByHand(c)
	}
	return c.Save(file)
}

func (p Plan) addInstance(c sonicdb.Config, s topology.Switch) {
	mode := "unified"
	if p.image().ReleaseNumber() <= lastOldRelease {
		mode = "separated"
	}
	c.Set("DEVICE_METADATA", "localhost", "frr_mgmt_framework_config", "true", "docker_routing_config_mode", mode)
	c.Set("BGP_GLOBALS", "default", "local_asn", fmt.Sprint(s.ASN), "router_id", s.Loopback.Addr().String(), "load_balance_mp_relax", "true")
	c.Set("BGP_GLOBALS_AF", "default|ipv4_unicast", "max_ebgp_paths", "32")
	for _, network := range []netip.Prefix{s.Loopback, s.Gateway} {
		if network.IsValid() {
			c.Set("BGP_GLOBALS_AF_NETWORK", "default|ipv4_unicast|"+network.Masked().String())
		}
	}
	c.Set("PREFIX_SET", "FABRIC", "mode", "IPv4")
	sequence := 0
	for _, other := range p.Fabric.Switches {
		for _, network := range []netip.Prefix{other.Loopback, other.Gateway} {
			if network.IsValid() {
				sequence += 10
				c.Set("PREFIX", fmt.Sprintf("FABRIC|%d|%s|exact", sequence, network.Masked()), "action", "permit")
			}
		}
	}
	c.Set("ROUTE_MAP_SET", "TO_FABRIC")
	c.Set("ROUTE_MAP", "TO_FABRIC|10", "route_operation", "permit", "set_community_inline@", "65000:100")
}

func (p Plan) addSession(c sonicdb.Config, cable topology.Cable, peer topology.Switch) {
	own, address := p.linkAddress(cable.A), p.linkAddress(cable.B).String()
	c.Set("INTERFACE", cable.A.Port)
	c.Set("INTERFACE", cable.A.Port+"|"+own.String()+"/31")
	fields := []string{"asn", fmt.Sprint(peer.ASN), "name", peer.Name}
	if p.runsBgpcfgd(cable.A.Device) {
		c.Set("BGP_NEIGHBOR", address, append(fields, "local_addr", own.String(), "keepalive", "10", "holdtime", "30", "admin_status", "up")...)
		return
	}
	group, on := signedGroup, "up"
	if p.runsBgpcfgd(peer.Name) {
		group = openGroup
	}
	if p.image().ReleaseNumber() <= lastOldRelease {
		on = "true"
	}
	c.Set("BGP_NEIGHBOR", "default|"+address, append(fields, "peer_group_name", group)...)
	c.Set("BGP_PEER_GROUP", "default|"+group, "keepalive", "10", "holdtime", "30", "conn_retry", "1")
	c.Set("BGP_PEER_GROUP_AF", "default|"+group+"|ipv4_unicast",
		"admin_status", on, "max_prefix_limit", "1000", "prefix_list_in", "FABRIC", "route_map_out@", "TO_FABRIC")
}

// tuneByHand makes DSCP 26 lossless in the stock maps, and gives the lossless queues an ECN profile and a watchdog of the operator's own.
func tuneByHand(c sonicdb.Config) {
	c.Set("DSCP_TO_TC_MAP", "AZURE", "26", "3")
	c.Set("WRED_PROFILE", "GPU_ECN", "ecn", "ecn_all", "wred_green_enable", "true",
		"green_min_threshold", "150000", "green_max_threshold", "1500000", "green_drop_probability", "20")
	c.Set("PFC_WD", "GLOBAL", "POLL_INTERVAL", "400")
	for _, port := range c.Keys("PORT") {
		c.Set("CABLE_LENGTH", "AZURE", port, "40m")
		c.Set("PFC_WD", port, "action", "drop", "detection_time", "400", "restoration_time", "400")
		for queue := 3; queue <= 4; queue++ {
			c.Set("QUEUE", port+"|"+strconv.Itoa(queue), "wred_profile", "GPU_ECN")
		}
	}
}

// signSessions types the password into each FRR, as its operator must, since frrcfgd cannot pass one on.
// It returns once every session is up with it.
func (l *Lab) signSessions(ctx context.Context) error {
	for _, s := range l.Fabric.Switches {
		if l.runsBgpcfgd(s.Name) {
			continue
		}
		err := Poll(ctx, time.Minute, func() error {
			return frr.Send(l.Root(s.Name), "bgpd", "configure terminal", fmt.Sprint("router bgp ", s.ASN), "neighbor "+signedGroup+" password "+BrownfieldPassword)
		})
		if err != nil {
			return fmt.Errorf("%s: %w", s.Name, err)
		}
	}
	return Poll(ctx, 2*time.Minute, l.sessionsUp)
}

func (l *Lab) sessionsUp() error {
	for _, s := range l.Fabric.Switches {
		var summary struct {
			Peers map[string]struct{ State string }
		}
		text, err := frr.Show(l.Root(s.Name), "bgpd", "show bgp ipv4 unicast summary json")
		if err == nil {
			err = json.Unmarshal([]byte(text), &summary)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", s.Name, err)
		}
		for _, cable := range l.Fabric.Uplinks(s.Name) {
			if address := l.linkAddress(cable.B).String(); summary.Peers[address].State != "Established" {
				return fmt.Errorf("%s has no session with %s", s.Name, address)
			}
		}
	}
	return nil
}
