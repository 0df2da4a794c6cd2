package placement

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
)

func designed(t testing.TB, gpus, rails, radix int) *fabric.Plan {
	design, err := fabric.NewDesign(fabric.Needs{GPUs: gpus, Rails: rails, Radix: radix, Speed: 400_000, Lanes: 4, UplinkMetres: 40, ServerMetres: 5})
	var inventory, topology bytes.Buffer
	if err == nil {
		err = design.Write(&inventory, &topology)
	}
	if err != nil {
		t.Fatal(err)
	}
	plan, options := fabric.Read(fabric.File{Content: inventory.Bytes()}, fabric.File{Content: topology.Bytes()}), fabric.DefaultOptions()
	options.Style.Pinned = true
	if _, _, err := plan.Complete(t.TempDir(), options); err != nil || len(plan.Problems) > 0 {
		t.Fatal(err, plan.Problems)
	}
	return plan
}

// site plays the leaves of a fabric, and judges their leases with none of the solver's code.
type site struct {
	testing.TB
	leaves Leaves
	flows  map[string][]Flow
}

func newSite(t testing.TB, plan *fabric.Plan) site {
	all := newJob(plan.Servers)
	return site{t, AsPlanned(all.Leaves()), map[string][]Flow{}}
}

func (s site) place(name string, servers []*fabric.Device, flows []Flow) Solution {
	solution, err := Solve(name, OfFlows(servers, flows), s.leaves)
	if err != nil {
		s.Fatal(err)
	}
	for leaf, orders := range solution.Orders {
		answer := s.leaves[leaf]
		for _, order := range orders {
			if err := order.Check(answer.Pins); err != nil {
				s.Fatal(err)
			}
			answer.Placements = append(answer.Placements.Without(order.Job), order)
		}
		s.leaves[leaf] = answer
	}
	s.flows[name] = flows
	return solution
}

func (s site) end(name string) {
	for leaf, answer := range s.leaves {
		answer.Placements = answer.Placements.Without(name)
		s.leaves[leaf] = answer
	}
	delete(s.flows, name)
}

func (s site) planeOf() map[netip.Addr]int {
	planeOf := map[netip.Addr]int{}
	for _, answer := range s.leaves {
		maps.Copy(planeOf, answer.Pins.Hosts)
		maps.Copy(planeOf, answer.Placements.Under(answer.Pins))
	}
	return planeOf
}

// mostOnALink returns how many flows the fullest link carries, and how many are in a plane that is out of service.
func (s site) mostOnALink() (most, stranded int) {
	planeOf, counts := s.planeOf(), map[string]int{}
	for _, flows := range s.flows {
		for _, f := range flows {
			plane := planeOf[f.To.Address().Addr()]
			for direction, leaf := range []*fabric.Device{leafOf(f.From), leafOf(f.To)} {
				if link := fmt.Sprint(leaf.Name, " ", direction, " ", plane); leafOf(f.From) != leafOf(f.To) {
					counts[link]++
					most = max(most, counts[link])
					stranded += len(slices.DeleteFunc(slices.Clone(s.leaves[leaf].Idle), func(idle int) bool { return idle != plane }))
				}
			}
		}
	}
	return most, stranded
}

func shuffled(servers []*fabric.Device, random *rand.Rand) []*fabric.Device {
	servers = slices.Clone(servers)
	random.Shuffle(len(servers), func(i, j int) { servers[i], servers[j] = servers[j], servers[i] })
	return servers
}

func TestJobsThatComeAndGoNeverShareALink(t *testing.T) {
	plan, displaced := designed(t, 128, 2, 16), 0
	for seed := range uint64(10) {
		s, random := newSite(t, plan), rand.New(rand.NewPCG(seed, 0))
		free, running := shuffled(plan.Servers, random), map[string][]*fabric.Device{}
		for step := range 12 {
			if len(free) < 2 {
				name := slices.Sorted(maps.Keys(running))[random.IntN(len(running))]
				s.end(name)
				free = shuffled(append(free, running[name]...), random)
				delete(running, name)
			}
			name, size := fmt.Sprint("job-", step), min(len(free), 2+random.IntN(30))
			running[name], free = free[:size:size], free[size:]
			before := s.planeOf()
			solution := s.place(name, running[name], Ring(running[name]))
			if most, _ := s.mostOnALink(); most > 1 || solution.Overloaded > 0 {
				t.Fatalf("seed %d, %s: %d flows on a link, and it says %+v", seed, name, most, solution)
			}
			after := s.planeOf()
			for other, servers := range running {
				moved := slices.DeleteFunc(newJob(servers).NICs, func(nic NIC) bool { return before[nic.Address().Addr()] == after[nic.Address().Addr()] })
				if other != name && len(moved) != solution.Displaced[other] {
					t.Fatalf("seed %d, %s: %d NICs of %s moved, and it says %v", seed, name, len(moved), other, solution.Displaced)
				}
				displaced += solution.Displaced[other]
			}
		}
	}
	if displaced == 0 {
		t.Error("no job ever had to make room, so that was not tried")
	}
}

func TestAJobThatFitsItsStaticPlanesMovesNothing(t *testing.T) {
	plan := designed(t, 128, 2, 16)
	if solution := newSite(t, plan).place("a", plan.Servers, Ring(plan.Servers)); solution.Moved != 0 || solution.Busiest != 1 || solution.NICs != 128 {
		t.Errorf("%+v", solution)
	}
}

func TestLinksThatAreDownAreAvoided(t *testing.T) {
	plan := designed(t, 64, 1, 16)
	for seed := range uint64(12) {
		s, random := newSite(t, plan), rand.New(rand.NewPCG(seed, 0))
		leaf := leafOf(plan.Servers[0].Links()[0])
		answer := s.leaves[leaf]
		answer.Idle = []int{1 + random.IntN(8)}
		s.leaves[leaf] = answer
		// Seven servers of that leaf have seven links, and with the eighth two flows may have to share one.
		for _, servers := range [][]*fabric.Device{shuffled(plan.Servers[1:], random), shuffled(plan.Servers, random)} {
			solution := s.place("a", servers, Ring(servers))
			most, stranded := s.mostOnALink()
			if stranded > 0 || most > len(servers)-62 || (most > 1) != (solution.Overloaded > 0) {
				t.Fatalf("seed %d, %d servers: %d flows on a link, %d on none, and it says %+v", seed, len(servers), most, stranded, solution)
			}
		}
	}
}

func TestAllToAllOnUnevenRacksIsSpread(t *testing.T) {
	plan := designed(t, 32, 1, 16)
	// One whole rack, and the first two servers of the others, whose static planes are the same two.
	servers := slices.Concat(plan.Servers[:10], plan.Servers[16:18], plan.Servers[24:26])
	solution, err := Solve("a", AllToAll(servers), newSite(t, plan).leaves)
	if err != nil || solution.Moved == 0 || solution.Overloaded > 0 {
		t.Errorf("%+v, %v", solution, err)
	}
}

func TestAllToAllCountsWhatAFailedLinkSheds(t *testing.T) {
	plan := designed(t, 128, 1, 16)
	s, leaf := newSite(t, plan), leafOf(plan.Servers[0].Links()[0])
	s.leaves[leaf] = api.Placing{Pins: s.leaves[leaf].Pins, Idle: []int{1}}
	// Eight NICs send 120/127 of their speed over seven links.
	solution, err := Solve("a", AllToAll(plan.Servers), s.leaves)
	if err != nil || solution.Moved != 0 || solution.OutOfService != 1 || solution.Overloaded != 14 || solution.Busiest != 1.08 {
		t.Errorf("%+v, %v", solution, err)
	}
}

func TestAJobOnASharedServerLeavesItsPlaneToTheJobThatNeedsIt(t *testing.T) {
	plan := designed(t, 32, 1, 16)
	s, servers := newSite(t, plan), shuffled(plan.Servers, rand.New(rand.NewPCG(1, 0)))
	s.place("large", servers, Ring(servers))
	before := s.planeOf()
	s.place("small", plan.Servers[:8], Ring(plan.Servers[:8]))
	if !maps.Equal(before, s.planeOf()) {
		t.Error("a job within one rack has moved another's NICs")
	}
}

func TestFlowsBetweenPlaneSetsAreCounted(t *testing.T) {
	plan := designed(t, 256, 2, 16)
	nics := plan.Servers[0].Links()
	if job := OfFlows(plan.Servers[:1], []Flow{{nics[0], nics[1]}}); job.Outside != 1 {
		t.Errorf("%d flows between separate rails", job.Outside)
	}
}

func TestALeafWithAnotherDocumentIsNamed(t *testing.T) {
	plan := designed(t, 32, 1, 16)
	s := newSite(t, plan)
	delete(s.leaves, leafOf(plan.Servers[0].Links()[0]))
	_, err := Solve("a", OfFlows(plan.Servers, Ring(plan.Servers)), s.leaves)
	if !strings.Contains(fmt.Sprint(err), "the address of gpu-01 nic1; push the fabric first") {
		t.Error(err)
	}
}

// BenchmarkPlace gives the solver's time for 8,192 GPUs in a random ring, and its ratio to that for an eighth of them.
func BenchmarkPlace(b *testing.B) {
	baseline := 0.0
	for _, gpus := range []int{1024, 8192} {
		plan := designed(b, gpus, 8, 64)
		servers, leaves := shuffled(plan.Servers, rand.New(rand.NewPCG(1, 0))), newSite(b, plan).leaves
		b.Run(fmt.Sprint(gpus), func(b *testing.B) {
			for b.Loop() {
				if solution, err := Solve("a", OfFlows(servers, Ring(servers)), leaves); err != nil || solution.Overloaded > 0 {
					b.Fatal(solution.Overloaded, err)
				}
			}
			seconds := b.Elapsed().Seconds() / float64(b.N)
			if baseline == 0 {
				baseline = seconds
			}
			b.ReportMetric(seconds/baseline, "ratio")
		})
	}
}
