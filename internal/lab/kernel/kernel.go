// Package kernel is the stand-in's real Linux: the network and UTS namespaces of the calling process.
package kernel

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"ucentral-agent/internal/lab/standin"
)

// Management is the device that reaches the controller. Its routes stay out of APPL_DB, as in SONiC.
const Management = "eth0"

// Kernel drives the devices of one switch.
type Kernel struct {
	mac     net.HardwareAddr
	netlink *netlink.Handle
	applied standin.Network
	changed chan struct{}
	stale   atomic.Bool
	seen    standin.Observation
}

// Open follows links and routes for the rest of the process's life. VLAN devices get the switch's MAC.
func Open(mac net.HardwareAddr) (*Kernel, error) {
	handle, err := netlink.NewHandle(unix.NETLINK_ROUTE)
	if err != nil {
		return nil, err
	}
	events, err := nl.Subscribe(unix.NETLINK_ROUTE, unix.RTNLGRP_LINK, unix.RTNLGRP_IPV4_ROUTE)
	if err != nil {
		return nil, err
	}
	k := &Kernel{mac: mac, netlink: handle, changed: make(chan struct{}, 1)}
	k.stale.Store(true)
	go func() {
		for {
			// An overrun means no more than an event does: look again.
			_, _, _ = events.Receive()
			k.stale.Store(true)
			select {
			case k.changed <- struct{}{}:
			default:
			}
		}
	}()
	return k, nil
}

// Changed signals that a link or a route has changed.
func (k *Kernel) Changed() <-chan struct{} { return k.changed }

// Apply changes what differs from the last call.
func (k *Kernel) Apply(wanted standin.Network) error {
	var problems []error
	change := func(device string, act func(netlink.Link) error) {
		k.stale.Store(true)
		link, err := k.netlink.LinkByName(device)
		if err == nil {
			err = act(link)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", device, err))
		}
	}
	eachAddress := func(in, notIn map[string][]netip.Prefix, act func(netlink.Link, *netlink.Addr) error) {
		for device, addresses := range in {
			for _, address := range addresses {
				if !slices.Contains(notIn[device], address) {
					change(device, func(link netlink.Link) error { return act(link, Address(address)) })
				}
			}
		}
	}
	old := k.applied
	k.applied = wanted

	if wanted.Hostname != old.Hostname {
		problems = append(problems, unix.Sethostname([]byte(wanted.Hostname[:min(len(wanted.Hostname), 64)])))
	}
	eachAddress(old.Routed, wanted.Routed, func(link netlink.Link, address *netlink.Addr) error {
		// Linux drops IPv6 addresses by itself when a device goes down.
		if err := k.netlink.AddrDel(link, address); !errors.Is(err, unix.EADDRNOTAVAIL) {
			return err
		}
		return nil
	})
	for name := range wanted.VLANs {
		if !old.VLANs[name] {
			problems = append(problems, k.addBridge(name))
		}
	}
	for name, port := range wanted.Ports {
		before, known := old.Ports[name]
		if !known {
			problems = append(problems, k.ensurePort(name))
		}
		if port != before {
			change(name, func(link netlink.Link) error { return k.setPort(link, before, port) })
		}
	}
	for name, before := range old.Ports {
		if _, kept := wanted.Ports[name]; !kept {
			change(name, func(link netlink.Link) error { return k.setPort(link, before, standin.Port{MTU: before.MTU}) })
		}
	}
	problems = append(problems, applyTunnels(old, wanted), applySnooping(old, wanted))
	for name := range old.VLANs {
		if !wanted.VLANs[name] {
			change(name, k.netlink.LinkDel)
		}
	}
	for name := range wanted.Routed {
		if _, known := old.Routed[name]; !known && isLoopback(name) {
			problems = append(problems, k.addLoopback(name))
		}
	}
	for name := range old.Routed {
		if _, kept := wanted.Routed[name]; !kept && isLoopback(name) {
			change(name, k.netlink.LinkDel)
		}
	}
	eachAddress(wanted.Routed, old.Routed, k.netlink.AddrReplace)
	return errors.Join(problems...)
}

func isLoopback(device string) bool { return strings.HasPrefix(device, "Loopback") }

// Address converts an interface address for netlink.
func Address(prefix netip.Prefix) *netlink.Addr {
	return &netlink.Addr{IPNet: &net.IPNet{IP: prefix.Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen())}}
}

// ensurePort gives a port without a cable a device that never has carrier.
func (k *Kernel) ensurePort(name string) error {
	_, err := k.netlink.LinkByName(name)
	if _, missing := errors.AsType[netlink.LinkNotFoundError](err); !missing {
		return err
	}
	attributes := netlink.NewLinkAttrs()
	attributes.Name, attributes.NumTxQueues, attributes.NumRxQueues = name, 1, 1
	veth := netlink.NewVeth(attributes)
	veth.PeerName = "unplugged" + strings.TrimPrefix(name, "Ethernet")
	return k.netlink.LinkAdd(veth)
}

func (k *Kernel) setPort(link netlink.Link, before, port standin.Port) error {
	var problems []error
	if port.MTU != link.Attrs().MTU {
		problems = append(problems, k.netlink.LinkSetMTU(link, port.MTU))
	}
	if port.VLAN != before.VLAN {
		problems = append(problems, k.netlink.LinkSetNoMaster(link))
		if port.VLAN != "" {
			problems = append(problems, k.netlink.LinkSetMaster(link, &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: port.VLAN}}))
		}
	}
	if port.Up {
		return errors.Join(append(problems, k.netlink.LinkSetUp(link))...)
	}
	return errors.Join(append(problems, k.netlink.LinkSetDown(link))...)
}

// Observe returns the carriers and the main table's IPv4 routes.
func (k *Kernel) Observe() (standin.Observation, error) {
	for k.stale.Swap(false) {
		links, linksErr := k.netlink.LinkList()
		routes, routesErr := k.netlink.RouteList(nil, netlink.FAMILY_V4)
		neighbours, neighboursErr := k.netlink.NeighList(0, netlink.FAMILY_V4)
		err := errors.Join(linksErr, routesErr, neighboursErr)
		if err == nil {
			k.seen = observation(links, routes, neighbours)
			break
		}
		k.stale.Store(true)
		if !errors.Is(err, netlink.ErrDumpInterrupted) {
			return standin.Observation{}, err
		}
	}
	return k.seen, nil
}

// unnumberedGateway is the gateway that zebra gives Linux for an IPv4 route with a link-local next hop,
// together with a neighbour entry that holds the peer's MAC.
const unnumberedGateway = "169.254.0.1"

// linkLocalPeers recovers those next hops, by device index, as fpmsyncd would get them from zebra.
func linkLocalPeers(neighbours []netlink.Neigh) map[int]net.IP {
	peers := map[int]net.IP{}
	for _, n := range neighbours {
		if mac := n.HardwareAddr; len(mac) == 6 && n.IP.String() == unnumberedGateway {
			peers[n.LinkIndex] = net.IP{0: 0xfe, 1: 0x80, 8: mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5]}
		}
	}
	return peers
}

func observation(links []netlink.Link, routes []netlink.Route, neighbours []netlink.Neigh) standin.Observation {
	peers := linkLocalPeers(neighbours)
	seen := standin.Observation{Carrier: map[string]bool{}, Routes: map[netip.Prefix][]standin.NextHop{}}
	names := map[int]string{}
	for _, link := range links {
		attributes := link.Attrs()
		names[attributes.Index] = attributes.Name
		seen.Carrier[attributes.Name] = attributes.RawFlags&unix.IFF_LOWER_UP != 0
	}
	for _, route := range routes {
		prefix, err := netip.ParsePrefix(route.Dst.String())
		if err != nil || seen.Routes[prefix] != nil {
			continue
		}
		paths := route.MultiPath
		if len(paths) == 0 {
			paths = []*netlink.NexthopInfo{{LinkIndex: route.LinkIndex, Gw: route.Gw, Via: route.Via}}
		}
		for _, path := range paths {
			device, gateway := names[path.LinkIndex], path.Gw
			if via, isVia := path.Via.(*netlink.Via); isVia {
				gateway = via.Addr
			} else if peer := peers[path.LinkIndex]; peer != nil && gateway.String() == unnumberedGateway {
				gateway = peer
			}
			if address, _ := netip.AddrFromSlice(gateway); seen.Carrier[device] && device != Management {
				seen.Routes[prefix] = append(seen.Routes[prefix], standin.NextHop{Address: address.Unmap(), Device: device, Weight: path.Hops + 1})
			}
		}
	}
	return seen
}
