package cli

import (
	"bytes"
	"errors"

	"github.com/spf13/cobra"

	"ucentral-agent/agent"
	"ucentral-agent/internal/atomicfile"
	"ucentral-agent/internal/console"
	"ucentral-agent/internal/redact"
)

func renderCommand(a *app) *cobra.Command {
	var files switchFiles
	var out string
	cmd := &cobra.Command{
		Use: "render DOC --config-db FILE", Short: "Print the config_db.json that a document would make, with no daemon and no Redis",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			text, err := a.readDocument(args[0])
			if err != nil {
				return err
			}
			current, image, err := files.read(cmd.Context(), a.host())
			if err != nil {
				return err
			}
			target, problems, err := agent.Render([]byte(text), current, image)
			a.problems(problems)
			if errors.Is(err, agent.ErrRefused) {
				return console.ShownError{Reason: refusalOf(problems), Problems: problems}
			}
			if err != nil {
				return err
			}
			return writeRendered(a, target.JSON(), out)
		},
	}
	files.register(cmd)
	cmd.Flags().StringVar(&out, "out", "", "write the result, with its secrets, to a `FILE` that only you can read")
	_ = cmd.MarkFlagRequired("config-db")
	return cmd
}

func writeRendered(a *app, text []byte, file string) error {
	if file != "" {
		return atomicfile.Write(file, text, 0o600)
	}
	shown := redact.Indented(text)
	if !bytes.Equal(shown, text) {
		a.Warn("warning: secrets are replaced by %s, so do not load this output; --out writes the whole file", redact.Mark)
	}
	_, err := a.Out.Write(shown)
	return err
}
