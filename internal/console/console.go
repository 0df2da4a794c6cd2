// Package console is what the two command lines share: exit statuses, --json, and output that is safe for a terminal.
package console

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/redact"
)

// Exit statuses.
const (
	exitFailed = 1
	exitUsage  = 2
)

// UsageError is a wrong argument that only the command itself can notice.
type UsageError struct{ Err error }

func (e UsageError) Error() string { return e.Err.Error() }

// Usagef returns a UsageError.
func Usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// Status ends a command that has not failed with an exit status of its own.
type Status int

func (s Status) Error() string { return fmt.Sprint("exit status ", int(s)) }

// Console is the output of one run of a program.
type Console struct {
	JSON     bool
	Out, Err io.Writer

	// started is set once the arguments have passed: an error before that is wrong usage.
	started bool
	// result is the JSON to print at the end, when it is known whether an error belongs in it.
	result []byte
}

// Root returns a program's first command. prepare is called once the flags are read.
func (c *Console) Root(name, short, version string, prepare func() error) *cobra.Command {
	root := &cobra.Command{
		Use: name, Short: short, Version: version, SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
			if err == nil {
				err = prepare()
			}
			c.started = err == nil
			return err
		},
	}
	root.PersistentFlags().BoolVar(&c.JSON, "json", false, "print JSON")
	return root
}

// Run runs a command line and returns its exit status.
func (c *Console) Run(ctx context.Context, root *cobra.Command, args []string) int {
	root.SetArgs(args)
	root.SetOut(c.Out)
	root.SetErr(c.Err)

	cmd, err := root.ExecuteContextC(ctx)
	status, own := errors.AsType[Status](err)
	if own {
		err = nil
	}
	if err == nil && len(c.result) > 0 {
		_, err = c.Out.Write(c.result)
	}
	if err == nil {
		return int(status)
	}
	if c.JSON || (!c.started && asksForJSON(args)) {
		_, _ = c.Out.Write(failureJSON(err, c.result)) // the exit status says it too
	}
	if _, misused := errors.AsType[UsageError](err); misused || !c.started {
		fmt.Fprintf(c.Err, "%s: %s\nSee '%s --help'.\n", root.Name(), Printable(err.Error()), cmd.CommandPath())
		return exitUsage
	}
	if _, shown := errors.AsType[ShownError](err); !shown {
		fmt.Fprintf(c.Err, "%s: %s\n", root.Name(), Printable(err.Error()))
	}
	return exitFailed
}

// Emit gives a command's result as JSON if that was asked for, and otherwise through show.
func (c *Console) Emit(result any, show func()) error {
	if !c.JSON {
		show()
		return nil
	}
	return c.SetResult(result)
}

// SetResult has a result printed as JSON when the command ends.
func (c *Console) SetResult(result any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(result); err != nil {
		return err
	}
	c.result = redact.Indented(text.Bytes())
	return nil
}
