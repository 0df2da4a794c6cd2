package document_test

import (
	"fmt"
	"strings"
	"testing"

	"ucentral-agent/configdb"
)

const pinnedLeaf = `{"interfaces": [{"ethernet": [{"select-ports": ["3"]}], "ipv4": {"subnet": [{"prefix": "10.10.1.1/25"}]}}],
"third-party": {"fabric": {"version": 1, "bgp": {"asn": 65101, "loopback": "10.1.0.11", "take-over": true,
"peer-groups": [{"name": "UP", "select-ports": ["1-2"]}],
"pinned": {"routes": 5000, "planes": [{"plane": 1, "select-ports": [1]}, {"plane": 2, "select-ports": [2]}], "hosts": [{"address": "10.10.1.2", "plane": 2}]}}}}}`

func TestMistakesInPinsAreNamed(t *testing.T) {
	for want, edit := range map[string][2]string{

		"is no server's address in a subnet":   {"10.10.1.2", "10.10.2.2"},
		"10.10.1.1 is no server's address":     {"10.10.1.2", "10.10.1.1"},
		"expected an IPv4 address":             {"10.10.1.2", "10.10.1.2/32"},
		"no port is in plane 3":                {`"plane": 2}`, `"plane": 3}`},
		"is pinned already":                    {`"hosts": [`, `"hosts": [{"address": "10.10.1.2", "plane": 1}, `},
		"Ethernet0 is in plane 1 already":      {`[2]`, `[1, 2]`},
		"Ethernet12 has no unnumbered session": {`[2]`, `[2, 4]`},
		"cannot stand beside adopt":            {`"take-over"`, `"adopt"`},
		"10.9.0.0/16 would then be advertised": {`"take-over": true`, `"networks": ["10.9.0.0/16"]`},
	} {
		found := fmt.Sprint(render(strings.Replace(pinnedLeaf, edit[0], edit[1], 1), factsOf(underBgpcfgd())).errors())
		if !strings.Contains(found, want) {
			t.Errorf("got %s, want %q", found, want)
		}
	}
}

func TestSomeonesNetworkIsNotAdvertisedUnchecked(t *testing.T) {
	db := underFrrcfgd()
	db["BGP_GLOBALS_AF_NETWORK|default|ipv4_unicast|10.9.0.0/16"] = configdb.Fields{}
	if found := fmt.Sprint(render(pinnedLeaf, factsOf(db)).errors()); !strings.Contains(found, "10.9.0.0/16 would then be advertised") {
		t.Error(found)
	}
}

func TestMoreRoutesThanTheASICHoldsAreRefused(t *testing.T) {
	for _, c := range []struct {
		held         int
		stated, want string
	}{
		{5000, "", "[]"},
		{4999, "", "need 5000 routes here, and the ASIC holds 4999"},
		{4999, `"route-capacity": 8000, `, "the ASIC holds 4999"},
		{0, "", "SONiC has not said how many"},
		{0, `"route-capacity": 8000, `, "[]"},
	} {
		facts := factsOf(underBgpcfgd())
		facts.Image.RouteCapacity = func() int { return c.held }
		found := fmt.Sprint(render(strings.Replace(pinnedLeaf, `"routes"`, c.stated+`"routes"`, 1), facts).errors())
		if !strings.Contains(found, c.want) || (c.want == "[]" && found != c.want) {
			t.Errorf("%+v: got %s", c, found)
		}
	}
}
