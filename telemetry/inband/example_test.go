package inband_test

import (
	"encoding/hex"
	"fmt"
	"log"

	"ucentral-agent/telemetry/inband"
)

func ExampleDecode() {
	datagram, _ := hex.DecodeString("2040000700000003" + // version 2.0, sequence 7, from node 3
		"140e0220500000000000000000050006" + "03000300" + // ports 5 and 6, and the depth of queue 3
		"4500000000010000400600000a0a01010a0a0202" + "c000001600000064000000005002200000000000") // the packet
	reports, err := inband.Decode(datagram, inband.Settings{})
	if err != nil {
		log.Fatal(err)
	}
	hop := reports[0].Hops[0]
	fmt.Println("node", *hop.Node, "queue", *hop.Queue, "depth", *hop.QueueDepth, "towards", reports[0].Inner.Flow.Destination)
	// Output: node 3 queue 3 depth 768 towards 10.10.2.2
}
