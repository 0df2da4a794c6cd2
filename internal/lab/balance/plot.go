package balance

import (
	"bytes"
	"fmt"
	"slices"
)

// The plot's layout, in pixels.
const (
	plotWidth, labelWidth, barSpan = 720, 190, 440
	barHeight, rowHeight, gap      = 14, 18, 10
)

// SVG draws the median P95 of each trial as a bar, with a line over the range of its repeats.
func (r *Report) SVG() []byte {
	colours := map[string]string{ECMP: "#9aa0a6", Static: "#e69f00", Adaptive: "#0072b2"}
	patterns := slices.DeleteFunc(slices.Clone(r.Options.Patterns), func(pattern string) bool { return pattern == Long })
	var body bytes.Buffer
	text := func(x, y int, style, format string, args ...any) {
		fmt.Fprintf(&body, "<text x=\"%d\" y=\"%d\"%s>%s</text>\n", x, y, style, fmt.Sprintf(format, args...))
	}
	y := 0
	for _, pattern := range patterns {
		longest := 0.0
		for _, t := range r.Trials {
			s, _ := r.series(t.Scenario, t.Mode, pattern)
			_, most := s.spread()
			longest = max(longest, most)
		}
		x := func(seconds float64) int { return labelWidth + int(barSpan*seconds/longest) }
		y += 2 * rowHeight
		text(gap, y, ` font-weight="bold"`, "P95 flow completion time, %s (shorter is better)", pattern)
		for i, t := range r.Trials {
			if i == 0 || r.Trials[i-1].Scenario != t.Scenario {
				y += gap
				text(gap, y+barHeight-2, "", "%s", t.Scenario)
			}
			s, _ := r.series(t.Scenario, t.Mode, pattern)
			least, most := s.spread()
			text(labelWidth-gap, y+barHeight-2, ` text-anchor="end"`, "%s", t.Mode)
			fmt.Fprintf(&body, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"%s\"/>\n", labelWidth, y, x(s.P95)-labelWidth, barHeight, colours[t.Mode])
			fmt.Fprintf(&body, "<path d=\"M%d %dH%d\" stroke=\"#202124\"/>\n", x(least), y+barHeight/2, x(most))
			text(x(most)+gap/2, y+barHeight-2, "", "%.2f s", s.P95)
			y += rowHeight
		}
	}
	y += rowHeight + gap
	text(gap, y, ` fill="#5f6368"`, "Median and range of %d runs, %d Mb/s links. %s.", r.Options.Repeats, r.Options.Megabits, caveat)
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`, plotWidth, y+rowHeight, body.Bytes())
}
