package remote

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"time"

	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/ucentral"
)

//go:embed locator.py
var locatorProgram string

const (
	noLocatorStatus = 3 // of locator.py
	noLEDsError     = 1 // of the protocol
	maxBlinkSeconds = 999
)

func (s Switch) leds(ctx context.Context, call *ucentral.Call) error {
	params := struct {
		Pattern  string
		Duration uint32
	}{Duration: 30}
	if err := call.Params(&params); err != nil {
		return err
	}
	first, known := map[string]string{"on": "on", "off": "off", "blink": "on"}[params.Pattern]
	if !known {
		return fmt.Errorf("pattern is %.32q; expected on, off or blink", params.Pattern)
	}
	err := s.setLocator(ctx, first, 0)
	if exit, failed := errors.AsType[*exec.ExitError](err); failed && exit.ExitCode() == noLocatorStatus {
		call.Reply(noLEDsError, "this platform has no locator LED")
		return nil
	}
	if err != nil {
		return err
	}
	if params.Pattern != "blink" {
		call.Reply(ucentral.Applied, "the locator LED is "+first)
		return nil
	}
	// PROTOCOL.md counts milliseconds, and callers send 30. No blink of under a second can be meant.
	seconds := max(int(params.Duration), 1)
	if seconds > maxBlinkSeconds {
		seconds = min(seconds/1000, maxBlinkSeconds)
	}
	call.Reply(ucentral.Applied, fmt.Sprintf("the locator LED blinks for %d s", seconds))
	return s.setLocator(ctx, "blink", seconds)
}

func (s Switch) setLocator(ctx context.Context, pattern string, seconds int) error {
	return s.runLogged(ctx, sonic.Job{
		Program: "python3", Args: []string{"-c", locatorProgram, pattern, strconv.Itoa(seconds)},
		Limit: time.Minute + 2*time.Duration(seconds)*time.Second,
	})
}
