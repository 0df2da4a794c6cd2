package roce

import (
	"cmp"
	"maps"
	"slices"

	"ucentral-agent/configdb"
)

// An entry with "adopt": true keeps the switch's own maps, buffers and schedulers. It changes only the ECN and the watchdog, and only as far as it states them.

const (
	adopted      = "the switch's own setting, which the entry adopts"
	sourceSwitch = "switch"
	dropAdopt    = `remove "adopt", and the agent calculates the entry's rows itself`
)

// adoption is the part of a translation that takes rows as they are.
type adoption struct{ *translation }

// adopt adds the rules of the entries that adopt, and returns their groups and the DSCPs that are lossless on them.
func (t adoption) adopt(entries []*entry) (groups []Group, dscps dscpSet) {
	c := t.newChecker()
	for _, e := range entries {
		if !t.checkAdoptable(e) {
			continue
		}
		for _, port := range e.ports {
			t.own("PORT_QOS_MAP|"+port.Name, t.facts.DB["PORT_QOS_MAP|"+port.Name], e)
			dscps |= t.stock.losslessDSCPs(port.Name)
		}
		marking := t.adoptMarking(e)
		t.adoptWatchdog(e)
		for _, port := range e.ports {
			g := c.adoptedGroup(port, e, marking[port.Name])
			settings := g.settings()
			i := slices.IndexFunc(groups, func(other Group) bool { return other.settings() == settings })
			if i < 0 {
				i, groups = len(groups), append(groups, g)
			}
			groups[i].Ports = append(groups[i].Ports, port.Name)
		}
	}
	return groups, dscps
}

// own takes some fields of a row as they are. Rows that are alike share a rule.
func (t adoption) own(key string, fields configdb.Fields, e *entry) {
	if !t.facts.DB.Has(key) {
		return
	}
	for i := len(t.rules) - 1; i >= 0 && t.rules[i].Origin.Path == e.at.Path(); i-- {
		if rule := &t.rules[i]; rule.Origin.Formula == adopted && configdb.Table(rule.Keys[0]) == configdb.Table(key) && maps.Equal(rule.Set, fields) {
			rule.Keys = append(rule.Keys, key)
			return
		}
	}
	t.set([]string{key}, fields, configdb.From(e.at, adopted))
}

func (t adoption) checkAdoptable(e *entry) bool {
	for _, path := range [][]string{{"incast-level"}, {"traffic-model"}, {"dscp-map"}, {"pfc", "dynamic-th"}} {
		if at := e.place(path...); at.Path() != e.at.Path() {
			at.Invalid("an entry that adopts keeps the switch's own buffers and maps; remove this, or %s", dropAdopt)
		}
	}
	if !e.at.Get("lossless-queues").Present() {
		e.queues = pausedGroups(t.stock.mapsOf(e.ports[0].Name))
	}
	for _, port := range e.ports {
		queues, metres := pausedGroups(t.stock.mapsOf(port.Name)), t.stock.cableMetres(t.facts.DB, port.Name)
		switch {
		case queues == 0:
			t.facts.Ports.Object(e.at.Get("adopt"), "%s has no PFC to adopt; %s", port.Name, dropAdopt)
		case queues != e.queues:
			t.facts.Ports.Object(e.place("lossless-queues"), "%s has PFC on %s, not on %s; write that, or %s", port.Name, queues, e.queues, dropAdopt)
		case e.metres != 0 && e.metres != metres:
			t.facts.Ports.Object(e.place("cable-length"), "the switch's own headroom on %s is for %s; write that, or %s", port.Name, lengthText(metres), dropAdopt)
		default:
			continue
		}
		return t.facts.Ports.Following() // a running document keeps its rows, as through `config qos reload`
	}
	return true
}

// queueRow returns the key of the row of QUEUE that covers one of a port's queues. shared says that it covers more than some queues of that port.
func (s *stock) queueRow(port string, queue int, within queueSet) (key string, shared bool) {
	for _, b := range s.queues[port] {
		if b.covers.has(queue) {
			return b.key, b.shared || b.covers&^within != 0
		}
	}
	return configdb.Key("QUEUE", port, itoa(int64(queue))), false
}

// statedMarking returns the fields of a WRED profile that the entry states, for one colour.
func (e *entry) statedMarking(colour string) configdb.Fields {
	fields := configdb.Fields{}
	for field, value := range map[string]int64{"_min_threshold": e.minTh, "_max_threshold": e.maxTh, "_drop_probability": e.probability} {
		if value != notTuned {
			fields[colour+field] = itoa(value)
		}
	}
	return fields
}

func marks(profile configdb.Fields) bool { return profile["ecn"] != "" && profile["ecn"] != "ecn_none" }

// adoptMarking returns the WRED profile that each port's lossless queues end with.
// A profile that differs from the entry is copied, not changed, since other ports may use it.
func (t adoption) adoptMarking(e *entry) (byPort map[string]configdb.Fields) {
	byPort = map[string]configdb.Fields{}
	copies, at := map[string]string{}, e.place("ecn")
	for _, port := range e.ports {
		seen := map[string]bool{}
		for _, queue := range e.queues.members() {
			key, shared := t.stock.queueRow(port.Name, queue, e.queues)
			if seen[key] {
				continue
			}
			seen[key] = true
			name := t.facts.DB[key]["wred_profile"]
			profile := t.stock.referent("WRED_PROFILE", name)
			stated := e.statedMarking("green")
			switch unchanged := marks(profile) == e.ecn && maps.Equal(profile, profile.With(stated, nil)); {
			case e.at.Get("ecn").IsEmpty():
			case unchanged && e.ecn:
				t.ownOnce(key, configdb.Fields{"wred_profile": name}, e)
				t.ownOnce("WRED_PROFILE|"+name, profile, e)
			case unchanged:
			case shared:
				at.Invalid("%s also covers other queues, so the ECN of these cannot change alone; %s", key, dropAdopt)
			case !e.ecn:
				profile, t.tunes = nil, true
				t.rules = append(t.rules, configdb.Rule{Keys: []string{key}, Unset: []string{"wred_profile"}, Origin: configdb.From(at, "PFC without ECN")})
			default:
				profile, t.tunes = e.tunedProfile(profile, int64(port.MTU)), true
				origin := configdb.From(at, "the switch's own profile, with the values that the entry states")
				if copies[name] == "" {
					copies[name] = t.object("WRED_PROFILE", e.anchor+"_ecn", profile, origin)
				}
				t.set([]string{key}, configdb.Fields{"wred_profile": copies[name]}, origin)
			}
			byPort[port.Name] = profile
		}
	}
	return byPort
}

// ownOnce is own for a row that several ports or entries may name.
func (t adoption) ownOnce(key string, fields configdb.Fields, e *entry) {
	if !t.taken[key] {
		t.taken[key] = true
		t.own(key, fields, e)
	}
}

func (e *entry) tunedProfile(own configdb.Fields, mtu int64) configdb.Fields {
	profile := configdb.Fields{}
	maps.Copy(profile, own)
	if !marks(own) {
		profile["ecn"] = "ecn_all"
	}
	for _, colour := range []string{"green", "yellow", "red"} {
		if colour == "green" || own == nil || own["wred_"+colour+"_enable"] == "true" {
			maps.Copy(profile, e.statedMarking(colour))
			profile["wred_"+colour+"_enable"] = "true"
		}
		least, most := number(profile[colour+"_min_threshold"]), number(profile[colour+"_max_threshold"])
		switch {
		case profile["wred_"+colour+"_enable"] != "true":
		case least == 0 || most == 0:
			e.place("ecn").Invalid("the switch has no thresholds of its own on these queues; write min-th and max-th")
			return profile
		case most < least:
			e.place("ecn").Invalid("with the switch's own values, min-th would be %d and max-th %d; write both", least, most)
			return profile
		case e.minTh != notTuned && least < 2*mtu:
			e.place("ecn", "min-th").Expected("at least two frames, " + itoa(2*mtu) + " bytes")
			return profile
		}
	}
	return profile
}

// ownWatchdog returns the one that the switch has on a port.
func (s *stock) ownWatchdog(port string) Watchdog {
	row := s.db["PFC_WD|"+port]
	if row == nil {
		return Watchdog{}
	}
	return Watchdog{Enabled: true, Action: cmp.Or(row["action"], "drop"), DetectionMs: number(row["detection_time"]), RestorationMs: number(row["restoration_time"])}
}

// adoptWatchdog leaves one that differs from the switch's own to armWatchdogs.
func (t adoption) adoptWatchdog(e *entry) {
	at := e.at.Get("pfc").Get("watchdog")
	if !at.Present() {
		return
	}
	own := t.stock.ownWatchdog(e.ports[0].Name)
	if w := &e.watchdog; w.Enabled {
		w.DetectionMs, w.RestorationMs = cmp.Or(w.DetectionMs, own.DetectionMs), cmp.Or(w.RestorationMs, own.RestorationMs)
		if !at.Get("action").Present() {
			w.Action = cmp.Or(own.Action, w.Action)
		}
	}
	if slices.ContainsFunc(e.ports, func(port *configdb.Port) bool { return t.stock.ownWatchdog(port.Name) != e.watchdog }) {
		t.rearmed, t.tunes = append(t.rearmed, e), true
		return
	}
	for _, port := range e.ports {
		t.own("PFC_WD|"+port.Name, t.facts.DB["PFC_WD|"+port.Name], e)
	}
}

func (c checker) adoptedGroup(port *configdb.Port, e *entry, marking configdb.Fields) Group {
	g := Group{
		Speed: port.Speed, CableLength: lengthText(c.stock.cableMetres(c.facts.DB, port.Name)), Queues: e.queues.members(),
		XoffSource: sourceSwitch, Watchdog: c.stock.ownWatchdog(port.Name),
	}
	if slices.Contains(c.rearmed, e) {
		g.Watchdog = e.watchdog
	}
	if len(g.Queues) > 0 {
		profile := c.stock.referent("BUFFER_PROFILE", profileAt(c.stock.priorityGroups[port.Name], g.Queues[0]))
		g.Xoff, g.StaticTh = c.headroomOf(port, g.Queues[0]).xoff, number(profile["static_th"])
		g.DynamicTh = int(number(cmp.Or(profile["dynamic_th"], c.stock.losslessDefaults["default_dynamic_th"])))
	}
	if marks(marking) {
		g.ECN, g.MinTh, g.MaxTh = true, number(marking["green_min_threshold"]), number(marking["green_max_threshold"])
		g.Probability = int(number(cmp.Or(marking["green_drop_probability"], "100")))
	}
	return g
}
