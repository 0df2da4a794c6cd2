package diagnosis

import "slices"

// findDeadlocks looks for cycles of stalled ports. Routes that go up and then down make none, so a cycle has a turn: a port
// whose traffic goes down to a switch and then up again. A turn shows as a stalled port that no stalled port beyond it explains.
func (t *trail) findDeadlocks() {
	searched := map[*node]bool{}
	locked := map[*node]*finding{}
	var turns []*port
	for p := range t.eachPort {
		if t.isTurn(p) {
			turns = append(turns, p)
		}
	}
	// Victims can close cycles too. The ports that locked first have gathered the deepest queues.
	slices.SortStableFunc(turns, deeper)
	for _, p := range turns {
		turn := p.far.node
		if !searched[turn] {
			searched[turn] = true
			t.lock(t.cycleThrough(p), locked)
		}
		if _, known := t.steps[p]; !known && locked[turn] != nil {
			t.steps[p] = step{cause: locked[turn], distance: 1}
			locked[turn].victims = append(locked[turn].victims, p)
		}
	}
}

func (t *trail) isTurn(p *port) bool {
	explains := func(next *port) bool { return next.stalled() && p.leadsTo(next) }
	return p.stalled() && !p.far.node.isServer() && !slices.ContainsFunc(t.blocked[p.far.node], explains)
}

// cycleThrough returns the shortest cycle of stalled ports that begins after a turn and ends with it, or nil.
func (t *trail) cycleThrough(turn *port) []*port {
	before := map[*port]*port{}
	for queue := []*port{turn}; len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		// What an unseen switch's servers do is not known, so no turn is assumed there.
		mayTurn := t.isTurn(p) && !hidesServers(p.far.node)
		for _, next := range t.blocked[p.far.node] {
			if !next.stalled() {
				break // the stalled ones come first
			}
			if before[next] != nil || !mayTurn && !p.leadsTo(next) {
				continue
			}
			before[next] = p
			queue = append(queue, next)
		}
		if before[turn] != nil {
			cycle := []*port{turn}
			for p := before[turn]; p != turn; p = before[p] {
				cycle = append(cycle, p)
			}
			slices.Reverse(cycle)
			return cycle
		}
	}
	return nil
}

func hidesServers(s *node) bool {
	return s.unseen() && slices.ContainsFunc(s.ports, func(p *port) bool { return p.far.node.isServer() })
}

// lock records a cycle. Cycles that share a switch are one deadlock.
func (t *trail) lock(cycle []*port, locked map[*node]*finding) {
	if len(cycle) == 0 {
		return
	}
	var f *finding
	// Its place is where the traffic comes down to turn. Which of the stalled uplinks it takes next is less sure.
	if i := slices.IndexFunc(cycle, func(p *port) bool { return locked[p.node] != nil }); i >= 0 {
		f = locked[cycle[i].node]
	} else {
		f = t.add(Deadlock, cycle[len(cycle)-1].far, "A cycle of %d paused ports through %s waits for itself, and sends nothing", len(cycle), cycle[0].node.Name)
		f.Next = remotely(cycle[0].node, "ucentral-agent show bgp")
		f.cite("traffic comes down to %s and goes up again, which takes flooding or a detour", cycle[0].node.Name)
	}
	for _, p := range cycle {
		locked[p.node] = f
		if _, known := t.steps[p]; !known {
			t.steps[p] = step{cause: f}
			f.at = append(f.at, p)
			f.victims = append(f.victims, p)
			f.cite("%s is paused by %s", p, p.far)
		}
	}
}
