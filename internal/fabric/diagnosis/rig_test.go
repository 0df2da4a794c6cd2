package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/testenv"
	"ucentral-agent/telemetry"
)

var known = telemetry.Known

// rig is a busy, healthy fabric. Its ports are named after their peers: "leaf-1 spine-2" is the leaf's port to that spine.
type rig struct {
	t       testing.TB
	plan    *fabric.Plan
	picture *Picture
}

// newRig cables each of some leaves to every spine, and to servers of its own. The sheet gives the ports' aliases.
func newRig(t testing.TB, leaves, spines, servers int) *rig {
	inventory, topology := []string{"hostname,mac,role,rail"}, []string{"device,port,peer,peer-port,speed"}
	for s := range spines {
		inventory = append(inventory, fmt.Sprintf("spine-%d,02:00:00:01:%02x:%02x,spine,", s+1, s/256, s%256))
	}
	for l := range leaves {
		inventory = append(inventory, fmt.Sprintf("leaf-%d,02:00:00:02:%02x:%02x,leaf,1", l+1, l/256, l%256))
		for s := range spines {
			topology = append(topology, fmt.Sprintf("leaf-%d,etp%d,spine-%d,etp%d,400G", l+1, s+1, s+1, l+1))
		}
		for n := range servers {
			topology = append(topology, fmt.Sprintf("leaf-%d,etp%d,gpu-%d,nic1,400G", l+1, spines+n+1, l*servers+n+1))
		}
	}
	return rigOf(t, inventory, topology)
}

func rigOf(t testing.TB, inventory, topology []string) *rig {
	plan := fabric.Read(sheet(t, inventory), sheet(t, topology))
	if !plan.Whole() {
		t.Fatal(plan.Problems)
	}
	now := time.Unix(1_800_000_000, 0)
	r := &rig{t, plan, &Picture{Time: now, Samples: map[*fabric.Device]*api.Sample{}, Unseen: map[*fabric.Device]string{}}}
	for _, d := range plan.Switches {
		sample := &api.Sample{Time: now, WindowsEnd: now}
		for i, link := range d.Links() {
			sample.Ports = append(sample.Ports, api.PortSample{
				Name: fmt.Sprint("Ethernet", 4*i), Alias: link.Near.Port, Speed: 400_000, State: api.PortUp, Priority: 3,
				Rx: known(0.95), Tx: known(0.95), Lossy: known(0.001), Paused: known(0.02), Pausing: known(0.02), Queue: known(50_000), Marked: known(0.005),
				LosslessDrops: known(0), LossyDrops: known(0), Errors: known(0),
				Sent: []uint64{55e6, 56e6, 55e6, 56e6, 55e6}, Received: []uint64{55e6, 56e6, 55e6, 56e6, 55e6},
			})
		}
		r.picture.Samples[d] = sample
	}
	return r
}

func sheet(t testing.TB, lines []string) fabric.File {
	path := t.TempDir() + "/sheet.csv"
	testenv.WriteFile(t, path, strings.Join(lines, "\n"), 0o644)
	file, err := fabric.ReadFile(path, fabric.MaxTopologyBytes)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// port returns a spare one for a server's.
func (r *rig) port(from, to string) *api.PortSample {
	d := r.plan.Find(from)
	if d.Role == fabric.Server {
		return &api.PortSample{}
	}
	return &r.picture.Samples[d].Ports[slices.IndexFunc(d.Links(), func(l fabric.Link) bool { return l.Far.Device.Name == to })]
}

// pause holds up each hop of a path, for a share of the time.
func (r *rig) pause(share float64, path ...string) {
	for i := range len(path) - 1 {
		near, far := r.port(path[i], path[i+1]), r.port(path[i+1], path[i])
		near.Paused, near.Tx, near.Queue, far.Pausing, far.Rx = known(share), known(1-share), known(3e6), known(share), known(1-share)
	}
}

func (r *rig) congest(from, to string) {
	p := r.port(from, to)
	p.Tx, p.Marked, p.Queue = known(1), known(0.3), known(2e6)
}

func (r *rig) cut(a, b string) { r.port(a, b).State, r.port(b, a).State = api.PortDown, api.PortDown }

func (r *rig) silence(name string) { r.picture.Unseen[r.plan.Find(name)] = "not connected" }

func (r *rig) diagnose(job ...string) Report {
	servers, err := FindServers(r.plan, job)
	if err != nil {
		r.t.Fatal(err)
	}
	return Diagnose(r.plan, r.picture, servers)
}

// brief writes each cause as "code switch>peer", with its victims in brackets.
func brief(report Report) string {
	var causes []string
	for _, cause := range report.Causes {
		text := fmt.Sprintf("%s %s>%s", cause.Code, cause.Switch, cause.Peer)
		var victims []string
		for _, victim := range cause.Victims {
			victims = append(victims, victim.Switch+">"+victim.Peer)
		}
		if len(victims) > 0 {
			text += fmt.Sprint(" ", victims)
		}
		causes = append(causes, text)
	}
	return strings.Join(causes, "; ")
}
