package facts

import (
	"fmt"
	"hash/fnv"
	"strconv"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/store"
	"ucentral-agent/telemetry"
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

// modesOf returns the hash for Inputs.Modes.
func modesOf(base configdb.DB, panel *configdb.Ports) string {
	hash := fnv.New64a()
	fmt.Fprintln(hash, base.HasManagementVRF())
	for _, port := range panel.All {
		if row := base["PORT|"+port.Name]; row["autoneg"] == "on" || row["adv_speeds"]+row["adv_speeds@"] != "" {
			fmt.Fprintln(hash, port.Name, row["autoneg"], row["adv_speeds"], row["adv_speeds@"])
		}
	}
	return fmt.Sprintf("%016x", hash.Sum64())
}

// InForce returns, by row, what the switch uses where a field is absent. modes are an intent's FEC.
func InForce(live configdb.DB, modes map[string]string) configdb.DB {
	values := configdb.DB{}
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
