package view

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"ucentral-agent/internal/switchtest"
	"ucentral-agent/internal/testenv"
	"ucentral-agent/telemetry"
	"ucentral-agent/telemetry/collect"
)

// shown is what a client of the agent receives, after a trip through JSON.
type shown struct {
	Ports   PortList
	Buffers BufferList
	Optics  OpticList
}

func show(t *testing.T, folder, countersFile string) shown {
	t.Helper()
	collector := collect.New(collect.Options{Root: switchtest.FromDumps(t, folder, countersFile).Root})
	defer collector.Close()
	collector.Poll(t.Context(), time.Now())
	s, err := collector.Detail(t.Context())
	if err != nil || s.Unreachable != "" {
		t.Fatal(err, s)
	}
	var names []string
	for _, port := range s.Ports {
		names = append(names, port.Name)
	}
	ports, errPorts := Ports(s)
	buffers, errBuffers := Buffers(s, names...)
	optics, errOptics := Optics(s)
	text, err := json.Marshal(shown{ports, buffers, optics})
	var received shown
	if err := errors.Join(errPorts, errBuffers, errOptics, err, json.Unmarshal(text, &received)); err != nil {
		t.Fatal(err)
	}
	var unknown *UnknownPortError
	if _, err := Ports(s, "Ethernet9999"); !errors.As(err, &unknown) {
		t.Errorf("an unknown port gives %v", err)
	}
	return received
}

func (s shown) port(name string) Port {
	return s.Ports.Ports[slices.IndexFunc(s.Ports.Ports, func(p Port) bool { return p.Name == name })]
}

func (s shown) optic(name string) Optic {
	return s.Optics.Optics[slices.IndexFunc(s.Optics.Optics, func(o Optic) bool { return o.Port == name })]
}

// buffer finds the counters under a label such as UC3 or PG3. A queue must be of the label's type.
func (s shown) buffer(port, label string) Counters {
	kind := strings.TrimRight(label, "0123456789")
	list, wanted := s.Buffers.Queues, map[string]string{"UC": "unicast", "MC": "multicast", "ALL": "all", "VOQ": "voq"}[kind]
	if kind == "PG" {
		list = s.Buffers.PriorityGroups
	}
	for _, b := range list {
		if b.Port == port && kind+strconv.Itoa(b.Index) == label && (kind == "" || b.Type == wanted) {
			return b.Counters
		}
	}
	return nil
}

func (c Counters) cell(names ...string) string {
	var parts []string
	for _, name := range names {
		if value, ok := c[name]; ok {
			parts = append(parts, strconv.FormatUint(value, 10))
		} else {
			parts = append(parts, "N/A")
		}
	}
	return strings.Join(parts, "/")
}

func printed(format string, g telemetry.Gauge) string {
	if !g.Valid {
		return "N/A"
	}
	return fmt.Sprintf(format, g.Value)
}

func expected(t *testing.T, name string) string {
	return string(testenv.ReadFile(t, testenv.Reference(t, "data/telemetry/sonic-utilities/expected", name+".txt")))
}

// compare checks each cell of SONiC's tables but the first keys of a row. A column that we do not show gives "".
func compare(t *testing.T, name string, keys, wantCells int, ours func(head, row []string, column string) string) {
	t.Helper()
	gaps, cells := regexp.MustCompile(`\s{2,}`), 0
	var head []string
	lines := strings.Split(expected(t, name), "\n")
	for i, line := range lines {
		row := gaps.Split(strings.TrimSpace(line), -1)
		if i+1 < len(lines) && strings.HasPrefix(lines[i+1], "--") {
			head = row
		} else if len(row) == len(head) && !strings.HasPrefix(line, "--") {
			for c := keys; c < len(row); c++ {
				if got := ours(head, row, head[c]); got != "" {
					cells++
					if got != strings.ReplaceAll(row[c], ",", "") {
						t.Errorf("%s %v %s: we have %s, SONiC prints %s", name, row[:keys], head[c], got, row[c])
					}
				}
			}
		}
	}
	if cells != wantCells {
		t.Errorf("%s: compared %d cells, want %d", name, cells, wantCells)
	}
}

func byteRate(g telemetry.Gauge) string {
	switch {
	case g.Value > 1e7:
		return printed("%.2f MB/s", g.Times(1e-6))
	case g.Value > 1e4:
		return printed("%.2f KB/s", g.Times(1e-3))
	}
	return printed("%.2f B/s", g)
}

func portCell(p Port, column string) string {
	link, rates := telemetry.Link{Speed: p.Speed}, p.Smoothed
	ratio := func(g telemetry.Gauge) string { return strings.Replace(printed("%.2e", g), "0.00e+00", "0", 1) }
	if name, ok := map[string]string{
		"RX_OK": "rx-packets", "RX_ERR": "rx-errors", "RX_DRP": "rx-discards", "RX_OVR": "rx-oversize",
		"TX_OK": "tx-packets", "TX_ERR": "tx-errors", "TX_DRP": "tx-discards", "TX_OVR": "tx-oversize",
		"TRIM": "trimmed", "TRIM_TX": "trimmed-sent", "TRIM_DRP": "trimmed-dropped",
		"FEC_CORR": "fec-corrected", "FEC_UNCORR": "fec-uncorrectable", "FEC_SYMBOL_ERR": "fec-symbol-errors",
	}[column]; ok {
		return p.Counters.cell(name)
	}
	predicted := ratio(rates.Predicted)
	if rates.Predicted.Value > 0 {
		predicted += printed(" (%.0f%%)", rates.PredictionFit.Times(100))
	}
	return map[string]string{
		"STATE":  map[string]string{"up": "U", "down": "D", "": "N/A"}[p.Oper],
		"RX_BPS": byteRate(rates.RxBytes), "RX_PPS": printed("%.2f/s", rates.RxPackets), "RX_UTIL": printed("%.2f%%", link.Share(rates.RxBytes).Times(100)),
		"TX_BPS": byteRate(rates.TxBytes), "TX_PPS": printed("%.2f/s", rates.TxPackets), "TX_UTIL": printed("%.2f%%", link.Share(rates.TxBytes).Times(100)),
		"FEC_PRE_BER": ratio(rates.PreFECBER), "FEC_POST_BER": ratio(rates.PostFECBER), "FEC_PRE_BER_MAX": ratio(rates.PreFECBERMax),
		"FLR(O)": ratio(rates.FrameLoss), "FLR(P) (Accuracy)": predicted, "FEC_MAX_T": printed("%.1f", rates.MaxSymbols),
	}[column]
}

func TestPortsEqualPortstat(t *testing.T) {
	s := show(t, "sonic-utilities", "portstat_counters_db.json")
	for name, cells := range map[string]int{"portstat": 52, "portstat-all": 72, "portstat-rates": 36, "portstat-fec": 40} {
		compare(t, name, 1, cells, func(_, row []string, column string) string { return portCell(s.port(row[0]), column) })
	}
	names := map[string]string{ // what portstat calls overruns is SAI_PORT_STAT_IP_IN_RECEIVES
		"Total Packets Received Without Errors": "rx-packets", "Total Packets Transmitted Successfully": "tx-packets",
		"Jabbers Received": "rx-jabbers", "Fragments Received": "rx-fragments", "Undersize Received": "rx-undersize", "Overruns Received": "rx-ip",
		"WRED Total Dropped Packets": "wred-dropped", "Trimmed Packets": "trimmed",
	}
	rules := [][2]string{
		{`^Packets (R|T)\w+ ([\d-]+) Octets$`, "${1}x-size-$2"}, {`^(\w+cast) Packets (R|T)\w+$`, "${2}x-$1"},
		{`^WRED (\w+) Dropped Packets$`, "wred-dropped-$1"}, {`^Trimmed (\w+) Packets$`, "trimmed-$1"},
	}
	lines := regexp.MustCompile(`(?m)^(.+?)\.{2,} (\d+)$`).FindAllStringSubmatch(expected(t, "portstat-detailed-Ethernet4"), -1)
	for _, line := range lines {
		name := line[1]
		if fixed, ok := names[name]; ok {
			name = fixed
		}
		for _, rule := range rules {
			name = regexp.MustCompile(rule[0]).ReplaceAllString(name, rule[1])
		}
		if got := s.port("Ethernet4").Counters.cell(strings.ToLower(name)); got != line[2] {
			t.Errorf("%s: we have %s, SONiC prints %s", line[1], got, line[2])
		}
	}
	if len(lines) != 39 {
		t.Errorf("compared %d detailed lines", len(lines))
	}
}

func TestPFCEqualsPfcstatAndPfcwd(t *testing.T) {
	s := show(t, "sonic-utilities", "counters_db.json")
	compare(t, "pfcstat", 1, 48, func(head, row []string, column string) string {
		return s.port(row[0]).Counters.cell("pfc-" + column[3:] + "-" + strings.ToLower(head[0][len("Port "):]))
	})
	compare(t, "pfcstat-history", 2, 96, func(_, row []string, column string) string {
		counters, prefix := s.port(row[0]).Counters, "pfc-"+row[1][3:]+"-history-"
		if column == "Recent RX Pause Timestamp" {
			return time.UnixMicro(int64(counters[prefix+"latest-unix-us"])).UTC().Format("01/02/2006 15:04:05")
		}
		return counters.cell(prefix + map[string]string{"RX Pause Transitions": "pauses", "Total RX Pause Time US": "paused-us", "Recent RX Pause Time US": "latest-us"}[column])
	})
	compare(t, "pfcwd-stats", 1, 18, func(_, row []string, column string) string {
		port, index, _ := strings.Cut(row[0], ":")
		c := s.buffer(port, index)
		return map[string]string{
			"STATUS":                  map[string]string{"0": "operational", "1": "stormed"}[c.cell("stormed")],
			"STORM DETECTED/RESTORED": c.cell("storms-detected", "storms-restored"),
			"TX OK/DROP":              c.cell("storm-tx", "storm-tx-dropped"),
			"RX OK/DROP":              c.cell("storm-rx", "storm-rx-dropped"),
			"TX LAST OK/DROP":         c.cell("last-storm-tx", "last-storm-tx-dropped"),
			"RX LAST OK/DROP":         c.cell("last-storm-rx", "last-storm-rx-dropped"),
		}[column]
	})
}

func TestBuffersEqualQueuestatAndWatermarkstat(t *testing.T) {
	s := show(t, "sonic-utilities", "counters_db.json")
	for name, cells := range map[string]int{"queuestat-all": 630, "wredstat": 360} {
		compare(t, name, 2, cells, func(_, row []string, column string) string {
			return s.buffer(row[0], row[1]).cell(map[string]string{
				"Counter/pkts": "packets", "Counter/bytes": "bytes", "Drop/pkts": "dropped-packets", "Drop/bytes": "dropped-bytes",
				"Trim/pkts": "trimmed", "TrimSent/pkts": "trimmed-sent", "TrimDrop/pkts": "trimmed-dropped",
				"WredDrp/pkts": "wred-dropped-packets", "WredDrp/bytes": "wred-dropped-bytes",
				"EcnMarked/pkts": "ecn-marked-packets", "EcnMarked/bytes": "ecn-marked-bytes",
			}[column])
		})
	}
	for _, table := range []struct {
		name, counter string
		cells         int
	}{
		{"pg-drop", "dropped-packets", 24},
		{"wm-user-pg-shared", "user-peak-bytes", 24}, {"wm-persistent-pg-shared", "persistent-peak-bytes", 24},
		{"wm-user-pg-headroom", "user-headroom-peak-bytes", 24}, {"wm-persistent-pg-headroom", "persistent-headroom-peak-bytes", 24},
		{"wm-user-queue-unicast", "user-peak-bytes", 30}, {"wm-persistent-queue-unicast", "persistent-peak-bytes", 30},
		{"wm-user-queue-multicast", "user-peak-bytes", 30},
		{"wm-user-pool", "user-peak-bytes", 3}, {"wm-persistent-pool", "persistent-peak-bytes", 3},
		{"wm-user-headroom-pool", "user-headroom-peak-bytes", 1},
	} {
		compare(t, table.name, 1, table.cells, func(_, row []string, column string) string {
			if i := slices.IndexFunc(s.Buffers.Pools, func(p Pool) bool { return p.Name == row[0] }); i >= 0 {
				return s.Buffers.Pools[i].Counters.cell(table.counter)
			}
			return s.buffer(row[0], column).cell(table.counter)
		})
	}
}

func TestOpticsEqualSfpshow(t *testing.T) {
	s := show(t, "sonic-utilities", "counters_db.json")
	for port, wantValues := range map[string]int{"Ethernet0": 31, "Ethernet8": 51} {
		o := s.optic(port)
		texts := map[string]string{"Identifier": o.Type, "Vendor Name": o.Vendor, "Vendor PN": o.Model, "Vendor Rev": o.Revision, "Vendor SN": o.Serial}
		numbers := map[string]telemetry.Gauge{"Temperature": o.Temperature, "Vcc": o.Voltage}
		for _, lane := range o.Lanes {
			n := strconv.Itoa(lane.Number)
			numbers["RX"+n+"Power"], numbers["TX"+n+"Power"], numbers["TX"+n+"Bias"] = lane.RxPower, lane.TxPower, lane.TxBias
		}
		for what, l := range map[string]telemetry.Limits{"Temp": o.Limits.Temperature, "Vcc": o.Limits.Voltage, "RxPower": o.Limits.RxPower, "TxPower": o.Limits.TxPower, "TxBias": o.Limits.TxBias} {
			numbers[what+"LowAlarm"], numbers[what+"LowWarning"], numbers[what+"HighWarning"], numbers[what+"HighAlarm"] = l.LowAlarm, l.LowWarning, l.HighWarning, l.HighAlarm
		}
		values := 0
		for line := range strings.Lines(expected(t, "sfpshow-dom-"+port)) {
			name, want, _ := strings.Cut(line, ":")
			name, want = strings.TrimSpace(name), strings.TrimSpace(want)
			if text, ok := texts[name]; ok {
				values++
				if text != want {
					t.Errorf("%s %s: we have %s, SONiC prints %s", port, name, text, want)
				}
			} else if g, ok := numbers[name]; ok {
				number, err := strconv.ParseFloat(strings.TrimRight(want, "dBmACVolts"), 64)
				values++
				if err != nil || !g.Valid || math.Abs(g.Value-number) > 0 {
					t.Errorf("%s %s: we have %v, SONiC prints %s", port, name, g, want)
				}
			}
		}
		if values != wantValues {
			t.Errorf("%s: compared %d values, want %d", port, values, wantValues)
		}
	}
	compare(t, "sfpshow-presence", 1, 2, func(_, row []string, _ string) string {
		if row[0] == "Ethernet4" {
			return "" // upstream printed this table for its multi-ASIC fixture; this dump has TRANSCEIVER_INFO|Ethernet4
		}
		return map[bool]string{true: "Present", false: "Not present"}[s.optic(row[0]).Present]
	})
}

func TestDumpsWithoutExpectedOutput(t *testing.T) {
	if p := show(t, "vs-202205", "counters_db.json").port("Ethernet0"); p.Speed == 0 || p.Speed > 800_000 || p.Counters.cell("rx-bytes") == "N/A" {
		t.Errorf("virtual switch: %+v", p)
	}
	if n := show(t, "sonic-snmpagent", "counters_db.json").port("Ethernet0").Neighbor; n.System != "switch13" || len(n.Addresses) != 2 {
		t.Errorf("neighbour %+v", n)
	}
}
