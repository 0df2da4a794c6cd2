package hosts

import (
	"cmp"
	"net/netip"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
)

// rows is a switch's CONFIG_DB, with an index of how its ports hang together.
type rows struct {
	configdb.DB
	ports *configdb.Ports
	lagOf map[string]string
	// vlansOf is by port or LAG, and gateways by port, LAG or VLAN.
	vlansOf   map[string][]string
	gateways  map[string][]netip.Prefix
	tunnelled bool
	// classesBy saves reading a map again for each port.
	classesBy map[[2]string]*classes
}

func indexRows(db configdb.DB) *rows {
	r := &rows{
		DB: db, ports: configdb.NewPorts(db, nil), lagOf: map[string]string{}, vlansOf: map[string][]string{},
		gateways: map[string][]netip.Prefix{}, classesBy: map[[2]string]*classes{},
	}
	for key := range db {
		first, second := configdb.Part(key, 1), configdb.Part(key, 2)
		switch configdb.Table(key) {
		case "PORTCHANNEL_MEMBER":
			r.lagOf[second] = first
		case "VLAN_MEMBER":
			r.vlansOf[second] = append(r.vlansOf[second], first)
		case "INTERFACE", "PORTCHANNEL_INTERFACE", "VLAN_INTERFACE":
			if prefix, _ := netip.ParsePrefix(second); prefix.Addr().Is4() {
				r.gateways[first] = append(r.gateways[first], prefix)
			}
		case "VXLAN_TUNNEL_MAP":
			r.tunnelled = true
		}
	}
	return r
}

// classes is how a port sorts and pauses traffic. In the agent's maps, a traffic class is also a queue and a priority.
type classes struct {
	of       [64]int // by DSCP
	lossless [8]bool
}

// classesOf returns nil for a port with no PFC.
func (r *rows) classesOf(port string) *classes {
	row := r.DB["PORT_QOS_MAP|"+port]
	key := [2]string{row["dscp_to_tc_map"], row["pfc_enable"]}
	if known := r.classesBy[key]; known != nil || row["pfc_enable"] == "" {
		return known
	}
	c := &classes{}
	for dscp := range c.of {
		c.of[dscp] = number(r.DB["DSCP_TO_TC_MAP|"+row["dscp_to_tc_map"]][strconv.Itoa(dscp)])
	}
	for priority := range strings.SplitSeq(row["pfc_enable"], ",") {
		c.lossless[number(priority)] = true
	}
	r.classesBy[key] = c
	return c
}

// subnet is one that a port leads into.
type subnet struct {
	gateway netip.Prefix
	// vlan is the name of its row, or "" on a routed port. tag is 0 if the port sends none.
	vlan string
	tag  int
}

// subnetsOn returns the untagged IPv4 subnets of a port or LAG, or if it has none, the tagged ones.
func (r *rows) subnetsOn(link string) []subnet {
	var untagged, tagged []subnet
	for _, gateway := range r.gateways[link] {
		untagged = append(untagged, subnet{gateway: gateway})
	}
	for _, vlan := range r.vlansOf[link] {
		for _, gateway := range r.gateways[vlan] {
			if r.DB[configdb.Key("VLAN_MEMBER", vlan, link)]["tagging_mode"] == "tagged" {
				tagged = append(tagged, subnet{gateway, vlan, number(r.DB["VLAN|"+vlan]["vlanid"])})
			} else {
				untagged = append(untagged, subnet{gateway, vlan, 0})
			}
		}
	}
	if untagged != nil {
		return untagged
	}
	return tagged
}

func (r *rows) mtuOf(key string) int { return cmp.Or(number(r.DB[key]["mtu"]), configdb.DefaultMTU) }

// number reads a field that the agent has written. One that is absent is 0.
func number(field string) int {
	n, _ := strconv.Atoi(field)
	return n
}
