package lab

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"ucentral-agent/internal/lab/kernel"
	"ucentral-agent/internal/lab/topology"
)

const (
	namespaceDir     = "/run/netns"
	managementBridge = "management"
	cableMTU         = 9100
)

// managementAddress numbers the management network, which exists only inside the lab. Host 1 is the controller.
func managementAddress(host int) netip.Prefix {
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{192, 0, 2, byte(host)}), 24)
}

func switchAddress(index int) netip.Prefix { return managementAddress(11 + index) }

func privateDirs() []string { return []string{"/run", "/var/tmp"} }

// namespaceFile names the network namespace of a switch, or of a NIC given as server/port.
func namespaceFile(name string) string {
	return filepath.Join(namespaceDir, strings.Replace(name, "/", "@", 1))
}

// isolateFiles gives the lab its own /proc and run-time directories. It also makes FRR's user root,
// since FRR insists on switching to it and a user namespace has no other id.
func isolateFiles() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making mounts private: %w", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mounting /proc: %w", err)
	}
	for _, dir := range privateDirs() {
		if err := unix.Mount("tmpfs", dir, "tmpfs", 0, ""); err != nil {
			return fmt.Errorf("mounting %s: %w", dir, err)
		}
	}
	for name, content := range map[string]string{
		"passwd": "root:x:0:0::" + home + ":/bin/sh\nfrr:x:0:0::/:/bin/false\n" + sshUser + ":*:0:0::" + home + ":/bin/sh\nsshd:*:65534:65534::/run/sshd:/bin/false\n",
		"group":  "root:x:0:\nfrr:x:0:\nfrrvty:x:0:frr\n",
	} {
		if err := os.WriteFile("/run/"+name, []byte(content), 0o644); err != nil {
			return err
		}
		if err := unix.Mount("/run/"+name, "/etc/"+name, "", unix.MS_BIND, ""); err != nil {
			return fmt.Errorf("mounting /etc/%s: %w", name, err)
		}
	}
	return errors.Join(os.Mkdir(namespaceDir, 0o755), os.Mkdir("/run/frr", 0o755))
}

// inNamespace runs act on a thread that enter has moved to another network namespace, and then moves it back.
func inNamespace(enter, act func() error) error {
	runtime.LockOSThread()
	home, err := netns.Get()
	if err != nil {
		return err
	}
	defer home.Close()
	err = enter()
	if err == nil {
		err = act()
	}
	if err := netns.Set(home); err != nil {
		return err
	}
	runtime.UnlockOSThread()
	return err
}

// wiring builds the lab's networks.
type wiring struct {
	namespaces map[string]netns.NsHandle
	lastIndex  int
}

func (w *wiring) enter(name string, act func() error) error {
	return inNamespace(func() error { return netns.Set(w.namespaces[name]) }, act)
}

func (w *wiring) addNamespace(name string, sysctls map[string]string) error {
	return inNamespace(func() (err error) {
		w.namespaces[name], err = netns.New()
		return err
	}, func() error {
		file := namespaceFile(name)
		if err := os.WriteFile(file, nil, 0o644); err != nil {
			return err
		}
		if err := unix.Mount("/proc/thread-self/ns/net", file, "", unix.MS_BIND, ""); err != nil {
			return err
		}
		for setting, value := range sysctls {
			// Older kernels have no hash seed.
			err := os.WriteFile("/proc/sys/net/"+setting, []byte(value), 0o644)
			if err != nil && (!errors.Is(err, fs.ErrNotExist) || setting != hashSeed) {
				return err
			}
		}
		return bringUp("lo", netip.Prefix{})
	})
}

const hashSeed = "ipv4/fib_multipath_hash_seed"

func switchSysctls(seed int) map[string]string {
	return map[string]string{
		"ipv4/ip_forward": "1", "ipv6/conf/all/forwarding": "1",
		"ipv4/conf/all/rp_filter": "0", "ipv4/conf/default/rp_filter": "0",
		"ipv6/conf/all/accept_dad": "0", "ipv6/conf/default/accept_dad": "0",
		// Hash on the packet's own five-tuple. Over veth, the layer-4 policy reuses the sender's hash at every hop.
		"ipv4/fib_multipath_hash_policy": "3", "ipv4/fib_multipath_hash_fields": "0x37", hashSeed: strconv.Itoa(seed),
	}
}

func bringUp(device string, address netip.Prefix) error {
	link, err := netlink.LinkByName(device)
	if err == nil && address.IsValid() {
		err = netlink.AddrAdd(link, kernel.Address(address))
	}
	if err == nil {
		err = netlink.LinkSetUp(link)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", device, err)
	}
	return nil
}

// newVeth returns a pair with fixed, distinct MACs, and so with fixed link-local addresses.
func (w *wiring) newVeth(name, peer string) *netlink.Veth {
	w.lastIndex++
	attributes := netlink.NewLinkAttrs()
	// Linux is slow to report a change of carrier when both ends of a pair have the same index.
	attributes.Name, attributes.Index = name, 10000+2*w.lastIndex
	attributes.NumTxQueues, attributes.NumRxQueues = 1, 1
	attributes.HardwareAddr = net.HardwareAddr{0x06, 0, 0, byte(w.lastIndex >> 8), byte(w.lastIndex), 1}
	veth := netlink.NewVeth(attributes)
	veth.PeerName, veth.PeerHardwareAddr = peer, net.HardwareAddr{0x06, 0, 0, byte(w.lastIndex >> 8), byte(w.lastIndex), 2}
	return veth
}

// wire makes the namespaces and cables. copied says that a program, and not Linux, takes frames off the cables.
func wire(fabric topology.Fabric, copied bool) (*wiring, error) {
	w := &wiring{namespaces: map[string]netns.NsHandle{}}
	bridge := &netlink.Bridge{LinkAttrs: netlink.NewLinkAttrs()}
	bridge.Name, bridge.HardwareAddr = managementBridge, net.HardwareAddr{0x06, 0, 0, 0, 0, 1}
	if err := netlink.LinkAdd(bridge); err != nil {
		return nil, fmt.Errorf("making a bridge: %w", err)
	}
	if err := errors.Join(bringUp("lo", netip.Prefix{}), bringUp(managementBridge, managementAddress(1))); err != nil {
		return nil, err
	}
	for i, s := range fabric.Switches {
		if err := w.addSwitch(s.Name, i, bridge); err != nil {
			return nil, fmt.Errorf("%s: %w", s.Name, err)
		}
	}
	nics := fabric.NICs()
	for _, nic := range nics {
		if err := w.addNamespace(nic.String(), map[string]string{"ipv6/conf/default/disable_ipv6": "1"}); err != nil {
			return nil, fmt.Errorf("%s: %w", nic, err)
		}
	}
	namespaceOf := func(end topology.End) netlink.NsFd {
		if _, isSwitch := fabric.Switch(end.Device); isSwitch {
			return netlink.NsFd(w.namespaces[end.Device])
		}
		return netlink.NsFd(w.namespaces[end.String()])
	}
	for _, cable := range fabric.Cables {
		veth := w.newVeth(cable.A.Port, cable.B.Port)
		veth.MTU, veth.Namespace, veth.PeerNamespace = cableMTU, namespaceOf(cable.A), namespaceOf(cable.B)
		if err := netlink.LinkAdd(veth); err != nil {
			return nil, fmt.Errorf("cable %s to %s: %w", cable.A, cable.B, err)
		}
	}
	for _, nic := range nics {
		if err := w.enter(nic.String(), func() error {
			err := bringUp(nic.Port, nic.Address)
			if err == nil && copied {
				err = kernel.ComputeChecksums(nic.Port)
			}
			if err != nil {
				return err
			}
			return netlink.RouteAdd(&netlink.Route{Gw: nic.Gateway.AsSlice()})
		}); err != nil {
			return nil, fmt.Errorf("%s: %w", nic, err)
		}
	}
	return w, nil
}

func (w *wiring) addSwitch(name string, i int, management *netlink.Bridge) error {
	if err := w.addNamespace(name, switchSysctls(i+1)); err != nil {
		return err
	}
	veth := w.newVeth("switch"+strconv.Itoa(i), kernel.Management)
	veth.MasterIndex, veth.Flags, veth.PeerNamespace = management.Index, net.FlagUp, netlink.NsFd(w.namespaces[name])
	if err := netlink.LinkAdd(veth); err != nil {
		return err
	}
	return w.enter(name, func() error { return bringUp(kernel.Management, switchAddress(i)) })
}
