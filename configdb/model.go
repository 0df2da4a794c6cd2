package configdb

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/openconfig/goyang/pkg/yang"
)

// Model says which tables and fields an image's YANG models know. Writing any other can stop
// `config reload` and the next boot. A nil Model stands for an image with no models to read.
type Model struct {
	tables map[string]*shape
}

// shape is a YANG container or grouping, reduced to names.
type shape struct {
	fields  map[string]bool
	uses    []string
	hasList bool
	isMap   bool              // a list within a list: the fields of a row are data, as in DSCP_TO_TC_MAP
	rows    map[string]*shape // containers: rows with fixed names, as in FLEX_COUNTER_TABLE
}

// LoadModel reads the *.yang files of a directory. It returns nil if there are none.
// Only statements are parsed, a file at a time: resolving all modules would triple the agent's memory.
func LoadModel(dir fs.FS) (*Model, error) {
	entries, err := fs.ReadDir(dir, ".")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	tables, groupings := map[string]*shape{}, map[string]*shape{}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".yang") {
			continue
		}
		text, err := fs.ReadFile(dir, entry.Name())
		if err != nil {
			return nil, err
		}
		modules, err := yang.Parse(string(text), entry.Name())
		if err != nil {
			return nil, fmt.Errorf("YANG model: %w", err)
		}
		for _, module := range modules {
			collect(module, 0, tables, groupings)
		}
	}
	if len(tables) == 0 {
		return nil, nil
	}
	for _, table := range tables {
		table.expand(groupings)
	}
	return &Model{tables}, nil
}

// collect finds the groupings, and the tables: the containers inside a module's top container.
func collect(parent *yang.Statement, depth int, tables, groupings map[string]*shape) {
	for _, s := range parent.SubStatements() {
		switch {
		case s.Keyword == "grouping":
			groupings[strings.Clone(s.Argument)] = newShape(s)
		case s.Keyword == "container" && depth == 0:
			collect(s, 1, tables, groupings)
		case s.Keyword == "container":
			tables[strings.Clone(s.Argument)] = newShape(s)
		}
	}
}

func newShape(s *yang.Statement) *shape {
	sh := &shape{fields: map[string]bool{}, rows: map[string]*shape{}}
	sh.add(s)
	return sh
}

func (sh *shape) add(parent *yang.Statement) {
	for _, s := range parent.SubStatements() {
		name := strings.Clone(s.Argument) // a slice of the file would keep all of it in memory
		switch s.Keyword {
		case "leaf", "leaf-list":
			sh.fields[name] = true
		case "uses":
			sh.uses = append(sh.uses, name[strings.Index(name, ":")+1:])
		case "container":
			sh.rows[name] = newShape(s)
		case "list":
			sh.hasList, sh.isMap = true, sh.isMap || parent.Keyword == "list"
			sh.add(s)
		case "choice", "case":
			sh.add(s)
		}
	}
}

func (sh *shape) expand(groupings map[string]*shape) {
	uses := sh.uses
	sh.uses = nil
	for _, name := range uses {
		if grouping := groupings[name]; grouping != nil {
			grouping.expand(groupings)
			for field := range grouping.fields {
				sh.fields[field] = true
			}
		}
	}
	for _, row := range sh.rows {
		row.expand(groupings)
	}
}

func (m *Model) row(key string) *shape {
	table := m.tables[Table(key)]
	if table == nil {
		return nil
	}
	if row := table.rows[Part(key, 1)]; row != nil {
		return row
	}
	if table.hasList {
		return table
	}
	return nil
}

// HasRow reports whether the image models the row with this key.
func (m *Model) HasRow(key string) bool {
	if m == nil {
		return longStanding(key)
	}
	return m.row(key) != nil
}

// IsList reports whether all rows of a table have one shape, whatever their keys.
func (m *Model) IsList(table string) bool {
	return m != nil && m.tables[table] != nil && len(m.tables[table].rows) == 0
}

// HasField reports whether the image models a field of the row with this key.
func (m *Model) HasField(key, field string) bool {
	if m == nil {
		return longStanding(key)
	}
	row := m.row(key)
	return row != nil && (row.isMap || row.fields[strings.TrimSuffix(field, "@")])
}

// longStanding reports whether every upstream release since 202111 knows the row.
func longStanding(key string) bool {
	table := Table(key)
	if table == "FLEX_COUNTER_TABLE" {
		return !strings.HasPrefix(Part(key, 1), "WRED_ECN")
	}
	return slices.Contains([]string{
		"DEVICE_METADATA", "PORT", "BREAKOUT_CFG", "VLAN", "VLAN_MEMBER", "VLAN_INTERFACE", "INTERFACE", "LOOPBACK_INTERFACE",
		"DSCP_TO_TC_MAP", "TC_TO_QUEUE_MAP", "TC_TO_PRIORITY_GROUP_MAP", "MAP_PFC_PRIORITY_TO_QUEUE",
		"PFC_PRIORITY_TO_PRIORITY_GROUP_MAP", "PORT_QOS_MAP", "SCHEDULER", "QUEUE", "WRED_PROFILE",
		"BUFFER_POOL", "BUFFER_PROFILE", "BUFFER_PG", "BUFFER_QUEUE", "CABLE_LENGTH", "PFC_WD", "DOT1P_TO_TC_MAP",
		"BUFFER_PORT_INGRESS_PROFILE_LIST", "BUFFER_PORT_EGRESS_PROFILE_LIST", "DEFAULT_LOSSLESS_BUFFER_PARAMETER", "LOSSLESS_TRAFFIC_PATTERN",
		"ROUTE_MAP_SET", "ROUTE_MAP", "PREFIX_SET", "PREFIX", "BGP_GLOBALS", "BGP_GLOBALS_AF", "BGP_GLOBALS_AF_NETWORK",
		"BGP_PEER_GROUP", "BGP_PEER_GROUP_AF", "BGP_NEIGHBOR", "BGP_NEIGHBOR_AF",
		"PORTCHANNEL", "PORTCHANNEL_MEMBER", "PORTCHANNEL_INTERFACE", "VRF", "VXLAN_TUNNEL", "VXLAN_TUNNEL_MAP", "VXLAN_EVPN_NVO",
	}, table)
}
