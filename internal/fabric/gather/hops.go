package gather

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/transport"
)

// NextHops follows the ASICs' routes to an address from one leaf to another. It returns the ports that the traffic can leave by.
func NextHops(ctx context.Context, way transport.Transport, from, to *fabric.Device, address netip.Addr) (map[fabric.End]bool, error) {
	chosen, asked := map[fabric.End]bool{}, map[*fabric.Device]bool{from: true, to: true}
	for tier := []*fabric.Device{from}; from != to && len(tier) > 0; {
		links, failures := make([][]fabric.Link, len(tier)), make([]error, len(tier))
		transport.Each(tier, func(i int, s *fabric.Device) { links[i], failures[i] = linksTowards(ctx, way, s, address) })
		var next []*fabric.Device
		for i, s := range tier {
			if failures[i] != nil {
				return nil, fmt.Errorf("%s: %w", s.Name, failures[i])
			}
			for _, l := range links[i] {
				chosen[fabric.End{Device: s, Port: l.Near.Port}] = true
				if peer := l.Far.Device; !asked[peer] && peer.Role != fabric.Server {
					next, asked[peer] = append(next, peer), true
				}
			}
		}
		tier = next
	}
	return chosen, nil
}

func linksTowards(ctx context.Context, way transport.Transport, s *fabric.Device, address netip.Addr) ([]fabric.Link, error) {
	var hops api.NextHops
	err := way.Call(ctx, s, "next-hops", api.Order{Key: address.String()}, &hops)
	names := slices.Concat(hops.Ports, hops.Aliases)
	return slices.DeleteFunc(s.Links(), func(l fabric.Link) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, l.Near.Port) })
	}), err
}
