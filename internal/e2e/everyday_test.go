package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"regexp"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/cli"
	"ucentral-agent/internal/testenv"
)

// everydayBox is a switch of 32 ports with no swss, whose agent has not started.
func everydayBox(t *testing.T) *box {
	db, platform := reference(t, traditionalSwitch)
	return bareBox(t, db, "", platform)
}

// expect runs a command on the switch, and demands its exit status and some patterns in what it prints.
func (b *box) expect(status int, input, line string, patterns ...string) string {
	b.t.Helper()
	found, out, errOut := command(input, append([]string{"--root", b.root}, strings.Fields(line)...)...)
	if found != status {
		b.t.Fatalf("%s: exit status %d, want %d\n%s%s", line, found, status, out, errOut)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(out + errOut) {
			b.t.Errorf("%s does not print %s\n%s%s", line, pattern, out, errOut)
		}
	}
	return out
}

// awaitOutput repeats a command until it prints a pattern.
func (b *box) awaitOutput(line, pattern string) {
	b.t.Helper()
	testenv.Eventually(b.t, func() error {
		if _, out, _ := command("", append([]string{"--root", b.root}, strings.Fields(line)...)...); !regexp.MustCompile(pattern).MatchString(out) {
			return fmt.Errorf("%s does not print %s\n%s", line, pattern, out)
		}
		return nil
	})
}

// The numbers of SONiC's databases.
const applDB, countersDB, stateDB = 0, 2, 6

func (b *box) fill(number int, rows configdb.DB) {
	client := redis.NewClient(&redis.Options{Network: "unix", Addr: b.config.Options().Addr, DB: number})
	defer client.Close()
	for key, row := range rows {
		check(b.t, client.HSet(b.t.Context(), key, map[string]string(row)).Err())
	}
}

const everydayYAML = `unit: {hostname: small}
third-party:
  fabric:
    version: 1
    ports:
      - select-ports: [1-2]
        speed: 100G
        description: no
    telemetry:
      state-interval: 60
    cabling:
      - {port: 1, peer: gpu-1, peer-port: nic1}
`

const everydayJSON = `{"unit": {"hostname": "small"}, "third-party": {"fabric": {"version": 1,
"ports": [{"select-ports": ["1-2"], "speed": 100000, "description": "no"}], "telemetry": {"state-interval": 60},
"cabling": [{"port": 1, "peer": "gpu-1", "peer-port": "nic1"}]}}}`

func TestEverydayPlanReportsEveryChange(t *testing.T) {
	t.Parallel()
	b := everydayBox(t).start()
	b.expect(3, everydayYAML, "plan - --exit-code", `\+ third-party.fabric.cabling \(line 11\)`, "hostname: .* -> small")
	b.expect(0, everydayYAML, "apply -")
	for _, same := range []string{everydayYAML, everydayJSON, b.expect(0, "", "show document"), `{"uuid": 7}`} {
		b.expect(0, same, "plan - --exit-code", `\ANo changes.`)
		b.expect(0, same, "apply -", "^unchanged")
	}
	b.expect(0, "", "explain PORT|Ethernet0", `description=no`, `\(line 7\)`)

	for _, c := range []struct{ from, to, want string }{
		{"gpu-1", "gpu-2", `~ third-party.fabric.cabling\[0\].peer  "gpu-1" -> "gpu-2" \(line 12\)`},
		{"60", "30", `~ third-party.fabric.telemetry.state-interval  60 -> 30`},
		{"unit:", "metrics: {health: {interval: 90}}\nunit:", `\+ metrics \(line 1\)`},
	} {
		changed := strings.Replace(everydayYAML, c.from, c.to, 1)
		b.expect(0, changed, "plan -", c.want, "No row would be written")
		if out := b.expect(3, changed, "plan - --exit-code --json", `"changed": true`, `"writes": 0`); strings.Contains(out, `"error"`) {
			t.Errorf("a change is no failure: %s", out)
		}
	}

	timed := strings.Replace(everydayYAML, "60", "30", 1)
	b.expect(0, timed, "apply - --confirm 1h", "revision 2")
	b.expect(3, timed, "plan - --exit-code", "apply also keeps revision 2")
	b.expect(0, timed, "apply -")
	b.expect(0, timed, "plan - --exit-code")

	b.expect(1, strings.Replace(everydayYAML, "100G", "fast", 1), "plan - --exit-code", `speed: found "fast", expected .* 100G \(line 7\)`)
	b.expect(1, strings.Replace(everydayYAML, "description: no", "enabled: no", 1), "apply - --json", `"error": "refused: `, `"line": 8`, `"result": "refused"`)
	b.expect(1, strings.Replace(everydayYAML, "small", "'a b'", 1), "plan - --json", `"error": "the document is refused: unit.hostname`, `"refused": true`)
	b.expect(1, strings.Replace(everydayYAML, "small", "'a b'", 1), "plan -", `unit.hostname: .* \(line 1\)`)
	b.expect(1, strings.Replace(everydayYAML, "    telemetry", "   telemetry", 1), "plan - --json", `"problems":\[\{.*"line":9`)
}

func TestEverydayPlanWithoutASwitch(t *testing.T) {
	t.Parallel()
	b := &box{t: t, root: t.TempDir()}
	factory := " --config-db " + testenv.Reference(t, "data/sonic/configs", "rendered-"+traditionalSwitch+".json")
	if b.expect(0, everydayYAML, "render -"+factory) != b.expect(0, everydayJSON, "render -"+factory) {
		t.Error("YAML gives other rows than JSON")
	}
	rowsOnly, _, _ := strings.Cut(everydayYAML, "    telemetry")
	b.expect(3, rowsOnly, "plan - --exit-code"+factory, "stage 1")
	b.expect(0, rowsOnly, "render - --out "+b.root+"/db.json"+factory)
	b.expect(0, rowsOnly, "plan - --exit-code --config-db "+b.root+"/db.json", "No changes")
	b.expect(3, everydayYAML, "plan - --exit-code --config-db "+b.root+"/db.json", `\+ third-party.fabric.cabling`, `\+ .*state-interval`)
	b.expect(1, "unit: {hostname: 'a b'}", "render - --json"+factory, `^\{"error":"the document is refused: .*"problems":\[\{"severity":"invalid","path":"unit.hostname"`)

	_, platform := reference(t, traditionalSwitch)
	b.expect(3, "", "plan "+testenv.Repo("examples/ansible/documents/leaf-1.yaml")+" --exit-code --hwsku "+platform+factory, "BGP_NEIGHBOR")
}

func TestEverydayFailuresAreJSON(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	testenv.WriteFile(t, root+"/etc/ucentral/agent.yaml", "no-such-setting: 1", 0o644)
	missing := root + "/missing/file"
	// Every other command fails as it is, with no daemon and no arguments.
	arguments := map[string]string{
		"plan": missing, "apply": "-", "render": "- --config-db " + missing, "explain": "PORT", "find": "gpu-1", "silence": "link-down --for 1h",
		"config set": "drift never", "debug decode": missing, "debug bundle": "-o " + missing, "package migrate": "spare",
	}
	lines := []string{"--json frobnicate", "frobnicate --json", "apply - --confirm soon --json=true", "silence link-down --json", "silence 1 --for 200h --json"}
	var visit func(*cobra.Command)
	visit = func(parent *cobra.Command) {
		for _, cmd := range parent.Commands() {
			name := strings.TrimPrefix(cmd.CommandPath(), "ucentral-agent ")
			lines = append(lines, name+" --no-such-flag --json", name+" --json "+arguments[name])
			visit(cmd)
		}
	}
	visit(cli.Commands("test"))
	for _, line := range lines {
		status, out, _ := command("{}", strings.Fields("--root "+root+" "+line)...)
		var failure struct{ Error string }
		if err := json.Unmarshal([]byte(out), &failure); status == 0 || err != nil || failure.Error == "" {
			t.Errorf("%s: exit status %d, %v: %s", line, status, err, out)
		}
	}
	for _, line := range []string{"show document", "status --json=false", "frobnicate -- --json"} {
		if _, out, errOut := command("", strings.Fields("--root "+root+" "+line)...); out != "" || errOut == "" {
			t.Errorf("%s prints %q and %q", line, out, errOut)
		}
	}
}

func TestEverydayFind(t *testing.T) {
	t.Parallel()
	b := everydayBox(t)
	b.fill(4, configdb.DB{
		"VLAN_INTERFACE|Vlan101|10.10.1.1/25":        {"NULL": "NULL"},
		"PORTCHANNEL_MEMBER|PortChannel7|Ethernet40": {"NULL": "NULL"},
		"PORT|Ethernet48":                            {"description": "storage-3:eth0"},
	})
	b.fill(applDB, configdb.DB{
		"PORT_TABLE:Ethernet16":               {"oper_status": "up"},
		"LLDP_ENTRY_TABLE:Ethernet16":         {"lldp_rem_sys_name": "gpu-7.example.net", "lldp_rem_port_id": "nic\x1b[2J1", "lldp_rem_man_addr": "192.0.2.7,2001:db8::7"},
		"LLDP_ENTRY_TABLE:Ethernet24":         {"lldp_rem_sys_name": "gpu-70", "lldp_rem_chassis_id": "02:00:00:00:00:70"},
		"NEIGH_TABLE:Vlan101:10.10.1.7":       {"neigh": "02:00:00:00:0a:07"},
		"NEIGH_TABLE:Vlan101:10.10.1.8":       {"neigh": "02:00:00:00:0a:08"},
		"NEIGH_TABLE:Ethernet32:fc00::9":      {"neigh": "02:00:00:00:0a:09"},
		"NEIGH_TABLE:Ethernet56:fd00:fc00::9": {"neigh": "02:00:00:00:0a:0a"},
	})
	b.fill(stateDB, configdb.DB{
		"FDB_TABLE|Vlan101:02:00:00:00:0a:07": {"port": "Ethernet16", "type": "dynamic"},
		"FDB_TABLE|Vlan101:02:00:00:00:0a:20": {"port": "PortChannel7", "type": "dynamic"},
	})
	b.start().expect(0, everydayYAML, "apply -")
	for word, want := range map[string]string{
		"GPU-7": "Ethernet16", "gpu-": "Ethernet0 Ethernet16 Ethernet24", "gpu-1": "Ethernet0", "storage-3": "Ethernet48",
		"10.10.1.7": "Ethernet16", "10.10.1.8": "Vlan101", "10.10.1.99": "Vlan101", "FC00:0::9": "Ethernet32", "2001:db8::7": "Ethernet16",
		"02-00-00-00-0A-07": "Ethernet16", "0200.0000.0a20": "Ethernet40", "02:00:00:00:0a:09": "Ethernet32", "02:00:00:00:00:70": "Ethernet24",
		"3": "Ethernet16", "ethernet8": "Ethernet8",
	} {
		var found api.Found
		check(t, json.Unmarshal([]byte(b.expect(0, "", "find --json "+word)), &found))
		var ports []string
		for _, match := range found.Matches {
			ports = append(ports, match.Port)
		}
		if strings.Join(ports, " ") != want {
			t.Errorf("%s: %+v, want %s", word, found, want)
		}
	}
	b.expect(0, "", "find 10.10.1.7", `^Ethernet16 +\S+ +3 +up +gpu-7.example.net nic \[2J1 +10.10.1.7 is at 02:00:00:00:0a:07 in Vlan101$`)
	b.expect(0, "", "find 2", `^Ethernet8 .* unknown`)
	b.expect(1, "", "find 99 --json", `"error": "no port of this switch`, `"matches": \[\]`)

	t.Log("the shell is offered the switch's own words")
	complete := func(words ...string) string {
		_, out, _ := command("", append([]string{cobra.ShellCompNoDescRequestCmd, "--root", b.root}, words...)...)
		offered, _, _ := strings.Cut(out, ":")
		return strings.Join(strings.Fields(offered), " ")
	}
	b.expect(0, "", "silence 2 --for 1h")
	for line, want := range map[string]string{
		"show ports Ethernet160 Ethernet16": "Ethernet16 Ethernet168", "drain Ethernet8": "Ethernet8 Ethernet80 Ethernet88", "debug capture Ethernet0": "Ethernet0",
		"silence link-": "link-down link-errors link-flapping", "silence --end ": "Ethernet8", "find 3 ": "", "rollback ": "0", "history ": "0",
	} {
		if offered := complete(strings.Split(line, " ")...); offered != want {
			t.Errorf("%q is completed by %q, want %q", line, offered, want)
		}
	}
}

func TestEverydayShowSystem(t *testing.T) {
	t.Parallel()
	b := everydayBox(t).start()
	b.expect(0, "", "show system", `^Uptime +unknown`, `^Memory +unknown`, "- fans: SONiC reports none", "- ASIC tables: orchagent has not counted", `^/ +\d`)
	if out := b.expect(0, "", "show system --json"); strings.Contains(out, "uptime-seconds") || strings.Contains(out, `"fans"`) {
		t.Errorf("what is unknown has a value: %s", out)
	}

	b.kill()
	b.file("etc/sonic/sonic_version.yml", "build_version: '202505.1'\nasic_type: broadcom\n")
	b.file("proc/uptime", "93784.5 1.0\n")
	b.file("proc/meminfo", "MemTotal: 8388608 kB\nMemAvailable: 2097152 kB\n")
	b.fill(stateDB, configdb.DB{
		"FAN_INFO|fan1":         {"presence": "True", "status": "N/A", "speed": "N/A", "speed_target": "45"},
		"PSU_INFO|PSU 1":        {"presence": "true", "status": "false"},
		"TEMPERATURE_INFO|ASIC": {"temperature": "58.0", "high_threshold": "85"},
	})
	b.fill(countersDB, configdb.DB{
		"CRM:STATS":                  {"crm_stats_ipv4_route_used": "250", "crm_stats_ipv4_route_available": "750", "crm_stats_fdb_entry_used": "0"},
		"CRM:ACL_STATS:INGRESS:PORT": {"crm_stats_acl_table_used": "3", "crm_stats_acl_table_available": "0"},
	})
	b.start().awaitOutput("show system", "fan1")
	b.expect(0, "", "show system", `^Image +202505.1`, `^Uptime +1d 2h 3m`, `^Memory +2.0 GiB of 8.0 GiB available`, `^fan1 +unknown +unknown +45%`,
		`^PSU 1 +failed +unknown`, `^ASIC +58.0 +85.0 +unknown`, `^ipv4-route +250 +750 +25%`, `^fdb-entry +0 +unknown +unknown`, `^acl-table-ingress-port +3 +0 +100%`)

	_ = b.config.ShutdownNoSave(t.Context()) // it cannot answer
	if out := b.expect(0, "", "show system", "- fans: SONiC's database cannot be read", `^Image +202505.1`); strings.Contains(out, "fan1") {
		t.Errorf("old readings are shown: %s", out)
	}
}

func TestEverydaySilence(t *testing.T) {
	t.Parallel()
	b := everydayBox(t)
	free := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	check(t, free.Close())
	b.settings = "metrics: " + free.Addr().String()
	gateway := b.connect()
	sent := func(method string) string {
		return string(must(json.Marshal(gateway.Notifications(serial, method)))(t))
	}
	awaitAlarm := func(code string) {
		testenv.Eventually(t, func() error {
			if !strings.Contains(sent("alarm"), code) {
				return fmt.Errorf("%s was not sent", code)
			}
			return nil
		})
	}
	b.expect(0, strings.Replace(everydayYAML, "description: no", "enabled: true", 1), "apply -")
	b.expect(1, "", "silence fan-faild --for 1h", "did you mean fan-failed")
	b.expect(1, "", "silence 1 --for 1h --reason "+strings.Repeat("x", 201), "at most 200")
	b.expect(0, "", "silence fan-failed --for 1h --reason ticket-42", "fan-failed silenced by .* until")
	b.expect(0, "", "silence 1 --for 1h", "Ethernet0 silenced")
	check(t, b.config.HSet(t.Context(), "PORT|Ethernet0", "admin_status", "down").Err())
	b.awaitOutput("show alarms", `shut-by-hand .*\[silenced by`)

	t.Log("the silences outlast a restart, and hold back nothing else")
	b.kill()
	b.fill(stateDB, configdb.DB{"FAN_INFO|fan1": {"presence": "True", "status": "False"}, "PSU_INFO|PSU 1": {"presence": "true", "status": "false"}})
	b.start()
	awaitAlarm("psu-failed")
	b.awaitOutput("show alarms", `shut-by-hand .*\[silenced by`)
	b.expect(0, "", "show alarms", `^fan-failed +warning .*\[silenced by \S+: ticket-42\]`, `^fan-failed .*\(in (1h|59m).* ticket-42$`)
	before := len(gateway.Notifications(serial, "state"))
	must(gateway.Command(t.Context(), serial, "request", map[string]any{"message": "state", "request_uuid": "1"}))(t)
	state := string(must(gateway.WaitNotification(t.Context(), serial, "state", before))(t).Params)
	if !strings.Contains(state, "psu-failed") || !strings.Contains(state, "ticket-42") || strings.Contains(state, "Fan fan1") || strings.Contains(state, "shut-by-hand") {
		t.Errorf("the state is %s", state)
	}
	metrics := string(scrape(t, free.Addr().String()))
	if !strings.Contains(metrics, `ucentral_alarm_silenced{code="fan-failed"`) || strings.Contains(metrics, `ucentral_alarm{code="fan-failed"`) {
		t.Errorf("the metrics have %q", regexp.MustCompile(`ucentral_alarm.*`).FindAllString(metrics, -1))
	}
	if alarms := sent("alarm"); strings.Contains(alarms, "fan-failed") || strings.Contains(alarms, "shut-by-hand") {
		t.Errorf("the controller got %s", alarms)
	}

	t.Log("what still stands is sent when its silence is ended, or runs out")
	b.expect(0, "", "silence ethernet0 --end", "silence of Ethernet0 ended")
	b.expect(0, "", "silence ethernet0 --end", "Ethernet0 is not silenced")
	b.expect(0, "", "silence fan-failed --for 1s")
	awaitAlarm("shut-by-hand")
	awaitAlarm("fan-failed")
	b.expect(0, "", "show alarms --json", `"silences": \[\]`)
}
