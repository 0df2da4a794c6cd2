package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/lab"
	"ucentral-agent/internal/lab/device"
	"ucentral-agent/internal/linuxptp"
	"ucentral-agent/internal/testenv"
)

const spine1Clock, spine2Clock, leafClock = "020000.fffe.000001", "020000.fffe.000002", "020000.fffe.000011"

// clockLab is two spines, a leaf and a server.
type clockLab struct{ smallLab }

func clockLabUp(t *testing.T, flags ...string) clockLab {
	needRoot(t)
	testenv.Program(t, "ptp4l")
	dir := must(os.MkdirTemp("", "lab"))(t)
	t.Cleanup(func() { _ = lab.Down(context.Background(), dir) })
	up := exec.Command(filepath.Join(binDir, "ucentral-lab"), "--dir", dir, "up", "--inventory", "testdata/ptp/inventory.csv",
		"--topology", "testdata/ptp/topology.csv", "--agent-setting", "alarm-clear-after: 1s", "--agent-setting", `metrics: "127.0.0.1:9101"`)
	up.Args = append(up.Args, flags...)
	if output, err := up.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return clockLab{smallLab{must(lab.Open(dir))(t), t}}
}

func startClockLab(t *testing.T) clockLab {
	l := clockLabUp(t)
	for _, s := range l.Fabric.Switches {
		status := must(l.Push(t.Context(), s.Name, []byte(example(t, "features/ptp-"+s.Name))))(t).Status
		if status.Error != 0 || !strings.Contains(status.Text, "software time stamps are in use") {
			t.Fatalf("%s: %+v", s.Name, status)
		}
	}
	return l
}

// run returns all that a command line prints, whether it fails or not.
func (l clockLab) run(target, input, line string) string {
	cmd := must(l.Command(l.t.Context(), target, "sh", "-c", line))(l.t)
	cmd.Stdin = strings.NewReader(input)
	output, _ := cmd.CombinedOutput()
	return string(output)
}

func matchAll(output string, patterns []string) error {
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(output) {
			return fmt.Errorf("no %q in\n%s", pattern, output)
		}
	}
	return nil
}

func (l clockLab) shows(target, line string, patterns ...string) {
	l.t.Helper()
	l.await(func() error { return matchAll(l.run(target, "", line), patterns) })
}

// agent runs one of the leaf's commands once, with a document on its standard input.
func (l clockLab) agent(arguments, document string, patterns ...string) {
	l.t.Helper()
	check(l.t, matchAll(l.run("leaf-1", document, "ucentral-agent "+arguments), patterns))
}

func (l clockLab) pid() string {
	return strings.TrimSpace(l.run("leaf-1", "", "systemctl show ucentral-ptp4l --property=MainPID --value"))
}

func (l clockLab) follows(grandmaster string) {
	l.t.Helper()
	l.shows("leaf-1", "ucentral-agent show ptp", `^ptp: confirmed \(follows `+grandmaster+`.*software time stamps`, `^Offset +-?\d+ ns$`)
}

// announced returns the severities with which the controller has heard of an alarm of the leaf.
func (l clockLab) announced(code string) (severities []string) {
	for _, alarm := range l.alarms("leaf-1") {
		if alarm.Code == code {
			severities = append(severities, alarm.Severity)
		}
	}
	return severities
}

func (l clockLab) awaitAnnounced(code string, severities ...string) {
	l.t.Helper()
	l.await(func() error {
		if !slices.Equal(l.announced(code), severities) {
			return fmt.Errorf("want %s as %q; the controller has %+v", code, severities, l.alarms("leaf-1"))
		}
		return nil
	})
}

func (l clockLab) setCables(incident string, ports ...string) {
	for _, port := range ports {
		l.inject(incident, "leaf-1", port)
	}
}

// agreesWithPMC wants the very same offset, so both must catch it between two Syncs.
func (l clockLab) agreesWithPMC() {
	l.await(func() error {
		shown := askSwitch[api.PTPView](l.smallLab, "leaf-1", "show/ptp")
		if shown.PTP == nil || !shown.Offset.Valid || shown.Timestamping != "software" || shown.Locked || shown.OffsetLimit.Valid {
			return fmt.Errorf("show ptp has %+v", shown.PTP)
		}
		patterns := []string{
			`clockIdentity\s+` + shown.Identity, `grandmasterIdentity\s+` + shown.Grandmaster, fmt.Sprintf(`numberPorts\s+%d$`, len(shown.Ports)),
			fmt.Sprintf(`gm.ClockClass\s+%.0f$`, shown.GrandmasterClass.Value), fmt.Sprintf(`stepsRemoved\s+%.0f$`, shown.Steps.Value),
			fmt.Sprintf(`offsetFromMaster\s+%.1f$`, shown.Offset.Value), fmt.Sprintf(`meanPathDelay\s+%.1f$`, shown.PathDelay.Value),
		}
		for _, port := range shown.Ports {
			patterns = append(patterns, `portState\s+`+port.State+`\s+timestamping\s+SOFTWARE\s+interface\s+`+port.Name+`$`)
		}
		return matchAll(l.run("leaf-1", "", fmt.Sprintf("pmc -b 0 -d %d 'GET CURRENT_DATA_SET' 'GET DEFAULT_DATA_SET' 'GET PARENT_DATA_SET' 'GET PORT_PROPERTIES_NP'", shown.Domain)), patterns)
	})
}

func ptpInTheLab(t *testing.T) {
	l := startClockLab(t)
	t.Run("Election", func(t *testing.T) { clockLab{smallLab{l.Lab, t}}.election() })
	t.Run("LifeCycle", func(t *testing.T) { clockLab{smallLab{l.Lab, t}}.lifeCycle() })
	t.Run("OtherProfiles", func(t *testing.T) { clockLab{smallLab{l.Lab, t}}.otherProfiles() })
	l.agent("release", "", "^applied.*PTP changed")
	if _, err := os.Stat(filepath.Join(l.Root("leaf-1"), linuxptp.FilePath("ptp4l"))); l.pid() != "0" || err == nil {
		t.Error("release left ptp4l or its file")
	}
	if status := must(l.Status(t.Context()))(t); status.Faults > 0 {
		t.Errorf("faults: %+v", status.Switches)
	}
}

func (l clockLab) election() {
	t := l.t
	server := func(socket string, options ...string) {
		line := append(must(device.HarmlessPTP4L())(t), "-S", "-2", "-q", "-i", "nic1", "--domainNumber=24", "--dataset_comparison=G.8275.x",
			"--logAnnounceInterval=-3", "--tx_timestamp_timeout=100", "--ptp_dst_mac=01:80:C2:00:00:0E", "--uds_address="+socket)
		cmd := must(l.Command(t.Context(), "gpu/nic1", append(line, options...)...))(t)
		check(t, cmd.Start())
		t.Cleanup(func() { _ = cmd.Wait() })
	}
	server("/run/server", "--slaveOnly=1")
	const askServer = "PATH=$PATH:/usr/sbin pmc -u -b 0 -d 24 -s /run/server 'GET PARENT_DATA_SET' 'GET CURRENT_DATA_SET'"
	l.follows(spine1Clock)
	l.shows("gpu/nic1", askServer, `grandmasterIdentity\s+`+spine1Clock, `parentPortIdentity\s+`+leafClock, `stepsRemoved\s+2`, `meanPathDelay\s+[1-9]`)
	l.shows("spine-1", "ucentral-agent status", `ptp +confirmed +grandmaster, serving on 2 of 32 ports`)
	l.shows("leaf-1", "grep CapEff /proc/"+l.pid()+"/status", `[014589cd].{6}$`) // without bit 25, CAP_SYS_TIME
	l.shows("leaf-1", "bash -c 'exec 3<>/dev/tcp/127.0.0.1/9101; printf \"GET /metrics HTTP/1.0\\r\\n\\r\\n\" >&3; grep ^ucentral_ptp <&3'",
		`^ucentral_ptp_info.*timestamping="software".*grandmaster="`+spine1Clock, `^ucentral_ptp_offset_seconds `, `^ucentral_ptp_locked 0`)
	l.await(func() error {
		var states string
		for _, state := range must(l.Notifications(t.Context(), "leaf-1", "state"))(t) {
			states = string(state.Params)
		}
		return matchAll(states, []string{`"ptp":\{"role":"boundary"[^}]*"grandmaster":"` + spine1Clock + `"[^}]*"offset-ns":`})
	})
	// From here on the server also offers the best clock of all, which the leaf must not take.
	server("/run/rogue", "--priority2=0", "--clockClass=6", "--clockIdentity=aaaaaa.fffe.aaaaaa")

	pid := l.pid()
	l.inject("agent-kill", "leaf-1")
	l.follows(spine1Clock)
	l.inject("agent-stop", "leaf-1")
	l.inject("agent-start", "leaf-1")
	l.follows(spine1Clock)
	l.agent("apply -", example(t, "features/ptp-leaf-1"), "^unchanged")
	l.agent("apply -", strings.Replace(example(t, "features/ptp-leaf-1"), `"boundary",`, `"boundary", "offset-limit-ns": 1,`, 1), "^applied.*hitless$")
	l.awaitAnnounced("ptp-offset", "warning")
	l.agent("rollback", "", "^applied")
	l.awaitAnnounced("ptp-offset", "warning", "cleared")
	if now := l.pid(); now != pid || pid == "0" {
		t.Fatalf("ptp4l was process %s and is now %s", pid, now)
	}

	l.setCables("link-down", "Ethernet0", "Ethernet4")
	l.follows(spine2Clock)
	l.awaitAnnounced("ptp-grandmaster-changed", "warning")
	l.shows("leaf-1", "ucentral-agent diagnose", "The grandmaster changed from "+spine1Clock+" to "+spine2Clock)
	l.setCables("link-down", "Ethernet32", "Ethernet36")
	l.awaitAnnounced("ptp-grandmaster-lost", "critical")
	l.agent("show ptp", "", `^ptp: pending \(no port hears`, `^Grandmaster +none`, `^Offset +-$`)
	l.setCables("link-up", "Ethernet0", "Ethernet4", "Ethernet32", "Ethernet36")
	l.follows(spine1Clock)
	l.awaitAnnounced("ptp-grandmaster-lost", "critical", "cleared")
}

func (l clockLab) lifeCycle() {
	t, running := l.t, example(l.t, "features/ptp-leaf-1")
	changed := strings.Replace(running, `"boundary",`, `"boundary", "domain": 25,`, 1)
	pid := l.pid()
	l.agent("plan -", changed, `restart ptp4l`, `ptp4l.conf\|global +domainNumber: 24 -> 25`, "impact: restarts a service", "lose their lock")
	l.agent("plan -", strings.Replace(running, `"auto"`, `"hardware"`, 1), "error: .*no hardware time stamps.*ports of the running clock", "would be refused")
	l.agent("plan -", strings.Replace(running, `"auto"`, `"auto", "phc2sys": true, "synce": {"select-ports": ["1"]}`, 1),
		"unsupported: .*phc2sys: with software", "unsupported: .*no synce4l", `\+ third-party.fabric.ptp.phc2sys`, "No row would be written")

	// A burst of link events that ptp4l is too slow for, as in a config reload, makes it miss that its links are back.
	l.setCables("link-down", "Ethernet0", "Ethernet4")
	l.follows(spine2Clock)
	l.run("leaf-1", "", "kill -STOP "+pid+"; seq -f 'link set dev lo txqueuelen %g' 2000 | ip -batch -")
	l.setCables("link-up", "Ethernet0", "Ethernet4")
	l.run("leaf-1", "", "kill -CONT "+pid)
	l.follows(spine1Clock)
	t.Logf("after the burst, ptp4l was restarted: %t", l.pid() != pid)

	pid = l.pid()
	l.inject("ptp-kill", "leaf-1")
	l.follows(spine1Clock)
	if l.pid() == pid {
		t.Fatal("ptp4l survived its killing")
	}

	// The timer must work without the agent that set it.
	l.agent("apply --confirm 3s -", changed, "^applied.*PTP changed")
	l.inject("agent-kill", "leaf-1")
	l.shows("leaf-1", "ucentral-agent history", "not confirmed in time")
	l.follows(spine1Clock)

	// This ptp4l fails on the one document, as a driver that refuses a setting would make it.
	program := filepath.Join(l.Root("leaf-1"), "usr/sbin/ptp4l")
	script := string(testenv.ReadFile(t, program))
	testenv.WriteFile(t, program, strings.Replace(script, "exec", `! grep -q 'domainNumber 25' "$2" && exec`, 1), 0o755)
	l.agent("apply -", changed, "^rolled back: ptp4l does not stay running")
	l.follows(spine1Clock)

	// A crash in a push leaves a file that no committed document has.
	l.inject("agent-stop", "leaf-1")
	file := filepath.Join(l.Root("leaf-1"), linuxptp.FilePath("ptp4l"))
	testenv.WriteFile(t, file, strings.Replace(string(testenv.ReadFile(t, file)), "domainNumber 24", "domainNumber 26", 1), 0o644)
	l.inject("ptp-kill", "leaf-1")
	l.shows("leaf-1", "pmc -b 0 -d 26 'GET DOMAIN'", `domainNumber\s+26`)
	l.inject("agent-start", "leaf-1")
	l.follows(spine1Clock)

	l.inject("reboot", "leaf-1")
	l.follows(spine1Clock)

	check(t, os.Rename(program, program+".away"))
	l.inject("agent-kill", "leaf-1")
	l.shows("leaf-1", "ucentral-agent status; systemctl is-active ucentral-ptp4l", "ptp +unsupported .*install linuxptp", "^inactive")
	check(t, os.Rename(program+".away", program))
	l.inject("agent-kill", "leaf-1")
	l.follows(spine1Clock)
}

func (l clockLab) otherProfiles() {
	apply := func(name, section string) {
		var document map[string]any
		check(l.t, json.Unmarshal([]byte(example(l.t, "features/ptp-"+name)), &document))
		document["third-party"].(map[string]any)["fabric"].(map[string]any)["ptp"] = json.RawMessage(`{"timestamping": "software", ` + section + `}`)
		check(l.t, matchAll(l.run(name, string(must(json.Marshal(document))(l.t)), "ucentral-agent apply -"), []string{"^applied[^;]*; PTP changed$"}))
	}
	const slow = `"log-announce-interval": -2, "log-sync-interval": 0, "log-delay-request-interval": 0, `
	apply("spine-1", slow+`"role": "grandmaster", "ports": [{"select-ports": ["1-32"]}]`)
	apply("leaf-1", slow+`"role": "ordinary", "ports": [{"select-ports": ["2"]}]`)
	l.follows(spine1Clock)
	l.agreesWithPMC()

	const unicast = `"profile": "G.8275.2", "log-announce-interval": -2, "log-sync-interval": 0, `
	apply("spine-2", unicast+`"role": "grandmaster", "ports": [{"select-ports": ["1-2"]}]`)
	apply("leaf-1", unicast+`"role": "boundary", "ports": [{"select-ports": ["9-10"], "masters": ["10.1.0.2"]}, {"select-ports": ["1-2"], "serve-only": true}]`)
	l.follows(spine2Clock)
	l.agreesWithPMC()
}

func TestPTPExamplesPassTheGatewaysSchema(t *testing.T) {
	for _, file := range files(t, testenv.Repo("examples/features/ptp-*.json")) {
		if err := validate(t, testenv.Reference(t, "data/ucentral/schemas/owgw-builtin-switch.schema.json"), testenv.ReadFile(t, file)); err != nil {
			t.Errorf("%s: %v", filepath.Base(file), err)
		}
	}
}
