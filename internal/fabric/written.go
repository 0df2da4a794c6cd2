package fabric

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/atomicfile"
)

// The record of what WriteDocuments wrote, by which it tells its own documents from edited ones.
const (
	writtenName   = "generated.lock"
	writtenFormat = 1
)

type written struct {
	Format int `json:"format"`
	// Digests is by host name.
	Digests map[string]string `json:"digests"`
}

// digest leaves out spacing, which an editor or version control may change.
func digest(document []byte) string {
	sum := sha256.Sum256(bytes.Join(bytes.Fields(bytes.TrimPrefix(document, []byte("\ufeff"))), nil))
	return hex.EncodeToString(sum[:16])
}

// readWritten takes a record that cannot be read for none, under which no document that differs is replaced.
func readWritten(dir string) map[string]string {
	var record written
	text, err := os.ReadFile(filepath.Join(dir, writtenName))
	if err != nil || json.Unmarshal(text, &record) != nil || record.Format != writtenFormat || record.Digests == nil {
		return map[string]string{}
	}
	return record.Digests
}

// refuseEdited returns an error if a document in dir is neither the one that was generated nor the one that would be.
func refuseEdited(p *Plan, dir string, document func(*Device) []byte) error {
	recorded := readWritten(dir)
	var edited []string
	for _, s := range p.Switches {
		text, err := os.ReadFile(DocumentPath(dir, s))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		if found := digest(text); found != recorded[s.Name] && found != digest(document(s)) {
			edited = append(edited, s.Name+".json")
		}
	}
	if edited == nil {
		return nil
	}
	return fmt.Errorf("nothing was written: in %s, %s may have been edited since being generated; "+
		"move the edits into the intent's pieces or name another directory with --out, or replace them with --force", dir, configdb.Brief(edited))
}

// DocumentPath returns where a switch's document is in a directory.
func DocumentPath(dir string, s *Device) string { return filepath.Join(dir, s.Name+".json") }

// WriteDocuments saves the ledger, and writes each switch's document into dir. Only force replaces one that was edited.
func WriteDocuments(p *Plan, ledger *Ledger, dir string, force bool, document func(*Device) []byte) error {
	if !force {
		if err := refuseEdited(p, dir, document); err != nil {
			return err
		}
	}
	if err := errors.Join(os.MkdirAll(dir, 0o755), ledger.Save()); err != nil {
		return err
	}
	record := written{writtenFormat, readWritten(dir)} // a switch that is left out now may come back
	for _, s := range p.Switches {
		text := document(s)
		record.Digests[s.Name] = digest(text)
		// Documents can be made again, so they are not synced one by one. A torn one is not JSON, and push refuses it.
		if err := os.WriteFile(DocumentPath(dir, s), text, 0o644); err != nil {
			return err
		}
	}
	text, _ := json.MarshalIndent(record, "", "  ") // strings always encode
	if err := atomicfile.Write(filepath.Join(dir, writtenName), append(text, '\n'), 0o644); err != nil {
		return err
	}
	return noteStrays(p, dir)
}

func noteStrays(p *Plan, dir string) error {
	entries, err := os.ReadDir(dir)
	var strays []string
	for _, entry := range entries {
		name, isDocument := strings.CutSuffix(entry.Name(), ".json")
		if s := p.byName[strings.ToLower(name)]; isDocument && (s == nil || s.Role == Server) {
			strays = append(strays, entry.Name())
		}
	}
	if len(strays) > 0 {
		p.note("%s also holds documents of switches that are not in the inventory: %s", dir, configdb.Brief(strays))
	}
	return err
}
