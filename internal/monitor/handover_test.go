package monitor

import (
	"path/filepath"
	"slices"
	"testing"

	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/switchtest"
	"ucentral-agent/internal/testenv"
)

// restart replaces the monitor, as a new agent does.
func (r *rig) restart() {
	options := r.monitor.options
	options.Handover = filepath.Join(r.Root, "findings.json")
	r.monitor = New(options)
	r.t.Cleanup(r.monitor.collector.Close)
}

func TestAStandingFaultOutlastsARestart(t *testing.T) {
	for code, inject := range map[explain.Code]func(*rig){
		explain.LinkDown:       func(r *rig) { r.setLink("Ethernet8", "down") },
		explain.PFCStorm:       func(r *rig) { r.pausedByNeighbor("Ethernet8", 1) },
		explain.PSUFailed:      func(r *rig) { r.Write(switchtest.State, "PSU_INFO|PSU 1", "presence", "false") },
		explain.OpticDegrading: func(r *rig) { r.Write(switchtest.State, "TRANSCEIVER_DOM_SENSOR|Ethernet8", "rx1power", -4) },
	} {
		t.Run(string(code), func(t *testing.T) {
			r := newRig(t)
			r.restart()
			r.run(12)
			inject(r)
			r.run(25)
			before := r.monitor.Alarms().Active
			r.restart()
			r.run(3)
			after := r.monitor.Alarms().Active
			if len(before) != 1 || len(after) != 1 || after[0].Code != code || after[0].ID != before[0].ID || !after[0].Raised.Equal(before[0].Raised) {
				t.Errorf("before the restart %+v, and after it %+v", before, after)
			}
		})
	}
}

func TestAFaultThatEndsDuringARestartIsCleared(t *testing.T) {
	r := newRig(t)
	r.restart()
	r.run(3)
	r.setLink("Ethernet8", "down")
	r.run(15)
	r.heal()
	r.restart()
	r.run(65)
	if len(r.announced) != 2 || r.announced[1].ID != r.announced[0].ID || r.announced[1].Cleared.IsZero() {
		t.Errorf("announced %+v", r.announced)
	}
}

func TestACabledLinkThatNeverComesUpIsDown(t *testing.T) {
	r := newRig(t)
	r.setLink("Ethernet4", "down")
	r.setLink("Ethernet8", "down")
	r.monitor.options.Cabled = func(port string) bool { return port == "Ethernet8" }
	testenv.WriteFile(t, filepath.Join(r.Root, "findings.json"), `{"ports": [`, 0o600)
	r.restart()
	r.run(100)
	if len(r.announced) > 0 {
		t.Errorf("while it may still be training: %+v", r.announced)
	}
	r.run(25)
	if standing := r.monitor.Standing(explain.LinkDown); !slices.Equal(standing, []string{"Ethernet8"}) || r.monitor.Turns() != 1 {
		t.Errorf("down are %v, after %d turns", standing, r.monitor.Turns())
	}
}
