package e2e

import (
	"strings"
	"testing"

	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/labtest"
	"ucentral-agent/internal/lab/simulated"
)

func TestWhatTheFirewallDropsIsToldByStatusAndDoctor(t *testing.T) {
	t.Parallel()
	spec := image.Spec{Ports: 12}
	neighbours := spineOn(spec, 2, "10.1.0.200/32")
	neighbours["Ethernet4"] = simulated.Neighbour{ASN: 65000, NoBFD: true}
	s := labtest.Start(t, labtest.Options{Spec: spec, Neighbours: neighbours})
	j := judged{box: newBox(t, s.Root, s.DB(4))}
	j.file("etc/ucentral/agent.yaml", `int: {listen: "10.1.0.11:32766", sources: [10.1.0.0/24]}`)
	j.start()
	doctorSays := func(wanted string) {
		t.Helper()
		if _, said, _ := command("", "--root", j.root, "doctor"); !strings.Contains(said, wanted) {
			t.Errorf("doctor does not say %q:\n%s", wanted, said)
		}
	}

	j.apply(fabricWith(`"bgp": {"asn": 65101, "loopback": "10.1.0.11/32", "peer-groups": [{"name": "SPINES", "select-ports": ["1-2"], "bfd": true}]}`))
	j.reports("bgp", "written: BGP is up on Ethernet4, but its BFD is down")
	j.awaitAlarm("int-blocked")
	doctorSays("drops the INT reports from 10.1.0.0/24")

	j.set("ACL_TABLE|SSH_ONLY", "type", "CTRLPLANE", "services@", "SSH")
	j.set("ACL_RULE|SSH_ONLY|RULE_1", "PRIORITY", "9999", "SRC_IP", "192.0.2.0/24", "PACKET_ACTION", "ACCEPT")
	j.reports("bgp", "failed: BGP is up on Ethernet4, but its BFD is down; SONiC's firewall drops BFD")
	doctorSays("drops BFD: since ACL_TABLE|SSH_ONLY")
}
