package placement

import (
	"math/rand/v2"
	"slices"
)

// Routes go by destination, so all that is sent to one NIC arrives in one plane. Where several leaves send to it, as in a tree,
// the problem is no edge colouring, and is NP-hard. The colouring of each NIC's largest flow is then the start of a local search.

const (
	// searchWork bounds that search, in loads looked at.
	searchWork, workPerTarget = 4_000_000, 50_000
	// temperature is the mean of the steps uphill that it takes. One flow of a tree too many is an excess of 1/16.
	temperature = 0.008
	// slack absorbs the rounding of shares that add up to a whole link.
	slack = 1e-6
)

// excess returns the square of what a link is asked to carry beyond its speed.
func (d *direction) excess(plane int) float64 {
	over := d.load[plane] - d.leaf.capacity
	if !d.leaf.usable[plane] { // the traffic is hashed onto links that others need
		over = d.load[plane]
	}
	if over < slack {
		return 0
	}
	return over * over
}

// add changes a link's load, and returns the change of its excess.
func (d *direction) add(plane int, share float64) float64 {
	before := d.excess(plane)
	d.load[plane] += share
	return d.excess(plane) - before
}

// load puts a target's traffic on its plane, or with a sign of -1 takes it off. It returns the change of the excess.
func (t *target) load(sign float64) (change float64) {
	for _, s := range t.sources {
		change += s.leaf.up.add(t.plane, sign*s.share) + t.leaf.down.add(t.plane, sign*s.share)
	}
	return change
}

func (t *target) moveTo(plane int) float64 {
	change := t.load(-1)
	t.plane = plane
	return change + t.load(1)
}

// exchange moves a target to a plane, and its partner, if any, to the one that it leaves.
type exchange struct {
	target, partner *target
	plane           int
}

// run returns the change of the excess, and the exchange that takes it back.
func (e exchange) run() (change float64, back exchange) {
	back = exchange{e.target, e.partner, e.target.plane}
	if e.partner != nil {
		change = e.partner.moveTo(back.plane)
	}
	return change + e.target.moveTo(e.plane), back
}

// spread lowers the excess by exchanging the planes of the job's targets. It is seeded, so a job is always placed alike.
// Two NICs of a leaf come to share a plane only as a last resort: that suits the flows that are known, and no others.
func spread(own []*target, excess float64) {
	excess = search(own, excess, false)
	search(own, excess, true)
}

// search returns the excess that is left. It also takes small steps uphill, which open the way to a gain, and undoes those after the last gain.
func search(own []*target, excess float64, mayShare bool) float64 {
	random := rand.New(rand.NewPCG(1, 1))
	least := excess
	var sinceLeast []exchange
	for work := 0; least > slack && work < min(searchWork, workPerTarget*len(own)); {
		t := own[random.IntN(len(own))]
		work += 1 + len(t.sources)
		if !t.overloads() && random.IntN(8) > 0 {
			continue
		}
		work += 4*len(t.sources) + len(t.leaf.targets)/4
		e, possible := t.exchangeWith(random, mayShare)
		if !possible {
			continue
		}
		change, back := e.run()
		if change > temperature*random.ExpFloat64() {
			back.run()
			continue
		}
		excess, sinceLeast = excess+change, append(sinceLeast, back)
		if excess < least-slack {
			least, sinceLeast = excess, sinceLeast[:0]
		}
	}
	for _, back := range slices.Backward(sinceLeast) {
		back.run()
	}
	return least
}

// overloads reports whether the target's traffic crosses a link that has too much.
func (t *target) overloads() bool {
	return slices.ContainsFunc(t.sources, func(s source) bool { return s.leaf.up.excess(t.plane)+t.leaf.down.excess(t.plane) > 0 })
}

// exchangeWith draws an exchange. Without mayShare, it leaves the leaf's NICs as evenly spread over its planes as they are.
func (t *target) exchangeWith(random *rand.Rand, mayShare bool) (e exchange, possible bool) {
	if len(t.leaf.planes) == 0 {
		return e, false
	}
	e = exchange{target: t, plane: t.leaf.planes[random.IntN(len(t.leaf.planes))]}
	here, there := 0, 0
	for _, other := range t.leaf.targets {
		switch other.plane {
		case t.plane:
			here++
		case e.plane:
			there++
			if !other.foreign && random.IntN(there) == 0 {
				e.partner = other
			}
		}
	}
	if (there < here || (mayShare && len(t.sources) > 0)) && (e.partner == nil || random.IntN(2) == 0) {
		e.partner = nil
		return e, e.plane != t.plane
	}
	return e, e.partner != nil
}
