package inspect

import (
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
)

// ClassMismatch says how the two ends of a link disagree on what is lossless, or returns "". code is pfc or dscp.
func (seen *Seen) ClassMismatch(l fabric.Link) (code, text string) {
	near, far := seen.Switches[l.Near.Device].Port(l.Near.Port), seen.Switches[l.Far.Device].Port(l.Far.Port)
	if near == nil || far == nil {
		return "", ""
	}
	ours, theirs := slices.Sorted(maps.Keys(near.Lossless)), slices.Sorted(maps.Keys(far.Lossless))
	if !slices.Equal(ours, theirs) {
		return "pfc", fmt.Sprintf("%s has PFC on %s, and %s on %s", l.Near, priorities(ours), l.Far, priorities(theirs))
	}
	for _, priority := range ours {
		a, b := l.Near, l.Far
		onlyOne := near.Lossless[priority] &^ far.Lossless[priority]
		if onlyOne == 0 {
			a, b, onlyOne = b, a, far.Lossless[priority]&^near.Lossless[priority]
		}
		if onlyOne != 0 {
			return "dscp", fmt.Sprintf("DSCP %s is lossless on priority %d at %s, but not at %s", DSCPs(onlyOne), priority, a, b)
		}
	}
	return "", ""
}

// LosslessDSCPs returns those of all of a port's priorities.
func LosslessDSCPs(port *api.PortSurvey) (all uint64) {
	for _, some := range port.Lossless {
		all |= some
	}
	return all
}

func priorities(numbers []int) string {
	if len(numbers) == 0 {
		return "no priority"
	}
	return "priority " + strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", " and ")
}

// DSCPs writes a set of them as ranges.
func DSCPs(set uint64) string {
	var runs []string
	for set != 0 {
		first := bits.TrailingZeros64(set)
		length := bits.TrailingZeros64(^(set >> first))
		set &^= (1<<length - 1) << first
		if length == 1 {
			runs = append(runs, fmt.Sprint(first))
		} else {
			runs = append(runs, fmt.Sprint(first, "-", first+length-1))
		}
	}
	return strings.Join(runs, ", ")
}
