package ports

import (
	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
)

// checkLanes looks for a port on its lanes in the ASIC, and for its Linux device, without which no manager takes a row of it.
func checkLanes(v *evidence.View, name, lanes string) *evidence.Finding {
	asic := v.Object("PORT", v.ID("PORT", name))
	switch found := evidence.Lanes(asic); {
	case asic == nil:
		return evidence.Contradicted("ASIC_DB has no port %s", name)
	case found != nil && laneKey(found) != laneKey(split(lanes)):
		return evidence.Contradicted("ASIC_DB has %s on the lanes %s, not %s", name, laneKey(found), lanes)
	case !hasDevice(v, name):
		return evidence.Contradicted("STATE_DB does not have %s ready", name)
	case found == nil:
		return evidence.Unknown("ASIC_DB does not show the lanes of %s, a port that the ASIC started with", name)
	}
	return nil
}

func hasDevice(v *evidence.View, name string) bool {
	return v.Row(configdb.StateDB, "PORT_TABLE|"+name)["state"] == "ok"
}

// checkPortRemoved also gives portsyncd a moment, or the managers would take a new port of that name for ready.
func checkPortRemoved(v *evidence.View, name string) *evidence.Finding {
	if v.Object("PORT", v.ID("PORT", name)) != nil {
		return evidence.Contradicted("ASIC_DB still has the port")
	}
	if !hasDevice(v, name) {
		return nil
	}
	finding := evidence.Unknown("STATE_DB still has the port")
	finding.Awaited = true
	return finding
}

// checkBreakout looks at the cage's ports, since no daemon reads the mode.
func checkBreakout(v *evidence.View, c configdb.Change) (first *evidence.Finding) {
	cages := evidence.Once(v, "ports by cage", func() map[string][]string {
		keys := map[string][]string{}
		for _, key := range v.KeysOf("PORT") {
			keys[v.Config[key]["index"]] = append(keys[v.Config[key]["index"]], key)
		}
		return keys
	})
	for _, key := range cages[v.Config["PORT|"+configdb.Part(c.Key, 1)]["index"]] {
		first = evidence.Worst(first, checkLanes(v, configdb.Part(key, 1), v.Config[key]["lanes"]))
	}
	return first
}
