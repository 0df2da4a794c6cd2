package linuxptp

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/lab/device"
	"ucentral-agent/internal/lab/process"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/testenv"
	"ucentral-agent/ptp"
)

func TestTimestamps(t *testing.T) {
	const software, hardware = 0b0011010, 0b1000101 // linux/net_tstamp.h
	for info, wanted := range map[unix.EthtoolTsInfo]configdb.PortTiming{
		{So_timestamping: software, Phc_index: -1}:           {Software: true},
		{So_timestamping: software | hardware, Phc_index: 2}: {Software: true, PHC: "ptp2"},
		{So_timestamping: hardware, Phc_index: -1}:           {},
		{So_timestamping: hardware &^ 1, Phc_index: 0}:       {}, // it stamps only what it receives
		{So_timestamping: software &^ 2, Phc_index: -1}:      {},
	} {
		if found := timestamps(&info); found != wanted {
			t.Errorf("%+v gives %+v", info, found)
		}
	}
}

func TestProbeRemembersAPortWhoseDeviceIsAway(t *testing.T) {
	host := sonic.Host(t.TempDir())
	for _, program := range []string{ptp.PTP4L, ptp.SyncE4L} {
		testenv.WriteFile(t, host.Path("usr/sbin", program), "", 0o755)
	}
	earlier := configdb.Timing{Ports: map[string]configdb.PortTiming{"lo": {PHC: "ptp0"}, "absent0": {PHC: "ptp0"}}}
	timing, err := Probe(host, []string{"lo", "absent0", "absent1"}, earlier)
	if err != nil || len(timing.Ports) != 2 || timing.Ports["lo"] != (configdb.PortTiming{Software: true}) || timing.Ports["absent0"].PHC != "ptp0" {
		t.Errorf("%+v, %v", timing, err)
	}
}

func TestARefusedQuestionIsNotAMissingPin(t *testing.T) {
	answer := func(header int, attributes ...*nl.RtAttr) [][]byte {
		message := make([]byte, header)
		for _, attribute := range attributes {
			message = append(message, attribute.Serialize()...)
		}
		return [][]byte{message}
	}
	for refusal, want := range map[error]string{nil: "{ice 7} ", unix.EPERM: "{ 0} the kernel refuses to answer without CAP_NET_ADMIN", unix.ENODEV: "{ 0} no such device"} {
		dpll, why := findDPLL("Ethernet0", func(request *nl.NetlinkRequest, protocol int) ([][]byte, error) {
			switch {
			case protocol == unix.NETLINK_ROUTE:
				return answer(unix.SizeofIfInfomsg, nl.NewRtAttr(unix.IFLA_DPLL_PIN, nl.NewRtAttr(pinID, nl.Uint32Attr(1)).Serialize())), nil
			case request.Type == unix.GENL_ID_CTRL:
				return answer(unix.GENL_HDRLEN, nl.NewRtAttr(unix.CTRL_ATTR_FAMILY_ID, nl.Uint16Attr(30))), nil
			}
			return answer(unix.GENL_HDRLEN, nl.NewRtAttr(pinModuleName, nl.ZeroTerminated("ice")), nl.NewRtAttr(pinClockID, nl.Uint64Attr(7))), refusal
		})
		if got := fmt.Sprint(dpll) + " " + why; got != want {
			t.Errorf("%v gives %s, want %s", refusal, got, want)
		}
	}
}

// The lab's systemctl runs only ptp4l, so the other two daemons meet a script that keeps each unit's state in a file.
func TestSteerTouchesOnlyWhatDiffers(t *testing.T) {
	host := sonic.Host(t.TempDir())
	log := host.Path("calls")
	testenv.WriteFile(t, host.Path("bin/systemctl"), fmt.Sprintf(`#!/bin/sh
cd %q
case $1 in is-active) exec test -e "$2";; start) touch "$2";; stop) rm -f "$2";; esac
printf '%%s %%s,' "$1" "$2" >>calls`, host), 0o755)
	for _, c := range []struct {
		files map[string]string
		calls string
	}{
		{nil, ""},
		{map[string]string{ptp.PTP4L: "a", ptp.SyncE4L: "s"}, "stop ptp4l,stop synce4l,start ptp4l,start synce4l,"},
		{map[string]string{ptp.PTP4L: "a", ptp.SyncE4L: "s"}, ""},
		{map[string]string{ptp.PTP4L: "a", ptp.PHC2Sys: "p"}, "stop phc2sys,stop synce4l,start phc2sys,"},
		{nil, "stop ptp4l,stop phc2sys,"},
	} {
		testenv.WriteFile(t, log, "", 0o644)
		wanted := &ptp.Config{Files: c.files}
		err := Steer(t.Context(), host, wanted)
		calls := strings.NewReplacer("ucentral-", "", ".service", "").Replace(string(testenv.ReadFile(t, log)))
		if err != nil || calls != c.calls || len(Steps(host, wanted)) > 0 {
			t.Errorf("%v: %q, %v", c.files, calls, err)
		}
	}
}

func TestTheUnitsNameTheAgentsPaths(t *testing.T) {
	prerm := string(testenv.ReadFile(t, testenv.Repo("packaging/deb/prerm")))
	for _, daemon := range ptp.Daemons() {
		unit := string(testenv.ReadFile(t, testenv.Repo("packaging/systemd", Unit(daemon))))
		if !strings.Contains(unit, "/"+FilePath(daemon)) || strings.Contains(unit, "/"+SocketPath) == (daemon == ptp.SyncE4L) || !strings.Contains(prerm, Unit(daemon)) {
			t.Errorf("%s is out of step with the agent or the package", Unit(daemon))
		}
	}
}

// translate gives a section's configuration on a switch whose ports all have one hardware clock.
func translate(t *testing.T, ports int, section string) *ptp.Config {
	db := configdb.DB{configdb.Metadata: {"mac": "02:00:00:00:00:11"}}
	timing := &configdb.Timing{Programs: []string{ptp.PTP4L, "systemctl"}, Ports: map[string]configdb.PortTiming{}}
	for i := range ports {
		db[fmt.Sprint("PORT|absent", i)], timing.Ports[fmt.Sprint("absent", i)] = configdb.Fields{"index": fmt.Sprint(i)}, configdb.PortTiming{PHC: "ptp0"}
	}
	var report jsondoc.Report
	root, _ := jsondoc.Parse([]byte(section), &report)
	config := ptp.Read(root, db, nil, &configdb.Facts{Ports: configdb.NewPorts(db, nil), Timing: timing})
	if config == nil || len(report.Problems) > 0 {
		t.Fatal(report.Problems)
	}
	return config
}

const everyOption = `{"role": "boundary", "profile": "G.8275.2", "transport": "ipv6", "local-priority": 3, "ports": [
	{"select-ports": ["1-2"], "masters": ["fe80::1", "2001:db8::1"], "local-priority": 9, "delay-asymmetry-ns": -40},
	{"select-ports": ["3-64"], "serve-only": true}]}`

func TestEditsShowATableWithItsPort(t *testing.T) {
	old := translate(t, 64, everyOption).File(ptp.PTP4L)
	edits := Step{ptp.PTP4L, old, strings.Replace(old, "fe80::1", "fe80::2", 1)}.Edits()
	if len(edits) != 1 || edits[0].Key != "ptp4l.conf|absent0" || edits[0].New["UDPv6"] != "fe80::2,2001:db8::1" {
		t.Errorf("%+v", edits)
	}
}

// The lab has no hardware time stamps. Here the real ptp4l is told to use them, on ports that do not exist.
func TestRealPTP4LTakesEveryOption(t *testing.T) {
	root, err := os.MkdirTemp("", "ptp") // short enough for a socket
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(root)
	host, config := sonic.Host(root), translate(t, 64, everyOption)
	if _, err := Read(t.Context(), host, config.Domain); err == nil || !strings.Contains(err.Error(), "not running") {
		t.Errorf("without ptp4l: %v", err)
	}
	testenv.WriteFile(t, host.Path(FilePath(ptp.PTP4L)), config.File(ptp.PTP4L), 0o644)
	testenv.Program(t, "ptp4l")
	line, _ := device.HarmlessPTP4L()
	log := filepath.Join(root, "log")
	daemon, err := process.Start(log, "unshare", slices.Concat([]string{"-Ur"}, line, []string{"-q", "-m", "-f", host.Path(FilePath(ptp.PTP4L)), "--uds_address=" + host.Path(SocketPath)})...)
	if err != nil {
		t.Fatal(err)
	}
	defer daemon.Kill()
	testenv.Eventually(t, func() error {
		reading, err := Read(t.Context(), host, config.Domain)
		if err != nil || reading.Identity != "020000.fffe.000011" || !reading.HeardNothing ||
			len(reading.Ports) != 64 || reading.Ports[63] != (Port{"absent63", Faulty, ptp.Hardware}) {
			return fmt.Errorf("%+v, %w\n%.500s", reading, err, testenv.ReadFile(t, log))
		}
		return nil
	})
}

func FuzzAnswer(f *testing.F) {
	answer, _ := binary.Append(nil, binary.BigEndian, envelope{Type: managementMessage, Action: actionResponse, TLV: managementTLV, Size: 17, ID: portProperties})
	f.Add(append(answer, "0123456789\x09\x01\x02lo"...))
	f.Fuzz(func(t *testing.T, message []byte) {
		data, _ := decodeAnswer(message, envelope{ID: portProperties})
		if port, err := decodePort(data); err == nil && (port.State == "" || !strings.Contains(string(message), port.Name)) {
			t.Errorf("made up %+v", port)
		}
	})
}
