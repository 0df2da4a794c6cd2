package image

import (
	"cmp"
	"fmt"
	"net/netip"
	"strconv"

	"ucentral-agent/internal/lab/sonicdb"
)

// BufferBytes is the size of the platform's packet memory.
const BufferBytes = 48 << 20

// Factory returns the configuration of a new switch: SONiC's t1 preset, with the stock QoS rows unless it is to have none.
func Factory(spec Spec) sonicdb.Config {
	ports := spec.PortNames()
	model := cmp.Or(spec.BufferModel, Traditional)
	c := QoS(ports, model)
	if spec.NoQoS {
		c = sonicdb.Config{}
	}
	c.Set("DEVICE_METADATA", "localhost", "hostname", "sonic", "platform", Platform, "hwsku", HwSKU,
		"mac", cmp.Or(spec.MAC, "02:00:00:00:00:01"), "type", "LeafRouter", "bgp_asn", "65100", "buffer_model", model)
	if spec.Flavour == Extended {
		c.Set("FEATURE", "iccpd", "state", "disabled")
	}
	c.Set("LOOPBACK_INTERFACE", "Loopback0")
	c.Set("LOOPBACK_INTERFACE", "Loopback0|10.1.0.1/32")
	for _, group := range []string{"PORT", "QUEUE", "QUEUE_WATERMARK", "PG_WATERMARK", "PG_DROP", "BUFFER_POOL_WATERMARK"} {
		c.Set("FLEX_COUNTER_TABLE", group, "FLEX_COUNTER_STATUS", "enable")
	}
	local := netip.MustParseAddr("10.0.0.0")
	for i, port := range ports {
		c.Set("PORT", port, "alias", fmt.Sprintf("etp%d", i+1), "index", strconv.Itoa(i+1),
			"lanes", Lanes(i),
			"speed", strconv.Itoa(cmp.Or(spec.Speeds[port], DefaultSpeed)), "mtu", "9100", "admin_status", "up")
		c.Set("BREAKOUT_CFG", port, "brkout_mode", BreakoutMode(1))
		c.Set("INTERFACE", port)
		c.Set("INTERFACE", port+"|"+local.String()+"/31")
		asn, name := 65200, fmt.Sprintf("PEER%02dT2", i+1)
		if below := i - len(ports)/2; below >= 0 {
			asn, name = 64001+below, fmt.Sprintf("PEER%02dT0", below+1)
		}
		c.Set("BGP_NEIGHBOR", local.Next().String(), "asn", strconv.Itoa(asn), "name", name, "local_addr", local.String(),
			"holdtime", "180", "keepalive", "60", "nhopself", "0", "rrclient", "0")
		local = local.Next().Next()
	}
	return c
}

// QoS returns the platform's QoS and buffer rows, which `config qos reload` puts back.
func QoS(ports []string, bufferModel string) sonicdb.Config {
	c := sonicdb.Config{}
	addMaps(c)
	addBuffers(c, ports, bufferModel)
	c.Set("SCHEDULER", "scheduler.0", "type", "DWRR", "weight", "14")
	c.Set("SCHEDULER", "scheduler.1", "type", "DWRR", "weight", "15")
	for _, colour := range []string{"green", "yellow", "red"} {
		c.Set("WRED_PROFILE", "AZURE_LOSSLESS", "ecn", "ecn_all", "wred_"+colour+"_enable", "true",
			colour+"_min_threshold", "1048576", colour+"_max_threshold", "2097152", colour+"_drop_probability", "5")
	}
	c.Set("PORT_QOS_MAP", "global", "dscp_to_tc_map", "AZURE")
	for _, port := range ports {
		c.Set("PORT_QOS_MAP", port, "dscp_to_tc_map", "AZURE", "tc_to_queue_map", "AZURE", "tc_to_pg_map", "AZURE",
			"pfc_to_queue_map", "AZURE", "pfc_enable", "3,4", "pfcwd_sw_enable", "3,4")
		for _, queue := range []string{"0", "1", "2", "5", "6"} {
			c.Set("QUEUE", port+"|"+queue, "scheduler", "scheduler.0")
		}
		for _, queue := range []string{"3", "4"} {
			c.Set("QUEUE", port+"|"+queue, "scheduler", "scheduler.1", "wred_profile", "AZURE_LOSSLESS")
		}
	}
	return c
}

func addMaps(c sonicdb.Config) {
	classes := map[int]string{3: "3", 4: "4", 5: "2", 8: "0", 46: "5", 48: "6"}
	for dscp := range 64 {
		c.Set("DSCP_TO_TC_MAP", "AZURE", strconv.Itoa(dscp), cmp.Or(classes[dscp], "1"))
	}
	groups := map[int]string{3: "3", 4: "4", 7: "7"}
	for class := range 8 {
		n := strconv.Itoa(class)
		c.Set("TC_TO_QUEUE_MAP", "AZURE", n, n)
		c.Set("MAP_PFC_PRIORITY_TO_QUEUE", "AZURE", n, n)
		c.Set("TC_TO_PRIORITY_GROUP_MAP", "AZURE", n, cmp.Or(groups[class], "0"))
	}
}

func addBuffers(c sonicdb.Config, ports []string, model string) {
	const sharedHeadroom = 12 << 20
	c.Set("BUFFER_POOL", "ingress_lossless_pool", "type", "ingress", "mode", "dynamic")
	c.Set("BUFFER_POOL", "egress_lossless_pool", "type", "egress", "mode", "dynamic", "size", strconv.Itoa(BufferBytes))
	c.Set("BUFFER_PROFILE", "ingress_lossy_profile", "pool", "ingress_lossless_pool", "size", "0", "dynamic_th", "3")
	c.Set("BUFFER_PROFILE", "egress_lossless_profile", "pool", "egress_lossless_pool", "size", "0", "dynamic_th", "7")
	c.Set("BUFFER_PROFILE", "egress_lossy_profile", "pool", "egress_lossless_pool", "size", "1024", "dynamic_th", "3")
	if model == Dynamic {
		c.Set("DEFAULT_LOSSLESS_BUFFER_PARAMETER", "AZURE", "default_dynamic_th", "0")
		c.Set("LOSSLESS_TRAFFIC_PATTERN", "AZURE", "mtu", "1024", "small_packet_percentage", "50")
	} else {
		c.Set("BUFFER_POOL", "ingress_lossless_pool", "size", strconv.Itoa(BufferBytes-4<<20), "xoff", strconv.Itoa(sharedHeadroom))
	}
	for _, port := range ports {
		c.Set("CABLE_LENGTH", "AZURE", port, "300m")
		c.Set("BUFFER_PG", port+"|0", "profile", "ingress_lossy_profile")
		c.Set("BUFFER_QUEUE", port+"|0-2", "profile", "egress_lossy_profile")
		c.Set("BUFFER_QUEUE", port+"|3-4", "profile", "egress_lossless_profile")
		c.Set("BUFFER_QUEUE", port+"|5-6", "profile", "egress_lossy_profile")
		if model == Dynamic {
			c.Set("BUFFER_PG", port+"|3-4", "profile", "NULL")
		}
	}
}
