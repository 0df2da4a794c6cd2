package fabric

import (
	"errors"
	"fmt"
	"math/big"
	"math/bits"
)

const maxDesignRails = 64

// Needs is what a design is asked for.
type Needs struct {
	GPUs, Rails, Radix int
	Speed              int // Mb/s
	Lanes              int // the step between port names: Ethernet0, Ethernet4, ...
	UplinkMetres       int
	ServerMetres       int
	// UplinkSpeed is that of the links between switches. 0 is the fastest at which every leaf reaches every spine of its rail.
	UplinkSpeed int
	// Pods, if above 1, asks for three tiers.
	Pods int
}

// Design is a rail-optimised Clos: NIC n of every server is on rail n, and no leaf is oversubscribed.
type Design struct {
	Servers       int  `json:"servers"`
	Leaves        int  `json:"leaves"`
	Spines        int  `json:"spines"`
	Uplinks       int  `json:"uplinks"`         // of each leaf
	SpinesPerLeaf int  `json:"spines-per-leaf"` // distinct ones
	SeparateRails bool `json:"separate-rails"`
	SuperSpines   int  `json:"super-spines,omitempty"`
	// UplinkSpeed is in Mb/s. Bandwidth is the share of a leaf's that any two leaves of a rail have between them.
	UplinkSpeed int     `json:"uplink-speed"`
	Bandwidth   float64 `json:"bandwidth-between-leaves"`

	needs                    Needs
	perLeaf                  int // servers
	legs                     int // into which a port between switches is broken out
	pods, podServers         int
	railLeaves               int // of one pod
	planeLeaves, planeSpines int
	// spineDownlinks is how many legs a spine may use towards the leaves.
	spineDownlinks int
	// Each spine has topBundle links to each of the topWidth super-spines above it.
	topWidth, topBundle int
	order               int // of the affine plane; 0 for a full mesh
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// NewDesign sizes a fabric, or says why it does not fit.
func NewDesign(n Needs) (*Design, error) {
	switch {
	case n.Rails < 1 || n.Rails > maxDesignRails:
		return nil, fmt.Errorf("%d rails: expected 1 to %d", n.Rails, maxDesignRails)
	case n.Radix < 2 || n.Radix > maxPorts:
		return nil, fmt.Errorf("radix %d: expected 2 to %d ports", n.Radix, maxPorts)
	case n.Lanes < 1 || n.Lanes > 16:
		return nil, fmt.Errorf("%d lanes: expected 1 to 16", n.Lanes)
	case n.GPUs < 1 || n.GPUs > maxCableRows/2:
		return nil, fmt.Errorf("%d GPUs: expected 1 to %d", n.GPUs, maxCableRows/2)
	case n.GPUs%n.Rails != 0:
		return nil, fmt.Errorf("%d GPUs do not fill servers of %d, one for each rail; the next number that does is %d",
			n.GPUs, n.Rails, ceilDiv(n.GPUs, n.Rails)*n.Rails)
	}
	d := &Design{needs: n, Servers: n.GPUs / n.Rails, pods: max(n.Pods, 1)}
	if d.Servers%d.pods != 0 {
		return nil, fmt.Errorf("%s cannot be shared evenly among %d pods", Plural(d.Servers, Server), d.pods)
	}
	d.podServers = d.Servers / d.pods
	d.perLeaf = min(n.Radix/2, d.podServers)
	d.railLeaves = ceilDiv(d.podServers, d.perLeaf)
	d.Leaves = d.railLeaves * n.Rails * d.pods
	if err := errors.Join(d.chooseLegs(), d.sizePod()); err != nil {
		return nil, err
	}
	if d.pods > 1 {
		if err := d.sizeTop(); err != nil {
			return nil, err
		}
	}
	switches, cables := d.Leaves+d.Spines+d.SuperSpines, n.GPUs+d.Leaves*d.Uplinks+d.Spines*d.topWidth*d.topBundle
	if switches > MaxSwitches || cables > maxCableRows {
		return nil, fmt.Errorf("that takes %d switches and %d cables; a plan's limits are %d and %d", switches, cables, MaxSwitches, maxCableRows)
	}
	return d, nil
}

// chooseLegs breaks the ports between switches out until a spine has one for every leaf of its rail, if that can be done.
func (d *Design) chooseLegs() error {
	n := d.needs
	down := n.Radix
	if d.pods > 1 {
		down /= 2
	}
	possible := func(legs int) bool {
		cables := n.GPUs + d.Leaves*d.perLeaf*legs*min(d.pods, 2)
		return legs == 1 || n.Lanes%legs == 0 && n.Radix*legs <= maxPorts && n.Speed%(legs*25_000) == 0 && cables <= maxCableRows
	}
	d.legs = 1
	for _, legs := range []int{8, 4, 2, 1} {
		if possible(legs) && (n.UplinkSpeed*legs == n.Speed || n.UplinkSpeed == 0 && down*legs >= d.railLeaves) {
			d.legs = legs
		}
	}
	d.UplinkSpeed, d.spineDownlinks = n.Speed/d.legs, down*d.legs
	if n.UplinkSpeed != 0 && n.UplinkSpeed != d.UplinkSpeed {
		return fmt.Errorf("a port of %s on %s cannot be broken out into uplinks of %s; a switch may have up to %d ports, legs included",
			gigabits(n.Speed), Plural(n.Lanes, "lane"), gigabits(n.UplinkSpeed), maxPorts)
	}
	return nil
}

func (d *Design) sizePod() error {
	n, planes := d.needs, 1
	d.SeparateRails = d.railLeaves*n.Rails > d.spineDownlinks && n.Rails > 1
	if d.SeparateRails {
		planes = n.Rails
	}
	d.planeLeaves, d.Bandwidth = d.railLeaves*n.Rails/planes, 1
	switch {
	case d.planeLeaves <= d.spineDownlinks:
		d.sizeFullMesh()
	case d.pods > 1 || d.legs > 1:
		return fmt.Errorf("%d GPUs do not fit: a rail needs %d leaves in a pod, and a spine reaches %d; use more pods, ports or rails", n.GPUs, d.railLeaves, d.spineDownlinks)
	case d.sizePartialMesh():
		d.Bandwidth = float64(d.Uplinks/(d.order+1)) / float64(d.Uplinks)
	default:
		for !d.sizePartialMesh() && d.planeLeaves > n.Radix {
			d.planeLeaves--
		}
		return fmt.Errorf("%d GPUs do not fit in two tiers: a rail needs %d leaves, and with %d ports only %d can all share a spine, for %d GPUs; "+
			"use more ports or more rails, or --pods", n.GPUs, d.railLeaves, n.Radix, d.planeLeaves, d.planeLeaves*d.perLeaf*n.Rails)
	}
	d.Spines = d.planeSpines * planes * d.pods
	return nil
}

// sizeFullMesh finds the fewest spines to which each leaf can have equal bundles. There are two if the ports allow, so that one can fail.
func (d *Design) sizeFullMesh() {
	needed, free := d.perLeaf*d.legs, (d.needs.Radix-d.perLeaf)*d.legs
	for spines := min(2, free); ; spines++ { // it ends at a spine for each uplink, if not before
		if bundle := ceilDiv(needed, spines); bundle*spines <= free && bundle*d.planeLeaves <= d.spineDownlinks {
			d.planeSpines, d.SpinesPerLeaf, d.Uplinks = spines, spines, bundle*spines
			return
		}
	}
}

// sizeTop gives the spines that have one number in their pods some super-spines of their own, with as many links up as down.
func (d *Design) sizeTop() error {
	ports, needed := d.needs.Radix*d.legs, d.Uplinks/d.planeSpines*d.planeLeaves
	for d.topWidth = min(2, needed); d.topWidth <= needed; d.topWidth++ {
		d.topBundle = ceilDiv(needed, d.topWidth)
		if d.topBundle*d.pods <= ports && d.topBundle*d.topWidth <= ports-d.spineDownlinks {
			d.SuperSpines = d.Spines / d.pods * d.topWidth
			return nil
		}
	}
	return fmt.Errorf("%d pods: a super-spine of %d ports cannot reach them all", d.pods, ports)
}

// sizePartialMesh is for more leaves than a spine has ports. Leaves take turns on the q² points of an affine plane, and each
// uplink follows one of its q+1 directions, with a spine for each of the q lines. Any two points are on a line together,
// so any two leaves share a spine for every q+1 uplinks.
func (d *Design) sizePartialMesh() bool {
	for q := 2; q < d.perLeaf; q++ {
		fullestLine := d.planeLeaves/(q*q)*q + min(q, d.planeLeaves%(q*q))
		if isField := q&(q-1) == 0 || big.NewInt(int64(q)).ProbablyPrime(0); isField && fullestLine <= d.needs.Radix {
			d.order, d.planeSpines, d.SpinesPerLeaf, d.Uplinks = q, q*d.perLeaf, d.perLeaf, d.perLeaf
			return true
		}
	}
	return false
}

// spineOf returns the spine at the end of a leaf's uplink, both counted within their plane.
func (d *Design) spineOf(leaf, uplink int) int {
	q := d.order
	if q == 0 {
		return uplink / (d.Uplinks / d.planeSpines)
	}
	x, y, slope := leaf%q, leaf/q%q, uplink%(q+1)
	switch {
	case slope == q:
		return uplink*q + y
	case q&(q-1) == 0:
		return uplink*q + (x ^ binaryProduct(slope, y, q))
	}
	return uplink*q + (x+slope*y)%q
}

// binaryProduct multiplies in the field of q elements, for a power of two up to 128.
func binaryProduct(a, b, q int) (product int) {
	irreducible := [...]int{1: 0b11, 0b111, 0b1011, 0b10011, 0b100101, 0b1000011, 0b10000011}[bits.Len(uint(q))-1]
	for ; b > 0; b >>= 1 {
		product ^= a * (b & 1)
		a <<= 1
		if a >= q {
			a ^= irreducible
		}
	}
	return product
}

func (d *Design) String() string {
	text := fmt.Sprintf("%s with %s each, %s and %s. Each leaf has up to %s, and %s to %s.",
		Plural(d.Servers, Server), Plural(d.needs.Rails, "GPU"), Plural(d.Leaves, Leaf), Plural(d.Spines, Spine),
		Plural(d.perLeaf, Server), Plural(d.Uplinks, "uplink"), Plural(d.SpinesPerLeaf, Spine))
	if d.SeparateRails {
		text += fmt.Sprintf("\nA spine's %d ports cannot reach %d leaves, so the rails are separate: each has %s and its own %s, "+
			"and traffic between rails must pass inside a server.", d.spineDownlinks, d.Leaves/d.pods, Plural(d.planeLeaves, Leaf), Plural(d.planeSpines, Spine))
	}
	if d.pods > 1 {
		text += fmt.Sprintf("\nThey are in %d pods, which %s join.", d.pods, Plural(d.SuperSpines, SuperSpine))
	}
	if d.legs > 1 {
		text += fmt.Sprintf("\nThe ports between switches are broken out as %s.", d.breakout())
	}
	if d.order == 0 {
		return text + "\nAny two leaves of a rail have their full bandwidth between them."
	}
	return text + fmt.Sprintf("\nA leaf reaches only %d of its rail's %d spines. Any two leaves of a rail share at least %d, which is only %.0f%% of their bandwidth.",
		d.SpinesPerLeaf, d.planeSpines, d.Uplinks/(d.order+1), 100*d.Bandwidth)
}
