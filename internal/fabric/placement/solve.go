package placement

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"slices"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/planes"
)

// Leaves is what some leaves have said of themselves.
type Leaves map[*fabric.Device]api.Placing

// AsPlanned returns what some leaves would say if they ran the plan, with every link up and no job.
func AsPlanned(leaves []*fabric.Device) Leaves {
	answers := Leaves{}
	for _, leaf := range leaves {
		answers[leaf] = api.Placing{Pins: leaf.Pins()}
	}
	return answers
}

// Solution is a job's paths.
type Solution struct {
	Job    string `json:"job"`
	NICs   int    `json:"nics"`
	Leaves int    `json:"leaves"`
	// Moved counts the NICs that leave their static planes.
	Moved int `json:"moved"`
	// Overloaded counts the links of the job's leaves that are asked for more than they carry. Busiest is the most, as a share of the speed.
	Overloaded int     `json:"overloaded-links"`
	Busiest    float64 `json:"busiest-link"`
	// OutOfService counts their uplinks that are down or drained.
	OutOfService int `json:"links-out-of-service"`
	// Outside counts the flows that no plane carries. They are hashed.
	Outside int `json:"flows-outside-planes"`
	// Displaced has, for each other job, how many of its NICs had to change planes.
	Displaced map[string]int `json:"displaced,omitempty"`

	// Orders has what each leaf is to take.
	Orders map[*fabric.Device]planes.Placements `json:"-"`
}

// leaf is one, with its links and the NICs that jobs have on it.
type leaf struct {
	*fabric.Device
	// planes are those in service, and usable has the same by number. jobPlanes are the static ones of the job's NICs.
	planes, jobPlanes []int
	usable            []bool
	// capacity is a link's speed, in NICs.
	capacity float64
	up, down direction
	targets  []*target
}

// direction is what a leaf sends, or receives, in each plane.
type direction struct {
	leaf     *leaf
	load     []float64
	vertices []*vertex
}

// target is a NIC as a destination.
type target struct {
	leaf  *leaf
	plane int
	// host is as it will be sent, but for the plane, which is the one before.
	host planes.Host
	// sources has the largest first.
	sources []source
	job     string
	foreign bool
	ends    [2]*vertex
}

type source struct {
	leaf  *leaf
	share float64
}

type solver struct {
	name    string
	answers Leaves
	// leaves is by name, and order has them sorted, so that no result depends on a map's order.
	leaves      map[string]*leaf
	order       []*leaf
	own, others []*target
}

// Solve places a job beside those that some leaves hold. These must include the job's own.
func Solve(name string, job Job, answers Leaves) (Solution, error) {
	s := &solver{name: name, answers: answers, leaves: map[string]*leaf{}}
	s.addLeaves(job.dense)
	claimed := map[netip.Addr]bool{}
	for _, nic := range job.NICs {
		pins, host := answers[leafOf(nic)].Pins, planes.Host{Address: nic.Address().Addr()}
		if pins == nil || pins.Hosts[host.Address] == planes.None {
			return Solution{}, fmt.Errorf("%s does not pin %s, the address of %s; push the fabric first", leafOf(nic).Name, host.Address, nic.Near)
		}
		if job.from[nic.Cable] == nil && isHeld(host.Address, answers[leafOf(nic)].Placements.Without(name)) {
			continue // jobs can share a server, and this one has no use for another plane
		}
		host.Plane, host.From = pins.Hosts[host.Address], map[string]float64{}
		for from, share := range job.from[nic.Cable] {
			host.From[from.Name] = share
		}
		t := s.addTarget(s.leaves[leafOf(nic).Name], name, host)
		t.leaf.jobPlanes = append(t.leaf.jobPlanes, t.plane)
		s.own, claimed[host.Address] = append(s.own, t), true
	}
	s.addOtherJobs(claimed)

	colour(s.own, s.others)
	excess := 0.0
	for _, t := range slices.Concat(s.own, s.others) {
		excess += t.load(1)
	}
	if len(s.own) > 0 {
		spread(s.own, excess)
	}
	return s.solution(job), nil
}

func isHeld(address netip.Addr, others planes.Placements) bool {
	return slices.ContainsFunc(others, func(p planes.Placement) bool {
		return slices.ContainsFunc(p.Hosts, func(host planes.Host) bool { return host.Address == address })
	})
}

func (s *solver) addLeaves(withIdle bool) {
	width := 1
	for _, answer := range s.answers {
		if answer.Pins != nil {
			width = max(width, 1+slices.Max(append(slices.Collect(maps.Keys(answer.Pins.Ports)), 0)))
		}
	}
	for _, device := range slices.SortedFunc(maps.Keys(s.answers), func(a, b *fabric.Device) int { return cmp.Compare(a.Name, b.Name) }) {
		answer, l := s.answers[device], &leaf{Device: device, usable: make([]bool, width), capacity: device.NICsPerUplink()}
		if answer.Pins == nil {
			continue
		}
		for _, plane := range slices.Sorted(maps.Keys(answer.Pins.Ports)) {
			if withIdle || !slices.Contains(answer.Idle, plane) {
				l.planes, l.usable[plane] = append(l.planes, plane), true
			}
		}
		l.up, l.down = direction{leaf: l, load: make([]float64, width)}, direction{leaf: l, load: make([]float64, width)}
		s.leaves[device.Name], s.order = l, append(s.order, l)
	}
}

func (s *solver) addTarget(l *leaf, job string, host planes.Host) *target {
	t := &target{leaf: l, plane: host.Plane, host: host, job: job, foreign: job != s.name}
	for name, share := range host.From {
		if from := s.leaves[name]; from != nil {
			t.sources = append(t.sources, source{from, share})
		}
	}
	slices.SortFunc(t.sources, func(a, b source) int {
		return cmp.Or(cmp.Compare(b.share, a.share), cmp.Compare(a.leaf.Name, b.leaf.Name))
	})
	l.targets = append(l.targets, t)
	return t
}

// addOtherJobs takes the newest first, since that one has a NIC that two name.
func (s *solver) addOtherJobs(claimed map[netip.Addr]bool) {
	for _, l := range s.order {
		answer := s.answers[l.Device]
		for _, placement := range slices.Backward(answer.Placements.Without(s.name)) {
			for _, host := range placement.Hosts {
				if !claimed[host.Address] && answer.Pins.Allows(host) {
					s.others, claimed[host.Address] = append(s.others, s.addTarget(l, placement.Job, host)), true
				}
			}
		}
	}
}

// count adds a leaf's links. What is left in the planes that are out of service is hashed, at best evenly, over the others.
func (solution *Solution) count(l *leaf, idle []int) {
	solution.OutOfService += len(idle)
	working := slices.DeleteFunc(slices.Clone(l.planes), func(plane int) bool { return slices.Contains(idle, plane) })
	for _, d := range []direction{l.up, l.down} {
		hashed := 0.0
		for _, plane := range idle {
			hashed += d.load[plane]
		}
		for _, plane := range working {
			load := math.Round(1000*(d.load[plane]+hashed/float64(len(working)))/l.capacity) / 1000
			solution.Busiest = max(solution.Busiest, load)
			if load > 1 {
				solution.Overloaded++
			}
		}
	}
}

func (s *solver) solution(job Job) Solution {
	leaves := job.Leaves()
	solution := Solution{
		Job: s.name, NICs: len(s.own), Leaves: len(leaves), Outside: job.Outside,
		Displaced: map[string]int{}, Orders: map[*fabric.Device]planes.Placements{},
	}
	var names []string
	ofJob := map[*fabric.Device]bool{}
	for _, device := range leaves {
		names, ofJob[device] = append(names, device.Name), true
		solution.count(s.leaves[device.Name], s.answers[device].Idle)
	}
	for _, l := range s.order {
		hosts, changed := map[string][]planes.Host{}, map[string]bool{s.name: ofJob[l.Device]}
		for _, t := range l.targets {
			switch {
			case t.plane == t.host.Plane:
			case t.foreign:
				solution.Displaced[t.job]++
				changed[t.job] = true
			default:
				solution.Moved++
			}
			t.host.Plane = t.plane
			hosts[t.job] = append(hosts[t.job], t.host)
		}
		for _, name := range slices.Sorted(maps.Keys(changed)) {
			order := planes.Placement{Job: name, Hosts: hosts[name]}
			if name == s.name {
				order.Leaves = names
			}
			if changed[name] {
				solution.Orders[l.Device] = append(solution.Orders[l.Device], order)
			}
		}
	}
	return solution
}
