package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/agent/document"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/sonic"
)

func (a *app) renderCommand() *cobra.Command {
	var configFile, hwsku, yang string
	cmd := &cobra.Command{
		Use: "render DOC --config-db FILE", Short: "Print the config_db.json that a document would make, with no daemon and no Redis",
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			text, err := a.readDocument(args[0])
			if err != nil {
				return err
			}
			facts, err := a.offlineFacts(configFile, hwsku, yang)
			if err != nil {
				return err
			}
			translation := document.Translate([]byte(text), facts)
			if a.problems(translation.Problems); translation.Refused {
				return errShown
			}
			target := configdb.Overlay(facts.DB, translation.Rules)
			_, dependents, err := configdb.Settle(facts.DB, target, nil)
			if err != nil {
				return err
			}
			if len(dependents) > 0 {
				return fmt.Errorf("%s", dependents[0])
			}
			_, err = a.out.Write(target.JSON())
			return err
		},
	}
	cmd.Flags().StringVar(&configFile, "config-db", "", "the switch's config_db.json `FILE` to start from")
	cmd.Flags().StringVar(&hwsku, "hwsku", "", "`DIR` with the platform's pg_profile_lookup.ini (default: the one that the file names, under --root)")
	cmd.Flags().StringVar(&yang, "yang", "", "`DIR` with the image's YANG models (default /"+sonic.ModelDir+", under --root)")
	_ = cmd.MarkFlagRequired("config-db")
	return cmd
}

func (a *app) offlineFacts(configFile, hwsku, yang string) (*configdb.Facts, error) {
	text, err := os.ReadFile(configFile)
	if err == nil {
		text, err = document.Decode(text)
	}
	if err != nil {
		return nil, err
	}
	db, err := configdb.ParseJSON(text)
	if err != nil {
		return nil, fmt.Errorf("%s is not a config_db.json: %w", configFile, err)
	}
	for _, dir := range []string{hwsku, yang} { // only a default may be missing
		if _, err := os.ReadDir(dir); dir != "" && err != nil {
			return nil, err
		}
	}
	if hwsku == "" {
		hwsku = a.host().HWSKUDir(db)
	}
	if yang == "" {
		yang = a.host().Path(sonic.ModelDir)
	}
	facts := &configdb.Facts{DB: db, Ports: configdb.NewPorts(db, nil), Image: configdb.Image{Release: a.host().Version().Number(), ASIC: a.host().Version().ASIC}}
	if facts.Image.HeadroomTable, err = sonic.HeadroomTable(hwsku); err != nil {
		return nil, err
	}
	facts.Image.Model, err = configdb.LoadModel(os.DirFS(yang))
	return facts, err
}
