package diagnosis

import (
	"strings"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/telemetry"
)

// network is the plan with the picture's figures laid on it.
type network struct {
	switches []*node
	nodes    map[*fabric.Device]*node
}

// node is a switch or a server.
type node struct {
	*fabric.Device
	tier  int
	ports []*port
	// sample is nil for a server and for an unseen switch.
	sample *api.Sample
}

func (n *node) isServer() bool { return n.tier == 0 }

func (n *node) unseen() bool { return !n.isServer() && n.sample == nil }

// port is one end of a cable, and the traffic that leaves by it.
type port struct {
	node *node
	name string // the plan's
	far  *port
	// own is what its switch reports of it. It is empty, and never nil, where there is no report.
	own *api.PortSample

	// These come from the far end where the port itself gives none. That is all that is known of a NIC or an unseen switch.
	tx, paused telemetry.Gauge
}

func newNetwork(plan *fabric.Plan, picture *Picture) *network {
	n := &network{nodes: make(map[*fabric.Device]*node, len(plan.Switches)+len(plan.Servers))}
	for _, d := range plan.Servers {
		n.nodes[d] = &node{Device: d}
	}
	for _, d := range plan.Switches {
		s := &node{Device: d, tier: d.Tier()}
		if picture.WhyUnseen(d) == "" {
			s.sample = picture.Samples[d]
		}
		n.nodes[d] = s
		n.switches = append(n.switches, s)
	}
	unreported := &api.PortSample{}
	laid := make(map[*fabric.Cable]*port, len(plan.Cables)) // the end that waits for its switch's turn
	for _, s := range n.switches {
		reported := portsByName(s.sample)
		for _, link := range s.Links() {
			p := laid[link.Cable]
			if p == nil {
				p = &port{node: s, name: link.Near.Port, own: unreported}
				p.far = &port{node: n.nodes[link.Far.Device], name: link.Far.Port, own: unreported, far: p}
				laid[link.Cable] = p.far
			}
			if own := reported[strings.ToLower(p.name)]; own != nil {
				p.own = own
			}
			s.ports = append(s.ports, p)
			if server := p.far.node; server.isServer() {
				server.ports = append(server.ports, p.far)
			}
		}
	}
	for _, device := range n.nodes {
		for _, p := range device.ports {
			p.measure()
		}
	}
	return n
}

// portsByName also finds a port by its alias. Where one port's alias is another's name, the name counts, as it does in a document.
func portsByName(sample *api.Sample) map[string]*api.PortSample {
	if sample == nil {
		return nil
	}
	ports := make(map[string]*api.PortSample, 2*len(sample.Ports))
	for i := range sample.Ports {
		ports[strings.ToLower(sample.Ports[i].Alias)] = &sample.Ports[i]
	}
	for i := range sample.Ports {
		ports[strings.ToLower(sample.Ports[i].Name)] = &sample.Ports[i]
	}
	return ports
}

func (p *port) measure() {
	p.tx = either(p.own.Tx, p.far.own.Rx)
	p.paused = either(p.own.Paused, p.far.own.Pausing)
	// A share that comes from counting PFC frames is only an upper bound. So the lower of the two ends' is nearer the truth,
	// and a port is not paused while it sends.
	if p.far.own.Pausing.Below(p.paused.Value) && together(p.node.sample, p.far.node.sample) {
		p.paused = p.far.own.Pausing
	}
	sending := max(p.tx.Value-p.own.Lossy.Value, 0)
	p.paused.Value = max(min(p.paused.Value, 1-sending), 0)
}

// together reports whether two samples are mostly of the same seconds.
func together(a, b *api.Sample) bool { return a.Time.Sub(b.Time).Abs() < api.SampleSpan/2 }

func either(first, second telemetry.Gauge) telemetry.Gauge {
	if first.Valid {
		return first
	}
	return second
}

// eachPort visits the ports of all switches, in the order of the plan.
func (n *network) eachPort(yield func(*port) bool) {
	for _, s := range n.switches {
		for _, p := range s.ports {
			if !yield(p) {
				return
			}
		}
	}
}

func (p *port) String() string { return p.node.Name + " " + p.name }

func (p *port) rises() bool { return p.far.node.tier > p.node.tier }

// down reports whether either end says that the link carries nothing.
func (p *port) down() bool {
	isDown := func(state string) bool { return state == api.PortDown || state == api.PortShut }
	return isDown(p.own.State) || isDown(p.far.own.State)
}

// onSwitch returns the port, or for a NIC the port that it is cabled to.
func (p *port) onSwitch() *port {
	if p.node.isServer() {
		return p.far
	}
	return p
}

func (p *port) place() Place {
	p = p.onSwitch()
	return Place{Switch: p.node.Name, Port: p.name, Peer: p.far.node.Name, PeerPort: p.far.name}
}

// leadsTo reports whether what is sent on p may leave the far switch by next. Routes go up and then down, and never back.
func (p *port) leadsTo(next *port) bool {
	return next != p.far && (p.rises() || !next.rises()) && (next.far.node != p.node || p.node.isServer())
}

// siblings returns the ports over which ECMP spreads the port's traffic, itself among them.
func (p *port) siblings() []*port {
	if p.far.node.isServer() {
		return []*port{p}
	}
	var all []*port
	for _, other := range p.node.ports {
		samePod := p.node.Role == fabric.SuperSpine && other.far.node.Pod == p.far.node.Pod
		if other.far.node == p.far.node || p.rises() && other.rises() || samePod {
			all = append(all, other)
		}
	}
	return all
}
