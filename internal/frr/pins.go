package frr

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"ucentral-agent/internal/planes"
)

// NoImportCheck is the line with which FRR advertises a network that is not a route of its own.
const NoImportCheck = "no bgp network import-check"

// ImportCheckSteps returns what turns the check on or off in the default instance, which has an AS number.
func (c Config) ImportCheckSteps(asn string, on bool) []Step {
	router, command := "router bgp "+asn, NoImportCheck
	if isOn := !c[Line{Node: Instance("default"), Text: NoImportCheck}]; isOn == on || !c[Line{Text: router}] {
		return nil
	}
	if on {
		command = strings.TrimPrefix(command, "no ")
	}
	return []Step{{router, command, "exit"}}
}

// Advertises reports whether BGP is set to advertise a host in a plane.
func (c Config) Advertises(host netip.Addr, plane int) bool {
	network := fmt.Sprint("network ", planes.Route(host), " route-map ", planes.Tag(plane))
	return c[Line{Instance("default"), "ipv4 unicast", network}] && c[Line{Node: Instance("default"), Text: NoImportCheck}]
}

// PinnedRoutes returns the plane of each pinned route that BGP has chosen in some planes, the switch's own included.
func (c Client) PinnedRoutes(ctx context.Context, among []int) (map[string]int, error) {
	var commands []string
	for _, plane := range among {
		commands = append(commands, "show bgp ipv4 unicast community "+planes.Community(plane)+" json")
	}
	if commands == nil {
		return nil, nil
	}
	output, err := c.run(ctx, commands...)
	if err != nil {
		return nil, err
	}
	return parsePinnedRoutes(output, among)
}

func parsePinnedRoutes(output []byte, among []int) (map[string]int, error) {
	type path struct{ Valid, Bestpath bool }
	decoder, routes := json.NewDecoder(bytes.NewReader(output)), map[string]int{}
	for _, plane := range among {
		var table struct{ Routes map[string][]path }
		err := decoder.Decode(&table)
		if err != nil {
			return nil, fmt.Errorf("FRR's answer about plane %d: %w", plane, err)
		}
		for prefix, paths := range table.Routes {
			if slices.Contains(paths, path{Valid: true, Bestpath: true}) {
				routes[prefix] = plane
			}
		}
	}
	return routes, nil
}
