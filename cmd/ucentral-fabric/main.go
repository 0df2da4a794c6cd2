// Command ucentral-fabric plans, deploys and reads a whole fabric from the operator's machine.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"ucentral-agent/internal/fabric/cli"
)

// version is set by the linker.
var version = "dev"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	status := cli.Run(ctx, version, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}
