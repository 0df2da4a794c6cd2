package inband

import (
	"strings"
	"testing"

	"github.com/google/gopacket/layers"
)

func TestGlobalPauseIsDecoded(t *testing.T) {
	for hex, want := range map[string]string{
		"8808 0001 ffff 0000":      "PAUSE pause all priorities for 65535 quanta",
		"8808 0001 0000":           "PAUSE resume all priorities",
		"8100 0064 8808 0001 0010": "PAUSE pause all priorities for 16 quanta",
		"8808 0001 ff":             "EtherType 0x8808",
	} {
		d := describer{decoder: *testDecoder(t, Settings{}), reportPorts: map[uint16]bool{}}
		p := d.describe(1, frame{data: unhex(macs, hex), link: layers.LinkTypeEthernet})
		if got := p.String(); !strings.Contains(got, want) {
			t.Errorf("%s is %q, want %q", hex, got, want)
		}
	}
}
