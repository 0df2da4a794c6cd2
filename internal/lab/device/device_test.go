package device_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sys/unix"

	"ucentral-agent/internal/lab/control"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/labtest"
	"ucentral-agent/internal/lab/sonicdb"
	"ucentral-agent/internal/testenv"
)

func TestMain(m *testing.M) {
	os.Exit(labtest.Run(m))
}

func start(t *testing.T) *labtest.Switch {
	t.Parallel()
	return labtest.Start(t, labtest.Options{Spec: image.Spec{Ports: 4}})
}

func status(t *testing.T, s *labtest.Switch, line string) int {
	_, err := s.Command(t.Context(), strings.Fields(line))
	return control.ExitStatus(err)
}

func TestProgramsUnderTheRoot(t *testing.T) {
	s := start(t)
	output, err := exec.Command(filepath.Join(s.Root, "usr/bin/systemctl"), "show", "bgp", "--property=ActiveEnterTimestamp", "--value").Output()
	if err != nil {
		t.Fatal(err)
	}
	since, err := time.Parse("Mon 2006-01-02 15:04:05 MST\n", string(output))
	if err != nil || time.Since(since) < time.Hour {
		t.Errorf("bgp started at %q (%v), want an hour ago", output, err)
	}
	wrong := exec.Command(filepath.Join(s.Root, "usr/local/bin/config"), "save")
	_ = wrong.Run()
	if wrong.ProcessState.ExitCode() != 2 {
		t.Errorf("save without -y: %v", wrong.ProcessState)
	}
}

func TestFourthStartLeavesBGPDown(t *testing.T) {
	s := start(t)
	for range 3 {
		s.Run("systemctl", "restart", "bgp")
	}
	if status(t, s, "systemctl restart bgp") != 1 || status(t, s, "systemctl is-active bgp") != 1 {
		t.Error("a fourth start was allowed")
	}
	s.Run("systemctl", "reset-failed", "bgp")
	s.Run("systemctl", "restart", "bgp")
	s.Run("systemctl", "is-active", "bgp")
}

func TestWhatSurvives(t *testing.T) {
	const saved, unsaved = "4000", "5000"
	for line, want := range map[string]string{
		"config reload -y": saved, "inject reboot": saved, "inject redis-restart lose": saved,
		"inject redis-restart": unsaved, "inject redis-loading 500ms": unsaved, "inject redis-busy 500ms": unsaved,
		"systemctl restart swss": unsaved,
	} {
		t.Run(line, func(t *testing.T) {
			s := start(t)
			s.Run("config", "interface", "mtu", "Ethernet0", saved)
			s.Run("config", "save", "-y")
			s.Run("config", "interface", "mtu", "Ethernet0", unsaved)
			s.Run(strings.Fields(line)...)
			testenv.Eventually(t, func() error { return s.DB(sonicdb.Appl).DBSize(t.Context()).Err() })
			s.Run("config", "interface", "shutdown", "Ethernet0")
			got := s.DB(sonicdb.Appl).HGetAll(t.Context(), "PORT_TABLE:Ethernet0").Val()
			if got["mtu"] != want || got["oper_status"] != "down" {
				t.Errorf("got %v, want mtu %s and down", got, want)
			}
		})
	}
}

func TestRedisRefusalsAreReal(t *testing.T) {
	for incident, reply := range map[string]string{"redis-busy": "BUSY", "redis-loading": "LOADING"} {
		t.Run(incident, func(t *testing.T) {
			s := start(t)
			s.Run("inject", incident, "30s")
			if err := s.DB(sonicdb.Appl).DBSize(t.Context()).Err(); !redis.HasErrorPrefix(err, reply) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestReloadRefuses(t *testing.T) {
	s := start(t)
	lock, err := os.Open(filepath.Join(s.Root, image.ReloadLock))
	if err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	if unix.Flock(int(lock.Fd()), unix.LOCK_EX) != nil || status(t, s, "config reload -y") != 1 {
		t.Error("reloaded under another's lock")
	}
	if unix.Flock(int(lock.Fd()), unix.LOCK_UN) != nil || status(t, s, "config reload -y") != 0 {
		t.Error("no reload once the lock was free")
	}
	s.DB(sonicdb.ConfigDB).HSet(t.Context(), "PRIVATE|row", "a", "b")
	s.Run("config", "save", "-y")
	if status(t, s, "config reload -y") != 1 {
		t.Error("reloaded a table without a model")
	}
}

func TestQoSClearAndReload(t *testing.T) {
	s := start(t)
	factory := s.Config()
	s.Run("config", "qos", "clear")
	if left := s.DB(sonicdb.ASIC).Keys(t.Context(), "*_TYPE_BUFFER_P*").Val(); len(left) > 0 || s.Config()["QUEUE"] != nil {
		t.Errorf("clear left %v", left)
	}
	s.Run("config", "qos", "reload")
	if !reflect.DeepEqual(s.Config(), factory) {
		t.Error("reload did not restore the factory rows")
	}
}

func TestBreakout(t *testing.T) {
	s := start(t)
	if status(t, s, "config interface breakout Ethernet4 2x50G") != 1 {
		t.Error("dependent rows were removed without -f")
	}
	s.Run("config", "interface", "breakout", "Ethernet4", "2x50G", "-f")
	for _, port := range []string{"Ethernet4", "Ethernet6"} {
		if got := s.DB(sonicdb.State).HGet(t.Context(), "PORT_TABLE|"+port, "supported_speeds").Val(); got != "10000,25000,50000" {
			t.Errorf("%s supports %q", port, got)
		}
	}
	if waiting, err := s.Waiting(t.Context()); err != nil || len(waiting) > 0 {
		t.Errorf("waiting: %v, %v", waiting, err)
	}
}

func TestWarmBootFlag(t *testing.T) {
	s := start(t)
	for _, step := range [][2]string{{"begin", "true"}, {"end", "false"}} {
		s.Run("inject", "warm-boot", step[0])
		if got := s.DB(sonicdb.State).HGet(t.Context(), "WARM_RESTART_ENABLE_TABLE|system", "enable").Val(); got != step[1] {
			t.Errorf("%s: enable=%q", step[0], got)
		}
	}
}

func TestWrongUsage(t *testing.T) {
	s := start(t)
	for _, line := range []string{
		"inject", "inject flood", "inject link-down", "inject reboot now", "inject redis-busy soon", "inject warm-boot later",
		"inject asic-refuse MTU 1", "config", "config interface breakout Ethernet0 3x30G", "systemctl restart ssh", "vtysh -c",
	} {
		if got := status(t, s, line); got != 2 {
			t.Errorf("%s: exit status %d", line, got)
		}
	}
}

func TestAgentIsSupervised(t *testing.T) {
	t.Parallel()
	agent := filepath.Join(t.TempDir(), "agent")
	testenv.WriteFile(t, agent, "#!/bin/sh\necho \"$3\" >> \"$2/starts\"\nexec sleep 600\n", 0o755)
	s := labtest.Start(t, labtest.Options{Spec: image.Spec{Ports: 1}, Agent: agent})
	awaitStarts := func(n int) {
		testenv.Eventually(t, func() error {
			if starts, _ := os.ReadFile(filepath.Join(s.Root, "starts")); string(starts) != strings.Repeat("run\n", n) {
				return os.ErrNotExist
			}
			return nil
		})
	}
	awaitStarts(1)
	s.Run("inject", "agent-kill")
	awaitStarts(2)
	s.Run("inject", "agent-stop")
	if got := s.Run("status"); !strings.Contains(got, `"agent":"stopped"`) {
		t.Errorf("status: %s", got)
	}
	s.Run("inject", "agent-start")
	awaitStarts(3)
}
