package remote

import (
	"context"
	"errors"
	"fmt"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/ucentral"
)

const (
	rebootLimit = 10 * time.Minute
	// shutdownLimit is how long a switch may take to stop the agent, once reboot has returned.
	shutdownLimit = 3 * time.Minute
)

func (s Switch) reboot(ctx context.Context, call *ucentral.Call) error {
	if err := s.need("reboot"); err != nil {
		return err
	}
	call.Reply(ucentral.Applied, "rebooting")
	return s.restart(ctx, call, "rebooting", func() error { return nil })
}

// restart reboots after a last step, with no change of the configuration between or during them.
func (s Switch) restart(ctx context.Context, call *ucentral.Call, activity string, lastStep func() error) error {
	resume, err := s.Daemon.Pause(ctx, activity)
	if err != nil {
		return err
	}
	defer resume()
	if err := lastStep(); err != nil {
		return err
	}
	call.Link.Event("device.reboot", map[string]string{"description": activity + " at the controller's request"})
	if err := s.runLogged(ctx, sonic.Job{Program: "reboot", Limit: rebootLimit}); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return nil
	case <-time.After(shutdownLimit):
		return errors.New("reboot succeeded, but the switch still runs")
	}
}

func (s Switch) runLogged(ctx context.Context, job sonic.Job) error {
	if err := s.Host.RunJob(ctx, job); err != nil {
		return fmt.Errorf("%w (see journalctl -t ucentral-job)", err)
	}
	return nil
}

func (s Switch) factory(ctx context.Context, call *ucentral.Call) error {
	params := struct {
		KeepRedirector int `json:"keep_redirector"`
	}{1}
	if err := errors.Join(s.permit("factory"), call.Params(&params), s.need("config-setup", "reboot")); err != nil {
		return err
	}
	call.Reply(ucentral.Applied, "erasing the configuration but for management access, and rebooting")
	return s.restart(ctx, call, "resetting to the factory configuration", func() error {
		if err := s.runLogged(ctx, sonic.Job{Program: "config-setup", Args: []string{"factory", "keep-basic"}, Limit: rebootLimit}); err != nil {
			return err
		}
		err := s.Host.EditSavedConfig([]configdb.Change{{Key: sonic.FeatureKey, New: sonic.FeatureRow(true)}})
		if err == nil {
			err = s.Daemon.Forget()
		}
		if err == nil && params.KeepRedirector == 0 {
			err = s.Daemon.SaveServer("", "")
		}
		return err
	})
}
