package ports

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

// Breakout is what the document's breakout list comes to.
type Breakout struct {
	// Rules replace the ports, and set aside their factory addresses.
	Rules []configdb.Rule
	// Lanes has those of each port of the listed cages, also of one that is in its mode already.
	Lanes map[string]string
	// Predecessors has, for each port that the rules make, the one that had its first lane, or "".
	Predecessors map[string]string
	// Removed names the ports that go, and whose names no new port takes.
	Removed []string
}

// ReadBreakout reads the list, against the ports that the switch has without the agent.
func ReadBreakout(list jsondoc.Value, facts *configdb.Facts) Breakout {
	choices := readChoices(list, facts)
	if len(choices) == 0 {
		return Breakout{}
	}
	b := Breakout{Lanes: map[string]string{}, Predecessors: map[string]string{}}
	holders := map[string]string{} // by lane
	for _, port := range facts.Ports.All {
		for _, lane := range split(facts.DB["PORT|"+port.Name]["lanes"]) {
			holders[lane] = port.Name
		}
	}
	var unlisted faults
	replaced := map[string]jsondoc.Value{}
	for _, c := range choices {
		if !facts.DB.Has("BREAKOUT_CFG|" + c.parent) {
			unlisted.add(&configdb.Port{Name: c.parent}, c.at, jsondoc.Value.Invalid, "found "+c.at.Found()+", but BREAKOUT_CFG has no row for %s, "+
				"so no mode is accepted; SONiC writes those rows for an HwSKU that has a hwsku.json")
			continue
		}
		for _, port := range b.add(c, holders, facts) {
			replaced[port] = c.at
		}
	}
	unlisted.report()
	b.Rules = append(b.Rules, factoryClaims(facts.DB, replaced)...)
	return b
}

// add puts a cage in its mode, and returns the ports that this replaces.
func (b *Breakout) add(c choice, holders map[string]string, facts *configdb.Facts) (old []string) {
	for _, lane := range c.lanes {
		if port := holders[lane]; port != "" && !slices.Contains(old, port) {
			old = append(old, port)
		}
	}
	legs, modeKey := c.legs(c.mode), "BREAKOUT_CFG|"+c.parent
	inMode := len(old) == len(legs) && facts.DB[modeKey]["brkout_mode"] == c.mode
	for _, l := range legs {
		row, exists := facts.DB["PORT|"+l.name]
		if exists && !slices.Contains(old, l.name) {
			c.at.Invalid("found %s, which would make %s, but the switch has that port on other lanes; its platform.json does not fit its HwSKU", c.at.Found(), l.name)
			return nil
		}
		inMode = inMode && laneKey(split(row["lanes"])) == laneKey(l.lanes)
		b.Lanes[l.name] = row["lanes"]
	}
	if inMode { // the rule takes nothing, and is there for status
		b.Rules = append(b.Rules, configdb.Rule{Keys: []string{modeKey}, Amends: true, Origin: configdb.From(c.at, "the cage is in this mode already")})
		return nil
	}
	origin := configdb.From(c.at, "the ports of "+c.mode+" in platform.json")
	for _, l := range legs {
		row, predecessor := l.row(len(legs), facts.Image.Model), holders[l.lanes[0]]
		// The front-panel numbers must keep their meaning, also where platform.json counts otherwise.
		row["index"] = cmp.Or(facts.DB["PORT|"+cmp.Or(predecessor, holders[c.lanes[0]])]["index"], c.index)
		b.Lanes[l.name], b.Predecessors[l.name] = row["lanes"], predecessor
		b.Rules = append(b.Rules, configdb.Rule{Keys: []string{"PORT|" + l.name}, Set: row, Whole: true, Origin: origin})
	}
	b.removeOthers(c, old, facts.DB, origin)
	b.Rules = append(b.Rules, configdb.Row(modeKey, configdb.Fields{"brkout_mode": c.mode}, origin))
	return old
}

// removeOthers sets aside the cage's other ports, and those that a breakout by hand could add to it: two ports cannot share a lane.
func (b *Breakout) removeOthers(c choice, old []string, db configdb.DB, origin configdb.Origin) {
	others := slices.Clone(old)
	for _, l := range c.allLegs() {
		if !db.Has("PORT|" + l.name) {
			others = append(others, l.name)
		}
	}
	others = slices.DeleteFunc(others, func(name string) bool { return b.Lanes[name] != "" })
	others = slices.Compact(slices.SortedFunc(slices.Values(others), configdb.CompareNames))
	for _, name := range others {
		if db.Has("PORT|" + name) {
			b.Removed = append(b.Removed, name)
		}
	}
	if len(others) > 0 {
		b.Rules = append(b.Rules, configdb.Rule{Keys: configdb.KeysOf("PORT", others), Aside: true, Whole: true, Origin: origin})
	}
}

// row follows get_config in sonic-config-engine's portconfig.py. count is that of the mode's ports.
func (l leg) row(count int, model *configdb.Model) configdb.Fields {
	row := configdb.Fields{"alias": l.alias, "lanes": strings.Join(l.lanes, ","), "speed": strconv.Itoa(l.speeds[0])}
	if model.HasField("PORT|"+l.name, "subport") {
		row["subport"] = choose(count == 1, "0", strconv.Itoa(l.offset/len(l.lanes)+1))
	}
	if l.speeds[0]/len(l.lanes) >= pam4Lane {
		row["fec"] = "rs"
	}
	return row
}

// factoryClaims sets aside, with their neighbours, the interfaces of replaced ports that have nothing but /31s, as a factory preset gives them.
func factoryClaims(db configdb.DB, replaced map[string]jsondoc.Value) []configdb.Rule {
	isFactory := map[string]bool{}
	for _, key := range db.Keys("INTERFACE") {
		port := configdb.Part(key, 1)
		if address, err := netip.ParsePrefix(configdb.Part(key, 2)); err == nil {
			soFar, seen := isFactory[port]
			isFactory[port] = (soFar || !seen) && address.Addr().Is4() && address.Bits() == 31
		}
	}
	roles := NewRoles()
	for port, at := range replaced {
		if isFactory[port] {
			roles.byPort[port] = &role{at: at}
		}
	}
	routed := maps.Clone(db)
	maps.DeleteFunc(routed, func(key string, _ configdb.Fields) bool {
		return configdb.Table(key) != "INTERFACE" && (!strings.HasPrefix(key, "BGP_NEIGHBOR") || configdb.PortOf(key) != "")
	})
	claims := roles.Claims(routed, nil)
	for i := range claims {
		claims[i].Origin.Formula = "a /31 and its neighbour go with the port that the breakout replaces"
	}
	return claims
}

// Apply returns the facts of the switch as some rules leave it, which begin with the breakout's.
func (b Breakout) Apply(facts *configdb.Facts, rules []configdb.Rule) *configdb.Facts {
	after := *facts
	after.DB, after.State = configdb.Overlay(facts.DB, rules), maps.Clone(facts.State)
	after.Ports = facts.Ports.Reread(after.DB)
	after.Predecessors = b.Predecessors
	firstOfCage := map[int]string{}
	for _, port := range after.Ports.All {
		firstOfCage[port.Index] = cmp.Or(firstOfCage[port.Index], port.Name)
		if _, made := b.Predecessors[port.Name]; made && after.State != nil {
			// The speeds in STATE_DB may be those of other lanes, so platform.json decides.
			after.State["PORT_TABLE|"+port.Name] = configdb.Fields{"supported_fecs": facts.State["PORT_TABLE|"+firstOfCage[port.Index]]["supported_fecs"]}
		}
	}
	return &after
}
