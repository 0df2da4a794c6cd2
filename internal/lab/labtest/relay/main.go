// Command relay hands a test switch's vtysh, systemctl or config to the test that runs the switch.
// The test binary could do that itself, but takes many times as long to start.
package main

import (
	"context"
	"fmt"
	"os"

	"ucentral-agent/internal/lab/control"
)

func main() {
	output, err := control.Call(context.Background(), os.Args[1], os.Args[2:]...)
	fmt.Print(output)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(control.ExitStatus(err))
}
