package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/testenv"
)

const statedPools = `, "buffer-pools": {"ingress": {"size": 40000000, "xoff": 8000000}, "egress": {"size": 48000000}}`

// losslessFromTheFactory leaves two ports in no entry, since buffermgrd would bind those itself.
func losslessFromTheFactory(t *testing.T, boot bootFunc, spec image.Spec, pools string) {
	spec.NoQoS = true
	j := boot(t, spec)
	factory := j.rows()
	if keys := factory.Keys("BUFFER_POOL"); len(keys) > 0 {
		t.Fatalf("the switch starts with %q", keys)
	}
	document := fabricWith(`"roce": [{"select-ports": ["1-10"], "cable-length": "5m"}]` + pools)
	lossless := func() {
		t.Helper()
		j.reports("roce", "confirmed")
		j.has("PG Ethernet0:3 BUFFER_PROFILE", "XOFF_TH=")
		j.has("PORT Ethernet0 PRIORITY_FLOW_CONTROL", " 24 ")
		if pools == "" {
			j.has("PG Ethernet44:3 BUFFER_PROFILE", "XOFF_TH=")
		}
		j.idle()
	}
	asNew := func() {
		t.Helper()
		rows := j.rows()
		delete(rows, configdb.WatchdogGlobal) // deleting it crashes orchagent
		check(t, difference(rows, factory))
		j.idle()
	}
	j.apply(document)
	lossless()
	j.change("rollback", api.Order{Back: 1})
	asNew()
	j.apply(document)
	lossless()
	j.reboot()
	lossless()

	pushed := j.rows()
	check(t, j.config.Del(t.Context(), "BUFFER_QUEUE|Ethernet0|0-2").Err())
	testenv.Eventually(t, func() error { return difference(j.rows(), pushed) })
	j.change("release", api.Order{})
	asNew()
}

func TestTheExampleLeafFromTheFactory(t *testing.T) {
	t.Parallel()
	s, b := standInBox(t, image.Spec{NoQoS: true}, 16)
	b.start()
	j, factory, leaf := judged{box: b}, b.rows(), example(t, "leaf-1")
	saved := filepath.Join(s.Root, sonic.SavedConfigPath)
	for _, args := range [][]string{{"plan", "-"}, {"plan", "-", "--config-db", saved}} {
		status, shown, said := command(leaf, append(args, "--root", s.Root)...)
		if status != 0 || !strings.Contains(shown, "BUFFER_POOL|ingress_lossless_pool") {
			t.Fatalf("%q exits with %d: %s%s", args, status, shown, said)
		}
	}
	b.await(0, "takes them from the HwSKU's templates", "doctor")
	b.apply(leaf)
	j.reports("roce", "confirmed")
	b.change("release", api.Order{})
	rows := b.rows()
	delete(rows, configdb.WatchdogGlobal)
	check(t, difference(rows, factory))

	check(t, os.Remove(filepath.Join(s.Root, image.HwSKUDir, "buffers.json.j2")))
	b.await(0, "has no buffers.json.j2, and no other HwSKU", "doctor")
}
