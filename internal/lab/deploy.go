package lab

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// operate runs ucentral-fabric as the operator, and passes on what it prints.
func (l demo) operate(ctx context.Context, args ...string) error {
	l.progress("$ ucentral-fabric %s", strings.Join(args, " "))
	command, err := l.Command(ctx, Operator, append([]string{"ucentral-fabric"}, args...)...)
	if err != nil {
		return err
	}
	output, err := command.StdoutPipe()
	command.Stderr = command.Stdout
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return err
	}
	for lines := bufio.NewScanner(output); lines.Scan(); {
		l.progress("  %s", lines.Text())
	}
	_ = output.Close()
	if err := command.Wait(); err != nil {
		return fmt.Errorf("ucentral-fabric %s: %w", args[0], err)
	}
	return nil
}

// The lab's faults show at once, so its waves need no time to settle.
const noSettling = "--settle=0s"

// deploy is a fabric's first day: the cables are verified, and then the intent is pushed.
func (l demo) deploy(ctx context.Context) error {
	quiet := demo{l.Lab, func(string, ...any) {}}
	// The switches have only just begun to hear each other.
	_ = Poll(ctx, cablingPatience, func() error { return quiet.operate(ctx, "verify") })
	if err := l.operate(ctx, "verify"); err != nil {
		return err
	}
	return l.operate(ctx, "push", noSettling)
}

// tune is a later change: one port gets other ECN thresholds.
func (l demo) tune(ctx context.Context) error {
	leaf, port := l.firstServerPort()
	if leaf == "" {
		return nil
	}
	piece := fmt.Sprintf(`
switches:
  %s:
    fabric:
      roce:
        - {select-ports: [%s], ecn: {min-th: 204800, max-th: 819200}}
`, leaf, port)
	l.progress("adding to fabric.yaml:%s", strings.ReplaceAll(strings.TrimRight(piece, "\n"), "\n", "\n"+strings.Repeat(" ", 11)))
	intent, err := os.ReadFile(l.intentFile())
	if err == nil {
		err = os.WriteFile(l.intentFile(), append(intent, piece...), 0o644)
	}
	if err != nil {
		return err
	}
	err = l.operate(ctx, "diff")
	if exit, exited := errors.AsType[*exec.ExitError](err); !exited || exit.ExitCode() != 1 {
		return errors.Join(errors.New("ucentral-fabric diff shows no change"), err)
	}
	return l.operate(ctx, "push", noSettling)
}

// firstServerPort returns "" in a fabric without servers.
func (l demo) firstServerPort() (leaf, port string) {
	for _, s := range l.Fabric.Switches {
		for _, cable := range l.Fabric.CablesOf(s.Name) {
			if _, isSwitch := l.Fabric.Switch(cable.B.Device); !isSwitch {
				return s.Name, cable.A.Port
			}
		}
	}
	return "", ""
}
