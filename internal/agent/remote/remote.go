// Package remote serves the controller's commands that act on the switch itself, not on its configuration.
package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"ucentral-agent/internal/agent/ucentral"
	"ucentral-agent/internal/sonic"
)

// Guarded lists the commands that are off until the local settings allow them.
func Guarded() []string { return []string{"factory", "script", "upgrade"} }

// Daemon is what the commands need of the agent.
type Daemon interface {
	// Pause waits for a change under way, and allows no other until resume is called.
	Pause(ctx context.Context, activity string) (resume func(), err error)
	// Forget erases the agent's state. It is called only during a pause.
	Forget() error
	// SaveServer changes the settings file; an empty server makes the agent standalone from its next start.
	SaveServer(server, name string) error
}

// Switch is the switch that the commands act on.
type Switch struct {
	Host    sonic.Host
	VRF     sonic.VRF
	Allowed []string
	// ScratchDir takes the files of a running command.
	ScratchDir string
	Daemon     Daemon
}

// Handlers returns the commands by method.
func (s Switch) Handlers() map[string]ucentral.Handler {
	// A reboot must not cut an installation short, nor one change of identity another.
	exclusive := make(turn, 1)
	return map[string]ucentral.Handler{
		"reboot":     exclusive.take(s.reboot),
		"upgrade":    exclusive.take(s.upgrade),
		"factory":    exclusive.take(s.factory),
		"certupdate": exclusive.take(s.updateCertificates),
		"transfer":   exclusive.take(s.transfer),
		"leds":       s.leds,
		"trace":      s.trace,
		"script":     s.script,
		"rtty": func(context.Context, *ucentral.Call) error {
			return errors.New("this switch opens no remote shell; use SSH")
		},
	}
}

// turn lets one of several commands run at a time.
type turn chan struct{}

func (t turn) take(handler ucentral.Handler) ucentral.Handler {
	return func(ctx context.Context, call *ucentral.Call) error {
		select {
		case t <- struct{}{}:
			defer func() { <-t }()
			return handler(ctx, call)
		default:
			return errors.New("a reboot, upgrade, factory reset, certificate update or transfer is under way")
		}
	}
}

func (s Switch) permit(command string) error {
	if slices.Contains(s.Allowed, command) {
		return nil
	}
	return fmt.Errorf("%s is off on this switch: add it to allow-commands in /etc/ucentral/agent.yaml", command)
}

// need checks for programs before the reply, after which a failure can only be logged.
func (s Switch) need(programs ...string) error {
	for _, program := range programs {
		if _, err := s.Host.Find(program); err != nil {
			return err
		}
	}
	return nil
}
