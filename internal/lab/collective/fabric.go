// Package collective measures how full the links are under a collective's traffic: with real packets in the lab, and in a model of larger fabrics.
package collective

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"

	"ucentral-agent/internal/fabric"
)

// Size is that of a rail-optimised Clos, as `ucentral-fabric design` takes it.
type Size struct {
	GPUs  int `json:"gpus"`
	Rails int `json:"rails"`
	Radix int `json:"radix"`
}

// LabSize is four leaves of eight servers, each with four links to each of two spines.
var LabSize = Size{GPUs: 32, Rails: 1, Radix: 16}

// The sheets' names in a folder.
const (
	Inventory = "inventory.csv"
	Topology  = "topology.csv"
)

// WriteSheets writes the fabric's two sheets into a folder.
func (s Size) WriteSheets(dir string) error {
	design, err := fabric.NewDesign(fabric.Needs{GPUs: s.GPUs, Rails: s.Rails, Radix: s.Radix, Speed: 100_000, Lanes: 4, UplinkMetres: 40, ServerMetres: 5})
	if err != nil {
		return err
	}
	var inventory, topology bytes.Buffer
	err = design.Write(&inventory, &topology)
	return errors.Join(err, os.WriteFile(filepath.Join(dir, Inventory), inventory.Bytes(), 0o644), os.WriteFile(filepath.Join(dir, Topology), topology.Bytes(), 0o644))
}

// ReadPlan reads the sheets of a folder as a fabric with pinned paths.
func ReadPlan(dir string) (*fabric.Plan, error) {
	inventory, inventoryErr := fabric.ReadFile(filepath.Join(dir, Inventory), fabric.MaxInventoryBytes)
	topology, topologyErr := fabric.ReadFile(filepath.Join(dir, Topology), fabric.MaxTopologyBytes)
	if err := errors.Join(inventoryErr, topologyErr); err != nil {
		return nil, err
	}
	plan, options := fabric.Read(inventory, topology), fabric.DefaultOptions()
	options.Style.Pinned = true
	_, _, err := plan.Complete(dir, options)
	switch {
	case err != nil:
		return nil, err
	case len(plan.Problems) > 0:
		return nil, errors.New(plan.Problems[0].Text)
	case len(plan.Servers) < 4 || len(uplinksOf(plan.Servers[0].Links()[0].Far.Device)) < 2:
		return nil, errors.New("the fabric needs at least four servers, and two uplinks on a leaf")
	}
	return plan, nil
}

func uplinksOf(leaf *fabric.Device) (uplinks []fabric.Link) {
	for _, l := range leaf.Links() {
		if l.Far.Device.Role == fabric.Spine {
			uplinks = append(uplinks, l)
		}
	}
	return uplinks
}

// failingLink returns the one that is down in half of the runs: the first uplink of the first server's leaf.
func failingLink(plan *fabric.Plan) fabric.Link {
	return uplinksOf(plan.Servers[0].Links()[0].Far.Device)[0]
}
