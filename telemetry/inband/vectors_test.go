package inband

import (
	"encoding/hex"
	"fmt"
	"strings"
)

// unhex joins rows of a specification's diagram, written in hexadecimal.
func unhex(rows ...string) []byte {
	b, err := hex.DecodeString(strings.Join(strings.Fields(strings.Join(rows, "")), ""))
	if err != nil {
		panic(err)
	}
	return b
}

// The examples fix every flag, length and bitmap, and name the other fields. Those get the values here:
// switch n has node id n, and its queue n holds n*0x100.
const (
	tcp        = "c000 0016 00000064 00000000 5002 2000 0000 0000"
	udpToINT   = "ddd5 2710 0000 0000" // INT_TBD is port 10000
	twoHops    = "20000206 90000000 00000000  00000002 02000200 00000001 01000100"
	threeHops  = "20000205 90000000 00000000  00000003 03000300 00000002 02000200 00000001 01000100"
	mxHeader   = "20000000 90000000 00000000"
	macs       = "020000000002 020000000001"
	roceWrite  = "c001 12b7 0000 0000  0a00ffff 00000123 00000456"
	pfcFrame   = "0180c2000001 020000000001 8808 0101 0018 0000 0000 0000 ffff 0000 0000 0000 0000"
	twoHopsSay = "hop 1: node 1, queue 1, depth 256 | hop 2: node 2, queue 2, depth 512"
	thirdSays  = " | hop 3: node 3, queue 3, depth 768"
	aboutTCP   = "about 10.10.1.1:49152 > 10.10.2.2:22"
	aboutRoCE  = "about 10.10.1.1:49153 > 10.10.2.2:4791, queue pair 291, opcode 0x0a, PSN 1110"
)

func ipHeader(dscp, protocol int) string {
	return fmt.Sprintf("45%02x 0000 0001 0000 40%02x 0000 0a0a0101 0a0a0202", dscp<<2, protocol)
}

func outerHeader(protocol int) string {
	return fmt.Sprintf("4500 0000 0001 0000 40%02x 0000 c0a80101 c0a80202", protocol)
}

// carried puts an IP packet in a version 2.0 report that adds nothing of its own.
func carried(rows ...string) []byte {
	return unhex(append([]string{"20000001 00000009 04ff0020"}, rows...)...)
}

const (
	carriedMD = "report 2.0, INT-MD, sequence 1, from node 9 | "
	carriedMX = "report 2.0, INT-MX, sequence 1, from node 9 | "
)

type vector struct {
	name     string
	datagram []byte
	want     string
}

// specificationExamples are the worked examples of P4.org's Telemetry Report 2.0 and INT 2.1, 1.0 and 0.5.
func specificationExamples() []vector {
	return []vector{
		{"report: baseline metadata and truncated IPv4",
			unhex("20400007 00000003 140e0220 50000000 00000000 00050006 03000300", ipHeader(0, 6), tcp),
			"report 2.0, INT-XD, sequence 7, from node 3 | " + aboutTCP + " | hop 1: node 3, port 5 > 6, queue 3, depth 768"},
		{"report: domain-specific metadata and TLVs", // MD Length is printed as 2, which leaves out the domain's word
			unhex("20000007 00000003 11130320 5000abcd 80000000 00050006 03000300 deadbeef",
				"00020001 11111111 22222222 200a0000", ipHeader(0, 6), tcp),
			"report 2.0, INT-XD, sequence 7, from node 3 | " + aboutTCP + " | hop 1: node 3, port 5 > 6, queue 3, depth 768"},
		{"report: embedded INT-MD in a TCP packet",
			unhex("20000007 00000003 14170120 10000000 00000000 03000300", ipHeader(0, 17), udpToINT, "18070006", twoHops, tcp),
			"report 2.0, INT-MD, sequence 7, from node 3 | " + aboutTCP + " | " + twoHopsSay + thirdSays},
		{"report: embedded INT-MD over UDP in a VXLAN packet", // the shim's length is printed as 7, but three hops make 9
			unhex("20000007 00000003 04210020", outerHeader(17), udpToINT, "140912b5 20000205 c0000000 00000000",
				"00000003 00050006 00000002 00030004 00000001 00010002 08000000 00000100", macs, "0800", ipHeader(0, 6), tcp, "0000"),
			"report 2.0, INT-MD, sequence 7, from node 3 | " + aboutTCP +
				" | hop 1: node 1, port 1 > 2 | hop 2: node 2, port 3 > 4 | hop 3: node 3, port 5 > 6"},
		{"INT-MD over TCP", carried(ipHeader(0x17, 6), tcp, "10070000", twoHops), carriedMD + aboutTCP + " | " + twoHopsSay},
		{"INT-MX over TCP", carried(ipHeader(0x17, 6), tcp, "30030000", mxHeader), carriedMX + aboutTCP},
		{"INT-MX in a new UDP header before TCP", carried(ipHeader(0, 17), udpToINT, "38030006", mxHeader, tcp), carriedMX + aboutTCP},
		{"INT-MD between UDP header and payload",
			carried(ipHeader(0, 17), "c001 2710 0000 0000 140712b7", twoHops, "0a00ffff 00000123 00000456"),
			carriedMD + aboutRoCE + " | " + twoHopsSay},
		{"INT-MX between UDP header and payload",
			carried(ipHeader(0, 17), "c001 2710 0000 0000 340312b7", mxHeader, "0a00ffff 00000123 00000456"), carriedMX + aboutRoCE},
		{"INT-MD over GRE, original packet IPv4",
			carried(outerHeader(47), "0000 88b5 18070800", twoHops, ipHeader(0, 6), tcp), carriedMD + aboutTCP + " | " + twoHopsSay},
		{"INT-MX over GRE, original packet Ethernet",
			carried(outerHeader(47), "3000 88b5 00000001 00000002 38036558", mxHeader, macs, "0800", ipHeader(0, 6), tcp), carriedMX + aboutTCP},
		{"INT-MD over VXLAN GPE",
			carried(outerHeader(17), "ddd5 12b6 0000 0000 0c000082 00000100 10090003", threeHops, macs, "0800", ipHeader(0, 6), tcp),
			carriedMD + aboutTCP + " | " + twoHopsSay + thirdSays},
		{"INT-MD over Geneve",
			carried(outerHeader(17), "ddd5 17c1 0000 0000 09006558 00000100 01030109", threeHops, macs, "0800", ipHeader(0, 6), tcp),
			carriedMD + aboutTCP + " | " + twoHopsSay + thirdSays},
		{"INT-MX with source-inserted metadata",
			carried(ipHeader(0, 17), udpToINT, "38050006 20000000 9000abcd c0000000 0000000f 12345678", tcp), carriedMX + aboutTCP},
		{"INT-MD with source-only metadata",
			carried(ipHeader(0, 17), udpToINT, "18080006 20000105 80005453 80004000 00000002 00000001 00000063 a61af6b1 647d0000", tcp),
			carriedMD + aboutTCP + " | hop 1: node 99 | hop 2: node 1 | hop 3: node 2"},
		{"INT 1.0 over TCP",
			carried(ipHeader(0x17, 6), tcp, "01000800 10000206 90000000 00000002 02000200 00000001 01000100"),
			carriedMD + aboutTCP + " | " + twoHopsSay},
		{"INT 0.5 over TCP",
			carried(ipHeader(0x17, 6), tcp, "01000800 00021002 90000000 00000002 02000200 00000001 01000100 06001600"),
			carriedMD + aboutTCP + " | " + twoHopsSay},
	}
}

// layoutVectors are written from header diagrams, for what has no worked example.
func layoutVectors() []vector {
	const ifaHops = "1000023f 60300001 00040003 00000010 000007d0 00000000 00000000 00000000" +
		"10000140 60300001 00020001 00000005 000003e8 00000000 00000000 00000000"
	return []vector{
		{"1.0 with every item, dropped",
			unhex("1a3f8101 00000003 00000007 00001000 00050006 000001f4 03000300 000011f4 03470000 00000032", ipHeader(0, 17), roceWrite),
			"report 1.0, INT-XD, sequence 7, from node 3, dropped, drop reason 71 | " + aboutRoCE +
				" | hop 1: node 3, port 5 > 6, queue 3, depth 768, 500 ns, utilisation 50"},
		{"1.0 about a PFC frame", unhex("14000080 00000003 00000007 00001000", pfcFrame),
			"report 1.0, INT-XD, sequence 7, from node 3, congested | about pause priority 3 for 65535 quanta, resume priority 4 | hop 1: node 3"},
		{"0.5 local, with a clock that wraps",
			unhex("02400001 00000007 ffffff00 00000003 00050006 03000300 00000100", macs, "8100 0064 0800", ipHeader(0, 6), tcp),
			"report 0.5, INT-XD, sequence 7, from node 3, congested | " + aboutTCP + " | hop 1: node 3, port 5 > 6, queue 3, depth 768, 512 ns"},
		{"0.5 drop", unhex("01800001 00000007 00001000 00000003 00050006 03470000", macs, "0800", ipHeader(0, 6), tcp),
			"report 0.5, INT-XD, sequence 7, from node 3, dropped, drop reason 71 | " + aboutTCP + " | hop 1: node 3, port 5 > 6, queue 3"},
		{"2.0 with 64-bit times, wide ports and a drop, then a second report",
			unhex("20000007 00000003 100b0980 0f810000 00000000 00000001ffffff00 0000000200000100 00010005 00010006 00000032 01000400 03470000",
				"10030140 20000000 00000000 000001f4"),
			"report 2.0, INT-XD, sequence 7, from node 3, dropped, drop reason 71 | hop 1: node 3, port 65541 > 65542, queue 3, 512 ns, utilisation 50" +
				" | report 2.0, INT-XD, sequence 7, from node 3, congested | hop 1: node 3, 500 ns"},
		{"the sink in both stack and header",
			unhex("20000007 00000002 14ff0120 20000000 00000000 000001f4", ipHeader(0, 17), udpToINT, "18070006", twoHops, tcp),
			"report 2.0, INT-MD, sequence 7, from node 2 | " + aboutTCP + " | " + twoHopsSay + ", 500 ns"},
		{"an unavailable item", carried(ipHeader(0, 6), tcp, "10050000 20000207 90000000 00000000 00000001 ffffffff"),
			carriedMD + aboutTCP + " | hop 1: node 1"},
		{"reserved bits in a shim", carried(ipHeader(0, 17), udpToINT, "1b07ff06", twoHops, tcp), carriedMD + aboutTCP + " | " + twoHopsSay},
		{"reserved bits in a shim of 1.0", carried(ipHeader(0x17, 6), tcp, "01ff0800 10000206 90000000 00000002 02000200 00000001 01000100"),
			carriedMD + aboutTCP + " | " + twoHopsSay},
		{"VXLAN GPE with a destination header before INT-MD",
			carried(outerHeader(17), "ddd5 12b6 0000 0000 0c000082 00000100 20010082 00000000 10070003", twoHops, macs, "0800", ipHeader(0, 6), tcp),
			carriedMD + aboutTCP + " | " + twoHopsSay},
		{"VXLAN GPE with INT-MD, INT-MX and another shim",
			carried(outerHeader(17), "ddd5 12b6 0000 0000 0c000082 00000100 10070082", twoHops, "30030081", mxHeader, "00000001", ipHeader(0, 6), tcp),
			carriedMD + aboutTCP + " | " + twoHopsSay},
		{"a cut stack", carried(ipHeader(0, 6), tcp, "10090000", twoHops),
			carriedMD + aboutTCP + " | " + twoHopsSay + " | incomplete: " + errStackCut.Error()},
		{"an unknown domain's source-only data", carried(ipHeader(0, 6), tcp, "10050000 20000105 80000001 80000000 00000001 a61af6b1"),
			carriedMD + aboutTCP + " | incomplete: " + errSourceOnly.Error()},
		{"a CNP over IPv6 behind an extension header",
			carried("60300000 0000 0040 fd000000000000000000000000000001 fd000000000000000000000000000002 1100000000000000",
				"0000 12b7 0028 0000 8100ffff 400000d2 00000000"),
			"report 2.0, INT-XD, sequence 1, from node 9 | about fd00::1 > [fd00::2]:4791, ECN marked, queue pair 210, opcode 0x81, PSN 0, congestion notification"},
		{"IFA", carried(ipHeader(0, 253), "2f1104ff c001 12b7 0000 0000 ff000810", ifaHops, "0a00ffff 00000123 00000456"),
			"report 2.0, IFA, sequence 1, from node 9 | " + aboutRoCE +
				" | hop 1: node 1, port 1 > 2, queue 3, 1000 ns | hop 2: node 2, port 3 > 4, queue 3, 2000 ns"},
		{"IFA with a tail stamp", carried(ipHeader(0, 253), "2f060cff", tcp, "ff000810", ifaHops),
			"report 2.0, IFA, sequence 1, from node 9 | " + aboutTCP + " | incomplete: " + errIFALayout.Error()},
	}
}

func allVectors() []vector { return append(specificationExamples(), layoutVectors()...) }

// measured is one switch's part in a made-up report.
type measured struct{ node, port, queue, latency, depth, utilisation int }

func (m measured) items() string {
	return fmt.Sprintf("0001%04x %08x %02x%06x %08x", m.port, m.latency, m.queue, m.depth, m.utilisation)
}

// stackedReport is the last switch's report about a RoCEv2 packet with INT-MD.
func stackedReport(sequence, queuePair int, path ...measured) []byte {
	sink, stack := path[len(path)-1], ""
	for _, m := range path[:len(path)-1] {
		stack = fmt.Sprintf("%08x", m.node) + m.items() + stack
	}
	return unhex(fmt.Sprintf("%08x %08x 14ff0420 71000000 00000000", 2<<28|sequence, sink.node), sink.items(), ipHeader(26, 17),
		fmt.Sprintf("c001 2710 0000 0000 14%02x12b7 20000505 f1000000 00000000", 3+5*(len(path)-1)), stack,
		fmt.Sprintf("0a00ffff %08x %08x", queuePair, sequence))
}

// postcard is one switch's report about the RoCEv2 packet with a PSN.
func postcard(psn, ttl int, m measured) []byte {
	return unhex(fmt.Sprintf("%08x %08x 14ff0420 71000000 00000000", 2<<28|psn, m.node), m.items(),
		fmt.Sprintf("4568 0000 0001 0000 %02x11 0000 0a0a0101 0a0a0202 c001 12b7 0000 0000 0a00ffff 00000123 %08x", ttl, psn))
}
