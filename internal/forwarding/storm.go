package forwarding

import (
	"slices"
	"strconv"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/feature"
)

const stormTable = "PORT_STORM_CONTROL"

// stormType ties a kind of flooded traffic to the port attribute that holds its policer (sonic-swss, orchagent/policerorch.cpp).
type stormType struct{ name, attribute string }

var stormTypes = []stormType{
	{"broadcast", "SAI_PORT_ATTR_BROADCAST_STORM_CONTROL_POLICER_ID"},
	{"unknown-unicast", "SAI_PORT_ATTR_FLOOD_STORM_CONTROL_POLICER_ID"},
	{"unknown-multicast", "SAI_PORT_ATTR_MULTICAST_STORM_CONTROL_POLICER_ID"},
}

// StormSection limits the flooded traffic that servers may send.
var StormSection = feature.Section{
	Name: "storm-control",
	Schema: `{
		"properties": {"storm-control": {"type": "array", "items": {
			"type": "object", "required": ["select-ports"], "minProperties": 2, "additionalProperties": false,
			"properties": {
				"select-ports": {"$ref": "#/$defs/selectors"},
				"broadcast-kbps": {"$ref": "#/$defs/storm-rate"},
				"unknown-unicast-kbps": {"$ref": "#/$defs/storm-rate"},
				"unknown-multicast-kbps": {"$ref": "#/$defs/storm-rate"}
			}
		}}},
		"$defs": {"storm-rate": {"type": "integer", "minimum": 1, "maximum": 100000000}}
	}`,
	Available: func(facts *configdb.Facts) bool { return facts.Image.Model.HasRow(stormTable + "|Ethernet0|broadcast") },
	Translate: translateStorm,
}

// StormTables describes its table. orchagent changes a rate in place.
var StormTables = []feature.Table{{
	Kind:  configdb.Kind{Name: stormTable, Parents: []string{"PORT|$1"}, Indivisible: true},
	Check: checkStorm, Compared: "kbps",
}}

func translateStorm(in feature.Input) (rules []configdb.Rule) {
	limited := map[string]bool{}
	for _, entry := range in.Fabric.Get("storm-control").Items() {
		entry.Closed("select-ports", "broadcast-kbps", "unknown-unicast-kbps", "unknown-multicast-kbps")
		ports := configdb.WholeLAGs(in.Facts.Ports.Select(entry.Get("select-ports")))
		if i := slices.IndexFunc(ports, func(port *configdb.Port) bool { return slices.Contains(in.Sessions, port) }); i >= 0 {
			entry.Get("select-ports").Invalid("%s has a BGP session, which finds its neighbour by multicast; select only the servers' ports", ports[i].Name)
		}
		before := len(rules)
		for _, kind := range stormTypes {
			rate := entry.Get(kind.name + "-kbps")
			if !rate.Present() {
				continue
			}
			keys := configdb.KeysOf(stormTable, configdb.Names(ports), kind.name)
			if i := slices.IndexFunc(keys, func(key string) bool { return limited[key] }); i >= 0 {
				rate.Invalid("an earlier entry limits this traffic on %s already", ports[i].Name)
			}
			for _, key := range keys {
				limited[key] = true
			}
			// SONiC's model allows 0, which would stop ARP.
			kbps := strconv.FormatInt(rate.Int(1, 100_000_000, 0), 10)
			rules = append(rules, configdb.Rule{Keys: keys, Set: configdb.Fields{"kbps": kbps}, Origin: configdb.From(rate, "")})
		}
		if len(rules) == before {
			entry.Invalid("limits nothing; give broadcast-kbps, unknown-unicast-kbps or unknown-multicast-kbps")
		}
	}
	return rules
}

func checkStorm(v *evidence.View, c configdb.Change) *evidence.Finding {
	name := configdb.Part(c.Key, 1)
	port := v.Object("PORT", v.ID("PORT", name))
	kind := slices.IndexFunc(stormTypes, func(kind stormType) bool { return kind.name == configdb.Part(c.Key, 2) })
	if port == nil || kind < 0 {
		return evidence.Unnamed("PORT", name)
	}
	switch policer := port[stormTypes[kind].attribute]; {
	case c.New == nil && evidence.Bound(policer):
		return evidence.Contradicted("the port still has a policer in ASIC_DB")
	case c.New == nil:
		return nil
	case !evidence.Bound(policer):
		return evidence.Contradicted("the port has no policer in ASIC_DB")
	default:
		bytesPerSecond := evidence.Number(c.New["kbps"]) * 1000 / 8
		return evidence.Differs(v.Object("POLICER", policer), "SAI_POLICER_ATTR_CIR", strconv.Itoa(bytesPerSecond))
	}
}
