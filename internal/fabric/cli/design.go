package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/console"
	"ucentral-agent/internal/fabric"
)

const (
	inventoryName = "inventory.csv"
	topologyName  = "topology.csv"
)

const firstIntent = `version: 1
inventory: inventory.csv
topology: topology.csv

# Say how to reach the switches, with one of these:
# gateway: {url: "https://gw.example.net", ca: ca.pem}
# ssh: {user: admin}
`

func designCommand(a *app) *cobra.Command {
	var needs fabric.Needs
	var out, speed, uplinkSpeed, uplink, server string
	cmd := &cobra.Command{
		Use: "design --gpus N --rails R --radix K [--out DIR]", Args: cobra.NoArgs,
		Short: "Write the sheets and the intent of a rail-optimised Clos",
		RunE: func(*cobra.Command, []string) (err error) {
			needs.Speed, err = fabric.ParseSpeed(speed)
			if err != nil {
				return console.Usagef("--speed: %w", err)
			}
			if uplinkSpeed != "" {
				needs.UplinkSpeed, err = fabric.ParseSpeed(uplinkSpeed)
			}
			if err != nil {
				return console.Usagef("--uplink-speed: %w", err)
			}
			needs.UplinkMetres, err = fabric.ParseLength(uplink)
			if err != nil {
				return console.Usagef("--uplink-length: %w", err)
			}
			needs.ServerMetres, err = fabric.ParseLength(server)
			if err != nil {
				return console.Usagef("--server-length: %w", err)
			}
			design, err := fabric.NewDesign(needs)
			if err != nil {
				return err
			}
			var inventory, topology bytes.Buffer
			if err := design.Write(&inventory, &topology); err != nil {
				return err
			}
			if err := writeNew(out, map[string][]byte{inventoryName: inventory.Bytes(), topologyName: topology.Bytes()}); err != nil {
				return err
			}
			// One that is there already names the same sheets.
			if err := writeNew(out, map[string][]byte{intentName: []byte(firstIntent)}); err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
			return a.Emit(design, func() {
				a.Say("%s\nWrote %s and %s. Put in each switch's own MAC before you push.", design, filepath.Join(out, inventoryName), filepath.Join(out, topologyName))
			})
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&needs.GPUs, "gpus", 0, "GPUs in all, each with its own NIC")
	flags.IntVar(&needs.Rails, "rails", 0, "GPUs in a server")
	flags.IntVar(&needs.Radix, "radix", 0, "ports of a switch")
	flags.IntVar(&needs.Lanes, "lanes", 4, "the step between port names: 4 gives Ethernet0, Ethernet4, ...")
	flags.IntVar(&needs.Pods, "pods", 1, "more than one adds a tier of super-spines")
	flags.StringVar(&speed, "speed", "400G", "of every port")
	flags.StringVar(&uplinkSpeed, "uplink-speed", "", "of the links between switches (default: the fastest at which a leaf reaches every spine)")
	flags.StringVar(&uplink, "uplink-length", "40m", "of the cables from leaves to spines")
	flags.StringVar(&server, "server-length", "5m", "of the cables from leaves to servers")
	flags.StringVar(&out, "out", ".", "`DIR` for the two sheets and "+intentName)
	return require(cmd, "gpus", "rails", "radix")
}

// writeNew writes all of some files or none. It replaces none, since people edit them.
func writeNew(dir string, files map[string][]byte) (err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	var made []string
	for name, content := range files {
		var file *os.File
		file, err = os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err == nil {
			made = append(made, file.Name())
			_, err = file.Write(content)
			err = errors.Join(err, file.Close())
		}
		if err != nil {
			break
		}
	}
	if err == nil {
		return nil
	}
	for _, path := range made {
		_ = os.Remove(path)
	}
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w; remove it, or name another directory with --out", err)
	}
	return err
}
