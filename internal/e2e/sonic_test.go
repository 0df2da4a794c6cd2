//go:build sonic

package e2e

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/lab"
	"ucentral-agent/internal/lab/control"
	"ucentral-agent/internal/lab/device"
	"ucentral-agent/internal/lab/frr"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/sonicdb"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/testenv"
)

var keepLabs = flag.Bool("keep", false, "leave the lab of a failed test up")

// programs is a folder with SONiC's programs, and the agent to run beside them.
type programs struct{ dir, agent string }

func sonicPrograms(t *testing.T) programs {
	if sonicDir == "" {
		t.Fatal("SONIC_DIR must name the folder with SONiC's programs; see docs/lab.md")
	}
	return programs{sonicDir, judgedAgent()}
}

// boot brings up a leaf and a spine. A fault of either fails the test.
func (p programs) boot(t *testing.T, spec image.Spec) judged {
	dir := must(os.MkdirTemp("", "lab"))(t)
	t.Cleanup(func() {
		if t.Failed() && *keepLabs {
			t.Logf("the lab is still up in %s", dir)
			return
		}
		_ = lab.Down(context.Background(), dir)
	})
	up := exec.Command(filepath.Join(binDir, "ucentral-lab"), "--dir", dir, "up", "--sonic", p.dir, "--agent", p.agent,
		"--inventory", "testdata/pair/inventory.csv", "--topology", "testdata/pair/topology.csv",
		"--flavour", cmp.Or(spec.Flavour, image.Stock), "--buffer-model", cmp.Or(spec.BufferModel, image.Traditional), "--asic", spec.Vendor(),
		"--release", strconv.Itoa(spec.ReleaseNumber()), "--ports", strconv.Itoa(cmp.Or(spec.Ports, 12)), "--no-qos="+strconv.FormatBool(spec.NoQoS))
	up.Env = append(os.Environ(), "REFERENCE_DIR="+testenv.Reference(t))
	if output, err := up.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	l := must(lab.Open(dir))(t)
	t.Cleanup(func() {
		status, err := l.Status(context.Background())
		for _, s := range status.Switches {
			if err != nil || len(s.Faults) > 0 {
				t.Errorf("%s: %v, faults: %v", s.Name, err, s.Faults)
			}
			if t.Failed() && s.Name == "leaf-1" {
				t.Logf("errors in the syslog:\n%s", strings.Join(s.Notices[max(len(s.Notices)-15, 0):], "\n"))
			}
		}
	})
	if reply := must(l.Push(t.Context(), "spine", testenv.ReadFile(t, "testdata/pair/spine.json")))(t); reply.Status.Error != 0 {
		t.Fatalf("the spine: %+v", reply.Status)
	}
	must(control.Call(t.Context(), device.Socket(l.Root("spine")), "inject", "agent-stop"))(t) // it would only cost CPU
	root := l.Root("leaf-1")
	config := sonicdb.Dial(root, sonicdb.ConfigDB)
	t.Cleanup(func() { _ = config.Close() })
	j := judged{newBox(t, root, config), func() string { return runningConfig(t, root) }}
	j.log = filepath.Join(root, "var/log/ucentral-agent.log")
	return j
}

var policyEntry = regexp.MustCompile(`(?ms)^route-map .*?^exit\n|^ip(v6)? prefix-list .*?\n`)

// runningConfig asks FRR's daemons themselves, since starting vtysh at each look would take a third of the tests' time.
// Only bgpd's route maps and prefix lists count. zebra and mgmtd keep copies that frrcfgd's removal does not reach, and nothing uses them.
func runningConfig(t *testing.T, root string) string {
	config := must(frr.Show(root, "bgpd", "show running-config"))(t)
	others := []string{"zebra", "staticd"}
	if _, err := os.Stat(filepath.Join(root, "var/run/frr/mgmtd.vty")); err == nil {
		others = []string{"zebra", "mgmtd"}
	}
	for _, daemon := range others {
		config += policyEntry.ReplaceAllString(must(frr.Show(root, daemon, "show running-config"))(t), "")
	}
	return config
}

// TestSONiCDrainLosesNothing runs alone: syncd forwards each packet in user space, and drops some when other labs take its CPU.
func TestSONiCDrainLosesNothing(t *testing.T) { runScenarios(t, sonicPrograms(t).dir, "drain-spine") }

// TestSONiCIsAdopted runs alone for the same reason.
func TestSONiCIsAdopted(t *testing.T) { runScenarios(t, sonicPrograms(t).dir, "adopt") }

// TestSONiCPinsPaths runs alone, since it has five switches.
func TestSONiCPinsPaths(t *testing.T) { runScenarios(t, sonicPrograms(t).dir, "pinned") }

func TestSONiCFaults(t *testing.T) { runSwssCases(t, sonicPrograms(t).boot) }

func TestSONiCScenarios(t *testing.T) {
	runScenarios(t, sonicPrograms(t).dir, "reach", "wcmp", "tenants", "asn-change", "port-role", "release", "confirm", "numbered", "breakout-document")
}

func TestSONiCDemo(t *testing.T) {
	dir := must(os.MkdirTemp("", "lab"))(t)
	demo := exec.Command(filepath.Join(binDir, "ucentral-lab"), "--dir", dir, "demo", "--no-qos", "--sonic", sonicPrograms(t).dir)
	demo.Env = append(os.Environ(), "REFERENCE_DIR="+testenv.Reference(t))
	output, err := demo.CombinedOutput()
	t.Logf("%s", output)
	if err != nil {
		t.Fatal(err)
	}
}

// releasedAgent builds the agent of the last release.
func releasedAgent(t *testing.T) string {
	dir := t.TempDir()
	build := exec.Command("sh", "-c", `git archive c3c3f50 | tar -x -C "$0" && cd "$0" && go build -tags=grpcnotrace ./cmd/ucentral-agent`, dir)
	build.Dir = testenv.Repo()
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return filepath.Join(dir, "ucentral-agent")
}

// upgradable runs the released agent, and returns a function that puts today's in its place.
func upgradable(t *testing.T, p programs, spec image.Spec) (j judged, upgrade func()) {
	today, link := p.agent, filepath.Join(t.TempDir(), "agent")
	check(t, os.Symlink(releasedAgent(t), link))
	p.agent = link
	j = p.boot(t, spec)
	return j, func() {
		j.run("inject", "agent-stop")
		check(t, errors.Join(os.Remove(link), os.Symlink(today, link)))
		j.run("inject", "agent-start")
		j.awaitAgent()
		testenv.Eventually(t, func() error {
			if status := j.status(); status.Revision != 2 || status.Activity != "" {
				return fmt.Errorf("no correction: %+v", status)
			}
			return nil
		})
	}
}

func TestSONiCBootsAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	j, upgrade := upgradable(t, sonicPrograms(t), dynamicNVIDIA)
	document := fabricWith(underlay + `, "roce": [{"select-ports": ["1-4"], "cable-length": "40m"}]`)
	j.apply(document)
	upgrade()
	j.holds(document)
	j.reboot()
	j.holds(document)
}

// otherReleases returns the folders that SONIC_RELEASES lists. Each is like SONIC_DIR, with another release's bgp container.
func otherReleases(t *testing.T) map[int]string {
	dirs := map[int]string{}
	for _, dir := range filepath.SplitList(os.Getenv("SONIC_RELEASES")) {
		dirs[sonic.Host(dir).Version().Number()] = dir
	}
	if len(dirs) == 0 {
		t.Skip("SONIC_RELEASES lists no other release")
	}
	return dirs
}

func TestSONiCReleases(t *testing.T) {
	t.Parallel()
	for release, dir := range otherReleases(t) {
		t.Run(fmt.Sprint(release), func(t *testing.T) {
			t.Parallel()
			mode := map[bool]string{true: "separated", false: "unified"}[release <= 202411]
			routesLiveAndAfterABoot(programs{dir, sonicPrograms(t).agent}.boot(t, image.Spec{Release: release}), mode)
		})
	}
}

func TestSONiCRoutesAfterAnUpgradeOn202411(t *testing.T) {
	t.Parallel()
	dir := otherReleases(t)[202411]
	if dir == "" {
		t.Skip("SONIC_RELEASES lacks 202411")
	}
	j, upgrade := upgradable(t, programs{dir, sonicPrograms(t).agent}, image.Spec{Release: 202411})
	j.apply(fabricWith(underlay))
	j.reports("bgp", "confirmed: 2 of 2")
	if must(readASIC(j.root))(t).has(spineRoute) == nil {
		t.Error("the released agent's rows put a route in the ASIC, so this test proves nothing")
	}
	upgrade()
	j.has(spineRoute, "PORT Ethernet0 ", "PORT Ethernet4 ")
}

func TestSONiCKeepsBothNextHopsOverABoot(t *testing.T) {
	t.Parallel()
	j := sonicPrograms(t).boot(t, image.Spec{})
	j.apply(`{` + twoNextHops + `, "third-party": {"fabric": {"version": 1, ` + underlay + `}}}`)
	j.reboot()
	testenv.Eventually(t, func() error {
		if config := j.frrConfig(); strings.Count(config, "ip route 10.77.0.0/16 ") != 2 {
			return errors.New(config)
		}
		return nil
	})
}

func TestSONiCDrainsAndBoots(t *testing.T) {
	t.Parallel()
	j := sonicPrograms(t).boot(t, image.Spec{})
	document := fabricWith(underlay)
	j.apply(document)
	j.holds(document)
	for _, ports := range [][]string{{"2"}, nil} {
		must(call[any](j.box, "drain", api.Order{Ports: ports, Duration: time.Second, QuietRate: 100}))(t)
		j.reports("bgp", "confirmed")
		config := j.frrConfig()
		if !regexp.MustCompile(`set community graceful-shutdown additive`).MatchString(config) || strings.Contains(config, " bgp graceful-shutdown") != (ports == nil) {
			t.Fatalf("after a drain of %q:\n%s", ports, config)
		}
		j.shows(func(s asicState) error {
			if strings.Contains(s[spineRoute], "PORT Ethernet4 ") != (ports == nil) { // a drained switch prefers no port
				return fmt.Errorf("after a drain of %q the route is %s", ports, s[spineRoute])
			}
			return s.has(spineRoute, "PORT Ethernet0 ")
		})
	}
	j.bootsAlike()
	must(call[api.Done](j.box, "undrain", api.Order{}))(t)
	j.holds(document)
	j.bootsAlike()
}

// TestSONiCARS needs SONIC_ARS_DIR: a folder like SONIC_DIR whose orchagent has the proposed ARS consumer.
func TestSONiCARS(t *testing.T) {
	t.Parallel()
	p := sonicPrograms(t)
	p.dir = os.Getenv("SONIC_ARS_DIR")
	if p.dir == "" {
		t.Skip("SONIC_ARS_DIR is not set")
	}
	j := p.boot(t, image.Spec{Flavour: image.ARS})
	with := func(members string) string { return fabricWith(`"role": "leaf", ` + underlay + members) }
	for _, step := range []struct{ members, wanted string }{
		{`, "ars": {"mode": "flowlet", "idle-time-us": 100}`, "IDLE_TIME=100 "},
		{`, "ars": {"mode": "packet-spray"}`, "MODE=SAI_ARS_MODE_PER_PACKET_QUALITY "},
		{``, ""},
		{`, "ars": {"instances": [{"name": "a", "select-ports": ["1-2"], "idle-time-us": 77}]}`, "IDLE_TIME=77 "},
		{`, "ars": {"instances": [{"name": "b", "select-ports": ["1-2"], "idle-time-us": 88}]}, "ports": [{"select-ports": ["1-2"], "speed": 40000}]`, "IDLE_TIME=88 "},
	} {
		j.apply(with(step.members))
		j.holds(with(step.members))
		j.shows(func(s asicState) error {
			if strings.Contains(s[spineRoute], "ARS_OBJECT_ID") != (step.wanted != "") {
				return fmt.Errorf("after %s the route is %s", step.members, s[spineRoute])
			}
			return s.has(spineRoute, step.wanted)
		})
		if step.wanted != "" {
			j.reports("ars", "confirmed")
		}
	}
	j.bootsAlike()
	j.change("release", api.Order{})
	j.idle()
}

// TestSONiCVendorsTemplates gives the lab's HwSKU the templates of real ones, from the checkout that SONIC_BUILDIMAGE names.
func TestSONiCVendorsTemplates(t *testing.T) {
	t.Parallel()
	checkout := os.Getenv("SONIC_BUILDIMAGE")
	if checkout == "" {
		t.Skip("SONIC_BUILDIMAGE is not set")
	}
	for dir, spec := range map[string]image.Spec{
		"mellanox/x86_64-mlnx_msn4700-r0/ACS-MSN4700":             dynamicNVIDIA,
		"arista/x86_64-arista_7050cx3_32s/Arista-7050CX3-32S-C32": {ASIC: image.Broadcom},
	} {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			t.Parallel()
			losslessFromTheFactory(t, func(t *testing.T, spec image.Spec) judged {
				j := sonicPrograms(t).boot(t, spec)
				for _, pattern := range []string{"files/build_templates/[bq]*_config.j2", "device/" + dir + "/*.j2"} {
					for _, path := range files(t, filepath.Join(checkout, pattern)) {
						j.file(filepath.Join(image.HwSKUDir, filepath.Base(path)), string(testenv.ReadFile(t, path)))
					}
				}
				return j
			}, spec, "")
		})
	}
}
