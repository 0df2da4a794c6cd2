package agent

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"ucentral-agent/internal/agent/evidence"
	"ucentral-agent/internal/configdb"
)

// How long a broken session can go on looking established: BFD gives up after 3 x 300 ms.
const (
	settleWithBFD = 1500 * time.Millisecond
	longestSettle = 10 * time.Second
)

// sessionsAtRisk returns the ports whose session is up, is still wanted, and could be broken by
// the course. A session that the course cannot affect is not held against it: its neighbour may
// be taking a push of its own.
func (a *Agent) sessionsAtRisk(ctx context.Context, c *course) []string {
	var wanted []string
	for _, key := range c.live.Keys("BGP_NEIGHBOR") {
		port := configdb.PortOf(key)
		if neighbor, kept := c.target[key]; kept && port != "" && !isShut(neighbor) && c.target["PORT|"+port]["admin_status"] == "up" {
			wanted = append(wanted, port)
		}
	}
	if wanted = c.plan.Endangered(wanted); len(wanted) == 0 {
		return nil
	}
	summary, err := a.frr.Summary(ctx)
	if err != nil {
		a.log.Warn("cannot tell which sessions are up", "error", err)
	}
	slices.SortFunc(wanted, configdb.CompareNames)
	return slices.DeleteFunc(wanted, func(port string) bool { return !summary.Sessions[port].Up() })
}

// judge returns a verdictError unless the ASIC has taken the course and the sessions are up again.
func (a *Agent) judge(ctx context.Context, c *course, sessions []string) error {
	if err := a.awaitSessions(ctx, c.target, sessions); err != nil {
		return err
	}
	changes := withoutHandedBackHeadroom(configdb.WithUsers(c.target, c.changes))
	return a.await(ctx, c, evidence.Question{Changes: changes, Settled: true}, a.settings.EvidenceTimeout)
}

// withoutHandedBackHeadroom leaves out the priority groups of ports that have their cable length back. buffermgrd
// has bound those for the port's present speed, and the remembered profile can be that of another.
func withoutHandedBackHeadroom(changes []configdb.Change) []configdb.Change {
	handedBack := map[string]bool{}
	for _, c := range changes {
		if configdb.Table(c.Key) == "CABLE_LENGTH" {
			for port, length := range c.Old {
				handedBack[port] = length == "0m" && c.Differs(port)
			}
		}
	}
	return slices.DeleteFunc(changes, func(c configdb.Change) bool {
		return configdb.Table(c.Key) == "BUFFER_PG" && handedBack[configdb.PortOf(c.Key)]
	})
}

// awaitSessions waits until each session has been seen up, late enough that it would have failed by then.
func (a *Agent) awaitSessions(ctx context.Context, target configdb.DB, ports []string) error {
	if len(ports) == 0 {
		return nil
	}
	settle := settleTime(target, ports)
	if !sleep(ctx, settle) {
		return ctx.Err()
	}
	var state string
	back, err := poll(ctx, a.settings.Probation-settle, func() (bool, error) {
		summary, err := a.frr.Summary(ctx)
		ports = slices.DeleteFunc(ports, func(port string) bool { return summary.Sessions[port].Up() })
		// A session that an operator has shut down meanwhile is no longer wanted.
		rows, _ := a.configRows(ctx, slices.Concat(configdb.KeysOf("PORT", ports), configdb.KeysOf("BGP_NEIGHBOR|default", ports)))
		ports = slices.DeleteFunc(ports, func(port string) bool { return isShut(rows["PORT|"+port]) || isShut(rows[configdb.NeighborKey(port)]) })
		if len(ports) == 0 {
			return true, nil
		}
		if state = summary.Sessions[ports[0]].Describe(); err != nil {
			state = err.Error()
		}
		return false, a.redis.Ready(ctx)
	})
	if back || err != nil {
		return err
	}
	return &verdictError{fmt.Sprintf("the BGP sessions on %s were up and did not come back within %s (%s: %s)",
		configdb.Brief(ports), a.settings.Probation, ports[0], state)}
}

func settleTime(target configdb.DB, ports []string) time.Duration {
	settle := settleWithBFD
	for _, port := range ports {
		group := target["BGP_PEER_GROUP|default|"+target[configdb.NeighborKey(port)]["peer_group_name"]]
		if hold, _ := strconv.Atoi(group["holdtime"]); group["bfd"] != "true" {
			settle = max(settle, time.Duration(hold+1)*time.Second)
		}
	}
	return min(settle, longestSettle)
}
