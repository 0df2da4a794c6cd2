package agent

import (
	"context"
	"sync"
	"time"

	"ucentral-agent/internal/agent/store"
	"ucentral-agent/internal/telemetry"
	"ucentral-agent/internal/telemetry/explain"
)

// statusLifetime spares Redis and FRR a look at every section for each scrape, report or frame of top.
const statusLifetime = 30 * time.Second

// statusCache is the latest status, and the committed state that it describes.
type statusCache struct {
	mu     sync.Mutex
	status Status
	of     *store.State
	until  time.Time
}

// recentStatus returns a status of the running revision. One that is still on its way to confirmed is kept only briefly.
func (a *Agent) recentStatus(ctx context.Context) Status {
	c := &a.recent
	c.mu.Lock()
	defer c.mu.Unlock()
	if state := a.now().state; state != c.of || time.Now().After(c.until) {
		lifetime := statusLifetime
		c.status = a.Status(context.WithoutCancel(ctx))
		if state != c.of || c.status.Activity != "" || !c.status.Healthy {
			lifetime = statusPatience
		}
		c.of, c.until = state, time.Now().Add(lifetime)
	}
	return c.status
}

// overview is the monitor with the configuration's troubles added, so that the switch has one list of alarms and one score.
type overview struct {
	agent  *Agent
	status Status
}

func (a *Agent) overview(ctx context.Context) overview { return overview{a, a.recentStatus(ctx)} }

func (o overview) Snapshot() *telemetry.Snapshot { return o.agent.monitor.Snapshot() }

func (o overview) Trend(port string, polls int) explain.Trend {
	return o.agent.monitor.Trend(port, polls)
}

func (o overview) Alarms() explain.Alarms { return o.agent.monitor.Alarms().With(o.configuration()) }

// configuration returns the writer's alarms, and its failed sections as faults.
func (o overview) configuration() explain.Alarms {
	own := o.agent.alarms.shared()
	for _, section := range o.status.Sections {
		if section.State == Failed {
			own.Faults = append(own.Faults, explain.Alarm{
				Code: "section-failed", Severity: explain.Critical, Resource: section.Name, Summary: section.Name + ": " + section.Reason,
			})
		}
	}
	return own
}
