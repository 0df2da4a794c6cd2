package collect

import (
	"slices"

	"ucentral-agent/telemetry"
)

// leg is a port's place in its cage, counted in the ASIC's lanes.
type leg struct {
	first               int // the row of the cage's first port
	shared              bool
	offset, lanes, cage int
}

// legsOf groups the rows of PORT, which are in natural order, by their index, as xcvrd does.
func legsOf(ports []row) []leg {
	legs, cages := make([]leg, len(ports)), map[string][]int{}
	for i, r := range ports {
		legs[i] = leg{first: i, lanes: max(len(r.list("lanes")), 1)}
		if index := r.text("index"); index != "" {
			cages[index] = append(cages[index], i)
		}
	}
	for _, rows := range cages {
		alike := !slices.ContainsFunc(rows, func(i int) bool { return legs[i].lanes != legs[rows[0]].lanes })
		next := 0
		for _, i := range rows {
			l := &legs[i]
			l.first, l.shared, l.offset = rows[0], len(rows) > 1, next
			// The subport also places a leg whose neighbours have no row.
			if subport := ports[i].whole("subport"); alike && subport > 0 && subport <= opticLanes {
				l.offset = (subport - 1) * l.lanes
			}
			next = max(next, l.offset+l.lanes)
		}
		for _, i := range rows {
			legs[i].cage = next
		}
	}
	return legs
}

// own picks the port's lanes out of the module's. The module's application has so many media lanes for so many
// host lanes, each 0 if it does not say (xcvrd, get_cmis_media_lanes_mask).
func (l leg) own(lanes []telemetry.OpticLane, host, media int) []telemetry.OpticLane {
	if len(lanes) == 0 || !l.shared && l.offset == 0 {
		return lanes
	}
	if host == 0 && media*l.cage <= opticLanes*l.lanes {
		host = l.lanes
	}
	if media == 0 {
		for media = 1; media < lanes[len(lanes)-1].Number; {
			media *= 2
		}
		host = 0
	}
	if host == 0 {
		host = l.cage
	}
	from := l.offset * media / host
	to := from + max(l.lanes*media/host, 1)
	return slices.DeleteFunc(lanes, func(lane telemetry.OpticLane) bool { return lane.Number <= from || lane.Number > to })
}
