package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/fabric/intent"
	"ucentral-agent/internal/fabric/rollout/rollouttest"
	"ucentral-agent/internal/fabric/tree"
	"ucentral-agent/internal/lab/controller"
	"ucentral-agent/internal/testenv"
	"ucentral-agent/internal/ucentral"
)

// The switches are simulated behind the agent's own protocol client. A wave has more than the gateway has threads or database sessions.
func aThousandSwitchesAreRolledOut(t *testing.T, g *restGateway) {
	dir := t.TempDir()
	run := func(line string) string {
		status, said := fabricCommand(strings.Fields(line)...)
		if status != 0 {
			t.Fatal(said[max(len(said)-4000, 0):])
		}
		return said
	}
	run("design --gpus 11264 --rails 22 --radix 32 --out " + dir)
	testenv.WriteFile(t, dir+"/token", restToken, 0o600)
	testenv.WriteFile(t, dir+"/ca.pem", string(g.ca.PEM()), 0o600)
	wanted := must(must(intent.Read(dir + "/fabric.yaml"))(t).Open())(t)
	plan := wanted.Plan
	fleet := rollouttest.New(plan)

	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	for _, d := range plan.Switches {
		keys := filepath.Join(dir, d.Name)
		check(t, g.ca.WriteFiles(keys, controller.Identity{Name: d.Serial()}))
		client := fleet.Client(d, ucentral.Config{Server: g.deviceAddress, CAFile: keys + "/cas.pem", CertFile: keys + "/cert.pem", KeyFile: keys + "/key.pem"})
		running.Go(func() { _ = client.Run(t.Context()) })
	}
	flags := fmt.Sprintf(" --intent %[1]s/fabric.yaml --token-file %[1]s/token --ca %[1]s/ca.pem --gateway %s", dir, g.restAddress)
	for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(time.Second) {
		status, said := fabricCommand(strings.Fields("verify" + flags)...)
		if status == 0 {
			break
		}
		if time.Now().After(deadline) {
			t.Fatal(said)
		}
	}

	started := time.Now()
	said := run("push --wave 256 --settle 0s" + flags)
	t.Logf("%d switches in %d waves took %.1f s", len(plan.Switches), strings.Count(said, "proved on")-1, time.Since(started).Seconds())
	if !strings.Contains(said, "Switches: 1056 applied") {
		t.Error(said)
	}
	for _, d := range plan.Switches {
		var found api.Survey
		check(t, fleet.Call(t.Context(), d, "survey", api.Order{}, &found))
		if found.Status.DocumentHash != document.Hash(tree.Compact(wanted.Document(d))) || found.Unfinished != "" {
			t.Fatalf("%s does not run its own document, or has not heard of the rollout's end", d.Name)
		}
	}
}
