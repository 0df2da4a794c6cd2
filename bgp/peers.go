package bgp

import (
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/peers"
)

const (
	// anyOtherAS stands in place of a peer's AS number.
	anyOtherAS = "external"
	// looseGroup takes the peers that the document puts in none, so that every session has its settings from a group.
	looseGroup = "UC_PEERS"
	ipv6Suffix = "_V6"
)

// frrcfgd puts a description between single quotes on a command line.
var descriptionText = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9 _.:/,()+=@-]{0,79}$`)

// peer is a numbered session.
type peer struct {
	address netip.Addr
	// spelling is the address as the switch's own row has it, if there is one.
	spelling string
	// asn is a number, or anyOtherAS.
	asn         string
	description string
	down        bool
	// link is the port, LAG or VLAN that leads to it, and own the switch's address there.
	link string
	own  netip.Prefix
	at   jsondoc.Value
}

func (p *peer) key() string { return configdb.NeighborKey(p.spelling) }

func (c *Config) hasIPv6() bool {
	return slices.ContainsFunc(c.peers, func(p *peer) bool { return p.address.Is6() })
}

func (c *Config) readPeers(list jsondoc.Value, network []configdb.Rule, facts *configdb.Facts) {
	var links *peers.Links
	existing := map[netip.Addr]string{} // the key of each row that the switch has
	if list.Present() {
		links = peers.ReadLinks(configdb.Overlay(facts.DB, network))
		for _, s := range peers.In(facts.DB) {
			existing[s.Address] = s.Key
		}
	}
	seen := map[netip.Addr]bool{}
	var loose []*peer
	for _, entry := range list.Items() {
		p, at := readPeer(entry), entry.Get("address")
		if !p.address.IsValid() {
			continue
		}
		p.link, p.own = links.Towards(p.address)
		if key := existing[p.address]; key != "" {
			p.spelling = configdb.PeerOf(key)
		}
		switch {
		case seen[p.address]:
			at.Invalid("%s is named twice", p.address)
		case p.own.Addr() == p.address:
			at.Invalid("%s is this switch's own address on %s; write the neighbour's", p.address, p.link)
		case p.link == "" && existing[p.address] == "":
			facts.Ports.Object(at, "%s is in no subnet of this switch; give the port that leads to it an address in interfaces", p.address)
		}
		seen[p.address] = true
		c.peers = append(c.peers, p)
		if !entry.Get("group").Present() {
			loose = append(loose, p)
		} else if g := c.groupNamed(entry.Get("group")); g != nil {
			g.peers = append(g.peers, p)
		}
	}
	for _, g := range c.Groups {
		if !g.unnumbered && g.peers == nil {
			g.PortsAt.Invalid("is missing, and no entry of peers names this group")
		}
	}
	c.gatherLoose(loose, facts.DB)
	c.splitFamilies(facts.DB)
}

func readPeer(entry jsondoc.Value) *peer {
	entry.Closed("address", "asn", "group", "description", "enabled")
	at, asn := entry.Get("address").Required(), entry.Get("asn").Required()
	p := &peer{down: !entry.Get("enabled").Bool(true), asn: anyOtherAS, at: entry}
	if word, _ := asn.Plain().(string); !strings.EqualFold(word, anyOtherAS) {
		p.asn = strconv.FormatInt(asn.Int(1, 1<<32-2, 1), 10)
	}
	if description := entry.Get("description"); description.Present() {
		p.description = description.Match(descriptionText, "up to 80 letters, digits, spaces and plain signs, without quotes")
	}
	address, err := netip.ParseAddr(strings.TrimSpace(at.Text(64, "")))
	if err == nil && address.IsGlobalUnicast() && address.Zone() == "" && !address.Is4In6() {
		p.address, p.spelling = address, address.String()
	} else if at.Present() {
		at.Expected("the neighbour's IPv4 or IPv6 address, without a length and not link-local")
	}
	return p
}

func (c *Config) groupNamed(at jsondoc.Value) *Group {
	name := at.Text(64, "")
	i := slices.IndexFunc(c.Groups, func(g Group) bool { return g.Name == name })
	if i < 0 {
		at.Expected("the name of an entry of peer-groups")
		return nil
	}
	return &c.Groups[i]
}

// gatherLoose gives the peers without a group one with the default settings. One that is adopted stays as it is.
func (c *Config) gatherLoose(loose []*peer, db configdb.DB) {
	loose = slices.DeleteFunc(loose, func(p *peer) bool { return c.keeps(p.key(), db) })
	if len(loose) > 0 {
		c.addGroup(Group{Name: looseGroup, Keepalive: 3, HoldTime: 9, peers: loose, at: loose[0].at})
	}
}

// splitFamilies moves the IPv6 peers of a group that also has IPv4 ones to a twin, since FRR gives each member all of its group's families.
// An adopted group stays whole: a twin would lack its password and its policy.
func (c *Config) splitFamilies(db configdb.DB) {
	for i, g := range c.Groups {
		isIPv6 := func(p *peer) bool { return p.address.Is6() }
		ipv4 := slices.DeleteFunc(slices.Clone(g.peers), isIPv6)
		if len(ipv4) == len(g.peers) || (len(ipv4) == 0 && !g.unnumbered) || c.keeps(g.key(), db) {
			continue
		}
		twin := g
		twin.Name, twin.Ports, twin.unnumbered = g.Name+ipv6Suffix, nil, false
		twin.peers = slices.DeleteFunc(slices.Clone(g.peers), func(p *peer) bool { return !isIPv6(p) })
		c.Groups[i].peers = ipv4
		c.addGroup(twin)
	}
}

func (c *Config) addGroup(added Group) {
	for _, g := range c.Groups {
		if g.Name == added.Name {
			g.at.Get("name").Invalid("the agent needs the name %s for a group of its own; choose another", g.Name)
		}
	}
	c.Groups = append(c.Groups, added)
}

// keeps reports whether a row of frrcfgd's is the switch's own, and is to stay as it is where the document is silent.
func (c *Config) keeps(key string, db configdb.DB) bool { return c.adopts && db.Has(key) }

// families returns those that the group's sessions carry.
func (g Group) families() (families []string) {
	if g.unnumbered {
		families = []string{peers.IPv4}
	}
	for _, p := range g.peers {
		families = append(families, peers.Family(p.address))
	}
	return slices.Compact(slices.Sorted(slices.Values(families)))
}

// fields returns what the document says of a peer, in the words that both managers use.
func (p *peer) fields() configdb.Fields {
	fields := configdb.Fields{"asn": p.asn}
	if p.asn == anyOtherAS {
		fields = configdb.Fields{"peer_type": anyOtherAS}
	}
	if p.description != "" {
		fields["name"] = p.description
	}
	if p.down {
		fields["admin_status"] = "down"
	}
	return fields
}
