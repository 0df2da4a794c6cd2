package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"ucentral-agent/internal/testenv"
)

func TestRenderLosesNoPartOfItsStartingFile(t *testing.T) {
	const port = `{"index": "1", "lanes": "0", "speed": "25000"}`
	root := t.TempDir()
	file := filepath.Join(root, "start.json")
	for _, c := range []struct {
		text   string
		status int
		want   string
	}{
		{`{"PORT|Ethernet0": {"ttl": -0.001, "type": "hash", "value": ` + port + `}}`, 0, `"speed": "25000"`},
		{`{"PORT": {"Ethernet0": ` + port + "}}\n{}", 1, "line 2: text follows"},
		{`{"PORT": {"Ethernet0": ` + port + "},\n\"PORT\": {}}", 1, `line 2: "PORT" is given twice`},
		{`{"PORT": {"Ethernet0": {"description": null}}}`, 1, `line 1: the field "description" of "PORT|Ethernet0"`},
	} {
		testenv.WriteFile(t, file, c.text, 0o644)
		status, out, errOut := command(`{"unit": {"hostname": "a"}}`, "--root", root, "render", "-", "--config-db", file)
		if status != c.status || !strings.Contains(out+errOut, c.want) || status != 0 && (out != "" || !strings.Contains(errOut, file)) {
			t.Errorf("%s: exit status %d: %s%s", c.text, status, out, errOut)
		}
	}
}
