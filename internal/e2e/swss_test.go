package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/labtest"
	"ucentral-agent/internal/lab/simulated"
	"ucentral-agent/internal/lab/sonicdb"
	"ucentral-agent/internal/testenv"
	"ucentral-agent/roce"
)

// swssCases are the faults that SONiC's own programs found. `make test` runs them on the stand-in, and `make test-sonic` on those programs.
var swssCases = map[string]func(*testing.T, bootFunc){
	"dynamic profile boots":    dynamicProfileBoots,
	"dynamic headroom fits":    dynamicHeadroomFits,
	"dynamic headroom checked": dynamicHeadroomIsChecked,
	"FEC is undone":            fecIsUndone,
	"automatic FEC":            automaticFECIsRefused,
	"watchdog action":          watchdogActionChanges,
	"push in a storm":          pushWorksInAStorm,
	"repair in use":            repairEndsWithNoTask,
	"trimming goes":            trimmingGoes,
	"counters go back":         countersGoBack,
	"VNI survives bgp":         vniSurvivesARestart,
	"peer group returns":       peerGroupReturns,
	"factory traditional": func(t *testing.T, boot bootFunc) {
		losslessFromTheFactory(t, boot, image.Spec{ASIC: image.Broadcom}, "")
	},
	"factory dynamic":      func(t *testing.T, boot bootFunc) { losslessFromTheFactory(t, boot, dynamicNVIDIA, "") },
	"factory stated pools": func(t *testing.T, boot bootFunc) { losslessFromTheFactory(t, boot, image.Spec{}, statedPools) },
	"route map delay goes": routeMapDelayGoes,
	"late binding goes":    lateBindingGoes,
}

func TestWhatSONiCShowed(t *testing.T) { runSwssCases(t, bootStandIn) }

func runSwssCases(t *testing.T, boot bootFunc) {
	t.Parallel()
	for name, run := range swssCases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, boot)
		})
	}
}

func fabricWith(members string) string {
	return `{"third-party": {"fabric": {"version": 1, ` + members + `}}}`
}

func roceOn(ports, members string) string {
	return fabricWith(`"roce": [{"select-ports": ["` + ports + `"], ` + members + `}]`)
}

const underlay = `"bgp": {"asn": 65101, "loopback": "10.1.0.11/32", "peer-groups": [{"name": "SPINES", "select-ports": ["1-2"], "bfd": true}]}`

var dynamicNVIDIA = image.Spec{BufferModel: image.Dynamic, ASIC: image.NVIDIA}

func dynamicProfileBoots(t *testing.T, boot bootFunc) {
	j := boot(t, dynamicNVIDIA)
	j.apply(roceOn("1-4", `"cable-length": "40m", "pfc": {"dynamic-th": -1}`))
	j.reboot()
	j.has("PG Ethernet0:3 BUFFER_PROFILE", "XOFF_TH=51200 ", "SHARED_DYNAMIC_TH=-1 ")
	j.reports("roce", "confirmed")
}

func dynamicHeadroomFits(t *testing.T, boot bootFunc) {
	j := boot(t, dynamicNVIDIA)
	j.apply(roceOn("1-8", `"cable-length": "2000m"`))
	_, shown, _ := command("", "--root", j.root, "--json", "show", "roce")
	budget := decode[struct{ Budget roce.Budget }](t, shown).Budget
	j.has("BUFFER_POOL ingress_lossless_pool SIZE", fmt.Sprint(" ", budget.Shared, " "))

	j.refuses(roceOn("1", `"cable-length": "7km"`), "more headroom than the ASIC allows one port")
	for _, port := range (image.Spec{Ports: 12}).PortNames() {
		j.setIn(sonicdb.State, "BUFFER_MAX_PARAM_TABLE|"+port, "max_headroom_size", "40000000")
	}
	j.refuses(roceOn("1-12", `"cable-length": "14km"`), "do not fit the buffer")
}

// buffermgrd keeps the old headroom when a hand edit asks for more than the port's limit.
func dynamicHeadroomIsChecked(t *testing.T, boot bootFunc) {
	j := boot(t, dynamicNVIDIA)
	j.apply(roceOn("1", `"cable-length": "5km"`))
	j.reports("roce", "confirmed")
	j.set("PORT|Ethernet0", "speed", "400000")
	j.reports("roce", "failed")
}

// The traditional buffermgrd may get to a port's event only after the agent has deleted that port's binding, and then makes it again.
func lateBindingGoes(t *testing.T, boot bootFunc) {
	const key = "BUFFER_PG|Ethernet0|3-4"
	j := boot(t, image.Spec{})
	binding := map[string]string(j.rows()[key])
	remade := make(chan error, 1)
	go func() {
		for j.config.Exists(t.Context(), key).Val() == 1 {
			time.Sleep(time.Millisecond)
		}
		remade <- j.config.HSet(t.Context(), key, binding).Err()
	}()
	j.apply(roceOn("1", `"cable-length": "40m", "lossless-queues": [2]`))
	check(t, <-remade)
	testenv.Eventually(t, func() error {
		if j.rows().Has(key) {
			return errors.New(key + " is still there")
		}
		return nil
	})
	j.reports("roce", "confirmed")
}

func fecIsUndone(t *testing.T, boot bootFunc) {
	j := boot(t, image.Spec{})
	// The second port's link has come up with the platform's own choice.
	j.setIn(sonicdb.State, "PORT_TABLE|Ethernet44", "fec", "fc")
	j.apply(portSettings(`"select-ports": ["1", "12"], "fec": "rs"`))
	j.has("PORT Ethernet0 FEC_MODE", "_RS")
	j.setIn(sonicdb.State, "PORT_TABLE|Ethernet44", "fec", "rs")
	j.apply(portSettings(`"select-ports": ["1", "12"], "fec": "rs", "mtu": 9000`))
	j.change("rollback", api.Order{Back: 2})
	j.has("PORT Ethernet44 FEC_MODE", "_FC")
	j.shows(func(s asicState) error {
		return differences(asicState{}, asicState{"FEC": s["PORT Ethernet0 FEC_MODE"]})
	})
	if fec, has := j.rows()["PORT|Ethernet0"]["fec"]; has {
		t.Errorf("the row still has fec %q", fec)
	}
}

func automaticFECIsRefused(t *testing.T, boot bootFunc) {
	j := boot(t, image.Spec{})
	state := sonicdb.Dial(j.root, sonicdb.State)
	defer state.Close()
	check(t, state.HDel(t.Context(), "PORT_TABLE|Ethernet0", "supported_fecs").Err()) // the virtual SAI lists none
	j.refuses(portSettings(`"select-ports": ["1"], "fec": "auto", "autoneg": true`), "none, rs, fc")
}

func watchdogActionChanges(t *testing.T, boot bootFunc) {
	j := boot(t, image.Spec{ASIC: image.Broadcom})
	j.apply(roceOn("1-4", `"cable-length": "5m"`))
	j.apply(roceOn("1-4", `"cable-length": "5m", "pfc": {"watchdog": {"action": "forward"}}`))
	j.has("SWITCH PFC_DLR_PACKET_ACTION", "FORWARD")
	j.reports("roce", "confirmed")
	j.refuses(fabricWith(`"roce": [{"select-ports": ["1"], "cable-length": "5m"},
		{"select-ports": ["2"], "cable-length": "5m", "pfc": {"watchdog": {"action": "forward"}}}]`), "one watchdog action")
}

func pushWorksInAStorm(t *testing.T, boot bootFunc) {
	j := boot(t, image.Spec{ASIC: image.Marvell})
	j.apply(roceOn("1-4", `"cable-length": "5m"`))
	j.reports("roce", "confirmed")
	j.run("inject", "pfc-storm", "Ethernet0")
	j.has("PORT Ethernet0 PRIORITY_FLOW_CONTROL", " 16 ")
	j.reports("roce", "written: BUFFER_QUEUE|Ethernet0|3-4: the watchdog is mitigating a storm on Ethernet0:3")
	if !j.status().Healthy {
		t.Error("a storm counts as a fault of the configuration")
	}
	j.apply(roceOn("1-4", `"cable-length": "40m", "dscp-map": {"5": 3}`))
	j.apply(roceOn("1-4", `"cable-length": "40m", "dscp-map": {"6": 3}, "pfc": {"watchdog": {"restoration-time-ms": 400}}`))
	j.has("PORT Ethernet0 PRIORITY_FLOW_CONTROL", " 16 ")

	j.run("inject", "pfc-storm", "Ethernet0", "end")
	j.has("PORT Ethernet0 PRIORITY_FLOW_CONTROL", " 24 ")
	j.reports("roce", "confirmed")
	j.idle()
}

func repairEndsWithNoTask(t *testing.T, boot bootFunc) {
	j := boot(t, image.Spec{})
	j.apply(roceOn("1-4", `"cable-length": "5m"`))
	pushed := j.rows()
	for _, keys := range [][]string{
		{"WRED_PROFILE|roce_p1_100g_ecn"},
		{"BUFFER_PROFILE|roce_p1_100g_pg", "SCHEDULER|roce_lossless", "DSCP_TO_TC_MAP|roce_dscp"},
	} {
		if deleted := j.config.Del(t.Context(), keys...).Val(); int(deleted) != len(keys) {
			t.Fatalf("%d of %q were there", deleted, keys)
		}
		testenv.Eventually(t, func() error { return difference(j.rows(), pushed) })
		j.idle()
	}
	j.apply(roceOn("1-4", `"cable-length": "5m", "ecn": {"probability": 42}`))
	j.has("QUEUE Ethernet0:3 WRED_PROFILE_ID", "GREEN_DROP_PROBABILITY=42 ")
	if log := string(testenv.ReadFile(t, j.log)); strings.Contains(log, "without evidence") {
		t.Errorf("a stage of the repair was not seen:\n%s", log)
	}
}

func trimmingGoes(t *testing.T, boot bootFunc) {
	for _, model := range []string{image.Traditional, image.Dynamic} {
		j := boot(t, image.Spec{Flavour: image.Extended, BufferModel: model})
		before := must(readASIC(j.root))(t)
		j.apply(fabricWith(`"trimming": {"select-ports": ["1-2"], "queues": [1], "dscp": 46, "size": 256}`))
		j.has("QUEUE Ethernet0:1 BUFFER_PROFILE_ID", "DROP_AND_TRIM")
		j.reports("trimming", "confirmed")
		j.change("release", api.Order{})
		j.shows(func(after asicState) error { return differences(before, withoutDefaultTrimming(after)) })
		j.idle()
	}
}

// withoutDefaultTrimming drops the switch's trimming attributes where they have SAI's defaults.
func withoutDefaultTrimming(s asicState) asicState {
	for attribute, usual := range map[string]string{
		"SIZE": "128", "DSCP_VALUE": "0", "QUEUE_INDEX": "0",
		"DSCP_RESOLUTION_MODE": "SAI_PACKET_TRIM_DSCP_RESOLUTION_MODE_DSCP_VALUE", "QUEUE_RESOLUTION_MODE": "SAI_PACKET_TRIM_QUEUE_RESOLUTION_MODE_STATIC",
	} {
		if key := "SWITCH PACKET_TRIM_" + attribute; s[key] == usual {
			delete(s, key)
		}
	}
	return s
}

func countersGoBack(t *testing.T, boot bootFunc) {
	j := boot(t, image.Spec{})
	flex := sonicdb.Dial(j.root, sonicdb.FlexCounter)
	defer flex.Close()
	polled := func(interval, status string) {
		t.Helper()
		testenv.Eventually(t, func() error {
			found := flex.HGet(t.Context(), "FLEX_COUNTER_GROUP_TABLE:PORT_STAT_COUNTER", "POLL_INTERVAL").Val() + " " +
				flex.HGet(t.Context(), "FLEX_COUNTER_GROUP_TABLE:WRED_ECN_QUEUE_STAT_COUNTER", "FLEX_COUNTER_STATUS").Val()
			if found != interval+" "+status {
				return errors.New("syncd has " + found)
			}
			return nil
		})
	}
	j.apply(fabricWith(`"roce": [{"select-ports": ["1"], "cable-length": "5m"}], "telemetry": {"poll-interval-ms": {"ports": 300}}`))
	polled("300", "enable")
	j.change("release", api.Order{})
	polled("1000", "disable")

	// swss reads a row only when it gets to its event, by which time a value that was just written can be gone.
	j.apply(fabricWith(`"telemetry": {"poll-interval-ms": {"ports": 400}}`))
	polled("400", "disable")
	j.run("inject", "swss-busy")
	j.change("release", api.Order{})
	polled("1000", "disable")
}

func vniSurvivesARestart(t *testing.T, boot bootFunc) {
	j := boot(t, image.Spec{})
	j.apply(`{"interfaces": [{"vlan": {"id": 400}, "ipv4": {"subnet": [{"prefix": "10.40.0.1/24"}]}}], "third-party": {"fabric": {"version": 1, ` + underlay +
		`, "evpn": {"mtu": 4000, "vrfs": [{"name": "VrfBlue", "vni": 5000, "vlan": 3000, "gateway-vlans": [400]}]}}}}`)
	inZebra := func() error {
		if config := j.frrConfig(); !strings.Contains(config, "vrf VrfBlue\n vni 5000\n") {
			return errors.New(config)
		}
		return nil
	}
	testenv.Eventually(t, inZebra)
	j.reboot()
	testenv.Eventually(t, inZebra)
	j.apply(fabricWith(underlay))
	if inZebra() == nil {
		t.Error("FRR keeps the VNI of a VRF that has gone")
	}
}

func peerGroupReturns(t *testing.T, boot bootFunc) {
	j := boot(t, image.Spec{})
	routed := func() {
		t.Helper()
		j.reports("bgp", "confirmed: 2 of 2")
		j.has(spineRoute, "PORT Ethernet0 ", "PORT Ethernet4 ")
	}
	for _, bgp := range []string{underlay, strings.Replace(underlay, "SPINES", "UP", 1), underlay, strings.Replace(underlay, "65101", "65102", 1)} {
		j.apply(fabricWith(bgp))
		routed()
	}
	pushed := j.rows()
	check(t, j.config.Del(t.Context(), "BGP_PEER_GROUP|default|SPINES").Err())
	testenv.Eventually(t, func() error { return difference(j.rows(), pushed) })
	routed()
}

func routeMapDelayGoes(t *testing.T, boot bootFunc) {
	j := boot(t, image.Spec{})
	j.apply(fabricWith(strings.Replace(underlay, "65101,", `65102, "wcmp": "static",`, 1)))
	j.apply(fabricWith(underlay))
	if config := j.frrConfig(); strings.Contains(config, "delay-timer") {
		t.Error(config)
	}
}

func TestTheRoutingModeSuitsTheRelease(t *testing.T) {
	t.Parallel()
	for release, mode := range map[int]string{202111: "separated", 202405: "separated", 202411: "separated", 202505: "unified"} {
		t.Run(fmt.Sprint(release), func(t *testing.T) {
			t.Parallel()
			routesLiveAndAfterABoot(bootStandIn(t, image.Spec{Release: release}), mode)
		})
	}
}

func routesLiveAndAfterABoot(j judged, mode string) {
	routed := func(ports ...string) {
		j.t.Helper()
		j.has(spineRoute, ports...)
		j.reports("bgp", fmt.Sprintf("confirmed: %[1]d of %[1]d sessions up", len(ports)))
	}
	j.apply(fabricWith(underlay))
	j.awaitField(configdb.Metadata, "docker_routing_config_mode", mode)
	routed("PORT Ethernet0 ", "PORT Ethernet4 ")
	// A new group reaches FRR through frrcfgd, and after the boot through the templates.
	j.apply(fabricWith(strings.Replace(underlay, `[{`, `[{"name": "MORE", "select-ports": ["3"], "bfd": true}, {`, 1)))
	routed("PORT Ethernet0 ", "PORT Ethernet4 ", "PORT Ethernet8 ")
	j.reboot()
	routed("PORT Ethernet0 ", "PORT Ethernet4 ", "PORT Ethernet8 ")
	if _, said, _ := command("", "--root", j.root, "doctor"); !strings.Contains(said, "frrcfgd, with 3 established sessions") {
		j.t.Errorf("doctor says %s", said)
	}
}

func TestPrefixesWithNoRouteInTheASICAreNotConfirmed(t *testing.T) {
	t.Parallel()
	j := bootStandIn(t, image.Spec{})
	j.apply(fabricWith(underlay))
	j.reports("bgp", "confirmed: 2 of 2")
	appl := sonicdb.Dial(j.root, sonicdb.Appl)
	defer appl.Close()
	const unresolved = "NEIGH_RESOLVE_TABLE:Ethernet4:169.254.0.1"
	check(t, appl.HSet(t.Context(), unresolved, "mac", "00:00:00:00:00:00").Err())
	j.reports("bgp", "failed: the ASIC has no next hop on Ethernet4")
	check(t, appl.Del(t.Context(), unresolved).Err())

	asic := sonicdb.Dial(j.root, sonicdb.ASIC)
	defer asic.Close()
	check(t, asic.Del(t.Context(), must(sonicdb.Scan(t.Context(), asic, "*ROUTE_ENTRY*10.1.0.200*"))(t)...).Err())
	j.reports("bgp", "failed: BGP has chosen 1 routes, and ASIC_DB has 0")

	check(t, os.Rename(filepath.Join(j.root, "usr/bin/vtysh"), filepath.Join(j.root, "usr/bin/vtysh.real")))
	j.file("usr/bin/vtysh", "#!/bin/sh\n$0.real \"$@\" | sed 's/\"ebgp\"/\"other\"/'")
	j.reports("bgp", "written: BGP has received 2 prefixes")
}

func TestAPortThatChangesVLANWithLearnedAddressesStillBridges(t *testing.T) {
	t.Parallel()
	s := labtest.Start(t, labtest.Options{Spec: image.Spec{Ports: 12}, Neighbours: map[string]simulated.Neighbour{}, Agent: judgedAgent()})
	j := judged{box: newBox(t, s.Root, s.DB(sonicdb.ConfigDB))}
	j.awaitAgent()
	j.apply(`{"interfaces": [{"vlan": {"id": 7}, "ethernet": [{"select-ports": ["5"]}]}]}`)
	check(t, s.StandIn.LearnAddresses(t.Context(), "Ethernet16"))
	j.apply(`{"interfaces": [{"vlan": {"id": 8}, "ethernet": [{"select-ports": ["5"]}]}]}`)
	keys := must(sonicdb.Scan(t.Context(), s.DB(sonicdb.ASIC), "*:SAI_OBJECT_TYPE_BRIDGE_PORT:*"))(t)
	if len(keys) != 1 || s.DB(sonicdb.ASIC).HGet(t.Context(), keys[0], "SAI_BRIDGE_PORT_ATTR_ADMIN_STATE").Val() != "true" {
		t.Errorf("of %q, one bridge port must be left, and be up", keys)
	}
	j.reports("interfaces", "confirmed")
}

// Each case changes one value in the ASIC behind swss's back.
func TestEvidenceComparesValues(t *testing.T) {
	t.Parallel()
	j := bootStandIn(t, image.Spec{})
	j.apply(`{"interfaces": [{"vlan": {"id": 7}, "mtu": 9000, "ethernet": [{"select-ports": ["5"]}], "ipv4": {"subnet": [{"prefix": "10.7.0.1/24"}]}}],
		"third-party": {"fabric": {"version": 1, "ports": [{"select-ports": ["1-12"], "autoneg": false}], "roce": [{"select-ports": ["1-12"], "cable-length": "5m"}]}}}`)
	for _, c := range []struct {
		section     string
		db          int
		keys, field string
	}{
		{"roce", sonicdb.ASIC, "*:SAI_OBJECT_TYPE_BUFFER_PROFILE:*", "SAI_BUFFER_PROFILE_ATTR_RESERVED_BUFFER_SIZE"},
		{"roce", sonicdb.ASIC, "*:SAI_OBJECT_TYPE_BUFFER_PROFILE:*", "SAI_BUFFER_PROFILE_ATTR_XON_TH"},
		{"roce", sonicdb.ASIC, "*:SAI_OBJECT_TYPE_WRED:*", "SAI_WRED_ATTR_ECN_MARK_MODE"},
		{"roce", sonicdb.ASIC, "*:SAI_OBJECT_TYPE_WRED:*", "SAI_WRED_ATTR_RED_MAX_THRESHOLD"},
		{"roce", sonicdb.ASIC, "*:SAI_OBJECT_TYPE_QUEUE:*", "SAI_QUEUE_ATTR_BUFFER_PROFILE_ID"},
		{"roce", sonicdb.ASIC, "*:SAI_OBJECT_TYPE_SCHEDULER_GROUP:*", "SAI_SCHEDULER_GROUP_ATTR_SCHEDULER_PROFILE_ID"},
		{"roce", sonicdb.Counters, "COUNTERS:oid*", "PFC_WD_DETECTION_TIME"},
		{"ports", sonicdb.ASIC, "*:SAI_OBJECT_TYPE_PORT:*", "SAI_PORT_ATTR_AUTO_NEG_MODE"},
		{"interfaces", sonicdb.ASIC, "*:SAI_OBJECT_TYPE_VLAN_MEMBER:*", "SAI_VLAN_MEMBER_ATTR_VLAN_TAGGING_MODE"},
		{"interfaces", sonicdb.ASIC, "*:SAI_OBJECT_TYPE_ROUTER_INTERFACE:*", "SAI_ROUTER_INTERFACE_ATTR_MTU"},
	} {
		client := sonicdb.Dial(j.root, c.db)
		keys := must(sonicdb.Scan(t.Context(), client, c.keys))(t)
		rows := must(sonicdb.ReadRows(t.Context(), client, keys))(t)
		rewrite := func(value func(original string) string) {
			for i, key := range keys {
				if original := rows[i][c.field]; original != "" {
					client.HSet(t.Context(), key, c.field, value(original))
				}
			}
		}
		j.reports(c.section, "confirmed")
		rewrite(func(string) string { return "7" })
		j.reports(c.section, "failed")
		rewrite(func(original string) string { return original })
		check(t, client.Close())
	}
}

func TestAnOvercommittedSwitchIsStillRepaired(t *testing.T) {
	t.Parallel()
	j := bootStandIn(t, dynamicNVIDIA)
	j.apply(roceOn("1-4", `"cable-length": "2000m"`))
	pushed := j.rows()
	j.setIn(sonicdb.State, "BUFFER_MAX_PARAM_TABLE|global", "mmu_size", "4000000")
	check(t, j.config.Del(t.Context(), "PORT_QOS_MAP|Ethernet0").Err())
	testenv.Eventually(t, func() error { return difference(j.rows(), pushed) })
}

func TestAStoredAutomaticFECGoesWhereThePortsLackIt(t *testing.T) {
	t.Parallel()
	b := releasedBox(t, "release-202411")
	b.setIn(sonicdb.State, "PORT_TABLE|Ethernet0", "supported_fecs", "none,rs,auto")
	b.start().awaitField(configdb.Metadata, "docker_routing_config_mode", "separated")
	b.apply(portSettings(`"select-ports": ["1"], "fec": "auto", "autoneg": true`))
	b.kill()
	b.setIn(sonicdb.State, "PORT_TABLE|Ethernet0", "supported_fecs", "N/A")
	b.start().awaitField("PORT|Ethernet0", "fec", "")
	b.awaitField("PORT|Ethernet0", "autoneg", "on")
}

func TestFRRsValuesAreCompared(t *testing.T) {
	t.Parallel()
	j := bootStandIn(t, image.Spec{})
	j.apply(fabricWith(underlay))
	check(t, os.Rename(filepath.Join(j.root, "usr/bin/vtysh"), filepath.Join(j.root, "usr/bin/vtysh.real")))
	for _, edit := range []string{"s/timers 3 9/timers 60 180/", "/SPINES bfd/d", "s/maximum-paths 64/maximum-paths 1/", "/SPINES activate/d", "s/router-id 10/router-id 11/"} {
		j.file("usr/bin/vtysh", "#!/bin/sh\n$0.real \"$@\" | sed '"+edit+"'")
		j.reports("bgp", "failed")
		j.file("usr/bin/vtysh", "#!/bin/sh\n$0.real \"$@\"")
		j.reports("bgp", "confirmed")
	}
}

func TestARestartOfBGPWaitsForZebraToConnect(t *testing.T) {
	t.Parallel()
	j := bootStandIn(t, image.Spec{})
	vtysh := filepath.Join(j.root, "usr/bin/vtysh")
	check(t, os.Rename(vtysh, vtysh+".real"))
	j.file("usr/bin/vtysh", `#!/bin/sh
[ "$2" = "show fpm counters json" ] || exec $0.real "$@"
printf x >> $0.asked
echo "{\"user-configures\": 1, \"bytes-sent\": $(($(wc -c < $0.asked) / 3))}"`)
	j.apply(fabricWith(underlay))
	if asked := string(testenv.ReadFile(t, vtysh+".asked")); asked != "xxx" {
		t.Errorf("zebra connected at the third question, and the push ended after %d", len(asked))
	}
}

func TestAStaticRouteLeavesBeforeBGPRestarts(t *testing.T) {
	t.Parallel()
	j := bootStandIn(t, image.Spec{Reference: testenv.Reference(t)})
	j.apply(`{"globals": {"ipv4-blackhole": [{"prefix": "10.99.0.0/16"}]}, "third-party": {"fabric": {"version": 1, ` + underlay + `}}}`)
	asic := sonicdb.Dial(j.root, sonicdb.ASIC)
	defer asic.Close()
	const route = `ASIC_STATE:SAI_OBJECT_TYPE_ROUTE_ENTRY:{"dest":"10.99.0.0/16","switch_id":"oid:0x21000000000000","vr":"oid:0x3000000000001"}`
	check(t, asic.HSet(t.Context(), route, "SAI_ROUTE_ENTRY_ATTR_PACKET_ACTION", "SAI_PACKET_ACTION_DROP").Err())
	check(t, asic.Expire(t.Context(), route, 2*time.Second).Err()) // as if frrcfgd were slow
	j.change("release", api.Order{})
	if asic.Exists(t.Context(), route).Val() > 0 {
		t.Error("bgp restarted while the ASIC had the route")
	}
}

func TestAPinTakesTheNeighboursIPv4NameAndIsRetried(t *testing.T) {
	t.Parallel()
	j := bootStandIn(t, image.Spec{Flavour: image.Extended})
	j.apply(`{"interfaces": [{"vlan": {"id": 7}, "ethernet": [{"select-ports": ["8"]}], "ipv4": {"subnet": [{"prefix": "10.7.0.1/24"}]}}],
		"third-party": {"fabric": {"version": 1, ` + underlay + `, "pinning": [{"source": "10.7.0.9", "uplink": "1"}]}}}`)
	j.reports("pinning", "written")
	appl := sonicdb.Dial(j.root, sonicdb.Appl)
	defer appl.Close()
	heard := must(sonicdb.Scan(t.Context(), appl, "NEIGH_TABLE:Ethernet0:fe80*"))(t)
	check(t, appl.Rename(t.Context(), heard[0], "NEIGH_TABLE:Ethernet0:169.254.0.1").Err())
	j.awaitField("ACL_RULE|UC_PINNING|from_10.7.0.9", "REDIRECT_ACTION", "169.254.0.1@Ethernet0")

	// As after a boot, when the pin is written before its next hop is known.
	const state = "ACL_RULE_TABLE|UC_PINNING|from_10.7.0.9"
	j.run("sync")
	j.setIn(sonicdb.State, state, "status", "Inactive")
	writes := j.config.Subscribe(t.Context(), "__keyspace@4__:ACL_RULE|UC_PINNING|from_10.7.0.9")
	defer writes.Close()
	must(writes.Receive(t.Context()))(t)
	j.set("PORT|Ethernet44", "description", "any write asks for a look")
	must(writes.ReceiveTimeout(t.Context(), time.Minute))(t)
}

func TestAFieldThatNothingShowsIsOnlyWritten(t *testing.T) {
	t.Parallel()
	j := bootStandIn(t, image.Spec{Reference: testenv.Reference(t)})
	j.file("etc/rsyslog.conf", "*.* @192.0.2.7\n")
	j.apply(`{"services": {"log": {"host": "192.0.2.7"}}}`)
	j.reports("log", "confirmed")
	j.apply(`{"services": {"log": {"host": "192.0.2.7", "port": 5514}}}`)
	j.reports("log", "written: SYSLOG_SERVER|192.0.2.7: nothing on the switch shows its port")
}

const twoNextHops = `"interfaces": [{"vlan": {"id": 7}, "ethernet": [{"select-ports": ["8"]}], "ipv4": {"subnet": [{"prefix": "10.7.0.1/24"}],
	"gateway": [{"prefix": "10.77.0.0/16", "nexthop": "10.7.0.2"}, {"prefix": "10.77.0.0/16", "nexthop": "10.7.0.3"}]}}]`

func TestARoutesListsAreOfOneLengthUnderFrrcfgd(t *testing.T) {
	t.Parallel()
	j := bootStandIn(t, image.Spec{Reference: testenv.Reference(t)})
	j.apply(`{` + twoNextHops + `}`)
	j.awaitField("STATIC_ROUTE|default|10.77.0.0/16", "advertise", "false")
	j.apply(`{` + twoNextHops + `, "third-party": {"fabric": {"version": 1, ` + underlay + `}}}`)
	j.awaitField("STATIC_ROUTE|default|10.77.0.0/16", "advertise", "false,false")
}
