package fabric

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/big"
	"math/bits"
	"strconv"
)

const maxDesignRails = 64

// Needs is what a design is asked for.
type Needs struct {
	GPUs, Rails, Radix int
	Speed              int // Mb/s
	Lanes              int // the step between port names: Ethernet0, Ethernet4, ...
	UplinkMetres       int
	ServerMetres       int
}

// Design is a rail-optimised two-tier Clos: NIC n of every server is on rail n, and no leaf is oversubscribed.
type Design struct {
	Servers       int  `json:"servers"`
	Leaves        int  `json:"leaves"`
	Spines        int  `json:"spines"`
	Uplinks       int  `json:"uplinks"`         // of each leaf
	SpinesPerLeaf int  `json:"spines-per-leaf"` // distinct ones
	SeparateRails bool `json:"separate-rails"`

	needs                    Needs
	perLeaf                  int // servers
	railLeaves               int
	planeLeaves, planeSpines int
	order                    int // of the affine plane; 0 for a full mesh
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
	d := &Design{needs: n, Servers: n.GPUs / n.Rails}
	d.perLeaf = min(n.Radix/2, d.Servers)
	d.railLeaves = ceilDiv(d.Servers, d.perLeaf)
	d.Leaves = d.railLeaves * n.Rails
	planes := 1
	d.SeparateRails = d.Leaves > n.Radix && n.Rails > 1
	if d.SeparateRails {
		planes = n.Rails
	}
	d.planeLeaves = d.Leaves / planes
	if d.planeLeaves <= n.Radix {
		d.sizeFullMesh()
	} else if !d.sizePartialMesh() {
		for !d.sizePartialMesh() && d.planeLeaves > n.Radix {
			d.planeLeaves--
		}
		return nil, fmt.Errorf("%d GPUs do not fit in two tiers: a rail needs %d leaves, and with %d ports only %d can all share a spine, for %d GPUs; "+
			"use more ports or more rails", n.GPUs, d.railLeaves, n.Radix, d.planeLeaves, d.planeLeaves*d.perLeaf*n.Rails)
	}
	d.Spines = d.planeSpines * planes
	if switches, cables := d.Leaves+d.Spines, n.GPUs+d.Leaves*d.Uplinks; switches > maxSwitches || cables > maxCableRows {
		return nil, fmt.Errorf("that takes %d switches and %d cables; a plan's limits are %d and %d", switches, cables, maxSwitches, maxCableRows)
	}
	return d, nil
}

// sizeFullMesh finds the fewest spines to which each leaf can have equal bundles. There are two if the ports allow, so that one can fail.
func (d *Design) sizeFullMesh() {
	free := d.needs.Radix - d.perLeaf
	for spines := min(2, free); ; spines++ { // it ends at a spine for each server of a leaf, if not before
		if bundle := ceilDiv(d.perLeaf, spines); bundle*spines <= free && bundle*d.planeLeaves <= d.needs.Radix {
			d.planeSpines, d.SpinesPerLeaf, d.Uplinks = spines, spines, bundle*spines
			return
		}
	}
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
		plural(d.Servers, Server), plural(d.needs.Rails, "GPU"), plural(d.Leaves, Leaf), plural(d.Spines, Spine),
		plural(d.perLeaf, Server), plural(d.Uplinks, "uplink"), plural(d.SpinesPerLeaf, Spine))
	if d.SeparateRails {
		text += fmt.Sprintf("\nA spine's %d ports cannot reach %d leaves, so the rails are separate: each has %s and its own %s, "+
			"and traffic between rails must pass inside a server.", d.needs.Radix, d.Leaves, plural(d.planeLeaves, Leaf), plural(d.planeSpines, Spine))
	}
	if d.order != 0 {
		text += fmt.Sprintf("\nA leaf reaches only %d of its rail's %d spines. Any two leaves of a rail share at least %d.",
			d.SpinesPerLeaf, d.planeSpines, d.Uplinks/(d.order+1))
	}
	return text
}

// numbered pads a number from 0 so that names sort.
func numbered(prefix string, i, count int) string {
	return fmt.Sprintf("%s-%0*d", prefix, len(strconv.Itoa(count)), i+1)
}

func (d *Design) leafName(i int) string {
	if d.railLeaves == 1 {
		return numbered(Leaf, i, d.Leaves)
	}
	return numbered(fmt.Sprint("leaf-r", i/d.railLeaves+1), i%d.railLeaves, d.railLeaves)
}

func (d *Design) spineName(i int) string {
	if !d.SeparateRails {
		return numbered(Spine, i, d.Spines)
	}
	return numbered(fmt.Sprint("spine-r", i/d.planeSpines+1), i%d.planeSpines, d.planeSpines)
}

// Write writes the two files. The MACs are placeholders, and the cells that the pools can fill are empty.
func (d *Design) Write(inventoryFile, topologyFile io.Writer) error {
	inventory, topology := bufio.NewWriter(inventoryFile), bufio.NewWriter(topologyFile)
	fmt.Fprintln(inventory, headerLine(inventoryColumns()))
	fmt.Fprintln(topology, headerLine(topologyColumns()[:peerSpeedColumn]))
	spines, used := make([]string, d.Spines), make([]int, d.Spines)
	for i := range spines {
		spines[i] = d.spineName(i)
		fmt.Fprintf(inventory, "%s,02:00:00:00:%02x:%02x,spine,,,,,\n", spines[i], (i+1)>>8, (i+1)&0xff)
	}
	n, speed := d.needs, gigabits(d.needs.Speed)
	for i := range d.Leaves {
		leaf, rail := d.leafName(i), i/d.railLeaves+1
		fmt.Fprintf(inventory, "%s,02:00:00:01:%02x:%02x,leaf,%d,,,,\n", leaf, (i+1)>>8, (i+1)&0xff, rail)
		for uplink := range d.Uplinks {
			spine := i/d.planeLeaves*d.planeSpines + d.spineOf(i%d.planeLeaves, uplink)
			fmt.Fprintf(topology, "%s,Ethernet%d,%s,Ethernet%d,%s,%dm\n", leaf, uplink*n.Lanes, spines[spine], used[spine]*n.Lanes, speed, n.UplinkMetres)
			used[spine]++
		}
		first := i % d.railLeaves * d.perLeaf
		for slot := range min(d.perLeaf, d.Servers-first) {
			fmt.Fprintf(topology, "%s,Ethernet%d,%s,nic%d,%s,%dm\n",
				leaf, (n.Radix-d.perLeaf+slot)*n.Lanes, numbered("gpu", first+slot, d.Servers), rail, speed, n.ServerMetres)
		}
	}
	return errors.Join(inventory.Flush(), topology.Flush())
}
