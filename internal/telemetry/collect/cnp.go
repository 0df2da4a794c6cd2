package collect

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"ucentral-agent/internal/configdb/redisdb"
	"ucentral-agent/internal/telemetry"
)

// cnpDSCP is what NICs put on congestion notifications, unless told otherwise.
const cnpDSCP = "48"

// readCNPQueues follows each port's own maps, as if the notification had come in by a port like it.
// A queue that also takes data says nothing of notifications, and is not marked.
func (c *Collector) readCNPQueues(ctx context.Context, inventory *telemetry.Inventory, ports []string) error {
	bindings, err := readRows(ctx, c.reader, redisdb.Config, "PORT_QOS_MAP|", append(slices.Clone(ports), "global"), "dscp_to_tc_map", "tc_to_queue_map")
	if err != nil {
		return err
	}
	known := map[string]map[string]string{}
	lookup := func(key, field string) string {
		if known[key] == nil && err == nil {
			known[key] = map[string]string{}
			err = c.reader.Hash(ctx, redisdb.Config, key, func(k, v []byte) { known[key][string(k)] = string(v) })
		}
		return known[key][field]
	}
	for i := range inventory.Ports {
		classes := "DSCP_TO_TC_MAP|" + cmp.Or(bindings[i].text("dscp_to_tc_map"), bindings[len(ports)].text("dscp_to_tc_map"))
		queueOf := func(dscp string) string {
			return lookup("TC_TO_QUEUE_MAP|"+bindings[i].text("tc_to_queue_map"), lookup(classes, dscp))
		}
		port, number := &inventory.Ports[i], queueOf(cnpDSCP)
		if index, err := strconv.Atoi(number); err == nil && port.Queue(index) != nil {
			port.Queue(index).CNP = !port.Lossless.Has(index) && number != queueOf("0")
		}
	}
	return err
}
