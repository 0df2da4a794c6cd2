package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/gopacket/layers"
	"github.com/vishvananda/netlink"

	"ucentral-agent/internal/lab/control"
	"ucentral-agent/internal/lab/lldp"
	"ucentral-agent/internal/lab/topology"
)

// The incidents that strike cables and NICs.
const (
	CableSwap = "cable-swap"
	NICPFC    = "nic-pfc"
)

// patchPanel is the first process's hold on the cables, and the servers' voice.
type patchPanel struct {
	*wiring
	fabric topology.Fabric

	mu   sync.Mutex
	nics map[string]*speaker
}

type speaker struct {
	socket lldp.Socket
	device int
	lldp.Identity
}

// newPatchPanel has each NIC speak as a host's lldpd does by default, and advertise PFC on priority 3, until ctx ends.
func newPatchPanel(ctx context.Context, networks *wiring, fabric topology.Fabric) (*patchPanel, error) {
	p := &patchPanel{wiring: networks, fabric: fabric, nics: map[string]*speaker{}}
	for _, nic := range fabric.NICs() {
		if err := p.enter(nic.String(), func() error {
			device, err := net.InterfaceByName(nic.Port)
			if err != nil {
				return err
			}
			socket, err := lldp.Open()
			p.nics[nic.String()] = &speaker{socket, device.Index, lldp.Identity{
				Chassis: device.HardwareAddr, System: nic.Device, Description: nic.Port, PFC: new(uint8(1 << 3)),
				PortID: layers.LLDPPortID{Subtype: layers.LLDPPortIDSubtypeMACAddr, ID: device.HardwareAddr},
			}}
			return err
		}); err != nil {
			return nil, fmt.Errorf("%s: %w", nic, err)
		}
	}
	go func() {
		for ; ctx.Err() == nil; time.Sleep(lldp.Interval) {
			p.mu.Lock()
			for _, nic := range p.nics {
				_ = nic.socket.Send(nic.device, nic.Identity) // its cable may be out
			}
			p.mu.Unlock()
		}
	}()
	return p, nil
}

func (p *patchPanel) inject(incident string, args []string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case incident == NICPFC && len(args) == 2:
		return p.setPFC(args[0], args[1])
	case incident == NICPFC:
		return control.Usagef("usage: inject %s SERVER/NIC PRIORITY[,PRIORITY]|none", NICPFC)
	case len(args) == 3:
		return p.swap(topology.End{Device: args[0], Port: args[1]}, topology.End{Device: args[0], Port: args[2]})
	case len(args) == 4:
		return p.swap(topology.End{Device: args[0], Port: args[1]}, topology.End{Device: args[2], Port: args[3]})
	}
	return control.Usagef("usage: inject %s SWITCH PORT [SWITCH] PORT", CableSwap)
}

func (p *patchPanel) setPFC(name, priorities string) error {
	nic := p.nics[name]
	if nic == nil {
		return control.Usagef("no NIC %q; they are named like gpu-01/nic1", name)
	}
	var enabled uint8
	for text := range strings.SplitSeq(priorities, ",") {
		if priority, err := strconv.ParseUint(text, 10, 3); err == nil {
			enabled |= 1 << priority
		} else if priorities != "none" {
			return control.Usagef("%q is not a priority from 0 to 7", text)
		}
	}
	nic.PFC = &enabled
	return nil
}

// socket is a switch's port, with what it keeps when another cable is plugged in.
type socket struct {
	topology.End
	link      netlink.Link
	addresses []netlink.Addr
}

// swap exchanges two ends of veth pairs. Each takes the other's namespace, name and settings, so the same swap undoes it.
func (p *patchPanel) swap(a, b topology.End) error {
	sockets := []*socket{{End: a}, {End: b}}
	for _, s := range sockets {
		if _, isSwitch := p.fabric.Switch(s.Device); !isSwitch || !strings.HasPrefix(s.Port, "Ethernet") || a == b {
			return control.Usagef("%q: expected two different ports of switches, such as leaf-1 Ethernet0", s.End)
		}
		if err := p.enter(s.Device, func() (err error) {
			s.link, err = netlink.LinkByName(s.Port)
			if err == nil {
				s.addresses, err = netlink.AddrList(s.link, netlink.FAMILY_ALL)
			}
			return err
		}); err != nil {
			return fmt.Errorf("%q: %w", s.End, err)
		}
	}
	loose := func(i int) string { return fmt.Sprint("loose", i) }
	var problems []error
	for i, s := range sockets {
		problems = append(problems, p.enter(s.Device, func() error {
			return errors.Join(netlink.LinkSetDown(s.link), netlink.LinkSetNoMaster(s.link), s.removeAddresses(),
				netlink.LinkSetName(s.link, loose(1-i)), netlink.LinkSetNsFd(s.link, int(p.namespaces[sockets[1-i].Device])))
		}))
	}
	for i, s := range sockets {
		problems = append(problems, p.enter(s.Device, func() error { return s.plug(loose(i)) }))
	}
	return errors.Join(problems...)
}

// removeAddresses removes those of IPv4. Linux drops the others when the device goes down.
func (s *socket) removeAddresses() (err error) {
	for _, address := range s.addresses {
		if address.IP.To4() != nil {
			err = errors.Join(err, netlink.AddrDel(s.link, &address))
		}
	}
	return err
}

func (s *socket) plug(device string) error {
	link, err := netlink.LinkByName(device)
	if err != nil {
		return err
	}
	was := s.link.Attrs()
	problems := []error{
		netlink.LinkSetName(link, s.Port), netlink.LinkSetHardwareAddr(link, was.HardwareAddr),
		netlink.LinkSetMTU(link, was.MTU), netlink.LinkSetMasterByIndex(link, was.MasterIndex),
	}
	if was.Flags&net.FlagUp != 0 {
		time.Sleep(300 * time.Millisecond) // zebra must see the new name first, or bgpd can lose the neighbour's address
		problems = append(problems, netlink.LinkSetUp(link))
	}
	for _, address := range slices.DeleteFunc(s.addresses, func(a netlink.Addr) bool { return a.IP.IsLinkLocalUnicast() }) {
		problems = append(problems, netlink.AddrReplace(link, &netlink.Addr{IPNet: address.IPNet}))
	}
	return errors.Join(problems...)
}
