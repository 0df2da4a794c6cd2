package collect

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"ucentral-agent/internal/switchtest"
	"ucentral-agent/internal/testenv"
	"ucentral-agent/telemetry"
)

const load = 0.6 * switchtest.LineRate

type rig struct {
	*switchtest.Switch
	t         *testing.T
	collector *Collector
	last      *telemetry.Snapshot
	events    []telemetry.LinkEvent
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{Switch: switchtest.New(t, 3), t: t}
	r.collector = New(Options{Root: r.Root, PauseUnit: PauseQuanta, OnLink: func(e telemetry.LinkEvent) { r.events = append(r.events, e) }})
	t.Cleanup(r.collector.Close)
	return r
}

func (r *rig) poll() {
	if s := r.collector.Poll(r.t.Context(), r.Now); s != nil {
		r.last = s
	}
}

func (r *rig) run(seconds int) {
	for range seconds {
		r.Advance(time.Second)
		r.poll()
	}
}

func (r *rig) rate(port string, stat telemetry.Stat) telemetry.Gauge {
	return r.last.Rate(r.last.ByName[port].Object, stat)
}

func (r *rig) wantRate(port string, stat telemetry.Stat, want telemetry.Gauge) {
	r.t.Helper()
	if got := r.rate(port, stat); got != want {
		r.t.Errorf("%s %s grows by %v, want %v", port, stat.Info().Name, got, want)
	}
}

func TestSleepingBetweenPollsDelaysNone(t *testing.T) {
	const span, latest = 2 * time.Minute, 100 * time.Millisecond
	for _, interval := range []time.Duration{time.Second, 1025 * time.Millisecond, 1300 * time.Millisecond} {
		t.Run(interval.String(), func(t *testing.T) {
			r := newRig(t)
			r.Intervals[telemetry.GroupPort] = interval
			r.NextPoll[telemetry.GroupPort] = r.Now.Add(330 * time.Millisecond)
			r.Advance(0)
			r.poll()
			looks := 0
			for end := r.Now.Add(span); r.Now.Before(end); looks++ {
				next := r.NextPoll
				r.Advance(r.collector.Pause())
				r.poll()
				for _, group := range []telemetry.Group{telemetry.GroupPort, telemetry.GroupQueue} {
					late := r.Now.Sub(next[group])
					if late > latest || late >= 0 && !r.last.Tables[group].At.Equal(r.Now) {
						t.Fatalf("%s: a poll was still unread after %v", group.Info().Name, late)
					}
				}
			}
			if most := int(span/latest) / 2; looks > most {
				t.Errorf("%d looks in %v, want at most %d", looks, span, most)
			}
		})
	}
}

func TestNewsEndsTheSleep(t *testing.T) {
	for name, tell := range map[string]func(*rig){
		"refresh": func(r *rig) { r.collector.Refresh() },
		"carrier": func(r *rig) { r.collector.Carrier(telemetry.LinkEvent{At: r.Now, Port: "Ethernet0"}) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			for looks := 0; looks < 10 || r.collector.Pause() < 500*time.Millisecond; looks++ {
				if looks == 200 {
					t.Fatal("the collector never rests")
				}
				r.Advance(r.collector.Pause())
				r.poll()
			}
			tell(r)
			if pause := r.collector.Pause(); pause != 100*time.Millisecond {
				t.Errorf("the pause is %v, want 100ms", pause)
			}
		})
	}
}

func TestStatusAndHostShareASnapshot(t *testing.T) {
	r := newRig(t)
	r.run(1)
	r.Now = r.Now.Add(500 * time.Millisecond)
	r.collector.Refresh() // puts the status out of step
	r.poll()
	r.Now = r.Now.Add(1500 * time.Millisecond)
	r.poll()
	before := r.last.Seq
	for range 8 { // syncd polls nothing meanwhile
		r.Now = r.Now.Add(250 * time.Millisecond)
		r.poll()
	}
	if made := r.last.Seq - before; made != 1 {
		t.Errorf("%d snapshots in 2 s, want 1", made)
	}
}

// syncd's phase drifts through a whole period against the reader's, and once it skips a poll.
func TestRatesDoNotAlias(t *testing.T) {
	for name, clock := range map[string]telemetry.Clock{"stamps": telemetry.ClockStamp, "no stamps": telemetry.ClockProbe} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.NoStamps = clock == telemetry.ClockProbe
			r.Intervals[telemetry.GroupPort] = 1025 * time.Millisecond
			r.Intervals[telemetry.GroupWatchdog], r.Intervals[telemetry.GroupPause] = time.Second, time.Second
			polls := map[telemetry.Group]map[time.Time]bool{telemetry.GroupPort: {}, telemetry.GroupQueue: {}}
			for tick := range 2400 {
				if tick == 1000 {
					r.NextPoll[telemetry.GroupPort] = r.NextPoll[telemetry.GroupPort].Add(time.Second)
				}
				r.Advance(25 * time.Millisecond)
				if tick%4 != 0 {
					continue
				}
				r.poll()
				port := r.last.ByName["Ethernet4"]
				for stat, object := range map[telemetry.Stat]telemetry.Object{telemetry.TxBytes: port.Object, telemetry.QueueBytes: port.Queue(3).Object} {
					if rate := r.last.Rate(object, stat); rate.Valid {
						table := r.last.Tables[stat.Group()]
						polls[stat.Group()][table.At] = true
						if math.Abs(rate.Value/load-1) > 0.03 || table.Clock != clock {
							t.Fatalf("tick %d: %s is %.2f of the true rate by clock %s", tick, stat.Info().Name, rate.Value/load, table.Clock)
						}
					}
				}
			}
			if ports, queues := len(polls[telemetry.GroupPort]), len(polls[telemetry.GroupQueue]); ports < 55 || ports > 58 || queues != 5 {
				t.Errorf("followed %d port polls and %d queue polls in a minute", ports, queues)
			}
		})
	}
}

func TestTrafficThatStopsAndStartsWithoutStamps(t *testing.T) {
	r := newRig(t)
	r.NoStamps = true
	run := func() {
		for range 60 {
			r.Advance(100 * time.Millisecond)
			r.poll()
			if r.rate("Ethernet8", telemetry.TxBytes).AtLeast(1.01 * load) {
				t.Fatalf("the rate is %v", r.rate("Ethernet8", telemetry.TxBytes))
			}
		}
	}
	run()
	for _, port := range r.Ports {
		r.Load(port, 0, 0)
	}
	run()
	r.wantRate("Ethernet8", telemetry.TxBytes, telemetry.Known(0))
	r.Load("Ethernet8", 0, 0.6)
	run()
	r.wantRate("Ethernet8", telemetry.TxBytes, telemetry.Known(load))
}

func TestResetAndBadFieldCostOnlyThemselves(t *testing.T) {
	r := newRig(t)
	r.run(5)
	held := r.last
	before := slices.Clone(held.Tables[telemetry.GroupPort].Values)
	r.Set("Ethernet0", telemetry.RxBytes, 0)
	r.Unsupport("Ethernet4", telemetry.RxBytes)
	r.Write(switchtest.Counters, r.Key("Ethernet4", telemetry.RxBytes), telemetry.RxBytes.Info().Field, "N/A")
	r.run(1)
	r.wantRate("Ethernet0", telemetry.RxBytes, telemetry.Gauge{})
	r.wantRate("Ethernet4", telemetry.TxBytes, telemetry.Known(load))
	r.wantRate("Ethernet8", telemetry.RxBytes, telemetry.Known(load))
	if value, ok := r.last.Value(r.last.ByName["Ethernet4"].Object, telemetry.RxBytes); ok {
		t.Errorf("N/A reads as %d", value)
	}
	r.run(1)
	r.wantRate("Ethernet0", telemetry.RxBytes, telemetry.Known(load))
	if !slices.Equal(before, held.Tables[telemetry.GroupPort].Values) {
		t.Error("a published snapshot changed")
	}
}

func TestNewObjectIDsRestartTheBaseline(t *testing.T) {
	r := newRig(t)
	r.run(3)
	r.IssueOIDs()
	r.Set("Ethernet0", telemetry.RxBytes, 1e15)
	r.run(1)
	if r.rate("Ethernet4", telemetry.RxBytes) == telemetry.Known(0) {
		t.Error("an orphan passed for an idle port")
	}
	r.poll()
	r.wantRate("Ethernet0", telemetry.RxBytes, telemetry.Gauge{})
	if value, _ := r.last.Value(r.last.ByName["Ethernet0"].Object, telemetry.RxBytes); value < 1e15 {
		t.Errorf("read the orphan's %d", value)
	}
	r.run(1)
	r.wantRate("Ethernet0", telemetry.RxBytes, telemetry.Known(load))
}

func TestFrozenAndDisabledGroupsAreStale(t *testing.T) {
	r := newRig(t)
	r.run(3)
	inventory := r.last.Inventory
	r.NextPoll[telemetry.GroupPort] = r.Now.Add(20 * time.Second)
	r.Write(switchtest.Config, "FLEX_COUNTER_TABLE|WRED_ECN_QUEUE", "FLEX_COUNTER_STATUS", "disable")
	r.run(15)
	tables := r.last.Tables
	if !tables[telemetry.GroupPort].Stale || !tables[telemetry.GroupECN].Stale || tables[telemetry.GroupQueue].Stale {
		t.Errorf("stale: ports %v, ECN %v, queues %v", tables[telemetry.GroupPort].Stale, tables[telemetry.GroupECN].Stale, tables[telemetry.GroupQueue].Stale)
	}
	r.wantRate("Ethernet0", telemetry.RxBytes, telemetry.Gauge{})
	r.Write(switchtest.Config, "FLEX_COUNTER_TABLE|WRED_ECN_QUEUE", "FLEX_COUNTER_STATUS", "enable")
	r.run(20)
	r.wantRate("Ethernet0", telemetry.RxBytes, telemetry.Known(load))
	if rate := r.last.Rate(r.last.Ports[0].Queue(3).Object, telemetry.ECNMarkedPackets); rate != telemetry.Known(30_000) {
		t.Errorf("marks grow by %v", rate)
	}
	if r.last.Inventory != inventory {
		t.Error("an unchanged inventory was replaced")
	}
}

func TestRedisGoesAwayAndComesBackEmpty(t *testing.T) {
	r := newRig(t)
	r.run(3)
	r.Kill()
	r.Now = r.Now.Add(time.Second)
	r.poll()
	if _, kept := r.last.Value(r.last.Ports[0].Object, telemetry.RxBytes); r.last.Unreachable == "" || !r.last.Tables[telemetry.GroupPort].Stale || !kept {
		t.Fatalf("unreachable %q, values kept %v", r.last.Unreachable, kept)
	}
	r.Start()
	r.Now = r.Now.Add(time.Second)
	r.poll()
	if r.last.Unreachable != "" || len(r.last.Ports) != 0 {
		t.Fatalf("unreachable %q with %d ports", r.last.Unreachable, len(r.last.Ports))
	}
	r.IssueOIDs()
	r.run(4)
	r.wantRate("Ethernet0", telemetry.RxBytes, telemetry.Known(load))
}

func TestBusyRedisIsWaitedOut(t *testing.T) {
	r := newRig(t)
	r.run(3)
	admin, script := r.Client(0), r.Client(0)
	admin.ConfigSet(t.Context(), "lua-time-limit", "10")
	var hog sync.WaitGroup
	hog.Go(func() { script.Eval(t.Context(), "while true do end", nil) })
	testenv.Eventually(t, func() error {
		r.Now = r.Now.Add(lastRetry)
		r.poll()
		if !strings.Contains(r.last.Unreachable, "BUSY") {
			return fmt.Errorf("unreachable is %q", r.last.Unreachable)
		}
		return nil
	})
	admin.ScriptKill(t.Context())
	hog.Wait()
	r.run(8)
	r.wantRate("Ethernet0", telemetry.RxBytes, telemetry.Known(load))
}

func TestPauseTimeOfEachPlatform(t *testing.T) {
	r := newRig(t)
	paused := telemetry.PauseMicros.For(3)
	r.Unsupport("", paused)
	r.Write(switchtest.Counters, r.Key("Ethernet0", paused), "EST_PORT_STAT_PFC_3_RX_PAUSE_DURATION_US", 77)
	r.Write(switchtest.Counters, r.Key("Ethernet4", paused), "SAI_PORT_STAT_PFC_3_RX_PAUSE_DURATION", 1_000_000)
	r.run(1)
	for port, want := range map[string]uint64{"Ethernet0": 77, "Ethernet4": 1280, "Ethernet8": 0} {
		if got, ok := r.last.Value(r.last.ByName[port].Object, paused); got != want || ok != (want > 0) {
			t.Errorf("%s was paused for %d µs (%v), want %d", port, got, ok, want)
		}
	}
}

func TestLinkEventsAreToldOnce(t *testing.T) {
	r := newRig(t)
	r.run(1)
	r.collector.Carrier(telemetry.LinkEvent{At: r.Now, Port: "eth0"})
	r.collector.Carrier(telemetry.LinkEvent{At: r.Now, Port: "Ethernet4"})
	r.run(1) // APPL_DB lags behind the kernel
	r.Write(switchtest.Appl, "PORT_TABLE:Ethernet4", "oper_status", "down", "flap_count", 2)
	r.run(4)
	r.Write(switchtest.Appl, "PORT_TABLE:Ethernet4", "oper_status", "up", "flap_count", 5)
	r.run(4)
	if len(r.events) != 2 || r.events[0].Up || !r.events[1].Up || r.last.Links[1].Transitions != 4 {
		t.Errorf("events %+v, %d transitions", r.events, r.last.Links[1].Transitions)
	}
}

func TestARepeatedCarrierIsNoFlap(t *testing.T) {
	r := newRig(t)
	r.Write(switchtest.Appl, "PORT_TABLE:Ethernet4", "oper_status", "down")
	r.run(1)
	for range 4 {
		r.collector.Carrier(telemetry.LinkEvent{At: r.Now, Port: "Ethernet4", Up: true})
		r.run(8)
	}
	if changes := r.last.Links[1].Transitions; changes != 2 {
		t.Errorf("%d transitions", changes)
	}
}

func TestStateTables(t *testing.T) {
	r := newRig(t)
	r.Write(switchtest.Appl, "ROUTE_TABLE:fc00::/64", "ifname", "Ethernet8,Ethernet4", "nexthop", "fe80::2,fe80::1", "weight", "3,1")
	r.Write(switchtest.Appl, "ROUTE_TABLE:10.0.0.0/24", "nexthop_group", "7")
	r.Write(switchtest.Appl, "NEXTHOP_GROUP_TABLE:7", "ifname", "Ethernet8,Ethernet4", "nexthop", "fe80::2,fe80::1", "weight", "3,1")
	r.Write(switchtest.Appl, "ROUTE_TABLE:10.0.1.0/24", "ifname", "Ethernet0", "nexthop", "fe80::3")
	r.Write(switchtest.Appl, "LLDP_ENTRY_TABLE:Ethernet0", "lldp_rem_sys_name", "a\x1b[2Jb")
	r.Write(switchtest.State, "PORT_TABLE|Ethernet0", "speed", 4294967295)
	r.Write(switchtest.State, "PORT_TABLE|Ethernet4", "speed", 100000)
	testenv.WriteFile(t, filepath.Join(r.Root, "proc/meminfo"), "MemTotal:  2 kB\nMemAvailable: 1 kB\n", 0o644)
	testenv.WriteFile(t, filepath.Join(r.Root, "proc/stat"), "cpu  10 0 10 80 0 0 0 0 0 0\nintr 1\n", 0o644)
	r.run(1)
	testenv.WriteFile(t, filepath.Join(r.Root, "proc/stat"), "cpu  30 0 15 150 5 0 0 0 0 0\nintr 1\n", 0o644)
	r.run(2)
	s := r.last
	hops := []telemetry.NextHop{{Interface: "Ethernet4", Address: "fe80::1", Weight: 1}, {Interface: "Ethernet8", Address: "fe80::2", Weight: 3}}
	if g := s.Routing.Groups; len(g) != 1 || g[0].Routes != 2 || !slices.Equal(g[0].Members, hops) {
		t.Errorf("groups %+v", g)
	}
	if s.Neighbors["Ethernet0"].System != "a [2Jb" || s.Links[0].Speed != 400000 || s.Links[1].Speed != 100000 {
		t.Errorf("neighbour %q, links %+v", s.Neighbors["Ethernet0"].System, s.Links)
	}
	if lanes := s.Optics["Ethernet0"].Lanes; len(lanes) != 2 || lanes[0].NoLight || !lanes[1].NoLight {
		t.Errorf("lanes %+v", lanes)
	}
	if s.Host.MemoryTotal != telemetry.Known(2048) || !slices.Equal(s.Host.CPU, []float64{0.25}) || s.Host.Uptime.Valid {
		t.Errorf("host %+v", s.Host)
	}
	if ber := s.PreFECBER(&s.Ports[0]); ber != telemetry.Known(1e-7) {
		t.Errorf("BER %v", ber)
	}
}

func FuzzParsers(f *testing.F) {
	for _, seed := range []string{"18446744073709551614", "18446744073709551616", "-inf", "NaN 1 2", "cpu 1 2 3 4 5 6 7 8", "MemTotal: inf kB"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			want = telemetry.Absent
		}
		if got := parseCounter([]byte(text)); got != want {
			t.Errorf("%q reads as %d, want %d", text, got, want)
		}
		if got := parseFloatCounter([]byte(text)); got != telemetry.Absent && got > math.MaxInt64 {
			t.Errorf("%q reads as %d", text, got)
		}
		times := parseCPUTimes(text)
		for _, share := range busyShares(make([]cpuTimes, len(times)), times) {
			if !(share >= 0 && share <= 1) {
				t.Errorf("%q is %v busy", text, share)
			}
		}
		if total := parseMemory(text).MemoryTotal; total.Valid != total.Finite() {
			t.Errorf("%q gives %v bytes", text, total)
		}
	})
}
