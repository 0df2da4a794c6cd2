package diagnosis

import (
	"math"
	"slices"

	"ucentral-agent/internal/api"
)

// The two ends of a sound link do not count quite the same. They poll at different moments, so a burst near a window's
// edge falls before it for one and after it for the other.
const (
	// lightLoad is the least share of its speed that a link's shortfall is measured against, since bursts come at full speed.
	lightLoad  = 0.3
	rocePacket = 4200 // bytes
	// A shortfall is a loss from leastLoss plus so many times the spread on the two switches' other links.
	leastLoss = 0.008
	spreads   = 1.25
)

// shortfall is the share of what was sent that did not arrive: by the latest rates, and then in each window, the latest first.
type shortfall [1 + api.CountWindows]float64

// lasting returns the share that goes on being lost. What an edge has moved is spare in the next window, and is not.
func (s shortfall) lasting() float64 {
	now, last, before := s[0], s[1], s[2]
	return min(1.5*last, 2*max(now, before), (last+before)/2, (last+before+s[3])/2)
}

// tally is one direction of a link between two switches that were seen.
type tally struct {
	port *port
	// sent and received are of the windows that both ends have counted, the latest first.
	sent, received []uint64
	// load and missing are shares of the speed, in the order of a shortfall.
	load, missing [1 + api.CountWindows]float64
	raw           shortfall
	// own leaves out what the other links between the same two switches share, which comes from the switches' timing.
	own shortfall
}

func count(p *port) *tally {
	if p.node.sample == nil || p.far.node.sample == nil {
		return nil
	}
	t, sent, received := &tally{port: p}, p.own.Sent, p.far.own.Received
	ahead := int(p.node.sample.WindowsEnd.Sub(p.far.node.sample.WindowsEnd) / api.CountWindow)
	for i, j := len(sent)-1-max(ahead, 0), len(received)-1-max(-ahead, 0); i >= 0 && j >= 0 && len(t.sent) < api.CountWindows; i, j = i-1, j-1 {
		t.sent, t.received = append(t.sent, sent[i]), append(t.received, received[j])
	}
	if len(t.sent) < 2 || slices.Max(t.sent) == 0 || p.own.Speed == 0 {
		return nil
	}
	atFullSpeed := float64(p.own.Speed) * 1e6 / 8 / rocePacket * api.CountWindow.Seconds()
	for i := range t.sent {
		t.compare(1+i, float64(t.sent[i])/atFullSpeed, float64(t.received[i])/atFullSpeed)
	}
	if out, in := p.own.Tx, p.far.own.Rx; out.Valid && in.Valid {
		t.compare(0, out.Value, in.Value)
	}
	return t
}

func (t *tally) compare(i int, out, in float64) { t.load[i], t.missing[i] = max(out, in), out-in }

// weigh sets raw and own. A link in the other direction has the same error of timing, with the other sign.
func (t *tally) weigh(parallel, opposite []*tally) {
	const doubt = 0.1 // a load with no error, so that links which are nearly idle say little
	for i, load := range t.load {
		theirLoad, theyMiss := doubt-load, -t.missing[i]
		for _, other := range parallel {
			theirLoad, theyMiss = theirLoad+other.load[i], theyMiss+other.missing[i]
		}
		for _, other := range opposite {
			theirLoad, theyMiss = theirLoad+other.load[i], theyMiss-other.missing[i]
		}
		whole := max(load, lightLoad)
		t.raw[i], t.own[i] = t.missing[i]/whole, (t.missing[i]-load*theyMiss/theirLoad)/whole
	}
}

// scatter sums up shortfalls, for their root mean square.
type scatter struct{ squares, windows float64 }

func (s scatter) with(t *tally, times float64) scatter {
	if t == nil {
		return s
	}
	for _, share := range t.own[1:] {
		s.squares += times * share * share
	}
	s.windows += times * float64(len(t.sent))
	return s
}

// chancesAmong raises the limit with the number of busy links, each of which is one more chance of a large error.
func chancesAmong(links int) float64 {
	const few = 32
	return 1 + 0.5*math.Log(max(float64(links)/few, 1))
}

func (q *inquiry) findSilentLoss() {
	var all []*tally
	tallies, between := map[*port]*tally{}, map[[2]*node][]*tally{}
	for p := range q.eachPort {
		explained := q.dead[p] != nil || p.own.Flaps+p.far.own.Flaps > 0 || p.far.own.Errors.AtLeast(manyErrors)
		if t := count(p); t != nil && !explained {
			pair := [2]*node{p.node, p.far.node}
			all, tallies[p], between[pair] = append(all, t), t, append(between[pair], t)
		}
	}
	scatters := map[*node]scatter{}
	for _, t := range all {
		near, far := t.port.node, t.port.far.node
		t.weigh(between[[2]*node{near, far}], between[[2]*node{far, near}])
		scatters[near], scatters[far] = scatters[near].with(t, 1), scatters[far].with(t, 1)
	}
	chances := chancesAmong(len(all))
	named := map[*port]*finding{}
	for _, t := range all {
		p := t.port
		near, far := scatters[p.node], scatters[p.far.node]
		others := scatter{near.squares + far.squares, near.windows + far.windows}.with(t, -2).with(tallies[p.far], -2)
		spread := math.Sqrt(max(others.squares, 0) / max(others.windows, 1))
		lost := min(t.own.lasting(), 2*t.raw.lasting())
		limit := chances * (leastLoss + spreads*spread)
		if lost < limit {
			continue
		}
		f := named[p.far]
		if f == nil {
			f = q.add(SilentLoss, p, "The link from %s to %s loses packets that neither end counts as lost", p, p.far)
			f.Next = remotely(p.node, "sudo ucentral-agent drain", p.name)
			named[p] = f
		}
		f.weight += lost
		f.doubtful = f.weight < 2*limit
		sent, received := float64(t.sent[0]+t.sent[1]), float64(t.received[0]+t.received[1])
		f.cite("in %s, %s sent %.0f packets and %s received %.0f: %s are missing", 2*api.CountWindow, p, sent, p.far, received, percent(1-received/sent))
		f.cite("on the two switches' other links, the counts differ by about %s", percent(spread))
	}
}
