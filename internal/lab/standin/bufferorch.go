package standin

import (
	"strconv"
	"strings"

	"ucentral-agent/internal/lab/image"
)

// The APPL_DB tables through which buffermgrd feeds bufferorch.
const (
	applBufferPool    = "BUFFER_POOL_TABLE"
	applBufferProfile = "BUFFER_PROFILE_TABLE"
	applBufferPG      = "BUFFER_PG_TABLE"
	applBufferQueue   = "BUFFER_QUEUE_TABLE"
)

// bufferOrch is bufferorch.
type bufferOrch struct {
	*daemon
	ports   *portsOrch
	objects *objectStore
}

func (o *bufferOrch) subscribe() {
	o.state.set("BUFFER_MAX_PARAM_TABLE|global", "mmu_size", strconv.Itoa(image.BufferBytes))
	pools := o.objects.handle(o.setPool)
	o.tasks.consume(applBufferPool, func(t task) outcome {
		result := pools(t)
		if pool := o.objects.byName[t.name()]; pool != nil {
			o.counters.set("COUNTERS_BUFFER_POOL_NAME_MAP", t.key, pool.id)
		} else {
			o.counters.unset("COUNTERS_BUFFER_POOL_NAME_MAP", t.key)
		}
		return result
	})
	profiles := o.objects.handle(o.setBufferProfile)
	o.tasks.consume(applBufferProfile, func(t task) outcome {
		result := profiles(t)
		if t.deleted() && result == done {
			o.applState.remove(applKey(t.table, t.key))
		}
		return result
	})
	o.tasks.consume(applBufferPG, o.handleBufferBinding)
	o.tasks.consume(applBufferQueue, o.handleBufferBinding)
}

func (o *bufferOrch) setPool(t task, existing *object) outcome {
	if !o.numeric(t, "size", "xoff") {
		return done
	}
	attributes := copied(t.row, "size", "SIZE", "xoff", "XOFF_SIZE")
	if existing == nil {
		attributes = append(attributes, "TYPE", "SAI_BUFFER_POOL_TYPE_"+strings.ToUpper(t.row["type"]),
			"THRESHOLD_MODE", "SAI_BUFFER_POOL_THRESHOLD_MODE_"+strings.ToUpper(t.row["mode"]))
	} else {
		o.skipCreateOnly(t, existing, "type", "mode")
	}
	return o.objects.store(t, existing, "BUFFER_POOL", attributes)
}

func (o *bufferOrch) skipCreateOnly(t task, existing *object, fields ...string) {
	for _, field := range fields {
		if value, has := t.row[field]; has && value != existing.created[field] {
			o.Notice(t.name(), "%s counts only at creation", field)
		}
	}
}

func (o *bufferOrch) setBufferProfile(t task, existing *object) outcome {
	if !o.numeric(t, "size", "xon", "xon_offset", "xoff", "dynamic_th", "static_th") {
		return done
	}
	pool, result := o.objects.resolve(t, map[string]string{"pool": applBufferPool})
	if pool == nil {
		return result
	}
	attributes := copied(t.row, "size", "RESERVED_BUFFER_SIZE", "xon", "XON_TH", "xon_offset", "XON_OFFSET_TH", "xoff", "XOFF_TH",
		"dynamic_th", "SHARED_DYNAMIC_TH", "static_th", "SHARED_STATIC_TH")
	if t.row["packet_discard_action"] == "trim" {
		attributes = append(attributes, "PACKET_ADMISSION_FAIL_ACTION", "SAI_BUFFER_PROFILE_PACKET_ADMISSION_FAIL_ACTION_DROP_AND_TRIM")
	}
	if existing != nil {
		o.skipCreateOnly(t, existing, "pool")
	} else {
		if pool["pool"] == nil || t.row["size"] == "" {
			return o.drop(t, "the ASIC needs a pool and a size")
		}
		mode := "DYNAMIC"
		if t.row["static_th"] != "" {
			mode = "STATIC"
		}
		attributes = append(attributes, "POOL_ID", pool["pool"].id, "THRESHOLD_MODE", "SAI_BUFFER_PROFILE_THRESHOLD_MODE_"+mode)
		o.objects.refer(t.name(), pool)
	}
	o.objects.store(t, existing, "BUFFER_PROFILE", attributes)
	if xoff, lossless := t.row["xoff"]; lossless && o.asic.get(o.objects.byName[t.name()].id, "XOFF_TH") == xoff {
		o.applState.merge(applKey(t.table, t.key), t.row)
	}
	return done
}

// handleBufferBinding skips a binding that has not changed, even if an overlapping key has undone it since.
func (o *bufferOrch) handleBufferBinding(t task) outcome {
	p, first, last := o.ports.indexRange(t)
	if p == nil {
		return done
	}
	if t.table == applBufferQueue && p.locks(first, last) {
		return retry
	}
	targets, result := o.objects.resolve(t, map[string]string{"profile": applBufferProfile})
	if targets == nil {
		return result
	}
	if !t.deleted() && targets["profile"] == nil {
		return o.drop(t, "no profile")
	}
	earlier := o.objects.refer(t.name(), targets)
	if earlier["profile"] == targets["profile"] {
		return done
	}
	for i := first; i <= last; i++ {
		if t.table == applBufferPG {
			o.asic.bind(p.priorityGroups[i], "BUFFER_PROFILE", earlier["profile"], targets["profile"])
		} else {
			o.asic.bind(p.queues[i], "BUFFER_PROFILE_ID", earlier["profile"], targets["profile"])
		}
	}
	return done
}
