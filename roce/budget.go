package roce

import (
	"fmt"

	"ucentral-agent/configdb"
)

// losslessPool is the name that both of SONiC's buffer managers hard-code.
const (
	losslessPool    = "ingress_lossless_pool"
	losslessPoolKey = "BUFFER_POOL|" + losslessPool
)

// sizeExcludesHeadroom is true of Spectrum, where a pool's size is what its shared headroom leaves (swss cfgmgr/buffer_pool_mellanox.lua).
func sizeExcludesHeadroom(facts *configdb.Facts) bool {
	return facts.Image.ASIC == "mellanox" || spectrumSeries.MatchString(facts.DB[configdb.Metadata]["platform"])
}

// sharedOf returns what congested priority groups compete for in a pool of a given size.
func sharedOf(row configdb.Fields, facts *configdb.Facts) int64 {
	if sizeExcludesHeadroom(facts) && !facts.KeepsFormerDefaults() {
		return number(row["size"])
	}
	return number(row["size"]) - max(0, number(row["xoff"]))
}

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
		return "none, since the document calculates no headroom"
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
	row := t.facts.DB[losslessPoolKey]
	t.loadPool()
	if t.dynamic {
		return true
	}
	t.pool.shared = sharedOf(row, t.facts)
	if t.pool.shared <= 0 {
		t.section.Invalid("BUFFER_POOL|%s (size %.20q, xoff %.20q) leaves no shared buffer to calculate thresholds from; %s", losslessPool, row["size"], row["xoff"], statePools)
	}
	return t.pool.shared > 0
}

func (t *translation) loadPool() {
	row := t.facts.DB[losslessPoolKey]
	var largest int64
	for _, key := range t.stock.pools {
		largest = max(largest, number(t.facts.DB[key]["size"]))
	}
	largest = max(largest, sharedOf(row, t.facts)+number(row["xoff"]))
	t.pool = pool{
		sharedHeadroom: max(0, number(row["xoff"])),
		memory:         max(largest, number(t.facts.State["BUFFER_MAX_PARAM_TABLE|global"]["mmu_size"])),
		static:         row["mode"] == "static",
	}
}

// checkBudget is for the traditional model, whose pools are fixed.
func (t *translation) checkBudget(groups []*group) Budget {
	b := Budget{
		Memory: t.pool.memory, Shared: t.pool.shared, SharedHeadroom: t.pool.sharedHeadroom,
		ReservedElsewhere: t.reservedElsewhere(),
	}
	for _, g := range groups {
		xoff, reserved := g.headroom.xoff, g.headroom.size
		senders := min(g.senders(), int64(len(t.selected)))
		count := int64(len(g.names) * g.queues.count())
		b.PriorityGroups, b.Headroom, b.Reserved = b.PriorityGroups+count, b.Headroom+count*xoff, b.Reserved+count*reserved
		switch {
		case xoff >= b.Memory:
			g.place("cable-length").Invalid("%s needs %d bytes of headroom for each priority group, and the whole buffer is %d", g, xoff, b.Memory)
		case b.SharedHeadroom > 0 && reserved < xoff && xoff <= b.SharedHeadroom && senders*xoff > b.SharedHeadroom: // Check finds a single xoff that is too large
			t.facts.Ports.Object(g.place("incast-level"), "%s: %s incast needs %d × %d bytes of headroom, and the shared headroom pool is %d, so bursts would be dropped; lower incast-level or cable-length",
				g, g.incast, senders, xoff, b.SharedHeadroom)
		}
		t.checkPortLimit(g, reserved*int64(g.queues.count()))
	}
	// Reservations lie outside the pool. Where the pool is all the memory that we know of, that room cannot be judged.
	// With a shared headroom pool they hold no headroom.
	outside := b.Memory - b.Shared
	if b.committed() >= b.Memory {
		t.section.Invalid("the lossless ports do not fit the buffer: %s; use shorter cables, fewer ports or one lossless queue", b)
	} else if b.SharedHeadroom == 0 && outside > 0 && b.Reserved+b.ReservedElsewhere > outside {
		t.facts.Ports.Object(t.section, "the reservations pass the %d bytes outside %s, so the buffer does not back them: %s; use shorter cables, fewer ports or one lossless queue",
			outside, losslessPool, b)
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
