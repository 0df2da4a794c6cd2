package roce

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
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

// dynamicModel is buffermgrd's arithmetic for one switch.
type dynamicModel struct {
	facts *configdb.Facts
	stock *stock
	pool  pool
	asic  asic
}

func newDynamicModel(facts *configdb.Facts, stock *stock, pool pool) *dynamicModel {
	return &dynamicModel{facts: facts, stock: stock, pool: pool, asic: readASIC(facts)}
}

// sharesHeadroom reports whether xoff lies in a shared pool, and not in each group's own size.
func (m *dynamicModel) sharesHeadroom() bool {
	return m.pool.sharedHeadroom > 0 || m.oversubscription() > 0
}

func (m *dynamicModel) oversubscription() int64 {
	return number(m.stock.losslessDefaults["over_subscribe_ratio"])
}

// calculatedHeadroom returns the profile that buffermgrd gives a port.
func (m *dynamicModel) calculatedHeadroom(port *configdb.Port, metres int64) tableRow {
	const smallest = 64
	a, speed, mtu := m.asic, float64(port.Speed), float64(port.MTU)
	usualFrame, small := cmp.Or(figure(m.stock.trafficPattern["mtu"]), kib), min(figure(m.stock.trafficPattern["small_packet_percentage"]), 100)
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
	if m.sharesHeadroom() {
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
func (m *dynamicModel) demandOf(port *configdb.Port, e *entry) (d portDemand) {
	const egressMirror = 10 * kib
	size := func(profile string) int64 { return number(m.stock.bufferProfiles[profile]["size"]) }
	var ours queueSet
	if e != nil {
		ours = e.queues
		d.addLossless(m.calculatedHeadroom(port, e.lengths[port.Name]), int64(ours.count()))
	}
	for _, b := range m.stock.priorityGroups[port.Name] {
		name, groups := b.fields["profile"], int64((b.covers &^ ours).count())
		switch profile := m.stock.bufferProfiles[name]; {
		case !m.stock.hasHeadroom(name):
			d.lossy += groups * (size(name) + m.asic.lossyGroup(port))
		case e != nil && !b.covers.has(0): // set aside
		case name != "NULL" && profile["headroom_type"] != "dynamic":
			d.addLossless(tableRow{size: size(name), xon: number(profile["xon"]), xoff: number(profile["xoff"])}, groups)
		case m.stock.cableMetres(m.facts.DB, port.Name) > 0:
			d.addLossless(m.calculatedHeadroom(port, m.stock.cableMetres(m.facts.DB, port.Name)), groups)
		}
	}
	d.other = m.asic.lossyGroup(port) + egressMirror + m.queueBytes(port.Name, ours)
	for _, profile := range profileLists(m.facts.DB, port.Name) {
		d.other += size(profile)
	}
	return d
}

// profileLists returns the profiles that are bound to a port as a whole.
func profileLists(db configdb.DB, port string) (profiles []string) {
	for _, table := range []string{"BUFFER_PORT_INGRESS_PROFILE_LIST|", "BUFFER_PORT_EGRESS_PROFILE_LIST|"} {
		if list := db[table+port]; list != nil {
			profiles = slices.AppendSeq(profiles, strings.SplitSeq(cmp.Or(list["profile_list"], list["profile_list@"]), ","))
		}
	}
	return profiles
}

// queueBytes adds up the egress profiles of a port's queues, of which ours are to be lossless.
func (m *dynamicModel) queueBytes(port string, ours queueSet) (total int64) {
	rows, lossless := m.stock.bufferQueues[port], m.stock.losslessEgress(port)
	for _, queue := range span(0, lastQueue).members() {
		profile := profileAt(rows, queue)
		switch {
		case ours.has(queue) && lossless != "":
			profile = lossless
		case ours != 0 && profile == lossless && span(3, 4).has(queue): // no longer lossless
			profile = cmp.Or(profileAt(rows, 0), profile)
		}
		total += number(m.stock.bufferProfiles[profile]["size"])
	}
	return total
}

// budget works out the pool that headroom leaves, and refuses what does not fit.
func (m *dynamicModel) budget(section jsondoc.Value, selected map[string]*entry) Budget {
	const managementPool, privateHeadroom, leastSharedHeadroom = 256 * kib, 10 * kib, 640 * kib
	b := Budget{Memory: m.pool.memory, SharedHeadroom: m.pool.sharedHeadroom, ReservedElsewhere: managementPool, Estimated: true}
	over := map[*entry][]string{}
	var sharedXoff int64
	for _, port := range m.facts.Ports.All {
		if !port.Up || port.Speed <= 0 || port.Speed > maxSpeed { // buffermgrd reclaims the buffer of a port that is down
			continue
		}
		e := selected[port.Name]
		d := m.demandOf(port, e)
		b.ReservedElsewhere += d.lossy + d.other
		if e == nil {
			b.ReservedElsewhere += d.lossless
		} else {
			b.PriorityGroups, b.Headroom, b.Reserved = b.PriorityGroups+d.groups, b.Headroom+d.xoff, b.Reserved+d.lossless
		}
		if m.sharesHeadroom() && d.groups > 0 {
			b.ReservedElsewhere += privateHeadroom
			sharedXoff += d.sharedXoff - privateHeadroom
		}
		if e != nil && m.passesPortLimit(port, d) {
			over[e] = append(over[e], port.Name)
		}
	}
	if b.SharedHeadroom == 0 && m.oversubscription() > 0 {
		b.SharedHeadroom = cmp.Or(ceilDiv(max(sharedXoff, 0), m.oversubscription()), leastSharedHeadroom)
	}
	byPath := func(a, b *entry) int { return strings.Compare(a.at.Path(), b.at.Path()) }
	for _, e := range slices.SortedFunc(maps.Keys(over), byPath) {
		m.facts.Ports.Object(e.place("cable-length"), "%s: %s needs more headroom than the ASIC allows one port; use a shorter cable, a lower speed or one lossless queue",
			configdb.Brief(over[e]), lengthText(e.lengths[over[e][0]]))
	}
	b.Shared = m.losslessShare(b.Memory - b.committed())
	// Only the ASIC's own figure tells how much room there is beside a pool of a fixed size.
	measured := m.facts.State["BUFFER_MAX_PARAM_TABLE|global"]["mmu_size"] != ""
	if b.Shared <= 0 || b.committed() >= b.Memory || (measured && b.committed()+b.Shared > b.Memory) {
		m.facts.Ports.Object(section, "the lossless ports do not fit the buffer: %s; use shorter cables, fewer ports or one lossless queue", b)
	}
	return b
}

// losslessShare returns the size of the lossless pool, given the memory that nothing reserves.
func (m *dynamicModel) losslessShare(free int64) int64 {
	row, sizeless := m.facts.DB[losslessPoolKey], 0
	for _, key := range m.stock.pools {
		if pool := m.facts.DB[key]; pool["type"] != "egress" && pool["size"] == "" {
			sizeless++
		}
	}
	switch {
	case row["size"] != "":
		return sharedOf(row, m.facts)
	case row["percentage"] != "":
		return ceilDiv(free*min(number(row["percentage"]), 100), 100)
	case sizeless > 1:
		return ceilDiv(free, 2)
	}
	return free
}

// passesPortLimit reports whether buffermgrd would drop a port's headroom, with only a line in its log.
func (m *dynamicModel) passesPortLimit(port *configdb.Port, d portDemand) bool {
	limit := number(m.facts.State["BUFFER_MAX_PARAM_TABLE|"+port.Name]["max_headroom_size"])
	fixed := int64(4*kib + 20*kib) // the ASIC's own, and the egress mirror's
	if port.Lanes == 8 {
		fixed += 20 * kib
	}
	passesOwn := fixed+m.asic.lossyGroup(port)+d.lossy+d.lossless >= limit
	passesShared := m.sharesHeadroom() && m.asic.portSharedHeadroom > 0 && d.sharedXoff > m.asic.portSharedHeadroom
	return limit > 0 && (passesOwn || passesShared)
}

// templateFields are those of a profile that only gives buffermgrd a threshold. It must have an xon and an xoff:
// at boot buffermgrd passes every profile on, and orchagent aborts at an empty number.
func templateFields() configdb.Fields {
	return configdb.Fields{"pool": losslessPool, "headroom_type": "dynamic", "size": "0", "xon": "0", "xoff": "0"}
}

// retireTemplate makes such a profile a static one before it is deleted. buffermgrd would otherwise leave it in the ASIC, where it
// holds its pool for good. The size is there only to show that buffermgrd has read the row.
func retireTemplate(row configdb.Fields) configdb.Fields {
	if row["headroom_type"] != "dynamic" {
		return nil
	}
	return configdb.Fields{"headroom_type": "static", "xon": "0", "xoff": "0", "size": "1024"}
}

func isRetirement(c configdb.Change) bool {
	return c.Old["headroom_type"] == "dynamic" && c.New["headroom_type"] == "static"
}

// CorrectTemplate returns what a stored profile lacks in order to boot.
func CorrectTemplate(row configdb.Fields) configdb.Fields {
	if row["headroom_type"] != "dynamic" || (row["xon"] != "" && row["xoff"] != "") {
		return nil
	}
	return configdb.Fields{"xon": "0", "xoff": "0"}
}
