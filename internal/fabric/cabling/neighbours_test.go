package cabling

import "testing"

func TestEveryNeighbourOfAPortCounts(t *testing.T) {
	const mac = "06:00:00:00:00:01"
	cable := Cable{Port: "Ethernet0", Peer: "gpu-1", PeerPort: "nic1"}
	firmware, bmc := Neighbour{PortID: mac}, Neighbour{"gpu-1-bmc", mac, "eth0"}
	host := func(name, nic string) Neighbour { return Neighbour{name, mac, nic} }
	for name, c := range map[string]struct {
		heard   []Neighbour
		earlier Neighbour
		want    State
	}{
		"firmware hides the host":        {[]Neighbour{firmware, host("gpu-1", "nic1")}, Neighbour{}, Correct},
		"firmware hides a wrong host":    {[]Neighbour{firmware, host("gpu-2", "nic1")}, Neighbour{}, WrongPeer},
		"a BMC shares the NIC":           {[]Neighbour{bmc, host("gpu-1", "nic1")}, bmc, Correct},
		"a BMC beside a wrong NIC":       {[]Neighbour{bmc, host("gpu-1", "nic2")}, Neighbour{}, WrongRail},
		"only firmware is left":          {[]Neighbour{firmware}, host("gpu-2", "nic1"), WrongPeer},
		"the wrong NIC loses its name":   {[]Neighbour{host("gpu-1", "")}, host("gpu-1", "nic2"), WrongRail},
		"the right host replaces a name": {[]Neighbour{host("gpu-1", "")}, host("gpu-2", "nic1"), Unknown},
	} {
		chosen, _ := cable.Choose(c.heard, c.earlier)
		if v := Check([]Cable{cable}, map[string]Link{cable.Port: {Neighbour: chosen}})[0]; v.State != c.want {
			t.Errorf("%s: %s (%s), want %s", name, v.State, v.Text, c.want)
		}
	}
}
