package collective

import (
	"encoding/xml"
	"strings"
	"testing"
)

func TestTheModelOfTheLab(t *testing.T) {
	dir := t.TempDir()
	if err := LabSize.WriteSheets(dir); err != nil {
		t.Fatal(err)
	}
	plan, err := ReadPlan(dir)
	if err != nil {
		t.Fatal(err)
	}
	options := DefaultOptions()
	options.Modes = []string{ECMP, Pinned, Placed}
	report, err := Model(plan, options)
	if err != nil {
		t.Fatal(err)
	}
	for _, pattern := range options.Patterns {
		if ecmp, placed := report.find(pattern, ECMP, false), report.find(pattern, Placed, false); ecmp.Utilisation > 0.9 || placed.Utilisation != 1 {
			t.Errorf("%+v, and %+v", ecmp, placed)
		}
		if static, placed := report.find(pattern, Pinned, true), report.find(pattern, Placed, true); placed.Utilisation < static.Utilisation-0.01 {
			t.Errorf("with a link down, placing does harm: %+v, and %+v", static, placed)
		}
	}
	// Eight flows have seven links, so two share one: half the speed, where seven eighths would be ideal.
	if run := report.find(Ring, Pinned, true); run.Utilisation != rounded(0.5/(7.0/8)) {
		t.Errorf("%+v", run)
	}
	var chart struct {
		Text []string `xml:"text"`
	}
	if err := xml.Unmarshal(report.SVG(), &chart); err != nil || !strings.HasPrefix(chart.Text[len(chart.Text)-1], "A model") {
		t.Errorf("the chart does not say that it is a model's: %v", err)
	}
}

func TestATreeReachesEveryRank(t *testing.T) {
	for n := 2; n < 70; n++ {
		children := map[int]int{}
		for rank := 1; rank < n; rank++ {
			children[parent(rank, n)]++
			at := rank
			for steps := 0; at != 0 && steps < 8; steps++ {
				at = parent(at, n)
			}
			if at != 0 || children[parent(rank, n)] > 2 || parent(rank, n)%2 == 1 {
				t.Fatalf("rank %d of %d has the parent %d", rank, n, parent(rank, n))
			}
		}
	}
}
