package fabric

import (
	"bytes"
	"fmt"
	"html"
	"maps"
	"slices"
	"strings"

	"ucentral-agent/configdb"
)

// A row shows single devices up to fewDevices, and never more than mostBlocks boxes.
const (
	fewDevices = 16
	mostBlocks = 24
)

// The drawing's measures, in pixels.
const (
	margin      = 24
	lineHeight  = 15
	letterWidth = 7 // of the 11-pixel monospace font, with room to spare
	boxHeight   = 3*lineHeight + 10
	boxGap      = 10
	leafDrop    = 170 // from the spines
	serverDrop  = 70  // from the leaves
	leastWidth  = 860
	longestName = 24
)

// block is a box of the drawing: one device, or several that are cabled alike.
type block struct {
	devices []*Device
	x, y    int // of its top centre
	width   int
}

// gather groups devices that have the same key. If that leaves too many boxes, it joins neighbouring ones.
func gather(devices []*Device, key func(*Device) string) (blocks []*block, alike bool) {
	byKey := map[string]*block{}
	for _, d := range devices {
		k := key(d)
		if byKey[k] == nil {
			byKey[k] = &block{}
			blocks = append(blocks, byKey[k])
		}
		byKey[k].devices = append(byKey[k].devices, d)
	}
	if len(blocks) <= mostBlocks {
		return blocks, true
	}
	var joined []*block
	for run := range slices.Chunk(blocks, ceilDiv(len(blocks), fewDevices)) {
		joined = append(joined, &block{})
		for _, b := range run {
			joined[len(joined)-1].devices = append(joined[len(joined)-1].devices, b.devices...)
		}
	}
	return joined, false
}

// cabledTo returns a key that is equal for devices of one rail whose cables to a role lead to the same places.
func cabledTo(role string, place func(*Device) int) func(*Device) string {
	return func(d *Device) string {
		var places []int
		for _, peer := range d.peers(role) {
			places = append(places, place(peer))
		}
		slices.Sort(places)
		return fmt.Sprint(d.Rail, places)
	}
}

func (b *block) rail() int {
	first := b.devices[0]
	if first.Role != Leaf || slices.ContainsFunc(b.devices, func(d *Device) bool { return d.Rail != first.Rail }) {
		return noRail
	}
	return first.Rail
}

// colour is from Okabe and Ito's palette, which colour-blind readers can tell apart.
func (b *block) colour() string {
	if b.rail() == noRail {
		return "#666666"
	}
	return []string{"#000000", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#999933"}[b.rail()%8]
}

func (b *block) label() []string {
	short := func(name string) string {
		if len(name) > longestName {
			return "…" + name[len(name)-longestName+1:]
		}
		return name
	}
	first, rail := b.devices[0], ""
	if b.rail() != noRail {
		rail = fmt.Sprint("rail ", b.rail())
	}
	switch {
	case len(b.devices) > 1:
		return []string{Plural(len(b.devices), first.Role), short(first.Name) + " …", rail}
	case first.Role == Leaf:
		return []string{short(first.Name), rail, stated(first.Gateway.IsValid(), first.Gateway.String())}
	case first.Role != Server:
		return []string{short(first.Name), stated(first.ASN != 0, fmt.Sprint("AS ", first.ASN))}
	}
	return []string{short(first.Name)}
}

// panel is the drawing of three tiers, from top to bottom: those of one plane, or the super-spines and what is below them.
type panel struct {
	caption string
	rows    [3][]*block
	// roles has that of each row.
	roles [3]string
}

// topPanel shows the leaves by pod, since the planes' panels have them one by one.
func topPanel(p *Plan) panel {
	index, byPod := func(d *Device) int { return d.index }, func(d *Device) string { return d.Pod }
	superSpines, spines := p.withRole(SuperSpine), p.withRole(Spine)
	upperKey, lowerKey := cabledTo(Spine, index), func(d *Device) string { return d.Pod + cabledTo(SuperSpine, index)(d) }
	top := panel{caption: Plural(len(superSpines), SuperSpine) + " over " + Plural(len(podsOf(p)), "pod"), roles: [3]string{SuperSpine, Spine, Leaf}}
	top.rows[0], _ = gather(superSpines, upperKey)
	top.rows[1], _ = gather(spines, lowerKey)
	top.rows[2], _ = gather(p.withRole(Leaf), byPod)
	return top
}

func newPanel(plane plane) panel {
	index := func(d *Device) int { return d.index }
	leafKey, spineKey := cabledTo(Spine, index), cabledTo(Leaf, index)
	if name := func(d *Device) string { return d.Name }; len(plane.leaves) <= fewDevices && len(plane.spines) <= fewDevices {
		leafKey, spineKey = name, name
	}
	spines, spinesAlike := gather(plane.spines, spineKey)
	leaves, leavesAlike := gather(plane.leaves, leafKey)
	var servers []*Device
	leafBlock, seen := map[*Device]int{}, map[*Device]bool{}
	for i, b := range leaves {
		for _, leaf := range b.devices {
			leafBlock[leaf] = i + 1
			for _, server := range leaf.peers(Server) {
				if !seen[server] {
					seen[server], servers = true, append(servers, server)
				}
			}
		}
	}
	serverBlocks, serversAlike := gather(servers, cabledTo(Leaf, func(leaf *Device) int { return leafBlock[leaf] }))
	caption := fmt.Sprintf("%s, %s, %s", Plural(len(plane.spines), Spine), Plural(len(plane.leaves), Leaf), Plural(len(servers), Server))
	if plane.rail != noRail {
		caption = fmt.Sprintf("Rail %d: %s", plane.rail, caption)
	}
	if !spinesAlike || !leavesAlike || !serversAlike {
		caption += " (too varied for a box of each kind, so some boxes hold several kinds)"
	}
	return panel{caption, [3][]*block{spines, leaves, serverBlocks}, [3]string{Spine, Leaf, Server}}
}

// measure sizes the boxes, and returns the width of the widest row.
func (p panel) measure() (width int) {
	for _, row := range p.rows {
		letters := 0
		for _, b := range row {
			for _, line := range b.label() {
				letters = max(letters, len([]rune(line)))
			}
		}
		for _, b := range row {
			b.width = letters*letterWidth + 8
		}
		width = max(width, len(row)*(letters*letterWidth+8+boxGap))
	}
	return width
}

// Draw returns an SVG of the plan. Its size follows how many kinds of cabling there are, not how many switches.
func (p *Plan) Draw(summary Summary) []byte {
	var panels []panel
	width := leastWidth
	if summary.SuperSpines > 0 {
		panels = append(panels, topPanel(p))
	}
	for _, one := range podsOf(p) {
		for _, plane := range planesOf(one.spines, one.leaves) {
			drawn := newPanel(plane)
			drawn.caption = stated(one.name != "", "Pod "+one.name+". ") + drawn.caption
			panels = append(panels, drawn)
		}
	}
	for _, one := range panels {
		width = max(width, one.measure())
	}
	var body bytes.Buffer
	y := margin
	for line := range strings.SplitSeq(summary.String()+"\nA box of several devices holds those that are cabled alike. Point at a box or a line for details.", "\n") {
		writeText(&body, margin, y+12, `font-size="13"`, line)
		y += 20
	}
	for _, panel := range panels {
		y = panel.draw(&body, y+margin, width)
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="monospace" font-size="11">
<rect width="%[1]d" height="%[2]d" fill="white"/>
%[3]s</svg>
`, width+2*margin, y+margin, body.Bytes())
}

func writeText(out *bytes.Buffer, x, y int, attributes, text string) {
	fmt.Fprintf(out, "<text x=\"%d\" y=\"%d\" %s>%s</text>\n", x, y, attributes, html.EscapeString(text))
}

// draw returns the y of the panel's lower edge.
func (p panel) draw(out *bytes.Buffer, top, width int) int {
	writeText(out, margin, top+12, `font-size="15" font-weight="bold"`, p.caption)
	blockOf := map[*Device]*block{}
	y := top + 62
	for tier, row := range p.rows {
		for i, b := range row {
			b.x, b.y = margin+width*(2*i+1)/(2*len(row)), y
			for _, d := range b.devices {
				blockOf[d] = b
			}
		}
		y += boxHeight + []int{leafDrop, serverDrop, 0}[tier]
	}
	upper, lower := p.drawBundles(out, 0, blockOf), p.drawBundles(out, 2, blockOf)
	writeText(out, margin, top+32, `font-size="12"`, "Upper lines: "+upper+".")
	writeText(out, margin, top+48, `font-size="12"`, "Lower lines: "+lower+".")
	for _, b := range slices.Concat(p.rows[:]...) {
		b.draw(out)
	}
	return y
}

// drawBundles draws one line for all the cables between a box of the middle row and one of another, and says what the lines hold.
// A line that differs from most is dashed.
func (p panel) drawBundles(out *bytes.Buffer, row int, blockOf map[*Device]*block) string {
	leaves, others, role := p.rows[1], p.rows[row], p.roles[row]
	type line struct {
		leaf, other *block
		holds       string
	}
	var lines []line
	var usual tally[string]
	for _, b := range leaves {
		bundles := map[*block]map[int]int{} // cables by speed
		for _, leaf := range b.devices {
			for cable, peer := range leaf.peers(role) {
				if bundles[blockOf[peer]] == nil {
					bundles[blockOf[peer]] = map[int]int{}
				}
				bundles[blockOf[peer]][cable.Speed]++
			}
		}
		for _, other := range others {
			pairs, each := len(b.devices)*len(other.devices), "from each "+p.roles[1]+" to each "+role
			if row > 1 {
				pairs, each = len(other.devices), "to each "+role
			}
			var parts []string
			for _, speed := range slices.Sorted(maps.Keys(bundles[other])) {
				count, between := bundles[other][speed], "in all"
				if count%pairs == 0 {
					count, between = count/pairs, each
				}
				parts = append(parts, fmt.Sprint(Plural(count, "cable"), stated(speed != 0, " of "+gigabits(speed)), " ", between))
			}
			if len(parts) > 0 {
				lines = append(lines, line{b, other, strings.Join(parts, " and ")})
				usual.add(lines[len(lines)-1].holds)
			}
		}
	}
	for _, l := range lines {
		upper, lower, dashes := l.other, l.leaf, "none"
		if row > 1 {
			upper, lower = lower, upper
		}
		if l.holds != usual.commonest {
			dashes = "6 4"
		}
		fmt.Fprintf(out, `<line x1="%d" y1="%d" x2="%d" y2="%d" stroke="%s" stroke-width="1.5" stroke-opacity="0.6" stroke-dasharray="%s"><title>%s</title></line>`+"\n",
			upper.x, upper.y+boxHeight, lower.x, lower.y, l.leaf.colour(), dashes, l.holds)
	}
	switch len(usual.counts) {
	case 0:
		return "none"
	case 1:
		return usual.commonest
	}
	return usual.commonest + ", unless dashed"
}

func (b *block) draw(out *bytes.Buffer) {
	names := make([]string, len(b.devices))
	for i, d := range b.devices {
		names[i] = d.Name
	}
	fmt.Fprintf(out, `<g><title>%s</title><rect x="%d" y="%d" width="%d" height="%d" rx="5" fill="%s" fill-opacity="0.12" stroke="%[6]s"/>`+"\n",
		html.EscapeString(configdb.Brief(names)), b.x-b.width/2, b.y, b.width, boxHeight, b.colour())
	lines := slices.DeleteFunc(b.label(), func(line string) bool { return line == "" })
	for i, line := range lines {
		attributes := `text-anchor="middle"`
		if i == 0 {
			attributes += ` font-weight="bold"`
		}
		writeText(out, b.x, b.y+(boxHeight-len(lines)*lineHeight)/2+i*lineHeight+11, attributes, line)
	}
	out.WriteString("</g>\n")
}

// stated hides what the inventory leaves to the pools.
func stated(given bool, text string) string {
	if given {
		return text
	}
	return ""
}
