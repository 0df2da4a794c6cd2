package collective

import (
	"bytes"
	"fmt"
)

// The chart's layout, in pixels. It has a panel with all links up, and one with an uplink down.
const (
	chartWidth, labelWidth, panelWidth, barSpan = 840, 180, 330, 270
	barHeight, rowHeight, gap                   = 13, 16, 10
)

// SVG draws each run as a bar.
func (r *Report) SVG() []byte {
	colours := map[string]string{ECMP: "#9aa0a6", Weighted: "#e69f00", Pinned: "#56b4e9", Placed: "#0072b2"}
	var body bytes.Buffer
	text := func(x, y int, style, words string) {
		fmt.Fprintf(&body, "<text x=\"%d\" y=\"%d\"%s>%s</text>\n", x, y, style, words)
	}
	const bold = ` font-weight="bold"`
	y := 3 * rowHeight
	text(gap, rowHeight+gap/2, bold, "Utilisation: the slowest flow's rate as a share of its ideal")
	text(labelWidth, y, bold, "All links up")
	text(labelWidth+panelWidth, y, bold, "One uplink down")
	for _, pattern := range r.Options.Patterns {
		y += gap
		text(gap, y+barHeight-2, "", pattern)
		for _, mode := range r.Options.Modes {
			if r.find(pattern, mode, false) == nil {
				continue
			}
			text(labelWidth-gap, y+barHeight-2, ` text-anchor="end"`, mode)
			for panel, down := range []bool{false, true} {
				if run := r.find(pattern, mode, down); run != nil {
					x, width := labelWidth+panel*panelWidth, int(barSpan*run.Utilisation)
					fmt.Fprintf(&body, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"%s\"/>\n", x, y, width, barHeight, colours[mode])
					text(x+width+gap/2, y+barHeight-2, "", fmt.Sprintf("%.1f%%", 100*run.Utilisation))
				}
			}
			y += rowHeight
		}
	}
	y += rowHeight + gap/2
	text(gap, y, ` fill="#5f6368"`, r.method())
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`, chartWidth, y+gap, body.Bytes())
}
