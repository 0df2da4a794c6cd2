package diagnosis

import (
	"math/big"

	"ucentral-agent/internal/fabric"
)

// pathsOfJob returns both ends of each cable that may carry traffic between the servers of a job.
func (n *network) pathsOfJob(job []*fabric.Device) map[*port]bool {
	paths := map[*port]bool{}
	below := map[*node]*big.Int{} // the job's leaves at or under a switch, one bit each
	var tier []*node
	for _, server := range job {
		for _, nic := range n.nodes[server].ports {
			paths[nic], paths[nic.far] = true, true
			if leaf := nic.far.node; below[leaf] == nil {
				below[leaf] = new(big.Int).SetBit(new(big.Int), len(tier), 1)
				tier = append(tier, leaf)
			}
		}
	}
	var uplinks []*port // from the bottom up
	for ; len(tier) > 0; tier = tier[1:] {
		for _, p := range tier[0].ports {
			if !p.rises() {
				continue
			}
			upper := p.far.node
			if below[upper] == nil {
				below[upper] = new(big.Int)
				tier = append(tier, upper)
			}
			below[upper].Or(below[upper], below[p.node])
			uplinks = append(uplinks, p)
		}
	}
	// An uplink is used if it leads to more of the job than lies under it, at once or further up.
	climbs := map[*node]bool{}
	for i := len(uplinks) - 1; i >= 0; i-- {
		if p := uplinks[i]; climbs[p.far.node] || below[p.far.node].Cmp(below[p.node]) != 0 {
			paths[p], paths[p.far], climbs[p.node] = true, true, true
		}
	}
	return paths
}

// pathsBetween returns the ports by which traffic from one NIC may go to another, a list for each hop, or nil if there is no way.
func pathsBetween(from, to *port) [][]*port {
	up, down := [][]*port{{from}}, [][]*port{{to}}
	for {
		ours, theirs := reached(up[len(up)-1]), reached(down[len(down)-1])
		meeting := map[*node]bool{}
		for s := range ours {
			if theirs[s] {
				meeting[s] = true
			}
		}
		if len(meeting) > 0 {
			hops := leadingTo(up, meeting)
			back := leadingTo(down, meeting)
			for i := len(back) - 1; i >= 0; i-- {
				hops = append(hops, farEnds(back[i]))
			}
			return hops
		}
		if len(ours) == 0 || len(theirs) == 0 {
			return nil
		}
		up, down = append(up, uplinksAfter(up[len(up)-1])), append(down, uplinksAfter(down[len(down)-1]))
	}
}

func reached(hop []*port) map[*node]bool {
	switches := map[*node]bool{}
	for _, p := range hop {
		switches[p.far.node] = true
	}
	return switches
}

func uplinksAfter(hop []*port) []*port {
	var next []*port
	visited := map[*node]bool{}
	for _, p := range hop {
		if visited[p.far.node] {
			continue
		}
		visited[p.far.node] = true
		for _, uplink := range p.far.node.ports {
			if uplink.rises() {
				next = append(next, uplink)
			}
		}
	}
	return next
}

// leadingTo keeps of a climb the ports that lead to one of the switches at its top.
func leadingTo(climb [][]*port, top map[*node]bool) [][]*port {
	kept := make([][]*port, len(climb))
	for i := len(climb) - 1; i >= 0; i-- {
		lower := map[*node]bool{}
		for _, p := range climb[i] {
			if top[p.far.node] {
				kept[i] = append(kept[i], p)
				lower[p.node] = true
			}
		}
		top = lower
	}
	return kept
}

func farEnds(ports []*port) []*port {
	ends := make([]*port, len(ports))
	for i, p := range ports {
		ends[i] = p.far
	}
	return ends
}
