// Package sonic reaches the parts of a switch that are not in Redis: its files and its programs.
package sonic

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Host is the directory that is the switch's file system: "/" on a real one.
type Host string

// Path returns a path of the switch.
func (h Host) Path(parts ...string) string {
	return filepath.Join(string(h), filepath.Join("/", filepath.Join(parts...)))
}

// MissingError reports a program that the switch does not have.
type MissingError struct{ Program string }

func (e *MissingError) Error() string { return "the program " + e.Program + " is missing" }

// Failed reports whether a program ran and failed, as opposed to one that is missing.
func Failed(err error) bool {
	_, missing := errors.AsType[*MissingError](err)
	return err != nil && !missing
}

// Find returns the path of one of the switch's own programs.
func (h Host) Find(program string) (string, error) {
	for _, dir := range []string{"usr/local/sbin", "usr/local/bin", "usr/sbin", "usr/bin", "sbin", "bin"} {
		if path, err := exec.LookPath(h.Path(dir, program)); err == nil {
			return path, nil
		}
	}
	return "", &MissingError{program}
}

// Run runs one of the switch's own programs, with no shell, and returns what it printed.
func (h Host) Run(ctx context.Context, program string, args ...string) ([]byte, error) {
	path, err := h.Find(program)
	if err != nil {
		return nil, err
	}
	if program == "vtysh" && h.dockerStopped(ctx) { // SONiC's is a docker exec
		return nil, ErrDockerStopped
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = append(os.Environ(), "TZ=UTC")
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		said := bytes.TrimSpace(append(exit.Stderr, output...))
		err = fmt.Errorf("%w: %.200q", err, said)
	}
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", program, strings.Join(args, " "), err)
	}
	return output, nil
}

// ErrReloading reports that an operator's reload holds the lock.
var ErrReloading = errors.New("a config reload is under way (it holds /etc/sonic/reload.lock)")

// LockReload takes the lock that `config reload` takes. Hold it briefly: a reload fails at once meanwhile.
func (h Host) LockReload() (unlock func(), err error) {
	if err := os.MkdirAll(h.Path("etc/sonic"), 0o755); err != nil {
		return nil, err
	}
	unlock, err = Lock(h.Path("etc/sonic/reload.lock"))
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = ErrReloading
	}
	return unlock, err
}

// Lock takes a file's flock without waiting.
func Lock(path string) (unlock func(), err error) {
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() {
		// A program being started shares the descriptor for a moment, so closing alone may not release it.
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
		_ = file.Close()
	}, nil
}

// systemdPatience is for a question to systemd, and unitPatience for starting or stopping a unit.
const systemdPatience, unitPatience = 5 * time.Second, time.Minute

// Systemctl runs systemctl, and gives up on one that hangs.
func (h Host) Systemctl(ctx context.Context, verb string, args ...string) ([]byte, error) {
	patience := systemdPatience
	if strings.HasSuffix(verb, "start") || verb == "stop" {
		patience = unitPatience
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return h.Run(ctx, "systemctl", append([]string{verb}, args...)...)
}

// UnitStart returns when a systemd unit last started, or the zero time if systemd does not say.
func (h Host) UnitStart(ctx context.Context, unit string) time.Time {
	output, _ := h.Systemctl(ctx, "show", unit, "--property=ActiveEnterTimestamp", "--value")
	started, _ := time.Parse("Mon 2006-01-02 15:04:05 MST", strings.TrimSpace(string(output)))
	return started
}
