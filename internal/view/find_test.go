package view

import (
	"testing"

	"ucentral-agent/telemetry"
)

func TestANameWinsOverAnAliasInAnyLetterCase(t *testing.T) {
	s := &telemetry.Snapshot{
		Inventory: &telemetry.Inventory{Ports: []telemetry.Port{{Name: "Ethernet0"}, {Name: "Ethernet1", Object: telemetry.Object{Row: 1}}}},
		Links:     []telemetry.Link{{Alias: "Ethernet1"}, {Alias: "Ethernet2"}},
	}
	for _, word := range []string{"ethernet1", "ETHERNET2"} {
		if ports, err := Find(s, word); err != nil || ports[0].Name != "Ethernet1" {
			t.Errorf("%s is %+v, %v", word, ports, err)
		}
	}
}
