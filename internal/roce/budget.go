package roce

import (
	"fmt"

	"ucentral-agent/internal/configdb"
)

// losslessPool is the name that both of SONiC's buffer managers hard-code.
const losslessPool = "ingress_lossless_pool"

// pool is the vendor's lossless ingress pool.
type pool struct {
	shared         int64 // B: what congested priority groups compete for
	sharedHeadroom int64
	memory         int64
	static         bool
}

// Budget is the switch's ingress buffer and what lossless traffic asks of it, in bytes.
type Budget struct {
	// Memory is the ASIC's buffer where STATE_DB tells it, and otherwise the largest pool.
	Memory int64 `json:"memory"`
	// Shared is what congested priority groups compete for.
	Shared int64 `json:"shared"`
	// SharedHeadroom is the pool that absorbs what arrives after a pause; without one each group reserves its own.
	SharedHeadroom int64 `json:"shared-headroom"`
	// PriorityGroups counts the document's lossless groups, Headroom sums their xoff, and Reserved their sizes.
	PriorityGroups int64 `json:"priority-groups"`
	Headroom       int64 `json:"headroom"`
	Reserved       int64 `json:"reserved"`
	// ReservedElsewhere is held by lossy groups and by ports in no entry.
	ReservedElsewhere int64 `json:"reserved-elsewhere"`
	// Estimated is set where buffermgrd calculates the real headroom.
	Estimated bool `json:"estimated,omitempty"`
}

func (b Budget) committed() int64 { return b.Reserved + b.ReservedElsewhere + b.SharedHeadroom }

func (b Budget) String() string {
	if b.PriorityGroups == 0 {
		return "no lossless ports"
	}
	text := fmt.Sprintf("%d of %d bytes committed: %d reserved by %d lossless priority groups, %d by others, %d of shared headroom; their xoff totals %d; the shared buffer is %d",
		b.committed(), b.Memory, b.Reserved, b.PriorityGroups, b.ReservedElsewhere, b.SharedHeadroom, b.Headroom, b.Shared)
	if b.Estimated {
		text += " (estimated: buffermgrd calculates headroom)"
	}
	return text
}

// readPool reports whether the switch has a pool to build on.
func (t *translation) readPool() bool {
	row, ok := t.facts.DB[configdb.Key("BUFFER_POOL", losslessPool)]
	if !ok {
		t.section.Invalid("this switch has no BUFFER_POOL|%s; load the platform's buffer configuration first (config qos reload)", losslessPool)
		return false
	}
	var largest int64
	for _, key := range t.stock.pools {
		largest = max(largest, number(t.facts.DB[key]["size"]))
	}
	t.pool = pool{
		sharedHeadroom: max(0, number(row["xoff"])),
		memory:         max(largest, number(t.facts.State["BUFFER_MAX_PARAM_TABLE|global"]["mmu_size"])),
		static:         row["mode"] == "static",
	}
	if t.dynamic {
		return true
	}
	t.pool.shared = number(row["size"]) - t.pool.sharedHeadroom
	if t.pool.shared <= 0 {
		t.section.Invalid("BUFFER_POOL|%s (size %.20q, xoff %.20q) leaves no shared buffer to calculate thresholds from", losslessPool, row["size"], row["xoff"])
	}
	return t.pool.shared > 0
}

// checkBudget is for the traditional model, whose pools are fixed.
func (t *translation) checkBudget(groups []*group) Budget {
	b := Budget{
		Memory: t.pool.memory, Shared: t.pool.shared, SharedHeadroom: t.pool.sharedHeadroom,
		ReservedElsewhere: t.reservedElsewhere(),
	}
	for _, g := range groups {
		xoff, reserved := g.headroom.xoff, g.headroom.size
		count := int64(len(g.names) * g.queues.count())
		b.PriorityGroups, b.Headroom, b.Reserved = b.PriorityGroups+count, b.Headroom+count*xoff, b.Reserved+count*reserved
		switch {
		case xoff >= b.Memory:
			g.place("cable-length").Invalid("%s needs %d bytes of headroom for each priority group, and the whole buffer is %d", g, xoff, b.Memory)
		case b.SharedHeadroom > 0 && g.senders()*xoff > b.SharedHeadroom:
			g.at.Warn("%s: %s incast needs %d × %d bytes of headroom, and the shared headroom pool is %d; bursts may be dropped", g, g.incast, g.senders(), xoff, b.SharedHeadroom)
		}
		t.checkPortLimit(g, reserved*int64(g.queues.count()))
	}
	// Reservations lie outside the pool. Where the pool is all the memory that we know of, that room cannot be judged.
	outside := b.Memory - b.Shared - b.SharedHeadroom
	if b.committed() >= b.Memory {
		t.section.Invalid("the lossless ports do not fit the buffer: %s; use shorter cables, fewer ports or one lossless queue", b)
	} else if outside > 0 && b.Reserved+b.ReservedElsewhere > outside {
		t.section.Warn("the reservations pass the %d bytes outside %s, so the buffer is oversubscribed: %s", outside, losslessPool, b)
	}
	return b
}

// checkPortLimit refuses what the ASIC would.
func (t *translation) checkPortLimit(g *group, reserved int64) {
	var over []string
	var limit int64
	for _, port := range g.names {
		if own := number(t.facts.State["BUFFER_MAX_PARAM_TABLE|"+port]["max_headroom_size"]); own > 0 && reserved > own {
			over, limit = append(over, port), max(limit, own)
		}
	}
	if over != nil {
		g.place("cable-length").Invalid("%s: %s reserves %d bytes of headroom on a port, and the ASIC allows %d", configdb.Brief(over), g, reserved, limit)
	}
}

func (t *translation) reservedElsewhere() (total int64) {
	for port, rows := range t.stock.priorityGroups {
		e := t.selected[port]
		for _, b := range rows {
			profile, kept := b.fields["profile"], b.covers
			if e != nil {
				kept &^= e.queues
			}
			size := number(t.stock.bufferProfiles[profile]["size"])
			if kept != 0 && size > 0 && (e == nil || b.covers.has(0) || !t.stock.hasHeadroom(profile)) {
				total += size * int64(kept.count())
			}
		}
	}
	return total
}
