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
func (l *Lab) operate(ctx context.Context, progress func(format string, args ...any), args ...string) error {
	progress("$ ucentral-fabric %s", strings.Join(args, " "))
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
		progress("  %s", lines.Text())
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
func (l *Lab) deploy(ctx context.Context, progress func(format string, args ...any)) error {
	// The switches have only just begun to hear each other.
	_ = poll(ctx, cablingPatience, func() error { return l.operate(ctx, func(string, ...any) {}, "verify") })
	if err := l.operate(ctx, progress, "verify"); err != nil {
		return err
	}
	return l.operate(ctx, progress, "push", noSettling)
}

// tune is a later change: one port gets other ECN thresholds.
func (l *Lab) tune(ctx context.Context, progress func(format string, args ...any)) error {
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
	progress("adding to fabric.yaml:%s", strings.ReplaceAll(strings.TrimRight(piece, "\n"), "\n", "\n"+strings.Repeat(" ", 11)))
	intent, err := os.ReadFile(l.intentFile())
	if err == nil {
		err = os.WriteFile(l.intentFile(), append(intent, piece...), 0o644)
	}
	if err != nil {
		return err
	}
	err = l.operate(ctx, progress, "diff")
	if exit, exited := errors.AsType[*exec.ExitError](err); !exited || exit.ExitCode() != 1 {
		return errors.Join(errors.New("ucentral-fabric diff shows no change"), err)
	}
	return l.operate(ctx, progress, "push", noSettling)
}

// firstServerPort returns "" in a fabric without servers.
func (l *Lab) firstServerPort() (leaf, port string) {
	for _, s := range l.Fabric.Switches {
		for _, cable := range l.Fabric.CablesOf(s.Name) {
			if _, isSwitch := l.Fabric.Switch(cable.B.Device); !isSwitch {
				return s.Name, cable.A.Port
			}
		}
	}
	return "", ""
}
