package telemetry

import (
	"encoding/binary"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

const (
	session              = "UCENTRAL"
	defaultCollectorPort = 32766
	maxCollectors        = 8
	// truncateSize keeps a packet's headers up to and beyond RoCEv2's.
	truncateSize = "128"
	// reportDSCP keeps reports out of the lossless queues.
	reportDSCP = "0"
)

// dtel gathers the rows of sonic-swss's dtelorch.cpp.
type dtel struct{ rules []configdb.Rule }

func (d *dtel) row(key string, at jsondoc.Value, fields configdb.Fields) {
	d.rules = append(d.rules, configdb.Row(key, fields, configdb.From(at, "")))
}

func (d *dtel) enable(feature string, at jsondoc.Value, events ...string) {
	d.row("DTEL|"+feature, at, configdb.Fields{feature: "TRUE"})
	for _, event := range events {
		d.row("DTEL_EVENT|EVENT_TYPE_"+event, at, configdb.Fields{"EVENT_REPORT_SESSION": session, "EVENT_DSCP_VALUE": reportDSCP})
	}
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

// TranslateINT translates the int section into postcards (INT-XD) about RoCEv2 packets. loopback is bgp's, if there is one.
// The section is checked on every image, and has rows only on one that models DTEL.
func TranslateINT(section jsondoc.Value, loopback netip.Addr, facts *configdb.Facts) []configdb.Rule {
	if !section.Present() {
		return nil
	}
	if !section.Closed("collectors", "collector-port", "source", "node-id", "sample-percent", "drops", "queues").IsObject() {
		return nil
	}
	var d dtel
	d.identify(section, loopback)
	watch := configdb.Fields{"PRIORITY": "100", "ETHER_TYPE": "0x800", "IP_PROTOCOL": "17", "L4_DST_PORT": "4791", "FLOW_OP": "NOP"}
	percent, drops := section.Get("sample-percent").Int(0, 100, 1), section.Get("drops").Bool(true)
	if percent > 0 {
		d.enable("POSTCARD", section, "FLOW_STATE", "FLOW_REPORT_ALL_PACKETS")
		watch["FLOW_OP"], watch["FLOW_SAMPLE_PERCENT"], watch["REPORT_ALL_PACKETS"] = "POSTCARD", decimal(percent), "TRUE"
	}
	if drops {
		d.enable("DROP_REPORT", section, "DROP_REPORT")
		watch["DROP_REPORT_ENABLE"], watch["TAIL_DROP_REPORT_ENABLE"] = "TRUE", "TRUE"
	}
	if percent > 0 || drops {
		d.row("ACL_RULE|DTEL_FLOW_WATCHLIST|"+session, section, watch)
	}
	d.watchQueues(section.Get("queues"), facts)
	if !facts.Image.Model.HasRow("DTEL|SWITCH_ID") {
		section.Unsupported("this image does not model DTEL, so the switch cannot be told to send INT reports; the agent's receiver works without it")
		return nil
	}
	return d.rules
}

func address(value jsondoc.Value) netip.Addr {
	prefix := value.IPv4()
	if prefix.IsValid() && !prefix.IsSingleIP() {
		value.Expected("an IPv4 address without a prefix length")
	}
	return prefix.Addr()
}

func (d *dtel) identify(section jsondoc.Value, source netip.Addr) {
	if given := section.Get("source"); given.Present() || !source.IsValid() {
		source = address(given.Required())
	}
	var collectors []string
	list := section.Get("collectors").Required()
	for _, collector := range list.Items() {
		collectors = append(collectors, address(collector).String())
	}
	slices.Sort(collectors)
	if len(collectors) > maxCollectors {
		list.Invalid("found %d collectors, expected at most %d", len(collectors), maxCollectors)
	}
	bytes := source.As16()
	node := section.Get("node-id").Int(1, math.MaxUint32-1, int64(binary.BigEndian.Uint32(bytes[12:])))
	d.row("DTEL|SWITCH_ID", section, configdb.Fields{"SWITCH_ID": decimal(node)})
	d.row("DTEL_REPORT_SESSION|"+session, list, configdb.Fields{
		"SRC_IP": source.String(), "DST_IP_LIST": strings.Join(slices.Compact(collectors), ";"), "VRF": "default", "TRUNCATE_SIZE": truncateSize,
		"UDP_DEST_PORT": decimal(section.Get("collector-port").Int(1, math.MaxUint16, defaultCollectorPort)),
	})
}

func (d *dtel) watchQueues(queues jsondoc.Value, facts *configdb.Facts) {
	if !queues.Present() || !queues.Closed("select-ports", "queues", "depth-threshold").IsObject() {
		return
	}
	d.enable("QUEUE_REPORT", queues, "QUEUE_REPORT_THRESHOLD_BREACH", "QUEUE_REPORT_TAIL_DROP")
	indexes := []string{"3", "4"}
	if given := queues.Get("queues"); given.Present() {
		indexes = nil
		for _, index := range given.Items() {
			indexes = append(indexes, decimal(index.Int(0, 7, 0)))
		}
		slices.Sort(indexes)
	}
	ports := configdb.Names(facts.Ports.Select(queues.Get("select-ports")))
	rule := configdb.Rule{Origin: configdb.From(queues, ""), Set: configdb.Fields{
		"QUEUE_DEPTH_THRESHOLD": decimal(queues.Get("depth-threshold").Required().Int(1, math.MaxUint32, 0)), "REPORT_TAIL_DROP": "TRUE",
	}}
	for _, index := range slices.Compact(indexes) {
		rule.Keys = append(rule.Keys, configdb.KeysOf("DTEL_QUEUE_REPORT", ports, index)...)
	}
	d.rules = append(d.rules, rule)
}
