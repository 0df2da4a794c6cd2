// Package bfd finds the BGP sessions that are up without the BFD that their rows ask for. It only reads.
package bfd

import (
	"cmp"
	"context"
	"slices"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/peers"
)

// Sessions returns the names of those that are in a group with BFD.
func Sessions(rows configdb.DB) []string {
	return peers.Names(slices.DeleteFunc(peers.In(rows), func(s peers.Session) bool { return rows[s.GroupKey()]["bfd"] != "true" }))
}

// Routing reads FRR.
type Routing interface {
	BFD(ctx context.Context) (map[string]string, error)
	Summary(ctx context.Context) (frr.Summary, error)
}

// Unprotected is a session whose silent failure only the hold timer would notice.
type Unprotected struct {
	// Port is the neighbour's address if that is numbered.
	Port string
	// State is bfdd's, such as down, init or shutdown, or Missing.
	State string
}

// Missing is the state of a session that bfdd does not have.
const Missing = "missing"

// Find returns those of some ports on which BGP is established and BFD is not up.
func Find(ctx context.Context, routing Routing, ports []string) (found []Unprotected, err error) {
	if len(ports) == 0 {
		return nil, nil
	}
	states, err := routing.BFD(ctx)
	if err != nil {
		return nil, err
	}
	ports = slices.DeleteFunc(slices.Clone(ports), func(port string) bool { return states[port] == "up" })
	if len(ports) == 0 {
		return nil, nil
	}
	summary, err := routing.Summary(ctx)
	for _, port := range ports {
		if summary.Sessions[port].Established() {
			found = append(found, Unprotected{port, cmp.Or(states[port], Missing)})
		}
	}
	return found, err
}

// Cause says what most likely keeps a session in its state, where this switch's firewall does not.
func (u Unprotected) Cause() string {
	switch u.State {
	case "init":
		return "the neighbour does not hear this switch, so look at its control-plane ACLs"
	case "shutdown":
		return "it is shut down in this switch's bfdd, so look at `show running-config bfdd` in vtysh"
	case Missing:
		return "bfdd does not take the session from bgpd, so look at the syslog, and restart bgp"
	}
	return "the neighbour has no BFD on this link, or a control-plane ACL at either end drops it"
}
