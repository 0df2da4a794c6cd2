package diagnosis

import (
	"cmp"
	"fmt"
	"slices"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
)

// maxEvidence keeps a cause readable when hundreds of ports take part.
const maxEvidence = 8

// finding is a cause while it is being worked out.
type finding struct {
	Cause
	// at are the ports that have the fault. The first is the cause's place.
	at      []*port
	victims []*port
	// weight orders findings of one code that have as many victims.
	weight float64
	// doubtful marks evidence that is near the error of its measurement.
	doubtful bool
}

func (f *finding) cite(format string, args ...any) {
	if len(f.Evidence) < maxEvidence {
		f.Evidence = append(f.Evidence, fmt.Sprintf(format, args...))
	}
}

// inquiry is one diagnosis under way.
type inquiry struct {
	*network
	picture  *Picture
	pinned   bool
	findings []*finding
	// dead has the finding of each end of a link that is down.
	dead map[*port]*finding
	// lossy is the one finding of traffic in a lossy class, or nil.
	lossy *finding
}

func (q *inquiry) add(code Code, at *port, summary string, args ...any) *finding {
	f := &finding{Cause: Cause{Code: code, Summary: fmt.Sprintf(summary, args...)}, at: []*port{at}}
	q.findings = append(q.findings, f)
	return f
}

// Diagnose finds the causes of trouble. With the servers of a job, it reports only what bears on the paths between them.
func Diagnose(plan *fabric.Plan, picture *Picture, job []*fabric.Device) Report {
	q := inquire(plan, picture)
	if len(job) == 0 {
		return q.report(func(*port) bool { return true })
	}
	paths := q.pathsOfJob(job)
	return q.report(func(p *port) bool { return paths[p] })
}

func inquire(plan *fabric.Plan, picture *Picture) *inquiry {
	q := &inquiry{network: newNetwork(plan, picture), picture: picture, pinned: plan.Pinned, dead: map[*port]*finding{}}
	q.findDeadLinks()
	q.findDirtyLinks()
	q.findSilentLoss()
	q.findLossyRoCE()
	q.followPauses()
	q.findLosslessDrops()
	return q
}

// report keeps the findings that lie on a wanted port, or have a victim there.
func (q *inquiry) report(wanted func(*port) bool) Report {
	report := Report{Time: q.picture.Time, Causes: []Cause{}, Unseen: []Unseen{}}
	var kept []*finding
	for _, f := range q.findings {
		f.victims = slices.DeleteFunc(f.victims, func(p *port) bool { return !wanted(p) })
		if len(f.victims) > 0 || slices.ContainsFunc(f.at, wanted) {
			kept = append(kept, f)
		}
	}
	slices.SortStableFunc(kept, likelier)
	for _, f := range kept {
		report.Causes = append(report.Causes, f.cause())
	}
	for _, s := range q.switches {
		switch {
		case len(s.ports) > 0 && !slices.ContainsFunc(s.ports, wanted):
		case s.unseen():
			report.Unseen = append(report.Unseen, Unseen{s.Name, q.picture.WhyUnseen(s.Device)})
		default:
			report.Gaps = append(report.Gaps, gapsOf(s, wanted)...)
		}
	}
	return report
}

func (f *finding) cause() Cause {
	cause := f.Cause
	cause.Place = f.at[0].place()
	cause.Victims = make([]Place, 0, len(f.victims))
	listed := map[*port]bool{f.at[0].onSwitch(): true}
	for _, p := range f.victims {
		if !listed[p.onSwitch()] {
			listed[p.onSwitch()] = true
			cause.Victims = append(cause.Victims, p.place())
		}
	}
	return cause
}

// harm lists the codes from those that stop traffic, through those that lose it, to those that only slow it.
var harm = []Code{Deadlock, Storm, SlowReceiver, LinkDown, LinkErrors, SilentLoss, UnseenSwitch, LossyRoCE, LosslessDrops, Incast, Imbalance, ECNOnly}

// likelier puts first what stops traffic, and then what holds up the most ports. What is doubtful comes last.
func likelier(a, b *finding) int {
	switch {
	case a.doubtful == b.doubtful:
	case a.doubtful:
		return 1
	default:
		return -1
	}
	stop := slices.Index(harm, Storm)
	harmOfA, harmOfB := slices.Index(harm, a.Code), slices.Index(harm, b.Code)
	return cmp.Or(
		cmp.Compare(min(harmOfA, stop+1), min(harmOfB, stop+1)),
		cmp.Compare(len(b.victims), len(a.victims)),
		cmp.Compare(harmOfA, harmOfB),
		cmp.Compare(b.weight, a.weight),
	)
}

// gapsOf names the planned ports of which a switch that was seen says nothing.
func gapsOf(s *node, wanted func(*port) bool) []Unseen {
	var blind []*port
	for _, p := range s.ports {
		measured := p.own.State == api.PortUp && p.own.Tx.Valid
		if !measured && !p.down() && wanted(p) {
			blind = append(blind, p)
		}
	}
	if len(blind) == 0 {
		return nil
	}
	return []Unseen{{s.Name, "it gives no figures for " + portNames(blind)}}
}
