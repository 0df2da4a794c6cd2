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

func (s *swss) consumeBuffers() {
	s.state.set("BUFFER_MAX_PARAM_TABLE|global", "mmu_size", strconv.Itoa(image.BufferBytes))
	pools := s.handleObject(s.setPool)
	s.consume(applBufferPool, func(t task) outcome {
		result := pools(t)
		if pool := s.objects[t.name()]; pool != nil {
			s.counters.set("COUNTERS_BUFFER_POOL_NAME_MAP", t.key, pool.id)
		} else {
			s.counters.unset("COUNTERS_BUFFER_POOL_NAME_MAP", t.key)
		}
		return result
	})
	profiles := s.handleObject(s.setBufferProfile)
	s.consume(applBufferProfile, func(t task) outcome {
		result := profiles(t)
		if t.deleted() && result == done {
			s.applState.remove(applKey(t.table, t.key))
		}
		return result
	})
	s.consume(applBufferPG, s.handleBufferBinding)
	s.consume(applBufferQueue, s.handleBufferBinding)
}

// forward passes a row from buffermgrd to bufferorch. APPL_DB shows it whether or not bufferorch then succeeds.
func (s *swss) forward(table, key string, fields row) {
	if fields == nil {
		s.appl.remove(applKey(table, key))
	} else {
		s.appl.merge(applKey(table, key), fields)
	}
	s.enqueue(task{table: table, key: key, row: fields})
}

func (s *swss) forwardUnchanged(t task) outcome {
	s.forward(t.table+"_TABLE", t.key, t.row)
	return done
}

func (s *swss) setPool(t task, existing *object) outcome {
	if !s.numeric(t, "size", "xoff") {
		return done
	}
	attributes := copied(t.row, "size", "SIZE", "xoff", "XOFF_SIZE")
	if existing == nil {
		attributes = append(attributes, "TYPE", "SAI_BUFFER_POOL_TYPE_"+strings.ToUpper(t.row["type"]),
			"THRESHOLD_MODE", "SAI_BUFFER_POOL_THRESHOLD_MODE_"+strings.ToUpper(t.row["mode"]))
	} else {
		s.skipCreateOnly(t, existing, "type", "mode")
	}
	return s.store(t, existing, "BUFFER_POOL", attributes)
}

func (s *swss) skipCreateOnly(t task, existing *object, fields ...string) {
	for _, field := range fields {
		if value, has := t.row[field]; has && value != existing.created[field] {
			s.Notice(t.name(), "%s counts only at creation", field)
		}
	}
}

func (s *swss) setBufferProfile(t task, existing *object) outcome {
	if !s.numeric(t, "size", "xon", "xon_offset", "xoff", "dynamic_th", "static_th") {
		return done
	}
	pool, result := s.resolve(t, map[string]string{"pool": applBufferPool})
	if pool == nil {
		return result
	}
	attributes := copied(t.row, "size", "RESERVED_BUFFER_SIZE", "xon", "XON_TH", "xon_offset", "XON_OFFSET_TH", "xoff", "XOFF_TH",
		"dynamic_th", "SHARED_DYNAMIC_TH", "static_th", "SHARED_STATIC_TH")
	if t.row["packet_discard_action"] == "trim" {
		attributes = append(attributes, "PACKET_ADMISSION_FAIL_ACTION", "SAI_BUFFER_PROFILE_PACKET_ADMISSION_FAIL_ACTION_DROP_AND_TRIM")
	}
	if existing != nil {
		s.skipCreateOnly(t, existing, "pool")
	} else {
		if pool["pool"] == nil || t.row["size"] == "" {
			return s.drop(t, "the ASIC needs a pool and a size")
		}
		mode := "DYNAMIC"
		if t.row["static_th"] != "" {
			mode = "STATIC"
		}
		attributes = append(attributes, "POOL_ID", pool["pool"].id, "THRESHOLD_MODE", "SAI_BUFFER_PROFILE_THRESHOLD_MODE_"+mode)
		s.refer(t.name(), pool)
	}
	s.store(t, existing, "BUFFER_PROFILE", attributes)
	if xoff, lossless := t.row["xoff"]; lossless && s.asic.get(s.objects[t.name()].id, "XOFF_TH") == xoff {
		s.applState.merge(applKey(t.table, t.key), t.row)
	}
	return done
}

// handleBufferBinding skips a binding that has not changed, even if an overlapping key has undone it since.
func (s *swss) handleBufferBinding(t task) outcome {
	p, first, last := s.portRange(t)
	if p == nil {
		return done
	}
	if t.table == applBufferQueue && p.locks(first, last) {
		return retry
	}
	targets, result := s.resolve(t, map[string]string{"profile": applBufferProfile})
	if targets == nil {
		return result
	}
	if !t.deleted() && targets["profile"] == nil {
		return s.drop(t, "no profile")
	}
	earlier := s.refer(t.name(), targets)
	if earlier["profile"] == targets["profile"] {
		return done
	}
	for i := first; i <= last; i++ {
		if t.table == applBufferPG {
			s.bind(p.priorityGroups[i], "BUFFER_PROFILE", earlier["profile"], targets["profile"])
		} else {
			s.bind(p.queues[i], "BUFFER_PROFILE_ID", earlier["profile"], targets["profile"])
		}
	}
	return done
}
