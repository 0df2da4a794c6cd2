package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/lab"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/testenv"
)

// smallLab is the scenarios' fabric, configured, with quick queue counters and quick alarms.
type smallLab struct {
	*lab.Lab
	t *testing.T
}

func startSmallLab(t *testing.T) smallLab {
	needRoot(t)
	dir := must(os.MkdirTemp("", "lab"))(t)
	t.Cleanup(func() { _ = lab.Down(context.Background(), dir) })
	up := exec.Command(filepath.Join(binDir, "ucentral-lab"), "--dir", dir, "up", "--ports", fewPorts, "--inventory", "testdata/fabric/inventory.csv",
		"--topology", "testdata/fabric/topology.csv", "--agent-setting", "alarm-clear-after: 3s")
	if output, err := up.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	l := smallLab{must(lab.Open(dir))(t), t}
	for _, s := range l.Fabric.Switches {
		document := strings.Replace(string(testenv.ReadFile(t, "testdata/fabric/"+s.Name+".json")),
			`"version": 1,`, `"version": 1, "telemetry": {"poll-interval-ms": {"queues": 2000}},`, 1)
		if reply := must(l.Push(t.Context(), s.Name, []byte(document)))(t); reply.Status.Error != 0 {
			t.Fatal(reply.Status)
		}
	}
	l.await(func() error { return l.ping("-c", "1", "-W", "0.3").Run() })
	return l
}

func (l smallLab) ping(flags ...string) *exec.Cmd {
	return must(l.Command(l.t.Context(), "gpu/nic1", append([]string{"ping", "-q", "10.10.2.2"}, flags...)...))(l.t)
}

// await repeats a check until it passes. The deadline only ends a hung test.
func (l smallLab) await(holds func() error) {
	l.t.Helper()
	deadline := time.Now().Add(90 * time.Second)
	for {
		start := time.Now()
		err := holds()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			l.t.Fatal(err)
		}
		rest(start)
	}
}

func (l smallLab) inject(incident string, args ...string) {
	check(l.t, l.Inject(l.t.Context(), incident, args...))
}

func (l smallLab) alarms(name string) []sentAlarm {
	return sentAlarms(l.t, must(l.Notifications(l.t.Context(), name, "alarm"))(l.t))
}

func askSwitch[T any](l smallLab, name, operation string) T {
	return must(api.Call[T](l.t.Context(), sonic.Host(l.Root(name)), operation, api.Order{}))(l.t)
}

type playedIncident struct {
	name, on, part string
	code           explain.Code
}

// play runs incidents side by side, each on a switch of its own.
func (l smallLab) play(incidents ...playedIncident) {
	for _, in := range incidents {
		l.inject(in.name, in.on, in.part)
	}
	start := time.Now()
	awaitAlarm := func(in playedIncident, cleared bool) {
		l.await(func() error {
			if alarms := l.alarms(in.on); !slices.ContainsFunc(alarms, func(a sentAlarm) bool { return a.Code == string(in.code) && (a.Severity == "cleared") == cleared }) {
				return fmt.Errorf("%s: the controller has %+v", in.name, alarms)
			}
			return nil
		})
		l.t.Logf("%s: cleared %t after %s", in.name, cleared, time.Since(start).Round(time.Second))
	}
	for _, in := range incidents {
		awaitAlarm(in, false)
	}
	time.Sleep(4 * time.Second) // longer than an alarm takes to clear, so that one which wavers is seen
	for _, in := range incidents {
		if first := askSwitch[explain.Report](l, in.on, "diagnose").Findings[0]; first.Code != in.code || first.Resource != in.part || !first.Active {
			l.t.Errorf("%s: diagnose ranks first %+v", in.name, first)
		}
		l.inject(in.name, in.on, in.part, "end")
	}
	for _, in := range incidents {
		awaitAlarm(in, true)
	}
}

func incidentsInTheLab(t *testing.T) {
	l := startSmallLab(t)
	for _, s := range l.Fabric.Switches {
		l.inject("load", s.Name, "98")
	}
	l.inject("int-collectors", "spine", "neighbours")
	for _, port := range []string{"Ethernet8", "Ethernet12"} {
		check(t, must(l.Command(t.Context(), "spine", strings.Fields("tc qdisc add dev "+port+" root tbf rate 5mbit burst 16k latency 100ms")...))(t).Run())
	}
	flood := l.ping("-f", "-l", "8", "-s", "1400", "-w", "8")
	check(t, flood.Start())
	l.await(func() error {
		const spineNode = 10<<24 | 1<<16 | 1
		deepest := askSwitch[api.INTView](l, "leaf-1", "show/int").Worst(1).Hops[0]
		if deepest.Node != spineNode || *deepest.EgressPort < 8 || deepest.QueueBytes.Peak < 4000 || deepest.Utilisation.Mean < 0.5 {
			return fmt.Errorf("the deepest queue in leaf-1's INT is of node %d: %+v, %+v", deepest.Node, deepest.QueueBytes, deepest.Utilisation)
		}
		return nil
	})
	_ = flood.Wait() // it fails for the pings under way at its end
	for _, s := range l.Fabric.Switches {
		if report := askSwitch[explain.Report](l, s.Name, "diagnose"); report.Verdict != explain.NothingFound || len(l.alarms(s.Name)) > 0 {
			t.Fatalf("%s, healthy and under load: %+v %+v", s.Name, report, l.alarms(s.Name))
		}
	}

	incidents := []playedIncident{
		{"pfc-storm", "leaf-1", "Ethernet8", explain.PFCStorm},
		{"link-flap", "leaf-2", "Ethernet8", explain.LinkFlapping},
		{"optic-dying", "spine", "Ethernet4", explain.OpticDegrading},
		{"fan-failure", "leaf-1", "fan2", explain.FanFailed},
		{"incast", "spine", "Ethernet0", explain.Incast}, // after the storm, which pauses this port
	}
	l.play(incidents[:3]...)
	l.play(incidents[3:]...)
	wanted := map[string][]string{}
	for _, in := range incidents {
		wanted[in.on] = append(wanted[in.on], fmt.Sprint(in.code, " ", in.part))
	}
	for name, causes := range wanted {
		alarms := l.alarms(name)
		if len(alarms) != 2*len(causes) {
			t.Fatalf("%s: want one alarm and one clear for each of %q, got %+v", name, causes, alarms)
		}
		for i, cause := range causes {
			if raise, clear := alarms[2*i], alarms[2*i+1]; raise.Code+" "+raise.Resource != cause || clear.ID != raise.ID || clear.Severity != "cleared" {
				t.Errorf("%s: %s was announced as %+v and %+v", name, cause, raise, clear)
			}
		}
	}
	if status := must(l.Status(t.Context()))(t); status.Faults > 0 {
		t.Errorf("faults: %+v", status.Switches)
	}
}
