// Package cli is the command line of ucentral-agent. But for run and render, each command is a
// thin client of the daemon's local API.
package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/console"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/sonic"
)

// app is one run of the program.
type app struct {
	printer
	version string
	root    string
	in      io.Reader
}

// Commands returns the tree of commands, for the manual pages.
func Commands(version string) *cobra.Command { return rootCommand(&app{version: version}) }

func rootCommand(a *app) *cobra.Command {
	root := a.Root("ucentral-agent", "Configure a SONiC switch of a RoCE fabric from uCentral documents", a.version, func() (err error) {
		a.root, err = filepath.Abs(a.root)
		return err
	})
	root.PersistentFlags().StringVar(&a.root, "root", "/", "take `DIR` as the switch's file system")
	root.AddCommand(
		runCommand(a), renderCommand(a), planCommand(a), applyCommand(a), confirmCommand(a), rollbackCommand(a), historyCommand(a),
		releaseCommand(a), holdCommand(a), retryCommand(a), drainCommand(a), undrainCommand(a), explainCommand(a), statusCommand(a), showCommand(a),
		importCommand(a), findCommand(a), silenceCommand(a), topCommand(a), diagnoseCommand(a), debugCommand(a),
		doctorCommand(a), configCommand(a), packageCommand(a), callCommand(a),
	)
	addCompletions(a, root)
	return root
}

// Run runs a command line and returns its exit status.
func Run(ctx context.Context, version string, args []string, in io.Reader, out, errOut io.Writer) int {
	a := &app{version: version, in: in}
	a.Out, a.Err = out, errOut
	return a.Run(ctx, rootCommand(a), args)
}

func (a *app) host() sonic.Host { return sonic.Host(a.root) }

// group returns a command that only holds others.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error {
		names := make([]string, len(commands))
		for i, command := range commands {
			names[i] = command.Name()
		}
		return console.Usagef("%s needs one of %v", use, names)
	}}
	cmd.AddCommand(commands...)
	return cmd
}

// ask calls the daemon and prints its answer, as JSON or through show.
func ask[T any](cmd *cobra.Command, a *app, operation string, order api.Order, show func(*printer, T)) (T, error) {
	order.Who = os.Getenv("SUDO_USER")
	result, err := api.Call[T](cmd.Context(), a.host(), operation, order)
	if err != nil {
		return result, err
	}
	return result, emit(a, result, show)
}

func emit[T any](a *app, result T, show func(*printer, T)) error {
	return a.Emit(result, func() { show(&a.printer, result) })
}

// view returns a command without arguments that prints the answer to one operation.
func view[T any](a *app, use, short, operation string, show func(*printer, T)) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		_, err := ask(cmd, a, operation, api.Order{}, show)
		return err
	}}
}

// readDocument reads a file of JSON or YAML, or standard input for "-".
func (a *app) readDocument(path string) (string, error) {
	in := a.in
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer file.Close()
		in = file
	}
	text, err := io.ReadAll(io.LimitReader(in, jsondoc.MaxBytes+1))
	if err != nil {
		return "", err
	}
	if len(text) > jsondoc.MaxBytes {
		return "", fmt.Errorf("%s is larger than the limit of %d bytes", path, jsondoc.MaxBytes)
	}
	a.manyLines = bytes.ContainsRune(bytes.TrimSpace(text), '\n')
	text, err = document.Read(text)
	return string(text), err
}
