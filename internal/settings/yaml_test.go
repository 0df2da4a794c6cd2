package settings

import (
	"fmt"
	"strings"
	"testing"

	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/testenv"
)

func hostWith(t *testing.T, text string) sonic.Host {
	host := sonic.Host(t.TempDir())
	testenv.WriteFile(t, host.Path(filePath), text, 0o644)
	return host
}

func TestCostlySettingsAreRefusedCheaply(t *testing.T) {
	laughs := "a0: &a0 [x, x]\n"
	for i := range 9 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%sx]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	for _, c := range []struct{ text, want string }{
		{strings.Repeat("bmp: true\n", 2800), `line 2: the key "bmp" is already defined at line 1`},
		{"int:\n" + strings.Repeat("  listen: x\n", 2800), `line 3: the key "listen" is already defined at line 2`},
		{laughs, "limit of 5000 keys and values"},
		{"int: &a {listen: *a}\n", "deeper than the limit of 16"},
		{"int: " + strings.Repeat("[", 5000) + strings.Repeat("]", 5000), "deeper than the limit of 16"},
		{strings.Repeat("# a comment\n", 1e6), "limit of 64 KiB"},
	} {
		host := hostWith(t, c.text)
		var loading, saving error
		allocated := testenv.AllocatedMiB(func() {
			_, loading = Load(host)
			_, saving = Save(host, Setting{"drift", "report"})
		})
		for _, err := range []error{loading, saving} {
			if !strings.Contains(fmt.Sprint(err), c.want) || allocated > 32 {
				t.Errorf("%.30q: %d MiB, %.200v; want %s", c.text, allocated, err, c.want)
			}
		}
	}
}

func TestSettingsAfterASeparatorAreNotIgnored(t *testing.T) {
	_, err := Load(hostWith(t, "bmp: true\n---\ndrift: report\n"))
	if !strings.Contains(fmt.Sprint(err), "line 2: a second YAML document") {
		t.Error(err)
	}
	if s, err := Load(hostWith(t, "---\nbmp: true\n---\n# the end\n")); err != nil || !s.BMP {
		t.Errorf("with nothing after the separator: %v", err)
	}
}

func TestSaveChangesOneKeyOrNamesTheLine(t *testing.T) {
	const shared = "probation: &wait 30s\nevidence-timeout: *wait\n"
	for _, c := range []struct {
		text            string
		change          Setting
		result, refusal string
	}{
		{text: shared, change: Setting{"evidence-timeout", "5s"}, result: "probation: &wait 30s\nevidence-timeout: 5s\n"},
		{text: shared, change: Setting{"drift", "report"}, result: shared + "drift: report\n"},
		{text: "probation: &wait 30s\n", change: Setting{"probation", "5s"}, result: "probation: &wait 5s\n"},
		{text: shared, change: Setting{"probation", "5s"}, refusal: "line 1: the alias on line 2"},
		{text: "allow-commands: [&c trace]\nserver: *c\n", change: Setting{"allow-commands", "script"}, refusal: "line 1: the alias on line 2"},
		{text: "int: &off {}\ngnmi: *off\n", change: Setting{"gnmi.listen", ":9339"}, refusal: "line 2: the section is the alias *off"},
		{text: "int: &off {}\ngnmi: *off\n", change: Setting{"int.listen", ":32766"}, refusal: "line 1: the alias on line 2"},
		{text: "<<: {drift: report}\n", change: Setting{"drift", ""}, refusal: "line 1: the section takes keys"},
		{text: "int: 5\n", change: Setting{"int.listen", ":32766"}, refusal: "line 1: expected keys"},
		{text: "bmp: true\n---\ndrift: report\n", change: Setting{"probation", "5s"}, refusal: "line 2: a second YAML document"},
		{text: "bmp: true\n---\n# a note\n", change: Setting{"probation", "5s"}, refusal: "line 2: what follows"},
	} {
		host := hostWith(t, c.text)
		_, err := Save(host, c.change)
		if c.refusal == "" {
			c.refusal = "<nil>"
		} else {
			c.result = c.text
		}
		if got := string(testenv.ReadFile(t, host.Path(filePath))); got != c.result || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%v in %q: got %q, %v", c.change, c.text, got, err)
		}
	}
}
