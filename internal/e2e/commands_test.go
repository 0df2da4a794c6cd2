package e2e

import (
	"strings"
	"testing"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/testenv"
)

func TestExitStatuses(t *testing.T) {
	root := t.TempDir()
	for line, want := range map[string]int{
		"--help": 0, "--version": 0, "frobnicate": 2, "show": 2, "show nothing": 2, "apply": 2, "apply - --confirm soon": 2, "apply - --confirm 0s": 2,
		"render -": 2, "rollback x": 2, "hold --for 1h --end": 2, "status": 1, "apply missing.json": 1, "render - --config-db missing.json": 1,
	} {
		if status, out, errOut := command("{}", strings.Fields("--root "+root+" "+line)...); status != want || (errOut == "") != (want == 0) {
			t.Errorf("%s: exit status %d, want %d: %s%s", line, status, want, out, errOut)
		}
	}
}

func TestTakeOverIsNeededOnlyForOthersSessions(t *testing.T) {
	db, platform := reference(t, traditionalSwitch)
	b := bareBox(t, db, "", platform)
	b.file("usr/bin/systemctl", "#!/bin/sh\necho \"$@\" >> \"$0.log\"")
	b.file("usr/bin/vtysh", `#!/bin/sh
echo '{"ipv4Unicast": {"peers": {"10.0.0.1": {"state": "Established"}, "10.0.0.3": {"state": "Active"}}}}'`)
	b.start()
	before := b.writes()
	outcome := must(call[api.Outcome](b, "apply", api.Order{Document: smallLeaf}))(t)
	if !strings.Contains(outcome.Text, `established sessions with 10.0.0.1; set "take-over": true`) || b.writes() != before {
		t.Errorf("%+v", outcome)
	}
	b.apply(strings.Replace(smallLeaf, `"asn"`, `"take-over": true, "asn"`, 1))
	b.apply(smallUpdate)
	if calls := string(testenv.ReadFile(t, b.root+"/usr/bin/systemctl.log")); strings.Count(calls, "restart bgp") != 1 {
		t.Errorf("systemctl was called so:\n%s", calls)
	}
	for _, section := range b.status().Sections {
		if want := map[bool]string{true: api.Unsupported, false: api.Written}[section.Name == "ars"]; section.State != want {
			t.Errorf("without swss or models: %+v", section)
		}
	}
}

func TestRolledBackDocumentIsRefusedWithNoWrite(t *testing.T) {
	t.Parallel()
	s, b := standInBox(t, image.Spec{Ports: 4}, 2)
	b.file("etc/ucentral/agent.yaml", "evidence-timeout: 3s")
	b.start().apply(smallLeaf)
	s.Run("inject", "asic-refuse", "SAI_PORT_ATTR_MTU", "4022")
	bad := api.Order{Document: strings.Replace(smallLeaf, `"role"`, `"ports": [{"select-ports": ["3"], "mtu": 4000}], "role"`, 1)}
	for range 2 { // the first failure could be a slow swss
		if outcome := must(call[api.Outcome](b, "apply", bad))(t); outcome.Result != api.RolledBack {
			t.Fatalf("%+v", outcome)
		}
	}
	b.kill()
	wire := newTripwire(b)
	outcome := must(call[api.Outcome](b.start(), "apply", bad))(t)
	if writes, _ := wire.disarm(); outcome.Result != api.Refused || writes != 0 {
		t.Errorf("%d writes: %+v", writes, outcome)
	}
}

func TestLocalChangeKeepsTheControllersUUID(t *testing.T) {
	b, gateway := connectedSwitch(t)
	uuid := must(gateway.Push(t.Context(), serial, []byte(smallLeaf)))(t).UUID
	b.apply(`{"uuid": 5,` + smallUpdate[1:])
	before := len(gateway.Notifications(serial, "state"))
	must(gateway.Command(t.Context(), serial, "request", map[string]any{"message": "state", "request_uuid": "1"}))(t)
	state := string(must(gateway.WaitNotification(t.Context(), serial, "state", before))(t).Params)
	if device := gateway.Device(serial); device.ReportedUUID != uuid || device.Resyncs != 0 || !strings.Contains(state, `"source":"local"`) {
		t.Errorf("reported uuid %d of %d, %d resyncs", device.ReportedUUID, uuid, device.Resyncs)
	}
}
