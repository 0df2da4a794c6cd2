package collective

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/placement"
	"ucentral-agent/internal/planes"
)

// The model counts the flows on each link. A link loses nothing and is never idle while it has work, so the fullest one sets the time.
// The planes are those of the real plan and the real solver. A hash is a fair die.

// scene is the traffic of one run, and the link that is down, if any.
type scene struct {
	pattern string
	jobs    []job
	plan    *fabric.Plan
	down    *fabric.Cable
}

type modelLeaf struct {
	uplinks []*modelLink
	// byPlane has the links that are up, and bySpine those to each spine.
	byPlane map[int]*modelLink
	bySpine map[*fabric.Device][]*modelLink
	// sent and received count the flows that cross the spines.
	sent, received int
}

type modelLink struct {
	spine    *fabric.Device
	up, down int
}

type modelNIC struct {
	leaf           *modelLeaf
	plane          int
	sent, received int
}

func (s scene) newLeaf(device *fabric.Device) *modelLeaf {
	leaf := &modelLeaf{byPlane: map[int]*modelLink{}, bySpine: map[*fabric.Device][]*modelLink{}}
	for _, l := range uplinksOf(device) {
		if link := (&modelLink{spine: l.Far.Device}); l.Cable != s.down {
			leaf.uplinks, leaf.byPlane[l.Plane()] = append(leaf.uplinks, link), link
			leaf.bySpine[link.spine] = append(leaf.bySpine[link.spine], link)
		}
	}
	return leaf
}

// times returns how long the traffic takes at best, and as it is routed, in the time of one flow alone. Without planes, all is hashed.
func (s scene) times(planeOf planes.Assignment, random *rand.Rand) (ideal, routed float64) {
	leaves := map[*fabric.Device]*modelLeaf{}
	for _, j := range s.jobs {
		for _, rail := range placement.Rails(j.servers) {
			nics := make([]modelNIC, len(rail))
			for i, nic := range rail {
				device := nic.Far.Device
				if leaves[device] == nil {
					leaves[device] = s.newLeaf(device)
				}
				nics[i] = modelNIC{leaf: leaves[device], plane: planeOf[nic.Address().Addr()]}
			}
			for from, to := range j.pairs() {
				route(&nics[from], &nics[to], random)
			}
			for _, nic := range nics {
				ideal = max(ideal, float64(max(nic.sent, nic.received)))
			}
		}
	}
	for _, leaf := range leaves {
		ideal = max(ideal, float64(max(leaf.sent, leaf.received))/float64(len(leaf.uplinks)))
		for _, link := range leaf.uplinks {
			routed = max(routed, float64(max(link.up, link.down)))
		}
	}
	return ideal, max(ideal, routed)
}

// route does what BGP does. A host's route reaches only the spine of its plane, and from there the leaves whose link in that plane is up.
func route(from, to *modelNIC, random *rand.Rand) {
	from.sent++
	to.received++
	if from.leaf == to.leaf {
		return
	}
	from.leaf.sent++
	to.leaf.received++
	up, down := from.leaf.byPlane[to.plane], to.leaf.byPlane[to.plane]
	if down == nil {
		up = nil
	}
	for up == nil || to.leaf.bySpine[up.spine] == nil {
		up = from.leaf.uplinks[random.IntN(len(from.leaf.uplinks))]
	}
	if down == nil || down.spine != up.spine {
		choices := to.leaf.bySpine[up.spine]
		down = choices[random.IntN(len(choices))]
	}
	up.up++
	down.down++
}

// planesOf returns each NIC's plane in a mode.
func (s scene) planesOf(mode string) (planes.Assignment, error) {
	if mode != Pinned && mode != Placed {
		return nil, nil
	}
	answers := placement.AsPlanned(slices.DeleteFunc(slices.Clone(s.plan.Switches), func(d *fabric.Device) bool { return d.Role != fabric.Leaf }))
	planeOf := planes.Assignment{}
	for leaf, answer := range answers {
		for address, plane := range answer.Pins.Hosts {
			planeOf[address] = plane
		}
		if s.down != nil && (s.down.A.Device == leaf || s.down.B.Device == leaf) {
			answer.Idle = []int{s.down.Plane()}
			answers[leaf] = answer
		}
	}
	for i := 0; mode == Placed && i < len(s.jobs); i++ {
		solution, err := placement.Solve(fmt.Sprint(i), s.jobs[i].traffic(), answers)
		if err != nil {
			return nil, err
		}
		lease(solution, answers, planeOf)
	}
	return planeOf, nil
}

func (j job) traffic() placement.Job {
	if j.pattern == AllToAll {
		return placement.AllToAll(j.servers)
	}
	return placement.OfFlows(j.servers, j.flows())
}

// lease takes a solution in, as the leaves would.
func lease(solution placement.Solution, answers placement.Leaves, planeOf planes.Assignment) {
	for leaf, orders := range solution.Orders {
		answer := answers[leaf]
		for _, order := range orders {
			answer.Placements = append(answer.Placements.Without(order.Job), order)
			for _, host := range order.Hosts {
				planeOf[host.Address] = host.Plane
			}
		}
		answers[leaf] = answer
	}
}

// modelled returns the mean utilisation over some throws of the hash.
func (s scene) modelled(mode string, throws int, random *rand.Rand) (float64, error) {
	planeOf, err := s.planesOf(mode)
	sum := 0.0
	for range throws {
		ideal, routed := s.times(planeOf, random)
		sum += ideal / routed
	}
	return sum / float64(throws), err
}

// Model returns the model's figures for a plan. It has no weights.
func Model(plan *fabric.Plan, options Options) (Report, error) {
	// A small fabric's fullest link varies much from throw to throw, and a large one's little.
	throws := max(1, 8192/(len(plan.Servers)*len(plan.Servers[0].Links())))
	report := Report{Source: FromModel, Runs: []Run{}, Options: options, Switches: len(plan.Switches)}
	random, downs := rand.New(rand.NewPCG(1, 2)), []*fabric.Cable{nil}
	if !options.AllUp {
		downs = append(downs, failingLink(plan).Cable)
	}
	for _, mode := range slices.DeleteFunc(slices.Clone(options.Modes), func(mode string) bool { return mode == Weighted }) {
		for _, down := range downs {
			err := report.addRuns(plan, mode, down, func(s scene, _ int) (float64, error) { return s.modelled(mode, throws, random) })
			if err != nil {
				return report, err
			}
		}
	}
	return report, nil
}
