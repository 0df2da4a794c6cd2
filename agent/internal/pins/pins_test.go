package pins

import (
	"net/netip"
	"strings"
	"testing"

	"ucentral-agent/internal/planes"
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
