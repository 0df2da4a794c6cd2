package intent

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
	"strings"

	"ucentral-agent/internal/document"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/tree"
	"ucentral-agent/internal/jsondoc"
)

// Folder is a directory with a document of JSON or YAML for each switch.
type Folder string

// Document reads a switch's.
func (dir Folder) Document(s *fabric.Device) (tree.Object, error) {
	path, err := dir.file(s)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.Size() > jsondoc.MaxBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d bytes", path, jsondoc.MaxBytes)
	}
	var parsed tree.Object
	text, err := os.ReadFile(path)
	if err == nil {
		text, err = document.Read(text)
	}
	if err == nil {
		parsed, err = tree.Parse(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return parsed, nil
}

func (dir Folder) file(s *fabric.Device) (string, error) {
	usual := fabric.DocumentPath(string(dir), s)
	var found []string
	for _, extension := range []string{".json", ".yaml", ".yml"} {
		path := strings.TrimSuffix(usual, ".json") + extension
		if _, err := os.Stat(path); err == nil {
			found = append(found, path)
		}
	}
	switch len(found) {
	case 0:
		return usual, nil
	case 1:
		return found[0], nil
	}
	return "", fmt.Errorf("%s has two documents, %s and %s; remove one", s.Name, found[0], found[1])
}

// Plan returns the fabric of an inventory, with the cables that the documents' cabling lists have between named ports.
func (dir Folder) Plan(inventoryPath string) (*fabric.Plan, error) {
	inventory, err := fabric.ReadFile(inventoryPath, fabric.MaxInventoryBytes)
	if err != nil {
		return nil, err
	}
	switches := fabric.ReadInventory(inventory)
	rows := [][]string{{"device", "port", "peer", "peer-port"}}
	for _, s := range switches.Switches {
		found, _ := dir.Document(s) // push says so
		for _, cable := range found.Entries("third-party", "fabric", "cabling") {
			port, peer, peerPort := tree.Word(cable.Get("port")), tree.Word(cable.Get("peer")), tree.Word(cable.Get("peer-port"))
			// An inventory may list only the switches to be sent to, so a peer outside it need be no server.
			unlisted := switches.Find(peer) == nil && sonicName.MatchString(peerPort)
			if isName(port) && isName(peerPort) && !unlisted {
				rows = append(rows, []string{s.Name, port, peer, peerPort})
			}
		}
	}
	if len(rows) == 1 {
		return switches, nil
	}
	var topology bytes.Buffer
	_ = csv.NewWriter(&topology).WriteAll(rows) // a bytes.Buffer takes everything
	return fabric.Read(inventory, fabric.File{Name: "the cabling of the documents in " + string(dir), Content: topology.Bytes()}), nil
}

// isName is false for a front-panel number, which only its switch can resolve.
func isName(port string) bool { return strings.Trim(port, "0123456789-") != "" }
