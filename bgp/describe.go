package bgp

import (
	"cmp"
	"net/netip"
	"slices"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/feature"
	"ucentral-agent/internal/peers"
)

// description gathers the bgp section of a switch's own rows.
type description struct {
	facts *configdb.Facts
	db    configdb.DB
	// groups is in the order in which the sessions name them.
	groups  []string
	members map[string][]peers.Session
	peers   []feature.Object
	notes   []feature.Part
}

func describe(facts *configdb.Facts) []feature.Part {
	db := facts.DB
	d := &description{facts: facts, db: db, members: map[string][]peers.Session{}}
	byBgpcfgd := Mode(db) == Bgpcfgd
	for _, s := range peers.In(db) {
		if s.ByBgpcfgd() == byBgpcfgd {
			d.addSession(s)
		}
	}
	asn := db[configdb.BGPGlobals]["local_asn"]
	if byBgpcfgd {
		asn = db[configdb.Metadata]["bgp_asn"]
	}
	if asn == "" || (byBgpcfgd && d.peers == nil) {
		return d.notes
	}
	loopback := ownLoopback(db)
	if !loopback.IsValid() {
		return append(d.notes, feature.Note("BGP: left out, since Loopback0 has no IPv4 address"))
	}
	head := feature.Object{"asn", feature.Number(asn), "loopback", loopback}
	body := func(settings bool) feature.Object {
		return feature.Object{"peer-groups", d.describeGroups(settings), "peers", d.peers, "networks", d.networks(loopback)}
	}
	part := feature.Part{Path: feature.Fabric + "bgp", Name: "BGP", Forms: []any{head.With(body(true)...)}}
	if !byBgpcfgd {
		head = head.With("adopt", true)
		part.Forms = append(part.Forms, head.With(body(true)...), head.With(body(false)...))
	}
	return append(d.notes, part)
}

// ownLoopback prefers the address that is the router id.
func ownLoopback(db configdb.DB) (found netip.Prefix) {
	for _, key := range slices.Sorted(slices.Values(db.Keys("LOOPBACK_INTERFACE"))) {
		prefix, err := netip.ParsePrefix(configdb.Part(key, 2))
		usable := err == nil && configdb.Part(key, 1) == configdb.Part(Loopback, 1) && prefix.Addr().Is4() && prefix.IsSingleIP()
		if usable && (!found.IsValid() || prefix.Addr().String() == db[configdb.BGPGlobals]["router_id"]) {
			found = prefix
		}
	}
	return found
}

func (d *description) addSession(s peers.Session) {
	row := d.db[s.Key]
	asn := cmp.Or(remoteAS(row), remoteAS(d.db[s.GroupKey()]))
	if s.ByBgpcfgd() && row["keepalive"] != "" && row["holdtime"] != "" && feature.Number(row["holdtime"]) >= 3*feature.Number(row["keepalive"]) {
		s.Group = "TIMERS_" + row["keepalive"] + "_" + row["holdtime"] // it has no groups, and only a group has timers
	}
	why := ""
	switch {
	case !s.Address.IsValid() && (s.Port() == "" || s.Group == ""):
		why = "an unnumbered session must be on a port, and in a group"
	case !s.Address.IsValid() && slices.ContainsFunc(d.db.Keys("INTERFACE"), func(key string) bool { return configdb.PortOf(key) == s.Name && configdb.Part(key, 2) != "" }):
		why = "its port has an address"
	case s.Group != "" && !groupName.MatchString(s.Group):
		why = "a document cannot spell the name of its group"
	case s.Address.IsValid() && (!s.Address.IsGlobalUnicast() || (asn != anyOtherAS && feature.Number(asn) == 0)):
		why = "a peer needs an address that is not link-local, and an AS number"
	}
	if why != "" {
		d.notes = append(d.notes, feature.Note(s.Key+": left out, since "+why))
		return
	}
	if s.Group == looseGroup {
		s.Group = ""
	}
	if s.Group != "" {
		if d.members[s.Group] == nil {
			d.groups = append(d.groups, s.Group)
		}
		d.members[s.Group] = append(d.members[s.Group], s)
	}
	if s.Address.IsValid() {
		d.peers = append(d.peers, describePeer(s, row, asn))
	}
}

func describePeer(s peers.Session, row configdb.Fields, asn string) feature.Object {
	entry := feature.Object{"address", s.Address, "asn", feature.Number(asn), "group", s.Group}
	if asn == anyOtherAS {
		entry[3] = asn
	}
	if descriptionText.MatchString(row["name"]) {
		entry = entry.With("description", row["name"])
	}
	if isShut(row) {
		entry = entry.With("enabled", false)
	}
	return entry
}

func (d *description) describeGroups(settings bool) (groups []feature.Object) {
	for _, name := range d.groups {
		members := d.members[name]
		var ports []string
		for _, s := range members {
			if !s.Address.IsValid() {
				ports = append(ports, s.Name)
			}
		}
		entry := feature.Object{"name", name, "select-ports", feature.Selectors(d.facts.Ports, ports)}
		if settings {
			entry = entry.With(d.groupSettings(members)...)
		}
		groups = append(groups, entry)
	}
	return groups
}

// groupSettings leaves out each one that a member has a value of its own for, or that differs between the families.
func (d *description) groupSettings(members []peers.Session) (settings feature.Object) {
	first := members[0]
	if first.ByBgpcfgd() {
		return feature.Object{"keepalive", feature.Number(d.db[first.Key]["keepalive"]), "hold-time", feature.Number(d.db[first.Key]["holdtime"])}
	}
	overridden := func(fields ...string) bool {
		return slices.ContainsFunc(members, func(s peers.Session) bool {
			return slices.ContainsFunc(fields, func(field string) bool { return d.db[s.Key][field]+d.db[familyKeyOf(s)][field] != "" })
		})
	}
	row := d.db[first.GroupKey()]
	if row["bfd"] == "true" && !overridden("bfd") {
		settings = feature.Object{"bfd", true}
	}
	if keepalive, hold := feature.Number(row["keepalive"]), feature.Number(row["holdtime"]); keepalive > 0 && hold >= 3*keepalive && !overridden("keepalive", "holdtime") {
		settings = settings.With("keepalive", keepalive, "hold-time", hold)
	}
	group := Group{Name: first.Group}
	for _, s := range members {
		group.peers = append(group.peers, &peer{address: s.Address})
	}
	var families []configdb.Fields
	for _, family := range group.allFamilies(d.db) {
		families = append(families, d.db[group.familyKey(family)])
	}
	limit := families[0]["max_prefix_limit"]
	differs := func(family configdb.Fields) bool { return family["max_prefix_limit"] != limit || onlyWarns(family) }
	if !overridden("max_prefix_limit") && !slices.ContainsFunc(families, differs) {
		settings = settings.With("max-prefix", feature.Number(limit))
	}
	for _, direction := range group.directions() {
		if !overridden(direction.field) {
			settings = settings.With(direction.key, d.describeFilter(families, direction.field, first.Family()))
		}
	}
	return settings
}

func (d *description) describeFilter(families []configdb.Fields, field, family string) (entries []any) {
	var all filter
	for _, row := range families {
		f, _, readable := storedFilter(d.db, row[field])
		if !readable {
			return nil
		}
		all = append(all, f...)
	}
	if all == nil && len(families) == 1 { // nothing passes a list of the other family
		all = filter{{prefix: netip.MustParsePrefix(map[string]string{peers.IPv4: "::/0", peers.IPv6: "0.0.0.0/0"}[family])}}
	}
	for _, r := range all.sorted() {
		if r.longest > r.prefix.Bits() {
			entries = append(entries, feature.Object{"prefix", r.prefix, "le", r.longest})
		} else {
			entries = append(entries, r.prefix)
		}
	}
	return entries
}

// networks returns what the switch advertises beyond its loopback and its interfaces' subnets, which a document advertises anyway.
func (d *description) networks(loopback netip.Prefix) (networks []netip.Prefix) {
	advertised := bgpcfgdNetworks(d.db)
	if Mode(d.db) != Bgpcfgd {
		advertised = nil
		for _, key := range d.db.Keys("BGP_GLOBALS_AF_NETWORK") {
			if prefix, err := netip.ParsePrefix(configdb.Part(key, 3)); err == nil && key == network("default", prefix) {
				advertised = append(advertised, prefix)
			}
		}
	}
	links := peers.ReadLinks(d.db)
	for _, prefix := range advertised {
		if _, own := links.Towards(prefix.Addr()); prefix != loopback && own.Masked() != prefix {
			networks = append(networks, prefix)
		}
	}
	slices.SortFunc(networks, netip.Prefix.Compare)
	return networks
}
