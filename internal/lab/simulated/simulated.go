// Package simulated gives the stand-in a Linux and an FRR that live in memory, for tests that need no namespaces.
// The neighbours are always ready, so each session follows this switch's own rows at once.
package simulated

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"

	"ucentral-agent/internal/lab/frr"
	"ucentral-agent/internal/lab/standin"
	"ucentral-agent/internal/lab/topology"
)

// Neighbour is what is at the other end of a port's cable. One without an ASN speaks no BGP.
type Neighbour struct {
	ASN      uint32
	Prefixes []netip.Prefix
	// NoBFD says that it does not answer BFD.
	NoBFD bool
}

// Neighbours returns what a switch of a fully configured fabric has on each port.
func Neighbours(fabric topology.Fabric, name string) map[string]Neighbour {
	neighbours := map[string]Neighbour{}
	for _, cable := range fabric.CablesOf(name) {
		peer, _ := fabric.Switch(cable.B.Device)
		origins := map[string]topology.Switch{peer.Name: peer}
		if peer.Role == "spine" {
			for _, beyond := range fabric.Uplinks(peer.Name) {
				origins[beyond.B.Device], _ = fabric.Switch(beyond.B.Device)
			}
			delete(origins, name)
		}
		neighbour := Neighbour{ASN: peer.ASN}
		for _, origin := range origins {
			for _, prefix := range []netip.Prefix{origin.Loopback, origin.Gateway} {
				if prefix.IsValid() {
					neighbour.Prefixes = append(neighbour.Prefixes, prefix.Masked())
				}
			}
		}
		neighbours[cable.A.Port] = neighbour
	}
	return neighbours
}

// Network is both a standin.Linux and a standin.FRR.
type Network struct {
	changed chan struct{}

	mu         sync.Mutex
	neighbours map[string]Neighbour
	linux      standin.Network
	routing    standin.Routing
	running    bool
	// typed has the VNIs that were given through vtysh, and vrf the node that it is in.
	typed map[string]int
	vrf   string
	// sourceMap and source are a route map that was typed and its `set src`, and bound says that zebra applies it to BGP's routes.
	sourceMap, source string
	bound             bool
	// passwords has the lines that were typed, by group.
	passwords map[string]string
}

// New returns a network whose cabled ports are the keys of neighbours.
func New(neighbours map[string]Neighbour) *Network {
	n := &Network{changed: make(chan struct{}, 1)}
	n.SetNeighbours(neighbours)
	return n
}

func (n *Network) update(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
	select {
	case n.changed <- struct{}{}:
	default:
	}
}

// SetNeighbours replaces what the ports are cabled to.
func (n *Network) SetNeighbours(neighbours map[string]Neighbour) {
	n.update(func() { n.neighbours = maps.Clone(neighbours) })
}

// Changed signals a change that the stand-in did not make itself.
func (n *Network) Changed() <-chan struct{} { return n.changed }

// Apply records the devices and addresses.
func (n *Network) Apply(network standin.Network) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.linux = network
	return nil
}

// Start starts FRR with no configuration.
func (n *Network) Start() error {
	n.update(func() {
		n.running, n.routing, n.typed = true, standin.Routing{}, map[string]int{}
		n.sourceMap, n.source, n.bound, n.passwords = "", "", false, map[string]string{}
	})
	return nil
}

// Stop ends every session.
func (n *Network) Stop() { n.update(func() { n.running, n.routing = false, standin.Routing{} }) }

// Configure records FRR's configuration.
func (n *Network) Configure(routing standin.Routing) error {
	n.update(func() {
		n.routing = routing
		maps.DeleteFunc(n.passwords, func(group, _ string) bool { return routing.Groups[group] == standin.Peer{} })
	})
	return nil
}

// Routing returns FRR's configuration.
func (n *Network) Routing() standin.Routing {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.routing
}

// session is one peer of `show bgp summary json`.
type session struct {
	RemoteAS  uint32 `json:"remoteAs"`
	LocalAS   uint32 `json:"localAs"`
	State     string `json:"state"`
	PeerState string `json:"peerState"`
	Received  int    `json:"pfxRcd"`
	Sent      int    `json:"pfxSnt"`
	IDType    string `json:"idType"`

	bfd      bool
	prefixes []netip.Prefix
}

func (n *Network) carrier(port string) bool {
	_, cabled := n.neighbours[port]
	return cabled && n.linux.Ports[port].Up
}

func (n *Network) sessions() map[string]session {
	sessions := map[string]session{}
	for name, peer := range n.routing.Neighbors {
		group, far := n.routing.Groups[peer.Group], n.neighbours[name]
		if !peer.Active && !group.Active && !n.routing.DefaultIPv4 || n.routing.ASN == 0 {
			continue
		}
		s := session{LocalAS: n.routing.ASN, State: "Idle", PeerState: "OK", IDType: "interface"}
		if _, err := netip.ParseAddr(name); err == nil {
			s.State, s.IDType = "Active", "ipv4"
		}
		remote := cmp.Or(peer.RemoteAS, group.RemoteAS)
		agrees := remote == strconv.FormatUint(uint64(far.ASN), 10) ||
			remote == "external" && far.ASN != n.routing.ASN || remote == "internal" && far.ASN == n.routing.ASN
		// With an IPv4 /30 or /31 on the port, FRR peers over that instead, where nobody answers.
		numbered := slices.ContainsFunc(n.linux.Routed[name], func(p netip.Prefix) bool { return p.Addr().Is4() && p.Bits()/2 == 15 })
		switch in, out := cmp.Or(peer.MapIn, group.MapIn), cmp.Or(peer.MapOut, group.MapOut); {
		case peer.Shutdown || group.Shutdown:
			s.State, s.PeerState = "Idle (Admin)", "Admin"
		case far.ASN == 0 || !agrees || numbered || !n.carrier(name) || n.linux.Ports[name].VLAN != "":
		default:
			s.State, s.RemoteAS, s.bfd = "Established", far.ASN, peer.BFD || group.BFD
			if in == "" || out == "" {
				s.PeerState = "Policy"
			}
			if n.permits(in) {
				s.prefixes, s.Received = far.Prefixes, len(far.Prefixes)
			}
			if n.permits(out) {
				s.Sent = len(n.routing.Networks)
			}
		}
		sessions[name] = s
	}
	return sessions
}

func (n *Network) permits(routeMap string) bool {
	return slices.ContainsFunc(n.routing.RouteMaps, func(c standin.Clause) bool { return c.Map == routeMap && c.Permit })
}

// linkLocal is the neighbour's address on a port.
func (n *Network) linkLocal(port string) netip.Addr {
	i := slices.Index(slices.Sorted(maps.Keys(n.neighbours)), port) + 1
	return netip.AddrFrom16([16]byte{0: 0xfe, 1: 0x80, 14: byte(i >> 8), 15: byte(i)})
}

// Observe returns the connected routes and those that the sessions carry.
func (n *Network) Observe() (standin.Observation, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	seen := standin.Observation{Carrier: map[string]bool{}, Routes: map[netip.Prefix][]standin.NextHop{}}
	for name, port := range n.linux.Ports {
		if n.carrier(name) {
			seen.Carrier[name], seen.Carrier[cmp.Or(port.VLAN, name)] = true, true
		}
	}
	sessions, firstAS := n.sessions(), map[netip.Prefix]uint32{}
	for _, port := range slices.Sorted(maps.Keys(sessions)) {
		s := sessions[port]
		hop := standin.NextHop{Device: port, Weight: 1}
		if len(s.prefixes) > 0 {
			hop.Address = n.linkLocal(port)
		}
		for _, prefix := range s.prefixes {
			firstAS[prefix] = cmp.Or(firstAS[prefix], s.RemoteAS)
			if len(seen.Routes[prefix]) < cmp.Or(n.routing.MaxPaths, 256) && (n.routing.MultipathRelax || firstAS[prefix] == s.RemoteAS) {
				seen.Routes[prefix] = append(seen.Routes[prefix], hop)
			}
		}
	}
	for device, addresses := range n.linux.Routed {
		for _, address := range addresses {
			if seen.Carrier[device] && address.Addr().Is4() {
				seen.Routes[address.Masked()] = []standin.NextHop{{Device: device, Weight: 1}}
			}
		}
	}
	return seen, nil
}

// Show answers `show running-config`, `show daemons`, `show bgp summary json`, `show ip route summary json`, `show bfd peers json` and `show evpn vni json`.
// It also answers `show bgp ipv4 unicast PREFIX json`, and takes the commands that set a VRF's VNI, a group's password and the routes' source.
// The JSON has only those of FRR's fields that tell a state.
func (n *Network) Show(command string) (string, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.running {
		return "", errors.New("the bgp container is not running")
	}
	sessions := n.sessions()
	var answer any = struct{}{}
	switch command {
	case "show running-config", "show running-config bgpd":
		routing := n.routing
		routing.VNIs = maps.Clone(n.typed)
		maps.Copy(routing.VNIs, n.routing.VNIs)
		text := strings.TrimSuffix(frr.RunningConfig(routing), "end\n") + n.sourceLines() + "end\n"
		for group, line := range n.passwords {
			text = strings.Replace(text, " neighbor "+group+" peer-group\n", " neighbor "+group+" peer-group\n "+line+"\n", 1)
		}
		return text, nil
	case "show daemons":
		return " zebra bgpd staticd bfdd\n", nil
	case "show bgp summary json":
		if len(sessions) > 0 {
			answer = map[string]any{"ipv4Unicast": map[string]any{
				"routerId": n.routing.RouterID, "as": n.routing.ASN, "peerCount": len(sessions), "peers": sessions,
			}}
		}
	case "show ip route summary json":
		prefixes := map[netip.Prefix]bool{}
		for _, s := range sessions {
			for _, prefix := range s.prefixes {
				prefixes[prefix] = true
			}
		}
		for _, addresses := range n.linux.Routed { // a connected route hides BGP's
			for _, address := range addresses {
				delete(prefixes, address.Masked())
			}
		}
		answer = map[string]any{"routes": []map[string]any{{"type": "ebgp", "fib": len(prefixes)}}}
	case "show evpn vni json":
		vnis := map[int]any{}
		for _, tunnel := range n.linux.Tunnels {
			if n.routing.AdvertiseVNIs {
				vnis[tunnel.VNI] = map[string]string{"type": "L2"}
			}
		}
		answer = vnis
	case "show bfd peers json":
		peers := []map[string]any{}
		for _, port := range slices.Sorted(maps.Keys(sessions)) {
			status := "up"
			if n.neighbours[port].NoBFD {
				status = "down"
			}
			if sessions[port].bfd {
				peers = append(peers, map[string]any{"peer": n.linkLocal(port), "vrf": "default", "interface": port, "status": status})
			}
		}
		answer = peers
	default:
		text, isRoute := strings.CutPrefix(strings.TrimSuffix(command, " json"), "show bgp ipv4 unicast ")
		if !isRoute {
			return "", n.configure(command)
		}
		answer = n.advertisement(text, sessions)
	}
	text, err := json.Marshal(answer)
	return string(text) + "\n", err
}

// advertisement says to whom one of the switch's own prefixes goes.
func (n *Network) advertisement(prefix string, sessions map[string]session) map[string]any {
	recipients := map[string]any{}
	for port, s := range sessions {
		if s.Sent > 0 && strings.Contains(fmt.Sprint(n.routing.Networks), prefix) {
			recipients[port] = struct{}{}
		}
	}
	return map[string]any{"prefix": prefix, "advertisedTo": recipients}
}

func (n *Network) sourceLines() (text string) {
	if n.sourceMap != "" {
		text = "route-map " + n.sourceMap + " permit 10\n set src " + n.source + "\nexit\n!\n"
	}
	if n.bound {
		text += "ip protocol bgp route-map " + n.sourceMap + "\n!\n"
	}
	return text
}

func (n *Network) configure(command string) (err error) {
	words := strings.Fields(strings.TrimPrefix(command, "no "))
	switch word, rest, _ := strings.Cut(command, " "); {
	case command == fmt.Sprint("router bgp ", n.routing.ASN) || strings.HasPrefix(command, "do clear bgp "):
	case len(words) == 4 && words[2] == "password" && word == "neighbor":
		n.passwords[words[1]] = command
	case len(words) == 3 && words[2] == "password" && word == "no":
		delete(n.passwords, words[1])
	case command == "configure terminal" || command == "exit-vrf" || command == "exit":
		n.vrf = ""
	case word == "route-map" && strings.HasSuffix(rest, " permit 10"):
		n.sourceMap = strings.TrimSuffix(rest, " permit 10")
	case strings.HasPrefix(command, "set src ") && n.sourceMap != "":
		n.source = strings.TrimPrefix(command, "set src ")
	case strings.TrimPrefix(command, "no ") == "ip protocol bgp route-map "+n.sourceMap:
		n.bound = word != "no"
	case command == "no route-map "+n.sourceMap:
		n.sourceMap, n.source = "", ""
	case word == "vrf":
		n.vrf = rest
	case word == "vni" && n.vrf != "":
		n.typed[n.vrf], err = strconv.Atoi(rest)
	case command == fmt.Sprint("no vni ", n.typed[n.vrf]):
		delete(n.typed, n.vrf)
	default:
		err = fmt.Errorf("the simulated FRR does not know %q", command)
	}
	return err
}
