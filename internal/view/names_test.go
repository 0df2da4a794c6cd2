package view

import (
	"fmt"
	"strings"
	"testing"

	"ucentral-agent/telemetry"
)

func TestACommandsWordWithTwoReadings(t *testing.T) {
	s := &telemetry.Snapshot{Inventory: &telemetry.Inventory{}}
	for i, alias := range []string{"Ethernet4", "Ethernet1", "twin", "twin"} {
		s.Ports = append(s.Ports, telemetry.Port{Name: fmt.Sprint("Ethernet", 4*i), Object: telemetry.Object{Row: i}})
		s.Links = append(s.Links, telemetry.Link{Alias: alias})
	}
	for words, want := range map[string]string{
		"ethernet4":           "Ethernet4",
		"Ethernet4 Ethernet0": "Ethernet4Ethernet0",
		"Ethernet1":           "Ethernet4",
		"Ethernet4 Ethernet1": `"Ethernet4" can mean Ethernet4 by name, or Ethernet0 by alias; use only names`,
		"twin":                `"twin" is the alias of both Ethernet8 and Ethernet12; use a name`,
	} {
		ports, err := Find(s, strings.Fields(words)...)
		got := ""
		for _, port := range ports {
			got += port.Name
		}
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s gives %s, want %s", words, got, want)
		}
	}
}
