package document

import (
	"encoding/json"
	"testing"

	"ucentral-agent/internal/testenv"
)

func TestThePublishedSchemaIsThatOfTheSections(t *testing.T) {
	text, err := json.MarshalIndent(fabricSchema(), "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	testenv.Golden(t, testenv.Repo("docs/fabric.schema.json"), append(text, '\n'))
}
