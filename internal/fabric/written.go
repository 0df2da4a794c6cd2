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

	"ucentral-agent/configdb"
	"ucentral-agent/internal/atomicfile"
)

// The record of what Generate wrote, by which it tells its own documents from edited ones.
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
	sum := sha256.New()
	for word := range bytes.FieldsSeq(bytes.TrimPrefix(document, []byte("\ufeff"))) {
		sum.Write(word)
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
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
func (p *Plan) refuseEdited(dir string, style Style) error {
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
		if found := digest(text); found != recorded[s.Name] && found != digest(Document(s, style)) {
			edited = append(edited, s.Name+".json")
		}
	}
	if edited == nil {
		return nil
	}
	return fmt.Errorf("nothing was written: in %s, %s may have been edited since being generated; "+
		"name another directory with --out and carry the edits over, or replace them with --force", dir, configdb.Brief(edited))
}

func (p *Plan) writeDocuments(dir string, style Style) error {
	record := written{writtenFormat, readWritten(dir)} // a switch that is left out now may come back
	for _, s := range p.Switches {
		document := Document(s, style)
		record.Digests[s.Name] = digest(document)
		// Documents can be made again, so they are not synced one by one. A torn one is not JSON, and push refuses it.
		if err := os.WriteFile(DocumentPath(dir, s), document, 0o644); err != nil {
			return err
		}
	}
	text, _ := json.MarshalIndent(record, "", "  ") // strings always encode
	return atomicfile.Write(filepath.Join(dir, writtenName), append(text, '\n'), 0o644)
}
