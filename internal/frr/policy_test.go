package frr

import (
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"

	"ucentral-agent/internal/weights"
)

const running = `router bgp 65000
 bmp targets theirs
  bmp connect 127.0.0.1 port 5000 min-retry 100 max-retry 1000
 exit
 bmp targets ucentral
  bmp connect 127.0.0.1 port 40000 min-retry 100 max-retry 5000
 exit
exit
router bgp 65000 vrf red
exit
bgp as-path access-list UC_FROM_7 seq 5 permit ^7_
route-map UC_PORT_Ethernet0_IN permit 1000
exit
route-map UC_PORT_Ethernet0_OUT permit 1
 set community graceful-shutdown additive
exit
route-map UC_PORT_Ethernet0_OUT permit 2
 match as-path UC_FROM_7
 set extcommunity bandwidth 50
exit
route-map UC_PORT_Ethernet0_OUT permit 1000
 set extcommunity bandwidth 100
exit
route-map THEIRS permit 10
 set extcommunity bandwidth 5
exit
`

func joined(steps []Step) string { return strings.Join(slices.Concat(steps...), "; ") }

func TestOnlyTheDifferenceIsWritten(t *testing.T) {
	const in, out = "route-map UC_PORT_Ethernet0_IN permit ", "route-map UC_PORT_Ethernet0_OUT permit "
	as7 := map[uint32]int{7: 50}
	for want, plan := range map[string]weights.Plan{
		"": {"Ethernet0": {Advertised: 100, Behind: as7}, "Ethernet4": {Advertised: 100}, "x\nreload": {Advertised: 1}},
		out + "1000; set extcommunity bandwidth 25; exit; do clear bgp ipv4 unicast Ethernet0 soft out": {"Ethernet0": {Up: true, Advertised: 25, Behind: as7}},
		"bgp as-path access-list UC_FROM_8 seq 5 permit ^8_; " + out + "2; no match as-path UC_FROM_7; match as-path UC_FROM_8; exit; no bgp as-path access-list UC_FROM_7": {
			"Ethernet0": {Advertised: 100, Behind: map[uint32]int{8: 50}},
		},
		in + "1000; set extcommunity bandwidth 25; exit":                                                              {"Ethernet0": {Advertised: 100, Behind: as7, Local: 25, Overrides: true}},
		"no " + out + "2; " + out + "1000; no set extcommunity bandwidth; exit; no bgp as-path access-list UC_FROM_7": nil,
	} {
		steps, next := parseRunning(running).Towards(plan)
		if got := joined(steps); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		if again, _ := next.Towards(plan); len(again) > 0 {
			t.Errorf("written twice: %s", joined(again))
		}
	}
}

func TestOnlyTheAgentsOwnStationIsReplaced(t *testing.T) {
	r := parseRunning(running)
	if steps := r.StationSteps(40000); steps != nil {
		t.Errorf("got %s", joined(steps))
	}
	if got := joined(r.StationSteps(41000)); !strings.Contains(got, "no bmp connect 127.0.0.1 port 40000 min-retry 100 max-retry 5000; bmp connect 127.0.0.1 port 41000 ") || strings.Contains(got, "port 5000") {
		t.Errorf("got %s", got)
	}
}

const routeAnswer = `{"paths":[
{"multipath":true,"extendedCommunity":{"string":"LB:65000:49999996 (400.000 Mbps)"},"peer":{"interface":"Ethernet0"}},
{"multipath":true,"peer":{"interface":"Ethernet4"}},
{"extendedCommunity":{"string":"LB:65000:125000 (1.000 Mbps)"},"peer":{"interface":"Ethernet8"}}]}
{"10.10.2.0/25":[{"selected":true,"nexthops":[{"interfaceName":"Ethernet0","active":true,"weight":80},
{"interfaceName":"Ethernet4","active":true},{"interfaceName":"Ethernet8"}]}]}`

func TestRoutesHaveOnlyThePathsInUse(t *testing.T) {
	prefix := netip.MustParsePrefix("10.10.2.0/25")
	routes, err := parseRoutes([]byte(routeAnswer), []netip.Prefix{prefix})
	want := Route{Bandwidths: map[string]int{"Ethernet0": 400, "Ethernet4": 0}, Weights: map[string]int{"Ethernet0": 80, "Ethernet4": 1}}
	if err != nil || !reflect.DeepEqual(routes[prefix], want) {
		t.Errorf("got %v, %v", routes, err)
	}
}

func FuzzAnswers(f *testing.F) {
	f.Add(running)
	f.Add(routeAnswer)
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = parseRoutes([]byte(text), []netip.Prefix{netip.MustParsePrefix("10.10.2.0/25")})
		r := parseRunning(text)
		steps, _ := r.Towards(weights.Plan{"Ethernet0": {Up: true, Advertised: 1, Local: 1}})
		if commands := joined(append(steps, r.StationSteps(1)...)); strings.ContainsAny(commands, "\r\n") {
			t.Fatalf("a command of several lines: %q", commands)
		}
	})
}
