// Package guard refuses a change that would take what is not the document's to take:
// someone else's BGP sessions, or the way to the controller. It only reads.
package guard

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"ucentral-agent/agent/internal/drift"
	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/sonic"
)

// Sessions protects the BGP sessions that someone else has configured.
type Sessions struct {
	Databases evidence.Databases
	Routing   interface {
		Summary(ctx context.Context) (frr.Summary, error)
	}
	// Owned is what the agent holds now.
	Owned configdb.Ownership
}

const takeOverRemedy = `; set "take-over": true in third-party.fabric.bgp to accept that`

// Foreign is what FRR says of the sessions that the agent does not own.
type Foreign struct {
	// Established is by neighbour.
	Established map[string]bool
	// Unknown is why FRR could not be asked, on a switch where it should run.
	Unknown error
}

func (s Sessions) isForeign(peer string) bool {
	return !s.Owned.Holds(configdb.NeighborKey(peer)) && !s.Owned.Holds("BGP_NEIGHBOR|"+peer)
}

// foreignNeighbours returns the keys of the neighbours that are someone else's.
func (s Sessions) foreignNeighbours(live configdb.DB) []string {
	return slices.DeleteFunc(live.Keys("BGP_NEIGHBOR"), func(key string) bool { return !s.isForeign(configdb.PeerOf(key)) })
}

// MayExist spares most pushes a call of vtysh.
func (s Sessions) MayExist(live configdb.DB) bool {
	return len(s.foreignNeighbours(live)) > 0 || len(live.Keys("BGP_GLOBALS_LISTEN_PREFIX")) > 0
}

// Read asks FRR.
func (s Sessions) Read(ctx context.Context, live configdb.DB) Foreign {
	found := Foreign{Established: map[string]bool{}}
	summary, err := s.Routing.Summary(ctx)
	for peer, session := range summary.Sessions {
		if session.Established() && s.isForeign(peer) {
			found.Established[peer] = true
		}
	}
	for _, key := range s.foreignNeighbours(live) {
		// The summary is of the default VRF. A neighbour in another is no factory preset, so it is taken to be up.
		if configdb.Part(key, 2) != "" && configdb.Part(key, 1) != "default" && !drift.IsShut(live[key]) {
			found.Established[configdb.PeerOf(key)] = true
		}
	}
	if sonic.Failed(err) && s.MayExist(live) {
		if running, _ := s.Databases.SWSSRunning(ctx); running {
			found.Unknown = err
		}
	}
	return found
}

// MayRestart returns an error if the restart into frrcfgd's mode would drop someone else's sessions, or those that the agent has adopted from bgpcfgd.
func (s Sessions) MayRestart(ctx context.Context, live configdb.DB) error {
	const restart = "the document needs one restart of bgp"
	s.Owned = s.Owned.Without(func(key string) bool { return configdb.Part(key, 2) == "" })
	switch foreign := s.Read(ctx, live); {
	case foreign.Unknown != nil:
		return fmt.Errorf(restart+", and which sessions that would drop is unknown (%w)%s", foreign.Unknown, takeOverRemedy)
	case len(foreign.Established) > 0:
		peers := slices.Sorted(maps.Keys(foreign.Established))
		return errors.New(restart + ", which would drop the established sessions with " + configdb.Brief(peers) + takeOverRemedy)
	}
	return nil
}

// MayDisturb returns an error if the rows of a change would delete or reset someone else's sessions.
func (s Sessions) MayDisturb(plan *configdb.Plan, foreign Foreign) error {
	candidates := s.foreignNeighbours(plan.Live)
	if foreign.Unknown == nil {
		candidates = slices.DeleteFunc(candidates, func(key string) bool { return !foreign.Established[configdb.PeerOf(key)] })
	}
	for peer := range foreign.Established { // a dynamic neighbour has no row
		candidates = append(candidates, configdb.NeighborKey(peer))
	}
	var peers []string
	for _, key := range bgp.Disturbed(plan, candidates) {
		peers = append(peers, configdb.PeerOf(key))
	}
	peers = slices.Compact(slices.Sorted(slices.Values(peers)))
	switch {
	case peers == nil:
		return nil
	case foreign.Unknown != nil:
		return fmt.Errorf("the push would drop any session with %s, and whether there is one is unknown (%w)%s", configdb.Brief(peers), foreign.Unknown, takeOverRemedy)
	}
	return errors.New("the push would drop the established sessions with " + configdb.Brief(peers) + ", which the agent did not configure" + takeOverRemedy)
}
