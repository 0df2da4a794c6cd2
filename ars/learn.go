package ars

import (
	"slices"

	"ucentral-agent/configdb"
)

// LearnRoutes adds the ports of the routes seen now to those known. A port that has dropped out
// of a route is kept, since a flap must not reinstall routes. It is given up only when it leads
// to another destination instead, as after a recabling.
func LearnRoutes(known, seen map[string][]string) map[string][]string {
	inUse := map[string]bool{}
	for _, ports := range seen {
		for _, port := range ports {
			inUse[port] = true
		}
	}
	learned := map[string][]string{}
	for destination, now := range seen {
		ports := slices.Clone(now)
		for _, port := range known[destination] {
			if !inUse[port] || len(now) == 0 {
				ports = append(ports, port)
			}
		}
		// With its own links all down, a destination can be reached through another's. That teaches nothing.
		if len(known[destination]) > 0 && detours(destination, now, known, seen) {
			ports = slices.Clone(known[destination])
		}
		slices.SortFunc(ports, configdb.CompareNames)
		if len(ports) > 0 {
			learned[destination] = ports
		}
	}
	return learned
}

// detours reports whether a route uses a port that still serves the other destination that it is known for.
func detours(destination string, now []string, known, seen map[string][]string) bool {
	return slices.ContainsFunc(now, func(port string) bool {
		if slices.Contains(known[destination], port) {
			return false
		}
		for other, ports := range known {
			if slices.Contains(ports, port) && slices.Contains(seen[other], port) {
				return true
			}
		}
		return false
	})
}
