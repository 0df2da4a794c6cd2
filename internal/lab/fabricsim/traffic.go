package fabricsim

import (
	"math"
	"slices"
	"time"
)

const (
	// queuePairs is the number of flows between two NICs. Each is hashed by itself.
	queuePairs    = 4
	maxJobServers = 64
	// maxHealthyLoad is the most that the jobs together may offer a link. More would be an incident of its own.
	maxHealthyLoad = 1.1
)

// flow is one queue pair, or one TCP connection.
type flow struct {
	from, to *port
	key      uint64
	class    int
	// detour is a path that the flow takes in place of the routed one.
	detour []*port
	hops   []hop
	// The flow sends at rate, and would send at demand, until nothing is left.
	demand, rate, left float64
	// message is the length of a message in steps, if each begins at the full rate.
	message int
	// moving says that some of it is in a queue.
	moving bool
}

// hop is a flow's part of one queue.
type hop struct {
	port    *port
	queue   *queue
	backlog float64
	// ingress is the port that PFC holds it against, or nil.
	ingress *port
}

// job computes and communicates in turns. It goes on only when its slowest flow has finished.
type job struct {
	flows                []*flow
	compute, communicate int // steps, when nothing holds it up
	wait                 int
}

//go:norace
func (j *job) advance() {
	for _, f := range j.flows {
		if f.left > 0 {
			return
		}
	}
	j.wait--
	if j.wait > 0 {
		return
	}
	j.wait = j.compute
	for _, f := range j.flows {
		f.send(f.demand * float64(j.communicate))
	}
}

func (f *flow) send(amount float64) { f.left, f.rate = amount, f.demand }

func (f *flow) sendForever() { f.send(math.Inf(1)) }

// connect makes some idle flows that share a part of the sender's speed.
func (w *world) connect(from, to *port, count int, share float64) []*flow {
	flows := make([]*flow, count)
	for i := range flows {
		flows[i] = &flow{from: from, to: to, key: w.Uint64(), demand: share * min(from.speed, to.speed) / float64(count)}
		w.lay(flows[i])
	}
	w.flows = append(w.flows, flows...)
	return flows
}

// lay puts a flow on its path. What it had in the queues of an earlier path is lost.
func (w *world) lay(f *flow) {
	path := f.detour
	if path == nil {
		path = w.route(f.from, f.to, f.key)
	}
	hops := make([]hop, len(path))
	for i, p := range path {
		class := f.class
		if p.misqueued {
			class = lossy
		}
		hops[i] = hop{port: p, queue: &p.queues[class]}
		if i > 0 && class == lossless {
			hops[i].ingress = path[i-1].far
		}
		if i < len(f.hops) && f.hops[i].queue == hops[i].queue {
			hops[i].backlog = f.hops[i].backlog
		}
	}
	f.hops = hops
}

func (w *world) reroute() {
	clear(w.distances)
	for _, f := range w.flows {
		w.lay(f)
	}
}

// placeJobs shares the servers out among some jobs, in the order of the racks or scattered.
func (w *world) placeJobs() {
	servers := w.servers
	if w.chance(0.7) {
		servers = shuffled(w.dice, servers)
	}
	size := min(maxJobServers, max(2, len(servers)/w.from(1, 3)))
	for members := range slices.Chunk(servers, size) {
		if len(members) > 1 {
			w.addJob(members)
		}
	}
	load := w.offered()
	for _, j := range w.jobs {
		worst := maxHealthyLoad
		for _, f := range j.flows {
			for _, h := range f.hops {
				worst = max(worst, load[h.port])
			}
		}
		for _, f := range j.flows {
			f.demand *= maxHealthyLoad / worst
		}
	}
}

// addJob makes a ring on each rail, or an exchange with several peers at once.
func (w *world) addJob(members []*node) {
	j := &job{
		compute:     w.from(stepsIn(200*time.Millisecond), stepsIn(2*time.Second)),
		communicate: w.from(stepsIn(400*time.Millisecond), stepsIn(2*time.Second)),
	}
	j.wait = w.from(1, j.compute)
	peers := 1
	if len(members) > queuePairs && w.chance(0.4) {
		peers = queuePairs
	}
	share := w.between(0.8, 0.98) / float64(peers)
	stride := max(1, (len(members)-1)/peers)
	for i, server := range members {
		for n := range peers {
			peer := members[(i+1+n*stride)%len(members)]
			for rail, nic := range server.ports {
				if rail < len(peer.ports) && w.reaches(nic, peer.ports[rail]) {
					j.flows = append(j.flows, w.connect(nic, peer.ports[rail], queuePairs/peers, share)...)
				}
			}
		}
	}
	w.jobs = append(w.jobs, j)
}

// offered returns the share of each port's speed that the jobs ask for when all communicate at once.
func (w *world) offered() map[*port]float64 {
	load := map[*port]float64{}
	for _, j := range w.jobs {
		for _, f := range j.flows {
			for _, h := range f.hops {
				load[h.port] += f.demand / h.port.speed
			}
		}
	}
	return load
}

// sendersTo picks up to count NICs of other servers that can reach a NIC.
func (w *world) sendersTo(nic *port, count int) []*port {
	var senders []*port
	for _, other := range shuffled(w.dice, w.nics) {
		if len(senders) < count && other.node != nic.node && w.reaches(other, nic) {
			senders = append(senders, other)
		}
	}
	return senders
}
