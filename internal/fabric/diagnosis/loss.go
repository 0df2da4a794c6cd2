package diagnosis

import (
	"cmp"
	"slices"
)

const (
	// fewDrops a second are stray packets.
	fewDrops = 50
	// muchLossy, as a share of the speed, is more than management and routing ever send.
	muchLossy = 0.05
)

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
	// The traffic is gathered on its last hop, wherever it is dropped.
	slices.SortStableFunc(lossy, func(a, b *port) int {
		return cmp.Or(a.far.node.tier-b.far.node.tier, cmp.Compare(b.own.Lossy.Value, a.own.Lossy.Value))
	})
	f := q.add(LossyRoCE, lossy[0], "Heavy traffic to %s is in a lossy class: if it is RoCE, its DSCP or the port's map is wrong", lossy[0].far)
	f.at, q.lossy = lossy, f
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
