package fabricsim

import (
	"errors"
	"fmt"
	"slices"
)

// Kind is a kind of incident. Its value is the code that a diagnosis should give it.
type Kind string

// The kinds of incident.
const (
	Storm         Kind = "pfc-storm"
	SlowReceiver  Kind = "slow-receiver"
	Incast        Kind = "incast"
	Deadlock      Kind = "pfc-deadlock"
	Imbalance     Kind = "ecmp-imbalance"
	ECNCongestion Kind = "ecn-congestion"
	LossyQueue    Kind = "roce-in-lossy-queue"
	LinkDown      Kind = "link-down"
	LinkErrors    Kind = "link-errors"
	SilentLoss    Kind = "silent-loss"
	// UnseenSwitch is what a storm or an incast becomes when its switch is silent.
	UnseenSwitch Kind = "unseen-switch"
)

var (
	// Kinds lists what a scenario can ask for.
	Kinds = []Kind{Storm, SlowReceiver, Incast, Deadlock, Imbalance, ECNCongestion, LossyQueue, LinkDown, LinkErrors, SilentLoss}
	// Traceable lists the kinds that show on a neighbour when their own switch is silent.
	Traceable = []Kind{Storm, Incast, LinkDown, LinkErrors}

	// ErrNoPlace says that the fabric's shape or its traffic does not allow an incident.
	ErrNoPlace = errors.New("the fabric and its traffic have no place for it")
)

// incident is a cause that has been put into the model. Its first port is where it starts.
type incident struct {
	ports []*port
	story string
}

// saboteur finds a place for an incident, and has it begin at the onset.
type saboteur struct {
	*world
	load map[*port]float64
	// hidden says that the incident's switch will be silent.
	hidden bool
}

func (w *world) arrange(kind Kind, hidden bool) (Truth, error) {
	s := saboteur{w, w.offered(), hidden}
	begin := map[Kind]func() *incident{
		Storm: s.jamNIC, SlowReceiver: s.slowNIC, Incast: s.incast, Deadlock: s.bounce, Imbalance: s.polarise,
		ECNCongestion: s.converge, LossyQueue: s.misqueue, LinkDown: s.cut, LinkErrors: s.soil, SilentLoss: s.leak,
	}[kind]
	if begin == nil || hidden && !slices.Contains(Traceable, kind) {
		return Truth{}, fmt.Errorf("expected one of %v, or on a silent switch one of %v", Kinds, Traceable)
	}
	begun := begin()
	if begun == nil {
		return Truth{}, ErrNoPlace
	}
	truth := Truth{Kind: kind, Story: begun.story}
	for _, p := range begun.ports {
		if !p.node.server {
			w.involved[p.node] = true
			truth.Places = append(truth.Places, p.place())
		}
	}
	if !hidden {
		return truth, nil
	}
	root := begun.ports[0].node
	root.silent = true
	truth.Story += ", and " + root.name + " is silent"
	if kind == Storm || kind == Incast {
		truth.Kind, truth.Places = UnseenSwitch, []Place{{Switch: root.name}}
		for _, p := range root.ports {
			if p.betweenSwitches() {
				truth.Places = append(truth.Places, p.far.place())
			}
		}
	}
	return truth, nil
}

// busyPort picks a port that the jobs use, away from earlier incidents, or returns nil.
func (s saboteur) busyPort(suits func(*port) bool) *port {
	for _, p := range shuffled(s.dice, s.ports) {
		if s.load[p] > 0.2 && !s.involved[p.node] && !s.involved[p.far.node] && suits(p) {
			return p
		}
	}
	return nil
}

func toServer(p *port) bool { return p.far.node.server }

// seenFromAfar keeps an incident on a silent switch to the links that have a switch at the other end.
func (s saboteur) seenFromAfar(p *port) bool { return !s.hidden || p.betweenSwitches() }

func (s saboteur) jamNIC() *incident {
	p := s.busyPort(func(p *port) bool {
		fromAnotherLeaf := func(f *flow) bool { return f.to == p.far && f.from.far.node != p.node }
		return toServer(p) && (!s.hidden || slices.ContainsFunc(s.jobs, func(j *job) bool { return slices.ContainsFunc(j.flows, fromAnotherLeaf) }))
	})
	if p == nil {
		return nil
	}
	s.at(s.onset, func() { p.far.jammed = true })
	return &incident{[]*port{p}, fmt.Sprintf("the NIC on %s pauses without end", p)}
}

func (s saboteur) slowNIC() *incident {
	p := s.busyPort(toServer)
	if p == nil {
		return nil
	}
	share := s.between(0.15, 0.6) * s.load[p]
	s.at(s.onset, func() { p.far.drain = share * p.speed })
	return &incident{[]*port{p}, fmt.Sprintf("the NIC on %s takes only %.0f%% of its speed", p, 100*share)}
}

// incast has many senders, whose messages are too short for DCQCN to get a grip on.
func (s saboteur) incast() *incident {
	return s.manyToOne(s.from(8, 16), 1, s.from(6, 12))
}

// converge has a few senders of long transfers, which DCQCN can hold.
func (s saboteur) converge() *incident {
	return s.manyToOne(s.from(2, 4), queuePairs, 0)
}

func (s saboteur) manyToOne(count, flowsEach, message int) *incident {
	p := s.busyPort(toServer)
	if p == nil {
		return nil
	}
	senders := s.sendersTo(p.far, count)
	if len(senders) < count {
		return nil
	}
	for _, sender := range senders {
		for _, f := range s.connect(sender, p.far, flowsEach, 1) {
			f.message = message
			s.at(s.onset, f.sendForever)
		}
	}
	return &incident{[]*port{p}, fmt.Sprintf("%d NICs send to the one on %s", count, p)}
}

// bounce gives two leaves wrong routes, which go down to the other leaf and up again.
// That closes a cycle of buffers. Whether it locks is left to the traffic.
func (s saboteur) bounce() *incident {
	for _, first := range shuffled(s.dice, s.ports) {
		cycle := s.cycleFrom(first)
		if cycle == nil {
			continue
		}
		opposite := slices.Concat(cycle[2:], cycle[:2])
		there, back := s.detours(cycle), s.detours(opposite)
		if len(there) < 3 || len(back) < 3 {
			continue
		}
		message := s.from(6, 12)
		for _, path := range slices.Concat(there, back) {
			f := s.connect(path[0], path[len(path)-1].far, 1, 1)[0]
			f.detour, f.message = path, message
			s.lay(f)
			s.at(s.onset, f.sendForever)
		}
		ports := slices.Clone(cycle)
		for _, p := range cycle {
			ports = append(ports, p.far)
		}
		return &incident{ports, fmt.Sprint("wrong routes close the cycle ", cycle)}
	}
	return nil
}

// cycleFrom goes from a leaf up to a spine, down to another leaf, up to another spine and back, or returns nil.
func (s saboteur) cycleFrom(first *port) []*port {
	leaf := first.node
	if !first.betweenSwitches() || !slices.ContainsFunc(leaf.ports, toServer) || s.involved[leaf] {
		return nil
	}
	for _, second := range shuffled(s.dice, first.far.node.ports) {
		other := second.far.node
		if other == leaf || !slices.ContainsFunc(other.ports, toServer) || s.involved[other] {
			continue
		}
		for _, third := range shuffled(s.dice, other.ports) {
			for _, fourth := range third.far.node.ports {
				if third.betweenSwitches() && third.far.node != second.node && fourth.far.node == leaf {
					return []*port{first, second, third, fourth}
				}
			}
		}
	}
	return nil
}

// detours returns paths from NICs of a cycle's first leaf, over three of its links, to NICs of a third leaf.
func (s saboteur) detours(cycle []*port) [][]*port {
	var exits, paths [][]*port
	for _, down := range cycle[3].node.ports {
		for _, p := range down.far.node.ports {
			if toServer(p) && p.node != cycle[0].node && p.node != cycle[2].node {
				exits = append(exits, []*port{down, p})
			}
		}
	}
	exits = shuffled(s.dice, exits)
	for _, p := range cycle[0].node.ports {
		if toServer(p) && len(paths) < min(4, len(exits)) {
			paths = append(paths, slices.Concat([]*port{p.far}, cycle[:3], exits[len(paths)]))
		}
	}
	return paths
}

// polarise makes a leaf's hash favour one uplink, which is then offered at least one and a half times its speed.
func (s saboteur) polarise() *incident {
	bias := s.between(0.5, 0.9)
	p := s.busyPort(func(p *port) bool {
		if !p.betweenSwitches() || !slices.ContainsFunc(p.node.ports, toServer) {
			return false
		}
		return s.largestJobOn(p, bias) >= 1.5*p.speed
	})
	if p == nil {
		return nil
	}
	s.at(s.onset, func() {
		p.node.favourite, p.node.bias = p, bias
		s.reroute()
	})
	return &incident{[]*port{p, p.far}, fmt.Sprintf("the hash sends %.0f%% of the flows to %s", 100*bias, p)}
}

// largestJobOn returns the most that one job would offer a port which the hash favours.
func (s saboteur) largestJobOn(p *port, bias float64) (most float64) {
	favourite, before := p.node.favourite, p.node.bias
	p.node.favourite, p.node.bias = p, bias
	for _, j := range s.jobs {
		demand := 0.0
		for _, f := range j.flows {
			if f.from.far.node == p.node && slices.Contains(s.route(f.from, f.to, f.key), p) {
				demand += f.demand
			}
		}
		most = max(most, demand)
	}
	p.node.favourite, p.node.bias = favourite, before
	return most
}

// misqueue gives a port a wrong queue map. That does harm only when the queue overflows, so a bulk transfer shares it.
func (s saboteur) misqueue() *incident {
	p := s.busyPort(toServer)
	if p == nil {
		return nil
	}
	s.addTCP(p.far, min(1, s.between(1.1, 1.4)-s.load[p]), s.onset)
	s.at(s.onset, func() {
		p.misqueued = true
		s.reroute()
	})
	return &incident{[]*port{p}, fmt.Sprintf("%s sends RoCE from a lossy queue", p)}
}

func (s saboteur) cut() *incident {
	p := s.busyPort(s.seenFromAfar)
	if p == nil {
		return nil
	}
	s.at(s.onset, func() {
		for _, end := range []*port{p, p.far} {
			end.down = true
			end.flaps++
		}
		s.reroute()
	})
	return &incident{[]*port{p, p.far}, fmt.Sprintf("the cable from %s to %s is dead", p, p.far)}
}

// soil damages frames on their way to a switch. What a NIC receives damaged, no switch counts.
func (s saboteur) soil() *incident {
	p := s.busyPort(func(p *port) bool { return !toServer(p) && s.seenFromAfar(p) })
	if p == nil {
		return nil
	}
	share := s.magnitude(1e-5, 1e-2)
	s.at(s.onset, func() { p.damage = share })
	return &incident{[]*port{p, p.far}, fmt.Sprintf("%.1e of the frames from %s to %s are damaged", share, p, p.far)}
}

func (s saboteur) leak() *incident {
	p := s.busyPort((*port).betweenSwitches)
	if p == nil {
		return nil
	}
	share := s.magnitude(0.01, 0.5)
	s.at(s.onset, func() { p.vanish = share })
	return &incident{[]*port{p, p.far}, fmt.Sprintf("%.1f%% of the frames from %s to %s vanish", 100*share, p, p.far)}
}
