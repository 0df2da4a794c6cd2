package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/document"
	"ucentral-agent/internal/lab"
	"ucentral-agent/internal/lab/control"
	"ucentral-agent/internal/lab/device"
)

func (c *cli) status() *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Show the switches and their faults; any fault gives exit status 1", Args: cobra.NoArgs,
		RunE: c.withLab(c.printStatus),
	}
}

func (c *cli) printStatus(ctx context.Context, l *lab.Lab, _ []string) error {
	status, err := l.Status(ctx)
	if err != nil {
		return err
	}
	err = c.print(status, func() error {
		fmt.Printf("Lab in %s, controller %s, %s models, %d faults\n\n", status.Dir, status.Controller, status.Models, status.Faults)
		if status.Traffic != nil {
			fmt.Printf("Traffic: %d packets delivered, %d lost\n\n", status.Traffic.Delivered, status.Traffic.Lost)
		}
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "SWITCH\tSERIAL\tAGENT\tCONNECTED\tUUID\tFAULTS\tNOTICES")
		for _, s := range status.Switches {
			fmt.Fprintf(table, "%s\t%s\t%s\t%t\t%d\t%d\t%d\n", s.Name, s.Serial, s.Agent, s.Connected, s.UUID, len(s.Faults), len(s.Notices))
		}
		for _, s := range status.Switches {
			for _, fault := range s.Faults {
				fmt.Fprintf(table, "%s: fault: %s\n", s.Name, printable(fault.String()))
			}
		}
		return table.Flush()
	})
	if err == nil && status.Faults > 0 {
		err = errors.New("the lab has recorded faults")
	}
	return err
}

// printable escapes what a terminal would act on.
func printable(text string) string {
	quoted := strconv.Quote(text)
	return strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`)
}

func (c *cli) exec() *cobra.Command {
	return &cobra.Command{
		Use: "exec SWITCH|SERVER/NIC|operator -- COMMAND...", Short: "Run a command inside a switch, a NIC or the operator's machine", Args: cobra.MinimumNArgs(2),
		Example: "  ucentral-lab exec leaf-1 -- vtysh -c 'show bgp summary'\n  ucentral-lab exec gpu-01/nic1 -- ping 10.10.2.2\n" +
			"  ucentral-lab exec operator -- ucentral-fabric verify",
		RunE: c.withLab(func(ctx context.Context, l *lab.Lab, args []string) error {
			command, err := l.Command(ctx, args[0], args[1:]...)
			if err != nil {
				return err
			}
			return syscall.Exec(command.Path, command.Args, command.Env)
		}),
	}
}

func (c *cli) push() *cobra.Command {
	return &cobra.Command{
		Use: "push SWITCH DOCUMENT", Short: "Send a document through the controller and show the switch's answer", Args: cobra.ExactArgs(2),
		RunE: c.withLab(func(ctx context.Context, l *lab.Lab, args []string) error {
			text, err := readDocument(args[1])
			if err != nil {
				return err
			}
			reply, err := l.Push(ctx, args[0], text)
			if err != nil {
				return err
			}
			status := reply.Status
			err = c.print(status, func() error {
				fmt.Printf("error %d: %s\n", status.Error, printable(status.Text))
				for _, rejection := range status.Rejected {
					fmt.Printf("rejected %s: %s\n", printable(fmt.Sprint(rejection.Parameter)), printable(rejection.Reason))
				}
				return nil
			})
			if err == nil && status.Error >= lab.Refused {
				err = fmt.Errorf("%s refused the document", args[0])
			}
			return err
		}),
	}
}

func readDocument(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	const limit = control.MaxRequest - 1<<20
	text, err := io.ReadAll(io.LimitReader(file, limit+1))
	if len(text) > limit {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, limit>>20)
	}
	if err != nil {
		return nil, err
	}
	return document.Read(text)
}

func (c *cli) inject() *cobra.Command {
	var help strings.Builder
	table := tabwriter.NewWriter(&help, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "Make something happen to the fabric:\n\n")
	for _, incident := range device.Incidents() {
		fmt.Fprintf(table, "  %s SWITCH %s\t%s\n", incident.Name, incident.Args, incident.Effect)
	}
	fmt.Fprintf(table, "  %s SWITCH PORT [SWITCH] PORT\texchange the cables of two ports; the same again undoes it\n", lab.CableSwap)
	fmt.Fprintf(table, "  %s SERVER/NIC PRIORITY[,PRIORITY]|none\tchange the PFC that a NIC advertises (at first 3)\n", lab.NICPFC)
	fmt.Fprintf(table, "  %s\tclose the controller's port and connections\n  %s\topen it again\n", lab.ControllerStop, lab.ControllerStart)
	_ = table.Flush()
	return &cobra.Command{
		Use: "inject INCIDENT [SWITCH] [ARGUMENT...]", Short: "Make something happen to the fabric", Long: help.String(), Args: cobra.MinimumNArgs(1),
		RunE: c.withLab(func(ctx context.Context, l *lab.Lab, args []string) error { return l.Inject(ctx, args[0], args[1:]...) }),
	}
}
