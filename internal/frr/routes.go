package frr

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
)

// Route is one prefix as FRR has it, by port.
type Route struct {
	// Bandwidths is what BGP's chosen paths carry, by address where the neighbour is numbered. A path without the community has 0.
	Bandwidths map[string]int
	// Weights is what zebra has installed.
	Weights map[string]int
}

// Routes reads some prefixes from bgpd and from zebra.
func (c Client) Routes(ctx context.Context, prefixes []netip.Prefix) (map[netip.Prefix]Route, error) {
	var commands []string
	for _, prefix := range prefixes {
		commands = append(commands, "show bgp ipv4 unicast "+prefix.String()+" json", "show ip route "+prefix.String()+" json")
	}
	if len(commands) == 0 {
		return nil, nil
	}
	output, err := c.run(ctx, commands...)
	if err != nil {
		return nil, err
	}
	return parseRoutes(output, prefixes)
}

// FRR prints the community as LB:AS:BYTES-PER-SECOND, and takes it in Mb/s.
var linkBandwidth = regexp.MustCompile(`LB:\d+:(\d{1,15})`)

const bytesPerMegabit = 125_000

func parseRoutes(output []byte, prefixes []netip.Prefix) (map[netip.Prefix]Route, error) {
	decoder, routes := json.NewDecoder(bytes.NewReader(output)), map[netip.Prefix]Route{}
	for _, prefix := range prefixes {
		var inBGP struct {
			Paths []struct {
				Multipath         bool
				ExtendedCommunity struct{ String string }
				Peer              struct{ Interface, PeerID string }
			}
		}
		var inZebra map[string][]struct {
			Selected bool
			Nexthops []struct {
				InterfaceName string
				Active        bool
				Weight        int
			}
		}
		for _, into := range []any{&inBGP, &inZebra} {
			if err := decoder.Decode(into); err != nil {
				return nil, fmt.Errorf("FRR's answer about %s: %w", prefix, err)
			}
		}
		route := Route{Bandwidths: map[string]int{}, Weights: map[string]int{}}
		for _, path := range inBGP.Paths {
			neighbour := cmp.Or(path.Peer.Interface, path.Peer.PeerID)
			if !path.Multipath || neighbour == "" {
				continue
			}
			rate := 0
			if match := linkBandwidth.FindStringSubmatch(path.ExtendedCommunity.String); match != nil {
				rate, _ = strconv.Atoi(match[1])
			}
			route.Bandwidths[neighbour] = (rate + bytesPerMegabit/2) / bytesPerMegabit // it was a float on the wire
		}
		for _, entry := range inZebra[prefix.String()] {
			for _, hop := range entry.Nexthops {
				if entry.Selected && hop.Active {
					route.Weights[hop.InterfaceName] = max(hop.Weight, 1)
				}
			}
		}
		routes[prefix] = route
	}
	return routes, nil
}

// Advertised returns those of some prefixes that BGP advertises to a neighbour.
func (c Client) Advertised(ctx context.Context, prefixes []string) (advertised []string, err error) {
	var commands []string
	for _, prefix := range prefixes {
		commands = append(commands, "show bgp ipv4 unicast "+prefix+" json")
	}
	if len(commands) == 0 {
		return nil, nil
	}
	output, err := c.run(ctx, commands...)
	if err != nil {
		return nil, err
	}
	return parseAdvertised(output, prefixes)
}

func parseAdvertised(output []byte, prefixes []string) (advertised []string, err error) {
	type recipients struct{ AdvertisedTo map[string]any }
	decoder := json.NewDecoder(bytes.NewReader(output))
	for _, prefix := range prefixes {
		// FRR lists the neighbours beside the paths, or with add-path within each.
		var route struct {
			recipients
			Paths []recipients
		}
		if err := decoder.Decode(&route); err != nil {
			return nil, fmt.Errorf("FRR's answer about %s: %w", prefix, err)
		}
		if slices.ContainsFunc(append(route.Paths, route.recipients), func(r recipients) bool { return len(r.AdvertisedTo) > 0 }) {
			advertised = append(advertised, prefix)
		}
	}
	return advertised, nil
}
