// Package importer writes the sheets and the intent of a fabric that already runs.
// The pieces are whatever it takes to turn each generated document into the one that describes its switch.
package importer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/inspect"
	"ucentral-agent/internal/fabric/intent"
	"ucentral-agent/internal/fabric/transport"
	"ucentral-agent/internal/fabric/tree"
)

// Running is one switch as it runs.
type Running struct {
	// Reached has its MAC or its address.
	Reached *fabric.Device
	*inspect.Switch
	// Document is the one in force, or else one that describes the switch. Notes says what that leaves out.
	Document tree.Object
	Notes    []string

	// These are worked out.
	name, role, pod string
	rail            int
	cables          []cable
}

// Gather asks each switch. It fails unless all answer, since the cables of a missing one would pass for a server's.
func Gather(ctx context.Context, way transport.Transport, switches []*fabric.Device) ([]*Running, error) {
	if len(switches) == 0 {
		return nil, errors.New("there is no switch to import")
	}
	all, failures := make([]*Running, len(switches)), make([]error, len(switches))
	transport.Each(switches, func(i int, s *fabric.Device) {
		all[i], failures[i] = ask(ctx, way, s)
		if failures[i] != nil {
			failures[i] = fmt.Errorf("%s: %w", s.Name, failures[i])
		}
	})
	if err := errors.Join(failures...); err != nil {
		return nil, fmt.Errorf("nothing was written; name the switches that are to be imported, to leave these out:\n%w", err)
	}
	return all, nil
}

func ask(ctx context.Context, way transport.Transport, s *fabric.Device) (*Running, error) {
	var survey api.Survey
	var imported api.Imported
	var text json.RawMessage
	err := way.Call(ctx, s, "survey", api.Order{}, &survey)
	switch {
	case err != nil:
	case survey.Status.DocumentHash != "":
		err = way.Call(ctx, s, "show/document", api.Order{}, &text)
	default:
		err = way.Call(ctx, s, "import", api.Order{}, &imported)
		text = json.RawMessage(imported.Document)
	}
	if err != nil {
		return nil, err
	}
	document, err := tree.Parse(text)
	return &Running{Reached: s, Switch: inspect.NewSwitch(survey), Document: document, Notes: imported.Notes}, err
}

// Files is what an import writes.
type Files struct {
	Inventory, Topology, Intent []byte
	Notes                       []string
}

// Describe returns the files. in has their names and the transport.
func Describe(switches []*Running, in *intent.Intent) (Files, error) {
	var files Files
	name(switches, &files)
	for _, s := range switches {
		s.Document = s.withNames(s.Document)
		for _, note := range s.Notes {
			files.Notes = append(files.Notes, s.name+": "+note)
		}
	}
	if slices.ContainsFunc(switches, func(s *Running) bool { return s.Document.Get("third-party", "fabric", "bgp", "pinned") != nil }) {
		files.Notes = append(files.Notes, "the pinned paths are written as pieces; `place` and `hosts` need `paths: pinned` in their stead, "+
			"and the fabric's own "+fabric.AddressBookName+" and "+fabric.LedgerName)
	}
	findCables(switches, &files)
	place(switches)
	files.Inventory, files.Topology = inventory(switches), topology(switches)

	plan := fabric.Read(fabric.File{Name: in.Inventory, Content: files.Inventory}, fabric.File{Name: in.Topology, Content: files.Topology})
	if !plan.Whole() {
		return files, fmt.Errorf("nothing was written, since the switches give sheets that cannot be read: %w", intent.Problems(plan.Problems))
	}
	plan.Assign(fabric.DefaultPools(), nil)
	plan.Check()
	files.Intent = intentOf(switches, plan, in, &files)
	return files, nil
}
