// Package placement gives the NICs of a job planes in which its flows share no link, and leases them on the leaves.
package placement

import (
	"ucentral-agent/internal/fabric"
)

// NIC is a server's cable, seen from the server.
type NIC = fabric.Link

// Flow is one connection. Several between two NICs give that pair a greater share of their speed.
type Flow struct{ From, To NIC }

// Job is the traffic among some servers.
type Job struct {
	NICs []NIC
	// from has the other leaves that send to each NIC, with their shares of its speed.
	from map[*fabric.Cable]map[*fabric.Device]float64
	// Outside counts the flows between pods or separate rails, where no plane leads.
	Outside int
	// dense says that each NIC gets many flows. Hashing spreads those of a failed link better than any one plane would take them.
	dense bool
}

func newJob(servers []*fabric.Device) Job {
	job := Job{from: map[*fabric.Cable]map[*fabric.Device]float64{}}
	for _, server := range servers {
		for _, nic := range server.Links() {
			if leafOf(nic).PlaneSet() != nil {
				job.NICs = append(job.NICs, nic)
			}
		}
	}
	return job
}

func leafOf(nic NIC) *fabric.Device { return nic.Far.Device }

func (j *Job) add(from *fabric.Device, to NIC, flows int, share float64) {
	switch {
	case from == leafOf(to):
	case from.PlaneSet() == nil || from.PlaneSet() != leafOf(to).PlaneSet():
		j.Outside += flows
	case j.from[to.Cable] == nil:
		j.from[to.Cable] = map[*fabric.Device]float64{from: share}
	default:
		j.from[to.Cable][from] += share
	}
}

// OfFlows returns a job whose flows all carry the same bytes. Each runs as fast as the busier of its two NICs allows.
func OfFlows(servers []*fabric.Device, flows []Flow) Job {
	sent, received := map[*fabric.Cable]int{}, map[*fabric.Cable]int{}
	for _, f := range flows {
		sent[f.From.Cable]++
		received[f.To.Cable]++
	}
	job := newJob(servers)
	for _, f := range flows {
		job.add(leafOf(f.From), f.To, 1, 1/float64(max(sent[f.From.Cable], received[f.To.Cable])))
	}
	return job
}

// Rails returns the servers' NICs on each rail. A server's second NIC on one rail counts as on another.
func Rails(servers []*fabric.Device) (rails [][]NIC) {
	indices := map[[2]int]int{}
	for _, server := range servers {
		earlier := map[int]int{}
		for _, nic := range server.Links() {
			rail := leafOf(nic).Rail
			key := [2]int{rail, earlier[rail]}
			earlier[rail]++
			if _, known := indices[key]; !known {
				indices[key], rails = len(rails), append(rails, nil)
			}
			rails[indices[key]] = append(rails[indices[key]], nic)
		}
	}
	return rails
}

// Ring returns the flows of a ring on each rail, in which each server sends to the next.
func Ring(servers []*fabric.Device) (flows []Flow) {
	for _, rail := range Rails(servers) {
		for i, nic := range rail {
			flows = append(flows, Flow{nic, rail[(i+1)%len(rail)]})
		}
	}
	return flows
}

// AllToAll returns a job in which each NIC sends to all others of its rail. It counts by leaves, since the flows can be millions.
func AllToAll(servers []*fabric.Device) Job {
	job := newJob(servers)
	job.dense = true
	for _, rail := range Rails(servers) {
		senders := map[*fabric.Device]int{}
		for _, nic := range rail {
			senders[leafOf(nic)]++
		}
		for _, nic := range rail {
			for leaf, count := range senders {
				job.add(leaf, nic, count, float64(count)/float64(len(rail)-1))
			}
		}
	}
	return job
}

// CrossesSpines reports whether any flow of the job goes from one leaf to another within a plane.
func (j *Job) CrossesSpines() bool { return len(j.from) > 0 }

// Leaves returns those of the job's NICs, each once.
func (j *Job) Leaves() (leaves []*fabric.Device) {
	seen := map[*fabric.Device]bool{}
	for _, nic := range j.NICs {
		if leaf := leafOf(nic); !seen[leaf] {
			leaves, seen[leaf] = append(leaves, leaf), true
		}
	}
	return leaves
}
