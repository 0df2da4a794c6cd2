package diagnosis

import (
	"fmt"
	"strings"
	"testing"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
)

func (r *rig) trace(from, to string) (Route, error) {
	source, err := FindNIC(r.plan, from)
	if err != nil {
		return Route{}, err
	}
	target, err := FindNIC(r.plan, to)
	if err != nil {
		return Route{}, err
	}
	return Trace(r.plan, r.picture, source, target, nil)
}

func hopsOf(route Route) string {
	var hops []string
	for _, hop := range route.Hops {
		hops = append(hops, fmt.Sprintf("%d:%s>%s", hop.Number, hop.Device, hop.Peer))
	}
	return strings.Join(hops, " ")
}

func TestATraceHasEachHopOfEveryPath(t *testing.T) {
	r := newRig(t, 3, 2, 2)
	r.pause(0.75, "gpu-3", "leaf-2", "spine-1", "leaf-1", "gpu-1")
	r.port("spine-1", "leaf-2").Errors = known(1)
	r.cut("spine-2", "leaf-1")
	r.cut("spine-2", "leaf-3")
	route, err := r.trace("GPU-3/NIC1", "gpu-1/nic1")
	if want := "1:gpu-3>leaf-2 2:leaf-2>spine-1 2:leaf-2>spine-2 3:spine-1>leaf-1 3:spine-2>leaf-1 4:leaf-1>gpu-1"; err != nil || hopsOf(route) != want {
		t.Fatalf("%s, %v", hopsOf(route), err)
	}
	nic, uplink := route.Hops[0], route.Hops[1]
	if nic.Load.Value != 0.25 || nic.Paused.Value != 0.75 || nic.Marked.Valid || uplink.Errors.Value != 1 || route.Hops[4].State != api.PortDown {
		t.Errorf("%+v", route.Hops)
	}
	if route.Paths != 1 || len(route.Causes) != 2 {
		t.Errorf("%d paths, and %s", route.Paths, brief(route.Report))
	}
	if near, _ := r.trace("gpu-5/nic1", "gpu-6/nic1"); hopsOf(near) != "1:gpu-5>leaf-3 2:leaf-3>gpu-6" || !near.Healthy() {
		t.Errorf("within a leaf: %+v", near)
	}
}

func TestATraceRefusesWhatIsNoNIC(t *testing.T) {
	r := newRig(t, 2, 1, 1)
	for text, want := range map[string]string{
		"gpu-2": "SERVER/PORT", "gpu-9/nic1": "no server", "leaf-1/etp1": "is a switch", "gpu-2/nic7": "it has nic1",
	} {
		if _, err := r.trace("gpu-1/nic1", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

// threeTiers has two pods of two leaves and a spine each, under one super-spine.
func threeTiers(t *testing.T) *rig {
	inventory := []string{"hostname,mac,role,rail", "top,02:00:00:00:00:09,spine,"}
	topology := []string{"device,port,peer,peer-port,speed"}
	for pod := range 2 {
		inventory = append(inventory, fmt.Sprintf("spine-%d,02:00:00:00:01:0%[1]d,spine,", pod))
		topology = append(topology, fmt.Sprintf("spine-%d,etp9,top,etp%d,400G", pod, pod+1))
		for _, leaf := range []int{2 * pod, 2*pod + 1} {
			inventory = append(inventory, fmt.Sprintf("leaf-%d,02:00:00:00:02:0%[1]d,leaf,1", leaf))
			topology = append(topology, fmt.Sprintf("leaf-%d,etp1,spine-%d,etp%d,400G", leaf, pod, leaf+1), fmt.Sprintf("leaf-%d,etp2,gpu-%[1]d,nic1,400G", leaf))
		}
	}
	r := rigOf(t, inventory, topology)
	r.plan.Find("top").Role = fabric.SuperSpine
	return r
}

func TestThreeTiers(t *testing.T) {
	r := threeTiers(t)
	r.pause(1, "leaf-3", "spine-1", "top", "spine-0", "leaf-0", "gpu-0")
	if got := brief(r.diagnose()); got != "pfc-storm leaf-0>gpu-0 [spine-0>leaf-0 top>spine-0 spine-1>top leaf-3>spine-1]" {
		t.Error(got)
	}
	if route, _ := r.trace("gpu-3/nic1", "gpu-0/nic1"); len(route.Hops) != 6 || route.Paths != 1 {
		t.Error(hopsOf(route))
	}
	r = threeTiers(t)
	r.cut("top", "spine-1")
	if within, across := r.diagnose("gpu-2", "gpu-3"), r.diagnose("gpu-1", "gpu-3"); !within.Healthy() || len(across.Causes) != 1 {
		t.Errorf("within a pod %q, and across two %q", brief(within), brief(across))
	}
}

func TestStatusHasTheWorstFirst(t *testing.T) {
	r := newRig(t, 4, 2, 1)
	r.picture.Vitals = map[*fabric.Device]api.Vitals{}
	for name, vitals := range map[string]api.Vitals{
		"spine-1": {Health: 100}, "spine-2": {Health: 100, Sessions: 2, Established: 1}, "leaf-1": {Health: 90}, "leaf-2": {Health: 40}, "leaf-3": {Health: 100},
	} {
		r.picture.Vitals[r.plan.Find(name)] = vitals
	}
	r.silence("leaf-3")
	var rows []string
	for _, row := range Status(r.plan, r.picture) {
		rows = append(rows, row.Switch+" "+row.State)
	}
	if got := strings.Join(rows, ", "); got != "leaf-3 unseen, leaf-4 unseen, leaf-2 unhealthy, leaf-1 unhealthy, spine-2 unhealthy, spine-1 healthy" {
		t.Error(got)
	}
}
