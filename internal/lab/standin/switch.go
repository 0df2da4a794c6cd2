package standin

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/internal/lab/sonicdb"
)

const (
	capabilityRow = "SWITCH_CAPABILITY|switch"
	nativeFields  = "IN_PORT,DST_MAC,SRC_MAC,ETHERTYPE,VLAN_ID,IP_PROTOCOL,DST_IP,SRC_IP,L4_DST_PORT,L4_SRC_PORT"
)

// switchOrch is switchorch.
type switchOrch struct {
	*daemon

	hashes map[string]oid // by the field that sets each
	// given has the fields that each row has ever had. None can be taken back.
	given map[string]bool
}

func (o *switchOrch) subscribe(config sonicdb.Config) {
	o.hashes = map[string]oid{"ecmp_hash@": o.asic.create("HASH"), "lag_hash@": o.asic.create("HASH")}
	o.asic.program(switchOID, "ECMP_DEFAULT_HASH_SEED",
		strconv.Itoa(map[string]int{"LeafRouter": 10, "SpineRouter": 25}[config["DEVICE_METADATA"]["localhost"]["type"]]))
	fields := nativeFields
	if o.extended {
		fields += ",RDMA_BTH_DEST_QP"
	}
	o.state.set(capabilityRow, "HASH|NATIVE_HASH_FIELD_LIST", fields, "SWITCH_TRIMMING_CAPABLE", strconv.FormatBool(o.extended))
	o.state.set(capabilityRow, "PFC_DLR_INIT_CAPABLE", strconv.FormatBool(o.recoversDeadlocks()))
	for _, kind := range []string{"ECMP", "LAG"} {
		o.state.set(capabilityRow, kind+"_HASH_CAPABLE", "true", kind+"_HASH_ALGORITHM_CAPABLE", "true", kind+"_HASH_ALGORITHM", "CRC,XOR,RANDOM")
	}
	o.tasks.consume("SWITCH_HASH", o.handleHash)
	o.tasks.consume("SWITCH_TRIMMING", o.handleTrimming)
}

// eachSetting applies a row's settings in switchorch's order, and stops as it does at one that is lost or refused.
func (o *switchOrch) eachSetting(t task, fields []string, apply func(field, value string) bool) outcome {
	if t.deleted() {
		return o.drop(t, "the row cannot be removed: ASIC and CONFIG_DB are diverged")
	}
	for _, field := range fields {
		value, has := t.row[field]
		if !has && o.given[t.table+field] || has && !apply(field, value) {
			return o.drop(t, "%s is removed or not supported: ASIC and CONFIG_DB are diverged", field)
		}
		o.given[t.table+field] = has
	}
	return done
}

func (o *switchOrch) handleHash(t task) outcome {
	listed := func(list string, values ...string) bool {
		known := strings.Split(o.state.rows[capabilityRow][list], ",")
		return !slices.ContainsFunc(values, func(value string) bool { return !slices.Contains(known, value) })
	}
	setFields := func(field, value string) bool {
		names := strings.Split(value, ",")
		if !listed("HASH|NATIVE_HASH_FIELD_LIST", names...) {
			return false
		}
		if o.hashes[field] == "" {
			o.hashes[field] = o.asic.create("HASH")
		}
		const prefix = "SAI_NATIVE_HASH_FIELD_"
		o.asic.program(o.hashes[field], "NATIVE_HASH_FIELD_LIST", fmt.Sprint(len(names), ":", prefix, strings.Join(names, ","+prefix)))
		return true
	}
	for _, field := range []string{"ecmp_hash_ipv4_rdma@", "lag_hash_ipv4_rdma@"} {
		if value, has := t.row[field]; !has {
			o.asic.destroy(o.hashes[field])
			delete(o.hashes, field)
		} else if !setFields(field, value) {
			o.Fault(FaultUnmodelled, t.name(), "this image cannot hash on %s", value)
		}
	}
	return o.eachSetting(t, []string{"ecmp_hash@", "lag_hash@", "ecmp_hash_algorithm", "lag_hash_algorithm"}, func(field, value string) bool {
		kind, isAlgorithm := strings.CutSuffix(strings.ToUpper(field), "_HASH_ALGORITHM")
		if !isAlgorithm {
			return setFields(field, value)
		}
		supported := listed(kind+"_HASH_ALGORITHM", value)
		if supported {
			o.asic.program(switchOID, kind+"_DEFAULT_HASH_ALGORITHM", "SAI_HASH_ALGORITHM_"+value)
		}
		return supported
	})
}

func (o *switchOrch) handleTrimming(t task) outcome {
	return o.eachSetting(t, []string{"size", "dscp_value", "queue_index"}, func(field, value string) bool {
		if o.extended && value != "dynamic" {
			o.asic.program(switchOID, "PACKET_TRIM_"+strings.ToUpper(field), value)
		}
		if o.extended && field == "queue_index" {
			mode := map[bool]string{true: "DYNAMIC", false: "STATIC"}[value == "dynamic"]
			o.asic.program(switchOID, "PACKET_TRIM_QUEUE_RESOLUTION_MODE", "SAI_PACKET_TRIM_QUEUE_RESOLUTION_MODE_"+mode)
		}
		return o.extended
	})
}
