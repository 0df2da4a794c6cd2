//go:build system

package systemtest

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/vishvananda/netns"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/testenv"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func try(line ...string) (string, error) {
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Dir = testenv.Repo()
	var said bytes.Buffer
	cmd.Stderr = &said
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%q: %w\n%s%s", line, err, output, &said)
	}
	return strings.TrimSpace(string(output)), err
}

func run(t *testing.T, line ...string) string {
	t.Helper()
	output, err := try(line...)
	check(t, err)
	return output
}

// buildPackage returns the path of a new package for this machine.
func buildPackage(t *testing.T, version string) string {
	dir := t.TempDir()
	run(t, "packaging/deb/build", version, dir, runtime.GOARCH)
	return filepath.Join(dir, "ucentral-agent_"+version[1:]+"_"+runtime.GOARCH+".deb")
}

// machine is Debian under systemd, dressed as a SONiC switch without swss.
type machine struct {
	t        *testing.T
	root     string
	pid      int
	powerOff func()
}

// boot starts a fresh image, with host as its /host.
func boot(t *testing.T, host string, spec image.Spec, version string) *machine {
	m, dress := &machine{t: t, root: filepath.Join(t.TempDir(), "root")}, t.TempDir()
	run(t, "cp", "-a", run(t, "scripts/debian-root"), m.root)
	check(t, image.Build(dress, spec))
	testenv.WriteFile(t, dress+"/etc/sonic/sonic_version.yml", "build_version: "+version+"\n", 0o644)
	run(t, "cp", dress+"/var/run/redis/sonic-db/database_config.json", dress+"/etc/sonic")
	run(t, "cp", "-rL", dress+"/etc/sonic", m.root+"/etc")
	run(t, "cp", "-rL", dress+"/usr", "internal/systemtest/testdata/sonic/usr", m.root)
	for _, dir := range []string{"config", "config/plugins", "show", "show/plugins"} {
		testenv.WriteFile(t, filepath.Join(m.root, "usr/lib/python3/dist-packages", dir, "__init__.py"), "", 0o644)
	}
	check(t, os.Remove(m.root+"/usr/bin/vtysh"))
	check(t, os.Symlink("../featured.service", m.root+"/usr/lib/systemd/system/multi-user.target.wants/featured.service"))

	cmd := exec.Command(testenv.Repo("internal/systemtest/testdata/boot"), m.root, host)
	cmd.Stderr = os.Stderr
	output, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	line, _ := bufio.NewReader(output).ReadString('\n')
	nspawn, err := strconv.Atoi(strings.TrimSpace(line))
	check(t, err)
	m.powerOff = sync.OnceFunc(func() {
		if t.Failed() {
			journal, _ := m.try("journalctl --no-pager --lines=60")
			t.Log(journal)
		}
		_ = syscall.Kill(nspawn, syscall.SIGTERM) // an orderly shutdown
		_ = cmd.Wait()
	})
	t.Cleanup(m.powerOff)
	testenv.Eventually(t, func() error {
		children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/children", nspawn, nspawn))
		m.pid, _ = strconv.Atoi(strings.TrimSpace(string(children)))
		// Until it is systemd, the child may still be in this machine's namespaces.
		if name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", m.pid)); string(name) != "systemd\n" {
			m.pid = 0
		}
		_, err := m.try("systemctl is-active featured")
		return err
	})
	return m
}

func (m *machine) try(script string) (string, error) {
	if m.pid == 0 {
		return "", fmt.Errorf("%s has not booted", m.root)
	}
	return try("env", "SWITCH_PID="+strconv.Itoa(m.pid), "internal/systemtest/testdata/ssh", "set -e; "+script)
}

func (m *machine) sh(script string) string {
	m.t.Helper()
	output, err := m.try(script)
	check(m.t, err)
	return output
}

// await repeats a script until it succeeds.
func (m *machine) await(script string) {
	m.t.Helper()
	testenv.Eventually(m.t, func() error { _, err := m.try(script + " || { sleep 0.2; false; }"); return err })
}

func (m *machine) expect(script, wanted string) {
	m.t.Helper()
	if found := m.sh(script); !strings.Contains(found, wanted) {
		m.t.Errorf("%s printed %q, which lacks %q", script, found, wanted)
	}
}

// listen opens the controller's port on the machine's own loopback.
func (m *machine) listen() net.Listener {
	var listener net.Listener
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // and never unlocked, so the thread ends with the goroutine
		inside, err := netns.GetFromPid(m.pid)
		if err == nil {
			defer inside.Close()
			err = netns.Set(inside)
		}
		if err == nil {
			listener, err = net.Listen("tcp", "127.0.0.1:15002")
		}
		done <- err
	}()
	check(m.t, <-done)
	return listener
}

func (m *machine) rows() configdb.DB {
	db, err := configdb.ParseJSON([]byte(m.sh(`python3 -c 'import json, standin; print(json.dumps(standin.dump()))'`)))
	check(m.t, err)
	return db
}

// watchWrites returns a function that lists the CONFIG_DB keys written since.
func (m *machine) watchWrites() func() []string {
	const cli = "redis-cli -s /run/redis/redis.sock"
	m.sh("systemd-run --quiet -p StandardOutput=file:/run/writes stdbuf -oL " + cli + " psubscribe '__keyspace@4__:*'")
	m.await("grep -q psubscribe /run/writes")
	return func() []string {
		m.sh(cli + " publish __keyspace@4__:end x")
		m.await("tail -n 2 /run/writes | grep -q :end")
		return strings.Fields(m.sh(`sed -n 's/^__keyspace@4__:\(.*|.*\)/\1/p' /run/writes | sort -u`))
	}
}
