package hosts

import (
	"cmp"
	"math/bits"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/fabric"
)

// Traffic is what all servers must agree on.
type Traffic struct {
	DSCP int `json:"dscp"`
	// ToS is the whole byte, which most programs take: the DSCP, and the two bits that say ECN-capable (RFC 3168).
	ToS     int `json:"tos"`
	CNPDSCP int `json:"cnp-dscp"`
	MTU     int `json:"mtu"`
}

const (
	usualDSCP    = 26
	usualCNPDSCP = 48
	usualMTU     = 9000
	// firstStrict is the lower of the two classes that the agent serves before all others.
	firstStrict = 6
	vxlanBytes  = 50
	// fullRoCEMTU is about what a link needs for RoCE's largest payload, 4096 bytes, and its headers.
	fullRoCEMTU = 4200
)

func (p *Plan) chooseTraffic(all *switches) {
	if len(all.access) == 0 {
		p.fabric.Report(fabric.Shape, p.fabric.Intent.Topology, 0, "no server is cabled to a lossless port, so there is nothing to write")
		return
	}
	p.DSCP = all.chooseDSCP(usualDSCP, "is lossless", func(c classes, class int) bool { return c.lossless[class] })
	p.ToS = p.DSCP<<2 | 2
	p.CNPDSCP = all.chooseDSCP(usualCNPDSCP, "is in class 6 or 7, as CNPs need,", func(_ classes, class int) bool { return class >= firstStrict })

	// RoCE is never fragmented and learns no path MTU, so every server keeps to the narrowest port.
	narrowest, transit := all.narrowestAccess, all.narrowestTransit
	if all.tunnelled {
		transit.mtu -= vxlanBytes
	}
	if transit.mtu > 0 {
		narrowest.narrow(transit.mtu, transit.at)
	}
	p.MTU = min(narrowest.mtu, usualMTU)
	if p.MTU < fullRoCEMTU {
		p.note("%s limits every server to an MTU of %d; RoCE's largest packets need %d", narrowest.at, p.MTU, fullRoCEMTU)
	}
}

// chooseDSCP returns one that suits every port: the usual one, or else the lowest that a dscp-map has moved, or else the lowest.
func (all *switches) chooseDSCP(usual int, quality string, suits func(c classes, class int) bool) int {
	common, moved := ^uint64(0), uint64(0)
	for i, s := range all.sorters {
		var here uint64
		for dscp, class := range s.of {
			if suits(s.classes, class) {
				here |= 1 << dscp
			}
			if class != dscp/8 {
				moved |= 1 << dscp
			}
		}
		switch {
		case here == 0:
			cableProblem(all.Fabric, fabric.Mismatch, s.at, "no DSCP %s on %s; change its dscp-map", quality, s.at.Near)
			return 0
		case common&here == 0:
			cableProblem(all.Fabric, fabric.Mismatch, s.at, "no DSCP %s on %s and also on %s, and a server has one for all its NICs; "+
				"give them the same lossless-queues and dscp-map", quality, s.at.Near, portsOf(all.sorters[:i]))
			return 0
		}
		common &= here
	}
	return bits.TrailingZeros64(cmp.Or(common&(1<<usual), common&moved, common))
}

func portsOf(sorters []sorter) string {
	var ports []string
	for _, s := range sorters {
		ports = append(ports, s.at.Near.String())
	}
	return configdb.Brief(ports)
}
