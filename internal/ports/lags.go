package ports

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

const maxLAGNumber = 9999

// lag is a LAG with what the document says of it.
type lag struct {
	*configdb.LAG
	at jsondoc.Value
	// options are fields of its row; said is the place that gives each.
	options configdb.Fields
	said    map[string]jsondoc.Value
	down    bool
	mclag   jsondoc.Value
	// saysLACP is false for a trunk-group of which the document does not say whether LACP runs.
	saysLACP bool
}

// LAGs is the document's link aggregation groups.
type LAGs struct {
	facts    *configdb.Facts
	all      []*lag
	byNumber map[int64]*lag
	owners   map[*configdb.Port]*lag
}

// ReadLAGs reads the standard trunk groups and then fabric.lags. From then on a LAG's name selects its members.
func ReadLAGs(ethernet, section jsondoc.Value, facts *configdb.Facts) *LAGs {
	l := &LAGs{facts: facts, byNumber: map[int64]*lag{}, owners: map[*configdb.Port]*lag{}}
	for _, entry := range ethernet.Items() {
		lacp := entry.Get("lacp-config")
		if number := entry.Get("trunk-group"); number.Present() {
			l.join(number, entry.Get("select-ports")).readLACP(lacp)
		} else if lacp.Get("lacp-enable").Bool(false) {
			lacp.Ignored("LACP runs only on the members of a trunk-group")
		}
	}
	for _, entry := range section.Items() {
		entry.Closed("id", "name", "select-ports", "enabled", "min-links", "fallback", "fast-rate", "mclag")
		g := l.join(entry.Get("id").Required(), entry.Get("select-ports"))
		g.spell(entry.Get("name"))
		g.option("min_links", strconv.FormatInt(entry.Get("min-links").Int(1, 1024, 1), 10), entry.Get("min-links"))
		g.option("fallback", strconv.FormatBool(entry.Get("fallback").Bool(false)), entry.Get("fallback"))
		g.option("fast_rate", strconv.FormatBool(entry.Get("fast-rate").Bool(false)), entry.Get("fast-rate"))
		g.saysLACP = true
		g.down = !entry.Get("enabled").Bool(!g.down)
		if entry.Get("mclag").Bool(false) {
			g.mclag = entry.Get("mclag")
		}
	}
	for _, g := range l.all {
		if !g.saysLACP {
			facts.Ports.Object(g.at, `%s may mean a static trunk, which SONiC lacks: it would stay down; write "lacp-config": {"lacp-enable": true}`, g.at.Found())
		}
		if !facts.Image.Model.HasRow("PORTCHANNEL|"+g.Name) || !facts.Image.Model.HasRow("PORTCHANNEL_MEMBER|"+g.Name) {
			g.leaveOut(g.at, "this image does not model PORTCHANNEL")
		}
		facts.Ports.Bundle(g.LAG)
	}
	return l
}

// join adds ports to the LAG with a number. Only the first entry that names it needs any.
func (l *LAGs) join(number, selectors jsondoc.Value) *lag {
	n := number.Int(1, maxLAGNumber, 0)
	g := l.byNumber[n]
	if g != nil && !selectors.Present() {
		return g
	}
	if g == nil {
		name := configdb.LAGPrefix + strconv.FormatInt(n, 10)
		g = &lag{LAG: &configdb.LAG{Name: name}, at: number, options: configdb.Fields{}, said: map[string]jsondoc.Value{}}
		l.all, l.byNumber[n] = append(l.all, g), g
	}
	clashes := clashes{}
	for _, port := range l.facts.Ports.Select(selectors) {
		if owner := l.owners[port]; owner == nil {
			g.Members, l.owners[port] = append(g.Members, port), g
		} else if owner != g {
			clashes.add(port.Name, "already a member of "+owner.Name)
		}
	}
	clashes.report(selectors)
	return g
}

// spell takes a name with leading zeros, such as PortChannel0001, which a switch's own LAG may have.
func (g *lag) spell(name jsondoc.Value) {
	text := name.Text(15, g.Name)
	digits, prefixed := strings.CutPrefix(text, configdb.LAGPrefix)
	if !prefixed || strings.TrimLeft(digits, "0") != strings.TrimLeft(strings.TrimPrefix(g.Name, configdb.LAGPrefix), "0") {
		name.Expected(g.Name + ", or that with zeros before the number")
		return
	}
	g.Name = text
}

func (g *lag) option(field, value string, at jsondoc.Value) {
	switch earlier := g.said[field]; {
	case !at.Present():
	case earlier.Present() && g.options[field] != value:
		at.Invalid("differs from %s, and %s can have only one", earlier.Path(), g.Name)
	default:
		g.options[field], g.said[field] = value, at
	}
}

func (g *lag) leaveOut(at jsondoc.Value, why string) {
	g.LeftOut = true
	at.Unsupported("%s, so %s is left out, and its ports join no VLAN", why, g.Name)
}

func (g *lag) readLACP(lacp jsondoc.Value) {
	if enable := lacp.Get("lacp-enable"); enable.Present() {
		g.saysLACP = true
		if !enable.Bool(true) {
			g.leaveOut(enable, "SONiC has no static trunks")
		}
	}
	if mode := lacp.Get("lacp-mode"); mode.OneOf("active", "active", "passive") == "passive" {
		mode.Warn("SONiC's LACP is always active")
	}
	if role := lacp.Get("lacp-role"); role.OneOf("actor", "actor", "partner") == "partner" {
		role.Ignored("SONiC has no settings for the partner")
	}
	for _, key := range []string{"lacp-port-priority", "lacp-system-priority"} {
		const usual = 32768
		if lacp.Get(key).Int(1, 65535, usual) != usual {
			lacp.Get(key).Ignored("SONiC has no setting for LACP priorities")
		}
	}
	timeout, key := lacp.Get("lacp-timeout"), lacp.Get("lacp-pchan-admin-key")
	if !key.Present() {
		key = lacp.Get("lacp-port-admin-key")
	}
	g.option("fast_rate", strconv.FormatBool(timeout.OneOf("long", "short", "long") == "short"), timeout)
	g.option("lacp_key", strconv.FormatInt(key.Int(1, 65535, 1), 10), key)
}

// Rules returns the rows of the LAGs. The ports must have their speeds and MTUs by then.
func (l *LAGs) Rules(roles *Roles) []configdb.Rule {
	var rules []configdb.Rule
	for _, g := range l.all {
		if g.LeftOut || len(g.Members) == 0 {
			continue
		}
		roles.bundled(g.LAG, g.at)
		members := g.matchedMembers(l.facts.Ports)
		key, origin := "PORTCHANNEL|"+g.Name, configdb.From(g.at, "")
		row := configdb.Row(key, configdb.Fields{"admin_status": choose(g.down, "down", "up"), "mtu": strconv.Itoa(members[0].MTU)},
			configdb.From(g.at, "a LAG has the MTU of its members"))
		// Without a key every LAG sends 0, and a partner may merge two. One that is already up keeps what it has.
		if l.facts.Image.Model.HasField(key, "lacp_key") && (!l.facts.DB.Has(key) || l.facts.DB[key]["lacp_key"] != "") {
			row.Set["lacp_key"] = cmp.Or(l.facts.DB[key]["lacp_key"], "auto")
		}
		for _, field := range []string{"fallback", "fast_rate", "lacp_key", "min_links"} {
			switch value := g.options[field]; {
			case value == "" || value == "false":
				// Removing a default that someone has spelled out would make the LAG anew.
				if found := l.facts.DB[key][field]; row.Set[field] == "" && found != "false" && (field != "min_links" || found != "1") {
					row.Unset = append(row.Unset, field)
				}
			case l.facts.Image.Model.HasField(key, field):
				row.Set[field] = value
			default:
				g.said[field].Ignored("this image does not model PORTCHANNEL %s", field)
			}
		}
		rules = append(rules, row, configdb.Rule{Keys: configdb.KeysOf("PORTCHANNEL_MEMBER|"+g.Name, configdb.Names(members)), Origin: origin})
	}
	return rules
}

// matchedMembers returns the members that make up the most bandwidth at one speed and MTU. After a breakout that is not all.
func (g *lag) matchedMembers(panel *configdb.Ports) []*configdb.Port {
	kind := func(p *configdb.Port) [2]int { return [2]int{p.Speed, p.MTU} }
	bandwidth := map[[2]int]int{}
	for _, member := range g.Members {
		bandwidth[kind(member)] += member.Speed
	}
	best := slices.MaxFunc(g.Members, func(a, b *configdb.Port) int { return cmp.Or(bandwidth[kind(a)]-bandwidth[kind(b)], a.Speed-b.Speed) })
	differs := func(p *configdb.Port) bool { return kind(p) != kind(best) }
	if i := slices.IndexFunc(g.Members, differs); i >= 0 {
		other := g.Members[i]
		panel.Object(g.at, "the members of %s need one speed and one MTU, but %s has %d Mb/s and %d, and %s has %d Mb/s and %d, so it cannot be one",
			g.Name, best.Name, best.Speed, best.MTU, other.Name, other.Speed, other.MTU)
	}
	if least, _ := strconv.Atoi(g.options["min_links"]); least > len(g.Members) {
		panel.Object(g.said["min_links"], "is %d, and can be at most the number of members, %d", least, len(g.Members))
	}
	return slices.DeleteFunc(slices.Clone(g.Members), differs)
}
