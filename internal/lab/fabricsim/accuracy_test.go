package fabricsim

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"

	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/diagnosis"
)

// The diagnosis was tuned on the default seeds. They guard it against getting worse, and only others measure it.
var (
	firstSeed = flag.Uint64("first-seed", 0, "the seed of the first incident, and of the first healthy run")
	seeds     = flag.Uint64("seeds", 500, "the number of incidents; there are half as many healthy runs")
	age       = flag.Duration("age", 0, "how old each incident is; 15 to 45 s if zero")
	gpus      = flag.Int("gpus", 0, "use one fabric of this many GPUs, with 8 rails and switches of 64 ports")
	pods      = flag.Int("pods", 1, "with -gpus, the number of pods; more than one makes three tiers")
	showPorts = flag.Bool("ports", false, "log the samples of the ports that a miss is about")
)

var settings = []Setting{Single, TwoAtOnce, Noisy, WithSilent}

// smallPlans differ in rails, in leaves for each rail, and in the links between a leaf and a spine.
func smallPlans(t testing.TB) (plans []*fabric.Plan) {
	for _, size := range [][3]int{{32, 2, 16}, {32, 4, 8}, {36, 2, 12}, {24, 1, 16}, {64, 2, 16}} {
		plans = append(plans, design(t, size[0], size[1], size[2]))
	}
	return plans
}

func measuredPlans(t testing.TB) []*fabric.Plan {
	if *gpus == 0 {
		return smallPlans(t)
	}
	plan, err := DesignPods(*gpus, 8, 64, *pods)
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("%d switches, %d cables", len(plan.Switches), len(plan.Cables))
	return []*fabric.Plan{plan}
}

func design(t testing.TB, gpus, rails, radix int) *fabric.Plan {
	t.Helper()
	plan, err := Design(gpus, rails, radix)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func diagnose(t *testing.T, plans []*fabric.Plan, setting Setting, seed uint64) (Trial, []diagnosis.Cause) {
	t.Helper()
	trial, err := Draw(plans, setting, seed, *age)
	if err != nil {
		t.Fatal(err)
	}
	picture := &diagnosis.Picture{Time: trial.Time, Samples: trial.Samples, Unseen: trial.Unseen}
	return trial, diagnosis.Diagnose(trial.Plan, picture, nil).Causes
}

func TestAccuracyOnIncidents(t *testing.T) {
	plans, scores := measuredPlans(t), scoreboard{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		setting := settings[seed/uint64(len(Kinds))%uint64(len(settings))]
		trial, causes := diagnose(t, plans, setting, seed)
		right := len(causes) > 0 && slices.ContainsFunc(trial.Truths, func(truth Truth) bool {
			return truth.Is(string(causes[0].Code), causes[0].Switch, causes[0].Port)
		})
		scores.add(trial.Truths[0].Kind, setting, right)
		if !right {
			t.Logf("seed %d, %s: %s", seed, setting, describe(trial, causes))
		}
	}
	t.Logf("first cause right, seeds %d to %d:\n%s", *firstSeed, *firstSeed+*seeds-1, scores)
	if all := scores[cell{}]; 100*all.right < 95*all.runs {
		t.Errorf("the first cause is right in %s incidents, want 95%%", all)
	}
}

func TestAccuracyOnHealthyFabrics(t *testing.T) {
	plans, runs, blamed := measuredPlans(t), *seeds/2, uint64(0)
	for seed := *firstSeed; seed < *firstSeed+runs; seed++ {
		setting := []Setting{Healthy, HealthyNoisy}[seed%2]
		trial, causes := diagnose(t, plans, setting, seed)
		if len(causes) > 0 {
			blamed++
			t.Logf("seed %d, %s: %s", seed, setting, describe(trial, causes))
		}
	}
	t.Logf("%d of %d healthy runs got a cause", blamed, runs)
	if 100*blamed > runs {
		t.Error("want at most 1%")
	}
}

func describe(trial Trial, causes []diagnosis.Cause) string {
	text := fmt.Sprintf("watchdog %q, %s old, %d unseen", trial.Watchdog, trial.Age, len(trial.Unseen))
	for _, truth := range trial.Truths {
		text += fmt.Sprintf("\n  truth %s: %s", truth.Kind, truth.Story)
		for _, place := range truth.Places[:min(2, len(truth.Places))] {
			text += describePort(trial, place)
		}
	}
	for _, cause := range causes[:min(3, len(causes))] {
		text += fmt.Sprintf("\n  found %s at %s %s", cause.Code, cause.Switch, cause.Port)
		text += describePort(trial, Place{cause.Switch, cause.Port})
	}
	return text
}

func describePort(trial Trial, place Place) string {
	port := portOf(trial.Plan, trial.Outcome, place)
	if port == nil || !*showPorts {
		return ""
	}
	return fmt.Sprintf("\n    %s %s", place.Switch, asJSON(port))
}

// cell is a kind in a setting. A part that is empty stands for all.
type cell struct {
	kind    Kind
	setting Setting
}

type score struct{ right, runs int }

func (s score) String() string {
	if s.runs == 0 {
		return "-"
	}
	return fmt.Sprintf("%d/%d", s.right, s.runs)
}

type scoreboard map[cell]score

func (b scoreboard) add(kind Kind, setting Setting, right bool) {
	for _, c := range []cell{{kind, setting}, {kind: kind}, {setting: setting}, {}} {
		s := b[c]
		s.runs++
		if right {
			s.right++
		}
		b[c] = s
	}
}

func (b scoreboard) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, setting := range settings {
		fmt.Fprintf(table, "\t%s", setting)
	}
	fmt.Fprintln(table, "\tall")
	for _, kind := range slices.Concat(Kinds, []Kind{UnseenSwitch, ""}) {
		fmt.Fprint(table, kind)
		for _, setting := range settings {
			fmt.Fprintf(table, "\t%s", b[cell{kind, setting}])
		}
		fmt.Fprintf(table, "\t%s\n", b[cell{kind: kind}])
	}
	table.Flush()
	return text.String()
}
