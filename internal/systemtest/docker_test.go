//go:build system

package systemtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"ucentral-agent/internal/testenv"
)

func start(t *testing.T, line ...string) *exec.Cmd {
	cmd := exec.Command(line[0], line[1:]...)
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	return cmd
}

// patiently repeats a check for as long as a fabric may take on a busy machine.
func patiently(t *testing.T, holds func() error) {
	t.Helper()
	err := holds()
	for deadline := time.Now().Add(4 * time.Minute); err != nil && time.Now().Before(deadline); err = holds() {
		time.Sleep(time.Second)
	}
	check(t, err)
}

func prints(wanted string, line ...string) func() error {
	return func() error {
		found, err := try(line...)
		if err == nil && found != wanted {
			err = fmt.Errorf("%q printed %q, not %q", line, found, wanted)
		}
		return err
	}
}

func TestDockerCompanion(t *testing.T) {
	root := testenv.StartRedis(t).Root
	run(t, "dpkg-deb", "--extract", buildPackage(t, "v0.1.0"), root)
	agent, container := filepath.Join(root, "usr/bin/ucentral-agent"), filepath.Join(root, "usr/lib/ucentral-agent/container")
	running := []string{"docker", "ps", "--filter", "name=^ucentral$", "--format", "{{.Names}}"}
	if run(t, running...) != "" {
		t.Fatal("a container named ucentral runs already")
	}
	t.Cleanup(func() { run(t, container, "remove") })

	for _, end := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP, syscall.SIGTERM} {
		daemon := start(t, agent, "--root", root, "run")
		patiently(t, prints("[]", agent, "--root", root, "history", "--json"))
		companion := start(t, container, "run", root)
		patiently(t, prints("ucentral", running...))
		time.Sleep(5 * time.Second) // for more than one look at the daemon
		check(t, prints("ucentral", running...)())

		check(t, daemon.Process.Signal(end))
		ended := time.Now()
		patiently(t, prints("", running...))
		t.Logf("%v: the container was gone after %.1f s", end, time.Since(ended).Seconds())
		_, _, _ = companion.Wait(), daemon.Process.Kill(), daemon.Wait()
	}
	t.Log("image:", run(t, "docker", "images", "ucentral", "--format", "{{.Size}}"))
	run(t, container, "remove")
	check(t, prints("", "docker", "images", "--quiet", "ucentral")())
}

// scraped asks the Prometheus in a container for the switches that it reaches.
func scraped(container string) func() error {
	return prints("leaf-1 leaf-2 leaf-3 leaf-4 spine-1 spine-2", "docker", "exec", container, "python3", "-c", `import json, urllib.request as r
answer = json.load(r.build_opener(r.ProxyHandler({})).open("http://127.0.0.1:9090/api/v1/query?query=up==1"))
print(*sorted(series["metric"]["instance"] for series in answer["data"]["result"]))`)
}

// passes waits for the demo's checks, with whose failure the container ends.
func passes(t *testing.T, container string, probe ...string) {
	patiently(t, func() error {
		if run(t, "docker", "inspect", "--format", "{{.State.Running}}", container) != "true" {
			said, _ := exec.Command("docker", "logs", container).CombinedOutput()
			t.Fatalf("the fabric has ended:\n%s", said)
		}
		_, err := try(append([]string{"docker", "exec", container}, probe...)...)
		return err
	})
	report := run(t, "docker", "logs", container)
	t.Log(report[strings.LastIndex(report, "BGP sessions"):])
}

func TestDockerCompose(t *testing.T) {
	isolated := filepath.Join(t.TempDir(), "isolated.yaml")
	testenv.WriteFile(t, isolated, "networks: {default: {internal: true}}\n", 0o644)
	line := []string{"docker", "compose"}
	if _, err := try("docker", "compose", "version"); err != nil {
		line = []string{"docker-compose"}
	}
	line = append(line, "-p", fmt.Sprint("ucentral-test-", os.Getpid()), "-f", "compose.yaml", "-f", isolated)
	compose := func(args ...string) string { return run(t, append(line[:len(line):len(line)], args...)...) }
	t.Cleanup(func() { compose("down") })
	compose("up", "-d")
	passes(t, compose("ps", "-q", "fabric"), "sh", "-c", "test -e /run/fabric-ready && ucentral-lab status")
	patiently(t, scraped(compose("ps", "-q", "prometheus")))
}

// TestDockerManifest runs the pod's containers with the manifest's commands and privileges, in one network namespace.
func TestDockerManifest(t *testing.T) {
	var generic any
	var pod struct {
		Spec struct {
			HostAliases []struct {
				IP        string
				Hostnames []string
			}
			Containers []struct {
				Image           string
				Command         []string
				ReadinessProbe  struct{ Exec struct{ Command []string } }
				SecurityContext struct {
					RunAsUser    int
					Capabilities struct{ Add []string }
				}
			}
		}
	}
	err := yaml.Unmarshal(testenv.ReadFile(t, testenv.Repo("packaging/lab/kubernetes.yaml")), &generic)
	text, _ := json.Marshal(generic) // JSON matches names in any case
	check(t, errors.Join(err, json.Unmarshal(text, &pod)))

	alias := pod.Spec.HostAliases[0]
	network := []string{"--network=none", "--add-host=" + alias.Hostnames[0] + ":" + alias.IP, "--security-opt=apparmor=unconfined"}
	var ids []string
	for _, container := range pod.Spec.Containers {
		line := append([]string{"docker", "run", "--detach", fmt.Sprint("--user=", container.SecurityContext.RunAsUser)}, network...)
		for _, capability := range container.SecurityContext.Capabilities.Add {
			line = append(line, "--cap-add="+capability)
		}
		id := run(t, append(append(line, container.Image), container.Command...)...)
		t.Cleanup(func() { run(t, "docker", "rm", "--force", id) })
		ids, network = append(ids, id), []string{"--network=container:" + id}
	}
	passes(t, ids[0], pod.Spec.Containers[0].ReadinessProbe.Exec.Command...)
	patiently(t, scraped(ids[1]))
}
