package roce

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"ucentral-agent/configdb"
)

// onTheWay returns, in front-panel order, the claimed ports and the others that RoCE can pass:
//
//   - those that share a VLAN or LAG with a claimed port;
//   - those that the document routes, by themselves or through a VLAN;
//   - those with someone else's BGP session. A numbered one counts only while it is up, since a factory preset has one on every port.
//
// Ports that are down or marked as lossy are not among the others.
func onTheWay(facts *configdb.Facts, rules []configdb.Rule, claimed map[string]bool, lossy []string) []*configdb.Port {
	n := readNetwork(facts.DB)
	passed := map[string]bool{} // ports, LAGs and VLANs
	for _, rule := range rules {
		for i := 0; !rule.Aside && i < len(rule.Keys); i++ {
			passed[n.routedBy(rule.Keys[i], rule.Set)] = true
		}
	}
	for _, key := range n.neighbours {
		passed[n.linkTo(key, facts.Established)] = true
	}
	for port := range claimed {
		link := cmp.Or(n.lagOf[port], port)
		passed[link] = true
		for _, vlan := range n.vlansOf[link] {
			passed[vlan] = true
		}
	}
	isPassed := func(name string) bool { return passed[name] }
	marked := map[string]bool{}
	for _, port := range lossy {
		marked[port] = true
	}
	return slices.DeleteFunc(slices.Clone(facts.Ports.All), func(port *configdb.Port) bool {
		link := cmp.Or(n.lagOf[port.Name], port.Name)
		reached := passed[link] || slices.ContainsFunc(n.vlansOf[link], isPassed)
		return !claimed[port.Name] && (!reached || !port.Up || marked[port.Name])
	})
}

// network is how a switch's ports hang together.
type network struct {
	db      configdb.DB
	lagOf   map[string]string
	vlansOf map[string][]string // by port or LAG
	// subnets has the port, LAG or VLAN that each is on.
	subnets    map[netip.Prefix]string
	neighbours []string
}

func readNetwork(db configdb.DB) network {
	n := network{db: db, lagOf: map[string]string{}, vlansOf: map[string][]string{}, subnets: map[netip.Prefix]string{}}
	for key := range db {
		switch configdb.Table(key) {
		case "PORTCHANNEL_MEMBER":
			n.lagOf[configdb.Part(key, 2)] = configdb.Part(key, 1)
		case "VLAN_MEMBER":
			link := configdb.Part(key, 2)
			n.vlansOf[link] = append(n.vlansOf[link], configdb.Part(key, 1))
		case "BGP_NEIGHBOR":
			n.neighbours = append(n.neighbours, key)
		case "INTERFACE", "PORTCHANNEL_INTERFACE", "VLAN_INTERFACE", "VLAN_SUB_INTERFACE":
			if prefix, err := netip.ParsePrefix(configdb.Part(key, 2)); err == nil {
				n.subnets[prefix.Masked()], _, _ = strings.Cut(configdb.Part(key, 1), ".")
			}
		}
	}
	return n
}

// routedBy returns the port, LAG or VLAN that one of the document's rows connects to the rest of the fabric, or "".
func (n network) routedBy(key string, row configdb.Fields) string {
	switch name := configdb.Part(key, 1); configdb.Table(key) {
	case "INTERFACE", "PORTCHANNEL_INTERFACE", "VLAN_INTERFACE":
		return name
	case "VXLAN_TUNNEL_MAP":
		return row["vlan"]
	case "VLAN_MEMBER":
		if n.db.Has("VLAN_INTERFACE|" + name) { // someone else may have given it the gateway
			return configdb.Part(key, 2)
		}
	}
	return ""
}

// linkTo returns the port, LAG or VLAN of a neighbour, or "" if it does not count.
func (n network) linkTo(neighbour string, established map[string]bool) string {
	peer := configdb.PeerOf(neighbour)
	address, err := netip.ParseAddr(peer)
	if err != nil {
		return peer
	}
	for bits := address.BitLen(); established[peer] && bits > 0; bits-- {
		if link := n.subnets[netip.PrefixFrom(address, bits).Masked()]; link != "" {
			return link
		}
	}
	return ""
}
