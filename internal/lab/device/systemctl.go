package device

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"ucentral-agent/internal/lab/control"
)

// The start limit of SONiC's bgp.service.
const (
	startBurst    = 3
	startInterval = 20 * time.Minute
)

var errStartLimit = errors.New("job for bgp.service failed: start request repeated too quickly (see systemctl reset-failed bgp)")

type bgpUnit struct {
	containers Containers
	log        *slog.Logger

	state  string // systemd's ActiveState
	since  time.Time
	starts []time.Time
}

// age makes the unit's start count as an hour ago, so that it is not held against later ones.
func (u *bgpUnit) age() { u.since, u.starts = time.Now().Add(-time.Hour), nil }

func (u *bgpUnit) start(ctx context.Context) error {
	if u.state == "active" {
		return nil
	}
	u.state = "failed"
	u.starts = slices.DeleteFunc(u.starts, func(t time.Time) bool { return time.Since(t) > startInterval })
	if len(u.starts) >= startBurst {
		return errStartLimit
	}
	u.starts = append(u.starts, time.Now())
	mode, err := u.containers.StartBGP(ctx)
	if err != nil {
		return err
	}
	u.log.Info("bgp started", "mode", mode)
	u.state, u.since = "active", time.Now()
	return nil
}

func (u *bgpUnit) stop(ctx context.Context) error {
	u.state = "inactive"
	return u.containers.StopBGP(ctx)
}

// restart stops the unit before it looks at the start limit, so one restart too many leaves it down.
func (u *bgpUnit) restart(ctx context.Context) error {
	if err := u.stop(ctx); err != nil {
		return err
	}
	return u.start(ctx)
}

// splitFlags separates the words of a command line from its options.
func splitFlags(args []string) (words, flags []string) {
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") {
			flags = append(flags, arg)
		} else {
			words = append(words, arg)
		}
	}
	return words, flags
}

func (d *Device) systemctl(ctx context.Context, args []string) (string, error) {
	words, flags := splitFlags(args)
	if len(words) == 2 && strings.TrimSuffix(words[1], ".service") == ptpUnit {
		return controlPTP(&d.ptp, words[0], flags)
	}
	d.lifeCycle.Lock()
	defer d.lifeCycle.Unlock()
	switch strings.TrimSuffix(strings.Join(words, " "), ".service") {
	case "restart bgp":
		return "", d.bgp.restart(ctx)
	case "start bgp":
		return "", d.bgp.start(ctx)
	case "stop bgp":
		return "", d.bgp.stop(ctx)
	case "reset-failed", "reset-failed bgp":
		d.bgp.starts = nil
		return "", nil
	case "is-active bgp":
		if d.bgp.state != "active" {
			return d.bgp.state + "\n", errors.New("bgp.service is not active")
		}
		return "active\n", nil
	case "show bgp":
		return d.bgp.show(flags), nil
	case "stop swss":
		return "", d.StopSwss(ctx)
	case "restart swss":
		if err := d.StopSwss(ctx); err != nil {
			return "", err
		}
		return "", d.StartSwss(ctx)
	}
	return "", control.Usagef("the lab's systemctl has: start|stop|restart|is-active|show|reset-failed bgp, stop|restart swss, start|stop|try-restart|is-active|show %s", ptpUnit)
}

func (u *bgpUnit) show(flags []string) string {
	var wanted []string
	for _, flag := range flags {
		if names, found := strings.CutPrefix(flag, "--property="); found {
			wanted = append(wanted, strings.Split(names, ",")...)
		}
	}
	var output string
	for _, property := range [][2]string{{"ActiveState", u.state}, {"ActiveEnterTimestamp", u.since.UTC().Format("Mon 2006-01-02 15:04:05 MST")}} {
		if len(wanted) > 0 && !slices.Contains(wanted, property[0]) {
			continue
		}
		if !slices.Contains(flags, "--value") {
			output += property[0] + "="
		}
		output += property[1] + "\n"
	}
	return output
}
