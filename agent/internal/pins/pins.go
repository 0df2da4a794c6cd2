// Package pins follows pinned paths from the document to BGP and the ASIC. It only reads.
package pins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"ucentral-agent/agent/internal/records"
	"ucentral-agent/agent/internal/wait"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/planes"
)

// Reader looks at one switch.
type Reader struct {
	FRR      frr.Client
	Observer evidence.Observer
	Snapshot func() *records.Snapshot
}

// View compares BGP and the ASIC with the document and the placements.
func (r Reader) View(ctx context.Context) (api.PinsView, error) {
	return r.ViewOf(ctx, func() (map[string][]string, error) { return r.routes(ctx, r.Snapshot()) })
}

// ViewOf is View for a caller that reads the ASIC's routes anyway.
func (r Reader) ViewOf(ctx context.Context, readRoutes evidence.RouteReader) (api.PinsView, error) {
	k := r.Snapshot()
	pins, view := k.State.Intent.Translation.Paths.Pins, api.PinsView{Planes: []api.PlaneView{}, Hosts: []api.HostView{}}
	if pins == nil {
		return view, errors.New("the running document has no bgp.pinned")
	}
	inBGP, err := r.FRR.PinnedRoutes(ctx, slices.Sorted(maps.Keys(pins.Ports)))
	if err != nil {
		return view, err
	}
	inASIC, err := readRoutes()
	if err != nil {
		return view, err
	}
	placements := k.Notes.Placements.At(time.Now())
	view = compare(pins, placements.Under(pins), inBGP, inASIC)
	view.Placements = placements.Leases()
	view.Unpinned, err = r.unpinned(ctx, pins, k.State.Intent.Translation.Rules)
	return view, err
}

func (r Reader) routes(ctx context.Context, k *records.Snapshot) (map[string][]string, error) {
	return r.Observer.BGPRoutes(ctx, configdb.Overlay(configdb.DB{}, k.State.Intent.Translation.Rules))
}

func compare(pins *planes.Pins, moved planes.Assignment, inBGP map[string]int, inASIC map[string][]string) api.PinsView {
	view, own := api.PinsView{Planes: []api.PlaneView{}, Hosts: []api.HostView{}}, map[string]bool{}
	var problems []string
	for _, address := range slices.SortedFunc(maps.Keys(pins.Hosts), netip.Addr.Compare) {
		host, route := api.HostView{Address: address, Plane: cmp.Or(moved[address], pins.Hosts[address]), Static: pins.Hosts[address]}, planes.Route(address).String()
		host.Advertised = inBGP[route] == host.Plane
		if !host.Advertised {
			problems = append(problems, fmt.Sprintf("BGP does not have %s in plane %d", address, host.Plane))
		}
		view.Hosts, own[route] = append(view.Hosts, host), true
	}
	routes, held := map[int]int{}, map[int]int{}
	for _, route := range slices.Sorted(maps.Keys(inBGP)) {
		if own[route] {
			continue
		}
		plane, ports := inBGP[route], inASIC[route]
		routes[plane]++
		if len(ports) == 1 && slices.Contains(pins.Ports[plane], ports[0]) {
			held[plane]++
		} else {
			problems = append(problems, fmt.Sprintf("BGP has %s in plane %d, and the ASIC's next hops for it are on [%s]", route, plane, configdb.Brief(ports)))
		}
	}
	for _, plane := range slices.Sorted(maps.Keys(pins.Ports)) {
		view.Planes = append(view.Planes, api.PlaneView{Plane: plane, Ports: pins.Ports[plane], Routes: routes[plane], InASIC: held[plane]})
	}
	if len(problems) > 0 {
		view.Problem = problems[0]
	}
	return view
}

// unpinned finds servers that have other addresses than the plan gave them. A key of neighsyncd's is NEIGH_TABLE:DEVICE:ADDRESS.
func (r Reader) unpinned(ctx context.Context, pins *planes.Pins, rules []configdb.Rule) (strangers []netip.Addr, err error) {
	if len(pins.Hosts) == 0 {
		return nil, nil
	}
	var subnets []netip.Prefix
	for _, key := range configdb.Overlay(configdb.DB{}, rules).Keys("VLAN_INTERFACE") {
		subnet, _ := netip.ParsePrefix(configdb.Part(key, 2))
		if slices.ContainsFunc(slices.Collect(maps.Keys(pins.Hosts)), subnet.Contains) {
			subnets = append(subnets, subnet)
		}
	}
	neighbours, err := r.Observer.Databases.Matching(ctx, configdb.ApplDB, "NEIGH_TABLE:Vlan*")
	for key := range neighbours {
		address, _ := netip.ParseAddr(key[strings.LastIndex(key, ":")+1:])
		inSubnet := slices.ContainsFunc(subnets, func(subnet netip.Prefix) bool { return subnet.Contains(address) })
		if inSubnet && pins.Hosts[address] == planes.None {
			strangers = append(strangers, address)
		}
	}
	slices.SortFunc(strangers, netip.Addr.Compare)
	return strangers, err
}

// placePatience is how long frrcfgd may take to pass a placement on.
const placePatience = 10 * time.Second

// Proving returns an operation that also waits until FRR has each host in its plane. The writer goes on without evidence between pushes.
func (r Reader) Proving(place func(context.Context, api.Order) (api.Done, error)) func(context.Context, api.Order) (api.Done, error) {
	return func(ctx context.Context, o api.Order) (api.Done, error) {
		done, err := place(ctx, o)
		if err != nil {
			return done, err
		}
		ctx, cancel := context.WithTimeout(ctx, placePatience)
		defer cancel()
		for {
			err := r.checkHosts(ctx)
			if err == nil {
				return done, nil
			}
			if !wait.Sleep(ctx, time.Second) {
				return done, fmt.Errorf("noted, but not in force yet: %w", err)
			}
		}
	}
}

func (r Reader) checkHosts(ctx context.Context) error {
	k := r.Snapshot()
	paths := k.State.Intent.Translation.Paths
	running, err := r.FRR.BGPConfig(ctx)
	if err != nil || paths.Pins == nil {
		return err
	}
	moved := k.Notes.WantedPlaces(paths)
	for host, static := range paths.Pins.Hosts {
		if plane := cmp.Or(moved[host], static); !running.Advertises(host, plane) {
			return fmt.Errorf("FRR does not advertise %s in plane %d", host, plane)
		}
	}
	return nil
}

// Placing returns what a job's paths are worked out from. It runs no vtysh, since every job asks.
func (r Reader) Placing(ctx context.Context) (api.Placing, error) {
	k := r.Snapshot()
	placing := api.Placing{Pins: k.State.Intent.Translation.Paths.Pins, Placements: k.Notes.Placements.At(time.Now())}
	if placing.Pins == nil {
		return placing, nil
	}
	routes, err := r.routes(ctx, k)
	serving := map[string]bool{}
	for route, ports := range routes {
		for _, port := range ports {
			// The link to a drained spine still leads to its loopback.
			serving[port] = serving[port] || !strings.HasSuffix(route, "/32")
		}
	}
	for _, plane := range slices.Sorted(maps.Keys(placing.Pins.Ports)) {
		if k.State.Intent.Inputs.Drain.Switch || !slices.ContainsFunc(placing.Pins.Ports[plane], func(port string) bool { return serving[port] }) {
			placing.Idle = append(placing.Idle, plane)
		}
	}
	return placing, err
}

// NextHops returns the ASIC's route to the address in an order's key.
func (r Reader) NextHops(ctx context.Context, o api.Order) (api.NextHops, error) {
	address, err := netip.ParseAddr(o.Key)
	if err != nil {
		return api.NextHops{}, err
	}
	routes, err := r.routes(ctx, r.Snapshot())
	if err != nil {
		return api.NextHops{}, err
	}
	hops := api.NextHops{Route: planes.Lookup(routes, address, address.BitLen())}
	hops.Ports = routes[hops.Route]
	rows, err := r.Observer.Databases.Matching(ctx, configdb.ConfigDB, "PORT|*")
	for _, port := range hops.Ports {
		if alias := rows["PORT|"+port]["alias"]; alias != "" && !rows.Has("PORT|"+alias) {
			hops.Aliases = append(hops.Aliases, alias)
		}
	}
	return hops, err
}
