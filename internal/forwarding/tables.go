package forwarding

import (
	"maps"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/feature"
)

const (
	pinningTableName = "UC_PINNING"
	pinningTable     = "ACL_TABLE|" + pinningTableName
)

// Tables describes the tables of hashing, trimming and pinning.
var Tables = []feature.Table{
	{Kind: configdb.Kind{Name: "DEVICE_METADATA"}, Check: checkHashSeed, Compared: "type"},
	{
		Kind:  configdb.Kind{Name: "SWITCH_HASH", Holds: holdRemoved, Impact: hashImpact, Caveat: hashStays},
		Check: checkHash, Compared: evidence.EveryField,
	},
	// orchagent cannot remove this row, so it first gets SAI's defaults.
	{
		Kind: configdb.Kind{
			Name: "SWITCH_TRIMMING", Holds: holdRemoved,
			Defaults: configdb.Fields{"size": "128", "dscp_value": "0", "queue_index": "0"}, OutlivesRow: true,
		},
		Check: checkTrimming, Compared: "size dscp_value queue_index",
	},
	// A port cannot join a LAG while a table is bound to it, so the table is made anew after the ports have their roles.
	{
		Kind: configdb.Kind{
			Name: "ACL_TABLE", IsName: isConfiguredACL, Links: map[string]string{"ports@": "PORTCHANNEL|$v"}, PortList: "ports@",
			After: []string{"VLAN_MEMBER", "PORTCHANNEL_MEMBER"}, CreateOnly: []string{"ports@"}, Indivisible: true, StaysPut: isForeignACL,
		},
		Check: checkACL,
	},
	{
		Kind:  configdb.Kind{Name: "ACL_RULE", Parents: []string{"ACL_TABLE|$1"}, After: []string{"BGP_NEIGHBOR"}, Indivisible: true, Impact: feature.AlwaysLossy},
		Check: checkACL,
	},
}

// holdRemoved keeps the fields that go until the end, since orchagent reads these rows no further than a field that has gone.
func holdRemoved(_ configdb.DB, c configdb.Change) configdb.Fields {
	return c.Old.With(nil, slices.Collect(maps.Keys(c.New)))
}

// hashImpact is that of flows which move to other links.
func hashImpact(_ configdb.DB, c configdb.Change) configdb.Impact {
	return feature.LossyIf(c.New != nil)
}

func hashStays(c configdb.Change) string {
	lost := func(field string) bool { return c.New[field] == "" && !strings.Contains(field, "rdma") }
	if !slices.ContainsFunc(c.Fields(), lost) {
		return ""
	}
	return "orchagent cannot remove a hash setting, so the ASIC keeps the present ones until swss restarts"
}

// isConfiguredACL leaves out the tables that orchagent makes itself.
func isConfiguredACL(name string) bool { return !strings.HasPrefix(name, "DTEL_") }

// isForeignACL keeps someone else's table in place, since its ports must stay filtered. orchagent then keeps the LAG that it is bound to.
func isForeignACL(key string) bool { return key != pinningTable }
