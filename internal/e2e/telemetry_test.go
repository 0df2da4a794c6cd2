package e2e

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	gnmipb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"ucentral-agent/internal/lab/controller"
	"ucentral-agent/internal/switchtest"
	"ucentral-agent/internal/testenv"
	"ucentral-agent/telemetry"
)

// freeAddress returns a port of loopback that was free a moment ago.
func freeAddress(t testing.TB) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer listener.Close()
	return listener.Addr().String()
}

// watchedSwitch is a switch with simulated counters, whose agent is yet to start.
func watchedSwitch(t *testing.T) (*switchtest.Switch, *box) {
	s := switchtest.New(t, 4)
	s.Write(switchtest.Config, "DEVICE_METADATA|localhost", "hostname", "leaf-1")
	check(t, s.DB(switchtest.Config).Set(t.Context(), "CONFIG_DB_INITIALIZED", "1", 0).Err())
	s.Advance(time.Second)
	return s, newBox(t, s.Root, s.DB(switchtest.Config))
}

// await repeats a command until it gives this exit status and its output matches.
func (b *box) await(wanted int, pattern string, args ...string) (output string) {
	b.t.Helper()
	testenv.Eventually(b.t, func() error {
		status, stdout, stderr := command("", append([]string{"--root", b.root}, args...)...)
		output = stdout + stderr
		if status != wanted || !regexp.MustCompile(pattern).MatchString(output) {
			return fmt.Errorf("%q gave status %d without %q:\n%s", args, status, pattern, output)
		}
		return nil
	})
	return output
}

type sentAlarm struct {
	ID, Resource, Severity string
	Code                   string `json:"type_id"`
}

func sentAlarms(t testing.TB, notifications []controller.Notification) []sentAlarm {
	var alarms []sentAlarm
	for _, n := range notifications {
		var params struct{ Data sentAlarm }
		check(t, json.Unmarshal(n.Params, &params))
		alarms = append(alarms, params.Data)
	}
	return alarms
}

func scrape(t testing.TB, address string) []byte {
	response, err := http.Get("http://" + address + "/metrics")
	check(t, err)
	defer response.Body.Close()
	return must(io.ReadAll(response.Body))(t)
}

func TestExportersBehindTheDaemon(t *testing.T) {
	s, b := watchedSwitch(t)
	s.Set("Ethernet4", telemetry.RxErrors, 4242)
	s.Advance(time.Second)
	metrics, gnmi, reports := freeAddress(t), freeAddress(t), freeAddress(t)
	ca, dir := must(controller.NewCA())(t), filepath.Join(b.root, "gnmi")
	check(t, os.MkdirAll(dir, 0o755))
	check(t, ca.WriteFiles(dir, controller.Identity{Name: "leaf-1", Hosts: []string{"127.0.0.1"}}))
	b.settings = fmt.Sprintf("metrics: %q\nint: {listen: %q, sources: [127.0.0.1]}\n"+
		"gnmi: {listen: %q, cert: /gnmi/cert.pem, key: /gnmi/key.pem, allow-anonymous: true}", metrics, reports, gnmi)
	occupant := must(net.Listen("tcp", metrics))(t)
	b.connect()
	b.await(0, `metrics-unavailable .*address already in use`, "status")
	check(t, occupant.Close())
	b.apply(`{"unit": {"hostname": "leaf-1"}}`)

	sender := must(net.Dial("udp", reports))(t)
	defer sender.Close()
	// Telemetry Report 2.0 from node 7: egress port 9, and 5000 bytes in queue 3.
	must(sender.Write([]byte("\x20\x00\x00\x01\x00\x00\x00\x07\x10\x04\x02\x00\x50\x00\x00\x00\x00\x00\x00\x00\x00\x01\x00\x09\x03\x00\x13\x88")))(t)
	b.await(0, `\n7 +9 +3 +5k `, "show", "int")
	b.await(0, `CLEARED.*\nmetrics-unavailable`, "show", "alarms")

	page := scrape(t, metrics)
	for _, series := range []string{
		`_errors_total{device="Ethernet4"} 4242`, `ucentral_section_state{section="unit",state="written"} 1`, "ucentral_controller_connected 1",
		"ucentral_controller_dropped_notifications_total 0", `ucentral_int_hop_queue_bytes{node="7",egress_port="9",queue="3"} 5000`,
	} {
		if !bytes.Contains(page, []byte(series+"\n")) {
			t.Errorf("/metrics lacks %s", series)
		}
	}
	promtool := exec.Command(testenv.Program(t, "promtool"), "check", "metrics")
	promtool.Stdin = bytes.NewReader(page)
	if output, err := promtool.CombinedOutput(); err != nil {
		t.Errorf("promtool: %v\n%s", err, output)
	}

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(testenv.ReadFile(t, filepath.Join(dir, "cas.pem")))
	conn := must(grpc.NewClient(gnmi, grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{RootCAs: roots}))))(t)
	defer conn.Close()
	path := &gnmipb.Path{Elem: []*gnmipb.PathElem{
		{Name: "interfaces"}, {Name: "interface", Key: map[string]string{"name": "Ethernet4"}}, {Name: "state"}, {Name: "counters"}, {Name: "in-errors"},
	}}
	reply := must(gnmipb.NewGNMIClient(conn).Get(t.Context(), &gnmipb.GetRequest{Path: []*gnmipb.Path{path}, Encoding: gnmipb.Encoding_PROTO}))(t)
	if value := reply.GetNotification()[0].GetUpdate()[0].GetVal().GetUintVal(); value != 4242 {
		t.Errorf("gNMI gave %v", reply)
	}
}

func TestNoPortIsOpenUnlessAskedFor(t *testing.T) {
	_, b := watchedSwitch(t)
	b.start().await(0, "Ethernet12", "show", "ports")
	proc := fmt.Sprint("/proc/", b.process.Process.Pid)
	var internet []byte
	for _, table := range []string{"tcp", "tcp6", "udp", "udp6"} {
		internet = append(internet, testenv.ReadFile(t, filepath.Join(proc, "net", table))...)
	}
	for _, fd := range files(t, proc+"/fd/*") {
		target, _ := os.Readlink(fd)
		if inode, isSocket := strings.CutPrefix(target, "socket:["); isSocket && bytes.Contains(internet, []byte(" "+strings.TrimSuffix(inode, "]")+" 1 ")) {
			t.Errorf("%s is a TCP or UDP socket", target)
		}
	}
}

func TestHardwareTroubleReachesTheControllerButNotStatus(t *testing.T) {
	s, b := watchedSwitch(t)
	s.Write(switchtest.Config, "FLEX_COUNTER_TABLE|PORT", "FLEX_COUNTER_STATUS", "disable") // or the still counters would raise an alarm
	gateway := b.connect()
	b.await(0, "nothing on this switch", "diagnose")
	b.apply(`{"third-party": {"fabric": {"version": 1, "telemetry": {"state-interval": 1, "health-interval": 1}}}}`)
	s.Write(switchtest.State, "FAN_INFO|fan1", "status", "False")
	s.Write(switchtest.Appl, "PORT_TABLE:Ethernet8", "admin_status", "down", "oper_status", "down")
	b.await(1, `(?s)1\. fan-failed.*config-change.*revision 1, apply by root`, "diagnose")
	b.await(0, "Fabric alarms +1.*diagnose", "status")
	b.await(0, "health 90", "top")
	for method, text := range map[string]string{"healthcheck": `"sanity":90`, "state": `"score":90`, "event": `{"name":"Ethernet8"},"type":"wired.carrier-down"`} {
		testenv.Eventually(t, func() error {
			if !slices.ContainsFunc(gateway.Notifications(serial, method), func(n controller.Notification) bool { return bytes.Contains(n.Params, []byte(text)) }) {
				return fmt.Errorf("no %s has %s", method, text)
			}
			return nil
		})
	}
}

func TestViewsOfCounters(t *testing.T) {
	s, b := watchedSwitch(t)
	s.Write(switchtest.Appl, "LLDP_ENTRY_TABLE:Ethernet0", "lldp_rem_sys_name", "evil\x1b[2J")
	s.Unsupport("Ethernet4", telemetry.RxErrors)
	b.start().await(0, "Ethernet12", "show", "ports")
	s.Advance(10 * time.Second)
	for line, pattern := range map[string]string{
		"show ports":                `Ethernet4 +up +400G +gpu-1 eth2 +240G +60% +240G +60% +- +0 +0 +1e-07`,
		"show ports ETP2":           `Ethernet4 +pfc-3-rx +1320\n`,
		"show buffers":              `Ethernet4 +3 +lossless .* 330000 +409600-1638400 +20000 +500000`,
		"show optics Ethernet4":     `Example DR4 +S1 +50 +0.5 dark +-7.4`,
		"show roce":                 `Ethernet4 +3 +1320 \(120/s\)`,
		"show int":                  `Receiver: off`,
		"top":                       `Ethernet4 +gpu-1 +240G +▅ +240G +▅ +240 +▁`,
		"top --json --ports 1":      `"ports-total": 4`,
		"debug recording Ethernet4": `tx-bits.*█.*up to 2.4e\+11`,
	} {
		if output := b.await(0, pattern, strings.Fields(line)...); strings.Contains(output, "\x1b") {
			t.Errorf("%s lets a neighbour drive the terminal", line)
		}
	}
	b.await(1, `no port "Ethernet5"`, "show", "ports", "Ethernet5")
}

func TestDecodeNeedsNoDaemon(t *testing.T) {
	root, hops := t.TempDir(), 0
	for _, capture := range files(t, testenv.Reference(t, "data/telemetry")+"/*/*.pcap*") {
		status, stdout, stderr := command("", "--root", root, "--json", "debug", "decode", capture)
		if status != 0 || stdout == "" {
			t.Errorf("%s: %d %s", capture, status, stderr)
		}
		for line := range strings.Lines(stdout) {
			var packet struct{ Hops []map[string]any }
			check(t, json.Unmarshal([]byte(line), &packet))
			for _, hop := range packet.Hops {
				if hop["node_id"] != nil {
					hops++
				}
			}
		}
	}
	if hops == 0 {
		t.Error("no capture has a hop with a node_id")
	}
	if status, _, stderr := command("text", "--root", root, "debug", "decode", "-"); status != 1 || !strings.Contains(stderr, "not a pcap") {
		t.Errorf("text gives %d %s", status, stderr)
	}
}
