// Command ucentral-lab runs a SONiC-like fabric in Linux namespaces, for trying and testing ucentral-agent.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/lab"
	"ucentral-agent/internal/lab/control"
)

func main() { os.Exit(run()) }

// cli holds the flags that every command takes.
type cli struct {
	dir  string
	json bool
}

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	c := &cli{}
	// Whatever fails before a command begins is wrong usage.
	begun := false
	root := &cobra.Command{
		Use:   "ucentral-lab",
		Short: "Run a SONiC-like fabric with real Redis, FRR and agents in Linux namespaces",

		SilenceUsage: true, SilenceErrors: true,
		PersistentPreRun: func(*cobra.Command, []string) { begun = true },
	}
	root.PersistentFlags().StringVar(&c.dir, "dir", lab.DefaultDir(), "state directory; each lab needs its own (also UCENTRAL_LAB_DIR)")
	root.PersistentFlags().BoolVar(&c.json, "json", false, "print JSON instead of tables")
	root.AddCommand(c.up(), c.status(), c.exec(), c.push(), c.inject(), c.demo(), c.bench(), c.down())
	root.AddCommand(c.hidden()...)

	err := root.ExecuteContext(ctx)
	if err != nil {
		if !begun {
			err = control.Usagef("%v (see ucentral-lab --help)", err)
		}
		fmt.Fprintln(os.Stderr, "ucentral-lab:", err)
	}
	return control.ExitStatus(err)
}

// print writes a result as JSON if that was asked for, and otherwise through text.
func (c *cli) print(result any, text func() error) error {
	if !c.json {
		return text()
	}
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}

// withLab makes a command's body out of something to do with the lab that is up.
func (c *cli) withLab(do func(ctx context.Context, l *lab.Lab, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		l, err := lab.Open(c.dir)
		if err != nil {
			return err
		}
		return do(cmd.Context(), l, args)
	}
}

// hidden returns the commands through which the lab runs its own processes.
func (c *cli) hidden() []*cobra.Command {
	return []*cobra.Command{{
		Use: lab.FabricCommand, Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return lab.RunFabric(cmd.Context(), c.dir) },
	}, {
		Use: lab.SwitchCommand, Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return lab.RunSwitch(cmd.Context(), c.dir, args[0]) },
	}, {
		Use: lab.RelayCommand, Hidden: true, Args: cobra.MinimumNArgs(2), DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			output, err := control.Call(cmd.Context(), args[0], args[1:]...)
			fmt.Print(output)
			return err
		},
	}}
}
