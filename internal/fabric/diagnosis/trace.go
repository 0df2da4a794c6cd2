package diagnosis

import (
	"fmt"
	"slices"
	"strings"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/telemetry"
)

// Route is every way from one NIC to another that the plan has, among which ECMP decides. With pinned paths it is the ways that the ASICs have.
type Route struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Paths counts the ways that have no link down.
	Paths int `json:"paths"`
	// FromASICs says that only the switches' next hops are shown.
	FromASICs bool  `json:"from-asics,omitempty"`
	Hops      []Hop `json:"hops"`
	// Report has what bears on these links.
	Report
}

// Hop is one link of a route, in the direction of the traffic. A figure that neither end gives is absent.
type Hop struct {
	// Number counts from 1. Links with the same number are alternatives.
	Number   int    `json:"hop"`
	Device   string `json:"device"`
	Port     string `json:"port"`
	Peer     string `json:"peer"`
	PeerPort string `json:"peer-port"`
	// State is up, down or unknown.
	State string `json:"state"`
	// Load is a share of the speed, Paused of the time and Marked of the packets.
	Load   telemetry.Gauge `json:"load,omitzero"`
	Paused telemetry.Gauge `json:"paused,omitzero"`
	Marked telemetry.Gauge `json:"marked,omitzero"`
	// Errors are the frames a second that reach the peer damaged.
	Errors telemetry.Gauge `json:"errors,omitzero"`
}

// FindNIC returns the NIC that is written as SERVER/PORT.
func FindNIC(plan *fabric.Plan, text string) (fabric.End, error) {
	name, port, found := strings.Cut(text, "/")
	if !found {
		return fabric.End{}, fmt.Errorf("%q is not a NIC: write SERVER/PORT, as the topology names them", text)
	}
	server, err := findServer(plan, name)
	if err != nil {
		return fabric.End{}, err
	}
	var ports []string
	for _, link := range server.Links() {
		if strings.EqualFold(link.Near.Port, port) {
			return link.Near, nil
		}
		ports = append(ports, link.Near.Port)
	}
	return fabric.End{}, fmt.Errorf("%s has no NIC %q; it has %s", server.Name, port, strings.Join(ports, ", "))
}

// FindServers returns the servers of a job.
func FindServers(plan *fabric.Plan, names []string) ([]*fabric.Device, error) {
	var servers []*fabric.Device
	for _, name := range names {
		server, err := findServer(plan, name)
		if err != nil {
			return nil, err
		}
		servers = append(servers, server)
	}
	return servers, nil
}

func findServer(plan *fabric.Plan, name string) (*fabric.Device, error) {
	d := plan.Find(name)
	switch {
	case d == nil:
		return nil, fmt.Errorf("the topology has no server %q", name)
	case d.Role != fabric.Server:
		return nil, fmt.Errorf("%s is a switch, and a server is needed", d.Name)
	}
	return d, nil
}

// Trace describes the ways between two different NICs that FindNIC returned. chosen, unless nil, has the ports between switches that routes use.
func Trace(plan *fabric.Plan, picture *Picture, from, to fabric.End, chosen map[fabric.End]bool) (Route, error) {
	q := inquire(plan, picture)
	hops := pathsBetween(q.nic(from), q.nic(to))
	if hops == nil {
		return Route{}, fmt.Errorf("the topology has no way from %s to %s", from, to)
	}
	route := Route{From: from.Device.Name + "/" + from.Port, To: to.Device.Name + "/" + to.Port, FromASICs: chosen != nil}
	used := map[*port]bool{}
	ways := map[*node]int{q.nodes[from.Device]: 1}
	for i, ports := range hops {
		onward := map[*node]int{}
		for _, p := range ports {
			if betweenSwitches := i > 0 && i < len(hops)-1; chosen != nil && betweenSwitches && !chosen[fabric.End{Device: p.node.Device, Port: p.name}] {
				continue
			}
			used[p], used[p.far] = true, true // acknowledgements come back
			route.Hops = append(route.Hops, hopOf(i+1, p))
			if !p.down() {
				onward[p.far.node] += ways[p.node]
			}
		}
		ways = onward
	}
	route.Paths = ways[q.nodes[to.Device]]
	route.Report = q.report(func(p *port) bool { return used[p] })
	return route, nil
}

func (n *network) nic(end fabric.End) *port {
	ports := n.nodes[end.Device].ports
	return ports[slices.IndexFunc(ports, func(p *port) bool { return p.name == end.Port })]
}

func hopOf(number int, p *port) Hop {
	hop := Hop{
		Number: number, Device: p.node.Name, Port: p.name, Peer: p.far.node.Name, PeerPort: p.far.name, State: api.PortUnknown,
		Load: p.tx, Paused: p.paused, Marked: p.own.Marked, Errors: p.far.own.Errors,
	}
	switch {
	case p.down():
		hop.State = api.PortDown
	case p.own.State == api.PortUp || p.far.own.State == api.PortUp:
		hop.State = api.PortUp
	}
	return hop
}
