package roce

import (
	"fmt"
	"slices"
)

// Where a group's xoff comes from.
const (
	sourceBuffermgrd   = "buffermgrd"
	sourceTable        = "table"
	sourceInterpolated = "interpolated"
	sourceExtrapolated = "extrapolated"
	sourceRaised       = "raised"
	sourceFormula      = "formula"
)

// cellWaste is a 254-byte cell filled by a frame that takes 84 bytes on the wire.
const cellWaste = 3

// link is what headroom depends on.
type link struct {
	speed  int64 // Mb/s
	metres int64
	mtu    int64
}

// cableBytes is a cable's round trip at 198 m/µs.
func cableBytes(speed, metres int64) int64 { return ceilDiv(speed*metres, 792) }

// pauseQuanta is how long a peer may take to stop, in 64-byte quanta (IEEE 802.3 annex 31B, as in
// sonic-swss cfgmgr/buffer_headroom_mellanox.lua). Past 400G the time stays the same.
func pauseQuanta(speed int64) int64 {
	for _, step := range [][2]int64{{10, 67}, {25, 80}, {40, 118}, {50, 147}, {100, 394}, {200, 453}, {400, 905}} {
		if speed <= step[0]*1000 {
			return step[1]
		}
	}
	return ceilDiv(905*speed, 400_000)
}

// wireBytes is W: what can still arrive after the switch has decided to pause.
func (l link) wireBytes() int64 {
	const macAndPHY = 820
	return 2*l.mtu + cableBytes(l.speed, l.metres) + 64*pauseQuanta(l.speed) + macAndPHY
}

// headroom is the figures of a lossless buffer profile, and how they were found.
type headroom struct {
	tableRow
	source  string
	formula string
}

// Headroom returns the bytes that a lossless priority group must still hold after it has sent a pause, and how they were found.
// speed is in Mb/s. table is the text of the platform's pg_profile_lookup.ini, or "".
func Headroom(speed, metres, mtu int64, table string) (xoff int64, formula string) {
	h := headroomFor(link{speed, metres, mtu}, parseTable(table), false)
	return h.xoff, h.formula
}

// headroomFor prefers the platform's table, since no formula is safe on every ASIC.
func headroomFor(l link, table headroomTable, sharedPool bool) headroom {
	rows, wire := table.bySpeed[l.speed], l.wireBytes()
	if len(rows) == 0 {
		h := headroom{source: sourceFormula, formula: "the platform's table lacks this speed, so xoff = 3 × W and xon = 2 × MTU, rounded up to 1024 (unverified)"}
		h.xoff, h.xon, h.xonOffset = roundUp(cellWaste*wire), roundUp(2*l.mtu), -1
		h.size = h.xon
		if !sharedPool {
			h.size += h.xoff
		}
		return h
	}
	next := slices.IndexFunc(rows, func(row tableRow) bool { return row.metres >= l.metres })
	var row tableRow
	var h headroom
	switch {
	case next < 0:
		row = rows[len(rows)-1]
		h = headroom{row, sourceExtrapolated, "xoff = " + row.cite() + " + 3 × the further cable's round trip, rounded up to 1024"}
		h.xoff = roundUp(row.xoff + cellWaste*cableBytes(l.speed, l.metres-row.metres))
	case next == 0 || rows[next].metres == l.metres:
		row = rows[next]
		h = headroom{row, sourceTable, "xoff = " + row.cite()}
	default:
		row = rows[next]
		prior := rows[next-1]
		h = headroom{row, sourceInterpolated, "xoff is linear between " + prior.cite() + " and " + row.cite() + ", rounded up to 1024"}
		h.xoff = roundUp(ceilDiv(prior.xoff*(row.metres-l.metres)+row.xoff*(l.metres-prior.metres), row.metres-prior.metres))
	}
	if 2*h.xoff < wire { // some tables repeat a slower speed's figures
		h.formula += fmt.Sprintf("; %d is below W / 2, so it is raised to W", h.xoff)
		h.xoff, h.source = wire, sourceRaised
	}
	if row.size >= row.xon+row.xoff || (!sharedPool && row.size >= row.xoff) { // the size holds the headroom
		h.size += h.xoff - row.xoff
	}
	return h
}

func (r tableRow) cite() string {
	return fmt.Sprintf("%d (pg_profile_lookup.ini line %d, %dm)", r.xoff, r.line, r.metres)
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }
func roundUp(n int64) int64    { return ceilDiv(n, 1024) * 1024 }
func roundDown(n int64) int64  { return n / 1024 * 1024 }
