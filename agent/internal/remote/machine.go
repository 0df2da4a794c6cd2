package remote

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/ucentral"
)

const (
	rebootLimit = 10 * time.Minute
	// shutdownLimit is how long a switch may take to stop the agent, once reboot has returned.
	shutdownLimit = 3 * time.Minute
)

// Machine installs images and reboots, for the controller and for ucentral-fabric.
type Machine struct {
	Host sonic.Host
	VRF  sonic.VRF
	// Files says whom to trust with a download, and ImageDir, which is on disk, takes an image that is being installed.
	Files    ucentral.Config
	ImageDir string
	// Pause waits for a change under way, and allows no other until resume is called.
	Pause func(ctx context.Context, activity string) (resume func(), err error)
	Log   *slog.Logger

	// turn is held by whatever a reboot must not cut short.
	turn sync.Mutex

	mu         sync.Mutex
	installing bool
	failure    string
}

var errTurnTaken = errors.New("a reboot, upgrade, factory reset, certificate update or transfer is under way")

// StartUpgrade installs an image in the background, and reboots if that succeeds.
func (m *Machine) StartUpgrade(ctx context.Context, o api.Order) (api.Done, error) {
	image, err := m.checkImage(o.URI, o.Signature)
	if err != nil || o.CheckOnly {
		return api.Done{Text: "the image can be tried"}, err
	}
	if !m.turn.TryLock() {
		return api.Done{}, errTurnTaken
	}
	m.Log.Info("installing an image", "by", o.Who)
	m.report(true, nil)
	go func() {
		defer m.turn.Unlock()
		ctx := context.WithoutCancel(ctx) // the caller has its answer
		err := m.install(ctx, image)
		if err == nil {
			err = m.restart(ctx, "rebooting into a new image", func() error { return nil })
		}
		m.Log.Error("the upgrade failed", "error", err)
		m.report(false, err)
	}()
	return api.Done{Text: installing}, nil
}

func (m *Machine) report(installing bool, failure error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.installing, m.failure = installing, ""
	if failure != nil {
		m.failure = failure.Error()
	}
}

// Upgrading reports whether an upgrade from StartUpgrade is under way, and why the last one failed.
func (m *Machine) Upgrading() (underWay bool, failure string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.installing, m.failure
}

// restart reboots after a last step, with no change of the configuration between or during them.
func (m *Machine) restart(ctx context.Context, activity string, lastStep func() error) error {
	resume, err := m.Pause(ctx, activity)
	if err != nil {
		return err
	}
	defer resume()
	if err := lastStep(); err != nil {
		return err
	}
	if err := m.runLogged(ctx, sonic.Job{Program: "reboot", Limit: rebootLimit}); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return nil
	case <-time.After(shutdownLimit):
		return errors.New("reboot succeeded, but the switch still runs")
	}
}

func (m *Machine) runLogged(ctx context.Context, job sonic.Job) error {
	if err := m.Host.RunJob(ctx, job); err != nil {
		return fmt.Errorf("%w (see journalctl -t ucentral-job)", err)
	}
	return nil
}

// need checks for programs before the reply, after which a failure can only be logged.
func (m *Machine) need(programs ...string) error {
	for _, program := range programs {
		if _, err := m.Host.Find(program); err != nil {
			return err
		}
	}
	return nil
}
