package sonic

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// Job is a program of the switch that needs more than the sandbox of the agent's unit allows.
type Job struct {
	Program string
	Args    []string
	// VRF, if set, holds all of its sockets.
	VRF   string
	Limit time.Duration
	// Output takes what it prints. Without one that goes to the journal, and the job can outlive the agent.
	Output io.Writer
}

// RunJob runs a job to its end, as a unit of its own if the switch has systemd-run. Past the job's limit, the
// error is context.DeadlineExceeded. No error quotes the arguments, which can hold a secret.
func (h Host) RunJob(ctx context.Context, job Job) error {
	line, err := h.commandLine(job)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, job.Limit)
	defer cancel()
	cmd := exec.CommandContext(ctx, line[0], line[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = string(h), job.Output, job.Output, time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err = cmd.Run()
	if err != nil && ctx.Err() != nil {
		err = ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", job.Program, err)
	}
	return nil
}

func (h Host) commandLine(job Job) ([]string, error) {
	path, err := h.Find(job.Program)
	if err != nil {
		return nil, err
	}
	line := append([]string{path}, job.Args...)
	if job.VRF != "" {
		ip, err := h.Find("ip")
		if err != nil {
			return nil, err
		}
		line = append([]string{ip, "vrf", "exec", job.VRF}, line...)
	}
	if launcher, err := h.Find("systemd-run"); err == nil {
		line = append([]string{launcher}, unitArguments(job, line)...)
	}
	return line, nil
}

func unitArguments(job Job, line []string) []string {
	args := []string{
		"--quiet", "--wait", "--collect", "--description=" + job.Program + " for the uCentral controller", "--setenv=USER=root",
		"--property=SyslogIdentifier=ucentral-job", fmt.Sprintf("--property=RuntimeMaxSec=%.0f", job.Limit.Seconds()+1),
	}
	if job.Output != nil {
		args = append(args, "--pipe")
	}
	for _, word := range line {
		args = append(args, strings.ReplaceAll(word, "$", "$$")) // systemd expands variables
	}
	return args
}
