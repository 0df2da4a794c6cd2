package ports

import (
	"maps"
	"slices"
	"strings"

	"ucentral-agent/configdb"
)

// MemberLists returns the rules that keep the members list of a VLAN or LAG in step with the rules' changes to its members.
// Older releases wrote such a list beside the members' own rows, and their show commands print it.
func MemberLists(db configdb.DB, rules []configdb.Rule) []configdb.Rule {
	lists := map[string]*configdb.Rule{} // by the row that has the list
	for _, rule := range rules {
		for _, key := range rule.Keys {
			table, isMember := strings.CutSuffix(configdb.Table(key), "_MEMBER")
			if !isMember || (table != "VLAN" && table != "PORTCHANNEL") {
				continue
			}
			parent, member := configdb.Key(table, configdb.Part(key, 1)), configdb.Part(key, 2)
			field := choose(db[parent]["members@"] != "", "members@", "members")
			list := db[parent][field]
			if list == "" {
				continue
			}
			if lists[parent] != nil {
				list = lists[parent].Set[field]
			}
			members := split(list)
			switch listed := slices.Contains(members, member); {
			case listed && rule.Aside:
				members = slices.DeleteFunc(members, func(name string) bool { return name == member })
			case !listed && !rule.Aside:
				members = append(members, member)
			default:
				continue
			}
			origin := configdb.Origin{Path: rule.Origin.Path, Line: rule.Origin.Line, Formula: "the list of members, which an older release left, follows the members' rows"}
			amendment := &configdb.Rule{Keys: []string{parent}, Unset: []string{field}, Amends: true, Section: rule.Section, Origin: origin}
			if len(members) > 0 {
				amendment.Set, amendment.Unset = configdb.Fields{field: strings.Join(members, ",")}, nil
			}
			lists[parent] = amendment
		}
	}
	var amendments []configdb.Rule
	for _, parent := range slices.Sorted(maps.Keys(lists)) {
		amendments = append(amendments, *lists[parent])
	}
	return amendments
}

// SwitchportModes returns the rules that put right the mode of each port and LAG which has one that its new role contradicts.
// SONiC's commands go by that field, and would refuse what the role allows.
func (r *Roles) SwitchportModes(facts *configdb.Facts) (rules []configdb.Rule) {
	for _, link := range slices.Sorted(maps.Keys(r.byPort)) {
		role, key := r.byPort[link], configdb.Key(choose(isLAGName(link), "PORTCHANNEL", "PORT"), link)
		found := facts.DB[key]["mode"]
		if found == "" || role.lag != "" || !facts.Image.Model.HasField(key, "mode") {
			continue
		}
		if mode := role.mode(found); mode != found {
			rules = append(rules, configdb.Row(key, configdb.Fields{"mode": mode}, configdb.From(role.at, "the switchport mode follows the role")))
		}
	}
	return rules
}

func (r *role) mode(found string) string {
	switch {
	case r.routed:
		return "routed"
	case found == "trunk" || r.untagged == "" || len(r.vlans) > 1:
		return "trunk"
	}
	return "access"
}
