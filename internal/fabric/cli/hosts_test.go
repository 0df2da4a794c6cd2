package cli

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

func TestHostsKeepsTheAddressesThatTheSwitchesGet(t *testing.T) {
	d := newDesk(t, "--gpus 8 --rails 2 --radix 16")
	d.expect(0, "hosts --out servers", "DSCP 26 (ToS 106)", "4 servers with 8 NICs")
	_, rest, _ := strings.Cut(d.read("servers/gpu-1/netplan.yaml"), "via: ")
	if gateway, _, _ := strings.Cut(rest, ","); !strings.Contains(d.read("assignments.lock"), `"`+gateway+`/24"`) {
		t.Error(gateway, d.read("assignments.lock"))
	}
	var result hostFiles
	if err := json.Unmarshal([]byte(d.expect(0, "hosts --out servers --json")), &result); err != nil || result.Servers != 4 || result.ToS != 106 {
		t.Error(result, err)
	}

	d.add("fabric.yaml", "all: {fabric: {roce: null}}")
	d.expect(1, "hosts --out other", "topology.csv:", "is not lossless")
	d.expect(1, "hosts --out other --json", `"problems"`)
	if _, err := os.Stat("other"); err == nil {
		t.Error("a fabric that was refused got a folder")
	}
	d.expect(2, "hosts")
}
