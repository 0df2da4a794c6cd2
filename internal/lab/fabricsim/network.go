package fabricsim

import (
	"cmp"

	"ucentral-agent/internal/fabric"
)

const defaultSpeed = 400_000 // Mb/s

// The two queues of a port.
const (
	lossless = iota
	lossy
)

// node is a switch or a server.
type node struct {
	name   string
	index  int // among the switches
	server bool
	ports  []*port
	silent bool
	// A hash that is polarised sends the share bias of all flows to favourite, wherever that is a choice.
	favourite *port
	bias      float64
}

// port is one end of a cable. Amounts are in what the fastest cable carries in a step.
type port struct {
	node  *node
	name  string
	far   *port
	mbps  int
	speed float64
	down  bool

	queues [2]queue
	// held is the lossless traffic that came in here and is still in the buffer.
	held float64
	// pausing is the share of this step for which the port pauses its neighbour.
	pausing float64

	// A NIC empties its buffer at the rate drain, unless it is stalled. One that is jammed pauses whatever its buffer holds.
	drain, buffer   float64
	stalled, jammed bool

	// damage and vanish are the shares of the frames sent from here that arrive broken, or not at all.
	damage, vanish float64
	// misqueued sends RoCE from the lossy queue.
	misqueued bool

	stormed bool
	// against counts the steps in a row that speak against the watchdog's present verdict.
	against int

	counters
}

// counters only ever grow, except for queued.
type counters struct {
	sent, sentLossy, marked float64
	received, damaged       float64
	dropped                 [2]float64
	paused, pausedOthers    float64
	queued                  float64
	flaps                   int
}

func (p *port) String() string { return p.node.name + " " + p.name }

func (p *port) place() Place { return Place{p.node.name, p.name} }

func (p *port) betweenSwitches() bool { return !p.node.server && !p.far.node.server }

// network is the cables and the routes over them.
type network struct {
	switches, servers []*node
	ports, nics       []*port
	fastest           int // Mb/s
	salt              uint64
	distances         map[*node][]int
}

func newNetwork(plan *fabric.Plan) *network {
	n := &network{distances: map[*node][]int{}}
	ends := map[fabric.End]*port{}
	add := func(device *fabric.Device, index int) *node {
		links := device.Links()
		added := &node{name: device.Name, index: index, server: device.Role == fabric.Server}
		ports := make([]port, len(links))
		for i, link := range links {
			p := &ports[i]
			*p = port{node: added, name: link.Near.Port, mbps: cmp.Or(link.Speed, defaultSpeed), far: ends[link.Far]}
			if p.far != nil {
				p.far.far = p
			}
			ends[link.Near] = p
			added.ports = append(added.ports, p)
			n.fastest = max(n.fastest, p.mbps)
		}
		n.ports = append(n.ports, added.ports...)
		return added
	}
	for i, device := range plan.Switches {
		n.switches = append(n.switches, add(device, i))
	}
	for _, device := range plan.Servers {
		server := add(device, -1)
		n.servers = append(n.servers, server)
		n.nics = append(n.nics, server.ports...)
	}
	for _, p := range n.ports {
		p.speed = float64(p.mbps) / float64(n.fastest)
		p.drain = p.speed
	}
	return n
}

// distancesTo counts each switch's hops to a leaf, from 1 for the leaf itself. It is 0 where there is no way.
func (n *network) distancesTo(leaf *node) []int {
	if known := n.distances[leaf]; known != nil {
		return known
	}
	hops := make([]int, len(n.switches))
	hops[leaf.index] = 1
	for next := []*node{leaf}; len(next) > 0; next = next[1:] {
		for _, p := range next[0].ports {
			if far := p.far.node; !far.server && !p.down && hops[far.index] == 0 {
				hops[far.index] = hops[next[0].index] + 1
				next = append(next, far)
			}
		}
	}
	n.distances[leaf] = hops
	return hops
}

func (n *network) reaches(from, to *port) bool {
	return !from.down && !to.down && n.distancesTo(to.far.node)[from.far.node.index] > 0
}

// route returns the ports that a flow between two NICs leaves by, or nil. The key stands for its addresses and UDP port.
func (n *network) route(from, to *port, key uint64) []*port {
	if !n.reaches(from, to) {
		return nil
	}
	hops := n.distancesTo(to.far.node)
	path := append(make([]*port, 0, 6), from)
	choices := make([]*port, 0, 64)
	for here := from.far.node; here != to.far.node; here = path[len(path)-1].far.node {
		choices = choices[:0]
		for _, p := range here.ports {
			if far := p.far.node; !far.server && !p.down && hops[far.index] == hops[here.index]-1 {
				choices = append(choices, p)
			}
		}
		path = append(path, here.choose(choices, mix(key^mix(n.salt+uint64(here.index)))))
	}
	return append(path, to.far)
}

func (s *node) choose(choices []*port, hash uint64) *port {
	for _, p := range choices {
		if p == s.favourite && float64(hash>>48)/(1<<16) < s.bias {
			return p
		}
	}
	return choices[hash%uint64(len(choices))]
}

// mix is the finaliser of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
