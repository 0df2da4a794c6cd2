package writer_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
)

var (
	schedules = flag.Int("schedules", 300, "how many schedules the simulation runs")
	firstSeed = flag.Uint64("seed", 0, "the seed of the first")
)

// TestSimulation drives the writer through seeded schedules of requests and faults.
func TestSimulation(t *testing.T) {
	for i := range uint64(*schedules) {
		simulate(t, *firstSeed+i)
	}
}

// These schedules lie beyond the quick set, and each has found a fault.
func TestSchedulesThatFoundFaults(t *testing.T) {
	simulate(t, 8060)  // a first push trusted an old note of bgp's mode
	simulate(t, 11610) // a reload after a rollback to nothing left the ports' MTU
	simulate(t, 27682) // a timed rollback wrote a drain that the disk did not name, after an undo
	simulate(t, 53113) // the same, with the drain of a port
	simulate(t, 91236) // the same, with a rollback that had been cut short
	simulate(t, 63207) // the agent's own start of bgp, whose time systemd had not told, passed for a later one
	simulate(t, 69890) // a push after a reload trusted the note of bgp's mode
	simulate(t, 74125) // a load did an undo's work, and the next change found no session to lose
	simulate(t, 12822) // an undo restarted bgp for an expired revision, and held up its rollback
}

func TestASeedReplaysExactly(t *testing.T) {
	for seed := range uint64(40) {
		first, second := simulate(t, seed), simulate(t, seed)
		if first != second {
			t.Errorf("seed %d gave two different runs", seed)
		}
	}
}

// request is what a client has asked, and what it was told.
type request struct {
	kind     string
	order    api.Order
	answered bool
	outcome  api.Outcome
	// confirmed is the revision that a confirm was answered for.
	confirmed int
}

// simulation is one schedule. The model's lock guards it too.
type simulation struct {
	*rig
	random   *rand.Rand
	seed     uint64
	steps    []string
	requests map[string]*request
	// foreign has other people's new rows, which last until CONFIG_DB is loaded anew.
	foreign configdb.DB
	// hadReach says that the other rail was reachable, and that could be seen, when the journal was written.
	hadReach bool
	// blindAt is the last time at which the switch had no reach, or could not show it.
	blindAt time.Time
	// misleading counts the faults that can pass for a document's doing.
	misleading int
	violations []string
}

func simulate(t *testing.T, seed uint64) (trace uint64) {
	onVirtualTime(t, func(r *rig) {
		s := &simulation{rig: r, random: rand.New(rand.NewPCG(seed, 0)), seed: seed, requests: map[string]*request{}, foreign: configdb.DB{}}
		r.with(func() { r.journalled, r.committed, r.replacing = s.noteReach, s.checkCommit, s.checkTimer })
		if s.chance(90) {
			s.ask("apply", api.Order{Document: leaf{}.String()})
			time.Sleep(30 * time.Second)
		}
		for range 4 + s.random.IntN(12) {
			s.step()
			s.pause()
		}
		s.checkWayBack()
		s.checkEnd()
		r.with(func() { trace = r.trace.Sum64() })
		if len(s.violations) > 0 {
			r.t.Fatalf("seed %d: %s\nreplay it with -run Simulation -v -args -schedules 1 -seed %d\n%s",
				seed, strings.Join(s.violations, "\n"), seed, strings.Join(s.steps, "\n"))
		}
	})
	return trace
}

func (s *simulation) chance(percent int) bool { return s.random.IntN(100) < percent }

func oneOf[T any](s *simulation, choices ...T) T { return choices[s.random.IntN(len(choices))] }

func (s *simulation) log(format string, args ...any) {
	s.steps = append(s.steps, time.Now().UTC().Format("15:04:05.000 ")+fmt.Sprintf(format, args...))
}

// pause is of any order of magnitude. Its odd nanoseconds keep a step from falling on the same instant as one of the writer's.
func (s *simulation) pause() {
	longest := oneOf(s, 20*time.Millisecond, 200*time.Millisecond, 3*time.Second, 20*time.Second, time.Minute)
	time.Sleep(1 + time.Duration(s.random.Int64N(int64(longest))))
	synctest.Wait()
}

func (s *simulation) step() {
	switch {
	case s.agent == nil && s.chance(70):
		s.with(func() {
			s.blindAt = time.Now()
			s.log("start")
		})
		s.start()
	case s.agent != nil && s.chance(55):
		s.request()
	case s.chance(15):
		s.with(func() { s.log("kill") })
		s.kill()
	default:
		s.with(s.disturb)
	}
}

func (s *simulation) request() {
	kind, order := oneOf(s, "apply", "apply", "apply", "apply", "apply", "confirm", "confirm", "rollback", "drain", "undrain"), api.Order{}
	switch kind {
	case "apply":
		order.Document = leaf{
			name: oneOf(s, "one", "two"), mtu: oneOf(s, 9000, 4000), noBGP: s.chance(8),
			asn:     oneOf(s, "65101", "65101", "65101", "65111", "65111", otherLeafASN, spineASN),
			gateway: oneOf(s, "10.10.1.1/25", "10.10.1.1/25", "10.10.1.1/25", "10.10.3.1/25", "10.10.2.1/25"),
		}.String()
		order.AcceptRouteLoss = s.chance(8)
		order.Duration = oneOf(s, 0, 0, 3*time.Second, 30*time.Second)
	case "rollback":
		order.Back = oneOf(s, 1, 1, 2)
	case "drain":
		order.Ports = oneOf(s, nil, uplinks[:1])
	}
	s.ask(kind, order)
}

// ask starts a client, which does not hear what a killed agent answers.
func (s *simulation) ask(kind string, order api.Order) {
	p, ctx, asked := s.agent, context.Background(), &request{kind: kind}
	s.with(func() {
		order.Who = fmt.Sprint("client", len(s.requests))
		asked.order, s.requests[order.Who] = order, asked
		s.log("%s: %s %s", order.Who, kind, describe(order))
	})
	s.running.Go(func() {
		var outcome api.Outcome
		var done api.Done
		var err error
		switch kind {
		case "apply":
			outcome, err = p.Apply(ctx, order)
		case "rollback":
			outcome, err = p.Rollback(ctx, order)
		case "confirm":
			done, err = p.Confirm(ctx, order)
		case "drain":
			_, err = p.Drain(ctx, order.Who, order.Ports)
		case "undrain":
			done, err = p.Undrain(ctx, order.Who, nil)
		}
		s.with(func() {
			if s.agent == p {
				asked.answered, asked.outcome = true, outcome
				_, _ = fmt.Sscanf(done.Text, "revision %d confirmed", &asked.confirmed)
				s.log("%s hears: %s%s %v", order.Who, outcome.Text, done.Text, err)
			}
		})
	})
	synctest.Wait()
}

var telling = regexp.MustCompile(`"(hostname|prefix|asn|mtu)": [^,}]*`)

func describe(o api.Order) string {
	return fmt.Sprint(telling.FindAllString(o.Document, -1), " confirm ", o.Duration, " back ", o.Back, " accept ", o.AcceptRouteLoss, o.Ports)
}

// disturb begins or ends a fault, or edits CONFIG_DB by hand.
func (s *simulation) disturb() {
	fault := oneOf(s, "edit", "edit", "foreign", "redis", "reload", "disk", "disk", "programs", "vtysh", "link", "swss", "memory")
	if s.loading && s.chance(70) {
		fault = "load"
	}
	if s.loading && fault != "load" && (fault == "edit" || fault == "foreign" || fault == "redis" || fault == "reload") {
		return
	}
	switch fault {
	case "edit":
		s.editByHand()
	case "foreign":
		key := fmt.Sprint("SYSLOG_SERVER|192.0.2.", s.random.IntN(3))
		s.config[key], s.foreign[key] = configdb.Fields{}, configdb.Fields{}
	case "redis":
		s.redisDown, s.foreign = true, configdb.DB{}
		s.flush()
	case "reload":
		if s.agent != nil && s.agent.locked { // it fails at once
			return
		}
		s.reloading, s.foreign = true, configdb.DB{}
		s.flush()
	case "load":
		s.load()
	case "disk":
		s.readOnly, s.capacity = s.chance(40), diskSize
		if s.chance(60) {
			s.fill()
		}
	case "programs":
		s.programs = oneOf(s, "", "hung", "failing")
	case "vtysh":
		s.vtyshFailures = 1
	case "link":
		port := oneOf(s, uplinks...)
		s.linkDown[port] = !s.linkDown[port]
	case "swss":
		s.swssStalled = !s.swssStalled
	case "memory":
		s.noMemory = !s.noMemory
	}
	if !s.loading {
		s.changed(false)
	}
	if slices.Contains([]string{"edit", "link", "swss", "programs"}, fault) {
		s.misleading++
	}
	if !slices.Contains([]string{"foreign", "disk", "vtysh", "memory"}, fault) {
		s.blindAt = time.Now()
	}
	s.log("%s: programs %q, read-only %t, full %t, links down %v, swss stalled %t, no memory %t",
		fault, s.programs, s.readOnly, s.capacity < diskSize, s.linkDown, s.swssStalled, s.noMemory)
}

// editByHand changes or deletes something that only a document puts there.
func (s *simulation) editByHand() {
	key := oneOf(s, "VLAN_MEMBER|Vlan101|Ethernet12", configdb.NeighborKey(uplinks[0]), configdb.BGPFamily)
	if key == configdb.BGPFamily && s.config.Has(key) {
		s.config[key] = s.config[key].With(configdb.Fields{configdb.MaxPaths: "2"}, nil)
	} else {
		delete(s.config, key)
	}
}
