package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/console"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/intent"
	"ucentral-agent/internal/fabric/rollout"
	"ucentral-agent/internal/fabric/transport"
	"ucentral-agent/internal/fabric/tree"
)

var pushRisks = []rollout.Risk{rollout.RouteLoss, rollout.Lossy, rollout.Unidentified}

func pushCommand(a *app) *cobra.Command {
	var retry bool
	cmd := &cobra.Command{
		Use: "push [DIR]", Args: cobra.MaximumNArgs(1),
		Short: "Send the intent's documents, or those in DIR: a canary, then waves that must prove themselves or be undone",
	}
	flags := a.rolloutFlags(cmd, pushRisks...)
	cmd.Flags().BoolVar(&retry, "retry", false, "send a document to a switch that has rolled it back before")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		prepare := a.fromIntent
		if len(args) > 0 {
			prepare = func() (*intent.Intent, *fabric.Plan, *rollout.Push, error) {
				return a.fromFolder(intent.Folder(args[0]))
			}
		}
		in, plan, push, err := prepare()
		if err != nil {
			return err
		}
		push.Retry = retry
		push.Run, _, err = a.start(flags, in, plan)
		if err != nil {
			return err
		}
		return a.showReport(push.Go(cmd.Context()))
	}
	return cmd
}

func (a *app) fromIntent() (*intent.Intent, *fabric.Plan, *rollout.Push, error) {
	f, err := a.openSound()
	if err != nil {
		return nil, nil, nil, err
	}
	documents := func(s *fabric.Device) (tree.Object, error) { return f.Document(s), nil }
	return f.Intent, f.Plan, &rollout.Push{Documents: documents, Ready: f.Ledger.Save}, nil
}

func (a *app) fromFolder(dir intent.Folder) (*intent.Intent, *fabric.Plan, *rollout.Push, error) {
	in, plan, err := a.readSwitches()
	if err == nil && in.Topology == "" {
		plan, err = dir.Plan(in.Inventory)
	}
	if err == nil && len(plan.Problems) > 0 {
		err = a.refuse(plan, "the documents do not agree on the cables")
	}
	return in, plan, &rollout.Push{Documents: dir.Document}, err
}

func replaceCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "replace SWITCH [MAC]", Args: cobra.RangeArgs(1, 2),
		Short: "Give a switch's role to the new one that has its cables, and write that one's MAC into the inventory",
	}
	flags := a.rolloutFlags(cmd, pushRisks...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in, plan, push, err := a.fromIntent()
		if err != nil {
			return err
		}
		s := plan.Find(args[0])
		if s == nil || s.Role == fabric.Server {
			return console.Usagef("%.80q is no switch of the inventory", args[0])
		}
		old := *s
		if len(args) > 1 {
			if err := giveMAC(plan, s, args[1]); err != nil {
				return err
			}
		}
		flags.only = []string{s.Name}
		var way transport.Transport
		push.Run, way, err = a.start(flags, in, plan)
		if err != nil {
			return err
		}
		if old.Serial() != s.Serial() {
			if err := prepareReplacement(cmd.Context(), way, push, in, &old, s); err != nil {
				return err
			}
		}
		report := push.Go(cmd.Context())
		if report.Stopped == "" && old.Serial() != s.Serial() {
			err = fabric.ReplaceMAC(in.Inventory, &old, s.MAC, true)
			flags.Progress(fmt.Sprintf("%s now gives %s the MAC %s", in.Inventory, s.Name, s.MAC))
		}
		return errors.Join(a.showReport(report), err)
	}
	return cmd
}

func giveMAC(plan *fabric.Plan, s *fabric.Device, text string) error {
	mac, err := fabric.ParseMAC(text)
	if err != nil {
		return console.Usagef("MAC %.80q: %w", text, err)
	}
	if i := slices.IndexFunc(plan.Switches, func(other *fabric.Device) bool { return other != s && slices.Equal(other.MAC, mac) }); i >= 0 {
		return fmt.Errorf("%s is the MAC of %s", mac, plan.Switches[i].Name)
	}
	s.MAC = mac
	return nil
}

// prepareReplacement refuses while the old switch still routes, since two would then have one address, or if the inventory could not be rewritten.
func prepareReplacement(ctx context.Context, way transport.Transport, push *rollout.Push, in *intent.Intent, old, s *fabric.Device) error {
	ctx, cancel := context.WithTimeout(ctx, push.Patience)
	defer cancel()
	var survey api.Survey
	_ = way.Call(ctx, old, "survey", api.Order{}, &survey) // it is meant to be gone
	if survey.MAC == old.MAC.String() && slices.ContainsFunc(survey.Sessions, func(session api.SessionSurvey) bool { return session.Up }) {
		return fmt.Errorf("the old %s, with the MAC %s, still has BGP sessions; move its cables to the new one first", s.Name, old.MAC)
	}
	return fabric.ReplaceMAC(in.Inventory, old, s.MAC, false)
}
