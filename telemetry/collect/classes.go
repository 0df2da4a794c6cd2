package collect

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"ucentral-agent/configdb"
	"ucentral-agent/telemetry"
)

// cnpDSCP is what NICs put on congestion notifications, unless told otherwise.
const cnpDSCP = "48"

// roceDSCP is what NICs are usually told to put on RoCE.
const roceDSCP = 26

// readClasses follows each port's own maps, as if a packet had come in by a port like it.
// A queue that also takes data says nothing of notifications, and is not marked.
func (c *Collector) readClasses(ctx context.Context, inventory *telemetry.Inventory, ports []string) error {
	bindings, err := readRows(ctx, c.reader, configdb.ConfigDB, "PORT_QOS_MAP|", append(slices.Clone(ports), "global"), "dscp_to_tc_map", "tc_to_queue_map")
	if err != nil {
		return err
	}
	known := map[string]map[string]string{}
	lookup := func(key, field string) string {
		if known[key] == nil && err == nil {
			known[key] = map[string]string{}
			err = c.reader.Hash(ctx, configdb.ConfigDB, key, func(k, v []byte) { known[key][string(k)] = string(v) })
		}
		return known[key][field]
	}
	for i := range inventory.Ports {
		classes := "DSCP_TO_TC_MAP|" + cmp.Or(bindings[i].text("dscp_to_tc_map"), bindings[len(ports)].text("dscp_to_tc_map"))
		queues := "TC_TO_QUEUE_MAP|" + bindings[i].text("tc_to_queue_map")
		queueOf := func(dscp string) string { return lookup(queues, lookup(classes, dscp)) }
		port, number := &inventory.Ports[i], queueOf(cnpDSCP)
		if index, err := strconv.Atoi(number); err == nil && port.Queue(index) != nil {
			port.Queue(index).CNP = !port.Lossless.Has(index) && number != queueOf("0")
		}
		port.LosslessDSCP = losslessDSCP(port.Lossless, queueOf)
	}
	return err
}

func losslessDSCP(lossless telemetry.Priorities, queueOf func(dscp string) string) telemetry.Gauge {
	isLossless := func(dscp int) bool {
		queue, err := strconv.Atoi(queueOf(strconv.Itoa(dscp)))
		return err == nil && lossless.Has(queue)
	}
	if isLossless(roceDSCP) {
		return telemetry.Known(roceDSCP)
	}
	for dscp := 0; dscp < 64 && lossless != 0; dscp++ {
		if isLossless(dscp) {
			return telemetry.Known(float64(dscp))
		}
	}
	return telemetry.Gauge{}
}
