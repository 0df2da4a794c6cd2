package topology

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/examples"
)

// Load reads a fabric from an inventory and a cabling file. An empty path means the reference fabric's file.
func Load(inventoryPath, cablingPath string) (Fabric, error) {
	read := func(path, reference string) ([]byte, error) {
		if path == "" {
			return examples.Files.ReadFile(reference)
		}
		return os.ReadFile(path)
	}
	inventory, err := read(inventoryPath, "inventory.csv")
	if err != nil {
		return Fabric{}, err
	}
	cabling, err := read(cablingPath, "topology.csv")
	if err != nil {
		return Fabric{}, err
	}
	return Parse(inventory, cabling)
}

// Parse reads and checks a fabric.
func Parse(inventory, cabling []byte) (Fabric, error) {
	var f Fabric
	err := eachLine(inventory, []string{"hostname", "mac", "role"}, func(cell map[string]string) error {
		s := Switch{Name: cell["hostname"], MAC: cell["mac"], Role: strings.ToLower(cell["role"])}
		if text := cell["asn"]; text != "" {
			asn, err := strconv.ParseUint(text, 10, 32)
			if err != nil {
				return fmt.Errorf("asn %q is not a 32-bit number", text)
			}
			s.ASN = uint32(asn)
		}
		for column, into := range map[string]*netip.Prefix{"loopback": &s.Loopback, "gateway": &s.Gateway} {
			if into.UnmarshalText([]byte(cell[column])) != nil {
				return fmt.Errorf("%s %q is not an address with a length, such as 10.10.1.1/25", column, cell[column])
			}
		}
		f.Switches = append(f.Switches, s)
		return nil
	})
	if err != nil {
		return Fabric{}, fmt.Errorf("inventory: %w", err)
	}
	err = eachLine(cabling, []string{"device", "port", "peer", "peer-port"}, func(cell map[string]string) error {
		c := Cable{A: End{cell["device"], cell["port"]}, B: End{cell["peer"], cell["peer-port"]}}
		if text := cell["speed"]; text != "" {
			speed, err := strconv.Atoi(strings.Replace(strings.ToUpper(text), "G", "000", 1))
			if err != nil || speed <= 0 {
				return fmt.Errorf("speed %q is not like 100G or 100000", text)
			}
			c.Speed = speed
		}
		f.Cables = append(f.Cables, c)
		return nil
	})
	if err != nil {
		return Fabric{}, fmt.Errorf("cabling: %w", err)
	}
	return f, f.Check()
}

func eachLine(text []byte, required []string, visit func(cell map[string]string) error) error {
	reader := csv.NewReader(bytes.NewReader(bytes.TrimPrefix(text, []byte("\ufeff"))))
	lines, err := reader.ReadAll()
	if err != nil {
		return err
	}
	if len(lines) == 0 {
		return errors.New("the file is empty")
	}
	header := lines[0]
	for i, name := range header {
		header[i] = strings.ToLower(strings.TrimSpace(name))
	}
	for _, name := range required {
		if !slices.Contains(header, name) {
			return fmt.Errorf("no column %q: the first line must name the columns, separated by commas", name)
		}
	}
	for n, line := range lines[1:] {
		if strings.TrimSpace(strings.Join(line, "")) == "" {
			continue
		}
		cell := map[string]string{}
		for i, value := range line {
			cell[header[i]] = strings.TrimSpace(value)
		}
		if err := visit(cell); err != nil {
			return fmt.Errorf("row %d: %w", n+2, err)
		}
	}
	return nil
}
