package document

import (
	"fmt"
	"strings"
	"testing"

	"ucentral-agent/internal/ports"
)

func TestCompareNamesEachChangeAndNoSecret(t *testing.T) {
	const running = `{"uuid": 1, "unit": {"location": "row 4"}, "third-party": {"fabric": {"version": 1, "ports": [{"speed": 100000}],
		"cabling": [{"peer": "a"}, {"peer": "b"}], "telemetry": {"state-interval": 60}, "bgp": {"password": "hunter2"}}}}`
	for _, c := range []struct{ from, to, want string }{
		{`"uuid": 1`, `"uuid": 2`, ""},
		{`100000`, `"100G"`, ""},
		{`60`, `30`, "update third-party.fabric.telemetry.state-interval 2 60 30"},
		{`[{"peer": "a"}`, `[{"peer": "new"}, {"peer": "a"}`, "create third-party.fabric.cabling[0] 2"},
		{`, {"peer": "b"}`, ``, "delete third-party.fabric.cabling[1] 0"},
		{`"version": 1`, `"version": 1, "ars": null`, "create third-party.fabric.ars 1"},
		{`hunter2`, `hunter3`, `update third-party.fabric.bgp.password 2 "(redacted)" "(redacted)"`},
		{`row 4`, `row 5`, "update unit.location 1"},
	} {
		var found []string
		for _, change := range Compare(running, strings.Replace(running, c.from, c.to, 1)).Listed {
			found = append(found, strings.TrimSpace(fmt.Sprintln(change.Action, change.Path, change.Line, change.Old, change.New)))
		}
		if got := strings.Join(found, "; "); got != c.want {
			t.Errorf("%s to %s: %s, want %s", c.from, c.to, got, c.want)
		}
	}
	if first := Compare("", running); first.Count() != 6 || first.Listed[0].Path != "unit" || first.Listed[3].Path != fabricPath+".cabling" {
		t.Errorf("a first push: %+v", first)
	}
	if many := Compare(`{"a": []}`, `{"a": [`+strings.Repeat("1,", 299)+`1]}`); len(many.Listed) != maxChanges || many.Count() != 300 {
		t.Errorf("%d of %d are listed", len(many.Listed), many.Count())
	}
}

func TestBrokenJSONIsNotTakenForYAML(t *testing.T) {
	for _, text := range []string{`{"mtu": }`, "\n{\n \"a\": 1,\n}", `{`, `[1`, `"text"`, ""} {
		if read, err := Read([]byte(text)); err != nil || string(read) != text {
			t.Errorf("%q became %q, %v", text, read, err)
		}
	}
	if read, err := Read([]byte("\ufeff{mtu: 9100}")); err != nil || string(read) != `{"mtu":9100}` {
		t.Errorf("%q, %v", read, err)
	}
}

func TestSpeedsWithUnits(t *testing.T) {
	for text, want := range map[string]int64{
		"100G": 100_000, "400 GbE": 400_000, "2.5g": 2500, "1.6T": 1_600_000, "25Gbps": 25_000, "100 Mb/s": 100, "10Gbit/s": 10_000,
		"100000": 0, "1.600G": 0, "2,5G": 0, "G": 0, "-1G": 0, "4x100G": 0,
	} {
		if megabits, hasUnit := ports.Megabits(text); megabits != want || hasUnit != (want > 0) {
			t.Errorf("%s is %d, want %d", text, megabits, want)
		}
	}
}
