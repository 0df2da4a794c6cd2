package intent

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/tree"
	"ucentral-agent/internal/ports"
)

// setting is a value, and the line of the piece that gives it.
type setting struct {
	value string
	line  int
}

func settingOf(m tree.Member) setting { return setting{strings.ToLower(tree.Word(m.Value)), m.Line} }

// end is what a document makes of one port.
type end struct {
	name                     string
	speed, mtu, fec, classes setting
	// session is "unnumbered", "numbered" or "". peerASN is what a numbered one expects.
	session, bfd, password, peerASN setting
}

// portSettings returns them by port name in lower case.
func portSettings(document tree.Object) map[string]*end {
	ends, own := map[string]*end{}, document.Object("third-party", "fabric")
	each := func(entry tree.Object, set func(*end)) {
		selected(entry, func(key, name string) {
			if ends[key] == nil {
				ends[key] = &end{name: name, classes: setting{value: "none"}}
			}
			set(ends[key])
		})
	}
	for _, entry := range slices.Concat(document.Entries("ethernet"), own.Entries("ports")) {
		speed, mtu, fec := settingOf(entry.Find("speed")), settingOf(entry.Find("mtu")), settingOf(entry.Find("fec"))
		if megabits, hasUnit := ports.Megabits(speed.value); hasUnit {
			speed.value = strconv.FormatInt(megabits, 10)
		}
		each(entry, func(e *end) { e.speed, e.mtu, e.fec = cmp.Or(speed, e.speed), cmp.Or(mtu, e.mtu), cmp.Or(fec, e.fec) })
	}
	for _, entry := range own.Entries("roce") {
		classes := classesOf(entry)
		each(entry, func(e *end) { e.classes = classes })
	}
	lossy := own.Find(lossyPorts)
	each(tree.Of(fabric.SelectPorts, lossy.Value), func(e *end) { e.classes = setting{"none", lossy.Line} })

	groups := map[string]tree.Object{}
	inGroup := func(group tree.Object, kind string, line int) func(*end) {
		bfd, password := settingOf(group.Find("bfd")), group.Find("password")
		bfd.value = cmp.Or(bfd.value, "false")
		return func(e *end) {
			e.session, e.bfd, e.password = setting{kind, line}, bfd, setting{tree.Word(password.Value), password.Line}
		}
	}
	for _, group := range own.Entries("bgp", "peer-groups") {
		groups[tree.Word(group.Get("name"))] = group
		each(group, inGroup(group, "unnumbered", tree.FirstLine(group)))
	}
	for _, peer := range own.Entries("bgp", "peers") {
		for _, entry := range entriesTowards(document, tree.Word(peer.Get("address"))) {
			each(entry, inGroup(groups[tree.Word(peer.Get("group"))], "numbered", tree.FirstLine(peer)))
			each(entry, func(e *end) { e.peerASN = settingOf(peer.Find("asn")) })
		}
	}
	return ends
}

// entriesTowards returns the ports of the routed interface whose IPv4 subnet has an address.
func entriesTowards(document tree.Object, text string) []tree.Object {
	address, _ := netip.ParseAddr(text)
	for _, candidate := range document.Entries("interfaces") {
		for _, subnet := range candidate.Entries("ipv4", "subnet") {
			if prefix, _ := netip.ParsePrefix(tree.Word(subnet.Get("prefix"))); prefix.Contains(address) && candidate.Get("vlan") == nil {
				return candidate.Entries("ethernet")
			}
		}
	}
	return nil
}

// classesOf spells an entry's lossless classes in one way. Those of an adopted entry are the switch's own, and so unknown.
func classesOf(entry tree.Object) setting {
	if tree.Word(entry.Get("adopt")) == "true" {
		return setting{}
	}
	queues, mapped := entry.Find("lossless-queues"), entry.Find("dscp-map")
	text := "priorities " + cmp.Or(strings.Join(slices.Sorted(slices.Values(tree.Words(queues.Value))), " and "), "3 and 4")
	var classes [64]string
	for _, m := range entry.Object("dscp-map") {
		from, to, isRange := strings.Cut(m.Key, "-")
		first, _ := strconv.Atoi(strings.TrimSpace(from))
		last, _ := strconv.Atoi(strings.TrimSpace(to))
		if !isRange {
			last = first
		}
		for dscp := max(first, 0); dscp <= min(last, len(classes)-1); dscp++ {
			classes[dscp] = tree.Word(m.Value)
		}
	}
	for dscp, class := range classes {
		if class != "" && class != strconv.Itoa(dscp/8) {
			text += fmt.Sprintf(", DSCP %d in class %s", dscp, class)
		}
	}
	return setting{text, max(queues.Line, mapped.Line)}
}

// linkChecker compares the two ends of each link, as the documents come.
type linkChecker struct {
	*Fabric
	// waiting has the first end of each link whose second has not come. Ends that are alike share one value.
	waiting map[*fabric.Cable]*end
	alike   map[end]*end
	asns    map[*fabric.Device]setting
	// holders has a switch for each ASN and loopback.
	holders map[string]*fabric.Device
}

func newLinkChecker(f *Fabric) *linkChecker {
	return &linkChecker{f, map[*fabric.Cable]*end{}, map[end]*end{}, map[*fabric.Device]setting{}, map[string]*fabric.Device{}}
}

func (c *linkChecker) add(s *fabric.Device, document tree.Object) {
	c.claim(s, document.Object("third-party", "fabric", "bgp"))
	ends := portSettings(document)
	for _, l := range s.Links() {
		near := *cmp.Or(ends[strings.ToLower(l.Near.Port)], &end{classes: setting{value: "none"}})
		far, second := c.waiting[l.Cable]
		switch {
		case l.Far.Device.Role == fabric.Server:
			if l.Speed != 0 && near.speed.value != "" && near.speed.value != strconv.Itoa(l.Speed) {
				c.differ(l, "speed", near.speed, setting{value: strconv.Itoa(l.Speed)})
			}
		case second:
			delete(c.waiting, l.Cable)
			c.compare(l, &near, far)
		default:
			near.name = ""
			if c.alike[near] == nil {
				c.alike[near] = new(near)
			}
			c.waiting[l.Cable] = c.alike[near]
		}
	}
}

// claim repeats the inventory's rules for an ASN or a loopback that a piece has given.
func (c *linkChecker) claim(s *fabric.Device, bgp tree.Object) {
	c.asns[s] = settingOf(bgp.Find("asn"))
	for _, key := range []string{"asn", "loopback"} {
		stated := settingOf(bgp.Find(key))
		name := key + " " + strings.TrimSuffix(stated.value, "/32")
		other := c.holders[name]
		switch {
		case stated.value == "":
		case other == nil:
			c.holders[name] = s
		case key != "asn" || !s.MayShareASN(other):
			line := cmp.Or(stated.line, settingOf(c.Document(other).Object("third-party", "fabric", "bgp").Find(key)).line)
			c.Report(fabric.Duplicate, c.Intent.File, line, fmt.Sprintf("%s has the %s, as does %s", s.Name, strings.Replace(name, "asn", "ASN", 1), other.Name))
		}
	}
}

func (c *linkChecker) compare(l fabric.Link, near, far *end) {
	c.differ(l, "speed", near.speed, far.speed)
	c.differ(l, "MTU", near.mtu, far.mtu)
	c.differ(l, "FEC", near.fec, far.fec)
	if near.classes.value != "" && far.classes.value != "" {
		c.differ(l, "lossless classes", near.classes, far.classes)
	}
	if near.session.value != far.session.value {
		c.differ(l, "BGP session", near.session, far.session)
		return
	}
	c.differ(l, "BFD", near.bfd, far.bfd)
	if near.password.value != far.password.value {
		c.report(l, max(near.password.line, far.password.line), "the ends of a link are not signed alike: %s and %s do not have the same secret", l.Near, l.Far)
	}
	c.expects(l, l.Near, near.peerASN, l.Far)
	c.expects(l, l.Far, far.peerASN, l.Near)
}

func (c *linkChecker) expects(l fabric.Link, at fabric.End, wanted setting, of fabric.End) {
	if has := c.asns[of.Device]; wanted.value != "" && wanted.value != "external" && wanted.value != has.value {
		c.report(l, max(wanted.line, has.line), "%s expects AS %s, but %s has AS %s", at, wanted.value, of, has.value)
	}
}

func (c *linkChecker) differ(l fabric.Link, what string, near, far setting) {
	if near.value != far.value {
		c.report(l, max(near.line, far.line), "the ends of a link differ in %s: %s has %s, and %s has %s",
			what, l.Near, cmp.Or(near.value, "none stated"), l.Far, cmp.Or(far.value, "none stated"))
	}
}

// report points at the piece that is the cause, or else at the cable.
func (c *linkChecker) report(l fabric.Link, line int, format string, args ...any) {
	file := c.Intent.File
	if line == 0 {
		file, line = c.Intent.Topology, l.Line()
	}
	c.Report(fabric.Mismatch, file, line, fmt.Sprintf(format, args...))
}
