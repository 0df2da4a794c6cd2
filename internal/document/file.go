package document

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"

	"ucentral-agent/internal/jsondoc"
)

// meantAsJSON keeps broken JSON from passing as YAML, in which {"mtu": } is good and asks for nothing.
var meantAsJSON = regexp.MustCompile(`^\s*(\[|\{\s*("|\}|/|$))`)

// Read turns a file of JSON or YAML into the text of a document, which is JSON with the file's lines.
// Whether JSON is good is left to Translate.
func Read(file []byte) ([]byte, error) {
	text, err := Decode(file)
	if err != nil || len(bytes.TrimSpace(text)) == 0 || meantAsJSON.Match(text) || json.Valid(text) {
		return text, err
	}
	text, err = jsondoc.FromYAML(text)
	if err != nil {
		return nil, fmt.Errorf("cannot read the document as YAML: %w", err)
	}
	return text, nil
}
