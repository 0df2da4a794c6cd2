package cli

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/console"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/intent"
	"ucentral-agent/internal/fabric/rollout"
	"ucentral-agent/internal/fabric/transport"
)

// rolloutFlags are those that all rollouts share.
type rolloutFlags struct {
	rollout.Options
	canary     string
	only, skip []string
	// risks are those that this command can accept.
	risks []rollout.Risk
}

func (a *app) rolloutFlags(cmd *cobra.Command, risks ...rollout.Risk) *rolloutFlags {
	f := &rolloutFlags{risks: risks}
	flags := cmd.Flags()
	flags.StringVar(&f.canary, "canary", "", "the `SWITCH` that goes first (default: the first leaf that changes)")
	flags.IntVar(&f.Wave, "wave", 16, "the most switches to change at once")
	flags.StringSliceVar(&f.only, "only", nil, "change only these `SWITCHES`: names, globs or roles")
	flags.StringSliceVar(&f.skip, "skip", nil, "neither change nor ask these `SWITCHES`, such as one that is out of order")
	flags.DurationVar(&f.Settle, "settle", 10*time.Second, "the `TIME` after each wave in which its faults can show")
	flags.DurationVar(&f.Patience, "patience", time.Minute, "the further `TIME` that a wave has to prove itself")
	var named string
	for _, risk := range risks {
		named += string(risk) + ", "
	}
	a.source.acceptFlag(cmd, named)
	cmd.PreRunE = func(*cobra.Command, []string) error { return f.check(&a.source) }
	return f
}

// check also takes the rollout's risks from among the plan's problems.
func (f *rolloutFlags) check(source *sourceFlags) error {
	var ofPlan []string
	for _, word := range source.accept {
		switch kind := fabric.Kind(word); {
		case slices.Contains(f.risks, rollout.Risk(word)):
			f.Accept = append(f.Accept, rollout.Risk(word))
		case kind == fabric.Oversubscription || kind == fabric.RailPattern:
			ofPlan = append(ofPlan, word)
		default:
			return console.Usagef("%q cannot be accepted: only %s, %s and %s can", word, f.risks, fabric.Oversubscription, fabric.RailPattern)
		}
	}
	source.accept = ofPlan
	switch {
	case f.Wave < 1 || f.Wave > rollout.MaxWave:
		return console.Usagef("a wave of %d: expected 1 to %d switches", f.Wave, rollout.MaxWave)
	case f.Settle < 0 || f.Patience < time.Second:
		return console.Usagef("--settle cannot be negative, and --patience must be at least 1s")
	}
	return nil
}

// selectSwitches returns those that some names, globs or roles stand for.
func selectSwitches(plan *fabric.Plan, words []string) (map[*fabric.Device]bool, error) {
	selected := map[*fabric.Device]bool{}
	for _, word := range words {
		named, found := plan.Find(word), false
		role, _ := fabric.ParseRole(word) // without one, it is no role's name
		for _, s := range plan.Switches {
			fits, _ := path.Match(strings.ToLower(word), strings.ToLower(s.Name))
			if s == named || named == nil && (fits || s.Role == role) {
				selected[s], found = true, true
			}
		}
		if !found {
			return nil, console.Usagef("%.80q is no switch or role of the inventory", word)
		}
	}
	return selected, nil
}

// start prepares a run. It sends nothing.
func (a *app) start(f *rolloutFlags, in *intent.Intent, plan *fabric.Plan) (*rollout.Run, transport.Transport, error) {
	only, err := selectSwitches(plan, f.only)
	if err != nil {
		return nil, nil, err
	}
	skipped, err := selectSwitches(plan, f.skip)
	if err != nil {
		return nil, nil, err
	}
	f.Switches = slices.DeleteFunc(slices.Clone(plan.Switches), func(s *fabric.Device) bool { return skipped[s] })
	f.Targets = slices.DeleteFunc(slices.Clone(f.Switches), func(s *fabric.Device) bool { return len(only) > 0 && !only[s] })
	f.Canary = plan.Find(f.canary)
	switch {
	case len(f.Targets) == 0:
		return nil, nil, console.Usagef("--only and --skip leave no switch")
	case f.canary != "" && !slices.Contains(f.Targets, f.Canary):
		return nil, nil, console.Usagef("the canary %.80q is not in the inventory, or is left out", f.canary)
	}
	started := time.Now()
	f.Progress = func(text string) { a.Warn("[%5.1f s] %s", time.Since(started).Seconds(), text) }
	way, err := a.connect(in, f.Switches)
	return rollout.New(plan, way, f.Options), way, err
}

// showReport ends a rollout with what happened to each switch.
func (a *app) showReport(report rollout.Report) error {
	return console.FailIf(report.Stopped != "", report.Stopped, a.Emit(report, func() {
		var rows [][]any
		quiet := len(report.Switches) > maxLines
		for _, r := range report.Switches {
			untouched := !r.Changed && (r.Taken() || r.Outcome == rollout.Unchanged)
			if quiet && (untouched || r.Outcome == rollout.NotSent) {
				continue
			}
			wave := fmt.Sprint(r.Wave)
			if r.Wave == 0 {
				wave = "canary"
			}
			if !r.InWave {
				wave = ""
			}
			further := slices.DeleteFunc(slices.Clone(r.Rejected), func(reason string) bool { return strings.Contains(r.Text, reason) })
			rows = append(rows, []any{r.Switch, wave, r.Outcome, strings.Join(append([]string{r.Text}, further...), "; ")})
		}
		a.Table("SWITCH WAVE OUTCOME DETAIL", rows)
		a.Say("\nSwitches: %s", counts(report.Outcomes, transport.Applied, transport.Partial, rollout.Returned, rollout.Upgraded, rollout.Unchanged,
			rollout.Undone, transport.Refused, transport.Failed, transport.Unanswered, rollout.NotSent))
		if report.Stopped != "" {
			a.Say("%s", strings.ToUpper(report.Stopped[:1])+report.Stopped[1:]+".")
			a.list("  ", report.Problems)
		}
	}))
}

func rollbackCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "rollback", Short: "Return the fabric to what ran before the last push, wave by wave", Args: cobra.NoArgs}
	flags := a.rolloutFlags(cmd, rollout.RouteLoss, rollout.Lossy)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		in, plan, err := a.readSwitches()
		if err != nil {
			return err
		}
		run, _, err := a.start(flags, in, plan)
		if err != nil {
			return err
		}
		return a.showReport(run.Rollback(cmd.Context()))
	}
	return cmd
}

func upgradeCommand(a *app) *cobra.Command {
	var upgrade rollout.Upgrade
	cmd := &cobra.Command{Use: "upgrade URL --version VERSION", Short: "Drain, install a SONiC image, verify and undrain, wave by wave", Args: cobra.ExactArgs(1)}
	flags := a.rolloutFlags(cmd, rollout.Outage)
	cmd.Flags().StringVar(&upgrade.Version, "version", "", "the image's build_version, as `show version` gives it after SONiC.")
	cmd.Flags().StringVar(&upgrade.Digest, "sha256", "", "the image's `DIGEST`, which plain http needs")
	cmd.Flags().DurationVar(&upgrade.InstallTime, "install-time", 30*time.Minute, "the `TIME` that a switch has to download the image, install it and boot")
	// A switch takes minutes to bring its ports and sessions up after a boot.
	flags.Patience = 10 * time.Minute
	cmd.Flags().Lookup("patience").DefValue = flags.Patience.String()
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in, plan, err := a.readPlan()
		if err != nil {
			return err
		}
		upgrade.URL = args[0]
		upgrade.Version = strings.TrimPrefix(strings.TrimPrefix(upgrade.Version, "SONiC."), "SONiC-OS-")
		upgrade.Run, _, err = a.start(flags, in, plan)
		if err != nil {
			return err
		}
		return a.showReport(upgrade.Go(cmd.Context()))
	}
	return require(cmd, "version")
}
