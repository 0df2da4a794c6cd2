package paths

import (
	"errors"
	"testing"

	"ucentral-agent/internal/bgp/frr"
	"ucentral-agent/internal/sonic"
)

func TestFRRGetsNoCommandWhileRowsChange(t *testing.T) {
	for _, now := range []Intent{{}, {Writing: true}, {Commit: "a later one"}} {
		m := New(Options{FRR: frr.Client{Host: sonic.Host(t.TempDir())}, Intent: func() Intent { return now }})
		err := m.configure(t.Context(), []frr.Step{{"route-map UC_PORT_Ethernet0_OUT permit 1000"}})
		_, ranVtysh := errors.AsType[*sonic.MissingError](err)
		if ranVtysh != (!now.Writing && now.Commit == nil) {
			t.Errorf("%+v: %v", now, err)
		}
	}
}
