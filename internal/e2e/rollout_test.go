package e2e

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/lab"
	"ucentral-agent/internal/testenv"
)

// operator runs ucentral-fabric on a lab of two spines and three leaves, each with one NIC.
type operator struct {
	smallLab
	// intent is the lab's fabric.yaml before any piece.
	intent string
}

func startOperator(t *testing.T, transport string) operator {
	needRoot(t)
	dir := must(os.MkdirTemp("", "lab"))(t)
	t.Cleanup(func() { _ = lab.Down(context.Background(), dir) })
	up := exec.Command(filepath.Join(binDir, "ucentral-lab"), "--dir", dir, "up", "--ports", fewPorts, "--transport", transport,
		"--inventory", "testdata/rollout/inventory.csv", "--topology", "testdata/rollout/topology.csv",
		"--agent-setting", "alarm-clear-after: 1s", "--agent-setting", "allow-commands: [upgrade]")
	if output, err := up.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	o := operator{smallLab: smallLab{must(lab.Open(dir))(t), t}}
	o.intent = string(testenv.ReadFile(t, o.file("fabric.yaml")))
	return o
}

func (o operator) file(name string) string { return filepath.Join(o.Dir, "plan", name) }

func (o operator) intend(pieces string) {
	testenv.WriteFile(o.t, o.file("fabric.yaml"), o.intent+pieces+"\n", 0o644)
}

func (o operator) command(line string) *exec.Cmd {
	args := append([]string{filepath.Join(binDir, "ucentral-fabric")}, strings.Fields(line)...)
	return must(o.Command(o.t.Context(), lab.Operator, args...))(o.t)
}

// expect runs a command line, and wants an exit status and some patterns in its output.
func (o operator) expect(status int, line string, patterns ...string) {
	o.t.Helper()
	command := o.command(line)
	output, _ := command.CombinedOutput()
	o.t.Logf("$ %s\n%s", line, output)
	if command.ProcessState.ExitCode() != status {
		o.t.Fatalf("%s, want %d", command.ProcessState, status)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).Match(output) {
			o.t.Fatalf("found no %q", pattern)
		}
	}
}

// killAt kills a rollout as soon as it has printed some text.
func (o operator) killAt(text, line string) {
	o.t.Helper()
	command := o.command(line)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lines := bufio.NewScanner(must(command.StderrPipe())(o.t))
	check(o.t, command.Start())
	for lines.Scan() && !strings.Contains(lines.Text(), text) {
		o.t.Log(lines.Text())
	}
	check(o.t, syscall.Kill(-command.Process.Pid, syscall.SIGKILL))
	_ = command.Wait()
	if command.ProcessState.Exited() {
		o.t.Fatalf("%s ended before %q", line, text)
	}
}

func (o operator) expectRevisions(want string) {
	o.t.Helper()
	var found []int
	for _, name := range []string{"leaf-1", "leaf-2", "leaf-3", "spine-1", "spine-2"} {
		found = append(found, askSwitch[api.Status](o.smallLab, name, "status").Revision)
	}
	if fmt.Sprint(found) != want {
		o.t.Fatalf("the leaves and spines are at the revisions %v, want %s", found, want)
	}
}

// losing returns, for each pair of NICs, how many pings are lost while some work is done.
func (o operator) losing(work func(), pairs ...[2]int) (lost []int) {
	var ends []func() int
	for _, pair := range pairs {
		nic, address := fmt.Sprint("gpu/nic", pair[0]), fmt.Sprintf("10.10.%d.2", pair[1])
		o.await(func() error {
			return must(o.Command(o.t.Context(), nic, "ping", "-c", "1", "-W", "0.3", address))(o.t).Run()
		})
		// nsenter passes no signal on, so the end of the input stops the pings.
		stream := must(o.Command(o.t.Context(), nic, "sh", "-c", `ping -q -i 0.02 "$0" & read -r _; kill -INT $!; wait`, address))(o.t)
		var output strings.Builder
		stream.Stdout = &output
		input := must(stream.StdinPipe())(o.t)
		check(o.t, stream.Start())
		ends = append(ends, func() int {
			check(o.t, errors.Join(input.Close(), stream.Wait()))
			var sent, received int
			_, summary, _ := strings.Cut(output.String(), "statistics ---\n")
			must(fmt.Sscanf(summary, "%d packets transmitted, %d received", &sent, &received))(o.t)
			o.t.Logf("NIC %d to NIC %d: %d of %d pings answered", pair[0], pair[1], received, sent)
			return max(sent-received-1, 0) // the last may be on its way
		})
	}
	work()
	for _, end := range ends {
		lost = append(lost, end())
	}
	return lost
}

// One lab serves a fabric's whole life, since building it and the first push take the most time.
func TestAFabricsLife(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{lab.ByGateway, lab.BySSH} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			o := startOperator(t, transport)
			o.swappedMACsAreCaught()
			o.aKilledRolloutResumes()
			o.aBadChangeStopsAtTheCanary()
			o.aChangeIsRolledBack()
			o.auditFindsPFCOnOneEnd()
			o.aRoleMovesToAnotherMAC()
			if transport == lab.ByGateway { // the longest step, and the leaf's upgrade makes the same calls
				o.upgradingTheSpinesLosesNothing()
			}
			o.upgradingALeafCutsOffNoOthers()
			o.importDescribesWhatRuns(transport)
		})
	}
}

func (o operator) swappedMACsAreCaught() {
	o.await(func() error { return o.command("verify").Run() })
	inventory := string(testenv.ReadFile(o.t, o.file("inventory.csv")))
	testenv.WriteFile(o.t, o.file("inventory.csv"), strings.NewReplacer("00:11,", "00:12,", "00:12,", "00:11,").Replace(inventory), 0o644)
	o.expect(1, "push", `leaf-1 .*refused .*MAC 02:00:00:00:00:1[12]`, `leaf-2 .*refused`, "Nothing was sent")
	o.expectRevisions("[0 0 0 0 0]")
	testenv.WriteFile(o.t, o.file("inventory.csv"), inventory, 0o644)
}

func (o operator) aKilledRolloutResumes() {
	o.killAt("wave 1 of 4: proved", "push --settle 0s")
	o.expect(0, "push --settle 0s", "leaf-1 .*applied by an earlier run", "Switches: 5 applied")
	o.expectRevisions("[1 1 1 1 1]")
	o.expect(0, "diff", "5 unchanged")
}

// The subnet has a typo. The leaf does as it is told, so its own probation passes, and only its neighbours see the harm.
func (o operator) aBadChangeStopsAtTheCanary() {
	o.intend("all: {metrics: {health: {interval: 120}}}\nrails: {1: {interfaces: [{name: rail-1, ipv4: {subnet: [{prefix: 10.10.11.1/25}]}}]}}")
	o.expect(1, "push --settle 1s --patience 3s", `leaf-1 +canary +undone`, `spine-1 has lost its routes to 10.10.1.0/25`)
	o.expectRevisions("[3 1 1 1 1]")
	o.intend("")
	o.expect(0, "diff", "5 unchanged")
	o.await(func() error { return o.ping("-c", "1", "-W", "0.3").Run() })
}

func (o operator) aChangeIsRolledBack() {
	o.intend("switches: {leaf-2: {fabric: {roce: [{select-ports: [servers], ecn: {min-th: 204800, max-th: 819200}}]}}}")
	o.expect(1, "diff", "leaf-2: changed, 1 row, hitless", "204800", "1 changed, 4 unchanged")
	o.expect(0, "push --settle 0s")
	o.expect(0, "rollback --settle 0s", "leaf-2 .*back at revision 1")
	o.intend("")
	o.expect(0, "audit", "0 problems")
}

func (o operator) auditFindsPFCOnOneEnd() {
	run := func(line ...string) { must(must(o.Command(o.t.Context(), "spine-2", line...))(o.t).Output())(o.t) }
	run("ucentral-agent", "hold", "--for", "10m")
	run("redis-cli", "-n", "4", "hset", "PORT_QOS_MAP|Ethernet4", "pfc_enable", "3")
	o.expect(1, "audit", "leaf-2 Ethernet4 has PFC on priority 3 and 4, and spine-2 Ethernet4 on priority 3", "spine-2: hold", "spine-2: drift")
	run("ucentral-agent", "hold", "--end")
	o.await(func() error { return o.command("audit").Run() })
}

// The inventory is given the MAC of a switch that is gone, so the lab's leaf is the new one.
func (o operator) aRoleMovesToAnotherMAC() {
	inventory := string(testenv.ReadFile(o.t, o.file("inventory.csv")))
	testenv.WriteFile(o.t, o.file("inventory.csv"), strings.Replace(inventory, "00:13,", "00:99,", 1), 0o644)
	o.intend("switches: {leaf-3: {metrics: {health: {interval: 120}}}}")
	o.expect(0, "replace leaf-3 02:00:00:00:00:13 --settle 0s", "leaf-3 +canary +applied")
	if found := string(testenv.ReadFile(o.t, o.file("inventory.csv"))); found != inventory {
		o.t.Fatal(found)
	}
}

const nextImage = "lab.2"

// upgrade takes some switches to the next image.
func (o operator) upgrade(only string, count int) {
	testenv.WriteFile(o.t, filepath.Join(o.Dir, "images/next.bin"), nextImage, 0o644)
	line := fmt.Sprintf("upgrade http://192.0.2.1/next.bin --sha256 %x --version %s --settle 0s --patience 90s --only %s", sha256.Sum256([]byte(nextImage)), nextImage, only)
	o.expect(0, line, fmt.Sprintf("Switches: %d upgraded", count))
}

func (o operator) upgradingTheSpinesLosesNothing() {
	lost := o.losing(func() { o.upgrade("spine", 2) }, [2]int{1, 2}, [2]int{2, 3}, [2]int{3, 1})
	if fmt.Sprint(lost) != "[0 0 0]" {
		o.t.Errorf("upgrading the spines lost %v pings", lost)
	}
}

func (o operator) upgradingALeafCutsOffNoOthers() {
	lost := o.losing(func() { o.upgrade("leaf-1", 1) }, [2]int{2, 3}, [2]int{2, 1})
	if lost[0] != 0 || lost[1] == 0 {
		o.t.Errorf("upgrading a leaf lost %d pings between the others, and %d to its own NIC", lost[0], lost[1])
	}
	o.expect(1, "audit", "leaf-1: image: it runs lab.2", ": 1 problem")
}

func (o operator) importDescribesWhatRuns(transport string) {
	out, switches := o.t.TempDir(), ""
	if transport == lab.BySSH {
		switches = "leaf-1 leaf-2 leaf-3 spine-1 spine-2"
	}
	o.expect(0, "import --out "+out+" "+switches, "2 spines, 3 leaves on 3 rails")
	o.expect(0, "diff --intent "+out+"/fabric.yaml", "5 unchanged")
}
