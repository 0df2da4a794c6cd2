// Package cli is the command line of ucentral-agent. But for run and render, each command is a
// thin client of the daemon's local API.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/agent"
	"ucentral-agent/internal/agent/document"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/sonic"
)

// Exit statuses.
const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
)

// errShown ends a command with exitFailed after it has said why.
var errShown = errors.New("failed")

// usageError is a wrong argument that only the command itself can notice.
type usageError struct{ error }

// app is one run of the program.
type app struct {
	version  string
	root     string
	json     bool
	in       io.Reader
	out, err io.Writer
	// started is set once the arguments have passed: an error before that is wrong usage.
	started bool
}

// Commands returns the tree of commands, for the manual pages.
func Commands(version string) *cobra.Command { return (&app{version: version}).commands() }

func (a *app) commands() *cobra.Command {
	root := &cobra.Command{
		Use: "ucentral-agent", Short: "Configure a SONiC switch of a RoCE fabric from uCentral documents", Version: a.version,
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) (err error) {
			if err = errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err == nil {
				a.root, err = filepath.Abs(a.root)
			}
			a.started = err == nil
			return err
		},
	}
	root.PersistentFlags().StringVar(&a.root, "root", "/", "take `DIR` as the switch's file system")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON")
	root.AddCommand(
		a.runCommand(), a.fabricCommand(), a.renderCommand(), a.planCommand(), a.applyCommand(), a.confirmCommand(), a.rollbackCommand(), a.historyCommand(),
		a.releaseCommand(), a.holdCommand(), a.retryCommand(), a.drainCommand(), a.undrainCommand(), a.explainCommand(), a.statusCommand(), a.showCommand(),
		a.topCommand(), a.diagnoseCommand(), a.debugCommand(),
		a.doctorCommand(), a.configCommand(), a.packageCommand(),
	)
	return root
}

// Run runs a command line and returns its exit status.
func Run(ctx context.Context, version string, args []string, in io.Reader, out, errOut io.Writer) int {
	a := &app{version: version, in: in, out: out, err: errOut}
	root := a.commands()
	root.SetArgs(args)
	root.SetOut(out)
	root.SetErr(errOut)

	cmd, err := root.ExecuteContextC(ctx)
	_, misused := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return exitDone
	case misused || !a.started:
		fmt.Fprintf(errOut, "ucentral-agent: %s\nSee '%s --help'.\n", printable(err.Error()), cmd.CommandPath())
		return exitUsage
	case !errors.Is(err, errShown):
		fmt.Fprintln(errOut, "ucentral-agent:", printable(err.Error()))
	}
	return exitFailed
}

func (a *app) host() sonic.Host { return sonic.Host(a.root) }

// group returns a command that only holds others.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error {
		names := make([]string, len(commands))
		for i, command := range commands {
			names[i] = command.Name()
		}
		return usageError{fmt.Errorf("%s needs one of %v", use, names)}
	}}
	cmd.AddCommand(commands...)
	return cmd
}

// ask calls the daemon and prints its answer, as JSON or through show.
func ask[T any](cmd *cobra.Command, a *app, operation string, order agent.Order, show func(T)) (T, error) {
	order.Who = os.Getenv("SUDO_USER")
	result, err := agent.Call[T](cmd.Context(), a.host(), operation, order)
	if err != nil {
		return result, err
	}
	return result, emit(a, result, show)
}

func emit[T any](a *app, result T, show func(T)) error {
	if !a.json {
		show(result)
		return nil
	}
	encoder := json.NewEncoder(a.out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// view returns a command without arguments that prints the answer to one operation.
func view[T any](a *app, use, short, operation string, show func(T)) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		_, err := ask(cmd, a, operation, agent.Order{}, show)
		return err
	}}
}

func failIf(failed bool, err error) error {
	if err == nil && failed {
		return errShown
	}
	return err
}

// readDocument reads a file, or standard input for "-".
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
	text, err = document.Decode(text)
	return string(text), err
}
