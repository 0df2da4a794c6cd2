package bgp

import (
	"math"
	"regexp"
	"slices"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

var (
	// A group's name reaches vtysh through frrcfgd, so it is kept to one plain word.
	groupName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,31}$`)
	// A password is one word of a vtysh command. TCP-MD5 takes 80 bytes.
	passwordWord = regexp.MustCompile(`^[A-Za-z0-9#$%&*+,./:;<=>@^_~!-]{1,80}$`)
)

// Group is a set of sessions with the same settings.
type Group struct {
	Name string
	// Ports have its unnumbered sessions.
	Ports               []*configdb.Port
	PortsAt             jsondoc.Value
	BFD                 bool
	Keepalive, HoldTime int64

	// unnumbered says that it selects ports, although a breakout may have left it none.
	unnumbered bool
	// besidePlanes says that the switch has pinned routes, which the group must not pass on.
	besidePlanes bool
	peers        []*peer
	password     string
	maxPrefix    int64
	// accept and advertise are nil where everything passes.
	accept, advertise filter
	at                jsondoc.Value
}

func (c *Config) readGroups(list jsondoc.Value, facts *configdb.Facts) {
	names := map[string]bool{}
	for _, entry := range list.Items() {
		group := readGroup(entry, facts)
		if names[group.Name] && group.Name != "" {
			entry.Get("name").Invalid("another group is already named %s", group.Name)
		}
		names[group.Name] = true
		c.Groups = append(c.Groups, group)
	}
}

func readGroup(entry jsondoc.Value, facts *configdb.Facts) Group {
	entry.Closed("name", "select-ports", "bfd", "keepalive", "hold-time", "password", "max-prefix", "accept", "advertise")
	name, holdTime := entry.Get("name").Required(), entry.Get("hold-time")
	g := Group{
		Name:      name.Match(groupName, "1 to 32 letters, digits, _ or -, starting with a letter"),
		PortsAt:   entry.Get("select-ports"),
		BFD:       entry.Get("bfd").Bool(false),
		password:  readPassword(entry.Get("password")),
		maxPrefix: entry.Get("max-prefix").Int(1, math.MaxUint32, 0),
		accept:    readFilter(entry.Get("accept")),
		advertise: readFilter(entry.Get("advertise")),
		at:        entry,
	}
	if facts.Ports.Lookup(g.Name) != nil {
		name.Expected("a name that is not a port's, since FRR would take it for one")
	}
	// frrcfgd takes the timers only as a pair, so one implies the other.
	g.HoldTime = holdTime.Int(3, 65535, 0)
	g.Keepalive = entry.Get("keepalive").Int(1, 21845, g.HoldTime/3)
	if g.Keepalive == 0 {
		g.Keepalive = 3
	}
	if g.HoldTime == 0 {
		g.HoldTime = 3 * g.Keepalive
	}
	if g.HoldTime < 3*g.Keepalive {
		holdTime.Expected("at least three times the keepalive")
	}
	g.unnumbered = g.PortsAt.Present()
	if g.unnumbered {
		g.Ports = facts.Ports.Select(g.PortsAt)
	}
	if i := slices.IndexFunc(g.Ports, func(port *configdb.Port) bool { return port.LAG != nil }); i >= 0 {
		g.PortsAt.Invalid("%s is in %s, and sessions run on single ports, over which ECMP spreads the traffic", g.Ports[i].Name, g.Ports[i].LAG.Name)
	}
	return g
}

// readPassword never repeats the value.
func readPassword(v jsondoc.Value) string {
	text := v.Quiet().Text(256, "")
	if v.Present() && !passwordWord.MatchString(text) {
		v.Invalid("expected 1 to 80 letters, digits and signs, without spaces, quotes, brackets, backslashes, ? or |; the agent never prints one, so a copy of its output needs it written in again")
		return ""
	}
	return text
}

func (g Group) statesTimers() bool {
	return g.at.Get("keepalive").Present() || g.at.Get("hold-time").Present()
}

func (g Group) key() string { return "BGP_PEER_GROUP|default|" + g.Name }

func (g Group) familyKey(family string) string {
	return configdb.Key("BGP_PEER_GROUP_AF|default", g.Name, family)
}

// members returns FRR's names of the group's neighbours, as their keys spell them.
func (g Group) members() []string {
	names := configdb.Names(g.Ports)
	for _, p := range g.peers {
		names = append(names, p.spelling)
	}
	return names
}

func (c *Config) collectPasswords() {
	for _, group := range c.Groups {
		if group.password == "" {
			continue
		}
		if c.Passwords == nil {
			c.Passwords = map[string]string{}
		}
		c.Passwords[group.Name] = group.password
	}
}
