package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"ucentral-agent/agent"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/dbfile"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/hwsku"
	"ucentral-agent/internal/sonic"
)

// switchFiles stand for a switch that is not at hand.
type switchFiles struct{ config, hwsku, yang string }

func (f *switchFiles) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.config, "config-db", "", "the switch's config_db.json `FILE` to start from")
	cmd.Flags().StringVar(&f.hwsku, "hwsku", "", "the HwSKU's `DIR`, with its templates and pg_profile_lookup.ini (default: the one that the file names, under --root)")
	cmd.Flags().StringVar(&f.yang, "yang", "", "`DIR` with the image's YANG models (default /"+sonic.ModelDir+", under --root)")
}

func (f switchFiles) read(ctx context.Context, host sonic.Host) (db configdb.DB, image configdb.Image, err error) {
	text, err := os.ReadFile(f.config)
	if err == nil {
		text, err = document.Decode(text)
	}
	if err != nil {
		return nil, image, err
	}
	if err := dbfile.Check(text); err != nil {
		return nil, image, fmt.Errorf("%s: %w", f.config, err)
	}
	db, err = configdb.ParseJSON(text)
	if err != nil {
		return nil, image, fmt.Errorf("%s is not a config_db.json: %w", f.config, err)
	}
	for _, dir := range []string{f.hwsku, f.yang} { // only a default may be missing
		if _, err := os.ReadDir(dir); dir != "" && err != nil {
			return nil, image, err
		}
	}
	folder := hwsku.Folder{Host: host, Dir: host.HWSKUDir(db)}
	if f.hwsku != "" {
		folder.Dir, err = filepath.Abs(f.hwsku)
	}
	if err != nil {
		return nil, image, err
	}
	image = configdb.Image{Release: host.Version().Number(), ASIC: folder.ASIC()}
	image.Templates = func(db configdb.DB) (configdb.DB, error) { return folder.Render(ctx, db) }
	image.Platform, err = sonic.PlatformFile(folder.Dir)
	if err != nil {
		return nil, image, err
	}
	image.HeadroomTable, err = sonic.HeadroomTable(folder.Dir)
	if err != nil {
		return nil, image, err
	}
	image.Model, err = configdb.LoadModel(os.DirFS(cmp.Or(f.yang, host.Path(sonic.ModelDir))))
	return db, image, err
}

// plan shows the first push of a document to the switch.
func (f switchFiles) plan(ctx context.Context, a *app, text string) (api.PlanView, error) {
	view := api.EmptyPlan()
	if f.config == "" {
		return view, errors.New("--hwsku and --yang describe a switch that is not at hand, and need its --config-db")
	}
	current, image, err := f.read(ctx, a.host())
	if err != nil {
		return view, err
	}
	plan, problems, err := agent.Plan([]byte(text), current, image)
	view.Problems, view.Refused = append([]agent.Problem{}, problems...), errors.Is(err, agent.ErrRefused)
	switch {
	case err == nil:
		view.Impact, view.Writes, view.Stages = plan.Impact(), plan.Writes(), api.StagesOf(plan)
		view.Changes = document.BesideRows(text)
		view.Changed = len(view.Stages)+view.Count() > 0
	case !view.Refused:
		return view, err
	}
	return view, emit(a, view, showPlan)
}
