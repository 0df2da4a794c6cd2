// Package linuxptp runs ptp4l, phc2sys and synce4l as systemd units of their own, which outlive the agent, and asks them and the ports' drivers.
package linuxptp

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/atomicfile"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/ptp"
)

// The units in packaging/systemd name these paths too.
const (
	directory = "run/ucentral/ptp"
	// SocketPath is ptp4l's management socket.
	SocketPath = directory + "/ptp4l.sock"
)

// FilePath returns the file that a daemon reads.
func FilePath(daemon string) string { return directory + "/" + daemon + ".conf" }

// Unit returns a daemon's unit.
func Unit(daemon string) string { return "ucentral-" + daemon + ".service" }

// Step takes one daemon from one file to another. With "" it does not run.
type Step struct{ Daemon, Old, New string }

// Steps returns what differs between the switch's files and wanted, which may be nil.
func Steps(host sonic.Host, wanted *ptp.Config) []Step {
	var steps []Step
	for _, daemon := range ptp.Daemons() {
		text, _ := os.ReadFile(host.Path(FilePath(daemon))) // one that cannot be read is written again
		if string(text) != wanted.File(daemon) {
			steps = append(steps, Step{daemon, string(text), wanted.File(daemon)})
		}
	}
	return steps
}

// Steer makes wanted run, and leaves alone a daemon that runs its file already. A file changes only
// while its daemon is stopped, so after any crash a daemon that runs has the file that is there.
func Steer(ctx context.Context, host sonic.Host, wanted *ptp.Config) error {
	for _, step := range Steps(host, wanted) {
		if err := step.take(ctx, host); err != nil {
			return err
		}
	}
	for _, daemon := range ptp.Daemons() {
		if wanted.File(daemon) != "" && !Active(ctx, host, daemon) {
			if _, err := host.Systemctl(ctx, "start", Unit(daemon)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s Step) take(ctx context.Context, host sonic.Host) error {
	// A unit that is not installed cannot be stopped, and need not be.
	if _, err := host.Systemctl(ctx, "stop", Unit(s.Daemon)); err != nil && (ctx.Err() != nil || Active(ctx, host, s.Daemon)) {
		return err
	}
	path := host.Path(FilePath(s.Daemon))
	if s.New == "" {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if err := os.MkdirAll(host.Path(directory), 0o755); err != nil {
		return err
	}
	return atomicfile.Write(path, []byte(s.New), 0o644)
}

// Restart restarts ptp4l, unless it is stopped.
func Restart(ctx context.Context, host sonic.Host) error {
	_, err := host.Systemctl(ctx, "try-restart", Unit(ptp.PTP4L))
	return err
}

// Active reports whether a daemon's process runs.
func Active(ctx context.Context, host sonic.Host, daemon string) bool {
	_, err := host.Systemctl(ctx, "is-active", Unit(daemon))
	return err == nil
}

// CheckActive returns an error that names the first of wanted's daemons that does not run.
func CheckActive(ctx context.Context, host sonic.Host, wanted *ptp.Config, daemons ...string) error {
	for _, daemon := range daemons {
		if wanted.File(daemon) != "" && !Active(ctx, host, daemon) {
			return fmt.Errorf("%s does not stay running; see journalctl -u %s", daemon, Unit(daemon))
		}
	}
	return nil
}

// Edits shows the step as if each section of the file were a row.
func (s Step) Edits() []configdb.Edit {
	changes := configdb.Diff(s.rows(s.Old), s.rows(s.New))
	configdb.SortChanges(changes)
	edits := make([]configdb.Edit, len(changes))
	for i, change := range changes {
		edits[i] = change.Edit()
	}
	return edits
}

func (s Step) rows(text string) configdb.DB {
	file := s.Daemon + ".conf"
	rows, key := configdb.DB{}, file
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		name, isSection := strings.CutPrefix(line, "[")
		if line == "" || name == "unicast_master_table]" { // a table is shown with its port, which it follows
			continue
		}
		if isSection {
			key = file + "|" + strings.TrimSuffix(name, "]")
		}
		if rows[key] == nil {
			rows[key] = configdb.Fields{}
		}
		if end := strings.IndexAny(line, " \t="); end > 0 && !isSection {
			option := line[:end]
			rows[key][option] = strings.TrimPrefix(rows[key][option]+","+line[end+1:], ",")
		}
	}
	return rows
}
