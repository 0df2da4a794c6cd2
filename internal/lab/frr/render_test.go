package frr

import (
	"slices"
	"strings"
	"testing"

	"ucentral-agent/internal/lab/standin"
)

func TestOnlyTheDifferenceIsSent(t *testing.T) {
	base := func() standin.Routing {
		return standin.Routing{
			ASN: 65101, RequiresPolicy: true, MaxPaths: 64,
			Groups:    map[string]standin.Peer{"A": {RemoteAS: "external"}, "B": {RemoteAS: "external"}},
			Neighbors: map[string]standin.Peer{"Ethernet0": {Group: "A", BFD: true}},
		}
	}
	for want, change := range map[string]func(*standin.Routing){
		"":                          func(*standin.Routing) {},
		"maximum-paths 1":           func(r *standin.Routing) { r.MaxPaths = 1 },
		"no neighbor Ethernet0 bfd": func(r *standin.Routing) { r.Neighbors["Ethernet0"] = standin.Peer{Group: "A"} },
		"no router bgp 65101":       func(r *standin.Routing) { r.ASN = 0 },
		"no neighbor Ethernet0 interface; neighbor Ethernet0 interface peer-group B; neighbor Ethernet0 bfd": func(r *standin.Routing) {
			r.Neighbors["Ethernet0"] = standin.Peer{Group: "B", BFD: true}
		},
	} {
		changed := base()
		change(&changed)
		commands := slices.DeleteFunc(transition(render(base()), render(changed)), func(command string) bool {
			return slices.Contains([]string{"configure terminal", "end", "router bgp 65101", ipv4Family}, command)
		})
		if got := strings.Join(commands, "; "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
