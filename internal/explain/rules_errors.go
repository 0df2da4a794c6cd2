package explain

import (
	"fmt"
	"time"

	"ucentral-agent/telemetry"
)

const (
	errorPolls  = 3
	errorWindow = time.Minute
	errorDelay  = 15 * time.Second // lets a new reading of the optic name the cause first

	// counterSkew is the share by which two counters of the same frames may differ, since they are read in turn.
	counterSkew = 0.001
)

// frameErrors is what a port's receive errors have been put down to.
type frameErrors struct {
	polled              time.Time
	balance             float64 // errors less frames of a wrong size, while that is within the skew
	oversize, undersize streak
}

// lostBySize returns how many frames the latest poll lost for their size. RFC 2819 calls any frame above 1518 bytes
// oversize, so a count that neither errors nor discards bear out may be of good frames.
func lostBySize(s *telemetry.Snapshot, port *telemetry.Port, stat telemetry.Stat) float64 {
	delta := func(stat telemetry.Stat) float64 {
		growth, _ := s.Delta(port.Object, stat)
		return float64(growth)
	}
	const slack = 1.1
	frames := delta(stat)
	if frames == 0 {
		return 0
	}
	borneOut := frames <= slack*(delta(telemetry.RxErrors)+delta(telemetry.RxDiscards))
	if borneOut || frames > slack*(delta(telemetry.RxUnicast)+delta(telemetry.RxNonUnicast)) {
		return frames
	}
	return 0
}

// checkErrors blames the neighbour for frames of a wrong size, and the link only for the errors that remain.
func checkErrors(x *examination, port *telemetry.Port, m *portMemory) {
	table, f := &x.Tables[telemetry.GroupPort], &m.frames
	long, short := lostBySize(x.Snapshot, port, telemetry.RxOversize), lostBySize(x.Snapshot, port, telemetry.RxUndersize)
	if long > 0 && f.oversize.extend(table) && !x.renewed(OversizeFrames, port.Name) {
		x.report(oversizeFrames(x, port))
	}
	if short > 0 && f.undersize.extend(table) && !x.renewed(UndersizeFrames, port.Name) {
		x.report(undersizeFrames(x, port))
	}
	if !f.polled.Equal(table.At) {
		f.polled = table.At
		bad, _ := x.Delta(port.Object, telemetry.RxErrors)
		lost, _ := x.Delta(port.Object, telemetry.FECUncorrectable)
		if corrupt := f.remain(float64(bad), long+short); (corrupt || lost > 0) && x.Link(port).Up() {
			m.errorPolls = appendBounded(m.errorPolls, table.At, errorPolls)
		}
	}
	// Every link makes some errors as it falls or trains, so they must come in several polls.
	if len(m.errorPolls) == errorPolls && x.At.Sub(m.errorPolls[0]) <= errorWindow && !x.renewed(LinkErrors, port.Name) {
		x.report(linkErrors(x, port, long+short > 0))
	}
}

// remain reports whether a poll has more errors than frames of a wrong size.
func (f *frameErrors) remain(errors, wrongSize float64) bool {
	if wrongSize == 0 {
		f.balance = 0
		return errors > 0
	}
	skew := counterSkew*wrongSize + 1
	f.balance = max(f.balance+errors-wrongSize, -2*skew)
	if f.balance <= skew {
		return false
	}
	f.balance = 0
	return true
}

func linkErrors(x *examination, port *telemetry.Port, someBySize bool) observation {
	o := x.onLink(port, LinkErrors)
	o.delay = errorDelay
	o.Summary = fmt.Sprintf("%s receives corrupt frames from %s", port.Name, x.farEnd(port))
	o.NextStep = fmt.Sprintf("Each lost frame makes RoCE resend: drain %s, then clean or replace its cable and optics.", port.Name)
	if total, ok := x.Value(port.Object, telemetry.RxErrors); ok {
		o.cite("%d receive errors in all", total)
	}
	if someBySize {
		long, _ := x.Value(port.Object, telemetry.RxOversize)
		short, _ := x.Value(port.Object, telemetry.RxUndersize)
		o.cite("%d frames were only of a wrong size, and are not held against the link", long+short)
	}
	if total, ok := x.Value(port.Object, telemetry.FECUncorrectable); ok {
		o.cite("%d uncorrectable FEC codewords in all", total)
	}
	o.cite("errors came in at least %d polls of the last minute", errorPolls)
	o.restOn(x.Snapshot, port, 0, telemetry.RxErrors)
	o.restOn(x.Snapshot, port, 0, telemetry.FECUncorrectable)
	return o
}

func oversizeFrames(x *examination, port *telemetry.Port) observation {
	o, mtu := x.about(port, OversizeFrames, Warning), "its MTU"
	if size := x.Link(port).MTU; size > 0 {
		mtu = fmt.Sprint("its MTU of ", size)
	}
	o.Summary = fmt.Sprintf("%s drops frames from %s that are over %s", port.Name, x.farEnd(port), mtu)
	o.NextStep = fmt.Sprintf("Lower the MTU of %s to that of %s, or raise the port's mtu.", x.farEnd(port), port.Name)
	citeRate(x.Snapshot, &o, port, telemetry.RxOversize, "oversize frames")
	return o
}

func undersizeFrames(x *examination, port *telemetry.Port) observation {
	o := x.about(port, UndersizeFrames, Warning)
	o.Summary = fmt.Sprintf("%s drops frames from %s that are under 64 bytes", port.Name, x.farEnd(port))
	o.NextStep = fmt.Sprintf("The frames arrive intact, so check that %s pads what it sends.", x.farEnd(port))
	citeRate(x.Snapshot, &o, port, telemetry.RxUndersize, "undersize frames")
	return o
}

// citeRate rests a finding on what a port receives.
func citeRate(s *telemetry.Snapshot, o *observation, port *telemetry.Port, stat telemetry.Stat, what string) {
	o.restOn(s, port, 0, stat)
	if rate := s.Rate(port.Object, stat); rate.Valid {
		o.cite("%s receives %.0f %s a second", port.Name, rate.Value, what)
	}
}
