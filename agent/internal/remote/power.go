package remote

import (
	"context"
	"errors"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/ucentral"
)

func (s Switch) reboot(ctx context.Context, call *ucentral.Call) error {
	if err := s.need("reboot"); err != nil {
		return err
	}
	call.Reply(ucentral.Applied, "rebooting")
	return s.restartFor(ctx, call, "rebooting", func() error { return nil })
}

// restartFor also tells the controller of the reboot.
func (s Switch) restartFor(ctx context.Context, call *ucentral.Call, activity string, lastStep func() error) error {
	return s.restart(ctx, activity, func() error {
		err := lastStep()
		if err == nil {
			call.Link.Event("device.reboot", map[string]string{"description": activity + " at the controller's request"})
		}
		return err
	})
}

func (s Switch) factory(ctx context.Context, call *ucentral.Call) error {
	params := struct {
		KeepRedirector int `json:"keep_redirector"`
	}{1}
	if err := errors.Join(s.permit("factory"), call.Params(&params), s.need("config-setup", "reboot")); err != nil {
		return err
	}
	call.Reply(ucentral.Applied, "erasing the configuration but for management access, and rebooting")
	return s.restartFor(ctx, call, "resetting to the factory configuration", func() error {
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
