package prom

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/switchtest"
	"ucentral-agent/internal/testenv"
	"ucentral-agent/telemetry"
	"ucentral-agent/telemetry/collect"
)

type fixed struct {
	snapshot *telemetry.Snapshot
	*explain.Engine
}

func (f fixed) Snapshot() *telemetry.Snapshot { return f.snapshot }

// scrape serves a switch with awkward values, and fetches it as Prometheus does: over HTTP, compressed.
func scrape(t *testing.T) string {
	t.Helper()
	sw, ctx := switchtest.Generate(t, 8), t.Context()
	sw.Client(switchtest.Appl).HSet(ctx, "PORT_TABLE:Ethernet0", "description", "a \"b\" \\ c\nsonic_forged 1")
	sw.Client(switchtest.State).HSet(ctx, "TRANSCEIVER_DOM_SENSOR|Ethernet0", "rx1power", "-inf")
	sw.Client(switchtest.State).HSet(ctx, "FAN_INFO|fan1", "status", "False")
	sw.Client(switchtest.State).HSet(ctx, "ALL_SERVICE_STATUS|swss", "service_status", "OK")
	sw.Client(switchtest.Config).HSet(ctx, "PORT_QOS_MAP|Ethernet0", "dscp_to_tc_map", "M", "tc_to_queue_map", "M")
	sw.Client(switchtest.Config).HSet(ctx, "DSCP_TO_TC_MAP|M", "48", "6")
	sw.Client(switchtest.Config).HSet(ctx, "TC_TO_QUEUE_MAP|M", "6", "6")
	testenv.WriteFile(t, filepath.Join(sw.Root, "proc/meminfo"), "MemTotal: 8 kB\nMemAvailable: 4 kB\n", 0o644)
	testenv.WriteFile(t, filepath.Join(sw.Root, "proc/uptime"), "5.5 1\n", 0o644)
	collector := collect.New(collect.Options{Root: sw.Root, BGP: func() []telemetry.BGPSession {
		return []telemetry.BGPSession{{Neighbor: "Ethernet0", Established: true, Prefixes: telemetry.Known(3)}}
	}, PTP: func() *telemetry.PTP {
		return &telemetry.PTP{Role: "boundary", Offset: telemetry.Known(-2e9), Ports: []telemetry.PTPPort{{Name: "Ethernet0", State: "SLAVE"}}}
	}})
	defer collector.Close()
	source, counters := fixed{Engine: explain.New(0)}, sw.Client(switchtest.Counters)
	for second := range 3 {
		testenv.WriteFile(t, filepath.Join(sw.Root, "proc/stat"), fmt.Sprintf("cpu %d 0 0 %[1]d 0 0 0 0\n", second), 0o644)
		sw.Shake()
		counters.HSet(ctx, "COUNTERS:"+counters.HGet(ctx, "COUNTERS_PORT_NAME_MAP", "Ethernet0").Val(),
			"SAI_PORT_STAT_IF_IN_OCTETS", "9007199254740993", "SAI_PORT_STAT_IF_OUT_OCTETS", "N/A")
		source.snapshot = collector.Poll(ctx, sw.Now)
		source.Observe(source.snapshot, nil)
	}
	server := httptest.NewServer(Handler(func(context.Context) Scrape {
		return Scrape{Source: source, Families: []Family{Single("ucentral_other_total", "Of another part.", 0)}}
	}))
	defer server.Close()
	response, err := http.Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err != nil || !response.Uncompressed {
		t.Fatalf("error %v, compressed %v", err, response.Uncompressed)
	}
	return string(page)
}

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	command := exec.Command(testenv.Program(t, "promtool"), args...)
	command.Stdin = strings.NewReader(input)
	if out, err := command.CombinedOutput(); err != nil {
		t.Errorf("promtool %v: %v\n%s", args, err, out)
	}
}

func TestPage(t *testing.T) {
	page := scrape(t)
	for line, want := range map[string]bool{
		`sonic_interface_receive_bytes_total{device="Ethernet0"} 9007199254740993`: true,
		`sonic_interface_transmit_bytes_total{device="Ethernet0"}`:                 false,
		`sonic_interface_transmit_bytes_total{device="Ethernet4"}`:                 true,
		`sonic_optic_receive_power_dbm{device="Ethernet0",lane="1"} -Inf`:          true,
		`sonic_optic_receive_power_dbm{device="Ethernet0",lane="5"}`:               false,
		`sonic_queue_pfc_stormed{device="Ethernet0",queue="3"} 0`:                  true,
		`sonic_queue_pfc_stormed{device="Ethernet0",queue="2"}`:                    false,
		`ucentral_alarm{code="fan-failed",severity="warning",resource="fan1"} 1`:   true,
		`sonic_ecmp_routes{paths="8"} 1000`:                                        true,
		`sonic_cpu_busy_ratio 0.5`:                                                 true,
		`ucentral_other_total 0`:                                                   true,
		`ucentral_ptp_offset_seconds -2`:                                           true,
		`ucentral_ptp_path_delay_seconds`:                                          false,
		`sonic_cnp_transmit_packets_total{device="Ethernet0",queue="6"}`:           true,
		`sonic_cnp_transmit_packets_total{device="Ethernet4"`:                      false,
		`sonic_forged`: false,
	} {
		if strings.Contains(page, "\n"+line) != want {
			t.Errorf("%s: present should be %v", line, want)
		}
	}
	seen := map[string]bool{}
	for _, match := range regexp.MustCompile(`(?m)^(\w.*) \S+$`).FindAllStringSubmatch(page, -1) {
		if seen[match[1]] {
			t.Errorf("%s comes twice", match[1])
		}
		seen[match[1]] = true
	}
	promtool(t, page, "check", "metrics")
}

func TestShippedRulesAndDashboard(t *testing.T) {
	shipped := func(name string) string { return testenv.Repo("packaging", "monitoring", name) }
	page := scrape(t)
	for _, file := range []string{"alerts.yml", "dashboard.json"} {
		for _, name := range regexp.MustCompile(`\b(sonic|ucentral)_\w+`).FindAllString(string(testenv.ReadFile(t, shipped(file))), -1) {
			ofDaemon := name == "ucentral_section_state" || name == "ucentral_controller_connected" // the end-to-end test finds these
			if !ofDaemon && !strings.Contains(page, "# TYPE "+name+" ") {
				t.Errorf("%s uses %s, which is not exported", file, name)
			}
		}
	}
	promtool(t, "", "test", "rules", shipped("alerts_test.yml"))

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	if err := json.Unmarshal(testenv.ReadFile(t, shipped("dashboard.json")), &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatal(err)
	}
	rules := "groups:\n- name: panels\n  rules:\n"
	for i, panel := range dashboard.Panels {
		for j, target := range panel.Targets {
			rules += fmt.Sprintf("  - {record: panel_%d_%d, expr: %q}\n", i, j, strings.ReplaceAll(target.Expr, "$__rate_interval", "1m"))
		}
	}
	file := filepath.Join(t.TempDir(), "panels.yml")
	testenv.WriteFile(t, file, rules, 0o644)
	promtool(t, "", "check", "rules", file)
}
