package hosts

import (
	"testing"

	"ucentral-agent/internal/testenv"
)

// awkwardNames would be a boolean and a path to YAML and systemd.
const awkwardNames = `hosts: {interfaces: {nic1: "no", nic2: rail-2.a}}`

func TestNetplanTakesTheFiles(t *testing.T) {
	for name, c := range map[string]struct {
		pieces string
		want   map[string][]string
	}{
		"rails": {awkwardNames, map[string][]string{
			"no.network": {"Name=no\n", "MTUBytes=9000", "Address=10.10.1.2/25", "Destination=10.10.1.0/25\nScope=link\nTable=1001",
				"Destination=0.0.0.0/0\nGateway=10.10.1.1\nTable=1001", "From=10.10.1.2\nTable=1001"},
			"rail-2.a.network": {"From=10.10.2.2\nTable=1002"},
		}},
		"MCLAG": {mclag, map[string][]string{
			"nic2.network":        {"Bond=fabric1"},
			"fabric1.netdev":      {"Mode=802.3ad", "LACPTransmitRate=fast"},
			"fabric1.101.netdev":  {"Id=101"},
			"fabric1.101.network": {"Address=10.10.1.3/25"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, c.pieces)
			s.write()
			testenv.WriteFile(t, s.path("root/etc/netplan/60-ucentral.yaml"), s.read("out/gpu-1/netplan.yaml"), 0o600)
			// It also tells udev and systemd to reload. An empty /run keeps that from the machine's own.
			s.accepts(namespaces(t), "--map-root-user", "--net", "--mount", "sh", "-c", `mount -t tmpfs none /run && "$0" generate --root-dir "$1"`,
				testenv.Program(t, "/usr/sbin/netplan"), s.path("root"))
			for file, parts := range c.want {
				s.holds(s.read("root/run/systemd/network/10-netplan-"+file), parts...)
			}
		})
	}
}

func TestSystemdTakesTheUnit(t *testing.T) {
	t.Parallel()
	s := newSite(t, awkwardNames)
	s.write()
	s.has("gpu-1/ucentral-roce.service", `WantedBy=sys-subsystem-net-devices-rail\x2d2.a.device`)
	s.replace("out/gpu-1/ucentral-roce.service", "/usr/local/sbin", s.path("out/gpu-1"))
	s.accepts("systemd-analyze", "verify", "--man=no", "--recursive-errors=no", s.path("out/gpu-1/ucentral-roce.service"))
}

// make lint covers the servers' script.
func TestShellcheckTakesTheLabels(t *testing.T) {
	t.Parallel()
	s := newSite(t, awkwardNames)
	s.write()
	s.accepts("shellcheck", s.path("out/kubernetes/label-nodes"))
}
