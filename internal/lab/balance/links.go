package balance

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"ucentral-agent/internal/lab"
	"ucentral-agent/internal/lab/kernel"
	"ucentral-agent/internal/lab/topology"
)

const (
	// queueLimit holds the windows of all flows, so that the links lose nothing, like lossless ones.
	queueLimit = 8 << 20
	burstBytes = 32 << 10
)

// lane is one direction of a cable between switches.
type lane struct {
	topology.Cable
	index int
	rate  uint64 // bytes a second
}

// network is the kernel of every switch.
type network struct {
	handles map[string]*netlink.Handle
	lanes   []lane
}

func openNetwork(f topology.Fabric) (*network, error) {
	n := &network{handles: map[string]*netlink.Handle{}}
	for _, s := range f.Switches {
		if err := lab.Enter(s.Name, func() (err error) {
			n.handles[s.Name], err = netlink.NewHandle(unix.NETLINK_ROUTE)
			return err
		}); err != nil {
			return nil, err
		}
		for _, cable := range f.Uplinks(s.Name) {
			link, err := n.handles[s.Name].LinkByName(cable.A.Port)
			if err != nil {
				return nil, err
			}
			n.lanes = append(n.lanes, lane{Cable: cable, index: link.Attrs().Index})
		}
	}
	return n, nil
}

// shape limits every lane to a rate in Mb/s, and those that leave the slowed ends to a quarter of it.
func (n *network) shape(megabits int, slowed []topology.End) error {
	for i := range n.lanes {
		l, rate := &n.lanes[i], uint64(megabits)*1e6/8
		if slices.Contains(slowed, l.A) {
			rate /= 4
		}
		if rate == l.rate {
			continue
		}
		l.rate = rate
		if err := n.handles[l.A.Device].QdiscReplace(kernel.Shaper(l.index, rate, burstBytes, queueLimit)); err != nil {
			return fmt.Errorf("shaping %s: %w", l.A, err)
		}
	}
	return nil
}

// sent returns the bytes that each lane has sent, headers included.
func (n *network) sent() ([]uint64, error) {
	bytes := make([]uint64, len(n.lanes))
	for i, l := range n.lanes {
		qdiscs, err := n.handles[l.A.Device].QdiscList(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: l.index}})
		if err != nil {
			return nil, err
		}
		for _, qdisc := range qdiscs {
			if a := qdisc.Attrs(); a.Parent == netlink.HANDLE_ROOT && a.Statistics != nil && a.Statistics.Basic != nil {
				bytes[i] = a.Statistics.Basic.Bytes
			}
		}
	}
	return bytes, nil
}

// leastSeconds returns how long the bytes between two readings must take: if they were spread
// perfectly over each leaf's links, and as the hash did spread them.
func leastSeconds(lanes []lane, before, after []uint64) (perfect, hashed float64) {
	for i := range leaves {
		for _, end := range []func(lane) string{func(l lane) string { return l.A.Device }, func(l lane) string { return l.B.Device }} {
			var bytes, rate float64
			for j, l := range lanes {
				if end(l) == leaf(i) {
					timed := max(float64(after[j]-before[j])-burstBytes, 1) // the shaper lets one burst through at once
					bytes, rate, hashed = bytes+timed, rate+float64(l.rate), max(hashed, timed/float64(l.rate))
				}
			}
			perfect = max(perfect, bytes/max(rate, 1))
		}
	}
	return perfect, hashed
}

// weights returns the weight of each next hop of a switch's route, in the order of its ports.
func (n *network) weights(name string, prefix netip.Prefix) ([]int, error) {
	filter := &netlink.Route{Dst: kernel.Address(prefix.Masked()).IPNet}
	routes, err := n.handles[name].RouteListFiltered(netlink.FAMILY_V4, filter, netlink.RT_FILTER_DST)
	if err != nil || len(routes) == 0 {
		return nil, err
	}
	hops := slices.SortedFunc(slices.Values(routes[0].MultiPath), func(a, b *netlink.NexthopInfo) int { return a.LinkIndex - b.LinkIndex })
	var weights []int
	for _, hop := range hops {
		weights = append(weights, hop.Hops+1)
	}
	return weights, nil
}
