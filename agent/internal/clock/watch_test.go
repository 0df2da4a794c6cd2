package clock

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"ucentral-agent/internal/linuxptp"
	"ucentral-agent/ptp"
)

// rig is a boundary clock with hardware time stamps, locked to "a", in virtual time.
type rig struct {
	Watch
	Sample
	config *ptp.Config
	silent bool // no Sync arrives
}

func newRig() *rig {
	return &rig{
		config: &ptp.Config{
			Role: ptp.Boundary, Timestamping: ptp.Hardware, Ports: []string{"up", "down"}, OffsetLimit: 20,
			AnnounceInterval: 2 * time.Second, SyncInterval: time.Second, Files: map[string]string{ptp.PTP4L: "first"},
		},
		Sample: Sample{At: time.Unix(1_800_000_000, 0), LinkUp: func(string) bool { return true }, Reading: linuxptp.Reading{
			Grandmaster: "a", Offset: -20, PathDelay: 200,
			Ports: []linuxptp.Port{{Name: "up", State: linuxptp.Slave, Timestamping: ptp.Hardware}, {Name: "down", State: linuxptp.Master, Timestamping: ptp.Hardware}},
		}},
	}
}

// run returns the last verdict in a few words.
func (r *rig) run(seconds int) string {
	var v Verdict
	for range seconds {
		r.At = r.At.Add(time.Second)
		if !r.silent {
			r.LastSync++
		}
		v = r.Observe(r.config, r.Sample)
	}
	words := ""
	for i, holds := range []bool{v.Failed, v.Settled, v.Locked, v.Offset.Valid} {
		if holds {
			words += []string{"failed ", "settled ", "locked ", "offset "}[i]
		}
	}
	for _, f := range v.Findings {
		words += string(f.Code) + " "
	}
	return fmt.Sprint(words, v.Changes)
}

const healthy = "settled locked offset "

func TestAClockThatIsFarOffIsNotLocked(t *testing.T) {
	r := newRig()
	r.Offset, r.config.OffsetLimit = -37e9, 0
	if got := r.run(30); got != "offset 0" {
		t.Error(got)
	}
}

func TestAClockThatHearsNothingNamesTheMissingTrap(t *testing.T) {
	for _, role := range []string{ptp.Grandmaster, ptp.Boundary} {
		r := newRig()
		r.config.Role, r.Ports[0].State = role, linuxptp.Master
		if v := r.Observe(r.config, r.Sample); strings.Contains(v.Reason, "trap") {
			t.Errorf("a %s that hears others: %s", role, v.Reason)
		}
		r.HeardNothing = true
		if v := r.Observe(r.config, r.Sample); v.Settled || !v.HeardNothing || !strings.Contains(v.Reason, "stock SONiC cannot trap PTP") {
			t.Errorf("a %s: %+v", role, v)
		}
	}
}

func TestTroubles(t *testing.T) {
	for name, c := range map[string]struct {
		strike             func(*rig)
		first, later, last string // after 3 s, 15 s and 2 minutes
	}{
		"at the limit":   {func(*rig) {}, healthy + "0", healthy + "0", healthy + "0"},
		"past the limit": {func(r *rig) { r.Offset = -21 }, healthy + "0", healthy + "ptp-offset 0", healthy + "ptp-offset 0"},
		"no limit":       {func(r *rig) { r.Offset, r.config.OffsetLimit = 1e6, 0 }, healthy + "0", healthy + "0", healthy + "0"},
		"not locked":     {func(r *rig) { r.Ports[0].State = linuxptp.Uncalibrated }, "offset 0", "offset 0", "offset 0"},
		"changed":        {func(r *rig) { r.Grandmaster = "b" }, healthy + "ptp-grandmaster-changed 1", healthy + "ptp-grandmaster-changed 1", healthy + "1"},
		"lost":           {func(r *rig) { r.Ports[0].State = linuxptp.Master }, "0", "ptp-grandmaster-lost 0", "ptp-grandmaster-lost 0"},
		"no Sync":        {func(r *rig) { r.silent = true }, healthy + "0", "ptp-grandmaster-lost 0", "ptp-grandmaster-lost 0"},
		"dead":           {func(r *rig) { r.Unreadable = errors.New("gone") }, "failed 0", "failed ptp-down 0", "failed ptp-down 0"},
		"faulty":         {func(r *rig) { r.Ports[1].State = linuxptp.Faulty }, healthy + "0", healthy + "ptp-port-faulty 0", healthy + "ptp-port-faulty 0"},
		"unplugged": {func(r *rig) {
			r.Ports[1].State, r.LinkUp = linuxptp.Faulty, func(string) bool { return false }
		}, healthy + "0", healthy + "0", healthy + "0"},
		"software in place of hardware": {func(r *rig) { r.Ports[0].Timestamping = ptp.Software }, "failed offset 0", "failed offset ptp-down 0", "failed offset ptp-down 0"},
		"a push to another domain": {func(r *rig) {
			r.config.Files[ptp.PTP4L], r.Grandmaster, r.Offset = "second", "b", 900
		}, healthy + "0", healthy + "0", healthy + "ptp-offset 0"},
	} {
		r := newRig()
		r.run(30)
		c.strike(r)
		if first, later, last := r.run(3), r.run(12), r.run(105); first != c.first || later != c.later || last != c.last {
			t.Errorf("%s: %q, then %q, then %q", name, first, later, last)
		}
	}
}

func TestAFirstElectionIsNoChange(t *testing.T) {
	r := newRig()
	r.run(4)
	r.Grandmaster = "b"
	if said := r.run(30); said != healthy+"0" {
		t.Error(said)
	}
}

func TestAStuckPortEarnsOneRestart(t *testing.T) {
	r := newRig()
	restarts := func(state string, seconds int) (count int) {
		r.Ports[1].State = state
		for range seconds {
			r.At, r.LastSync = r.At.Add(time.Second), r.LastSync+1
			if r.Observe(r.config, r.Sample).Stuck == "down" {
				r.Restarted(r.At)
				count++
			}
		}
		return count
	}
	counts := []int{
		restarts(linuxptp.Faulty, 300), restarts(linuxptp.Master, 60), // a fault from before the agent started
		restarts(linuxptp.Faulty, 5), restarts(linuxptp.Master, 1), restarts(linuxptp.Faulty, 300), // a passing fault, and a lasting one
		restarts(linuxptp.Master, 5), restarts(linuxptp.Faulty, 300), // it was not mended
		restarts(linuxptp.Master, 60), restarts(linuxptp.Faulty, 300), // it was, and is stuck anew
	}
	if fmt.Sprint(counts) != "[0 0 0 0 1 0 0 0 1]" {
		t.Error(counts)
	}
}

func TestASilentPTP4LClearsNoAlarm(t *testing.T) {
	r := newRig()
	r.Offset = 5000
	if before := r.run(30); !strings.Contains(before, string(OffsetHigh)) {
		t.Fatalf("got %q", before)
	}
	r.Unreadable = errors.New("no answer")
	if after := r.run(30); !strings.Contains(after, string(OffsetHigh)) {
		t.Errorf("got %q", after)
	}
}
