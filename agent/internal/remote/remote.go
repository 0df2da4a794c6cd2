// Package remote serves the controller's commands that act on the switch itself, not on its configuration.
package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/ucentral"
)

// Daemon is what the commands need of the agent.
type Daemon interface {
	// Pause waits for a change under way, and allows no other until resume is called.
	Pause(ctx context.Context, activity string) (resume func(), err error)
	// CheckSerial returns an error if the controller takes this switch for another.
	CheckSerial(ctx context.Context) error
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
	// ScratchDir takes the files of a running command, and ImageDir, which is on disk, an image that is being installed.
	ScratchDir, ImageDir string
	Daemon               Daemon
}

// Handlers returns the commands by method.
func (s Switch) Handlers() map[string]ucentral.Handler {
	// A reboot must not cut an installation short, nor one change of identity another.
	exclusive := make(turn, 1)
	return map[string]ucentral.Handler{
		"reboot":     s.ifMeantForUs(exclusive.take(s.reboot)),
		"upgrade":    s.ifMeantForUs(exclusive.take(s.upgrade)),
		"factory":    s.ifMeantForUs(exclusive.take(s.factory)),
		"certupdate": exclusive.take(s.updateCertificates),
		"transfer":   s.ifMeantForUs(exclusive.take(s.transfer)),
		"leds":       s.leds,
		"trace":      s.ifMeantForUs(s.trace),
		"script":     s.ifMeantForUs(s.script),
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
