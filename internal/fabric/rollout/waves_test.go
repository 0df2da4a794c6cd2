package rollout

import (
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"ucentral-agent/internal/fabric"
)

func TestNoWaveTakesAllThatAreAboveADevice(t *testing.T) {
	_ = flag.Set("rapid.seed", "1")
	rapid.Check(t, func(t *rapid.T) {
		rails, pods := rapid.IntRange(1, 3).Draw(t, "rails"), rapid.IntRange(1, 3).Draw(t, "pods")
		plan, err := designed(fabric.Needs{GPUs: rails * pods * rapid.IntRange(1, 16).Draw(t, "servers"), Rails: rails, Pods: pods, Radix: 8})
		if err != nil {
			t.Skip(err)
		}
		canary, size := rapid.SampledFrom(plan.Switches).Draw(t, "canary"), rapid.IntRange(1, 20).Draw(t, "size")
		waves := (&wavePlanner{all: plan.Switches, carries: func(_, _ *fabric.Device) bool { return true }}).waves(plan.Switches, canary, size)
		all := slices.Concat(waves...)
		if len(waves[0]) != 1 || all[0] != canary || len(all) != len(plan.Switches) || len(slices.Compact(slices.Sorted(slices.Values(names(all))))) != len(all) {
			t.Fatal(names(all))
		}
		for _, wave := range waves {
			for _, d := range slices.Concat(plan.Switches, plan.Servers) {
				above := slices.DeleteFunc(d.Neighbours(), func(s *fabric.Device) bool { return s.Tier() < d.Tier() })
				spared := slices.ContainsFunc(above, func(s *fabric.Device) bool { return !slices.Contains(wave, s) })
				if len(wave) > size || len(above) > 1 && !spared {
					t.Fatalf("the wave %v, of at most %d, cuts off %s", names(wave), size, d.Name)
				}
			}
		}
	})
}

func TestAServersTwoLeavesOnARailNeverGoTogether(t *testing.T) {
	inventory := "hostname,mac,role,rail\ns,020000000001,spine,\na1,020000000002,leaf,1\na2,020000000003,leaf,1\nb1,020000000004,leaf,2\nb2,020000000005,leaf,2\n"
	topology := "device,port,peer,peer-port\na1,e0,s,e0\na2,e0,s,e1\nb1,e0,s,e2\nb2,e0,s,e3\na1,e1,gpu,nic1\na2,e1,gpu,nic2\nb1,e1,gpu,nic3\nb2,e1,gpu,nic4\n"
	plan := fabric.Read(fabric.File{Content: []byte(inventory)}, fabric.File{Content: []byte(topology)})
	plan.Assign(fabric.DefaultPools(), nil)
	plan.Check()
	waves := (&wavePlanner{all: plan.Switches, carries: func(_, _ *fabric.Device) bool { return true }}).waves(plan.Switches, plan.Find("s"), 8)
	if len(plan.Problems) > 0 || len(waves) != 3 || !slices.Equal(names(waves[1]), []string{"a1", "b1"}) {
		t.Errorf("%v; %d waves, and the first has %v", plan.Problems, len(waves), names(waves[1]))
	}
}
