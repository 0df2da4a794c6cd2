package inband

import (
	"errors"
	"net/netip"
	"strings"
	"testing"
)

func testDecoder(t testing.TB, settings Settings) *decoder {
	t.Helper()
	c, err := settings.check()
	if err != nil {
		t.Fatal(err)
	}
	return &c.decoder
}

// decodeText returns the description of a datagram's reports on one line.
func decodeText(d *decoder, datagram []byte) (string, error) {
	var r report
	var out prose
	rest, err := readOrigin(datagram, &r.origin)
	for err == nil && len(rest) > 0 {
		rest, err = d.next(rest, &r)
		if err == nil {
			out.report(new(r.describe()))
		}
	}
	return strings.ReplaceAll(strings.TrimSpace(out.String()), "\n  ", " | "), err
}

func TestVectors(t *testing.T) {
	d := testDecoder(t, Settings{})
	for _, v := range allVectors() {
		t.Run(v.name, func(t *testing.T) {
			if got, err := decodeText(d, v.datagram); err != nil || got != v.want {
				t.Errorf("error %v\n got %s\nwant %s", err, got, v.want)
			}
		})
	}
}

func TestMarks(t *testing.T) {
	byDSCP := carried(ipHeader(0x17, 6), tcp, "10070000", twoHops)
	byPort := carried(ipHeader(0, 17), udpToINT, "18070006", twoHops, tcp)
	byMarker := carried(ipHeader(0, 6), tcp, "aaaaaaaabbbbbbbb 10070000", twoHops)
	onRoCEPort := carried(ipHeader(0x17, 17), "c001 12b7 0000 0000 10070000", twoHops, "0a00ffff 00000123 00000456")
	for name, c := range map[string]struct {
		settings Settings
		want     [4]bool
	}{
		"none":        {Settings{}, [4]bool{true, true, false, false}},
		"dscp":        {Settings{DSCP: new(0x17)}, [4]bool{true, false, false, true}},
		"masked dscp": {Settings{DSCP: new(1), DSCPMask: 1}, [4]bool{true, false, false, true}},
		"other dscp":  {Settings{DSCP: new(1)}, [4]bool{}},
		"port":        {Settings{UDPPort: 10000}, [4]bool{false, true, false, false}},
		"marker":      {Settings{ProbeMarker: 0xaaaaaaaabbbbbbbb}, [4]bool{false, false, true, false}},
	} {
		for i, datagram := range [][]byte{byDSCP, byPort, byMarker, onRoCEPort} {
			got, err := decodeText(testDecoder(t, c.settings), datagram)
			if err != nil || strings.Contains(got, twoHopsSay) != c.want[i] {
				t.Errorf("%s, datagram %d: want hops %t, got %q, %v", name, i, c.want[i], got, err)
			}
		}
	}
}

func TestStackLimits(t *testing.T) {
	d := testDecoder(t, Settings{UDPPort: 10000, SourceOnlyWords: 1})
	for stack, want := range map[string]string{
		"18070006 20000006 90000000 00000000":                                  errStackShape.Error(), // a hop of no words
		"18060006" + twoHops:                                                   errStackShape.Error(),
		"18030006 22000206 90000000 00000000":                                  errHopSkipped.Error(),
		"18140006 20000106 80000000 00000000" + strings.Repeat("00000001", 17): "hop 16: node 1 | incomplete: " + errManyHops.Error(),
		"18050006 20000105 80000001 80000000 00000001 a61af6b1" + tcp:          aboutTCP + " | hop 1: node 1",
	} {
		if got, err := decodeText(d, carried(ipHeader(0, 17), udpToINT, stack)); err != nil || !strings.HasSuffix(got, want) {
			t.Errorf("%s: got %q, %v; want it to end in %q", stack, got, err, want)
		}
	}
}

func malformedReports() map[string]error {
	return map[string]error{
		"20000007":                                     errShort,
		"30000007 00000003 00000000":                   errVersion,
		"20000007 00000003 140e0220 50000000":          errLength,
		"20000007 00000003 14020020 50000000 00000000": errLength,
		"20000007 00000003 24000020":                   errReportType,
		"20000007 00000003 01010020 20090000":          errLength,
		"143f8101 00000003 00000007 00001000":          errLength,
		"02400001 00000007 ffffff00 00000003":          errShort,
		"07400001 00000007 ffffff00":                   errReportType,
	}
}

func TestMalformedReports(t *testing.T) {
	for datagram, want := range malformedReports() {
		if _, err := decodeText(testDecoder(t, Settings{}), unhex(datagram)); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", datagram, err, want)
		}
	}
}

func TestDecodingAndAggregatingAllocateNothing(t *testing.T) {
	datagrams := [][]byte{postcard(1, 64, measured{node: 1}), stackedReport(1, 1, measured{node: 1}, measured{node: 2})}
	for _, v := range allVectors() {
		for length := range len(v.datagram) + 1 {
			datagrams = append(datagrams, v.datagram[:length])
		}
	}
	a := testAggregator(t, Settings{})
	allocations := testing.AllocsPerRun(3, func() {
		for _, datagram := range datagrams {
			a.Add(sender, datagram)
		}
	})
	if totals := a.View().Totals; allocations != 0 || totals.Reports == 0 || totals.Malformed == 0 {
		t.Errorf("%v allocations, with totals %+v", allocations, totals)
	}
}

func FuzzDatagram(f *testing.F) {
	for _, v := range allVectors() {
		f.Add(v.datagram)
	}
	marked := Settings{UDPPort: 10000, DSCP: new(0x17), ProbeMarker: 1, SourceOnlyWords: 2, LatencyUnitNS: 2.5}
	aggregators := []*Aggregator{testAggregator(f, Settings{}), testAggregator(f, marked)}
	f.Fuzz(func(t *testing.T, datagram []byte) {
		for _, a := range aggregators {
			before := a.totals
			a.Add(netip.MustParseAddr("10.1.0.1"), datagram)
			if a.totals.Reports+a.totals.Malformed == before.Reports+before.Malformed || a.totals.Late > a.totals.Skipped {
				t.Errorf("totals went from %+v to %+v", before, a.totals)
			}
		}
	})
}
