package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"ucentral-agent/configdb/redisdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/install"
	"ucentral-agent/internal/store"
)

func packageCommand(a *app) *cobra.Command {
	step := func(use, short string, run func(context.Context, *app) error) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			redisdb.Silence()
			return run(cmd.Context(), a)
		}}
	}
	return group("package", "Steps that the package's scripts and units run",
		step("register", "Add the FEATURE row, running and saved", func(ctx context.Context, a *app) error { return install.Register(ctx, a.host()) }),
		step("unregister", "Remove the FEATURE row, running and saved", func(ctx context.Context, a *app) error { return install.Unregister(ctx, a.host()) }),
		step("migrate", "Fit the agent's rows in config_db.json to a new image, before it loads them", migrate),
		step("accompany", "Run for as long as the daemon answers", accompany),
	)
}

func migrate(ctx context.Context, a *app) error {
	if a.alive(ctx) == nil {
		return errors.New("the daemon is running, and follows the image by itself")
	}
	changes, err := install.Migrate(a.host(), store.Of(a.host()))
	if err == nil {
		a.Say("%d rows of config_db.json changed to fit this image", len(changes))
	}
	return err
}

// accompany is the process of the ucentral container, by which SONiC judges the feature's health.
func accompany(ctx context.Context, a *app) error {
	for {
		if err := a.alive(ctx); err != nil && ctx.Err() == nil {
			return err
		}
		if !pauseFor(ctx, aliveInterval) {
			return nil
		}
	}
}

func recalculationCommand(a *app) *cobra.Command {
	return view(a, "recalculation", "Show what this version would calculate differently for the running document", "show/recalculation", showRecalculation)
}

func showRecalculation(out *printer, r api.Recalculation) {
	switch {
	case r.Refused != "":
		out.Say("Version %s would refuse the running document, whose rows stay in force: %s", r.Running, r.Refused)
	case len(r.Changes) == 0:
		out.Say("Version %s calculates nothing differently.", r.Running)
	default:
		out.Say("Version %s calculates %d rows differently than %s did:", r.Running, len(r.Changes), r.CalculatedBy)
		out.Edits(r.Changes)
		out.Say("They change with the next push, or with `sudo ucentral-agent rollback 0`.")
	}
}
