package e2e

import (
	"strings"
	"testing"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/lab/image"
)

func TestANegotiatingPortAdvertisesItsSpeedUntilRelease(t *testing.T) {
	t.Parallel()
	j := bootStandIn(t, image.Spec{})
	j.apply(portSettings(`"select-ports": ["1"], "speed": 50000`))
	j.set("PORT|Ethernet0", "autoneg", "on")
	j.awaitField("PORT|Ethernet0", "adv_speeds", "50000")
	j.has("PORT Ethernet0 ADVERTISED_SPEED", "1:50000")
	j.reports("ports", api.Confirmed)
	j.change("release", api.Order{})
	j.has("PORT Ethernet0 ADVERTISED_SPEED", "0:null")
	j.awaitField("PORT|Ethernet0", "adv_speeds", "")
}

func TestReleaseLeavesNoRouteWithoutItsSubnet(t *testing.T) {
	b := scriptedBox(t, "")
	b.start().apply(`{"interfaces": [{"vlan": {"id": 7}, "ipv4": {"subnet": [{"prefix": "10.7.0.1/24"}]}}]}`)
	const theirs = "STATIC_ROUTE|default|10.8.0.0/16"
	b.set(theirs, "nexthop", "10.7.0.2")
	outcome, _ := call[api.Outcome](b, "release", api.Order{})
	if !strings.Contains(outcome.Text, theirs) || !b.rows().Has("VLAN_INTERFACE|Vlan7|10.7.0.1/24") {
		t.Errorf("%+v", outcome)
	}
}
