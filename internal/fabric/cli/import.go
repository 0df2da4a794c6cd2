package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/console"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/importer"
	"ucentral-agent/internal/fabric/intent"
	"ucentral-agent/internal/fabric/transport"
)

func importCommand(a *app) *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use: "import (--gateway URL [MAC...] | --ssh USER ADDRESS...) [--out DIR]", Short: "Write the sheets and the intent of a fabric that already runs",
		RunE: func(cmd *cobra.Command, args []string) error {
			in, way, switches, err := a.findSwitches(cmd.Context(), args)
			if err != nil {
				return err
			}
			running, err := importer.Gather(cmd.Context(), way, switches)
			if err != nil {
				return err
			}
			in.File, in.Inventory, in.Topology = filepath.Join(out, intentName), inventoryName, topologyName
			files, err := importer.Describe(running, in)
			if err == nil {
				err = writeNew(out, map[string][]byte{intentName: files.Intent, inventoryName: files.Inventory, topologyName: files.Topology})
			}
			if err != nil {
				return err
			}
			a.source, a.reach = sourceFlags{intent: in.File}, reachFlags{}
			written, err := a.readIntent()
			if err != nil {
				return err
			}
			f, err := open(written)
			if err != nil {
				return err
			}
			f.Notes = slices.Concat(files.Notes, f.Notes)
			wrote := fmt.Sprintf("Wrote %s and its two sheets.", in.File)
			return a.conclude(f, wrote+" `ucentral-fabric diff` shows what a push would change.", wrote+" Mend these problems in them before you push.")
		},
	}
	cmd.Flags().StringVar(&out, "out", ".", "`DIR` for the three files")
	return cmd
}

// findSwitches returns those that are named, or else those that the gateway knows. Without a flag for the transport, it takes the intent's.
func (a *app) findSwitches(ctx context.Context, names []string) (in *intent.Intent, way transport.Transport, switches []*fabric.Device, err error) {
	in = intent.Default()
	if a.reach.gateway+a.reach.sshUser != "" {
		err = a.reach.amend(in)
	} else {
		in, err = a.readIntent()
	}
	if err == nil {
		way, err = a.connect(in, nil)
	}
	if err != nil {
		return nil, nil, nil, err
	}
	switch {
	case len(names) > 0:
	case in.SSH == nil:
		names, err = a.gateway.Serials(ctx)
	default:
		err = console.Usagef("name the switches, by their addresses or host names")
	}
	for _, name := range names {
		s := &fabric.Device{Name: name, Address: name}
		var wrong error
		if in.SSH != nil {
			_, wrong = s.Destination()
		} else {
			s.Address = ""
			s.MAC, wrong = fabric.ParseMAC(name)
		}
		if wrong != nil {
			return nil, nil, nil, console.Usagef("%.80q: %w", name, wrong)
		}
		switches = append(switches, s)
	}
	return in, way, switches, err
}
