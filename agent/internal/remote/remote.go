// Package remote serves the controller's commands that act on the switch itself, not on its configuration.
package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"ucentral-agent/internal/ucentral"
)

// Daemon is what the commands need of the agent.
type Daemon interface {
	// CheckSerial returns an error if the controller takes this switch for another.
	CheckSerial(ctx context.Context) error
	// Forget erases the agent's state. It is called only during a pause.
	Forget() error
	// SaveServer changes the settings file; an empty server makes the agent standalone from its next start.
	SaveServer(server, name string) error
}

// Switch is the switch that the commands act on.
type Switch struct {
	*Machine
	Allowed []string
	// ScratchDir takes the files of a running command.
	ScratchDir string
	Daemon     Daemon
}

// Handlers returns the commands by method.
func (s Switch) Handlers() map[string]ucentral.Handler {
	return map[string]ucentral.Handler{
		"reboot":      s.ifMeantForUs(s.alone(s.reboot)),
		"upgrade":     s.ifMeantForUs(s.alone(s.upgrade)),
		"factory":     s.ifMeantForUs(s.alone(s.factory)),
		"certupdate":  s.alone(s.updateCertificates),
		"transfer":    s.ifMeantForUs(s.alone(s.transfer)),
		"fixedconfig": s.ifMeantForUs(s.relay),
		"leds":        s.leds,
		"trace":       s.ifMeantForUs(s.trace),
		"script":      s.ifMeantForUs(s.script),
		"rtty": func(context.Context, *ucentral.Call) error {
			return errors.New("this switch opens no remote shell; use SSH")
		},
	}
}

// ifMeantForUs guards a command. Those without it help to find a switch with the wrong certificate, or change nothing else.
func (s Switch) ifMeantForUs(handler ucentral.Handler) ucentral.Handler {
	return func(ctx context.Context, call *ucentral.Call) error {
		if err := s.Daemon.CheckSerial(ctx); err != nil {
			return err
		}
		return handler(ctx, call)
	}
}

// alone keeps a reboot from cutting an installation short, and one change of identity another.
func (s Switch) alone(handler ucentral.Handler) ucentral.Handler {
	return func(ctx context.Context, call *ucentral.Call) error {
		if !s.turn.TryLock() {
			return errTurnTaken
		}
		defer s.turn.Unlock()
		return handler(ctx, call)
	}
}

func (s Switch) permit(command string) error {
	if slices.Contains(s.Allowed, command) {
		return nil
	}
	return fmt.Errorf("%s is off on this switch: add it to allow-commands in /etc/ucentral/agent.yaml", command)
}
