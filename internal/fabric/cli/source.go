package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/console"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/intent"
)

const (
	intentVariable = "UCENTRAL_INTENT"
	intentName     = "fabric.yaml"
)

// sourceFlags say which fabric is meant.
type sourceFlags struct {
	intent, inventory, topology string
	accept                      []string
	// ledgerDir is a folder of generated documents. Without an intent, the record of their addresses is there.
	ledgerDir string
}

func (f *sourceFlags) register(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&f.intent, "intent", "", "the fabric's intent `FILE` (default: the variable "+intentVariable+", then ./"+intentName+")")
	flags.StringVar(&f.inventory, "inventory", "", "`CSV` of switches, in place of the intent's: hostname,mac,role,rail,asn,loopback,vlan,gateway")
	flags.StringVar(&f.topology, "topology", "", "`CSV` of cables, in place of the intent's: device,port,peer,peer-port,speed,length")
}

// acceptFlag lets a command accept some risks of its own, beside the problems of a plan.
func (f *sourceFlags) acceptFlag(cmd *cobra.Command, risks string) {
	cmd.Flags().StringSliceVar(&f.accept, "accept", nil, "allow a `PROBLEM`: "+risks+"oversubscription or rail-pattern")
}

// readIntent returns the intent as the flags amend it. Where there is none, --inventory stands for one with no pieces.
func (a *app) readIntent() (*intent.Intent, error) {
	f := a.source
	named := cmp.Or(f.intent, os.Getenv(intentVariable))
	in, err := intent.Read(cmp.Or(named, intentName))
	problems, unreadable := errors.AsType[intent.Problems](err)
	absent := errors.Is(err, fs.ErrNotExist) && named == ""
	switch {
	case absent && f.inventory == "":
		return nil, console.Usagef("there is no %s here; name one with --intent, or give --inventory and --topology", intentName)
	case absent:
		in = intent.Default()
		in.LedgerDir = cmp.Or(f.ledgerDir, filepath.Dir(f.inventory))
	case unreadable:
		return nil, a.refuse(&fabric.Plan{Problems: problems}, "the intent has problems")
	case err != nil:
		return nil, err
	}
	in.Inventory, in.Topology = cmp.Or(f.inventory, in.Inventory), cmp.Or(f.topology, in.Topology)
	for _, kind := range f.accept {
		in.Options.Accept = append(in.Options.Accept, fabric.Kind(kind))
	}
	return in, a.reach.amend(in)
}

var errNoTopology = console.Usagef("--inventory needs --topology")

// open checks an intent. What is wrong with it is among the fabric's problems.
func open(in *intent.Intent) (*intent.Fabric, error) {
	if err := in.Options.Check(); err != nil {
		return nil, console.UsageError{Err: err}
	}
	if in.Topology == "" {
		return nil, errNoTopology
	}
	return in.Open()
}

// openSound returns the fabric, unless it has a problem.
func (a *app) openSound() (*intent.Fabric, error) {
	in, err := a.readIntent()
	if err != nil {
		return nil, err
	}
	f, err := open(in)
	if err == nil && len(f.Problems) > 0 {
		err = a.refuse(f.Plan, "the plan has problems")
	}
	if err == nil && in.File == "" && a.source.ledgerDir == "" && f.Ledger.Unsaved() {
		err = fmt.Errorf("the inventory has empty cells, and without a %s nothing says what they were given; write one beside %s", intentName, fabric.LedgerName)
	}
	return f, err
}

// readPlan returns the sheets, for a command that needs no document. A fabric can be looked at while its pieces or its shape are wrong.
func (a *app) readPlan() (*intent.Intent, *fabric.Plan, error) {
	in, plan, err := a.readSwitches()
	if err == nil && in.Topology == "" {
		err = errNoTopology
	}
	return in, plan, err
}

// readSwitches is readPlan for a command that can do without a topology.
func (a *app) readSwitches() (*intent.Intent, *fabric.Plan, error) {
	in, err := a.readIntent()
	if err != nil {
		return nil, nil, err
	}
	plan, err := in.ReadSheets()
	if err == nil && len(plan.Problems) > 0 {
		err = a.refuse(plan, "the sheets have problems")
	}
	return in, plan, err
}

// refuse shows a plan's problems, and returns the error that ends the command.
func (a *app) refuse(plan *fabric.Plan, reason string) error {
	a.showProblems(plan, "error")
	return console.ShownError{Reason: reason, Problems: plan.Problems}
}

func (a *app) showProblems(plan *fabric.Plan, label string) {
	for _, note := range plan.Notes {
		a.Warn("note: %s", note)
	}
	for _, problem := range plan.Problems {
		hint := ""
		if label == "error" && slices.Contains([]fabric.Kind{fabric.Oversubscription, fabric.RailPattern}, problem.Kind) {
			hint = fmt.Sprintf(" (--accept %s allows it, as does accept in the intent)", problem.Kind)
		}
		a.Warn("%s: %v%s", label, problem, hint)
	}
	if plan.Unlisted > 0 {
		a.Warn("%s: and %d more", label, plan.Unlisted)
	}
}
