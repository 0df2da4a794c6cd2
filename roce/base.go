package roce

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

// base is the rows that lossless ports build on, and that a switch lacks. One from the factory lacks them all.
type base struct {
	// db is the switch's rows with the additions in place.
	db        configdb.DB
	additions map[string]addition // by key
	// made has the rows that the running document's base has. What the switch shows of one is only what others have added to it.
	made configdb.DB
	// fromTemplates says that the platform's templates gave them.
	fromTemplates bool
}

type addition struct {
	fields configdb.Fields
	origin *configdb.Origin
}

const statePools = `state the pools in third-party.fabric, with the sizes in bytes that the vendor gives for this chip: ` +
	`"buffer-pools": {"ingress": {"size": N, "xoff": N}, "egress": {"size": N}}`

// findBase returns nil, and reports why, if there is no lossless pool to be had. selected has the ports of the entries.
func findBase(section, pools jsondoc.Value, facts *configdb.Facts, selected map[string]*entry) *base {
	b := &base{db: facts.DB, additions: map[string]addition{}, made: madeBefore(facts.Running)}
	others := slices.DeleteFunc(facts.DB.Keys("BUFFER_POOL"), func(key string) bool { return b.made.Has(key) })
	hasPool := slices.Contains(others, losslessPoolKey)
	if !facts.KeepsFormerDefaults() {
		b.mendReferences(section)
	}
	switch {
	case pools.Present():
		b.addStatedPools(pools, facts)
	case hasPool:
	case len(others) > 0:
		section.Invalid("this switch has buffer pools, but no %s; %s", losslessPool, statePools)
		return nil
	case facts.Image.Templates == nil && facts.Ports.Following(): // a running document that was built on someone else's pools
		section.Invalid("%s is gone; `config qos reload` puts the pools back, and so does a push", losslessPoolKey)
		return nil
	default:
		err := b.addTemplates(section, facts)
		if err != nil {
			section.Invalid("this switch has no buffer pools, and %v; %s", err, statePools)
			return nil
		}
	}
	if !hasPool && !facts.DB.DynamicBuffers() {
		b.bindHeadroom(section, facts, "pg_lossless", func(port string) bool { return selected[port] == nil })
	}
	return b
}

// The formulas by which a rule is known to have made a row of the base.
const (
	fromTemplates = "from the HwSKU's own templates, since the switch had no buffer pools"
	usualLayout   = "SONiC's usual layout on the document's pools, with nothing reserved for a lossy group or a queue"
)

func madeBefore(running []configdb.Rule) configdb.DB {
	isOther := func(rule configdb.Rule) bool {
		return rule.Origin.Formula != fromTemplates && rule.Origin.Formula != usualLayout
	}
	return configdb.Overlay(configdb.DB{}, slices.DeleteFunc(slices.Clone(running), isOther))
}

// set gives a row some fields.
func (b *base) set(key string, fields configdb.Fields, origin *configdb.Origin) {
	if len(b.additions) == 0 {
		b.db = maps.Clone(b.db)
	}
	b.db[key] = b.db[key].With(fields, nil)
	b.additions[key] = addition{b.additions[key].fields.With(fields, nil), cmp.Or(b.additions[key].origin, origin)}
}

// fill makes a row unless someone else has. A field that is there stays.
func (b *base) fill(key string, fields configdb.Fields, origin *configdb.Origin) {
	if !b.db.Has(key) || b.made.Has(key) || configdb.Table(key) == "CABLE_LENGTH" {
		b.set(key, without(fields, slices.Collect(maps.Keys(b.db[key]))...), origin)
	}
}

// mendReferences writes [BUFFER_POOL|name], the form of 202012 and older, as the bare name. orchagent drops a row that has one.
func (b *base) mendReferences(section jsondoc.Value) {
	origin := new(configdb.From(section, "orchagent takes a reference only as the bare name"))
	for key, row := range b.db {
		for field := range links[configdb.Table(key)] {
			if value := row[field]; strings.HasPrefix(value, "[") {
				b.set(key, configdb.Fields{field: bareNames(value)}, origin)
			}
		}
	}
}

func (b *base) addTemplates(section jsondoc.Value, facts *configdb.Facts) error {
	if facts.Image.Templates == nil {
		return errors.New("its HwSKU's templates are not given")
	}
	rendered, err := facts.Image.Templates(facts.DB)
	if err != nil {
		return err
	}
	origin := new(configdb.From(section, fromTemplates))
	rows := usableRows(extendToNewPorts(rendered, facts.Predecessors), b.ownSettings(), facts)
	for _, key := range slices.Sorted(maps.Keys(rows)) {
		b.fill(key, rows[key], origin)
	}
	b.fromTemplates = true
	return nil
}

// bindHeadroom gives some ports in no entry the headroom that the traditional buffermgrd would. Rows of its own making
// would refer to the agent's pool, which could then never be given back. prefix begins the names of the profiles.
func (b *base) bindHeadroom(section jsondoc.Value, facts *configdb.Facts, prefix string, chosen func(port string) bool) {
	origin := new(configdb.From(section, "a port in no entry gets the platform table's headroom for its length, and 0m keeps buffermgrd from binding it again"))
	found, table := survey(b.db, len(facts.Ports.All)), parseTable(facts.Image.HeadroomTable)
	zeroed := map[string]configdb.Fields{}
	for _, port := range facts.Ports.All {
		metres, lossless := found.cableMetres(b.db, port.Name), pausedGroups(found.mapsOf(port.Name))
		if !chosen(port.Name) || metres == 0 || lossless == 0 {
			continue
		}
		for _, key := range found.cableKeys {
			if b.db[key][port.Name] != "" {
				zeroed[key] = zeroed[key].With(configdb.Fields{port.Name: "0m"}, nil)
			}
		}
		row, listed := table.exactly(int64(port.Speed), metres)
		if !listed {
			continue
		}
		profile := fmt.Sprintf("%s_%d_%s_profile", prefix, port.Speed, lengthText(metres))
		b.fill("BUFFER_PROFILE|"+profile, row.profile(b.db[losslessPoolKey]["mode"]), origin)
		for _, key := range indexedKeys("BUFFER_PG", []string{port.Name}, lossless.runs()) {
			b.fill(key, configdb.Fields{"profile": profile}, origin)
		}
	}
	for key, lengths := range zeroed {
		b.set(key, lengths, origin)
	}
}

func pausedGroups(portMaps configdb.Fields) (groups queueSet) {
	for _, priority := range priorities(portMaps["pfc_enable"]) {
		groups |= span(int(priority), int(priority))
	}
	return groups
}

// rules returns the additions, less what the rules that build on them replace.
func (b *base) rules(later []configdb.Rule) (rules []configdb.Rule) {
	if len(b.additions) == 0 {
		return nil
	}
	for _, rule := range later {
		replaced := slices.AppendSeq(slices.Clone(rule.Unset), maps.Keys(rule.Set))
		for _, key := range rule.Keys {
			added := b.additions[key]
			b.additions[key] = addition{without(added.fields, replaced...), added.origin}
			if rule.Aside {
				delete(b.additions, key)
			}
		}
	}
	ruleOf := map[string]int{} // index in rules, by table and content
	for _, key := range slices.Sorted(maps.Keys(b.additions)) {
		added := b.additions[key]
		if len(added.fields) == 0 {
			continue
		}
		content := fmt.Sprintf("%s %s %q", configdb.Table(key), added.origin.Formula, added.fields)
		if _, known := ruleOf[content]; !known {
			ruleOf[content] = len(rules)
			rules = append(rules, configdb.Rule{Set: added.fields, Origin: *added.origin})
		}
		rule := &rules[ruleOf[content]]
		rule.Keys = append(rule.Keys, key)
	}
	return rules
}
