// Package units asks systemd why a service is inactive. It changes nothing.
package units

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"ucentral-agent/agent/internal/wait"
)

const (
	// answerLife is how long an answer is used before systemd is asked again.
	answerLife = time.Minute
	maxUnits   = 256
)

var unitName = regexp.MustCompile(`^\w[\w@.:-]*$`)

// Systemd runs systemctl.
type Systemd interface {
	Systemctl(ctx context.Context, verb string, args ...string) ([]byte, error)
}

// Conditions tells a service that systemd skipped from one that was stopped. SONiC's older images call both "Inactive".
type Conditions struct {
	systemd Systemd
	asked   chan string

	mu      sync.Mutex
	answers map[string]answer
}

type answer struct {
	unmet bool
	at    time.Time
}

// New returns Conditions that learn nothing until Run.
func New(systemd Systemd) *Conditions {
	return &Conditions{systemd: systemd, asked: make(chan string, maxUnits), answers: map[string]answer{}}
}

// Unmet reports whether a condition kept a service from starting. It never waits, so it is false until systemd has answered.
func (c *Conditions) Unmet(service string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	known, isKnown := c.answers[service]
	if time.Since(known.at) < answerLife || !isKnown && len(c.answers) >= maxUnits || !unitName.MatchString(service) {
		return known.unmet
	}
	select {
	case c.asked <- service:
		c.answers[service] = answer{known.unmet, time.Now()}
	default:
	}
	return known.unmet
}

// Run puts the questions to systemd until ctx ends.
func (c *Conditions) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case service := <-c.asked:
			c.ask(ctx, service)
		}
	}
}

// ask follows system-health's sysmonitor.py: a unit that was never tried also has the result "no", but no time.
func (c *Conditions) ask(ctx context.Context, service string) {
	ctx, cancel := context.WithTimeout(ctx, wait.ForReading)
	defer cancel()
	text, err := c.systemd.Systemctl(ctx, "show", "--property=ConditionResult,ConditionTimestampMonotonic", service+".service")
	if err != nil {
		return
	}
	lines := strings.Fields(string(text))
	unmet := slices.Contains(lines, "ConditionResult=no") && !slices.Contains(lines, "ConditionTimestampMonotonic=0")
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answers[service] = answer{unmet, time.Now()}
}
