package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/agent"
	"ucentral-agent/internal/configdb/redisdb"
	"ucentral-agent/internal/install"
)

func (a *app) packageCommand() *cobra.Command {
	step := func(use, short string, run func(ctx context.Context) error) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			redisdb.Silence()
			return run(cmd.Context())
		}}
	}
	return group("package", "Steps that the package's scripts and units run",
		step("register", "Add the FEATURE row, running and saved", func(ctx context.Context) error { return install.Register(ctx, a.host()) }),
		step("unregister", "Remove the FEATURE row, running and saved", func(ctx context.Context) error { return install.Unregister(ctx, a.host()) }),
		step("migrate", "Fit the agent's rows in config_db.json to a new image, before it loads them", a.migrate),
		step("accompany", "Run for as long as the daemon answers", a.accompany),
	)
}

func (a *app) migrate(ctx context.Context) error {
	if a.alive(ctx) == nil {
		return errors.New("the daemon is running, and follows the image by itself")
	}
	changes, err := install.Migrate(a.host(), agent.StoreOf(a.host()))
	if err == nil {
		a.say("%d rows of config_db.json changed to fit this image", len(changes))
	}
	return err
}

// accompany is the process of the ucentral container, by which SONiC judges the feature's health.
func (a *app) accompany(ctx context.Context) error {
	for {
		if err := a.alive(ctx); err != nil && ctx.Err() == nil {
			return err
		}
		if !pauseFor(ctx, aliveInterval) {
			return nil
		}
	}
}

func (a *app) recalculationCommand() *cobra.Command {
	return view(a, "recalculation", "Show what this version would calculate differently for the running document", "show/recalculation",
		func(r agent.Recalculation) {
			switch {
			case r.Refused != "":
				a.say("Version %s would refuse the running document, whose rows stay in force: %s", r.Running, r.Refused)
			case len(r.Changes) == 0:
				a.say("Version %s calculates nothing differently.", r.Running)
			default:
				a.say("Version %s calculates %d rows differently than %s did:", r.Running, len(r.Changes), r.CalculatedBy)
				a.edits(r.Changes)
				a.say("They change with the next push, or with `sudo ucentral-agent rollback 0`.")
			}
		})
}
