package roce

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/internal/configdb"
)

// This file foresees what buffermgrd calculates in the dynamic model, so that a document which does not fit is refused
// beforehand. The arithmetic is that of sonic-swss's buffer_headroom, buffer_check_headroom and buffer_pool scripts for
// NVIDIA's ASICs, the only current ones with that model.

// ASICTablePrefix starts the STATE_DB row that has the ASIC's figures.
const ASICTablePrefix = "ASIC_TABLE|"

const kib = 1024

// asic is the figures that the scripts use. Sizes are bytes.
type asic struct {
	cell, pipeline, macAndPHY float64
	// tiled marks Spectrum-4 and later, which hold 120 ns of traffic more.
	tiled bool
	// portSharedHeadroom is the most that one port may take of the shared headroom pool, or 0.
	portSharedHeadroom int64
}

var spectrumSeries = regexp.MustCompile(`sn(\d)\d{3}`)

// readASIC goes by the platform's name where there is no STATE_DB to ask.
func readASIC(facts *configdb.Facts) asic {
	a := asic{cell: 144, pipeline: 19 * kib, macAndPHY: 0.8 * kib}
	if series := spectrumSeries.FindStringSubmatch(facts.DB[configdb.Metadata]["platform"]); series != nil && series[1] == "2" {
		a.cell = 96
	} else if series != nil && series[1] >= "5" {
		a.cell, a.tiled = 192, true
	}
	for key, row := range facts.State {
		if !strings.HasPrefix(key, ASICTablePrefix) || figure(row["cell_size"]) < 1 {
			continue
		}
		a = asic{cell: figure(row["cell_size"]), pipeline: figure(row["pipeline_latency"]) * kib, macAndPHY: figure(row["mac_phy_delay"]) * kib}
		a.tiled = strings.HasSuffix(key, "4") || strings.HasSuffix(key, "5")
		a.portSharedHeadroom = int64(a.cell) * (number(row["port_max_shp"]) + number(row["port_reserved_shp"]))
	}
	return a
}

// figure reads a small number that may have a fraction, and takes one that is absent or absurd for 0.
func figure(text string) float64 {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || !(n >= 0 && n < 1<<20) {
		return 0
	}
	return n
}

// lossyGroup is what the ASIC keeps for each lossy priority group, and for its own management group.
func (a asic) lossyGroup(port *configdb.Port) int64 {
	if port.Lanes == 8 {
		return int64(2*a.pipeline - kib)
	}
	return int64(a.pipeline)
}

// sharesHeadroom reports whether xoff lies in a shared pool, and not in each group's own size.
func (t *translation) sharesHeadroom() bool {
	return t.pool.sharedHeadroom > 0 || t.oversubscription() > 0
}

func (t *translation) oversubscription() int64 {
	return number(t.stock.losslessDefaults["over_subscribe_ratio"])
}

// calculatedHeadroom returns the profile that buffermgrd gives a port.
func (t *translation) calculatedHeadroom(port *configdb.Port, metres int64) tableRow {
	const smallest = 64
	a, speed, mtu := t.asic, float64(port.Speed), float64(port.MTU)
	usualFrame, small := cmp.Or(figure(t.stock.trafficPattern["mtu"]), kib), min(figure(t.stock.trafficPattern["small_packet_percentage"]), 100)
	worstCase := math.Ceil(2 * a.cell / (1 + a.cell))
	if a.cell > 2*smallest {
		worstCase = math.Ceil(a.cell / smallest)
	}
	smallByBytes := 100 * smallest / ((small*smallest + (100-small)*usualFrame) / 100)
	occupancy := (100 - smallByBytes + smallByBytes*worstCase) / 100

	inFlight := mtu + speed*float64(metres)/792 + a.macAndPHY + float64(64*pauseQuanta(min(int64(port.Speed), 400_000)))
	if a.tiled {
		inFlight += speed / 1000 * 15
	}
	h := tableRow{xoff: roundUp(int64(math.Ceil(usualFrame + inFlight*occupancy))), xon: roundUp(int64(a.pipeline))}
	extra := int64(0)
	if port.Lanes == 8 {
		h.xon, extra = roundUp(int64(2*a.pipeline)), int64(port.MTU)
	}
	h.size = roundUp(h.xon + h.xoff + extra)
	if t.sharesHeadroom() {
		h.size = h.xon
	}
	return h
}

// portDemand is what one port takes of the buffer.
type portDemand struct {
	// lossless and lossy are the sizes of its priority groups, and other those of its queues and of the ASIC's own needs.
	lossless, lossy, other int64
	xoff, sharedXoff       int64
	groups                 int64 // the lossless ones
}

func (d *portDemand) addLossless(h tableRow, groups int64) {
	d.groups += groups
	d.lossless += groups * h.size
	d.xoff += groups * h.xoff
	d.sharedXoff += groups * max(0, h.xon+h.xoff-h.size)
}

// demandOf adds up a port's bindings as they will be. e is its entry, or nil.
func (t *translation) demandOf(port *configdb.Port, e *entry) (d portDemand) {
	const egressMirror = 10 * kib
	size := func(profile string) int64 { return number(t.stock.bufferProfiles[profile]["size"]) }
	var ours queueSet
	if e != nil {
		ours = e.queues
		d.addLossless(t.calculatedHeadroom(port, e.metres), int64(ours.count()))
	}
	for _, b := range t.stock.priorityGroups[port.Name] {
		name, groups := b.fields["profile"], int64((b.covers &^ ours).count())
		switch profile := t.stock.bufferProfiles[name]; {
		case !t.stock.hasHeadroom(name):
			d.lossy += groups * (size(name) + t.asic.lossyGroup(port))
		case e != nil && !b.covers.has(0): // set aside
		case name != "NULL" && profile["headroom_type"] != "dynamic":
			d.addLossless(tableRow{size: size(name), xon: number(profile["xon"]), xoff: number(profile["xoff"])}, groups)
		case t.cableMetres(port.Name) > 0:
			d.addLossless(t.calculatedHeadroom(port, t.cableMetres(port.Name)), groups)
		}
	}
	d.other = t.asic.lossyGroup(port) + egressMirror + t.queueBytes(port.Name, ours)
	for _, table := range []string{"BUFFER_PORT_INGRESS_PROFILE_LIST|", "BUFFER_PORT_EGRESS_PROFILE_LIST|"} {
		list := t.facts.DB[table+port.Name]
		for profile := range strings.SplitSeq(cmp.Or(list["profile_list"], list["profile_list@"]), ",") {
			d.other += size(profile)
		}
	}
	return d
}

// queueBytes adds up the egress profiles of a port's queues, of which ours are to be lossless.
func (t *translation) queueBytes(port string, ours queueSet) (total int64) {
	rows, lossless := t.stock.bufferQueues[port], t.stock.losslessEgress(port)
	for _, queue := range span(0, lastQueue).members() {
		profile := profileAt(rows, queue)
		switch {
		case ours.has(queue) && lossless != "":
			profile = lossless
		case ours != 0 && profile == lossless && span(3, 4).has(queue): // no longer lossless
			profile = cmp.Or(profileAt(rows, 0), profile)
		}
		total += number(t.stock.bufferProfiles[profile]["size"])
	}
	return total
}

func (t *translation) cableMetres(port string) (metres int64) {
	for _, key := range t.stock.cableKeys {
		metres = cmp.Or(number(strings.TrimSuffix(t.facts.DB[key][port], "m")), metres)
	}
	return min(metres, 10*maxCableMetres)
}

// dynamicBudget works out the pool that headroom leaves, and refuses what does not fit.
func (t *translation) dynamicBudget() Budget {
	const managementPool, privateHeadroom, leastSharedHeadroom = 256 * kib, 10 * kib, 640 * kib
	b := Budget{Memory: t.pool.memory, SharedHeadroom: t.pool.sharedHeadroom, ReservedElsewhere: managementPool, Estimated: true}
	over := map[*entry][]string{}
	var sharedXoff int64
	for _, port := range t.facts.Ports.All {
		if !t.facts.Ports.WillBeUp(port) || port.Speed <= 0 || port.Speed > maxSpeed { // buffermgrd reclaims the buffer of a port that is down
			continue
		}
		e := t.selected[port.Name]
		d := t.demandOf(port, e)
		b.ReservedElsewhere += d.lossy + d.other
		if e == nil {
			b.ReservedElsewhere += d.lossless
		} else {
			b.PriorityGroups, b.Headroom, b.Reserved = b.PriorityGroups+d.groups, b.Headroom+d.xoff, b.Reserved+d.lossless
		}
		if t.sharesHeadroom() && d.groups > 0 {
			b.ReservedElsewhere += privateHeadroom
			sharedXoff += d.sharedXoff - privateHeadroom
		}
		if e != nil && t.passesPortLimit(port, d) {
			over[e] = append(over[e], port.Name)
		}
	}
	if b.SharedHeadroom == 0 && t.oversubscription() > 0 {
		b.SharedHeadroom = cmp.Or(ceilDiv(max(sharedXoff, 0), t.oversubscription()), leastSharedHeadroom)
	}
	byPath := func(a, b *entry) int { return strings.Compare(a.at.Path(), b.at.Path()) }
	for _, e := range slices.SortedFunc(maps.Keys(over), byPath) {
		t.facts.Ports.Object(e.place("cable-length"), "%s: %s needs more headroom than the ASIC allows one port; use a shorter cable, a lower speed or one lossless queue",
			configdb.Brief(over[e]), e.cableLength())
	}
	b.Shared = t.losslessShare(b.Memory - b.committed())
	if b.Shared <= 0 || b.committed()+b.Shared > b.Memory {
		t.facts.Ports.Object(t.section, "the lossless ports do not fit the buffer: %s; use shorter cables, fewer ports or one lossless queue", b)
	}
	return b
}

// losslessShare returns the size of the lossless pool, given the memory that nothing reserves.
func (t *translation) losslessShare(free int64) int64 {
	row, sizeless := t.facts.DB[configdb.Key("BUFFER_POOL", losslessPool)], 0
	for _, key := range t.stock.pools {
		if pool := t.facts.DB[key]; pool["type"] != "egress" && pool["size"] == "" {
			sizeless++
		}
	}
	switch {
	case row["size"] != "":
		return number(row["size"]) - t.pool.sharedHeadroom
	case row["percentage"] != "":
		return ceilDiv(free*min(number(row["percentage"]), 100), 100)
	case sizeless > 1:
		return ceilDiv(free, 2)
	}
	return free
}

// passesPortLimit reports whether buffermgrd would drop a port's headroom, with only a line in its log.
func (t *translation) passesPortLimit(port *configdb.Port, d portDemand) bool {
	limit := number(t.facts.State["BUFFER_MAX_PARAM_TABLE|"+port.Name]["max_headroom_size"])
	fixed := int64(4*kib + 20*kib) // the ASIC's own, and the egress mirror's
	if port.Lanes == 8 {
		fixed += 20 * kib
	}
	passesOwn := fixed+t.asic.lossyGroup(port)+d.lossy+d.lossless >= limit
	passesShared := t.sharesHeadroom() && t.asic.portSharedHeadroom > 0 && d.sharedXoff > t.asic.portSharedHeadroom
	return limit > 0 && (passesOwn || passesShared)
}

// templateFields are those of a profile that only gives buffermgrd a threshold. It must have an xon and an xoff:
// at boot buffermgrd passes every profile on, and orchagent aborts at an empty number.
func templateFields() configdb.Fields {
	return configdb.Fields{"pool": losslessPool, "headroom_type": "dynamic", "size": "0", "xon": "0", "xoff": "0"}
}

// CorrectTemplate returns what a stored profile lacks in order to boot.
func CorrectTemplate(row configdb.Fields) configdb.Fields {
	if row["headroom_type"] != "dynamic" || (row["xon"] != "" && row["xoff"] != "") {
		return nil
	}
	return configdb.Fields{"xon": "0", "xoff": "0"}
}
