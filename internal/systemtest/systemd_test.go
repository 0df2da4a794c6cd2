//go:build system

package systemtest

import (
	"encoding/base64"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"ucentral-agent/ars"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/lab/controller"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/testenv"
)

const (
	mac, serial = "02:00:00:00:00:11", "020000000011"
	mainPID     = "systemctl show ucentral --property=MainPID --value"
	connected   = "show ucentral | grep -q 'connected as " + serial + "'"
)

// site is what outlasts an image: /host, and the controller.
type site struct {
	t       *testing.T
	host    string
	gateway *controller.Controller
}

func newSite(t *testing.T) *site {
	ca, err := controller.NewCA()
	check(t, err)
	s := &site{t: t, host: t.TempDir()}
	s.gateway, err = controller.New(ca, controller.Identity{Hosts: []string{"127.0.0.1"}})
	check(t, err)
	check(t, ca.WriteFiles(s.host+"/certificates/leaf-1", controller.Identity{Name: serial}))
	t.Cleanup(func() {
		s.gateway.Stop()
		if len(s.gateway.Faults()) > 0 {
			t.Error(s.gateway.Faults())
		}
	})
	return s
}

func (s *site) boot(flavour, version string) *machine {
	m := boot(s.t, s.host, image.Spec{MAC: mac, Flavour: flavour, Reference: testenv.Reference(s.t)}, version)
	s.gateway.Start(m.listen())
	return m
}

func (s *site) install(m *machine, deb string) string {
	run(s.t, "cp", deb, s.host+"/new.deb")
	return m.sh("dpkg -i /host/new.deb 2>&1; rm /host/new.deb")
}

// onboard types what the manual says, and pushes a document.
func (s *site) onboard(m *machine, deb string) {
	m.sh("mkdir /etc/ucentral; cp /host/certificates/leaf-1/* /etc/ucentral")
	if said := s.install(m, deb); strings.Contains(said, "warning") {
		s.t.Errorf("dpkg said %s", said)
	}
	m.expect("systemctl is-enabled ucentral || true", "disabled")
	m.sh("config ucentral-client server 127.0.0.1; config feature state ucentral enabled; config feature autorestart ucentral enabled")
	m.await(connected)
	m.sh("redis-cli -s /run/redis/redis.sock -n 6 hset '" + ars.Capability + "' create true")
	reply, err := s.gateway.Push(s.t.Context(), serial, testenv.ReadFile(s.t, testenv.Repo("examples/leaf-1.json")))
	check(s.t, err)
	if reply.Status.Error != 0 || strings.Contains(reply.Status.Text, "not saved") {
		s.t.Fatalf("the push was answered with %+v", reply.Status)
	}
}

func (s *site) script(text string) string {
	reply, err := s.gateway.Command(s.t.Context(), serial, "script", map[string]any{
		"type": "shell", "timeout": 20, "script": base64.StdEncoding.EncodeToString([]byte(text)),
	})
	check(s.t, err)
	return string(reply.Result)
}

func TestSystemd(t *testing.T) {
	first := buildPackage(t, "v0.1.0")
	t.Run("LifeCycle", func(t *testing.T) { lifeCycle(t, first, buildPackage(t, "v0.2.0")) })
	t.Run("ImageUpgrade", func(t *testing.T) { imageUpgrade(t, first) })
	t.Run("Ansible", func(t *testing.T) { ansible(t, first) })
}

func lifeCycle(t *testing.T, first, second string) {
	s := newSite(t)
	m := s.boot(image.ARS, "202505.1")
	s.onboard(m, first)
	m.expect("ucentral-agent --version", "v0.1.0")
	m.expect("show ucentral roce", "Ethernet")
	m.expect("show ucentral doctor", "enabled, with autorestart")
	m.expect("ucentral-agent debug bundle -o - | tar -xzO ucentral-bundle/journal.log", "connected to the controller")
	m.await("systemctl is-active ucentral-container")
	t.Log(m.sh("systemd-analyze security ucentral | tail -n 1"))
	forwarding, written := m.rows(), m.watchWrites()

	t.Log("a script runs only once allowed, and outside the sandbox")
	if result := s.script("true"); !strings.Contains(result, "allow-commands") {
		t.Errorf("a script that is off got %s", result)
	}
	m.expect("config ucentral-client set allow-commands script", "the daemon restarted")
	m.await(connected)
	if result := s.script("touch /usr/touched; echo $((6 * 7)); exit 3"); !strings.Contains(result, `"42\n"`) || !strings.Contains(result, `"error":3`) {
		t.Errorf("the script got %s", result)
	}
	m.sh("test -e /usr/touched")

	for _, end := range []string{"kill -9", "kill -STOP"} {
		t.Log(end)
		if end == "kill -STOP" { // only the watchdog notices this
			m.sh(`printf '[Service]\nWatchdogSec=6\n' >/etc/systemd/system/ucentral.service.d/quick.conf; systemctl daemon-reload; systemctl restart ucentral`)
			m.sh("pid=$(" + mainPID + "); sleep 8; test $pid = $(" + mainPID + ")")
		}
		pid := m.sh(mainPID)
		m.sh(end + " " + pid)
		m.await("test $(" + mainPID + ") != " + pid + " && " + connected + " && systemctl is-active ucentral-container")
	}
	m.sh("rm /etc/systemd/system/ucentral.service.d/quick.conf")
	_, err := s.gateway.WaitNotification(t.Context(), serial, "crashlog", 0)
	check(t, err)

	t.Log("upgrade")
	if said := s.install(m, second); !strings.Contains(said, "v0.2.0 calculates nothing differently") {
		t.Errorf("dpkg said %s", said)
	}
	m.await(connected)
	m.expect("show ucentral --json", `"version": "v0.2.0"`)
	m.expect("dpkg-deb -f /host/ucentral/ucentral-agent.deb Version", "0.2.0")
	if keys := written(); len(keys) > 0 {
		t.Errorf("restarts and an upgrade wrote %v", keys)
	}

	t.Log("no autorestart, disable, enable")
	m.sh("config feature autorestart ucentral disabled")
	m.await("systemctl show ucentral | grep -qx Restart=no")
	m.sh("kill -9 $(" + mainPID + ")")
	m.await("systemctl is-failed ucentral && ! systemctl is-active ucentral-container")
	m.sh("config feature state ucentral disabled")
	m.await("systemctl is-enabled ucentral | grep -q masked")
	m.expect("show ucentral doctor || true", "the agent is not running")
	m.sh("config feature state ucentral enabled")
	m.await(connected)

	t.Log("remove, install again, purge")
	m.sh("dpkg -r ucentral-agent && ! systemctl is-active ucentral && ! grep -w ucentral /etc/sonic/config_db.json && test -e /etc/ucentral/key.pem")
	m.expect("config ucentral-client 2>&1 || true", "No such command")
	s.install(m, second)
	m.sh("config feature state ucentral enabled")
	m.await(connected)
	m.expect("show ucentral history", "the controller")
	m.sh("dpkg -P ucentral-agent; systemctl is-active featured")
	if left := m.sh("find /etc /usr /var/lib /host /run/ucentral -name 'ucentral*' 2>/dev/null || true"); left != "" {
		t.Errorf("purging left %s", left)
	}
	delete(forwarding, sonic.FeatureKey)
	if keys := written(); !slices.Equal(keys, []string{sonic.FeatureKey}) || !m.rows().Equal(forwarding) {
		t.Errorf("written since the push: %v; still different: %v", keys, configdb.Diff(m.rows(), forwarding))
	}
}

// imageUpgrade moves from an image with adaptive routing to one that does not model it.
func imageUpgrade(t *testing.T, deb string) {
	s := newSite(t)
	m := s.boot(image.ARS, "202505.1")
	s.onboard(m, deb)
	wanted := m.rows()
	maps.DeleteFunc(wanted, func(key string, _ configdb.Fields) bool { return strings.HasPrefix(key, "ARS_") })
	if wanted.Equal(m.rows()) {
		t.Fatal("the old image has no ARS rows")
	}
	history := m.sh("show ucentral history")
	m.sh("config-setup backup")
	m.powerOff()
	s.gateway.Stop()

	m = s.boot(image.Stock, "202511.1")
	m.await(connected)
	testenv.CheckYANG(t, testenv.Models(t, false), testenv.ReadFile(t, m.root+"/etc/sonic/as-loaded.json"))
	m.await("show ucentral | grep -q 'ars .*unsupported'")
	m.expect("show ucentral history", history)
	if found := m.rows(); !found.Equal(wanted) {
		t.Errorf("the new image differs in more than ARS: %v", configdb.Diff(found, wanted))
	}
	m.sh("test -L /etc/config-setup/config-migration-post-hooks.d/ucentral-agent; dpkg --verify ucentral-agent; ucentral-agent release")
	if found := m.rows(); found.Has("VLAN|Vlan101") || len(found.Keys("BGP_NEIGHBOR")) != image.DefaultPorts {
		t.Error("release did not bring back the factory's rows")
	}
}

func ansible(t *testing.T, deb string) {
	s := newSite(t)
	m := s.boot(image.ARS, "202505.1")
	check(t, os.Rename(s.host+"/certificates/leaf-1/cas.pem", s.host+"/certificates/cas.pem"))
	play := func() string {
		return run(t, "env", "LC_ALL=C.UTF-8", "SWITCH_PID="+strconv.Itoa(m.pid), "ANSIBLE_HOME="+t.TempDir(),
			"ansible-playbook", "-i", "packaging/ansible/inventory.ini", "--limit", "leaf-1", "packaging/ansible/onboard.yml",
			"-e", "server=127.0.0.1", "-e", "certificates="+s.host+"/certificates", "-e", "packages="+filepath.Dir(deb),
			"-e", "ansible_host=127.0.0.1 ansible_become=false ansible_ssh_transfer_method=piped ansible_remote_tmp=/tmp/ansible",
			"-e", "ansible_ssh_executable="+testenv.Repo("internal/systemtest/testdata/ssh"))
	}
	play()
	if !s.gateway.Device(serial).Connected {
		t.Error("the switch is not in the controller")
	}
	if again := play(); !strings.Contains(again, "changed=0") {
		t.Errorf("the second run changed something:\n%s", again)
	}
}
