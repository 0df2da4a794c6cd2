package inband

import (
	"fmt"
	"net"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
)

// LLDP describes an LLDP frame and its DCBX (IEEE 802.1Qaz) TLVs.
type LLDP struct {
	ChassisID       string        `json:"chassis-id"`
	PortID          string        `json:"port-id"`
	TTL             uint16        `json:"ttl-s"`
	SystemName      string        `json:"system-name,omitempty"`
	PortDescription string        `json:"port-description,omitempty"`
	PFC             *PFCConfig    `json:"dcbx-pfc,omitempty"`
	ETS             *ETS          `json:"dcbx-ets,omitempty"`
	RecommendedETS  *ETS          `json:"dcbx-ets-recommendation,omitempty"`
	Applications    []Application `json:"dcbx-applications,omitempty"`
}

// PFCConfig is the PFC that a neighbour announces.
type PFCConfig struct {
	Willing    bool  `json:"willing"`
	Capability uint8 `json:"capability"` // how many classes can be lossless
	Priorities []int `json:"priorities"`
}

// ETS is a neighbour's scheduling of traffic classes.
type ETS struct {
	Willing          bool     `json:"willing"`
	ClassOfPriority  [8]uint8 `json:"class-of-priority"`
	BandwidthPercent [8]uint8 `json:"bandwidth-percent"`
	Algorithm        [8]uint8 `json:"algorithm"`
}

// Application assigns a priority to a protocol.
type Application struct {
	Priority uint8  `json:"priority"`
	Selector string `json:"selector"`
	Protocol uint16 `json:"protocol"`
}

func describeLLDP(decoded gopacket.Packet) (*LLDP, error) {
	var err error
	if failure := decoded.ErrorLayer(); failure != nil {
		err = failure.Error()
	}
	frame, _ := decoded.Layer(layers.LayerTypeLinkLayerDiscovery).(*layers.LinkLayerDiscovery)
	info, _ := decoded.Layer(layers.LayerTypeLinkLayerDiscoveryInfo).(*layers.LinkLayerDiscoveryInfo)
	if frame == nil || info == nil {
		return nil, err
	}
	chassis, port := frame.ChassisID, frame.PortID
	l := &LLDP{
		ChassisID: identifier(chassis.ID, chassis.Subtype == layers.LLDPChassisIDSubTypeMACAddr, chassis.Subtype == layers.LLDPChassisIDSubTypeNetworkAddr),
		PortID:    identifier(port.ID, port.Subtype == layers.LLDPPortIDSubtypeMACAddr, port.Subtype == layers.LLDPPortIDSubtypeNetworkAddr),
		TTL:       frame.TTL, SystemName: info.SysName, PortDescription: info.PortDescription,
	}
	for _, tlv := range info.OrgTLVs {
		if tlv.OUI == layers.IEEEOUI8021 && !l.readDCBX(tlv.SubType, tlv.Info) {
			err = fmt.Errorf("DCBX TLV %d is too short at %d bytes", tlv.SubType, len(tlv.Info))
		}
	}
	return l, err
}

func identifier(id []byte, isMAC, isAddress bool) string {
	switch {
	case isMAC:
		return net.HardwareAddr(id).String()
	case isAddress:
		return net.IP(id[1:]).String() // after the address family
	}
	return string(id)
}

// readDCBX follows IEEE 802.1Q, D.2.8 to D.2.11. It reports false if the TLV is too short.
func (l *LLDP) readDCBX(subtype uint8, b []byte) bool {
	const etsConfiguration, etsRecommendation, pfcConfiguration, applicationPriority, willing = 9, 10, 11, 12, 0x80
	switch subtype {
	case etsConfiguration, etsRecommendation:
		if len(b) < 21 {
			return false
		}
		ets := &ETS{BandwidthPercent: [8]uint8(b[5:]), Algorithm: [8]uint8(b[13:])}
		for priority := range ets.ClassOfPriority {
			ets.ClassOfPriority[priority] = uint8(be32(b[1:]) >> (28 - 4*priority) & 0xf)
		}
		if subtype == etsConfiguration {
			l.ETS, ets.Willing = ets, b[0]&willing != 0
		} else {
			l.RecommendedETS = ets
		}
	case pfcConfiguration:
		if len(b) < 2 {
			return false
		}
		l.PFC = &PFCConfig{Willing: b[0]&willing != 0, Capability: b[0] & 0xf, Priorities: priorities(b[1])}
	case applicationPriority:
		selectors := [8]string{"reserved", "ethertype", "tcp-port", "udp-port", "port", "dscp", "reserved", "reserved"}
		for b = skip(b, 1); len(b) >= 3; b = b[3:] {
			l.Applications = append(l.Applications, Application{Priority: b[0] >> 5, Selector: selectors[b[0]&7], Protocol: be16(b[1:])})
		}
	}
	return true
}
