// Package process runs the daemons of a lab switch.
package process

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

const (
	startPatience = time.Minute
	stopPatience  = 10 * time.Second
)

// Process is a child that dies with its parent.
type Process struct {
	cmd  *exec.Cmd
	log  string
	done chan struct{}
}

// LogFile returns the log of one daemon of the switch at root.
func LogFile(root, name string) string { return filepath.Join(root, "var/log", name+".log") }

// Start runs a program with its output appended to the file log.
func Start(log, program string, args ...string) (*Process, error) {
	if err := os.MkdirAll(filepath.Dir(log), 0o755); err != nil {
		return nil, err
	}
	output, err := os.OpenFile(log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	p := &Process{cmd: exec.Command(program, args...), log: log, done: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = output, output
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	started := make(chan error)
	go func() {
		// Pdeathsig follows the thread that forked, so that thread must outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.done)
		err := p.cmd.Start()
		started <- err
		if err == nil {
			_ = p.cmd.Wait()
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done closes when the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Ended reports whether the process has ended.
func (p *Process) Ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// AwaitSocket waits until the process accepts connections on a Unix socket.
func (p *Process) AwaitSocket(path string) error {
	return p.await(path, func() error {
		conn, err := net.Dial("unix", path)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// AwaitFile waits until the process has made a file.
func (p *Process) AwaitFile(path string) error {
	return p.await(path, func() error {
		_, err := os.Stat(path)
		return err
	})
}

func (p *Process) await(path string, try func() error) error {
	deadline := time.After(startPatience)
	for try() != nil {
		select {
		case <-p.done:
			return fmt.Errorf("%s ended at start (%v); see %s", p.cmd.Path, p.cmd.ProcessState, p.log)
		case <-deadline:
			return fmt.Errorf("%s did not open %s; see %s", p.cmd.Path, path, p.log)
		case <-time.After(3 * time.Millisecond):
		}
	}
	return nil
}

// Stop asks the process to end, and kills it if it does not.
func (p *Process) Stop() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	select {
	case <-p.done:
	case <-time.After(stopPatience):
		p.Kill()
	}
}

// Kill ends the process at once.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.done
}
