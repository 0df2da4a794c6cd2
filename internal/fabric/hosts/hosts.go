// Package hosts works out what each server must set to match its switches, and writes that as files for the servers and their schedulers.
package hosts

import (
	"fmt"
	"slices"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/intent"
)

// Plan is the servers' half of a fabric.
type Plan struct {
	Traffic
	Notes []string

	fabric    *intent.Fabric
	servers   []*server
	addresses *fabric.AddressBook
	tiers     []tier
}

// New plans the servers of a fabric that has no problem. It writes nothing.
// Where no settings would be right, it adds the causes to the fabric's problems and returns no plan.
func New(f *intent.Fabric) (*Plan, error) {
	addresses, err := fabric.ReadAddressBook(f.Intent.LedgerDir)
	if err != nil {
		return nil, err
	}
	p := &Plan{fabric: f, addresses: addresses}
	switches := readSwitches(f)
	// Each step builds on the one before it, and after a problem would only add false causes.
	for _, step := range []func(){
		func() { p.chooseTraffic(switches) },
		func() { p.findServers(switches) },
		func() { p.assignAddresses(switches) },
		p.groupServers,
		p.noteNCCL,
	} {
		if len(f.Problems) > 0 {
			return nil, nil
		}
		step()
	}
	return p, nil
}

// Count returns how many servers get a folder, and how many NICs they have.
func (p *Plan) Count() (servers, nics int) {
	for l := range p.links {
		nics += len(l.nics)
	}
	return len(p.servers), nics
}

// links visits those of every server.
func (p *Plan) links(yield func(*link) bool) {
	for _, s := range p.servers {
		for _, l := range s.links {
			if !yield(l) {
				return
			}
		}
	}
}

func (p *Plan) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// noteAbout ends a note with some names, unless there are none.
func (p *Plan) noteAbout(names []string, text string) {
	if len(names) > 0 {
		p.note("%s: %s", text, configdb.Brief(names))
	}
}

func cableProblem(f *intent.Fabric, kind fabric.Kind, cable fabric.Link, format string, args ...any) {
	f.Report(kind, f.Intent.Topology, cable.Line(), fmt.Sprintf(format, args...))
}

func switchProblem(f *intent.Fabric, s *fabric.Device, format string, args ...any) {
	f.Report(fabric.Mismatch, f.Intent.Inventory, s.Line(), fmt.Sprintf(format, args...))
}

// byName orders devices so that nothing depends on the order of the sheets' rows.
func byName(devices []*fabric.Device) []*fabric.Device {
	return slices.SortedFunc(slices.Values(devices), func(a, b *fabric.Device) int { return configdb.CompareNames(a.Name, b.Name) })
}
