package bgp

import (
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

// The fields that FRR puts before what the document asks for, by the row that has them (frrcfgd.py, cmn_key_map and nbr_af_key_map).
// Any other, such as a description, a password or a limit on prefixes, stays.
var (
	// These change either AS, or keep a session from carrying IPv4 routes between link-local addresses.
	groupOverrides = []string{
		"asn", "local_asn", "local_as_no_prepend", "local_as_replace_as", "local_addr", "dont_negotiate_capability", "override_capability",
	}
	// A neighbour's own value also wins over each of its group's.
	neighbourOverrides = append([]string{"peer_type", "keepalive", "holdtime", "conn_retry", "bfd", "capability_ext_nexthop"}, groupOverrides...)
	// Filters are applied before the route maps, and a weight is compared before anything that makes paths equal.
	// A drain and the weights travel as communities.
	groupFamilyOverrides     = []string{"prefix_list_in", "prefix_list_out", "filter_list_in", "filter_list_out", "weight", "send_community"}
	neighbourFamilyOverrides = append([]string{"route_map_in@", "route_map_out@", "soft_reconfiguration_in"}, groupFamilyOverrides...)
	// A confederation shows the neighbours another AS, and a default shutdown keeps each new session down.
	globalOverrides = []string{"confed_id", "confed_peers@", "default_shutdown"}
	// A table map keeps routes from the ASIC. A network's policy and backdoor keep it from the neighbours.
	familyOverrides, networkOverrides = []string{"route_download_filter"}, []string{"policy", "backdoor"}
)

const overridden = "FRR would put these fields before the document's"

// withoutOverrides returns the rule that keeps some fields off some rows, and names those that are there now.
func withoutOverrides(keys, fields []string, at jsondoc.Value, db configdb.DB) configdb.Rule {
	var found []string
	for _, key := range keys {
		present := slices.DeleteFunc(slices.Clone(fields), func(field string) bool { return db[key][field] == "" })
		if len(present) > 0 {
			found = append(found, key+" ("+strings.ReplaceAll(strings.Join(present, ", "), "@", "")+")")
		}
	}
	if found != nil {
		at.Warn("set aside, since FRR would put it before the document: %s", configdb.Brief(found))
	}
	return configdb.Rule{Keys: keys, Unset: fields, Origin: configdb.From(at, overridden)}
}

// overrides returns the rules against what takes precedence over the instance, its networks and its route maps.
func (c *Config) overrides(networks []string, db configdb.DB) []configdb.Rule {
	if db[configdb.BGPGlobals]["graceful_shutdown"] == "true" {
		c.at.Warn("%s has graceful_shutdown true, which stays, so the neighbours avoid this switch until you remove it", configdb.BGPGlobals)
	}
	clauses := slices.DeleteFunc(db.Keys("ROUTE_MAP"), func(key string) bool {
		name := configdb.Part(key, 1)
		sequence, _ := strconv.Atoi(configdb.Part(key, 2))
		return (name != importMap && name != exportMap) || sequence >= permitAll
	})
	if len(clauses) > 0 {
		c.at.Warn("set aside, since FRR would put it before the document: %s", configdb.Brief(clauses))
	}
	return []configdb.Rule{
		withoutOverrides([]string{configdb.BGPGlobals}, globalOverrides, c.at, db),
		withoutOverrides([]string{configdb.BGPFamily}, familyOverrides, c.at, db),
		withoutOverrides(networks, networkOverrides, c.at, db),
		{Keys: clauses, Aside: true, Origin: configdb.From(c.at, "these clauses would come before the agent's")},
	}
}

// overrides returns the rules against what takes precedence over the group's row.
func (g Group) overrides(facts *configdb.Facts) []configdb.Rule {
	if facts.KeepsFormerDefaults() {
		return nil
	}
	// A shutdown is meant, so it is never undone.
	if status := facts.DB[g.key()]["admin_status"]; status == "down" || status == "false" {
		facts.Ports.Object(g.at, "%s has admin_status %s, which keeps all of its sessions down; remove that field, or give the group another name", g.key(), status)
	}
	return []configdb.Rule{
		withoutOverrides([]string{g.key()}, groupOverrides, g.at, facts.DB),
		withoutOverrides(configdb.KeysOf("BGP_NEIGHBOR|default", configdb.Names(g.Ports)), neighbourOverrides, g.at, facts.DB),
		withoutOverrides(configdb.KeysOf("BGP_NEIGHBOR|default", g.members()[len(g.Ports):]), without(neighbourOverrides, "asn", "peer_type", "local_addr"), g.at, facts.DB),
	}
}

// familyOverrides returns the rules against what takes precedence over one of the group's address families.
// They must come before the rules that give a port route maps of its own. stated has the fields that the document gives the group.
func (g Group) familyOverrides(family string, stated []string, facts *configdb.Facts) []configdb.Rule {
	if facts.KeepsFormerDefaults() {
		return nil
	}
	// A neighbour that turns the family on for itself agrees with its group.
	var agreeing, others []string
	for _, key := range configdb.KeysOf("BGP_NEIGHBOR_AF|default", g.members(), family) {
		if facts.DB[key]["admin_status"] == activation(facts.Image.Release) {
			agreeing = append(agreeing, key)
		} else {
			others = append(others, key)
		}
	}
	ofNeighbour := slices.Concat(without(neighbourFamilyOverrides, stated...), stated)
	return []configdb.Rule{
		withoutOverrides([]string{g.familyKey(family)}, without(groupFamilyOverrides, stated...), g.at, facts.DB),
		withoutOverrides(agreeing, ofNeighbour, g.at, facts.DB),
		withoutOverrides(others, append([]string{"admin_status"}, ofNeighbour...), g.at, facts.DB),
	}
}

func without(fields []string, some ...string) []string {
	return slices.DeleteFunc(slices.Clone(fields), func(field string) bool { return slices.Contains(some, field) })
}

// remakeOwner makes a group or a neighbour again when its family loses admin_status.
// frrcfgd turns that into `no neighbor activate`, although the group or the instance's default is to count from then on.
func remakeOwner(_ configdb.DB, c configdb.Change, _ bool) []string {
	if c.Old["admin_status"] == "" || c.New["admin_status"] != "" {
		return nil
	}
	return []string{configdb.Key(strings.TrimSuffix(configdb.Table(c.Key), "_AF"), configdb.Part(c.Key, 1), configdb.Part(c.Key, 2))}
}
