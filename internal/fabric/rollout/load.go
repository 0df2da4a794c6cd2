package rollout

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"ucentral-agent/internal/document"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/ucentral/schema"
)

// load returns a switch's document as it is to be sent: without its spacing, and with a uuid.
func load(dir string, s *fabric.Device) ([]byte, error) {
	path, err := documentFile(dir, s)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, jsondoc.MaxBytes+1))
	if len(text) > jsondoc.MaxBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d bytes", path, jsondoc.MaxBytes)
	}
	if err == nil {
		text, err = document.Read(text)
	}
	var compact bytes.Buffer
	if err == nil {
		err = json.Compact(&compact, text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var refused []error
	for _, problem := range schema.Check(compact.Bytes()) {
		refused = append(refused, fmt.Errorf("%s: %s", path, problem))
	}
	if len(refused) > 0 {
		return nil, errors.Join(refused...)
	}
	text, err = withUUID(compact.Bytes())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// documentFile returns the switch's file of JSON or of YAML.
func documentFile(dir string, s *fabric.Device) (string, error) {
	usual := fabric.DocumentPath(dir, s)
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

// withUUID adds a uuid to a compact document that has none. The gateway needs one, although it replaces it.
func withUUID(text []byte) ([]byte, error) {
	var members map[string]json.RawMessage
	err := json.Unmarshal(text, &members)
	switch {
	case err != nil || members == nil:
		return nil, errors.New("expected a JSON object")
	case members["uuid"] != nil:
		return text, nil
	case len(members) == 0:
		return []byte(`{"uuid":1}`), nil
	}
	return append([]byte(`{"uuid":1,`), text[1:]...), nil
}
