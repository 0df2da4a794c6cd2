package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/console"
	"ucentral-agent/internal/settings"
	"ucentral-agent/internal/sonic"
)

func configCommand(a *app) *cobra.Command {
	return group("config", "Read or change the agent's own settings", &cobra.Command{
		Use: "get [NAME]", Short: "Show one setting, or all of them with their defaults", Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			return getSetting(a, strings.ToLower(strings.Join(args, "")))
		},
	}, &cobra.Command{
		Use: "set NAME VALUE", Short: "Change a setting, and restart the daemon if it runs", Args: cobra.ExactArgs(2),
		Long: "Change a setting in /etc/ucentral/agent.yaml, and restart the daemon if it runs.\n" +
			"Commas separate the items of a list. The empty value brings back the default.",
		RunE: func(cmd *cobra.Command, args []string) error {
			return setSetting(cmd.Context(), a, settings.Setting{Name: strings.ToLower(args[0]), Value: strings.TrimSpace(args[1])})
		},
	})
}

func getSetting(a *app, name string) error {
	loaded, err := settings.Load(a.host())
	if err != nil {
		return err
	}
	node, err := loaded.Lookup(name)
	if err != nil {
		return console.UsageError{Err: err}
	}
	var value any
	if err := node.Decode(&value); err != nil {
		return err
	}
	return emit(a, value, func(*printer, any) {
		text := []byte(node.Value)
		if node.Kind != yaml.ScalarNode {
			text, _ = yaml.Marshal(node) // it was YAML a moment ago
		}
		a.Say("%s", strings.TrimSpace(string(text)))
	})
}

func setSetting(ctx context.Context, a *app, setting settings.Setting) error {
	changed, err := settings.Save(a.host(), setting)
	if err != nil {
		return err
	}
	text := setting.Name + " is unchanged"
	if changed {
		text = setting.Name + " is saved"
	}
	if changed && a.alive(ctx) == nil {
		if _, err := a.host().Run(ctx, "systemctl", "try-restart", sonic.Unit); err != nil {
			fmt.Fprintln(a.Err, console.Printable("warning: restart the daemon for this to take effect; "+err.Error()))
		} else {
			text += ", and the daemon restarted"
		}
	}
	return emit(a, api.Done{Text: text}, showDone)
}
