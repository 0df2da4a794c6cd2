package frr

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The daemons that the agent's rows need.
const (
	Zebra   = "zebra"
	BGPD    = "bgpd"
	BFDD    = "bfdd"
	Staticd = "staticd"
)

// StoppedError reports a daemon that is dead while others run.
type StoppedError struct{ Daemon string }

func (e StoppedError) Error() string {
	return e.Daemon + " is not running; see why in the syslog, and run `systemctl restart bgp`"
}

// Daemons is those that vtysh reaches. It is nil if that is not known.
type Daemons []string

// Stopped returns those of some daemons that are known not to run.
func (d Daemons) Stopped(wanted ...string) (stopped []StoppedError) {
	for _, daemon := range wanted {
		if d != nil && !slices.Contains(d, daemon) {
			stopped = append(stopped, StoppedError{daemon})
		}
	}
	return stopped
}

// daemonList is what `show daemons` prints: a space before each name (vtysh/vtysh.c).
var daemonList = regexp.MustCompile(`(?m)^( [a-z][a-z0-9]*)+$`)

// Daemons asks which of them run.
func (c Client) Daemons(ctx context.Context) (Daemons, error) {
	output, err := c.run(ctx, "show daemons")
	if err != nil {
		return nil, err
	}
	list := daemonList.Find(output)
	if list == nil {
		return nil, fmt.Errorf("vtysh \"show daemons\" names none: %.80q", output)
	}
	return strings.Fields(string(list)), nil
}

var notRunning = regexp.MustCompile(`\b(zebra|bgpd|bfdd|staticd|mgmtd) is not running`)

// nameStopped puts vtysh's complaint about a dead daemon in the words that are used everywhere.
func nameStopped(err error) error {
	if err == nil {
		return nil
	}
	if match := notRunning.FindStringSubmatch(err.Error()); match != nil {
		return StoppedError{match[1]}
	}
	return err
}
