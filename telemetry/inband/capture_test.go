package inband

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"

	"ucentral-agent/internal/testenv"
)

func describeAll(file []byte) (packets []Packet, err error) {
	for p, err := range DescribeCapture(bytes.NewReader(file), Settings{}) {
		if err != nil {
			return packets, err
		}
		packets = append(packets, p)
	}
	return packets, nil
}

func referenceCapture(t *testing.T, name string) []Packet {
	t.Helper()
	packets, err := describeAll(testenv.ReadFile(t, testenv.Reference(t, "data", "telemetry", "pcap", name)))
	if err != nil {
		t.Fatal(err)
	}
	return packets
}

// The expected counts and values in the next two tests are those that tcpdump prints.
// It does not know INT: that capture was read by hand against the specification.
func TestEveryReferenceCaptureDecodes(t *testing.T) {
	want := map[string]map[string]int{
		"LLDP_and_CDP.pcap":      {"LLDP": 8, "CDP": 4},
		"dcb_ets.pcap":           {"LLDP": 31, "DHCPv4": 16, "ICMPv6": 20},
		"dcb_pfc.pcap":           {"LLDP": 4, "DHCPv4": 1},
		"int_report_v0_5.pcap":   {"INT report": 1},
		"lldp-app-priority.pcap": {"LLDP": 1},
		"lldp_mudurl.pcap":       {"LLDP": 2},
		"ptp.pcap":               {"PTP": 5},
		"ptp_corrections.pcap":   {"PTP": 3},
		"ptp_ethernet.pcap":      {"PTP": 205},
		"ptp_v2_1.pcap":          {"PTP": 38},
	}
	files, err := os.ReadDir(testenv.Reference(t, "data", "telemetry", "pcap"))
	if err != nil || len(files) != len(want) {
		t.Fatalf("%d captures, want %d: %v", len(files), len(want), err)
	}
	for _, file := range files {
		got := map[string]int{}
		for _, p := range referenceCapture(t, file.Name()) {
			got[p.Protocol]++
			if p.Error != "" {
				t.Errorf("%s: %s", file.Name(), p)
			}
		}
		if !maps.Equal(got, want[file.Name()]) {
			t.Errorf("%s: got %v, want %v", file.Name(), got, want[file.Name()])
		}
	}
}

func TestReferenceCaptureFields(t *testing.T) {
	report := referenceCapture(t, "int_report_v0_5.pcap")[0]
	wantJSON(t, report.Report, `{"report":{"version":"0.5","hardware-id":1,"sequence":0,"dropped":false,"congested":false,"tracked":true,"intermediate":false},`+
		`"mode":"INT-MD","hops":[{"node_id":1},{"node_id":3},{"node_id":2}],`+
		`"inner":{"flow":{"source":"10.0.1.1","destination":"10.0.2.3","ip-protocol":6,"source-port":63804,"destination-port":1234,"dscp":1,"ecn":0}}}`)
	wantJSON(t, referenceCapture(t, "dcb_pfc.pcap")[1].LLDP,
		`{"chassis-id":"08:00:27:42:ba:59","port-id":"08:00:27:42:ba:59","ttl-s":120,"dcbx-pfc":{"willing":false,"capability":4,"priorities":[2,4,5]}}`)
	wantJSON(t, referenceCapture(t, "dcb_ets.pcap")[2].LLDP.ETS,
		`{"willing":false,"class-of-priority":[15,4,1,1,15,4,1,4],"bandwidth-percent":[0,50,0,0,50,0,0,0],"algorithm":[0,2,0,0,2,0,0,0]}`)
	wantJSON(t, referenceCapture(t, "lldp-app-priority.pcap")[0].LLDP.Applications,
		`[{"priority":4,"selector":"port","protocol":3260}]`)
	wantJSON(t, referenceCapture(t, "ptp_corrections.pcap")[1].PTP,
		`{"version":"2.0","message":"Delay_Resp","domain":44,"sequence":1203,"source-port":"e8c57a.ffff.01313f-3","two-step":false,"correction-ns":36035,"timestamp":"1665510783.679015501"}`)
	wantJSON(t, referenceCapture(t, "ptp.pcap")[2].PTP,
		`{"version":"2.0","message":"Announce","domain":0,"sequence":534,"source-port":"000200.fffe.000001-1","two-step":false,"correction-ns":0,"timestamp":"0.000000000","grandmaster":{"identity":"000200.fffe.000001","priority1":128,"priority2":128,"clock-class":248,"steps-removed":0}}`)
}

func udpPacket(port int, payload []byte) []byte {
	headers := fmt.Sprintf("4500 %04x 0001 0000 4011 0000 0a010001 0a010002 c000 %04x %04x 0000", 28+len(payload), port, 8+len(payload))
	return append(unhex(headers), payload...)
}

func udpFrame(port int, payload []byte) []byte {
	return append(unhex(macs, "0800"), udpPacket(port, payload)...)
}

func captureInfo(data []byte) gopacket.CaptureInfo {
	return gopacket.CaptureInfo{Timestamp: time.Unix(3600, 0), CaptureLength: len(data), Length: len(data)}
}

func pcap(t testing.TB, link layers.LinkType, frames ...[]byte) []byte {
	var file bytes.Buffer
	w := pcapgo.NewWriter(&file)
	err := w.WriteFileHeader(65535, link)
	for _, data := range frames {
		err = errors.Join(err, w.WritePacket(captureInfo(data), data))
	}
	if err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func pcapng(t testing.TB, frames ...[]byte) []byte {
	var file bytes.Buffer
	w, err := pcapgo.NewNgWriter(&file, layers.LinkTypeEthernet)
	for _, data := range frames {
		err = errors.Join(err, w.WritePacket(captureInfo(data), data))
	}
	err = errors.Join(err, w.Flush())
	if err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func mixedFrames() [][]byte {
	return [][]byte{
		unhex(pfcFrame),
		udpFrame(portRoCE, unhex("8100ffff 400000d2 00000000")),
		udpFrame(10000, unhex("18070006", twoHops, tcp)),
		udpFrame(7000, make([]byte, 40)),
		udpFrame(32766, postcard(5, 64, measured{1, 2, 3, 4, 5, 6})),
		udpFrame(32766, unhex("20000007")),
		unhex(macs, "88cc 0207 04020000000001 0403 056531 0602 0078 0a04 1b5b324a fe06 0080c20b 8818 0000"),
		unhex(macs, "88f7 0002"),
		unhex("0102"),
	}
}

func TestCaptureText(t *testing.T) {
	const want = `1 01:00:00.000000 PFC pause priority 3 for 65535 quanta, resume priority 4
2 01:00:00.000000 CNP 10.1.0.1:49152 > 10.1.0.2:4791, queue pair 210, opcode 0x81, PSN 0, congestion notification
3 01:00:00.000000 INT-MD 10.1.0.1:49152 > 10.1.0.2:22
  hop 1: node 1, queue 1, depth 256
  hop 2: node 2, queue 2, depth 512
4 01:00:00.000000 UDP 10.1.0.1:49152 > 10.1.0.2:7000
5 01:00:00.000000 INT report 10.1.0.1:49152 > 10.1.0.2:32766
  report 2.0, INT-XD, sequence 5, from node 1
  about 10.10.1.1:49153 > 10.10.2.2:4791, queue pair 291, opcode 0x0a, PSN 5
  hop 1: node 1, port 1 > 2, queue 3, depth 5, 4 ns, utilisation 6
6 01:00:00.000000 INT report 10.1.0.1:49152 > 10.1.0.2:32766
  error: the report ends inside a header
7 01:00:00.000000 LLDP chassis "02:00:00:00:00:01", port "e1", system "\x1b[2J"
  DCBX PFC: priorities [3 4], willing true
8 01:00:00.000000 PTP
  error: a PTP message of 2 bytes ends inside its header
9 01:00:00.000000 unknown
  error: a frame of 2 bytes ends inside its link header
`
	for _, file := range [][]byte{pcap(t, layers.LinkTypeEthernet, mixedFrames()...), pcapng(t, mixedFrames()...)} {
		packets, err := describeAll(file)
		var got strings.Builder
		for _, p := range packets {
			fmt.Fprintln(&got, p)
		}
		if err != nil || got.String() != want {
			t.Errorf("error %v, text:\n%s", err, &got)
		}
	}
}

func TestEveryVectorIsRecognisedOnEveryLinkType(t *testing.T) {
	for link, header := range map[uint32]string{
		1: macs + "8100 0064 0800", 101: "", 113: "0000 0001 0006 0200000000010000 0800", 276: "0800 0000 00000002 0001 00 06 0200000000010000",
	} {
		for _, v := range allVectors() {
			file := pcap(t, 0, append(unhex(header), udpPacket(40000, v.datagram)...))
			binary.LittleEndian.PutUint32(file[20:], link)
			packets, err := describeAll(file)
			if err != nil || packets[0].Header == nil || len(packets[0].FurtherReports)+1 != strings.Count(v.want, "from node") {
				t.Errorf("link type %d, %s: %v, %v", link, v.name, packets, err)
			}
		}
	}
}

func TestDamagedCaptures(t *testing.T) {
	frame := unhex(pfcFrame, "0000")
	classic, next := pcap(t, layers.LinkTypeEthernet, frame, frame), pcapng(t, frame, frame)
	huge := func(file []byte, fromEnd int) []byte {
		file = bytes.Clone(file)
		binary.LittleEndian.PutUint32(file[len(file)-fromEnd:], 1<<31-1)
		return file
	}
	for name, file := range map[string][]byte{
		"pcap cut in a packet":      classic[:len(classic)-5],
		"pcap cut after a header":   classic[:len(classic)-len(frame)],
		"pcap with a huge packet":   huge(classic, len(frame)+8),
		"pcapng cut":                next[:len(next)-5],
		"pcapng with a huge packet": huge(next, len(frame)+12),
		"pcapng with a huge block":  huge(next, len(frame)+28),
	} {
		if packets, err := describeAll(file); len(packets) != 1 || err == nil || errors.Is(err, io.EOF) {
			t.Errorf("%s: %d packets, error %v", name, len(packets), err)
		}
	}
	for _, file := range []string{"", "a text file, and a long one at that", pcapngMagic} {
		if _, err := describeAll([]byte(file)); !errors.Is(err, ErrNotCapture) {
			t.Errorf("%q: %v", file, err)
		}
	}
}

func TestInterfaceBlocksAreBounded(t *testing.T) {
	withInterfaces := func(count int, name string) []byte {
		var file bytes.Buffer
		described := pcapgo.NgInterface{Name: name, LinkType: layers.LinkTypeEthernet}
		writer, err := pcapgo.NewNgWriterInterface(&file, described, pcapgo.NgWriterOptions{})
		for i := 1; i < count && err == nil; i++ {
			_, err = writer.AddInterface(described)
		}
		if err := errors.Join(err, writer.Flush()); err != nil {
			t.Fatal(err)
		}
		return file.Bytes()
	}
	if _, err := describeAll(bytes.Repeat(withInterfaces(maxInterfaces, "eth0"), 2)); err != nil {
		t.Errorf("two sections, each at the limit: %v", err)
	}
	for _, file := range [][]byte{withInterfaces(maxInterfaces+1, "eth0"), withInterfaces(40, strings.Repeat("x", 30_000))} {
		if _, err := describeAll(file); !strings.Contains(fmt.Sprint(err), "limit of 4096, or of 1 MiB") {
			t.Errorf("%d bytes: %v", len(file), err)
		}
	}
}

func checkPrintable(t *testing.T, p Packet) {
	if _, err := json.Marshal(p); err != nil {
		t.Error(err)
	}
	if text := p.String(); strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && r != '\n' }) {
		t.Errorf("control characters in %q", text)
	}
}

func FuzzCapture(f *testing.F) {
	f.Add(pcap(f, layers.LinkTypeEthernet, mixedFrames()[:2]...))
	f.Add(pcapng(f, mixedFrames()[:2]...))
	f.Fuzz(func(t *testing.T, file []byte) {
		packets, _ := describeAll(file)
		for _, p := range packets {
			checkPrintable(t, p)
		}
	})
}

func FuzzFrame(f *testing.F) {
	for _, data := range mixedFrames() {
		f.Add(data)
	}
	f.Add(inGRE("1000 22eb 00000001 20000007 00000000 00000000", unhex(pfcFrame)))
	f.Add(unhex(macs, "88f7 0b02", strings.Repeat("00", 62)))
	f.Fuzz(func(t *testing.T, data []byte) {
		d := describer{decoder: *testDecoder(t, Settings{}), reportPorts: map[uint16]bool{}}
		checkPrintable(t, d.describe(1, frame{data: data, link: layers.LinkTypeEthernet}))
	})
}
