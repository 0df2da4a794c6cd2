package store

import (
	"strings"
	"testing"
)

func TestAFileIsAboutAsLargeAsItsDocument(t *testing.T) {
	written := Revision{Document: strings.Repeat("<", 10_000)}
	file, err := encode(written)
	if err != nil || len(file) > 11_000 {
		t.Fatalf("%d bytes, %v", len(file), err)
	}
	var read Revision
	if err := decode(file, &read); err != nil || read.Document != written.Document {
		t.Errorf("it does not read back: %v", err)
	}
}
