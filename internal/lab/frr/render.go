package frr

import (
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"ucentral-agent/internal/lab/standin"
)

// A statement is one line of configuration.
type statement struct {
	context    []string // the commands that lead to its node
	line, undo string
	// slot is shared by lines that overwrite each other, such as two values of maximum-paths.
	slot string
	// owner is the slot of the statement whose removal takes this one with it.
	owner string
}

// A scope adds statements to one node, on behalf of one owner.
type scope struct {
	all     *[]statement
	context []string
	owner   string
}

func (s scope) add(line, undo, slot string) scope {
	added := statement{context: s.context, line: line, undo: undo, slot: s.owner + "/" + slot, owner: s.owner}
	*s.all = append(*s.all, added)
	s.owner = added.slot
	return s
}

// set adds a setting, with any values after it, if wanted.
func (s scope) set(wanted bool, setting string, values ...any) {
	if wanted {
		line := strings.TrimSpace(fmt.Sprintln(append([]any{setting}, values...)...))
		s.add(line, "no "+line, setting)
	}
}

func (s scope) setNumber(setting string, value *int) {
	if value != nil {
		s.set(true, setting, *value)
	}
}

func (s scope) enter(node string) scope {
	s.context = append(slices.Clone(s.context), node)
	return s
}

// open adds a line that opens a node.
func (s scope) open(node string) scope { return s.add(node, "no "+node, node).enter(node) }

const ipv4Family, ipv6Family, evpnFamily = "address-family ipv4 unicast", "address-family ipv6 unicast", "address-family l2vpn evpn"

func render(r standin.Routing) []statement {
	var all []statement
	top := scope{all: &all}
	for _, entry := range slices.Concat(r.PrefixLists, r.CommunityLists) {
		top.set(true, entry)
	}
	for _, c := range r.RouteMaps {
		action := "deny"
		if c.Permit {
			action = "permit"
		}
		clause := top.open(fmt.Sprintf("route-map %s %s %d", c.Map, action, c.Sequence))
		clause.setNumber("set local-preference", c.LocalPref)
		clause.setNumber("set metric", c.MED)
		clause.set(c.MatchCommunity != "", "match community", c.MatchCommunity)
		clause.set(c.Call != "", "call", c.Call)
		clause.set(c.PrefersGlobal, "set ipv6 next-hop prefer-global")
		clause.set(len(c.Communities) > 0, "set community", strings.Join(c.Communities, " "))
		clause.set(len(c.Prepend) > 0, "set as-path prepend", strings.Trim(fmt.Sprint(c.Prepend), "[]"))
	}
	if r.ASN == 0 {
		return all
	}
	router := top.open(fmt.Sprintf("router bgp %d", r.ASN))
	if !r.DefaultIPv4 {
		router.add("no bgp default ipv4-unicast", "bgp default ipv4-unicast", "default")
	}
	if !r.RequiresPolicy {
		router.add("no bgp ebgp-requires-policy", "bgp ebgp-requires-policy", "policy")
	}
	if r.NoImportCheck {
		const line = "no bgp network import-check" // which frrcfgd also sends when the field is deleted
		router.add(line, line, "import-check")
	}
	router.set(r.RouterID.IsValid(), "bgp router-id", r.RouterID)
	router.set(r.MultipathRelax, "bgp bestpath as-path multipath-relax")
	router.set(r.LogChanges, "bgp log-neighbor-changes")
	router.set(r.GracefulShutdown, "bgp graceful-shutdown")
	router.set(r.GracefulRestart, "bgp graceful-restart")
	router.set(r.PreservesForwarding, "bgp graceful-restart preserve-fw-state")
	router.setNumber("bgp graceful-restart restart-time", r.RestartTime)
	top.setNumber("bgp route-map delay-timer", r.RouteMapDelay)
	router.setNumber("coalesce-time", r.CoalesceTime)
	family := router.enter(ipv4Family)
	family.set(r.MaxPaths > 0, "maximum-paths", r.MaxPaths)
	family.set(r.Redistribute, "redistribute connected")
	if line := fmt.Sprint("maximum-paths ", r.MaxIPv6Paths); r.MaxIPv6Paths > 0 {
		router.enter(ipv6Family).add(line, "no "+line, "IPv6 paths")
	}
	for _, network := range r.Networks {
		var options []any
		if name := r.NetworkMaps[network]; name != "" {
			options = []any{"route-map", name}
		}
		router.enter(map[bool]string{true: ipv4Family, false: ipv6Family}[network.Addr().Is4()]).set(true, "network "+network.String(), options...)
	}
	router.enter(evpnFamily).set(r.AdvertiseVNIs, "advertise-all-vni")

	groups := map[string]scope{"": router}
	for _, name := range slices.Sorted(maps.Keys(r.Groups)) {
		line := "neighbor " + name + " peer-group"
		groups[name] = router.add(line, "no "+line, line)
		renderPeer(groups[name], name, r.Groups[name])
	}
	for _, name := range slices.Sorted(maps.Keys(r.Neighbors)) {
		peer, neighbor := r.Neighbors[name], "neighbor "+name
		address, err := netip.ParseAddr(name)
		if err != nil {
			neighbor += " interface"
		} else {
			name, neighbor = address.String(), "neighbor "+address.String()
		}
		// Like frrcfgd, it gives a numbered neighbour its AS before its group.
		line, joins := neighbor+" peer-group "+peer.Group, false
		if peer.Group == "" || (address.IsValid() && peer.RemoteAS != "") {
			line, peer.RemoteAS, joins = neighbor+" remote-as "+peer.RemoteAS, "", peer.Group != ""
		}
		s := groups[peer.Group].add(line, "no "+neighbor, line)
		s.set(joins, neighbor+" peer-group", peer.Group)
		renderPeer(s, name, peer)
	}
	for _, vrf := range slices.Sorted(maps.Keys(r.Tenants)) {
		renderTenant(top, vrf, r.Tenants[vrf])
	}
	return all
}

func renderTenant(top scope, vrf string, t standin.Tenant) {
	router := top.open(fmt.Sprintf("router bgp %d vrf %s", t.ASN, vrf))
	router.set(t.RouterID.IsValid(), "bgp router-id", t.RouterID)
	router.set(t.MultipathRelax, "bgp bestpath as-path multipath-relax")
	for _, network := range t.Networks {
		router.enter(ipv4Family).set(true, "network "+network.String())
	}
	router.enter(evpnFamily).set(t.AdvertiseSubnets, "advertise ipv4 unicast")
}

// renderZebra returns what zebra is told. A VRF's node is never removed, as under frrcfgd.
func renderZebra(r standin.Routing) []statement {
	var all []statement
	for _, vrf := range slices.Sorted(maps.Keys(r.VNIs)) {
		scope{all: &all}.enter("vrf "+vrf).set(true, fmt.Sprint("vni ", r.VNIs[vrf]))
	}
	return all
}

func renderPeer(s scope, name string, p standin.Peer) {
	neighbor := "neighbor " + name + " "
	s.set(p.RemoteAS != "", neighbor+"remote-as", p.RemoteAS)
	s.set(p.Shutdown, neighbor+"shutdown")
	s.set(p.Description != "", neighbor+"description", p.Description)
	s.set(p.BFD, neighbor+"bfd")
	s.set(p.ExtendedNextHop, neighbor+"capability extended-nexthop")
	s.set(p.Hold > 0, neighbor+"timers", p.Keepalive, p.Hold)
	s.set(p.ConnectRetry > 0, neighbor+"timers connect", p.ConnectRetry)
	renderFamily(s.enter(ipv4Family), neighbor, p.Family)
	renderFamily(s.enter(ipv6Family), neighbor, p.IPv6)
	renderFamily(s.enter(evpnFamily), neighbor, p.EVPN)
}

func renderFamily(s scope, neighbor string, f standin.Family) {
	node := s.context[len(s.context)-1]
	add := func(wanted bool, setting, slot string) {
		if wanted {
			s.add(neighbor+setting, "no "+neighbor+setting, node+" "+slot)
		}
	}
	add(f.SoftInbound, "soft-reconfiguration inbound", "soft")
	add(f.MaxPrefixes > 0, fmt.Sprint("maximum-prefix ", f.MaxPrefixes), "maximum-prefix")
	add(f.ListIn != "", "prefix-list "+f.ListIn+" in", "prefix-list in")
	add(f.ListOut != "", "prefix-list "+f.ListOut+" out", "prefix-list out")
	add(f.MapIn != "", "route-map "+f.MapIn+" in", "route-map in")
	add(f.MapOut != "", "route-map "+f.MapOut+" out", "route-map out")
	add(f.Active, "activate", "activate")
}

// transition returns the commands that turn one configuration into another.
func transition(running, wanted []statement) []string {
	lines := func(statements []statement) map[string]string {
		bySlot := map[string]string{"": "top"}
		for _, s := range statements {
			bySlot[s.slot] = s.line
		}
		return bySlot
	}
	before, after := lines(running), lines(wanted)
	var commands, node []string
	send := func(context []string, line string) {
		// A line at the top opens a node, so the next one must find its way again.
		if len(node) == 0 || !slices.Equal(node, context) {
			if len(commands) > 0 {
				commands = append(commands, "end")
			}
			commands, node = append(append(commands, "configure terminal"), context...), context
		}
		commands = append(commands, line)
	}
	for _, s := range slices.Backward(running) {
		if after[s.slot] == "" && after[s.owner] != "" {
			send(s.context, s.undo)
		}
	}
	for _, s := range wanted {
		if before[s.slot] != s.line {
			send(s.context, s.line)
		}
	}
	return commands
}

// unnumberedEntry matches one of a prefix list or a community list, to which FRR gives a number.
var unnumberedEntry = regexp.MustCompile(`((?:prefix-list|community-list \S+) \S+) (permit|deny)`)

// RunningConfig lays a configuration out as `show running-config` does, for an FRR that is only simulated.
func RunningConfig(routing standin.Routing) string {
	var nodes []string
	bodies, families := map[string]string{}, map[string]string{}
	for _, s := range render(routing) {
		line := strings.Replace(s.line, " 65535:0", " graceful-shutdown", 1)
		switch len(s.context) {
		case 0:
			nodes = append(nodes, unnumberedEntry.ReplaceAllString(line, "$1 seq 5 $2"))
		case 1:
			bodies[s.context[0]] += " " + line + "\n"
		default:
			families[s.context[0]+s.context[1]] += "  " + s.line + "\n"
		}
	}
	text := "Building configuration...\n\nCurrent configuration:\n!\nfrr defaults traditional\n!\n"
	for _, s := range renderZebra(routing) {
		text += s.context[0] + "\n " + s.line + "\nexit-vrf\n!\n"
	}
	for _, node := range nodes {
		text += node + "\n" + bodies[node]
		for _, family := range []string{ipv4Family, ipv6Family, evpnFamily} {
			if lines := families[node+family]; lines != "" {
				text += " !\n " + family + "\n" + lines + " exit-address-family\n"
			}
		}
		text += "exit\n!\n"
	}
	return text + "end\n"
}
