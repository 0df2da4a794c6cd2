package inband

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/google/gopacket/layers"
)

func describeFrame(t *testing.T, data []byte) Packet {
	d := describer{decoder: *testDecoder(t, Settings{}), reportPorts: map[uint16]bool{}}
	return d.describe(1, frame{data: data, link: layers.LinkTypeEthernet})
}

func inGRE(header string, inner []byte) []byte {
	return append(unhex(macs, "0800", outerHeader(protocolGRE), header), inner...)
}

func TestMirroredFramesReadAsTheyDoBare(t *testing.T) {
	padding := strings.Repeat("00", 22)
	for header, want := range map[string]string{
		"0000 88be":                                                      "ERSPAN I",
		"1000 88be 00000001 10000007 00000000":                           "ERSPAN II, session 7",
		"1000 22eb 00000001 20000007 00000000 00000000":                  "ERSPAN III, session 7",
		"0000 22eb          20000007 00000000 00000001 0c00000000000000": "ERSPAN III, session 7",
		"0000 8949" + padding:                                            "GRE 0x8949",
		"0000 88be" + padding:                                            "GRE 0x88be",
		"0000 22eb" + padding[:24]:                                       "GRE 0x22eb",
		"0000 6558":                                                      "GRE 0x6558",
		"0000 1234":                                                      "GRE 0x1234",
	} {
		for _, inner := range append(mixedFrames()[:5], unhex(macs, "88f7 0b02", strings.Repeat("00", 62))) {
			got, bare := describeFrame(t, inGRE(header, inner)), describeFrame(t, inner)
			if text := got.String(); !strings.Contains(text, "mirrored by 192.168.1.1 to 192.168.2.2, "+want) {
				t.Errorf("%s: %s", header, text)
			}
			got.MirroredBy, got.MirroredTo, got.MirrorEncapsulation, got.MirrorSession = "", "", "", nil
			if !reflect.DeepEqual(got, bare) {
				t.Errorf("behind %s:\n%s\nbare:\n%s", header, got, bare)
			}
		}
	}
}

func TestMirrorsOfOtherShapes(t *testing.T) {
	cnp := udpFrame(portRoCE, unhex("8100ffff 400000d2 00000000"))
	overIPv6 := fmt.Sprintf("8100 0064 86dd 60000000 %04x 2f40 fd%030x fd%030x 0000 88be", 4+len(cnp), 1, 2)
	for _, c := range []struct {
		frame        []byte
		protocol, by string
	}{
		{append(unhex(macs, overIPv6), cnp...), "CNP", "fd00::1"},
		{inGRE("0000 22eb 20000007 00000000 00000800", cnp[14:]), "CNP", "192.168.1.1"},
		{inGRE("0000 88be", inGRE("0000 88be", cnp)), "CNP", "192.168.1.1"},
		{inGRE("0000 88be", cnp[:9]), "unknown", "192.168.1.1"},
		{inGRE("0000 0800", cnp[14:]), "CNP", ""},
		{inGRE("2000 6558 00000100", cnp), "CNP", ""},
		{inGRE("0000 88b5 38036558"+mxHeader, cnp), "INT-MX", ""},
	} {
		if p := describeFrame(t, c.frame); p.Protocol != c.protocol || p.MirroredBy != c.by {
			t.Errorf("%x is %s", c.frame, p)
		}
	}
}
