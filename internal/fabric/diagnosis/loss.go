package diagnosis

import (
	"cmp"
	"slices"

	"ucentral-agent/internal/api"
)

const (
	// fewPackets in a window are too few to compare.
	fewPackets = 10_000
	// leastLoss is the smallest share of a link's packets that counts as lost, however exact the counts seem.
	leastLoss = 0.001
	// fewDrops a second are stray packets.
	fewDrops = 50
	// muchLossy, as a share of the speed, is more than management and routing ever send.
	muchLossy = 0.05
)

// tally is what one direction of a link carried in the windows that both ends have counted.
type tally struct {
	sent, received float64
	// least is the share that is missing in the best window.
	least   float64
	windows int
}

func (t tally) missing() float64 { return 1 - t.received/t.sent }

// count compares what p sent with what the far end received. It needs two windows, since packets that one end counts
// just before a window's edge and the other just after it are missing in one window and spare in the next.
func count(p *port) (t tally, ok bool) {
	if p.node.sample == nil || p.far.node.sample == nil {
		return t, false
	}
	sent, received := p.own.Sent, p.far.own.Received
	ahead := int(p.node.sample.WindowsEnd.Sub(p.far.node.sample.WindowsEnd) / api.CountWindow)
	t.least = 1
	for i, j := len(sent)-1-max(ahead, 0), len(received)-1-max(-ahead, 0); i >= 0 && j >= 0 && sent[i] >= fewPackets; i, j = i-1, j-1 {
		t.sent += float64(sent[i])
		t.received += float64(received[j])
		t.least = min(t.least, 1-float64(received[j])/float64(sent[i]))
		t.windows++
	}
	return t, t.windows >= 2
}

// countingError returns the share by which the counts of a sound link may differ, since clocks differ and polls fall
// between the windows' edges. No link makes packets, so the links that seem to do so show how large that is.
func (q *inquiry) countingError() float64 {
	var gains []float64
	for p := range q.eachPort {
		if t, ok := count(p); ok && t.missing() < 0 && q.dead[p] == nil {
			gains = append(gains, -t.missing())
		}
	}
	if len(gains) == 0 {
		return 0
	}
	slices.Sort(gains)
	return gains[len(gains)*99/100] // a few wrong cables must not hide every loss
}

func (q *inquiry) findSilentLoss() {
	const margin = 2
	limit := max(margin*q.countingError(), leastLoss)
	named := map[*port]*finding{}
	for p := range q.eachPort {
		t, ok := count(p)
		if !ok || t.missing() < limit || t.least < t.missing()/4 {
			continue
		}
		if q.dead[p] != nil || p.own.Flaps+p.far.own.Flaps > 0 || p.far.own.Errors.AtLeast(manyErrors) {
			continue
		}
		f := named[p.far]
		if f == nil {
			f = q.add(SilentLoss, p, "The link from %s to %s loses packets that neither end counts as lost", p, p.far)
			f.Next = remotely(p.node, "ucentral-agent drain", p.name)
			named[p] = f
		}
		f.weight += t.missing()
		f.cite("in %d s, %s sent %.0f packets and %s received %.0f: %s are missing",
			t.windows*int(api.CountWindow.Seconds()), p, t.sent, p.far, t.received, percent(t.missing()))
	}
}

// findLossyRoCE makes one finding of all ports, since the same packets show on every hop and servers share their settings.
func (q *inquiry) findLossyRoCE() {
	const mostly = 0.8
	var lossy []*port
	for p := range q.eachPort {
		share, drops := p.own.Lossy, p.own.LossyDrops
		dropping := drops.AtLeast(fewDrops) && !share.Below(muchLossy)
		if dropping || share.AtLeast(max(4*muchLossy, mostly*p.tx.Value)) {
			lossy = append(lossy, p)
		}
	}
	if len(lossy) == 0 {
		return
	}
	slices.SortStableFunc(lossy, func(a, b *port) int {
		return cmp.Or(cmp.Compare(b.own.LossyDrops.Value, a.own.LossyDrops.Value), cmp.Compare(b.own.Lossy.Value, a.own.Lossy.Value))
	})
	f := q.add(LossyRoCE, lossy[0], "Heavy traffic to %s is in a lossy class; if it is RoCE, its senders use the wrong DSCP", lossy[0].far)
	f.at = lossy
	f.Next = remotely(lossy[0].node, "ucentral-agent show roce")
	for _, p := range lossy {
		f.cite("%s sends %s of its speed from lossy queues, which drop %.0f packets a second", p, percent(p.own.Lossy.Value), p.own.LossyDrops.Value)
	}
}

// findLosslessDrops reports the switches whose drops no other finding accounts for. A watchdog drops on purpose.
func (q *inquiry) findLosslessDrops() {
	explained := map[*node]bool{}
	for _, f := range q.findings {
		for _, p := range slices.Concat(f.at, f.victims) {
			explained[p.node] = explained[p.node] || f.Code != LossyRoCE
		}
	}
	for _, s := range q.switches {
		var f *finding
		for _, p := range s.ports {
			if explained[s] || q.dead[p] != nil || !p.own.LosslessDrops.AtLeast(1) {
				continue
			}
			if f == nil {
				f = q.add(LosslessDrops, p, "%s drops lossless packets: PFC is not obeyed, or the headroom is too small", p)
				f.Next = "ucentral-fabric audit"
			} else {
				f.at = append(f.at, p)
			}
			f.weight += p.own.LosslessDrops.Value
			f.cite("%s drops %.0f lossless packets a second", p, p.own.LosslessDrops.Value)
		}
	}
}
