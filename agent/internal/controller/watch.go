package controller

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"ucentral-agent/agent/internal/alarms"
	"ucentral-agent/agent/internal/wait"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/store"
)

const (
	linkLook = time.Second

	// The runtime writes a crash to crashPath. The next start keeps it, and owes a report.
	crashPath = store.Dir + "/crash.log"
	crashOwed = store.Dir + "/crash-unreported"
	// rebootReported is gone with each boot.
	rebootReported = api.RunDir + "/reboot-reported"
)

// Watch keeps the capabilities and the alarms about the certificate up to date.
// It also tells a controller that has stayed what happened before this start, and has a state sent when the findings change.
func (d *Device) Watch(ctx context.Context) {
	var baseMAC string
	var inspected time.Time
	var extra extraStates
	described := time.Now()
	for reported := false; ; {
		link := d.Link.Link()
		if baseMAC == "" {
			rows, _ := d.Databases.Rows(ctx, configdb.ConfigDB, []string{configdb.Metadata}) // Redis may come later
			baseMAC = rows[configdb.Metadata]["mac"]
		}
		if time.Since(inspected) >= filesLook {
			judgeCertificate(d.Alarms, d.Link.Config().Inspect(), link)
			inspected = time.Now()
		}
		d.Alarms.Set(alarms.Serial, d.Settings.CheckSerial(link.Serial, baseMAC))
		if !reported && link.Connected && time.Since(link.Since) > linkLook {
			d.reportReboot()
			d.reportCrash()
			reported = true
		}
		if link.Connected && time.Since(described) >= describeInterval(d.Link.Announced()) {
			d.followCapabilities(ctx)
			described = time.Now()
		}
		if extra.due(d.Status.Monitor.Turns(), time.Now()) {
			d.Link.StateChanged()
		}
		if !wait.Sleep(ctx, linkLook) {
			return
		}
	}
}

func (d *Device) reportReboot() {
	cause, err := d.Host.LastReboot()
	if _, marker := os.Stat(d.Host.Path(rebootReported)); err != nil || marker == nil {
		return
	}
	d.Link.RebootLog(cause.Found, cause.Cause, []string{"user: " + cause.User, "time: " + cause.Time, "comment: " + cause.Comment})
	_ = os.WriteFile(d.Host.Path(rebootReported), nil, 0o644) // at worst it is reported twice
}

func (d *Device) reportCrash() {
	if err := os.Remove(d.Host.Path(crashOwed)); err != nil {
		return
	}
	if text, err := os.ReadFile(d.Host.Path(store.LastCrashPath)); err == nil {
		d.Link.CrashLog(strings.Split(strings.TrimSpace(string(text)), "\n"))
	}
}

// RecordCrashes has a panic, or the watchdog's SIGABRT, leave its stack traces in a file.
func RecordCrashes(host sonic.Host, log *slog.Logger) error {
	path := host.Path(crashPath)
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		log.Warn("the agent crashed before this start", "traces", host.Path(store.LastCrashPath))
		if err := errors.Join(os.Rename(path, host.Path(store.LastCrashPath)), os.WriteFile(host.Path(crashOwed), nil, 0o600)); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	return debug.SetCrashOutput(file, debug.CrashOptions{})
}
