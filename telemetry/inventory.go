package telemetry

import "iter"

// Kind is a class of objects that have counters.
type Kind uint8

// The kinds of object.
const (
	KindPort Kind = iota + 1
	KindQueue
	KindPriorityGroup
	KindPool
)

// Object locates a port, queue, priority group or pool in the tables of its own snapshot.
// Rows move when the inventory changes: across snapshots, go by name.
type Object struct {
	Kind Kind
	Row  int
}

// Inventory lists the objects of the switch. Snapshots share one Inventory until something
// in it changes, so its address can key a cache.
type Inventory struct {
	Hostname string
	Ports    []Port // in natural order: Ethernet4 before Ethernet12
	Pools    []Pool
	ByName   map[string]*Port
}

// Port is a front-panel port, or one leg of a breakout.
type Port struct {
	Object
	Name           string
	Lossless       Priorities // with PFC enabled, or watched by the PFC watchdog
	AsymmetricPFC  bool       // it obeys pauses on every priority
	LosslessDSCP   Gauge      // one that leads to a lossless queue: 26 if that does
	Queues         []Queue    // by rising index
	PriorityGroups []PriorityGroup
}

// Queue returns the queue with this index, or nil.
func (p *Port) Queue(index int) *Queue {
	for i := range p.Queues {
		if p.Queues[i].Index == index {
			return &p.Queues[i]
		}
	}
	return nil
}

// CNPQueue returns the queue by which congestion notifications leave the port, or nil.
func (p *Port) CNPQueue() *Queue {
	for i := range p.Queues {
		if p.Queues[i].CNP {
			return &p.Queues[i]
		}
	}
	return nil
}

// PriorityGroup returns the priority group with this index, or nil.
func (p *Port) PriorityGroup(index int) *PriorityGroup {
	for i := range p.PriorityGroups {
		if p.PriorityGroups[i].Index == index {
			return &p.PriorityGroups[i]
		}
	}
	return nil
}

// Queue is an egress queue.
type Queue struct {
	Object
	Index int
	Type  string // unicast, multicast, all or voq; empty when SONiC does not say
	ECN   *ECN   // nil when no marking is configured
	CNP   bool   // DSCP 48 leads here, and neither RoCE data nor unmarked traffic does
}

// ECN is the range of queue depth, in bytes, over which green packets are marked.
type ECN struct {
	Min uint64 `json:"min-th"`
	Max uint64 `json:"max-th"`
}

// PriorityGroup is an ingress buffer account.
type PriorityGroup struct {
	Object
	Index int
}

// Pool is a shared buffer pool.
type Pool struct {
	Object
	Name string
}

// PriorityCount is the number of IEEE 802.1Qbb priorities.
const PriorityCount = 8

// Priorities is a set of priorities, one bit each.
type Priorities uint8

// Has reports whether priority is in the set.
func (p Priorities) Has(priority int) bool {
	return priority >= 0 && priority < PriorityCount && p>>priority&1 == 1
}

// All yields the priorities in rising order.
func (p Priorities) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for priority := range PriorityCount {
			if p.Has(priority) && !yield(priority) {
				return
			}
		}
	}
}
