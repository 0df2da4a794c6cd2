// Package frr runs a lab switch's real FRR daemons and configures them over bgpd's vty socket, as frrcfgd does.
package frr

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/process"
	"ucentral-agent/internal/lab/standin"
)

// DaemonDir is where Debian installs FRR's daemons.
const DaemonDir = "/usr/lib/frr"

// FRR is the daemons of the switch whose file system is at Root.
type FRR struct {
	Root string

	daemons []*process.Process
	// running is what bgpd has been told, and zebra what zebra has.
	running, zebra []statement
}

func runDir(root string) string { return filepath.Join(root, "var/run/frr") }

// Install writes the switch's FRR files, and a vtysh that reaches its daemons.
func Install(root, vtysh string) error {
	return errors.Join(
		os.MkdirAll(runDir(root), 0o755),
		image.WriteFile(root, "etc/frr/vtysh.conf", "", 0o644),
		image.WriteFile(root, "etc/frr/frr.conf", "", 0o644),
		image.WriteProgram(root, "usr/bin/vtysh", vtysh, "--vty_socket", runDir(root), "--config_dir", filepath.Join(root, "etc/frr")),
	)
}

// Start starts zebra, staticd, bfdd and bgpd with no configuration.
func (f *FRR) Start() error {
	f.running, f.zebra = nil, nil
	dir := runDir(f.Root)
	paths := func(daemon string, more ...string) []string {
		return append(more, "--vty_socket", dir, "--socket", filepath.Join(dir, "zserv.api"),
			"--pid_file", filepath.Join(dir, daemon+".pid"), "--config_file", filepath.Join(f.Root, "etc/frr/frr.conf"))
	}
	err := f.start(map[string][]string{
		"zebra": paths("zebra"), "staticd": paths("staticd"),
		"bfdd": paths("bfdd", "--bfdctl", filepath.Join(dir, "bfdd.sock")), "bgpd": paths("bgpd", "-M", "bmp"),
	})
	if err != nil {
		return err
	}
	return f.Tune(nil)
}

// HasMgmtd reports whether FRR is of release 10 or later, where mgmtd takes the configuration of zebra and staticd.
func HasMgmtd() bool {
	_, err := os.Stat(filepath.Join(DaemonDir, "mgmtd"))
	return err == nil
}

// StartFromFiles starts the daemons of SONiC's bgp container. The switch's files must be mounted at FRR's usual paths.
func (f *FRR) StartFromFiles(zebraArgs ...string) error {
	daemons := map[string][]string{"zebra": zebraArgs, "staticd": nil, "bfdd": nil, "bgpd": {"-M", "bmp"}}
	if HasMgmtd() {
		daemons["mgmtd"] = nil
	}
	return f.start(daemons)
}

// start runs daemons, each with its own arguments, under FRR's traditional defaults, as SONiC does.
func (f *FRR) start(daemons map[string][]string) error {
	dir := runDir(f.Root)
	_ = os.Remove(filepath.Join(dir, "zserv.api")) // that of a zebra which was killed
	common := []string{"--profile", "traditional", "--vty_port", "0", "--log", "stdout", "--log-level", "informational"}
	for _, name := range []string{"mgmtd", "zebra", "staticd", "bfdd", "bgpd"} {
		own, wanted := daemons[name]
		if !wanted {
			continue
		}
		daemon, err := process.Start(process.LogFile(f.Root, name), filepath.Join(DaemonDir, name), slices.Concat(own, common)...)
		if err == nil {
			f.daemons = append(f.daemons, daemon)
			err = daemon.AwaitSocket(filepath.Join(dir, name+".vty"))
		}
		if err == nil && name == "zebra" {
			// A client that finds zebra not yet listening waits seconds before it tries again.
			// A trial connection would not do: when a client leaves, zebra 10.4 drops the routes that it has yet to process.
			err = daemon.AwaitFile(filepath.Join(dir, "zserv.api"))
		}
		if err != nil {
			f.Stop()
			return err
		}
	}
	return nil
}

// BGPD returns the bgpd that was last started.
func (f *FRR) BGPD() *process.Process { return f.daemons[len(f.daemons)-1] }

// Tune makes the lab's own two changes to zebra.
func (f *FRR) Tune(ports []string) error {
	return Send(f.Root, "zebra", append([]string{"configure terminal"}, Tuning(ports)...)...)
}

// Tuning returns the lines of those changes.
//
// Linux prunes a next-hop object from its groups when a link drops, and zebra 8.4 then reuses the pruned group.
// And a neighbour that is configured later learns our address only from a router advertisement, which FRR sends every 10 s.
func Tuning(ports []string) []string {
	lines := []string{"no zebra nexthop kernel enable"}
	for _, port := range ports {
		lines = append(lines, "interface "+port, "ipv6 nd ra-interval 1", "exit")
	}
	return lines
}

// Stop ends the daemons, zebra last, so that it takes its routes out of the kernel.
func (f *FRR) Stop() {
	for _, daemon := range slices.Backward(f.daemons) {
		daemon.Stop()
	}
	f.daemons = nil
}

// Configure sends FRR the difference from the last call. What was added through vtysh stays.
func (f *FRR) Configure(routing standin.Routing) error {
	wanted, zebra := render(routing), renderZebra(routing)
	commands, zebraCommands := transition(f.running, wanted), transition(f.zebra, zebra)
	if len(commands)+len(zebraCommands) == 0 {
		return nil
	}
	f.running, f.zebra = wanted, zebra
	return errors.Join(Send(f.Root, "zebra", zebraCommands...), Send(f.Root, "bgpd", commands...), f.advertiseOften(routing))
}

// advertiseOften tunes the devices that have a neighbour.
func (f *FRR) advertiseOften(routing standin.Routing) error {
	devices, err := net.Interfaces()
	if err != nil {
		return err
	}
	var ports []string
	for _, device := range devices {
		if _, peers := routing.Neighbors[device.Name]; peers {
			ports = append(ports, device.Name)
		}
	}
	return f.Tune(ports)
}

// Send runs commands in a daemon of the switch at root. It carries on after a command that fails, as frrcfgd does.
func Send(root, daemon string, commands ...string) error {
	vty, err := dial(root, daemon)
	if err != nil {
		return err
	}
	defer vty.conn.Close()
	var problems []error
	for _, command := range commands {
		_, err := vty.run(command)
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

// Show runs one command in a daemon of the switch at root.
func Show(root, daemon, command string) (string, error) {
	vty, err := dial(root, daemon)
	if err != nil {
		return "", err
	}
	defer vty.conn.Close()
	return vty.run(command)
}

type vty struct {
	conn    net.Conn
	replies *bufio.Reader
}

func dial(root, daemon string) (*vty, error) {
	conn, err := net.Dial("unix", filepath.Join(runDir(root), daemon+".vty"))
	if err != nil {
		return nil, err
	}
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	v := &vty{conn: conn, replies: bufio.NewReader(conn)}
	if _, err := v.run("enable"); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return v, nil
}

// run sends a command ended by a zero byte. The reply ends with three zero bytes and a status (FRR lib/vty.c).
func (v *vty) run(command string) (string, error) {
	_, err := v.conn.Write(append([]byte(command), 0))
	var output string
	if err == nil {
		output, err = v.replies.ReadString(0)
	}
	var trailer []byte
	if err == nil {
		trailer, err = v.replies.Peek(3)
	}
	if err != nil {
		return "", fmt.Errorf("%q: %w", command, err)
	}
	status := trailer[2]
	_, _ = v.replies.Discard(3)
	output = strings.TrimSuffix(output, "\x00")
	if status != 0 {
		return "", fmt.Errorf("%q: %s", command, strings.TrimSpace(output))
	}
	return output, nil
}
