package sonic_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/testenv"
)

func TestNothingStartsADockerThatWasStopped(t *testing.T) {
	for status, called := range map[int]bool{0: true, 3: false, 1: true} { // active, inactive, and no systemd
		host := sonic.Host(t.TempDir())
		testenv.WriteFile(t, host.Path("run/docker.sock"), "", 0o644)
		testenv.WriteFile(t, host.Path("usr/bin/ucentral-agent"), "", 0o755)
		testenv.WriteFile(t, host.Path("usr/bin/systemctl"), fmt.Sprintln("#!/bin/sh\nexit", status), 0o755)
		for _, program := range []string{"docker", "vtysh"} {
			testenv.WriteFile(t, host.Path("usr/bin", program), "#!/bin/sh\ncat >/dev/null; touch \"$0.called\"\n", 0o755)
		}
		for _, verb := range []string{"run", "stop"} {
			script := exec.Command("sh", testenv.Repo("packaging/sonic/container"), verb, string(host))
			script.Env = []string{"PATH=" + host.Path("usr/bin") + ":/usr/bin:/bin"}
			said, _ := script.CombinedOutput()
			if err := os.Remove(host.Path("usr/bin/docker.called")); (err == nil) != called {
				t.Errorf("systemctl exits with %d, and %s called docker: %t\n%s", status, verb, err == nil, said)
			}
		}
		if _, err := host.Run(t.Context(), "vtysh"); errors.Is(err, sonic.ErrDockerStopped) == called {
			t.Errorf("systemctl exits with %d, and vtysh gives %v", status, err)
		}
	}
}

// A save that is cut short must leave the old file whole, so the new one takes its place by a rename.
func TestASaveNeverTruncatesTheFile(t *testing.T) {
	host := sonic.Host(t.TempDir())
	const old = `{"PORT": {"Ethernet0": {"mtu": "9100"}}}`
	testenv.WriteFile(t, host.Path(sonic.SavedConfigPath), old, 0o644)
	if err := os.Link(host.Path(sonic.SavedConfigPath), host.Path("old")); err != nil {
		t.Fatal(err)
	}
	err := host.EditSavedConfig([]configdb.Change{{Key: "VLAN|Vlan7", New: configdb.Fields{"vlanid": "7"}}})
	saved, _ := host.SavedConfig()
	if err != nil || len(saved) != 2 || string(testenv.ReadFile(t, host.Path("old"))) != old {
		t.Errorf("saved %v, %v; the old file has %s", saved, err, testenv.ReadFile(t, host.Path("old")))
	}
}
