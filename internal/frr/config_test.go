package frr

import (
	"strings"
	"testing"
)

const twoInstances = `vrf VrfBlue
 vni 50002
exit-vrf
!
router bgp 65101
 neighbor SPINES bfd
 !
 address-family l2vpn evpn
  neighbor SPINES activate
 exit-address-family
exit
router bgp 65101 vrf VrfBlue
 bgp router-id 10.1.0.11
exit
`

func TestALineCountsOnlyInItsPlace(t *testing.T) {
	config := parseConfig(twoInstances)
	for line, wanted := range map[Line]bool{
		{Instance("default"), "", "neighbor SPINES bfd"}:                          true,
		{Instance("default"), Family("l2vpn_evpn"), "neighbor SPINES activate"}:   true,
		{Instance("default"), Family("ipv4_unicast"), "neighbor SPINES activate"}: false,
		{Instance("VrfBlue"), "", "bgp router-id 10.1.0.11"}:                      true,
		{Instance("default"), "", "bgp router-id 10.1.0.11"}:                      false,
		{"", "", "router bgp 65101"}:                                              true,
	} {
		if config[line] != wanted {
			t.Errorf("%+v: found %t", line, config[line])
		}
	}
	if !config.HasVNI("VrfBlue", "50002") || config.HasVNI("VrfRed", "50002") {
		t.Error("the VNI is not VrfBlue's alone")
	}
}

func FuzzConfig(f *testing.F) {
	f.Add(twoInstances)
	f.Fuzz(func(t *testing.T, text string) {
		if lines := len(parseConfig(text)); lines > strings.Count(text, "\n")+1 {
			t.Errorf("%d lines", lines)
		}
	})
}
