package intent

import (
	"errors"

	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/tree"
)

// Fabric is an intent with its sheets read and its empty cells filled.
type Fabric struct {
	*fabric.Plan
	Intent  *Intent
	Summary fabric.Summary
	Ledger  *fabric.Ledger

	// piecesOf has the indices of each switch's pieces, in order.
	piecesOf map[*fabric.Device][]int
}

// ReadSheets reads the two files, or without a topology the inventory alone.
func (i *Intent) ReadSheets() (*fabric.Plan, error) {
	inventory, err := fabric.ReadFile(i.Inventory, fabric.MaxInventoryBytes)
	if i.Topology == "" && err == nil {
		return fabric.ReadInventory(inventory), nil
	}
	topology, topologyErr := fabric.ReadFile(i.Topology, fabric.MaxTopologyBytes)
	if err := errors.Join(err, topologyErr); err != nil {
		return nil, err
	}
	plan := fabric.Read(inventory, topology)
	plan.Pinned = i.Options.Style.Pinned
	return plan, nil
}

// Open reads the sheets, and checks them and every document. What is wrong is among the plan's problems. It writes nothing.
func (i *Intent) Open() (*Fabric, error) {
	plan, err := i.ReadSheets()
	if err != nil {
		return nil, err
	}
	return i.On(plan)
}

// On is Open for sheets that have been read.
func (i *Intent) On(plan *fabric.Plan) (f *Fabric, err error) {
	f = &Fabric{Plan: plan, Intent: i, piecesOf: map[*fabric.Device][]int{}}
	f.Summary, f.Ledger, err = plan.Complete(i.LedgerDir, i.Options)
	if err != nil || !plan.Whole() {
		return f, err
	}
	for index, p := range i.pieces {
		switches := p.switchesOf(plan, f.Summary)
		if len(switches) == 0 {
			f.Report(fabric.Unreadable, i.File, p.line, p.String()+" matches no switch of "+i.Inventory)
		}
		for _, s := range switches {
			f.piecesOf[s] = append(f.piecesOf[s], index)
		}
	}
	if len(plan.Problems) == 0 { // documents that follow from a wrong plan would only add false causes
		f.checkDocuments()
	}
	return f, nil
}

// Document returns a switch's document, with its pieces.
func (f *Fabric) Document(s *fabric.Device) tree.Object {
	return f.lay(s, fabric.Document(s, f.Intent.Options.Style), nil)
}

func (f *Fabric) lay(s *fabric.Device, document tree.Object, matched map[selector]bool) tree.Object {
	if len(f.piecesOf[s]) == 0 {
		return document
	}
	l := layer{links: s.Links(), matched: matched}
	for _, index := range f.piecesOf[s] {
		document = l.mergeObject(document, f.Intent.pieces[index].body)
	}
	return document
}

// Generate writes the ledger, and each switch's document into dir.
func (f *Fabric) Generate(dir string, force bool) error {
	return fabric.WriteDocuments(f.Plan, f.Ledger, dir, force, func(s *fabric.Device) []byte { return f.Document(s).Text() })
}
