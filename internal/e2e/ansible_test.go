package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/testenv"
)

// TestAnsibleExample runs the real Ansible and dpkg, the latter on the switch's own root.
// The package holds only a script that calls the agent, and SONiC's config is a script too.
func TestAnsibleExample(t *testing.T) {
	t.Parallel()
	playbook, dpkg := testenv.Program(t, "ansible-playbook"), testenv.Program(t, "dpkg")
	b := everydayBox(t).start()
	architecture := strings.TrimSpace(string(must(exec.Command(dpkg, "--print-architecture").Output())(t)))
	b.file("tree/DEBIAN/control", "Package: ucentral-agent\nVersion: 1.0\nArchitecture: "+architecture+"\nMaintainer: nobody\nDescription: test\n")
	b.file("tree/usr/bin/ucentral-agent", fmt.Sprintf("#!/bin/sh\nexec %s/ucentral-agent --root %s \"$@\"\n", binDir, b.root))
	must(exec.Command("dpkg-deb", "--build", b.root+"/tree", b.root+"/ucentral-agent_1.0_"+architecture+".deb").Output())(t)
	b.file("var/lib/dpkg/status", "")
	b.file("usr/bin/dpkg", fmt.Sprintf("#!/bin/sh\nexec %s --root=%s --log=/dev/null --force-not-root --force-bad-path \"$@\"\n", dpkg, b.root))
	b.file("usr/bin/config", fmt.Sprintf(`#!/bin/sh
[ "$1" != feature ] || redis-cli -s %s -n 4 hset '%s' "$(echo "$2" | sed s/autorestart/auto_restart/)" "$4"
`, b.config.Options().Addr, sonic.FeatureKey))

	const secret = "hunter2"
	// play demands what the recap says, and some patterns in the output.
	play := func(document, flags, recap string, patterns ...string) {
		t.Helper()
		b.file("document", document)
		run := exec.Command(playbook, append(strings.Fields(flags), "-i", "inventory.ini", "configure.yml", "-e", fmt.Sprintf(
			"ansible_connection=local ansible_become=false packages=%[1]s document=%[1]s/document upload=%[1]s/upload.deb", b.root))...)
		run.Dir = testenv.Repo("examples/ansible")
		run.Env = append(os.Environ(), "LC_ALL=C.UTF-8", "PATH="+b.root+"/usr/bin:"+os.Getenv("PATH"),
			"ANSIBLE_HOME="+b.root+"/ansible", "ANSIBLE_REMOTE_TMP="+b.root+"/ansible", "ANSIBLE_NO_TARGET_SYSLOG=true")
		output, _ := run.CombinedOutput() // the recap says how it went
		for _, pattern := range append(patterns, `leaf-1 +: ok=\d+ +`+recap) {
			if !regexp.MustCompile(pattern).Match(output) || strings.Contains(string(output), secret) {
				t.Fatalf("with %q, the output lacks %s or has the secret:\n%s", flags, pattern, output)
			}
		}
	}
	changed := func(count int) string { return fmt.Sprintf(`changed=%d +unreachable=0 +failed=0`, count) }
	document := everydayYAML + "# {{ no template }} " + secret + "\n"

	play(document, "--check --diff", changed(2), "ucentral-agent_1.0_.* would be installed", "The document is not checked")
	if _, err := os.Stat(filepath.Join(b.root, "usr/bin/ucentral-agent")); err == nil || b.rows().Has(sonic.FeatureKey) {
		t.Fatal("--check has installed the agent")
	}
	play(document, "-vvv --diff", changed(4), "hostname: .* -> small", "applied as revision 1")
	play(everydayJSON, "--diff", changed(0))
	play(strings.Replace(document, "gpu-1", "gpu-2", 1), "--check --diff", changed(1), `cabling\[0\].peer .*gpu-1.* -> .*gpu-2`)
	play(strings.Replace(document, "100G", "fast", 1), "", `changed=0 +unreachable=0 +failed=1`, `speed: found .*fast.*\(line 7\)`)
	if revision := b.status().Revision; revision != 1 {
		t.Errorf("revision %d is in force", revision)
	}
}
