package settings

import (
	"strings"
	"testing"

	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/testenv"
)

func TestInvisibleCharactersInSettingsAreNamed(t *testing.T) {
	for _, text := range []string{"int:\n\tlisten: ':32766'\n", "drift: report\nserver:\u00a0gw\nprobation: 30s\n"} {
		host := sonic.Host(t.TempDir())
		testenv.WriteFile(t, host.Path(filePath), text, 0o644)
		if _, err := Load(host); err == nil || !strings.Contains(err.Error(), "line 2 has a tab or a no-break space") {
			t.Errorf("%q: %v", text, err)
		}
	}
}
