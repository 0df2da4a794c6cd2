package placement

import (
	"slices"

	"ucentral-agent/internal/planes"
)

// A flow takes the same plane up from one leaf and down to another. So the leaves' two directions are the sides of a bipartite graph,
// the flows are its edges, and the planes are colours. By König's theorem, as many colours as a vertex has edges are enough.

// vertex has the edge of each plane at one direction of a leaf. Where the edges outnumber the links, a direction has several vertices.
type vertex struct {
	leaf  *leaf
	edges []*target
}

func (v *vertex) isFree(plane int) bool {
	return v == nil || (v.leaf.usable[plane] && v.edges[plane] == nil)
}

func (v *vertex) freePlanes() (free []int) {
	for _, plane := range v.leaf.planes {
		if v.edges[plane] == nil {
			free = append(free, plane)
		}
	}
	return free
}

// vertexWith returns the first vertex of a direction that has a plane free, or for planes.None any plane.
func (d *direction) vertexWith(plane int) *vertex {
	for _, v := range d.vertices {
		if v.isFree(plane) || (plane == planes.None && v.freePlanes() != nil) {
			return v
		}
	}
	d.vertices = append(d.vertices, &vertex{leaf: d.leaf, edges: make([]*target, len(d.load))})
	return d.vertices[len(d.vertices)-1]
}

// attach chooses a target's two vertices. Its edge comes from the leaf that sends it most, and without a sender it has one end.
func (t *target) attach(plane int) {
	t.ends = [2]*vertex{t.leaf.down.vertexWith(plane)}
	if len(t.sources) > 0 {
		t.ends[1] = t.sources[0].leaf.up.vertexWith(plane)
	}
}

func (t *target) fits(plane int) bool { return t.ends[0].isFree(plane) && t.ends[1].isFree(plane) }

func (t *target) mark(edge *target) {
	for _, v := range t.ends {
		if v != nil {
			v.edges[t.plane] = edge
		}
	}
}

func (t *target) take(plane int) {
	t.plane = plane
	t.mark(t)
}

// usable reports whether a plane's links are in service at both ends of the target's edge.
func (t *target) usable(plane int) bool {
	return t.leaf.usable[plane] && (len(t.sources) == 0 || t.sources[0].leaf.usable[plane])
}

// colour gives each of the job's targets a plane. As many as can keep the one that they have.
func colour(own, others []*target) {
	for _, t := range others {
		if t.usable(t.plane) {
			t.attach(t.plane)
			t.take(t.plane)
		}
	}
	// A NIC that no leaf sends to also gets a plane of its own, since the job may send it more than it has said. It chooses last.
	for _, hasSender := range []bool{true, false} {
		var waiting []*target
		for _, t := range own {
			if len(t.sources) > 0 != hasSender || !slices.ContainsFunc(t.leaf.planes, t.usable) {
				continue
			}
			t.attach(planes.None)
			if t.fits(t.plane) {
				t.take(t.plane)
			} else {
				waiting = append(waiting, t)
			}
		}
		for _, t := range waiting {
			t.attach(planes.None)
			t.findPlane()
		}
	}
}

func (t *target) findPlane() {
	// The planes of the job's own NICs come first. Any other may carry the traffic of a job that was never placed.
	for _, plane := range slices.Concat(t.leaf.jobPlanes, t.leaf.planes) {
		if t.fits(plane) {
			t.take(plane)
			return
		}
	}
	best := t.bestChain()
	if best == nil { // links are down, and no colouring was found; spread evens out what is shared
		t.plane = t.leaf.planes[slices.IndexFunc(t.leaf.planes, t.usable)]
		return
	}
	best.swap()
	t.take(best.freed)
}

// chain is a path whose edges alternate between two planes. Swapping them frees one plane at its start.
type chain struct {
	edges        []*target
	freed, other int
	// foreign counts the edges of other jobs, whose traffic the swap would reorder.
	foreign int
}

// mostChains bounds the search for one that moves no other job.
const mostChains = 64

func (t *target) bestChain() (best *chain) {
	tried := 0
	for _, a := range t.ends[0].freePlanes() {
		for _, b := range t.ends[1].freePlanes() {
			for _, c := range []*chain{chainFrom(t.ends[0], b, a), chainFrom(t.ends[1], a, b)} {
				if c != nil && (best == nil || c.foreign < best.foreign) {
					best = c
				}
			}
			tried++
			if best != nil && (best.foreign == 0 || tried >= mostChains) {
				return best
			}
		}
	}
	return best
}

// chainFrom returns nil if the path meets a leaf where one of the planes is out of service.
func chainFrom(v *vertex, freed, other int) *chain {
	c := &chain{freed: freed, other: other}
	for plane := freed; v != nil; plane = freed + other - plane {
		if !v.leaf.usable[plane] {
			return nil
		}
		edge := v.edges[plane]
		if edge == nil {
			break
		}
		c.edges = append(c.edges, edge)
		if edge.foreign {
			c.foreign++
		}
		if edge.ends[0] == v {
			v = edge.ends[1]
		} else {
			v = edge.ends[0]
		}
	}
	return c
}

func (c *chain) swap() {
	for _, edge := range c.edges {
		edge.mark(nil)
	}
	for _, edge := range c.edges {
		edge.take(c.freed + c.other - edge.plane)
	}
}
