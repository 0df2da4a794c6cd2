package fabric

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	roleFiller = regexp.MustCompile(`switch(es)?|^sw|sw$|network|fabric|backend|compute|gpu|rail|role|layer|tier`)
	tierWord   = regexp.MustCompile(`spine|leaf`)
	// sonicPort matches SONiC's names and its commonest aliases, which Linux gives to no NIC.
	sonicPort = regexp.MustCompile(`(?i)^(ethernet|etp|[a-z]+gige)\d`)
	nameParts = regexp.MustCompile(`[a-z]+|\d+`)
)

// ParseRole takes the names that inventory tools and SONiC's device types give to the tiers.
func ParseRole(text string) (string, error) {
	switch roleFiller.ReplaceAllString(bare(text), "") {
	case Leaf, "leaves", "tor", "topofrack", "torrouter", "t0":
		return Leaf, nil
	case Spine, "spines", "spinerouter":
		return Spine, nil
	case "superspine", "superspines":
		return SuperSpine, nil
	case "leafrouter", "t1":
		return "", errors.New("that has two readings, since SONiC's LeafRouter (T1) is the spine of a two-tier fabric; write leaf or spine")
	case Server, "host", "node", "":
		return "", errors.New("expected leaf, spine or super-spine; servers are not listed in the inventory")
	}
	return "", errors.New("expected leaf, spine or super-spine; the inventory lists only the switches of these tiers")
}

// shorterNames returns a name without more and more of its domain: a.b and a, for a.b.c.
func shorterNames(name string) (names []string) {
	for i := len(name) - 1; i > 0; i-- {
		if name[i] == '.' {
			names = append(names, name[:i])
		}
	}
	return names
}

func firstLabel(name string) string {
	label, _, _ := strings.Cut(strings.ToLower(name), ".")
	return label
}

// spelling is the same for names that differ only in letter case, punctuation and leading zeros.
func spelling(name string) string {
	var out strings.Builder
	for _, part := range nameParts.FindAllString(strings.ToLower(name), -1) {
		if unicode.IsDigit(rune(part[0])) {
			part = strings.TrimLeft(part, "0") + "."
		}
		out.WriteString(part)
	}
	return out.String()
}

// likenesses returns keys of which two names share one if they differ only in their domains, their numbers or one typing error.
func likenesses(name string) []string {
	label := bare(firstLabel(name))
	keys := []string{label, strings.Join(strings.FieldsFunc(label, unicode.IsDigit), "") + "#"}
	for i := range len(label) {
		keys = append(keys, label[:i]+label[i+1:])
	}
	return keys
}

// switchNames finds the inventory's switches under the other names that a cable's row may give them.
type switchNames struct {
	switches  []*Device
	byName    map[string]*Device
	byShorter map[string][]*Device
	spelt     map[string]*Device
	alike     map[string]*Device // made when first needed
}

// indexSwitches also reports a switch that is listed with and without its domain.
func (p *Plan) indexSwitches() {
	p.names = switchNames{switches: p.Switches, byName: maps.Clone(p.byName), byShorter: map[string][]*Device{}, spelt: map[string]*Device{}}
	for _, s := range p.Switches {
		for _, short := range shorterNames(strings.ToLower(s.Name)) {
			p.names.byShorter[short] = append(p.names.byShorter[short], s)
			p.names.spelt[spelling(short)] = s
			if other := p.byName[short]; other != nil {
				p.switchProblem(Duplicate, s, "%s is already listed on line %d, as %s", s.Name, other.line, other.Name)
			}
		}
	}
	for _, s := range p.Switches {
		p.names.spelt[spelling(s.Name)] = s
		if s.MAC != nil {
			p.names.spelt[spelling(s.Serial())] = s
		}
		if s.Loopback.IsValid() {
			p.names.spelt[spelling(s.Loopback.Addr().String())] = s
		}
	}
}

// called returns the switches whose names are this one with or without a domain, which is how the cabling check compares them.
func (n *switchNames) called(name string) []*Device {
	for _, short := range shorterNames(name) {
		if s := n.byName[short]; s != nil {
			return []*Device{s}
		}
	}
	return n.byShorter[strings.TrimSuffix(name, ".")]
}

// misspelt returns the switch whose name this is in another spelling, or nil.
func (n *switchNames) misspelt(name string) *Device {
	if s := n.spelt[spelling(name)]; s != nil {
		return s
	}
	for _, short := range shorterNames(name) {
		// Under another domain, only a name that says its tier is surely the switch's: r1.gpu1 is not r1.leaf1.
		s := n.spelt[spelling(short)]
		if s != nil && (spelling(s.Name) == spelling(short) || tierWord.MatchString(strings.ToLower(short))) {
			return s
		}
	}
	return nil
}

// resembled returns a switch whose name is near to that of a supposed server, if its name or its port is also a switch's. Or nil.
func (n *switchNames) resembled(server End) *Device {
	if !sonicPort.MatchString(server.Port) && !tierWord.MatchString(firstLabel(server.Device.Name)) {
		return nil
	}
	if n.alike == nil {
		n.alike = map[string]*Device{}
		for _, s := range slices.Backward(n.switches) {
			for _, key := range likenesses(s.Name) {
				n.alike[key] = s
			}
		}
	}
	for _, key := range likenesses(server.Device.Name) {
		if s := n.alike[key]; s != nil {
			return s
		}
	}
	return nil
}

// checkServerNames reports each supposed server that looks like a switch, or like another server.
func (p *Plan) checkServerNames() {
	spelt := map[string]*Device{}
	for _, server := range p.Servers {
		first := server.cables[0]
		near, far := first.from(server)
		if other := spelt[spelling(server.Name)]; other != nil {
			p.cableProblem(Duplicate, first, "%s looks like %s on line %d; spell a server one way", server.Name, other.Name, other.line)
		}
		spelt[spelling(server.Name)] = server
		if far.Device.Role != Leaf {
			continue // no server can be there, as Check says
		}
		if s := p.names.resembled(near); s != nil {
			p.cableProblem(Mismatch, first, "%s is not in the inventory, but looks like a switch such as %s (%s:%d); "+
				"correct the name or list the switch, or if it is a server, call its port as Linux does", near, s.Name, p.inventory, s.line)
		}
	}
}

// joinServers makes one server of those that are written with and without a domain. It keeps the shortest name.
func (p *Plan) joinServers() {
	longest := map[*Device]*Device{}
	for _, server := range p.Servers {
		var short *Device
		for _, name := range shorterNames(strings.ToLower(server.Name)) {
			if other := p.byName[name]; other != nil && other.Role == Server && len(other.cables) > 0 {
				short = other
			}
		}
		if short == nil || len(server.cables) == 0 {
			continue
		}
		if other := longest[short]; other != nil && !isWithin(other.Name, server.Name) && !isWithin(server.Name, other.Name) {
			p.problem(Duplicate, p.topology, short.line, "%s could be %s or %s; write its whole name", short.Name, other.Name, server.Name)
			continue
		}
		if other := longest[short]; other == nil || len(other.Name) < len(server.Name) {
			longest[short] = server
		}
		short.takeCables(server)
	}
}

func isWithin(long, short string) bool {
	return strings.HasPrefix(strings.ToLower(long), strings.ToLower(short)+".")
}

func (d *Device) takeCables(from *Device) {
	for _, c := range from.cables {
		if c.A.Device == from {
			c.A.Device = d
		} else {
			c.B.Device = d
		}
	}
	d.cables = append(d.cables, from.cables...)
	slices.SortFunc(d.cables, func(a, b *Cable) int { return a.line - b.line })
	d.line = d.cables[0].line
	from.cables = nil
}
