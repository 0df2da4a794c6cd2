package hosts

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/intent"
	"ucentral-agent/internal/fabric/tree"
)

// switches is what the documents make of the ports that RoCE can pass.
type switches struct {
	*intent.Fabric
	// access has the leaf's end of each cable to a server, unless that is marked as lossy.
	access map[*fabric.Cable]access
	// serving has the leaves with such a port.
	serving map[*fabric.Device]bool
	// taken has the switches' own addresses.
	taken map[netip.Addr]bool
	// sorters has the first port with each way to sort traffic.
	sorters []sorter
	// The narrowest ports to servers, and between switches.
	narrowestAccess, narrowestTransit width
	tunnelled                         bool
}

// access is a leaf's port to a server.
type access struct {
	subnet
	classes *classes
	// lag names the port's LAG, if it has one, in the same way on both leaves of an MCLAG pair.
	lag      string
	fastLACP bool
}

type sorter struct {
	classes
	at fabric.Link
}

type width struct {
	mtu int
	at  fabric.End
}

func (w *width) narrow(mtu int, at fabric.End) {
	if w.mtu == 0 || mtu < w.mtu {
		*w = width{mtu, at}
	}
}

// readSwitches holds one switch's rows at a time.
func readSwitches(f *intent.Fabric) *switches {
	all := &switches{Fabric: f, access: map[*fabric.Cable]access{}, serving: map[*fabric.Device]bool{}, taken: map[netip.Addr]bool{}}
	// The leaves come first, since RoCE does not pass the cables of one that serves no NIC.
	upwards := byName(f.Switches)
	slices.SortStableFunc(upwards, func(a, b *fabric.Device) int { return a.Tier() - b.Tier() })
	for _, s := range upwards {
		all.read(s)
	}
	return all
}

func (all *switches) read(s *fabric.Device) {
	document := all.Document(s)
	own := document.Object("third-party", "fabric")
	if slices.ContainsFunc(own.Entries("roce"), func(entry tree.Object) bool { return tree.Word(entry.Get("adopt")) == "true" }) {
		switchProblem(all.Fabric, s, "%s adopts its own QoS maps, so the intent does not say which DSCP is lossless; remove adopt from its roce entries", s.Name)
		return
	}
	db, err := intent.Rows(document)
	if err != nil {
		switchProblem(all.Fabric, s, "%s would refuse its document: %v", s.Name, err)
		return
	}
	r := indexRows(db)
	domain := readMCLAG(own)
	all.reserve(r, domain)
	all.tunnelled = all.tunnelled || r.tunnelled

	links, lossy := s.Links(), tree.Words(own.Get("lossy-ports"))
	for _, l := range links {
		if l.Far.Device.Role == fabric.Server && !slices.Contains(lossy, l.Near.Port) {
			all.serving[s] = true
			all.readAccess(r, domain, l)
		}
	}
	for _, l := range links {
		if all.carries(s) && all.carries(l.Far.Device) {
			all.readTransit(r, l)
		}
	}
}

// carries reports whether RoCE passes a switch.
func (all *switches) carries(d *fabric.Device) bool { return d.Tier() > 1 || all.serving[d] }

func (all *switches) reserve(r *rows, domain mclagDomain) {
	for _, gateways := range r.gateways {
		for _, gateway := range gateways {
			all.taken[gateway.Addr()] = true
		}
	}
	for _, address := range domain.pair {
		all.taken[address] = true
	}
}

// readClasses returns nil, with a problem, for a port that is not lossless.
func (all *switches) readClasses(r *rows, l fabric.Link, advice string) *classes {
	var c *classes
	if port := r.ports.Lookup(l.Near.Port); port != nil {
		c = r.classesOf(port.Name)
	}
	if c == nil {
		cableProblem(all.Fabric, fabric.Mismatch, l, "%s is not lossless, so RoCE would be dropped on its way to %s; %s", l.Near, l.Far, advice)
		return nil
	}
	if !slices.ContainsFunc(all.sorters, func(known sorter) bool { return known.classes == *c }) {
		all.sorters = append(all.sorters, sorter{*c, l})
	}
	return c
}

func (all *switches) readTransit(r *rows, l fabric.Link) {
	port := r.ports.Lookup(l.Near.Port)
	if port != nil && !port.Up {
		return
	}
	c := all.readClasses(r, l, "put it in a roce entry, and not in lossy-ports")
	if c != nil {
		all.narrowestTransit.narrow(port.MTU, l.Near)
	}
}

func (all *switches) readAccess(r *rows, domain mclagDomain, l fabric.Link) {
	c := all.readClasses(r, l, "put it in a roce entry, or in lossy-ports if that NIC carries no RoCE")
	if c == nil {
		return
	}
	port := r.ports.Lookup(l.Near.Port)
	lag := r.lagOf[port.Name]
	found, err := chooseSubnet(r.subnetsOn(cmp.Or(lag, port.Name)), l.Near.Device)
	if err != nil {
		cableProblem(all.Fabric, fabric.Addressing, l, "%s can have no address: %s %v", l.Far, l.Near, err)
		return
	}
	all.narrowestAccess.narrow(port.MTU, l.Near)
	if found.vlan != "" {
		all.narrowestAccess.narrow(r.mtuOf("VLAN|"+found.vlan), fabric.End{Device: l.Near.Device, Port: found.vlan})
	}
	all.access[l.Cable] = access{found, c, domain.describe(lag, l.Near.Device), r.DB["PORTCHANNEL|"+lag]["fast_rate"] == "true"}
}

// chooseSubnet takes the only subnet, or of several the inventory's.
func chooseSubnet(subnets []subnet, leaf *fabric.Device) (subnet, error) {
	for _, s := range subnets {
		if s.gateway == leaf.Gateway || len(subnets) == 1 {
			return s, nil
		}
	}
	if len(subnets) == 0 {
		return subnet{}, errNoGateway
	}
	return subnet{}, fmt.Errorf("is in %d subnets, and the inventory's gateway %s is in none of them", len(subnets), leaf.Gateway)
}

var errNoGateway = errors.New("has no IPv4 address, and is in no VLAN that has one")
