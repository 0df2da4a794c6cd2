package inband

import (
	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
)

// DecodeLLDP describes the payload of an LLDP frame. It returns nil for one that is malformed.
func DecodeLLDP(payload []byte) *LLDP {
	lldp, err := describeLLDP(gopacket.NewPacket(payload, layers.LayerTypeLinkLayerDiscovery, gopacket.NoCopy))
	if err != nil {
		return nil
	}
	return lldp
}
