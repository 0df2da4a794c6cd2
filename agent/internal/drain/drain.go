// Package drain serves the commands drain and undrain, and judges whether the traffic has left. The writer changes the rows.
package drain

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"ucentral-agent/agent/internal/paths"
	"ucentral-agent/agent/internal/records"
	"ucentral-agent/configdb"
	"ucentral-agent/configdb/redisdb"
	"ucentral-agent/internal/answer"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/planes"
	"ucentral-agent/telemetry"
)

const maxWait = time.Hour

// Writer puts a drain in force.
type Writer interface {
	// Drain returns the ports whose traffic must leave. Without ports it drains the whole switch.
	Drain(ctx context.Context, who string, ports []string) ([]string, error)
	Undrain(ctx context.Context, who string, ports []string) (api.Done, error)
	Snapshot() *records.Snapshot
}

// Commands serves drain and undrain.
type Commands struct {
	Writer    Writer
	Databases *redisdb.Conn
	Counters  telemetry.Source
	FRR       frr.Client
}

// Drain has the writer drain some ports or the switch, and then waits for the traffic to leave.
func (c Commands) Drain(ctx context.Context, o api.Order) (api.DrainResult, error) {
	if o.Duration <= 0 || o.Duration > maxWait || o.QuietRate < 1 {
		return api.DrainResult{}, fmt.Errorf("the wait is at most %s, and it and the quiet rate must be above 0", maxWait)
	}
	ports, err := c.selectPorts(ctx, o.Ports)
	if err != nil {
		return api.DrainResult{}, err
	}
	return c.drain(ctx, o, ports)
}

func (c Commands) drain(ctx context.Context, o api.Order, ports []string) (api.DrainResult, error) {
	// The traffic can be gone by the time that a slow write returns.
	stopWatching := watchLoad(ctx, c.Counters, float64(o.QuietRate))
	watched, err := c.Writer.Drain(ctx, o.Who, ports)
	busy := stopWatching()
	if err != nil {
		return api.DrainResult{}, err
	}
	wasBusy := slices.ContainsFunc(watched, func(port string) bool { return busy[port] })
	safe, sawTraffic := awaitQuiet(ctx, c.Counters, watched, float64(o.QuietRate), o.Duration)
	var result api.DrainResult
	otherWay := otherWayAround(sawTraffic || wasBusy)
	if len(ports) > 0 {
		result.Stranded, otherWay = c.otherWayOut(ctx)
	}
	switch {
	case !safe.Good():
		result.Text = fmt.Sprintf("not safe after %s: %s; the drain stays in force", o.Duration, safe.Reason())
	case !otherWay.Good():
		result.Text = "not safe: " + otherWay.Reason() + "; the drain stays in force"
	default:
		result.Safe = true
		result.Text = "drained " + cmp.Or(configdb.Brief(ports), "the switch") + ": the counters show the traffic gone, and it is safe to work on"
	}
	return result, nil
}

// otherWayAround says whether the neighbours can do without this switch. It cannot see their routes, only traffic that has left.
func otherWayAround(trafficLeft bool) answer.Answer {
	if !trafficLeft {
		return answer.Unknown("the switch carried no traffic that could be seen to move, so it may be its neighbours' last way; look at their routes")
	}
	return answer.Good()
}

// otherWayOut says whether this switch can do without its drained ports. It also returns the routes that cannot.
func (c Commands) otherWayOut(ctx context.Context) ([]netip.Prefix, answer.Answer) {
	now := c.Writer.Snapshot()
	stranded, withinSubnet, err := paths.Stranded(ctx, c.Databases, now.Notes.WantedDrain(now.State.Intent.Translation.Paths).Ports)
	// The last link to a neighbour always strands its loopback. A subnet has servers, even if they are idle now.
	if i := slices.IndexFunc(stranded, func(route netip.Prefix) bool { return !route.IsSingleIP() }); i >= 0 {
		return stranded, answer.Bad("only drained ports lead to %s", stranded[i])
	}
	if err != nil || !withinSubnet {
		return stranded, answer.Of(err)
	}
	// A switch that is not pinned yet keeps a neighbour's pinned route on a drained link, and the longest prefix wins.
	pinned, err := c.FRR.PinnedRoutes(ctx, []int{planes.None})
	for _, route := range stranded {
		if _, isPinned := pinned[route.String()]; isPinned {
			return stranded, answer.Bad("%s is pinned to a drained port; finish the rollout to or from pinned paths first", route.Addr())
		}
	}
	return stranded, answer.Of(err)
}

// Undrain ends the drain of some ports, or all of it.
func (c Commands) Undrain(ctx context.Context, o api.Order) (api.Done, error) {
	ports, err := c.selectPorts(ctx, o.Ports)
	if err != nil {
		return api.Done{}, err
	}
	return c.Writer.Undrain(ctx, o.Who, ports)
}

// selectPorts resolves the command line's selectors as a document's.
func (c Commands) selectPorts(ctx context.Context, selectors []string) ([]string, error) {
	live, err := c.Databases.ReadConfig(ctx)
	if err != nil || len(selectors) == 0 {
		return nil, err
	}
	text, _ := json.Marshal(selectors)
	report := &jsondoc.Report{}
	list, err := jsondoc.Parse(text, report)
	if err != nil {
		return nil, err
	}
	panel := configdb.NewPorts(live, nil)
	names := configdb.Names(panel.Select(list))
	panel.CheckReadings()
	if len(report.Problems) > 0 { // a command has nowhere to put a warning
		return nil, errors.New(report.Problems[0].Reason)
	}
	return names, nil
}
