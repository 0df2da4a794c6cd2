package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/console"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/intent"
	"ucentral-agent/internal/fabric/transport"
	"ucentral-agent/internal/fabric/tree"
	"ucentral-agent/internal/jsondoc"
)

// The states of a switch in a diff.
const (
	stateSame    = "unchanged"
	stateChanged = "changed"
	stateNew     = "new"
	stateRemoved = "removed"
	stateRefused = "refused"
	stateUnseen  = "unseen"
)

// difference is what a push would do to one switch.
type difference struct {
	Switch string `json:"switch"`
	State  string `json:"state"`
	// Impact is absent where it cannot be told. Writes is known only of a switch that runs.
	Impact   configdb.Impact `json:"impact,omitempty"`
	Writes   *int            `json:"writes,omitempty"`
	Changes  []intent.Change `json:"changes,omitempty"`
	Problems []string        `json:"problems,omitempty"`
	Stages   []api.StageView `json:"stages,omitempty"`
}

func diffCommand(a *app) *cobra.Command {
	var against string
	var rows bool
	cmd := &cobra.Command{
		Use: "diff [--against DIR]", Short: "Show what a push would change on each switch, and what that does to traffic", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.source.ledgerDir = against
			f, err := a.openSound()
			if err != nil {
				return err
			}
			var differences []difference
			if against != "" {
				differences, err = againstFolder(f, against)
			} else {
				differences, err = a.againstRunning(cmd.Context(), f, rows)
			}
			if err != nil {
				return err
			}
			return a.showDifferences(differences)
		},
	}
	cmd.Flags().StringVar(&against, "against", "", "compare with the documents in `DIR`, which needs no network")
	cmd.Flags().BoolVar(&rows, "rows", false, "also show the rows of CONFIG_DB that would be written")
	cmd.MarkFlagsMutuallyExclusive("against", "rows")
	a.source.acceptFlag(cmd, "")
	return cmd
}

func againstFolder(f *intent.Fabric, dir string) ([]difference, error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var differences []difference
	for _, file := range files {
		if name, isDocument := strings.CutSuffix(file.Name(), ".json"); isDocument && f.Find(name) == nil {
			differences = append(differences, difference{Switch: name, State: stateRemoved})
		}
	}
	impacts := map[string]configdb.Impact{} // many switches have the same changes
	for _, s := range f.Switches {
		d := difference{Switch: s.Name, State: stateSame}
		before, err := intent.Folder(dir).Document(s)
		after := f.Document(s)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			d.State = stateNew
		case err != nil:
			return nil, err
		case document.Hash(tree.Compact(before)) != document.Hash(tree.Compact(after)):
			d.State, d.Changes = stateChanged, intent.Changes(before, after)
			key := fmt.Sprintf("%s %#v", s.Role, d.Changes)
			if _, known := impacts[key]; !known || len(d.Changes) == 0 {
				impacts[key] = intent.Impact(before, after)
			}
			d.Impact = impacts[key]
		}
		differences = append(differences, d)
	}
	return differences, nil
}

func (a *app) againstRunning(ctx context.Context, f *intent.Fabric, rows bool) ([]difference, error) {
	way, err := a.connect(f.Intent, f.Switches)
	if err != nil {
		return nil, err
	}
	differences := make([]difference, len(f.Switches))
	transport.Each(f.Switches, func(i int, s *fabric.Device) {
		d, err := askSwitch(ctx, way, s, f.Document(s))
		if err != nil {
			d = difference{State: stateUnseen, Problems: []string{err.Error()}}
		}
		if !rows {
			d.Stages = nil
		}
		d.Switch = s.Name
		differences[i] = d
	})
	return differences, nil
}

// askSwitch has a switch plan its document.
func askSwitch(ctx context.Context, way transport.Transport, s *fabric.Device, wanted tree.Object) (difference, error) {
	var plan api.PlanView
	if err := way.Call(ctx, s, "plan", api.Order{Document: string(tree.Compact(wanted))}, &plan); err != nil {
		return difference{}, err
	}
	if !plan.Refused && !plan.Changed && len(plan.Stages) == 0 {
		return difference{State: stateSame}, nil
	}
	d := difference{State: stateChanged, Impact: cmp.Or(plan.Impact, configdb.Hitless), Writes: &plan.Writes, Stages: plan.Stages}
	if plan.Refused {
		d = difference{State: stateRefused}
	}
	for _, problem := range plan.Problems {
		if problem.Severity != jsondoc.Pending {
			d.Problems = append(d.Problems, fmt.Sprintf("%s: %s", strings.Replace(string(problem.Severity), string(jsondoc.Invalid), "error", 1), problem))
		}
	}
	var survey api.Survey
	if err := way.Call(ctx, s, "survey", api.Order{}, &survey); err != nil || survey.Status.DocumentHash == "" {
		d.State = map[bool]string{true: stateRefused, false: stateNew}[plan.Refused]
		return d, err
	}
	var text json.RawMessage
	if err := way.Call(ctx, s, "show/document", api.Order{}, &text); err != nil {
		return d, err
	}
	running, err := tree.Parse(text)
	d.Changes = intent.Changes(running, intent.Redacted(wanted))
	for _, stage := range plan.Stages {
		for _, group := range stage.Authenticates {
			d.Changes = append(d.Changes, intent.Change{Path: "fabric.bgp.peer-groups[" + group + "]", Old: "one secret", New: "another"})
		}
	}
	return d, err
}

func (a *app) showDifferences(all []difference) error {
	result := struct {
		States   map[string]int `json:"states"`
		Switches []difference   `json:"switches"`
	}{map[string]int{}, all}
	// Switches to which the same happens are shown together.
	var kinds []difference
	switchesOf := map[string][]string{}
	keyOf := func(d difference) string {
		d.Switch = ""
		text, _ := json.Marshal(d) // it holds only text and numbers
		return string(text)
	}
	for _, d := range all {
		result.States[d.State]++
		key := keyOf(d)
		if switchesOf[key] == nil && d.State != stateSame {
			kinds = append(kinds, d)
		}
		switchesOf[key] = append(switchesOf[key], d.Switch)
	}
	differing := len(all) - result.States[stateSame]
	return console.FailIf(differing > 0, fmt.Sprintf("%d of %d switches differ from the intent, or cannot be seen", differing, len(all)), a.Emit(result, func() {
		for _, d := range kinds {
			a.showDifference(switchesOf[keyOf(d)], d)
		}
		a.Say("Switches: %s", counts(result.States, stateChanged, stateNew, stateRemoved, stateRefused, stateUnseen, stateSame))
	}))
}

func (a *app) showDifference(switches []string, d difference) {
	heading := configdb.Brief(switches) + ": " + d.State
	if d.Writes != nil {
		heading += ", " + fabric.Plural(*d.Writes, "row")
	}
	if d.Impact != "" {
		heading += ", " + string(d.Impact)
	} else if d.State == stateChanged {
		heading += ", with an impact that only the switch can tell"
	}
	a.Say("%s", heading)
	var lines []string
	for _, change := range d.Changes {
		lines = append(lines, change.String())
	}
	a.list("  ", lines)
	for _, stage := range d.Stages {
		a.Edits(stage.Changes)
	}
	a.list("  ", d.Problems)
}

// counts lists the kinds that occur, in an order.
func counts[K ~string](of map[K]int, order ...K) string {
	var parts []string
	for _, kind := range order {
		if of[kind] > 0 {
			parts = append(parts, fmt.Sprint(of[kind], " ", kind))
		}
	}
	return strings.Join(parts, ", ")
}
