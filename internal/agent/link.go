package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"ucentral-agent/internal/agent/remote"
	"ucentral-agent/internal/agent/ucentral"
	"ucentral-agent/internal/configdb"
)

const (
	// expiryWarning is how long before its end a certificate raises an alarm.
	expiryWarning = 30 * 24 * time.Hour
	linkLook      = time.Second

	// The runtime writes a crash to crashPath. The next start keeps it as lastCrashPath, and owes a report.
	crashPath     = stateDir + "/crash.log"
	LastCrashPath = stateDir + "/last-crash.log"
	crashOwed     = stateDir + "/crash-unreported"
	// rebootReported is gone with each boot.
	rebootReported = runDir + "/reboot-reported"
)

var (
	alarmExpiry = alarmKind{"certificate-expiring", Warning}
	alarmSerial = alarmKind{"serial-mismatch", Warning}
)

func (a *Agent) newLink() *ucentral.Client {
	config := a.settings.Link(a.host)
	config.Log = a.log
	config.Handlers = remote.Switch{
		Host: a.host, VRF: a.settings.VRF, Allowed: a.settings.AllowCommands, ScratchDir: a.host.Path(runDir), Daemon: device{a},
	}.Handlers()
	return ucentral.NewClient(config, device{a})
}

// CheckExpiry returns an error if a certificate that is still valid is about to expire.
func CheckExpiry(expiry time.Time) error {
	if left := time.Until(expiry); left > 0 && left < expiryWarning {
		return fmt.Errorf("this switch's certificate expires on %s, in %.0f days: renew it; new files take effect by themselves",
			expiry.UTC().Format("2006-01-02 15:04 MST"), left.Hours()/24)
	}
	return nil
}

// watchLink keeps the capabilities and the alarms about the certificate up to date.
// It also tells a controller that has stayed what happened before this start.
func (a *Agent) watchLink(ctx context.Context) {
	var baseMAC string
	described := time.Now()
	for reported := false; ; {
		link := a.link.Link()
		if baseMAC == "" {
			rows, _ := a.configRows(ctx, []string{configdb.Metadata}) // Redis may come later
			baseMAC = rows[configdb.Metadata]["mac"]
		}
		a.alarms.set(alarmExpiry, CheckExpiry(link.CertificateExpiry))
		a.alarms.set(alarmSerial, a.settings.CheckSerial(link.Serial, baseMAC))
		if !reported && link.Connected && time.Since(link.Since) > linkLook {
			a.reportReboot()
			a.reportCrash()
			reported = true
		}
		if link.Connected && time.Since(described) >= describeInterval(a.link.Announced()) {
			device{a}.followCapabilities(ctx)
			described = time.Now()
		}
		if !sleep(ctx, linkLook) {
			return
		}
	}
}

func (a *Agent) reportReboot() {
	cause, err := a.host.LastReboot()
	if _, marker := os.Stat(a.host.Path(rebootReported)); err != nil || marker == nil {
		return
	}
	a.link.RebootLog(cause.Found, cause.Cause, []string{"user: " + cause.User, "time: " + cause.Time, "comment: " + cause.Comment})
	_ = os.WriteFile(a.host.Path(rebootReported), nil, 0o644) // at worst it is reported twice
}

func (a *Agent) reportCrash() {
	if os.Remove(a.host.Path(crashOwed)) != nil {
		return
	}
	if text, err := os.ReadFile(a.host.Path(LastCrashPath)); err == nil {
		a.link.CrashLog(strings.Split(strings.TrimSpace(string(text)), "\n"))
	}
}

// recordCrashes has a panic, or the watchdog's SIGABRT, leave its stack traces in a file.
func (a *Agent) recordCrashes() error {
	path := a.host.Path(crashPath)
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		a.log.Warn("the agent crashed before this start", "traces", a.host.Path(LastCrashPath))
		if err := errors.Join(os.Rename(path, a.host.Path(LastCrashPath)), os.WriteFile(a.host.Path(crashOwed), nil, 0o600)); err != nil {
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

func (d device) Pause(ctx context.Context, activity string) (resume func(), err error) {
	select {
	case d.pen <- struct{}{}:
		d.doing(activity)
		return d.dropPen, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (d device) Forget() error {
	// The directory itself may be a link, or a mount of the unit's sandbox.
	entries, err := os.ReadDir(d.host.Path(stateDir))
	for _, entry := range entries {
		err = errors.Join(err, os.RemoveAll(d.host.Path(stateDir, entry.Name())))
	}
	d.load()
	return err
}

func (d device) SaveServer(server, name string) error {
	_, err := SaveSettings(d.host, Setting{"server", server}, Setting{"server-name", name})
	return err
}
