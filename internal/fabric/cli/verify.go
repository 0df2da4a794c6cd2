package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/console"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/inspect"
	"ucentral-agent/internal/fabric/tree"
)

// verification is the result of verify. It lists only the cables that are not correct.
type verification struct {
	Correct  int             `json:"correct"`
	Wrong    int             `json:"wrong"`
	Unknown  int             `json:"unknown"`
	Cables   []inspect.Cable `json:"cables"`
	Switches []doubt         `json:"switches"`
}

// doubt is a switch that cannot be seen, or may not be the one that its row means.
type doubt struct {
	Switch string `json:"switch"`
	Text   string `json:"text"`
}

func verifyCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "verify", Short: "Check every cable by LLDP; the switches need no document yet", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			plan, way, err := a.reachPlan()
			if err != nil {
				return err
			}
			seen := inspect.NewSeen()
			seen.Refresh(cmd.Context(), way, plan.Switches)
			v := verify(plan, seen)
			return console.FailIf(len(v.Cables)+len(v.Switches) > 0, "not every cable is known to be correct", a.Emit(v, func() { a.showVerification(v) }))
		},
	}
}

func verify(plan *fabric.Plan, seen *inspect.Seen) verification {
	v := verification{Cables: []inspect.Cable{}, Switches: []doubt{}}
	for _, cable := range seen.Cables(plan) {
		switch cable.State {
		case inspect.Correct:
			v.Correct++
			continue
		case inspect.Wrong:
			v.Wrong++
		default:
			v.Unknown++
		}
		v.Cables = append(v.Cables, cable)
	}
	var answered []*fabric.Device
	for _, s := range plan.Switches {
		if err := seen.Silent[s]; err != nil {
			v.Switches = append(v.Switches, doubt{s.Name, "it cannot be seen: " + err.Error()})
		} else {
			answered = append(answered, s)
		}
	}
	doubts := seen.Doubts(plan, answered)
	for _, s := range answered {
		if doubts[s] != "" {
			v.Switches = append(v.Switches, doubt{s.Name, doubts[s]})
		}
	}
	return v
}

func (a *app) showVerification(v verification) {
	var switches, cables []string
	for _, d := range v.Switches {
		switches = append(switches, d.Switch+": "+d.Text)
	}
	for _, state := range []string{inspect.Wrong, inspect.Unknown} {
		for _, c := range v.Cables {
			if c.State == inspect.Wrong && state == c.State {
				cables = append(cables, "wrong: "+c.Text)
			} else if state == c.State {
				cables = append(cables, fmt.Sprintf("unknown: %s %s to %s %s: %s", c.Switch, c.Port, c.Peer, c.PeerPort, c.Text))
			}
		}
	}
	a.list("", switches)
	a.list("", cables)
	a.Say("Cables: %d correct, %d wrong, %d unknown", v.Correct, v.Wrong, v.Unknown)
}

func auditCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "audit", Short: "Compare what runs with the intent, and the two ends of each link with each other", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			f, err := a.openSound()
			if err != nil {
				return err
			}
			way, err := a.connect(f.Intent, f.Switches)
			if err != nil {
				return err
			}
			seen := inspect.NewSeen()
			seen.Refresh(cmd.Context(), way, f.Switches)
			result := struct {
				Problems []inspect.Problem `json:"problems"`
			}{seen.Audit(f.Plan, func(s *fabric.Device) string { return document.Hash(tree.Compact(f.Document(s))) })}
			count := fabric.Plural(len(result.Problems), "problem")
			return console.FailIf(len(result.Problems) > 0, "the audit found "+count, a.Emit(result, func() {
				var lines []string
				for _, p := range result.Problems {
					lines = append(lines, fmt.Sprintf("%s: %s: %s", p.Switch, p.Code, p.Text))
				}
				a.list("", lines)
				a.Say("%s and %s audited: %s.", fabric.Plural(len(f.Switches), "switch"), fabric.Plural(len(f.Cables), "cable"), count)
			}))
		},
	}
	a.source.acceptFlag(cmd, "")
	return cmd
}
