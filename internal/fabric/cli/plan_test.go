package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"ucentral-agent/internal/testenv"
)

// desk is a folder in which an operator works, with no network.
type desk struct{ *testing.T }

func newDesk(t *testing.T, design string) desk {
	t.Chdir(t.TempDir())
	d := desk{t}
	d.expect(0, "design "+design)
	return d
}

func (d desk) expect(status int, line string, texts ...string) string {
	d.Helper()
	var out bytes.Buffer
	if got := Run(d.Context(), "test", strings.Fields(line), &out, &out); got != status {
		d.Fatalf("%s: exit status %d\n%s", line, got, &out)
	}
	for _, text := range texts {
		if !strings.Contains(out.String(), text) {
			d.Fatalf("%s: found no %q in\n%s", line, text, &out)
		}
	}
	return out.String()
}

func (d desk) read(name string) string { return string(testenv.ReadFile(d, name)) }

func (d desk) add(name, text string) { testenv.WriteFile(d, name, d.read(name)+text+"\n", 0o644) }

func TestAPlanWithProblemsWritesNothing(t *testing.T) {
	d := newDesk(t, "--gpus 64 --rails 4 --radix 32")
	d.add("fabric.yaml", "all: {fabric: {ars: {mode: random}}}")
	d.expect(1, "generate --out out", "fabric.yaml:8: ", "No document was written")
	if entries, _ := os.ReadDir("."); len(entries) != 3 {
		t.Error(entries)
	}
	var result struct{ Problems []struct{ Line int } }
	if err := json.Unmarshal([]byte(d.expect(1, "check --json")), &result); err != nil || len(result.Problems) == 0 || result.Problems[0].Line != 8 {
		t.Error(result, err)
	}
}

func TestANewRackRenumbersNothing(t *testing.T) {
	for _, servers := range []string{"vlan", "routed"} {
		t.Run(servers, func(t *testing.T) {
			d := newDesk(t, "--gpus 8 --rails 2 --radix 16")
			d.add("fabric.yaml", "accept: [oversubscription, rail-pattern]\nservers: "+servers)
			d.expect(0, "generate --out before")
			// Its name and its ports come before all others.
			d.add("inventory.csv", "leaf-0,02:00:00:00:99:99,leaf,1")
			for _, spine := range regexp.MustCompile(`(?m)^spine-\d+`).FindAllString(d.read("inventory.csv"), -1) {
				d.add("topology.csv", fmt.Sprintf("leaf-0,to-%s,%[1]s,Ethernet200,400G,40m", spine))
			}
			d.add("topology.csv", "leaf-0,Ethernet0,gpu-99,nic1,400G,5m\nleaf-2,Ethernet1,gpu-99,nic2,400G,5m")
			d.expect(1, "diff --against before", "leaf-0: new", "1 unchanged")
			d.expect(0, "generate --out after")
			for _, name := range []string{"leaf-1.json", "leaf-2.json", "spine-1.json"} {
				for _, line := range regexp.MustCompile(`"(asn|loopback)": [^,]+|"prefix": "[^"]+/31".*?"Ethernet\d+"|"prefix": "[^"]+"`).FindAllString(d.read("before/"+name), -1) {
					if !strings.Contains(d.read("after/"+name), line) {
						t.Errorf("%s has lost %s", name, line)
					}
				}
			}
			if want := map[string]int{"routed": 5}[servers]; strings.Count(d.read("after/leaf-2.json"), `/31"`) != want {
				t.Error(d.read("after/leaf-2.json"))
			}
		})
	}
}

func TestADiffSaysWhatAChangeDoesToTraffic(t *testing.T) {
	d := newDesk(t, "--gpus 64 --rails 4 --radix 32")
	d.expect(0, "generate --out before")
	d.expect(0, "diff --against before", "6 unchanged")
	d.add("fabric.yaml", "switches:\n  leaf-1: {fabric: {roce: [{select-ports: [Ethernet64], ecn: {min-th: 204800, max-th: 819200}}]}}\n  leaf-2: {fabric: {bgp: {asn: 64999}}}")
	d.expect(1, "diff --against before", "leaf-1: changed, briefly lossy", "min-th on Ethernet64: 204800", "leaf-2: changed, resets sessions", "2 changed, 4 unchanged")
}

func TestFlagsDoNotLoseThePiecesOrTheAddresses(t *testing.T) {
	const sheets = " --inventory inventory.csv --topology topology.csv"
	d := newDesk(t, "--gpus 8 --rails 2 --radix 16")
	d.add("fabric.yaml", "all: {unit: {location: hall}}")
	d.expect(0, "generate --out tuned")
	d.expect(0, "diff --against tuned"+sheets)

	if err := errors.Join(os.Remove("fabric.yaml"), os.Remove("assignments.lock")); err != nil {
		t.Fatal(err)
	}
	d.expect(0, "generate --out plain --asn-pool 64600-64700"+sheets)
	testenv.WriteFile(t, "plain/leaf-9.json", "{}", 0o644)
	d.expect(1, "diff --against plain"+sheets, "Switches: 1 removed, 4 unchanged")
	d.expect(1, "push --ssh admin"+sheets, "nothing says what they were given")
}

func TestThreeTiers(t *testing.T) {
	d := newDesk(t, "--gpus 128 --rails 2 --radix 8 --pods 8")
	d.expect(0, "generate --out out", "super-spines over 8 pods")
	d.expect(0, "draw --out plan.svg")
	// A route must pass from pod to pod, so no two pods' spines may have one ASN.
	paths, _ := filepath.Glob("out/spine-*.json")
	asns := map[string]bool{}
	for _, path := range paths {
		asns[regexp.MustCompile(`"asn": \d+`).FindString(d.read(path))] = true
	}
	if len(asns) != 8 {
		t.Errorf("%d spines have the ASNs %v", len(paths), asns)
	}
}

func TestUplinksAreBrokenOutUntilEachLeafReachesEverySpine(t *testing.T) {
	d := newDesk(t, "--gpus 512 --rails 1 --radix 16")
	d.expect(0, "generate --out out", "64 leaves", "share at least 32 spines")
	paths, _ := filepath.Glob("out/leaf-*.json")
	if leaf := d.read(paths[0]); !strings.Contains(leaf, `"mode": "4x100G"`) {
		t.Error(leaf)
	}
}

// The script runs on stand-ins for the switch's programs, which note how they are called.
func TestZTPInstallsAndConnectsTheAgent(t *testing.T) {
	d := newDesk(t, "--gpus 8 --rails 2 --radix 16")
	d.add("fabric.yaml", "gateway: {url: 'https://gw.example.net:16002'}\nztp: {url: 'http://192.0.2.5/ztp/'}")
	d.expect(0, "generate --out out")
	answers := map[string]string{"dpkg": "amd64", "sonic-db-cli": "02:00:00:00:0A:01"}
	for _, program := range strings.Fields("curl dpkg sonic-db-cli install ucentral-agent config config-setup") {
		testenv.WriteFile(t, "bin/"+program, fmt.Sprintf("#!/bin/sh\necho %s \"$@\" >>calls\necho %s\n", program, answers[program]), 0o755)
	}
	t.Setenv("PATH", "bin:"+os.Getenv("PATH"))
	if output, err := exec.Command("out/ztp/install-agent").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	steps := `(?s)192.0.2.5/ztp/ucentral-agent_amd64.deb.*certificates/020000000a01/key.pem.*dpkg -i.*-m 600 \S+key.pem.*set server gw.example.net\n.*ucentral enabled`
	if !regexp.MustCompile(steps).MatchString(d.read("calls")) || strings.Count(d.read("out/ztp/dhcpd.conf"), "hardware ethernet") < 3 {
		t.Error(d.read("calls"), d.read("out/ztp/dhcpd.conf"))
	}
}

func TestASheetsTextReachesNoShell(t *testing.T) {
	t.Chdir(t.TempDir())
	d := desk{t}
	testenv.WriteFile(t, "bin/ssh", "#!/bin/sh\necho \"$@\" >>calls\nexit 255\n", 0o755)
	testenv.WriteFile(t, "leaf.json", `{"unit": {"location": "$(reboot)"}}`, 0o644)
	dir, _ := filepath.Abs("bin")
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	push := func(address, want string) {
		testenv.WriteFile(t, "one.csv", "hostname,mac,role,rail,address\nleaf,020000000001,leaf,1,"+address, 0o644)
		d.expect(1, "push . --inventory one.csv --ssh admin", want)
	}
	for _, address := range []string{"-oProxyCommand=reboot", "a b", "$(reboot)", "fe80::1%`reboot`"} {
		push(address, "one.csv:2: ")
	}
	push("192.0.2.7/24", "1 switch cannot be seen")
	if calls := d.read("calls"); strings.Count(calls, "\n") != 1 || !strings.HasSuffix(calls, "-l admin -- 192.0.2.7 sudo -n ucentral-agent call survey\n") {
		t.Error(calls)
	}
}
