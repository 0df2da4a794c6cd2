package intent

import (
	"fmt"
	"net/netip"

	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/tree"
)

// subnet is one of a leaf's VLANs. line is that of the piece which gives it, or 0.
type subnet struct {
	prefix netip.Prefix
	on     *fabric.Device
	line   int
}

// subnetChecker repeats the inventory's rule that no two leaves have one subnet, for those that pieces give.
type subnetChecker struct {
	*Fabric
	of map[*fabric.Device][]subnet
}

func newSubnetChecker(f *Fabric) subnetChecker {
	c := subnetChecker{f, map[*fabric.Device][]subnet{}}
	for _, s := range f.Switches {
		if s.Gateway.IsValid() {
			c.of[s] = []subnet{{prefix: s.Gateway.Masked(), on: s}}
		}
	}
	return c
}

func (c subnetChecker) add(s *fabric.Device, document tree.Object) {
	if !c.Intent.Options.Style.Routed {
		delete(c.of, s) // the document says whether it still has it
	}
	if own := document.Object("third-party", "fabric"); own.Get("evpn") != nil || own.Get("mclag") != nil {
		return // these stretch a subnet on purpose
	}
	for _, entry := range document.Entries("interfaces") {
		for _, given := range entry.Entries("ipv4", "subnet") {
			prefix, err := netip.ParsePrefix(tree.Word(given.Get("prefix")))
			if line := given.Find("prefix").Line; err == nil && (entry.Get("vlan") != nil || prefix.Bits() < 30) {
				c.of[s] = append(c.of[s], subnet{prefix.Masked(), s, line})
			}
		}
	}
}

func (c subnetChecker) check() {
	var all []subnet
	for _, s := range c.Switches {
		all = append(all, c.of[s]...)
	}
	for outer, next := range fabric.Overlaps(all, func(s subnet) netip.Prefix { return s.prefix }) {
		if outer.on != next.on {
			c.Report(fabric.Addressing, c.Intent.File, max(outer.line, next.line),
				fmt.Sprintf("the subnet %s of %s overlaps %s of %s", next.prefix, next.on.Name, outer.prefix, outer.on.Name))
		}
	}
}
