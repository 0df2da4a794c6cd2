package pins

import (
	"context"
	"net/netip"
	"strings"
	"testing"

	"ucentral-agent/agent/internal/records"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/planes"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/store"
	"ucentral-agent/internal/testenv"
)

func TestOnlyThePlanesOwnNextHopCounts(t *testing.T) {
	host := netip.MustParseAddr("10.10.1.2")
	pins := &planes.Pins{Ports: map[int][]string{1: {"Ethernet0"}, 2: {"Ethernet4"}}, Hosts: planes.Assignment{host: 1}}
	inBGP := map[string]int{"10.10.1.2/32": 1, "10.10.2.2/32": 2}
	for _, c := range []struct {
		moved planes.Assignment
		ports []string
		held  int
		want  string
	}{
		{nil, []string{"Ethernet4"}, 1, ""},
		{nil, nil, 0, "BGP has 10.10.2.2/32 in plane 2, and the ASIC's next hops for it are on []"},
		{nil, []string{"Ethernet0"}, 0, "are on [Ethernet0]"},
		{nil, []string{"Ethernet4", "Ethernet0"}, 0, "BGP has 10.10.2.2/32 in plane 2"},
		{planes.Assignment{host: 2}, []string{"Ethernet4"}, 1, "BGP does not have 10.10.1.2 in plane 2"},
	} {
		view := compare(pins, c.moved, inBGP, map[string][]string{"10.10.2.2/32": c.ports})
		if !strings.Contains(view.Problem, c.want) || (c.want == "") != (view.Problem == "") || view.Planes[1].InASIC != c.held {
			t.Errorf("%+v: got %+v", c, view)
		}
	}
}

func TestAPlacementIsAnsweredOnlyOnceFRRHasIt(t *testing.T) {
	host, state := sonic.Host(t.TempDir()), &store.State{}
	state.Intent.Translation.Paths.Pins = &planes.Pins{Hosts: planes.Assignment{netip.MustParseAddr("10.10.1.2"): 2}}
	// FRR has the old plane at the first look.
	testenv.WriteFile(t, host.Path("usr/bin/vtysh"), `#!/bin/sh
tag=`+planes.Tag(2)+`
[ -e "$0.asked" ] || tag=`+planes.Tag(1)+`
echo >>"$0.asked"
echo "router bgp 65101
 no bgp network import-check
 address-family ipv4 unicast
  network 10.10.1.2/32 route-map $tag"
`, 0o755)
	reader := Reader{FRR: frr.Client{Host: host}, Snapshot: func() *records.Snapshot { return &records.Snapshot{State: state} }}
	place := reader.Proving(func(context.Context, api.Order) (api.Done, error) { return api.Done{}, nil })

	_, err := place(t.Context(), api.Order{})
	looks := len(testenv.ReadFile(t, host.Path("usr/bin/vtysh.asked")))
	if err != nil || looks != 2 {
		t.Errorf("after %d looks: %v", looks, err)
	}

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = place(ended, api.Order{})
	if err == nil || !strings.Contains(err.Error(), "not in force yet") {
		t.Errorf("with no answer from FRR: %v", err)
	}
}
