package cli

import (
	"context"

	"github.com/spf13/cobra"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/redact"
)

func importCommand(a *app) *cobra.Command {
	var files switchFiles
	cmd := &cobra.Command{
		Use: "import", Short: "Print a document that describes this switch as it runs, and on standard error what it leaves as it is",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			imported, err := a.importFrom(cmd.Context(), files)
			if err != nil {
				return err
			}
			for _, note := range imported.Notes {
				a.Warn("%s", note)
			}
			_, err = a.Out.Write(redact.Indented([]byte(imported.Document)))
			return err
		},
	}
	files.register(cmd)
	return cmd
}

func (a *app) importFrom(ctx context.Context, files switchFiles) (api.Imported, error) {
	if files.config == "" {
		return api.Call[api.Imported](ctx, a.host(), "import", api.Order{})
	}
	db, image, err := files.read(ctx, a.host())
	if err != nil {
		return api.Imported{}, err
	}
	text, notes, err := document.Import(configdb.Facts{DB: db, Image: image})
	return api.Imported{Document: string(text), Notes: notes}, err
}
