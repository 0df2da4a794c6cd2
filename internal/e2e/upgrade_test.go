package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/store"
	"ucentral-agent/internal/testenv"
)

func TestANewVersionShowsItsValuesAndWaitsForAPush(t *testing.T) {
	const key = "PORT|Ethernet0"
	s := newSite(t)
	document := []byte(`{"third-party": {"fabric": {"version": 1, "ports": [{"select-ports": ["1"], "mtu": 9000}]}}}`)
	must(s.online().gateway.Push(t.Context(), serial, document))(t)
	s.kill()

	// The state becomes that of an older version, which read this document as 8000.
	files := store.Of(sonic.Host(s.root))
	state := must(files.Load())(t).State
	state.Intent.Inputs.Agent = "v0.0.1"
	for _, rule := range state.Intent.Translation.Rules {
		if rule.Set["mtu"] != "" {
			rule.Set["mtu"] = "8000"
		}
	}
	check(t, files.SaveState(state))
	check(t, s.config.HSet(t.Context(), key, "mtu", "8000").Err())

	writes := s.writes()
	s.online().prints("new-calculation", "status")
	s.prints("mtu: 8000 -> 9000", "show", "recalculation")
	if s.writes() != writes {
		t.Error("the new version wrote before a push")
	}
	must(s.gateway.Push(t.Context(), serial, document))(t)
	s.notified("alarm", `"cleared"`)
	if mtu := s.rows()[key]["mtu"]; mtu != "9000" {
		t.Errorf("after the push the MTU is %s", mtu)
	}
}

func TestEarlierECNThresholdsStayUntilAPush(t *testing.T) {
	const key = "WRED_PROFILE|roce_p1_100g_ecn"
	const earlier, later = "119808-479232", "1015808-4194304"
	document := []byte(`{"third-party": {"fabric": {"version": 1, "roce": [{"select-ports": ["*"], "cable-length": "40m"}]}}}`)
	for edition := range 2 {
		s := newSite(t)
		s.standIn("systemctl", "")
		holds := func(after, wanted string) {
			t.Helper()
			must(call[api.PlanView](s.box, "plan", api.Order{Document: "{}"}))(t) // waits for a repair under way
			row := s.rows()[key]
			if found := row["green_min_threshold"] + "-" + row["green_max_threshold"]; found != wanted {
				t.Fatalf("edition %d, after %s: the thresholds are %s, wanted %s", edition, after, found, wanted)
			}
		}
		must(s.online().gateway.Push(t.Context(), serial, document))(t)
		s.kill()

		// The state and the rows become those of an earlier version.
		files := store.Of(sonic.Host(s.root))
		state := must(files.Load())(t).State
		state.Intent.Inputs.Agent, state.Intent.Inputs.Defaults = "v0.0.1", edition
		for _, rule := range state.Intent.Translation.Rules {
			if slices.Contains(rule.Keys, key) {
				for _, colour := range []string{"green", "yellow", "red"} {
					rule.Set[colour+"_min_threshold"], rule.Set[colour+"_max_threshold"], _ = strings.Cut(earlier, "-")
				}
				check(t, s.config.HSet(t.Context(), key, map[string]string(rule.Set)).Err())
			}
		}
		check(t, files.SaveState(state))
		saved := s.rows()
		s.file(sonic.SavedConfigPath, string(saved.JSON()))

		s.online().prints("new-calculation", "status")
		holds("a restart", earlier)

		check(t, s.config.Del(t.Context(), key).Err())
		s.awaitField(key, "ecn", "ecn_all")
		holds("a repair", earlier)

		connects := s.gateway.Device(serial).Connects
		s.reboot(saved)
		must(s.gateway.WaitNotification(t.Context(), serial, "connect", connects))(t)
		holds("a reboot", earlier)

		uuid := s.status().UUID + 100
		check(t, s.gateway.Store(serial, uuid, document))
		s.online().shows(fmt.Sprint(uuid), func() string { return fmt.Sprint(s.status().UUID) })
		holds("a resync", earlier)

		check(t, s.config.HSet(t.Context(), "PORT|Ethernet4", "speed", "40000").Err())
		s.awaitField("QUEUE|Ethernet4|3", "wred_profile", "roce_p1_40g_ecn")
		holds("another port's new speed", earlier)

		s.file("document.json", string(document))
		s.prints("green_max_threshold: 479232 -> 4194304", "plan", s.path("document.json"))
		holds("a plan", earlier)

		must(s.gateway.Push(t.Context(), serial, document))(t)
		holds("a push", later)
	}
}

// The old image has ARS, and turns IPv4 on in another way than the new one.
func TestMigrationLeavesWhatTheNewImageCanLoad(t *testing.T) {
	factory := flatten(image.Factory(image.Spec{}))
	s := &site{box: bareBox(t, factory, testenv.Models(t, true), "")}
	s.file("etc/sonic/sonic_version.yml", "build_version: '202411.1'")
	s.file("usr/share/sonic/device/"+image.Platform+"/"+image.HwSKU+"/pg_profile_lookup.ini", "100000 5m 60000 19456 40000 0\n")
	s.standIn("systemctl", "")
	s.reportARSCapability()
	s.start().apply(strings.Replace(example(t, "leaf-1"), `"unit"`, `"strict": true, "unit"`, 1))
	undrained := s.rows()
	if _, said := s.cli("drain", "--wait", "1s"); s.rows().Equal(undrained) {
		t.Fatal(said)
	}
	s.prints("nothing differently", "show", "recalculation")
	s.prints("the daemon is running", "package", "migrate")
	s.kill()
	old := s.rows()
	s.file(sonic.SavedConfigPath, string(old.JSON()))

	stock := testenv.Models(t, false)
	s.file("etc/sonic/sonic_version.yml", "build_version: '202511.1'")
	check(t, os.Remove(s.path(sonic.ModelDir)))
	check(t, os.Symlink(stock, s.path(sonic.ModelDir)))
	s.prints("rows of config_db.json changed", "package", "migrate")
	testenv.CheckYANG(t, stock, []byte(s.text(sonic.SavedConfigPath)))
	saved, tables := must(sonic.Host(s.root).SavedConfig())(t), map[string]bool{}
	for _, change := range configdb.Diff(old, saved) {
		tables[configdb.Table(change.Key)] = true
		fields := strings.Join(change.Fields(), "")
		countsMarks := strings.HasPrefix(change.Key, "FLEX_COUNTER_TABLE|WRED_ECN") // which the old image could not
		if !strings.HasPrefix(change.Key, "ARS_") && !countsMarks && !slices.Contains([]string{"admin_status", "default_ipv4_unicast", "docker_routing_config_mode"}, fields) {
			t.Errorf("migration changed %+v", change)
		}
	}
	if _, again := s.cli("package", "migrate"); !tables["ARS_PROFILE"] || !tables["BGP_PEER_GROUP_AF"] || !strings.HasPrefix(again, "0 rows") {
		t.Errorf("it changed %v, and the second time said %s", tables, again)
	}

	s.load(saved)
	s.start().change("release", api.Order{})
	check(t, difference(s.rows(), factory))
}

func TestMigrationStopsRatherThanStripTheFabric(t *testing.T) {
	s := &site{box: bareBox(t, flatten(image.Factory(image.Spec{})), testenv.Models(t, false), "")}
	s.file("usr/share/sonic/device/"+image.Platform+"/"+image.HwSKU+"/pg_profile_lookup.ini", "100000 5m 60000 19456 40000 0\n")
	s.standIn("systemctl", "")
	s.start().apply(example(t, "leaf-1"))
	s.kill()
	expectStop := func(saved configdb.DB, cause string) {
		t.Helper()
		s.file(sonic.SavedConfigPath, string(saved.JSON()))
		if status, said := s.cli("package", "migrate"); status != 1 || !strings.Contains(said, cause) {
			t.Errorf("exit status %d: %s", status, said)
		}
		check(t, difference(must(sonic.Host(s.root).SavedConfig())(t), saved))
	}

	clashing := s.rows()
	clashing["LOOPBACK_INTERFACE|Loopback1|10.1.0.1/16"] = configdb.Fields{}
	expectStop(clashing, "refuses the running document: third-party.fabric.bgp.loopback")

	check(t, os.Remove(s.path(sonic.ModelDir)))
	check(t, os.CopyFS(s.path(sonic.ModelDir), os.DirFS(testenv.Models(t, false))))
	check(t, os.Remove(s.path(sonic.ModelDir+"/sonic-pfcwd.yang")))
	expectStop(s.rows(), "would lose the roce section")
}
