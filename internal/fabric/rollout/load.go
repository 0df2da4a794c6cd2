package rollout

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"ucentral-agent/internal/agent/document"
	"ucentral-agent/internal/agent/ucentral/schema"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/jsondoc"
)

// load returns a switch's document as it is to be sent: without its spacing, and with a uuid.
func load(dir string, s *fabric.Device) ([]byte, error) {
	path := fabric.DocumentPath(dir, s)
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
		text, err = document.Decode(text)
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
