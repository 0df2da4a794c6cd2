package intent

import (
	"strings"
	"testing"
)

func TestPiecesThatWouldUndoPinsAreRefused(t *testing.T) {
	group := func(members string) string {
		return "roles: {leaf: {fabric: {bgp: {peer-groups: [{name: SPINES, " + members + "}]}}}}"
	}
	for piece, want := range map[string]string{
		"": "",
		group("accept: [{prefix: 10.0.0.0/8, le: 32}], max-prefix: 74"): "",
		group("accept: [10.1.0.0/16]"):                                  "", // neither the subnets nor their hosts pass
		group("accept: [{prefix: 10.0.0.0/8, le: 25}]"):                 "accept on leaf-1 lets 10.10.1.0/25 pass, but not the routes to its hosts",
		group("advertise: [10.10.3.0/25]"):                              "advertise on leaf-3 lets 10.10.3.0/25 pass",
		group("max-prefix: 73"):                                         "a neighbour may send 74 prefixes",
		"all: {fabric: {bgp: {pinned: {route-capacity: 73}}}}":          "need 74 routes here, and route-capacity is 73",
		"all: {fabric: {bgp: {wcmp: static}}}":                          "cannot stand beside wcmp",
		"switches: {spine-1: {fabric: {bgp: {pinned: null}}}}":          "takes bgp.pinned from spine-1",
	} {
		_, problems := opened(t, "paths: pinned\n"+piece)
		if !strings.Contains(problems, want) || (want == "") != (problems == "") {
			t.Errorf("%s: got %q, want %q", piece, problems, want)
		}
	}
}
