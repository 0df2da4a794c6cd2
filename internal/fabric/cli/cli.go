// Package cli is the command line of ucentral-fabric.
package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/console"
	"ucentral-agent/internal/fabric/transport"
)

// app is one run of the program.
type app struct {
	console.Console
	source sourceFlags
	reach  reachFlags
	// gateway is nil until a command has connected to one.
	gateway *transport.Gateway
}

// Run runs a command line and returns its exit status.
func Run(ctx context.Context, version string, args []string, out, errOut io.Writer) int {
	a := &app{Console: console.Console{Out: out, Err: errOut}}
	root := a.Root("ucentral-fabric", "Plan, deploy and read a whole fabric of SONiC switches", version, func() error { return nil })
	a.source.register(root)
	a.reach.register(root)
	root.AddCommand(
		designCommand(a), generateCommand(a), drawCommand(a), checkCommand(a), importCommand(a),
		hostsCommand(a),
		verifyCommand(a), diffCommand(a), auditCommand(a),
		statusCommand(a), diagnoseCommand(a), traceCommand(a), serveCommand(a),
		pushCommand(a), rollbackCommand(a), upgradeCommand(a), replaceCommand(a), placeCommand(a),
	)
	status := a.Run(ctx, root, args)
	if a.gateway != nil {
		a.gateway.Close()
	}
	return status
}

func require(cmd *cobra.Command, flags ...string) *cobra.Command {
	for _, flag := range flags {
		_ = cmd.MarkFlagRequired(flag)
	}
	return cmd
}

// maxLines is how much of a long list the text shows. --json has it all.
const maxLines = 40

// list prints the first lines of a list.
func (a *app) list(indent string, lines []string) {
	for _, line := range lines[:min(len(lines), maxLines)] {
		a.Say("%s%s", indent, line)
	}
	if len(lines) > maxLines {
		a.Say("%sand %d more, which --json lists", indent, len(lines)-maxLines)
	}
}
