package sessions

import (
	"testing"

	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/telemetry"
)

func TestASilentFRRKeepsWhatWasDownAndVouchesForNothing(t *testing.T) {
	w := &Watcher{Routing: frr.Client{Host: sonic.Host(t.TempDir())}}
	w.list.Store(&[]telemetry.BGPSession{{Neighbor: "Ethernet0", Established: true}, {Neighbor: "Ethernet4", State: "Idle"}})
	if got := w.readSessions(t.Context()); len(got) != 1 || got[0].Neighbor != "Ethernet4" {
		t.Errorf("got %+v", got)
	}
}
