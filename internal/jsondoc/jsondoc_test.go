package jsondoc

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestParseNamesTheCause(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for text, want := range map[string]string{
		"{\n\"a\": 1,\n\"a\": 2}":           `line 3: the key "a" is given twice`,
		"{\n\"a\": [1,\n2,]}":               "line 3: invalid character ']'",
		`{"a": 1} {}`:                       "text follows the end",
		`{"a": `:                            "ends before the document does",
		"":                                  "ends before the document does",
		nested(MaxDepth + 1):                "nested deeper than the limit of 64",
		nested(MaxDepth):                    "",
		strings.Repeat(" ", MaxBytes) + "1": "larger than the limit",
		"[" + strings.Repeat("0,", MaxValues) + "0]": "more than the limit",
	} {
		if _, err := Parse([]byte(text), &Report{}); (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%.30q: got %v, want %q", text, err, want)
		}
	}
}

func TestNumbersAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]int64{`9100`: 9100, `"9100"`: 9100, `9100.0`: 9100, `" 9100 "`: 9100, `9.100`: -1, `"9.000"`: -1, `"9,100"`: -1, `true`: -1, `9217`: -1} {
		report := &Report{}
		value, _ := Parse([]byte(text), report)
		if got := value.Int(1, 9216, -1); got != want || report.Has(Invalid) != (want == -1) {
			t.Errorf("%s: got %d, %v", text, got, report.Problems)
		}
	}
}

func TestReportIsBounded(t *testing.T) {
	report := &Report{}
	list, _ := Parse([]byte("["+strings.Repeat("1,", 2*maxProblems)+"1]"), report)
	for _, item := range list.Items() {
		item.Bool(false)
	}
	if last := report.Problems[len(report.Problems)-1]; len(report.Problems) != maxProblems+1 || !strings.Contains(last.Reason, "there are more") {
		t.Errorf("%d problems, the last %v", len(report.Problems), last)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"a": [1, {"b": null}], "c": "é"}`)
	f.Fuzz(func(t *testing.T, text string) {
		value, err := Parse([]byte(text), &Report{})
		if err != nil {
			return
		}
		if _, err := json.Marshal(value.Plain()); err != nil || !json.Valid([]byte(strings.TrimSpace(text))) {
			t.Errorf("accepted %q, which is not JSON: %v", text, err)
		}
	})
}
