package document

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/bgpcfgd"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/peers"
	"ucentral-agent/ptp"
	"ucentral-agent/roce"
)

// Losses returns what the way from live to the translation's target would take away unasked.
// running is the translation in force, which is empty where there is none. revert says that its rows are meant to go.
func (t *Translation) Losses(running *Translation, live, target configdb.DB, revert bool) []jsondoc.Problem {
	problems := slices.Concat(t.takenFromVRFs(running, live, target), t.Stranded(running, live, target))
	problems = append(problems, t.Dependants(live, target, t.TakeOver || (revert && running.TakeOver))...)
	if !revert {
		problems = append(problems, t.tornDown(running)...)
	}
	if found := bgpcfgd.ReadIsolation(live); found.Isolated() && len(peers.Steerable(t.Rules)) > 0 {
		problems = append(problems, jsondoc.Problem{Severity: jsondoc.Warning, Path: fabricPath + ".bgp", Reason: found.Reason})
	}
	for _, text := range roce.NoLongerLossless(live, target) {
		problems = append(problems, jsondoc.Problem{Severity: jsondoc.Warning, Path: fabricPath + ".roce", Reason: text})
	}
	return problems
}

// tornDown refuses each part that is newly left out, if running rows would go with it.
func (t *Translation) tornDown(running *Translation) (problems []jsondoc.Problem) {
	omissions := t.newOmissions(running)
	if len(omissions) == 0 {
		return nil
	}
	lost := t.lostRules(running)
	for _, omission := range omissions {
		var rows []string
		for _, rule := range lost {
			if t.mayStandFor(omission, rule) {
				rows = append(rows, rule.Keys...)
			}
		}
		if rows != nil {
			omission.Severity = jsondoc.Invalid
			omission.Reason += "; going on without it would remove or give back " + configdb.Brief(slices.Compact(slices.Sorted(slices.Values(rows)))) +
				", so correct this key, or remove it if those are to go"
			problems = append(problems, omission)
		}
	}
	return problems
}

// mayStandFor reports whether a part that is left out may have been meant to keep the rows of a rule.
func (t *Translation) mayStandFor(omission jsondoc.Problem, lost configdb.Rule) bool {
	if omission.Reason != unknownKey && omission.Reason != unservedKey {
		return lost.Section == SectionOf(omission.Path)
	}
	// A key that is not read may have taken the place of another in its object.
	parent := omission.Path[:strings.LastIndex(omission.Path, ".")+1]
	rest, beside := strings.CutPrefix(listIndex.ReplaceAllString(lost.Origin.Path, ""), listIndex.ReplaceAllString(parent, ""))
	replaced := parent + subject(rest)
	stillThere := slices.ContainsFunc(t.Rules, func(rule configdb.Rule) bool { return strings.HasPrefix(rule.Origin.Path, replaced) })
	return beside && !stillThere
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

// newOmissions returns the unsupported parts that rows can depend on, and of whose kind the running document has fewer.
func (t *Translation) newOmissions(running *Translation) []jsondoc.Problem {
	// Entries move within their lists.
	kind := func(p jsondoc.Problem) string { return listIndex.ReplaceAllString(p.String(), "") }
	surplus := map[string]int{}
	for _, p := range t.With(jsondoc.Unsupported) {
		surplus[kind(p)]++
	}
	for _, p := range running.With(jsondoc.Unsupported) {
		surplus[kind(p)]--
	}
	return slices.DeleteFunc(t.With(jsondoc.Unsupported), func(p jsondoc.Problem) bool { return p.Harmless || surplus[kind(p)] <= 0 })
}

// subject returns the first key of a path.
func subject(path string) string {
	if end := strings.IndexAny(path, ".["); end >= 0 {
		return path[:end]
	}
	return path
}

// wantedRows returns the rows that the rules name, each with the fields that they set.
func (t *Translation) wantedRows() configdb.DB {
	wanted := configdb.DB{}
	for _, rule := range t.Rules {
		for i := 0; !rule.Aside && i < len(rule.Keys); i++ {
			if wanted[rule.Keys[i]] == nil {
				wanted[rule.Keys[i]] = configdb.Fields{}
			}
			maps.Copy(wanted[rule.Keys[i]], rule.Set)
		}
	}
	return wanted
}

// lostRules returns running's rules, each with only those of its rows that t does not want, or wants fewer fields of.
func (t *Translation) lostRules(running *Translation) (lost []configdb.Rule) {
	wanted := t.wantedRows()
	for _, rule := range running.Rules {
		rule.Keys = slices.DeleteFunc(slices.Clone(rule.Keys), func(key string) bool {
			row, kept := wanted[key]
			for field := range rule.Set {
				_, has := row[field]
				kept = kept && has
			}
			return kept
		})
		if len(rule.Keys) > 0 && !rule.Aside {
			lost = append(lost, rule)
		}
	}
	if running.PTP != nil && (t.PTP == nil || len(t.PTP.Ports) < len(running.PTP.Ports)) {
		lost = append(lost, configdb.Rule{Keys: []string{"ports of the running clock"}, Section: ptp.Section.Name, Origin: configdb.Origin{Path: fabricPath + ".ptp"}})
	}
	return lost
}

func vrfOf(row configdb.Fields) string { return cmp.Or(row["vrf_name"], row["vnet_name"]) }

// takenFromVRFs refuses to move an interface, or a member of one, out of a VRF that someone else put it in. It would be open to the rest.
func (t *Translation) takenFromVRFs(running *Translation, live, target configdb.DB) (problems []jsondoc.Problem) {
	settled := map[string]bool{} // ours already, or reported
	for _, rule := range running.Rules {
		if vrfOf(rule.Set) != "" {
			settled[rule.Keys[0]] = true
		}
	}
	for _, rule := range t.Rules {
		for _, key := range rule.Keys {
			bound := boundRow(key, rule.Aside)
			vrf := vrfOf(live[bound])
			if vrf == "" || !live.Has(key) || settled[key] || settled[bound] || staysIn(vrf, key, target) {
				continue
			}
			settled[key] = true
			problems = append(problems, problemAt(rule.Origin, jsondoc.Invalid,
				"%s is in %s, where the agent did not put it, and would leave it; name that VRF in evpn.vrfs, leave the interface out, or unbind it by hand", key, vrf))
		}
	}
	return problems
}

// boundRow returns the row that says which VRF a rule's row is in, or "".
func boundRow(key string, aside bool) string {
	switch table := configdb.Table(key); {
	case strings.HasSuffix(table, "INTERFACE"):
		return key
	case aside && table == "VLAN_MEMBER":
		return configdb.Key("VLAN_INTERFACE", configdb.Part(key, 1))
	case aside && table == "PORTCHANNEL_MEMBER":
		return configdb.Key("PORTCHANNEL_INTERFACE", configdb.Part(key, 1))
	}
	return ""
}

// staysIn reports whether an interface is still in a VRF, or its port in a VLAN of that VRF.
func staysIn(vrf, key string, target configdb.DB) bool {
	return vrfOf(target[key]) == vrf || slices.ContainsFunc(target.Keys("VLAN_MEMBER"), func(member string) bool {
		return configdb.Part(member, 2) == configdb.LinkOf(key) && vrfOf(target[boundRow(member, true)]) == vrf
	})
}
