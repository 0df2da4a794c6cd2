// Package topology describes the fabric that a lab builds: its switches, cables and NICs.
package topology

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"ucentral-agent/configdb"
)

// Limits of one lab.
const (
	MaxSwitches = 64
	MaxCables   = 2048
)

// Switch is one line of the inventory.
type Switch struct {
	Name     string       `json:"name"`
	MAC      string       `json:"mac"`
	Role     string       `json:"role"` // leaf, spine or super-spine
	ASN      uint32       `json:"asn"`
	Loopback netip.Prefix `json:"loopback"`
	Gateway  netip.Prefix `json:"gateway"` // of the leaf's rail; zero on a spine
}

// Serial returns the name that uCentral knows the switch by: its MAC in bare lower-case hex.
func (s Switch) Serial() string {
	mac, _ := net.ParseMAC(s.MAC)
	return fmt.Sprintf("%x", []byte(mac))
}

// End is one end of a cable: a switch's port or a server's NIC.
type End struct {
	Device string `json:"device"`
	Port   string `json:"port"`
}

func (e End) String() string { return e.Device + "/" + e.Port }

// Cable is one line of the cabling plan.
type Cable struct {
	A     End `json:"a"`
	B     End `json:"b"`
	Speed int `json:"speed"` // Mb/s; 0 leaves the platform's default
}

// Fabric is everything that a lab builds.
type Fabric struct {
	Switches []Switch `json:"switches"`
	Cables   []Cable  `json:"cables"`
}

// NIC is a server's port, with the address that it takes from its leaf's subnet.
type NIC struct {
	End
	Leaf    string
	Address netip.Prefix
	Gateway netip.Addr
}

// Switch finds a switch by name.
func (f Fabric) Switch(name string) (Switch, bool) {
	i := slices.IndexFunc(f.Switches, func(s Switch) bool { return s.Name == name })
	if i < 0 {
		return Switch{}, false
	}
	return f.Switches[i], true
}

// CablesOf returns a device's cables, each turned so that A is on that device.
func (f Fabric) CablesOf(device string) []Cable {
	var cables []Cable
	for _, c := range f.Cables {
		if c.B.Device == device {
			c.A, c.B = c.B, c.A
		}
		if c.A.Device == device {
			cables = append(cables, c)
		}
	}
	return cables
}

// Uplinks returns the cables from a switch to other switches.
func (f Fabric) Uplinks(name string) []Cable {
	return slices.DeleteFunc(f.CablesOf(name), func(c Cable) bool {
		_, isSwitch := f.Switch(c.B.Device)
		return !isSwitch
	})
}

// NICs returns every NIC. Those of one leaf are numbered upwards from the start of its subnet, in the order of its ports, as ucentral-fabric numbers them.
func (f Fabric) NICs() []NIC {
	var nics []NIC
	for _, s := range f.Switches {
		addr := s.Gateway.Masked().Addr()
		for _, c := range slices.SortedFunc(slices.Values(f.CablesOf(s.Name)), byPort) {
			if _, isSwitch := f.Switch(c.B.Device); isSwitch {
				continue
			}
			addr = addr.Next()
			if addr == s.Gateway.Addr() {
				addr = addr.Next()
			}
			nics = append(nics, NIC{End: c.B, Leaf: s.Name, Address: netip.PrefixFrom(addr, s.Gateway.Bits()), Gateway: s.Gateway.Addr()})
		}
	}
	return nics
}

func byPort(a, b Cable) int { return configdb.CompareNames(a.A.Port, b.A.Port) }

// Check lists everything that keeps the fabric from being built.
func (f Fabric) Check() error {
	if len(f.Switches) == 0 || len(f.Switches) > MaxSwitches || len(f.Cables) > MaxCables {
		return fmt.Errorf("the plan has %d switches and %d cables; a lab takes 1 to %d switches and up to %d cables",
			len(f.Switches), len(f.Cables), MaxSwitches, MaxCables)
	}
	var problems []error
	refuse := func(format string, args ...any) { problems = append(problems, fmt.Errorf(format, args...)) }
	taken := map[string]bool{}
	once := func(what string) {
		if taken[what] {
			refuse("%s appears twice", what)
		}
		taken[what] = true
	}
	// Names become directories and Linux devices.
	name := regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]*$`)
	plain := func(text string, limit int) {
		if !name.MatchString(text) || len(text) > limit {
			refuse("name %q: use up to %d letters, digits, '.', '_' or '-'", text, limit)
		}
	}
	for _, s := range f.Switches {
		plain(s.Name, 32)
		once(fmt.Sprintf("switch %q", s.Name))
		if mac, err := net.ParseMAC(s.MAC); err != nil || len(mac) != 6 {
			refuse("switch %q: %q is not a MAC address", s.Name, s.MAC)
		} else {
			once("MAC " + strings.ToLower(mac.String()))
		}
		if s.Role != "leaf" && s.Role != "spine" && s.Role != "super-spine" {
			refuse("switch %q: role %q is not leaf, spine or super-spine", s.Name, s.Role)
		}
	}
	for _, c := range f.Cables {
		switches := 0
		for _, end := range []End{c.A, c.B} {
			plain(end.Device, 32)
			plain(end.Port, 15)
			once(fmt.Sprintf("port %q", end))
			if _, isSwitch := f.Switch(end.Device); isSwitch {
				switches++
			}
		}
		if switches == 0 || c.A.Device == c.B.Device {
			refuse("cable %q to %q must join a switch of the inventory to another device", c.A, c.B)
		}
	}
	for _, nic := range f.NICs() {
		if leaf, _ := f.Switch(nic.Leaf); !leaf.Gateway.Addr().Is4() || !leaf.Gateway.Contains(nic.Address.Addr().Next()) {
			refuse("NIC %q: %q has no IPv4 gateway subnet with room for it", nic.End, nic.Leaf)
		}
	}
	return errors.Join(problems...)
}
