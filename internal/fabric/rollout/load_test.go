package rollout

import (
	"strings"
	"testing"

	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/testenv"
)

func TestYAMLIsSentAsJSON(t *testing.T) {
	dir, leaf := t.TempDir(), &fabric.Device{Name: "leaf-1"}
	testenv.WriteFile(t, dir+"/leaf-1.yaml", "unit:\n  hostname: leaf-1 # a comment\n", 0o644)
	if text, err := load(dir, leaf); err != nil || string(text) != `{"uuid":1,"unit":{"hostname":"leaf-1"}}` {
		t.Errorf("%s, %v", text, err)
	}
	testenv.WriteFile(t, dir+"/leaf-1.json", "{}", 0o644)
	if _, err := load(dir, leaf); err == nil || !strings.Contains(err.Error(), "two documents") {
		t.Errorf("with a file of each kind: %v", err)
	}
}
