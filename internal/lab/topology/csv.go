package topology

import (
	"errors"

	"ucentral-agent/examples"
	"ucentral-agent/internal/fabric"
)

// ReadFiles reads an inventory and a cabling file. An empty path means the reference fabric's file.
func ReadFiles(inventoryPath, cablingPath string) (inventory, cabling fabric.File, err error) {
	read := func(path, reference string) (fabric.File, error) {
		if path != "" {
			return fabric.ReadFile(path, fabric.MaxTopologyBytes)
		}
		content, err := examples.Files.ReadFile(reference)
		return fabric.File{Name: "examples/" + reference, Content: content}, err
	}
	inventory, inventoryErr := read(inventoryPath, "inventory.csv")
	cabling, cablingErr := read(cablingPath, "topology.csv")
	return inventory, cabling, errors.Join(inventoryErr, cablingErr)
}

// Load reads and checks a fabric. An empty path means the reference fabric's file.
func Load(inventoryPath, cablingPath string) (Fabric, error) {
	inventory, cabling, err := ReadFiles(inventoryPath, cablingPath)
	if err != nil {
		return Fabric{}, err
	}
	return Parse(inventory, cabling)
}

// Parse reads a fabric as ucentral-fabric does, with the default pools. It refuses only what cannot be built,
// so that a poor plan can be tried too.
func Parse(inventory, cabling fabric.File) (Fabric, error) {
	plan := fabric.Read(inventory, cabling)
	plan.Assign(fabric.DefaultPools(), nil)
	var problems []error
	for _, problem := range plan.Problems {
		problems = append(problems, problem)
	}
	if len(problems) > 0 {
		return Fabric{}, errors.Join(problems...)
	}
	var f Fabric
	for _, s := range plan.Switches {
		f.Switches = append(f.Switches, Switch{Name: s.Name, MAC: s.MAC.String(), Role: s.Role, ASN: s.ASN, Loopback: s.Loopback, Gateway: s.Gateway})
	}
	for _, c := range plan.Cables {
		f.Cables = append(f.Cables, Cable{A: End{c.A.Device.Name, c.A.Port}, B: End{c.B.Device.Name, c.B.Port}, Speed: c.Speed})
	}
	return f, f.Check()
}
