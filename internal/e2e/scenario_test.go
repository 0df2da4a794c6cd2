package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/lab"
	"ucentral-agent/internal/lab/frr"
	"ucentral-agent/internal/testenv"
)

// TestScenarios runs each script on a lab of its own, with real FRR: a spine, two leaves with two
// uplinks each, and a server with a NIC on each leaf. A stand-in fault fails the script.
//
//	fabric [FLAG...]               bring the lab up, push its three documents and wait for traffic
//	traffic                        wait until one NIC can ping the other
//	[!] on SWITCH COMMAND...       run a command there; "agent" and "db" stand for ucentral-agent and CONFIG_DB
//	[!] await PATTERN SWITCH COMMAND...  repeat it until its output matches, or no longer does
//	edit FROM TO OLD NEW...        copy a file with replacements
//	build PACKAGE                  put one of the repository's programs on the PATH
//	remember SWITCH, unchanged SWITCH    note CONFIG_DB, and wait until it is so again
func TestScenarios(t *testing.T) { runScenarios(t, "", "*") }

// fewPorts are all that the small labs use. Each further one costs CPU for its counters and its factory neighbour.
const fewPorts = "8"

// sonicDir is taken out of the environment, where it would make every lab run SONiC's own programs.
var sonicDir = func() string {
	defer os.Unsetenv("SONIC_DIR")
	return os.Getenv("SONIC_DIR")
}()

// runScenarios runs some of the scripts on SONiC's programs in a folder, or with "" on the stand-in.
func runScenarios(t *testing.T, programs string, names ...string) {
	needRoot(t)
	var scripts []string
	for _, name := range names {
		scripts = append(scripts, files(t, "testdata/scenarios/"+name+".txtar")...)
	}
	testscript.Run(t, testscript.Params{
		Files: scripts,
		Condition: func(name string) (bool, error) {
			if name != "frr10" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			_, err := os.Stat(filepath.Join(programs, frr.DaemonDir, "mgmtd"))
			return err == nil, nil
		},
		Setup: func(env *testscript.Env) error {
			env.Setenv("SONIC_DIR", programs)
			dir, err := os.MkdirTemp("", "lab") // the script's own directory is too long a path for sockets
			env.Setenv("UCENTRAL_LAB_DIR", dir)
			env.Setenv("PATH", binDir+":"+env.Getenv("PATH"))
			env.Defer(func() {
				_ = lab.Down(context.Background(), dir)
				_ = os.RemoveAll(dir)
			})
			if err != nil {
				return err
			}
			return os.CopyFS(env.WorkDir, os.DirFS("testdata/fabric"))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"fabric": fabricUp, "on": on, "await": await, "edit": edit, "build": build,
			"traffic": func(ts *testscript.TestScript, _ bool, _ []string) { traffic(ts) },
			"remember": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.WriteFile(ts.MkAbs(args[0]+".db"), dump(ts, args[0]).JSON(), 0o644))
			},
			"unchanged": unchanged,
		},
	})
}

func fabricUp(ts *testscript.TestScript, _ bool, flags []string) {
	ts.Check(ts.Exec("ucentral-lab", append([]string{"up", "--ports", fewPorts, "--inventory", "inventory.csv", "--topology", "topology.csv"}, flags...)...))
	fabric, err := lab.Open(ts.Getenv("UCENTRAL_LAB_DIR"))
	ts.Check(err)
	ts.Defer(func() {
		if status, err := fabric.Status(context.Background()); err != nil || status.Faults > 0 {
			ts.Fatalf("faults: %v %+v", err, status.Switches)
		}
	})
	for _, name := range []string{"spine", "leaf-1", "leaf-2"} {
		ts.Setenv(strings.ToUpper(strings.ReplaceAll(name, "-", "")), fabric.Root(name))
		ts.Check(ts.Exec("ucentral-lab", "push", name, name+".json"))
	}
	traffic(ts)
	await(ts, false, []string{"2 of 2 sessions up", "leaf-1", "agent", "status"})
}

func traffic(ts *testscript.TestScript) {
	await(ts, false, []string{"ttl=61", "gpu/nic1", "ping", "-c", "1", "-W", "0.3", "10.10.2.2"})
}

func runOn(ts *testscript.TestScript, args []string) error {
	line := map[string][]string{"agent": {"ucentral-agent"}, "db": {"redis-cli", "-n", "4"}}[args[1]]
	if line == nil {
		line = args[1:2]
	}
	return ts.Exec("ucentral-lab", append(append([]string{"exec", args[0], "--"}, line...), args[2:]...)...)
}

func on(ts *testscript.TestScript, negated bool, args []string) {
	if err := runOn(ts, args); (err != nil) != negated {
		ts.Fatalf("unexpected result: %v", err)
	}
}

// persist repeats a check until it holds. The deadline only ends a hung script.
func persist(ts *testscript.TestScript, holds func() bool) {
	deadline := time.Now().Add(time.Minute)
	for start := time.Now(); !holds(); start = time.Now() {
		if time.Now().After(deadline) {
			ts.Fatalf("gave up waiting")
		}
		rest(start)
	}
}

// rest pauses after a check that began at some time. A costly one leaves the CPU to what it waits for.
func rest(start time.Time) {
	time.Sleep(min(200*time.Millisecond+2*time.Since(start), 1500*time.Millisecond))
}

func await(ts *testscript.TestScript, negated bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	persist(ts, func() bool {
		_ = runOn(ts, args[1:])
		return pattern.MatchString(ts.ReadFile("stdout")) != negated
	})
}

func edit(ts *testscript.TestScript, _ bool, args []string) {
	text := ts.ReadFile(args[0])
	edited := strings.NewReplacer(args[2:]...).Replace(text)
	if edited == text {
		ts.Fatalf("nothing to replace")
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(edited), 0o644))
}

func build(ts *testscript.TestScript, _ bool, args []string) {
	command := exec.Command("go", "build", "-ldflags=-s -w", "-o", binDir, args[0])
	command.Dir = testenv.Repo()
	if output, err := command.CombinedOutput(); err != nil {
		ts.Fatalf("%v: %s", err, output)
	}
}

func dump(ts *testscript.TestScript, name string) configdb.DB {
	fabric, err := lab.Open(ts.Getenv("UCENTRAL_LAB_DIR"))
	ts.Check(err)
	db, err := readSwitch(fabric.Root(name))
	ts.Check(err)
	return db
}

func unchanged(ts *testscript.TestScript, _ bool, args []string) {
	wanted, err := configdb.ParseJSON([]byte(ts.ReadFile(args[0] + ".db")))
	ts.Check(err)
	persist(ts, func() bool {
		err := difference(withoutBuffermgrdProfiles(dump(ts, args[0])), withoutBuffermgrdProfiles(wanted))
		if err != nil {
			ts.Logf("%v", err)
		}
		return err == nil
	})
}

// TestWatchedLabs runs side by side the labs that spend their time waiting for counters and alarms.
func TestWatchedLabs(t *testing.T) {
	for name, test := range map[string]func(*testing.T){"incidents": incidentsInTheLab, "CNPs": cnpsInTheLab, "PTP": ptpInTheLab} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

// TestDemo runs `make demo`'s command, and the same on stock SONiC with smaller sheets. SONiC's models judge what it leaves in each switch.
func TestDemo(t *testing.T) {
	needRoot(t)
	for flavour, fabric := range map[string]struct {
		flags              []string
		switches, sessions int
	}{
		"ars":   {nil, 6, 64},
		"stock": {[]string{"--ports", fewPorts, "--inventory", "testdata/rollout/inventory.csv", "--topology", "testdata/rollout/topology.csv"}, 5, 6},
	} {
		t.Run(flavour, func(t *testing.T) {
			dir := must(os.MkdirTemp("", "lab"))(t)
			t.Cleanup(func() { _ = lab.Down(context.Background(), dir) })
			demo := exec.Command(filepath.Join(binDir, "ucentral-lab"), "--dir", dir, "demo", "--keep", "--json", "--flavour", flavour)
			demo.Args = append(demo.Args, fabric.flags...)
			demo.Env = append(os.Environ(), "REFERENCE_DIR="+testenv.Reference(t))
			output, err := demo.Output()
			var report lab.Report
			err = errors.Join(err, json.Unmarshal(output, &report))
			isWhole := report.BGP.Found == fabric.sessions && report.BFD.Found == fabric.sessions && len(report.Switches) == fabric.switches
			if err != nil || !isWhole || report.Storm == nil {
				t.Fatalf("%v\n%s", err, output)
			}
			for _, s := range report.Switches {
				db := must(readSwitch(must(lab.Open(dir))(t).Root(s.Name)))(t)
				testenv.CheckYANG(t, testenv.Models(t, flavour == "ars"), db.JSON())
				if rows := len(db.Keys("ARS_INTERFACE")); (rows > 0) != (flavour == "ars") {
					t.Errorf("%s has %d ARS rows", s.Name, rows)
				}
			}
		})
	}
}
