package fabric

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"ucentral-agent/internal/atomicfile"
)

// RecordFormat is the version of the JSON files in which one run leaves something for the next.
const RecordFormat = 1

// ReadRecord reads such a file. One that does not exist is empty.
func ReadRecord(path string, into any) error {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var head struct{ Format int }
	if err == nil {
		err = json.Unmarshal(text, &head)
	}
	if err != nil {
		return err
	}
	if head.Format != RecordFormat {
		return fmt.Errorf("found format %d, expected %d", head.Format, RecordFormat)
	}
	return json.Unmarshal(text, into)
}

// WriteRecord replaces one.
func WriteRecord(path string, record any) error {
	text, err := json.MarshalIndent(record, "", "  ")
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o755)
	}
	if err != nil {
		return err
	}
	return atomicfile.Write(path, append(text, '\n'), 0o644)
}
