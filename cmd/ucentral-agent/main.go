// Command ucentral-agent configures a SONiC switch of a RoCE fabric from uCentral documents.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"ucentral-agent/internal/cli"
)

// version is set by the linker.
var version = "dev"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	status := cli.Run(ctx, version, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}
