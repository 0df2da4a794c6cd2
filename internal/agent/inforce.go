package agent

import (
	"strconv"

	"ucentral-agent/internal/agent/store"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/telemetry"
)

// fecInForce returns the FEC mode of each port whose row has none of its own, as it was before the agent gave it one.
// orchagent keeps a mode when its field is deleted, so only writing the earlier one gives it back.
func fecInForce(facts *configdb.Facts, running *store.Intent) map[string]string {
	modes, taken := map[string]string{}, map[string]bool{}
	for _, rule := range running.Translation.Rules {
		for i := 0; rule.Set["fec"] != "" && i < len(rule.Keys); i++ {
			taken[rule.Keys[i]] = true
		}
	}
	for _, port := range facts.Ports.All {
		key, mode := "PORT|"+port.Name, facts.State["PORT_TABLE|"+port.Name]["fec"]
		if taken[key] {
			mode = running.Inputs.FEC[port.Name]
		}
		if facts.DB[key]["fec"] == "" && (mode == "rs" || mode == "fc" || mode == "none") {
			modes[port.Name] = mode
		}
	}
	return modes
}

// valuesInForce returns, by row, what the switch uses where a field is absent.
func (a *Agent) valuesInForce(live configdb.DB) configdb.DB {
	modes, values := a.now().state.Intent.Inputs.FEC, configdb.DB{}
	if a.journal != nil && a.journal.Intent.Inputs.FEC != nil { // the change that is being undone
		modes = a.journal.Intent.Inputs.FEC
	}
	for port, mode := range modes {
		if live["PORT|"+port]["fec"] != "" {
			values["PORT|"+port] = configdb.Fields{"fec": mode}
		}
	}
	for group := range telemetry.FirstDetail {
		if info := group.Info(); info.ConfigKey != "" {
			values["FLEX_COUNTER_TABLE|"+info.ConfigKey] = configdb.Fields{"POLL_INTERVAL": strconv.FormatInt(info.Interval.Milliseconds(), 10)}
		}
	}
	return values
}
