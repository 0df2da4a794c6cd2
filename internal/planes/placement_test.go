package planes

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"
)

var (
	first, second = netip.MustParseAddr("10.0.0.2"), netip.MustParseAddr("10.0.0.3")
	twoPlanes     = &Pins{Ports: map[int][]string{1: {"Ethernet0"}, 2: {"Ethernet4"}}, Hosts: Assignment{first: 1, second: 2}}
)

func TestTheNewestLeaseThatStillFitsCounts(t *testing.T) {
	now := time.Unix(1000, 0)
	all := Placements{
		{Job: "old", Expires: now.Add(time.Hour), Hosts: []Host{{Address: first, Plane: 2}, {Address: second, Plane: 9}}},
		{Job: "new", Expires: now.Add(time.Minute), Hosts: []Host{{Address: first, Plane: 1}}},
	}
	for after, want := range map[time.Duration]string{0: "map[]", time.Minute: "map[10.0.0.2:2]", time.Hour: "map[]"} {
		if got := fmt.Sprint(all.At(now.Add(after)).Under(twoPlanes)); got != want {
			t.Errorf("after %s: %s, want %s", after, got, want)
		}
	}
}

func TestALeafRefusesWhatItCannotPlace(t *testing.T) {
	for want, p := range map[string]Placement{
		"no name for a job":  {Job: "a b"},
		"no name for a leaf": {Job: "a", Leaves: []string{"\x1b[2J"}},
		"does not pin":       {Job: "a", Hosts: []Host{{Address: first.Prev(), Plane: 1}}},
		"has no plane 3":     {Job: "a", Hosts: []Host{{Address: first, Plane: 3}}},
		"placed twice":       {Job: "a", Hosts: []Host{{Address: first, Plane: 1}, {Address: first, Plane: 2}}},
	} {
		if got := fmt.Sprint(p.Check(twoPlanes)); !strings.Contains(got, want) {
			t.Errorf("got %s, want %q", got, want)
		}
	}
	if make(Placements, MaxPlacements+1).CheckSize() == nil || make(Placements, MaxPlacements).CheckSize() != nil {
		t.Error("the limit on placements is not where it is stated")
	}
}

func TestOnlyAHostWithinASubnetIsARefinement(t *testing.T) {
	way := []string{"Ethernet0"}
	got := Refinements(map[string][]string{"0.0.0.0/0": way, "10.1.0.1/32": way, "10.10.0.0/24": way, "10.10.0.0/25": way, "10.10.0.2/32": way})
	for route, is := range got {
		if is != (route == "10.10.0.2/32") {
			t.Errorf("%s: %t", route, is)
		}
	}
}
