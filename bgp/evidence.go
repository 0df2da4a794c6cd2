package bgp

import (
	"cmp"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/peers"
	"ucentral-agent/internal/planes"
)

// statement is a line of FRR's configuration that follows from a row.
type statement struct {
	frr.Line
	// field is the one that the line shows, or "" if it shows the row itself.
	field string
	// absent says that the field's value switches the line off.
	absent bool
}

// FRR prints neither the maximum-paths that it is built for, nor its default percentage for a limit's warning.
const frrMostPaths, frrWarningThreshold = "256", "75"

func checkFRRLines(v *evidence.View, c configdb.Change) *evidence.Finding {
	if v.SkipFRR {
		return evidence.UnknownIf(c.New != nil, "bgp does not run in the mode that reads this row")
	}
	if ofBgpcfgd := configdb.Table(c.Key) == "BGP_NEIGHBOR" && configdb.Part(c.Key, 2) == ""; ofBgpcfgd != (Mode(v.Config) == Bgpcfgd) {
		return evidence.UnknownIf(c.New != nil && !ofBgpcfgd, "bgp does not run in the mode that reads this row")
	}
	byDefault := v.Config["BGP_GLOBALS|"+configdb.Part(c.Key, 1)][activeByDefault] == "true"
	wanted, gone := statements(c.Key, c.New, byDefault), statements(c.Key, c.Old, byDefault)
	if remoteAS(v.Config["BGP_PEER_GROUP|default|"+c.New["peer_group_name"]]) != "" { // FRR then prints only the group's
		wanted = slices.DeleteFunc(wanted, func(s statement) bool { return s.field == "asn" || s.field == "peer_type" })
	}
	gone = slices.DeleteFunc(gone, func(s statement) bool { return s.field == planes.ImportCheck }) // frrcfgd keeps the line, and the agent removes it last
	if len(wanted)+len(gone) == 0 {
		return nil
	}
	// vtysh gives a route map to every daemon, and frrcfgd takes it from only some.
	running, finding := v.FRRConfig(configdb.Table(c.Key) == "ROUTE_MAP" && c.New == nil)
	if finding != nil {
		return finding
	}
	if finding := compareLines(c, wanted, gone, running); finding != nil {
		return v.UnlessStopped(finding, frr.BGPD)
	}
	if c.Key == configdb.BGPFamily && c.New[configdb.MaxPaths] == "1" && c.Differs(configdb.MaxPaths) {
		return groupsGone(v)
	}
	return nil
}

func compareLines(c configdb.Change, wanted, gone []statement, running frr.Config) *evidence.Finding {
	for _, s := range wanted {
		switch concerned := s.field == "" || c.Differs(s.field); {
		case concerned && s.absent && running[s.Line]:
			return evidence.Contradicted("FRR's configuration still has %q", s.Text)
		case concerned && !s.absent && !running[s.Line] && (s.field != configdb.MaxPaths || c.New[s.field] != frrMostPaths):
			return evidence.Contradicted("FRR's configuration lacks %q", s.Text)
		}
	}
	for _, s := range gone {
		kept := slices.ContainsFunc(wanted, func(w statement) bool { return w.Line == s.Line })
		if !kept && !s.absent && running[s.Line] {
			return evidence.Contradicted("FRR's configuration still has %q", s.Text)
		}
	}
	return nil
}

// lines gathers the statements of one row.
type lines struct {
	row          configdb.Fields
	node, family string
	all          []statement
}

// exists adds the line that shows the row itself.
func (l *lines) exists(text string) {
	l.all = append(l.all, statement{Line: frr.Line{Node: l.node, Family: l.family, Text: text}})
}

// value adds a line for a field that the row has; $ stands for its value.
func (l *lines) value(field, text string) {
	if l.row[field] != "" {
		l.exists(strings.Replace(text, "$", l.row[field], 1))
		l.all[len(l.all)-1].field = field
	}
}

// flag adds a line that is there exactly while a field has one of some values.
func (l *lines) flag(field, text string, on ...string) {
	if l.row[field] != "" {
		l.value(field, text)
		l.all[len(l.all)-1].absent = !slices.Contains(on, l.row[field])
	}
}

// statements returns what FRR prints for a row, once frrcfgd or the boot templates have passed it on.
// byDefault says that the instance turns IPv4 on for every neighbour.
func statements(key string, row configdb.Fields, byDefault bool) []statement {
	if row == nil {
		return nil
	}
	vrf, name := configdb.Part(key, 1), configdb.Part(key, 2)
	if configdb.Table(key) == "BGP_NEIGHBOR" && name == "" {
		return bgpcfgdStatements(key, row)
	}
	neighbor := "neighbor " + peers.Name(key) + " "
	l := &lines{row: row, node: frr.Instance(vrf)}
	switch configdb.Table(key) {
	case "BGP_GLOBALS":
		l.globals(vrf)
	case "BGP_GLOBALS_AF":
		l.family = frr.Family(name)
		l.value(configdb.MaxPaths, "maximum-paths $")
		l.flag("advertise-all-vni", "advertise-all-vni", "true")
		l.flag("advertise-ipv4-unicast", "advertise ipv4 unicast", "true")
	case "BGP_GLOBALS_AF_NETWORK":
		l.family = frr.Family(name)
		if len(row) == 0 { // with a policy the line goes on
			l.exists("network " + configdb.Part(key, 3))
		}
		if row["backdoor"] != "true" {
			l.value("policy", "network "+configdb.Part(key, 3)+" route-map $")
		}
	case "COMMUNITY_SET":
		if row["match_action"] == "ALL" { // which makes one entry, and FRR numbers that 5
			l.node = ""
			l.exists("bgp community-list " + strings.ToLower(row["set_type"]) + " " + vrf + " seq 5 permit " + spellCommunities(row["community_member@"]))
		}
	case "BGP_PEER_GROUP":
		l.exists(neighbor + "peer-group")
		l.value("peer_type", neighbor+"remote-as $")
		l.flag("capability_ext_nexthop", neighbor+"capability extended-nexthop", "true")
		l.flag("bfd", neighbor+"bfd", "true")
		l.value("conn_retry", neighbor+"timers connect $")
		if row["keepalive"] != "" && row["holdtime"] != "" {
			l.value("keepalive", neighbor+"timers $ "+row["holdtime"])
			l.value("holdtime", neighbor+"timers "+row["keepalive"]+" $")
		}
	case "BGP_NEIGHBOR":
		if configdb.PortOf(key) != "" {
			l.value("peer_group_name", neighbor+"interface peer-group $")
		} else {
			l.value("peer_group_name", neighbor+"peer-group $")
			l.numbered(neighbor)
		}
		l.flag("admin_status", neighbor+"shutdown", "down", "false")
	case "BGP_PEER_GROUP_AF", "BGP_NEIGHBOR_AF":
		l.family = frr.Family(configdb.Part(key, 3))
		l.activation(neighbor, byDefault && configdb.Part(key, 3) == ipv4Family)
		l.flag("soft_reconfiguration_in", neighbor+"soft-reconfiguration inbound", "true")
		l.value("route_map_in@", neighbor+"route-map $ in")
		l.value("route_map_out@", neighbor+"route-map $ out")
		l.value("prefix_list_in", neighbor+"prefix-list $ in")
		l.value("prefix_list_out", neighbor+"prefix-list $ out")
		l.prefixLimit(neighbor)
	case "ROUTE_MAP":
		l.clause(configdb.Part(key, 1), configdb.Part(key, 2))
	}
	return l.all
}

// prefixLimit follows frrcfgd, which appends whatever options the switch's own row has.
func (l *lines) prefixLimit(neighbor string) {
	text := neighbor + "maximum-prefix $"
	if threshold := l.row["max_prefix_warning_threshold"]; threshold != "" && threshold != frrWarningThreshold {
		text += " " + threshold
	}
	if interval := l.row["max_prefix_restart_interval"]; interval != "" {
		text += " restart " + interval
	} else if l.row["max_prefix_warning_only"] == "true" {
		text += " warning-only"
	}
	l.value("max_prefix_limit", text)
}

func (l *lines) numbered(neighbor string) {
	l.value("asn", neighbor+"remote-as $")
	l.value("peer_type", neighbor+"remote-as $")
	l.value("name", neighbor+"description $")
}

// bgpcfgdStatements follows its template, bgpd/templates/general/instance.conf.j2, which leaves out FRR's default timers.
func bgpcfgdStatements(key string, row configdb.Fields) []statement {
	l, neighbor := &lines{row: row, node: frr.Instance("default")}, "neighbor "+peers.Name(key)+" "
	l.numbered(neighbor)
	l.flag("admin_status", neighbor+"shutdown", "down")
	if timers := cmp.Or(row["keepalive"], "60") + " " + cmp.Or(row["holdtime"], "180"); timers != "60 180" {
		l.value("keepalive", neighbor+"timers "+timers)
		l.value("holdtime", neighbor+"timers "+timers)
	}
	return l.all
}

// checkPrefix looks for an entry of a prefix list, whatever number FRR has given it.
func checkPrefix(v *evidence.View, c configdb.Change) *evidence.Finding {
	entry, shortest, readable := parsePrefixKey(c.Key)
	if v.SkipFRR || !ReadsRows(Mode(v.Config)) || !readable || shortest > entry.prefix.Bits() {
		return evidence.UnknownIf(c.New != nil, "FRR cannot show this row")
	}
	running, finding := v.FRRConfig(true)
	if finding != nil {
		return finding
	}
	entries := evidence.Once(v, "prefix lists", running.PrefixLists)
	text := strings.Join([]string{configdb.Part(c.Key, 1), cmp.Or(c.New["action"], c.Old["action"], "permit"), entry.String()}, " ")
	switch {
	case c.New != nil && !entries[text]:
		return v.UnlessStopped(evidence.Contradicted("FRR's prefix lists lack %q", text), frr.BGPD)
	case c.New == nil && entries[text]:
		return evidence.Contradicted("FRR's prefix lists still have %q", text)
	}
	return nil
}

// activation adds what shows that an address family is on. Where that is the default, FRR prints a line only if it is off.
func (l *lines) activation(neighbor string, byDefault bool) {
	status := l.row["admin_status"]
	if !byDefault {
		l.flag("admin_status", neighbor+"activate", "up", "true")
	} else if status != "down" && status != "false" {
		l.exists("no " + neighbor + "activate")
		l.all[len(l.all)-1].absent = true
	}
}

func (l *lines) globals(vrf string) {
	l.value("router_id", "bgp router-id $")
	l.flag("load_balance_mp_relax", "bgp bestpath as-path multipath-relax", "true")
	l.flag("log_nbr_state_changes", "bgp log-neighbor-changes", "true")
	l.flag("graceful_shutdown", "bgp graceful-shutdown", "true")
	l.flag(activeByDefault, "no bgp default ipv4-unicast", "false")
	l.flag(planes.ImportCheck, frr.NoImportCheck, "false")
	l.flag("graceful_restart_enable", "bgp graceful-restart", "true")
	l.flag("gr_preserve_fw_state", "bgp graceful-restart preserve-fw-state", "true")
	l.value("gr_restart_time", "bgp graceful-restart restart-time $")
	l.node = ""
	l.value(routeMapDelay, "bgp route-map delay-timer $")
	l.value("local_asn", strings.TrimSuffix("router bgp $ vrf "+vrf, " vrf default"))
}

func (l *lines) clause(name, sequence string) {
	header := "route-map " + name + " " + l.row["route_operation"] + " " + sequence
	l.node = ""
	l.value("route_operation", header)
	l.node = header
	l.value("set_community_inline@", "set community "+spellCommunities(l.row["set_community_inline@"]))
	l.value("match_community", "match community $")
	l.value("call_route_map", "call $")
	l.flag(preferGlobal, "set ipv6 next-hop prefer-global", "true")
}

// spellCommunities writes a row's list as FRR prints it.
func spellCommunities(list string) string {
	return strings.NewReplacer(gracefulShutdown, "graceful-shutdown", ",", " ").Replace(list)
}

// groupsGone looks for the effect of allowing one path per route.
func groupsGone(v *evidence.View) *evidence.Finding {
	for _, group := range v.Groups() {
		if group.Within(func(port string) bool { return v.Config.Has(configdb.NeighborKey(port)) }) {
			return evidence.Contradicted("ASIC_DB still has an ECMP group on %s", configdb.Brief(group.Ports))
		}
	}
	return nil
}
