package inband

import (
	"fmt"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
)

// The GRE protocol types of mirror sessions (Linux include/net/erspan.h; sonic-swss orchagent/mirrororch.cpp).
const (
	greERSPAN  = 0x88be // types I and II
	greERSPAN3 = 0x22eb
	greNVIDIA  = 0x8949

	maxMirrors = 3 // a mirror's own packets can be mirrored again
)

// mirrored is a frame that a mirror session sent, without the session's headers.
type mirrored struct {
	from, to      string
	encapsulation string
	session       *uint16
	frame         frame
}

// unwrapMirror looks for a mirror session's GRE header among a packet's layers.
func (d *decoder) unwrapMirror(decoded gopacket.Packet) (mirrored, bool) {
	var outer gopacket.Flow
	for _, layer := range decoded.Layers() {
		switch layer := layer.(type) {
		case gopacket.NetworkLayer:
			outer = layer.NetworkFlow()
		case *layers.GRE:
			if m, found := d.mirrorIn(layer); found {
				m.from, m.to = outer.Src().String(), outer.Dst().String()
				return m, true
			}
		}
	}
	return mirrored{}, false
}

// mirrorIn goes by the content as well as the type: a session's gre_type may be any number, and the ASIC chooses the header.
func (d *decoder) mirrorIn(gre *layers.GRE) (mirrored, bool) {
	kind, b := uint16(gre.Protocol), gre.Payload
	isTunnel := kind == etherIPv4 || kind == etherIPv6 || kind == etherBridging && gre.KeyPresent
	if isTunnel {
		return mirrored{}, false
	}
	plain := mirrored{encapsulation: fmt.Sprintf("GRE 0x%04x", kind), frame: ethernetAt(b, 0)}
	// sonic-mgmt's tests/everflow expect 22 bytes before the frame on Spectrum, and 12 on some other ASICs.
	nvidia, padded := plain, plain
	nvidia.frame, padded.frame = ethernetAt(b, 22), ethernetAt(b, 12)

	var usual *mirrored
	switch {
	case kind == greERSPAN3, kind == greERSPAN && gre.SeqPresent:
		usual = erspan(b)
	case kind == greERSPAN:
		usual = &mirrored{encapsulation: "ERSPAN I", frame: plain.frame}
	case kind == greNVIDIA:
		usual = &nvidia
	case kind == etherBridging:
		usual = &plain
	case len(b) >= 4 && d.header(b[0]>>4, b[4:], 4*int(b[1]), &report{}): // INT over GRE
		return mirrored{}, false
	}
	for _, m := range []*mirrored{usual, &plain, erspan(b), &nvidia, &padded} {
		if m != nil && isFamiliar(m.frame) {
			return *m, true
		}
	}
	if usual == nil {
		return mirrored{}, false
	}
	return *usual, true
}

func ethernetAt(b []byte, offset int) frame {
	return frame{data: skip(b, offset), link: layers.LinkTypeEthernet}
}

// erspan reads the header of type II or III, or returns nil.
func erspan(b []byte) *mirrored {
	const hasSubheader, frameTypeIP = 1, 2
	switch {
	case len(b) >= 8 && b[0]>>4 == 1:
		return &mirrored{encapsulation: "ERSPAN II", session: new(be16(b[2:]) & 0x3ff), frame: ethernetAt(b, 8)}
	case len(b) >= 12 && b[0]>>4 == 2:
		m := &mirrored{encapsulation: "ERSPAN III", session: new(be16(b[2:]) & 0x3ff), frame: ethernetAt(b, 12)}
		if b[11]&hasSubheader != 0 {
			m.frame = ethernetAt(b, 20)
		}
		if b[10]>>2&0x1f == frameTypeIP {
			m.frame.link = layers.LinkTypeRaw
		}
		return m
	}
	return nil
}

// isFamiliar reports whether a frame starts like one that a fabric carries.
func isFamiliar(f frame) bool {
	const etherARP, etherSlow = 0x0806, 0x8809
	etherType, payload, err := stripLink(f)
	if err != nil || len(payload) == 0 {
		return false
	}
	switch etherType {
	case etherIPv4:
		return payload[0]>>4 == 4
	case etherIPv6:
		return payload[0]>>4 == 6
	case etherControl, etherPTP, etherARP, etherSlow, uint16(layers.EthernetTypeLinkLayerDiscovery):
		return true
	}
	return false
}
