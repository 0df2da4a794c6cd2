package evidence

import (
	"errors"
	"slices"
	"strings"

	"ucentral-agent/internal/bgp/frr"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/sonic"
)

// statement is a line of FRR's configuration that follows from a row.
type statement struct {
	frr.Line
	// field is the one that the line shows, or "" if it shows the row itself.
	field string
	// absent says that the field's value switches the line off.
	absent bool
}

// frrMostPaths is the maximum-paths that FRR is built for, and so does not print.
const frrMostPaths = "256"

func (v *view) bgp(c configdb.Change) *Finding {
	if v.SkipFRR {
		return unknownIf(c.New != nil, "bgp does not run in the mode that reads this row")
	}
	wanted, gone := statements(c.Key, c.New), statements(c.Key, c.Old)
	if len(wanted)+len(gone) == 0 {
		return nil
	}
	// vtysh gives a route map to every daemon, and frrcfgd takes it from only some.
	running, finding := v.frrConfig(configdb.Table(c.Key) == "ROUTE_MAP" && c.New == nil)
	if finding != nil {
		return finding
	}
	for _, s := range wanted {
		switch concerned := s.field == "" || c.Differs(s.field); {
		case concerned && s.absent && running[s.Line]:
			return contradicted("FRR's configuration still has %q", s.Text)
		case concerned && !s.absent && !running[s.Line] && (s.field != configdb.MaxPaths || c.New[s.field] != frrMostPaths):
			return contradicted("FRR's configuration lacks %q", s.Text)
		}
	}
	for _, s := range gone {
		kept := slices.ContainsFunc(wanted, func(w statement) bool { return w.Line == s.Line })
		if !kept && !s.absent && running[s.Line] {
			return contradicted("FRR's configuration still has %q", s.Text)
		}
	}
	if c.Key == configdb.BGPFamily && c.New[configdb.MaxPaths] == "1" && c.Differs(configdb.MaxPaths) {
		return v.groupsGone()
	}
	return nil
}

type frrAnswer struct {
	config frr.Config
	err    error
}

// frrConfig reads FRR's configuration, once for all the checks.
func (v *view) frrConfig(onlyBGPD bool) (frr.Config, *Finding) {
	answer, known := v.frrRead[onlyBGPD]
	if !known {
		read := frr.Client{Host: v.Host}.RunningConfig
		if onlyBGPD {
			read = frr.Client{Host: v.Host}.BGPConfig
		}
		answer.config, answer.err = read(v.ctx)
		v.frrRead[onlyBGPD] = answer
	}
	_, missing := errors.AsType[*sonic.MissingError](answer.err)
	switch {
	case missing:
		return nil, unknown("%v", answer.err)
	case answer.err != nil:
		return nil, contradicted("FRR does not answer: %v", answer.err)
	}
	return answer.config, nil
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
func statements(key string, row configdb.Fields) []statement {
	if row == nil {
		return nil
	}
	vrf, name := configdb.Part(key, 1), configdb.Part(key, 2)
	neighbor := "neighbor " + name + " "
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
			l.flag("admin_status", neighbor+"shutdown", "down", "false")
		}
	case "BGP_PEER_GROUP_AF", "BGP_NEIGHBOR_AF":
		l.family = frr.Family(configdb.Part(key, 3))
		l.flag("admin_status", neighbor+"activate", "up", "true")
		l.flag("soft_reconfiguration_in", neighbor+"soft-reconfiguration inbound", "true")
		l.value("route_map_in@", neighbor+"route-map $ in")
		l.value("route_map_out@", neighbor+"route-map $ out")
	case "ROUTE_MAP":
		l.clause(configdb.Part(key, 1), configdb.Part(key, 2))
	}
	return l.all
}

func (l *lines) globals(vrf string) {
	l.value("router_id", "bgp router-id $")
	l.flag("load_balance_mp_relax", "bgp bestpath as-path multipath-relax", "true")
	l.flag("log_nbr_state_changes", "bgp log-neighbor-changes", "true")
	l.flag("graceful_shutdown", "bgp graceful-shutdown", "true")
	l.node = ""
	l.value(configdb.RouteMapDelay, "bgp route-map delay-timer $")
	l.value("local_asn", strings.TrimSuffix("router bgp $ vrf "+vrf, " vrf default"))
}

func (l *lines) clause(name, sequence string) {
	header := "route-map " + name + " " + l.row["route_operation"] + " " + sequence
	l.node = ""
	l.value("route_operation", header)
	l.node = header
	communities := strings.NewReplacer("65535:0", "graceful-shutdown", ",", " ").Replace(l.row["set_community_inline@"])
	l.value("set_community_inline@", "set community "+communities)
}
