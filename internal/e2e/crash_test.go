package e2e

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/labtest"
	"ucentral-agent/internal/testenv"
)

var kills = flag.Int("kills", 20, "kills and Redis restarts in the soak test")

const smallLeaf = `{"unit": {"hostname": "small"},
"interfaces": [{"vlan": {"id": 101}, "ethernet": [{"select-ports": ["3"]}], "ipv4": {"subnet": [{"prefix": "10.10.1.1/25"}]}}],
"third-party": {"fabric": {"version": 1, "role": "leaf",
 "bgp": {"asn": 65101, "loopback": "10.1.0.11/32", "peer-groups": [{"name": "SPINES", "select-ports": ["1-2"], "bfd": true}]},
 "roce": [{"select-ports": ["1"], "cable-length": "40m"}], "lossy-ports": ["2-4"], "ars": {}}}}`

// smallUpdate changes the ASN, which lifts every BGP row, moves a port from the VLAN to BGP, and changes the lossless queues.
var smallUpdate = strings.NewReplacer(
	"65101", "65102", `["3"]`, `["4"]`, `"1-2"`, `"1-3"`, `"cable-length": "40m"`, `"cable-length": "100m", "lossless-queues": [3]`,
).Replace(smallLeaf)

// crashRig is a four-port switch whose agent can be struck between any two writes.
type crashRig struct {
	*box
	lab  *labtest.Switch
	wire *tripwire
}

func newCrashRig(t *testing.T, bufferModel string) crashRig {
	s, b := standInBox(t, image.Spec{Ports: 4, BufferModel: bufferModel}, 2)
	r := crashRig{b, s, newTripwire(b)}
	b.start()
	return r
}

func (r crashRig) config() configdb.DB {
	r.lab.Run("sync")
	return withoutBuffermgrdProfiles(r.rows())
}

// recovered waits until the agent has nothing left to undo, and the switch is in one of the given states.
func (r crashRig) recovered(t *testing.T, states ...configdb.DB) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if _, err := os.Stat(filepath.Join(r.root, "var/lib/ucentral/journal.json")); err == nil {
			return errors.New("the journal is still there")
		}
		var err error
		for _, state := range states {
			err = difference(r.config(), state)
			if err == nil {
				break
			}
		}
		return err
	})
	settled(t, r.lab, r.box)
	if faults := r.lab.Faults(); len(faults) > 0 {
		t.Fatalf("stand-in faults: %v", faults)
	}
}

// interrupt starts a change, kills the agent after so many writes and starts it again. It reports whether the change got that far.
func (r crashRig) interrupt(writes int, operation string, order api.Order) bool {
	r.wire.arm(writes, func() { _ = r.process.Process.Kill() })
	_, err := call[api.Outcome](r.box, operation, order)
	if _, struck := r.wire.disarm(); !struck {
		check(r.t, err)
		return false
	}
	r.kill()
	r.start()
	return true
}

func TestKillAtEveryWriteOfAFirstPush(t *testing.T) {
	t.Parallel()
	for writes, struck := 0, true; struck; writes++ {
		struck = false                                           // also if -run leaves this one out
		passed := t.Run(fmt.Sprint(writes), func(t *testing.T) { // a new switch each time, since bgp's starts are limited
			r := newCrashRig(t, image.Traditional)
			factory := r.config()
			struck = r.interrupt(writes, "apply", api.Order{Document: smallLeaf})
			if struck {
				r.recovered(t, factory)
			} else if writes < 50 || r.status().Revision != 1 {
				t.Errorf("the push ended after %d writes: %+v", writes, r.status().LastPush)
			}
			if policy := r.lab.Network.Routing().RequiresPolicy; policy == struck {
				t.Errorf("bgp is left in the wrong mode")
			}
		})
		struck = struck && passed
	}
}

func TestKillAtEveryWriteOfAnUpdateAndARollback(t *testing.T) {
	t.Parallel()
	for _, model := range []string{image.Traditional, image.Dynamic} {
		t.Run(model, func(t *testing.T) {
			t.Parallel()
			r := newCrashRig(t, model)
			r.apply(smallLeaf)
			// The field is in a row that the update deletes and makes again.
			check(t, r.box.config.HSet(t.Context(), "BGP_NEIGHBOR|default|Ethernet0", "name", "kept").Err())
			first := r.config()
			for operation, order := range []api.Order{{Document: smallUpdate}, {Back: 1}} {
				old, writes := r.config(), 0
				for ; r.interrupt(writes, []string{"apply", "rollback"}[operation], order); writes++ {
					r.recovered(t, old)
				}
				if status := r.status(); writes < 30 || status.Revision != operation+2 {
					t.Fatalf("the change ended after %d writes: %+v", writes, status.LastPush)
				}
				t.Logf("killed at each of %d steps", writes)
			}
			r.recovered(t, first)
		})
	}
}

func TestAnUndoWaitsForTheRemovalsThatThePushBegan(t *testing.T) {
	t.Parallel()
	r := newCrashRig(t, image.Traditional)
	r.apply(smallLeaf)
	before := r.config()
	// The push would have deleted the address and then its interface, while swss was slow.
	r.wire.arm(0, func() { _ = r.process.Process.Kill() })
	_, _ = call[api.Outcome](r.box, "apply", api.Order{Document: smallUpdate})
	r.wire.disarm()
	r.kill()
	r.lab.Run("inject", "swss-busy")
	addresses := slices.DeleteFunc(before.Keys("INTERFACE"), func(key string) bool { return !strings.HasPrefix(key, "INTERFACE|Ethernet12|") })
	check(t, r.box.config.Del(t.Context(), append(addresses, "INTERFACE|Ethernet12")...).Err())
	r.start()
	r.recovered(t, before)
}

// TestSoak strikes at random: between two writes or at any moment, at the agent or at Redis, and again during the recovery.
func TestSoak(t *testing.T) {
	t.Parallel()
	models := []string{image.Traditional, image.Dynamic, image.Traditional, image.Dynamic}
	for i, model := range models { // a switch spends most of its time waiting
		t.Run(model, func(t *testing.T) {
			t.Parallel()
			soak(t, newCrashRig(t, model), newDice(i), (*kills+i)/len(models))
		})
	}
}

func soak(t *testing.T, r crashRig, d dice, strikes int) {
	documents := []string{smallLeaf, smallUpdate, strings.Replace(smallLeaf, "40m", "5m", 1), strings.Replace(smallLeaf, `"ars": {}`, `"ars": {"instances": [{"name": "x", "select-ports": ["1-2"]}]}`, 1)}
	var states []configdb.DB
	for _, document := range documents {
		r.apply(document)
		states = append(states, r.config())
	}
	current, counts := len(documents)-1, map[string]int{}
	for counts["kills"]+counts["Redis restarts"] < strikes {
		next := (current + 1 + d.IntN(len(documents)-1)) % len(documents)
		victim, strike := "kills", func() { _ = r.process.Process.Kill() }
		if d.IntN(3) == 0 {
			victim, strike = "Redis restarts", func() { _, _ = r.lab.Command(t.Context(), []string{"inject", "redis-restart", "keep"}) }
		}
		answered := make(chan struct{})
		byTime := d.IntN(2) == 0
		r.wire.arm(map[bool]int{true: math.MaxInt, false: d.IntN(40)}[byTime], strike)
		go func() {
			defer close(answered)
			_, _ = call[api.Outcome](r.box, "apply", api.Order{Document: documents[next], Retry: true})
		}()
		if byTime {
			time.Sleep(time.Duration(d.ExpFloat64() * float64(100*time.Millisecond)))
			strike()
		}
		<-answered
		if _, struck := r.wire.disarm(); struck || byTime {
			counts[victim]++
		}
		r.kill()
		if d.IntN(4) == 0 {
			r.launch()
			time.Sleep(time.Duration(d.IntN(150)) * time.Millisecond)
			r.kill()
			counts["further kills while recovering"]++
		}
		r.start()
		r.recovered(t, states[current], states[next])
		if difference(r.config(), states[next]) == nil {
			current = next
			counts["came back new"]++
		}
	}
	t.Log(counts)
}
