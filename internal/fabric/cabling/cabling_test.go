package cabling

import (
	"maps"
	"strings"
	"testing"
)

func TestVerdicts(t *testing.T) {
	cables := []Cable{
		{Port: "Ethernet0", Peer: "spine-1", PeerPort: "Ethernet8", PeerAlias: "etp3", ToSwitch: true},
		{Port: "Ethernet4", Peer: "spine-2", PeerPort: "etp1", ToSwitch: true},
		{Port: "Ethernet8", Peer: "gpu-1", PeerPort: "nic1", Lossless: []int{3, 4}},
		{Port: "Ethernet12", Peer: "gpu-2", PeerPort: "nic1", Lossless: []int{3, 4}},
	}
	hears := func(system, id, description string, pfc ...int) Link {
		return Link{Neighbour: Neighbour{system, id, description}, PFC: pfc}
	}
	const mac = "06:00:00:00:00:01"
	type links = map[string]Link
	right := links{
		"Ethernet0": hears("spine-1", "etp3", "Ethernet8"), "Ethernet4": hears("spine-2", "etp1", "Ethernet0"),
		"Ethernet8": hears("gpu-1", mac, "nic1"), "Ethernet12": hears("gpu-2", "nic1", ""),
	}
	for name, c := range map[string]struct {
		changed links
		state   State
		text    string
	}{
		"domain and case":      {links{"Ethernet8": hears("GPU-1.example.net", mac, "NIC1")}, Correct, ""},
		"alias alone":          {links{"Ethernet0": hears("spine-1", "etp3", "uplink to leaf-1 Ethernet0")}, Correct, ""},
		"another platform":     {links{"Ethernet0": hears("spine-1", "etp2", Describe("Ethernet8", "leaf-1", "Ethernet0"))}, Correct, ""},
		"our alias, not their": {links{"Ethernet0": hears("spine-1", "etp3", "Ethernet16")}, WrongPort, "leads to spine-1 Ethernet16, not to spine-1 Ethernet8"},
		"swap at the far end":  {links{"Ethernet0": hears("spine-1", "etp4", Describe("Ethernet12", "leaf-2", "etp1"))}, WrongPort, "planned for leaf-2 etp1"},
		"wrong alias":          {links{"Ethernet4": hears("spine-2", "etp11", "Ethernet40")}, WrongPort, "spine-2 etp11"},
		"silence":              {links{"Ethernet0": {}}, Unknown, "no LLDP neighbour"},
		"stale entry":          {links{"Ethernet0": {Down: true, Neighbour: right["Ethernet0"].Neighbour}}, Unknown, "down"},
		"factory name":         {links{"Ethernet0": hears("sonic", "etp3", "")}, Unknown, "no name"},
		"NIC firmware":         {links{"Ethernet8": hears("", mac, "")}, Unknown, "no name"},
		"other port names":     {links{"Ethernet8": hears("gpu-1", mac, "enp5s0f0")}, Unknown, "right peer"},
		"longer name":          {links{"Ethernet8": hears("gpu-10", mac, "nic1")}, WrongPeer, "gpu-10 nic1"},
		"swapped uplinks":      {links{"Ethernet0": right["Ethernet4"], "Ethernet4": right["Ethernet0"]}, Swapped, "are swapped"},
		"swapped servers":      {links{"Ethernet8": right["Ethernet12"], "Ethernet12": right["Ethernet8"]}, Swapped, "are swapped"},
		"server and uplink":    {links{"Ethernet8": right["Ethernet0"], "Ethernet0": right["Ethernet8"]}, Swapped, "are swapped"},
		"moved":                {links{"Ethernet8": right["Ethernet12"]}, WrongPeer, "belongs in Ethernet12"},
		"wrong rail":           {links{"Ethernet8": hears("gpu-1", mac, "nic2")}, WrongRail, "gpu-1 nic2 is on the wrong rail"},
		"fewer priorities":     {links{"Ethernet8": hears("gpu-1", mac, "nic1", 3)}, Correct, ""},
		"other priority":       {links{"Ethernet8": hears("gpu-1", mac, "nic1", 3, 5)}, PFCMismatch, "PFC on priority 3 and 5, but the switch is lossless on priority 3 and 4"},
		"PFC off":              {links{"Ethernet8": {PFC: []int{}}}, PFCMismatch, "the NIC on Ethernet8 advertises PFC on no priority"},
	} {
		now := maps.Clone(right)
		maps.Copy(now, c.changed)
		for _, v := range Check(cables, now) {
			state, text := c.state, c.text
			if _, changed := c.changed[v.Port]; !changed {
				state, text = Correct, ""
			}
			if v.State != state || !strings.Contains(v.Text, text) {
				t.Errorf("%s: %s is %s (%s), want %s (%s)", name, v.Port, v.State, v.Text, state, text)
			}
		}
	}
}
