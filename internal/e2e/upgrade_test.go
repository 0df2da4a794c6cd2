package e2e

import (
	"os"
	"strings"
	"testing"

	"ucentral-agent/internal/agent"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/testenv"
)

func TestANewVersionShowsItsValuesAndWaitsForAPush(t *testing.T) {
	const key = "PORT|Ethernet0"
	s := newSite(t)
	document := []byte(`{"third-party": {"fabric": {"version": 1, "ports": [{"select-ports": ["1"], "mtu": 9000}]}}}`)
	must(s.online().gateway.Push(t.Context(), serial, document))(t)
	s.kill()

	// The state becomes that of an older version, which read this document as 8000.
	files := agent.StoreOf(sonic.Host(s.root))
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

// The old image has ARS and needs an admin_status that the new one's model rejects.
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
		if !strings.HasPrefix(change.Key, "ARS_") && fields != "admin_status" && fields != "docker_routing_config_mode" {
			t.Errorf("migration changed %+v", change)
		}
	}
	if _, again := s.cli("package", "migrate"); !tables["ARS_PROFILE"] || !tables["BGP_PEER_GROUP_AF"] || !strings.HasPrefix(again, "0 rows") {
		t.Errorf("it changed %v, and the second time said %s", tables, again)
	}

	s.load(saved)
	s.start().change("release", agent.Order{})
	check(t, difference(s.rows(), factory))
}
