package ptp

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

// testSwitch has every program. Ports 1 and 2 share a hardware clock and a DPLL, 3 has another clock,
// 4 is a VLAN member with software time stamps, 5 has none, and 6 has no device.
func testSwitch() *configdb.Facts {
	db := configdb.DB{configdb.Metadata: {"mac": "02:00:00:AB:00:11"}, "VLAN_MEMBER|Vlan101|Ethernet12": {}}
	for i := range 6 {
		db[fmt.Sprint("PORT|Ethernet", 4*i)] = configdb.Fields{"index": fmt.Sprint(i)}
	}
	able := configdb.PortTiming{Software: true, PHC: "ptp0", DPLL: configdb.DPLL{Module: "ice", ClockID: 1 << 63}}
	return &configdb.Facts{DB: db, Ports: configdb.NewPorts(db, nil), Timing: &configdb.Timing{
		Programs: append(Daemons(), "systemctl"),
		Ports:    map[string]configdb.PortTiming{"Ethernet0": able, "Ethernet4": able, "Ethernet8": {PHC: "ptp1"}, "Ethernet12": {Software: true}, "Ethernet16": {}},
	}}
}

func read(t *testing.T, facts *configdb.Facts, section string) (*Config, string) {
	t.Helper()
	var report jsondoc.Report
	root, err := jsondoc.Parse([]byte("{"+section+"}"), &report)
	if err != nil {
		t.Fatal(err)
	}
	config := Read(root, facts.DB, nil, facts)
	var problems strings.Builder
	for _, p := range report.Problems {
		fmt.Fprintln(&problems, p.Severity, p)
	}
	return config, problems.String()
}

func on(selectors string) string { return `"ports": [{"select-ports": ["` + selectors + `"]}]` }

const boundary = `"role": "boundary", `

func TestFiles(t *testing.T) {
	for _, c := range []struct{ section, daemon, has, lacks string }{
		{boundary + on("1-2"), PTP4L,
			"clockIdentity 020000.fffe.ab0011,domainNumber 0,priority2 128,time_stamping hardware,network_transport L2,logAnnounceInterval 1,logSyncInterval 0,[Ethernet4]",
			"free_running,masterOnly,slaveOnly,ptp_dst_mac,G.8275"},
		{`"role": "Grandmaster", "profile": "g.8275.1", ` + on("1"), PTP4L,
			"domainNumber 24,priority2 64,dataset_comparison G.8275.x,logAnnounceInterval -3,logSyncInterval -4,logMinDelayReqInterval -4,ptp_dst_mac 01:80:C2:00:00:0E,masterOnly 1", "unicast"},
		{`"role": "ordinary", "profile": "G.8275.2", "ports": [{"select-ports": ["1"], "masters": ["10.1.0.1"]}]`, PTP4L,
			"domainNumber 44,slaveOnly 1,logAnnounceInterval 0,hybrid_e2e 1,inhibit_multicast_service 1,unicast_listen 1,unicast_req_duration 60,UDPv4 10.1.0.1", "ptp_dst_mac"},
		{boundary + `"timestamping": "software", ` + on("1"), PTP4L, "time_stamping software,free_running 1", "hardware"},
		{boundary + `"timestamping": "auto", ` + on("1"), PTP4L, "time_stamping hardware", "free_running"},
		{boundary + on("1"), PTP4L, "step_threshold 0.001", "free_running"},
		{boundary + `"step-threshold-ns": 500, ` + on("1"), PTP4L, "step_threshold 0.0000005", "e-"},
		{boundary + `"step-threshold-ns": 0, "phc2sys": true, ` + on("1"), PHC2Sys, "OPTIONS=-a -r -n 0", "0.001"},
		{boundary + `"phc2sys": true, "domain": 7, ` + on("1"), PHC2Sys, "OPTIONS=-a -r -n 7 -S 0.001", "-r -r"},
		{`"role": "grandmaster", "phc2sys": true, ` + on("1"), PHC2Sys, "OPTIONS=-a -r -r -n 0 -S 0.001", "\n\n"},
		{boundary + `"synce": {"select-ports": ["1-3"], "network-option": 2}, ` + on("1"), SyncE4L,
			"[<synce1>],module_name ice,clock_id 9223372036854775808,network_option 2,[Ethernet0],[Ethernet4]", "Ethernet8,extended_tlv"},
	} {
		config, problems := read(t, testSwitch(), c.section)
		file := config.File(c.daemon)
		for line := range strings.SplitSeq(c.has, ",") {
			if !slices.Contains(strings.Split(file, "\n"), line) {
				t.Errorf("%s: no %q in\n%s%s", c.section, line, file, problems)
			}
		}
		for text := range strings.SplitSeq(c.lacks, ",") {
			if strings.Contains(file, text) {
				t.Errorf("%s: %q in\n%s", c.section, text, file)
			}
		}
	}
}

func TestWhatTheSwitchCannotDoIsLeftOut(t *testing.T) {
	without := func(program string) func(*configdb.Facts) {
		return func(f *configdb.Facts) {
			f.Timing.Programs = slices.DeleteFunc(f.Timing.Programs, func(p string) bool { return p == program })
		}
	}
	refused := func(f *configdb.Facts) { f.Timing.Ports["Ethernet8"] = configdb.PortTiming{DPLLError: "not permitted"} }
	withNTP := func(f *configdb.Facts) { f.DB["NTP_SERVER|192.0.2.1"] = configdb.Fields{} }
	for _, c := range []struct {
		section string
		edit    func(*configdb.Facts)
		runs    string // time stamps, limit, ports and the number of daemons
		says    string
	}{
		{boundary + on("1-2"), nil, "hardware 20 [Ethernet0 Ethernet4] 1", ""},
		{boundary + `"offset-limit-ns": 0, ` + on("1"), nil, "hardware 0 [Ethernet0] 1", ""},
		{boundary + on("2-4"), nil, "hardware 20 [Ethernet4] 1", "unsupported ports: Ethernet8: stamped by another hardware clock"},
		{boundary + on("4"), nil, "", "unsupported ports: Ethernet12: the driver gives no hardware"},
		{boundary + `"timestamping": "auto", ` + on("4"), nil, "software 0 [Ethernet12] 1", "warning timestamping: software time stamps are in use"},
		{boundary + `"timestamping": "auto", ` + on("5"), nil, "", "Ethernet16: the driver gives no software"},
		{boundary + on("6"), nil, "", "pending ports: Ethernet20: Linux has no such device"},
		{boundary + `"transport": "ipv4", "timestamping": "software", ` + on("4"), nil, "", "Ethernet12: a member of a VLAN"},
		{boundary + `"ports": [{"select-ports": ["4"]}, {"select-ports": ["1"], "serve-only": true}]`, nil, "", "would serve a time of its own"},
		{boundary + on("1"), without(PTP4L), "", "unsupported the switch has no ptp4l; install linuxptp"},
		{boundary + `"synce": {"select-ports": ["1"]}, ` + on("1"), without(SyncE4L), "hardware 20 [Ethernet0] 1", "unsupported synce: the switch has no synce4l"},
		{boundary + `"synce": {"select-ports": ["3"]}, ` + on("1"), nil, "hardware 20 [Ethernet0] 1", "unsupported synce: Ethernet8: the driver offers no DPLL pin"},
		{boundary + `"synce": {"select-ports": ["3"]}, ` + on("1"), refused, "hardware 20 [Ethernet0] 1", "Ethernet8: the DPLL pin cannot be read: not permitted"},
		{boundary + `"phc2sys": true, ` + on("1"), withNTP, "hardware 20 [Ethernet0] 1", "unsupported phc2sys: the switch has NTP servers"},
		{`"role": "grandmaster", "phc2sys": true, ` + on("1"), withNTP, "hardware 20 [Ethernet0] 2", ""},
		{`"role": "grandmaster", ` + on("1"), nil, "hardware 20 [Ethernet0] 1", "warning phc2sys: without it"},
		{boundary + `"phc2sys": true, "timestamping": "software", ` + on("1"), nil, "software 0 [Ethernet0] 1", "unsupported phc2sys: with software"},
	} {
		facts, runs := testSwitch(), ""
		if c.edit != nil {
			c.edit(facts)
		}
		config, problems := read(t, facts, c.section)
		if config != nil {
			runs = fmt.Sprintf("%s %d %v %d", config.Timestamping, config.OffsetLimit, config.Ports, len(config.Files))
		}
		if runs != c.runs || !strings.Contains(problems, c.says) || (c.says == "") != (problems == "") || strings.Contains(problems, "invalid") {
			t.Errorf("%s runs %q and says\n%s", c.section, runs, problems)
		}
	}
}

func TestMistakes(t *testing.T) {
	const unicast = boundary + `"profile": "G.8275.2", `
	masters := func(list string) string {
		return unicast + `"ports": [{"select-ports": ["1"], "masters": [` + list + `]}]`
	}
	for section, says := range map[string]string{
		on("1"):                            "role: is required",
		`"role": "boundary"`:               "ports: is required",
		boundary + `"domian": 1`:           `did you mean "domain"`,
		`"role": "ordinary", ` + on("1-2"): "an ordinary clock has one port",
		boundary + `"domain": 128`:         "from 0 to 127",
		boundary + `"local-priority": 1`:   "only to the G.8275 profiles",
		unicast + `"domain": 24`:           "expected 44 to 63 in G.8275.2",
		unicast + `"priority1": 10`:        "expected 128, which G.8275.2 fixes",
		unicast + `"transport": "l2"`:      "expected ipv4 or ipv6",
		unicast + on("1"):                  "masters: is required",
		masters(`"fe80::1"`):               "address of the transport",
		masters(`"224.0.1.129"`):           "unicast address",
		masters(`"10.1.0.1\nslaveOnly 1"`): "printable text",
		boundary + `"profile": "G.8275.1", "log-sync-interval": 0`:                       "expected -4",
		boundary + `"ports": [{"select-ports": ["1"], "serve-only": true}]`:              "every port only serves",
		boundary + `"ports": [{"select-ports": ["1-2"]}, {"select-ports": ["2"]}]`:       "Ethernet4 is in an earlier entry",
		`"role": "grandmaster", "ports": [{"select-ports": ["1"], "serve-only": false}]`: "follows no other clock",
	} {
		facts := testSwitch()
		facts.Timing = nil // as in render: a mistake must not depend on the switch
		if _, problems := read(t, facts, section); !strings.HasPrefix(problems, "invalid") || !strings.Contains(problems, says) {
			t.Errorf("%s: %s", section, problems)
		}
	}
}

func TestTheOrderOfSelectorsRestartsNothing(t *testing.T) {
	forward, _ := read(t, testSwitch(), boundary+on("1-2"))
	backward, _ := read(t, testSwitch(), boundary+on(`2", "Ethernet0`))
	if forward.File(PTP4L) != backward.File(PTP4L) || forward.File(PTP4L) == "" {
		t.Errorf("%s\ndiffers from\n%s", forward.File(PTP4L), backward.File(PTP4L))
	}
}
