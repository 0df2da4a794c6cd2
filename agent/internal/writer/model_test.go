package writer_test

import (
	"fmt"
	"hash"
	"hash/fnv"
	"maps"
	"slices"
	"sync"
	"time"

	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/tables"
)

// The model is a leaf with two uplinks to one spine, behind which is a second leaf.
const (
	spineASN, otherLeafASN = "65000", "65102"
	spineLoopback          = "10.1.0.1/32"
	otherRail              = "10.10.2.0/25"
	// convergence is how long a session takes to come back.
	convergence = 2 * time.Second
)

var uplinks = []string{"Ethernet0", "Ethernet4"}

func factory() configdb.DB {
	db := configdb.DB{
		configdb.Metadata:                  {"hostname": "sonic", "mac": "02:00:00:00:00:11"},
		"INTERFACE|Ethernet8":              {},
		"INTERFACE|Ethernet8|192.0.2.0/31": {},
		"SNMP|LOCATION":                    {"Location": "row 1"},
	}
	for i := range 4 {
		db[fmt.Sprint("PORT|Ethernet", 4*i)] = configdb.Fields{"index": fmt.Sprint(i), "lanes": fmt.Sprint(i), "speed": "100000", "mtu": "9100", "admin_status": "up"}
	}
	return db
}

// model is a switch: Redis, swss, FRR, systemd and a disk, each of which can fail. It shares no code with the writer's judgement.
type model struct {
	mu sync.Mutex

	// config is CONFIG_DB, applied is what FRR has taken of it, and asic what swss has.
	config, applied, asic configdb.DB
	saved                 configdb.DB
	savedAt               time.Time
	booted                bool
	files                 map[string]file
	capacity              int64
	// mode is that of the running bgp container, starts is systemd's count, and upFrom when the sessions can be back.
	mode    string
	started time.Time
	starts  []time.Time
	upFrom  time.Time

	redisDown, loading, reloading, noMemory, swssStalled bool
	readOnly, unsavable                                  bool
	// programs is "", "hung" or "failing". vtyshFailures is how many calls of vtysh are still to fail.
	programs      string
	vtyshFailures int
	linkDown      map[string]bool
	// passwords has what vtysh has given FRR, by group. With refusesPasswords it takes no more.
	passwords        map[string]string
	refusesPasswords bool
	// strayNeighbour is the port on which a link-local neighbour holds the router interface.
	strayNeighbour string
	// stuckPort is one that never leaves the ASIC.
	stuckPort string

	// agent is the process that runs, or nil.
	agent *process
	// journalled and committed are called when the journal appears, and when it becomes the state.
	journalled, committed func()
	// written is called after each row.
	written func()
	// replacing is called with a state that is about to be written in place.
	replacing func(next []byte)
	// trace is a hash of every call, with its time.
	trace hash.Hash64
}

func newModel() *model {
	return &model{
		config: factory(), applied: factory(), asic: factory(), saved: factory(), savedAt: time.Now(),
		files: map[string]file{}, capacity: diskSize, linkDown: map[string]bool{}, passwords: map[string]string{},
		mode: bgp.Bgpcfgd, started: time.Now(), starts: []time.Time{time.Now()},
		journalled: func() {}, committed: func() {}, written: func() {}, replacing: func([]byte) {}, trace: fnv.New64a(),
	}
}

// with changes the switch from outside the agent.
func (m *model) with(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

// changed lets FRR and swss follow CONFIG_DB, and tells the agent.
func (m *model) changed(reloaded bool) {
	if !m.loading {
		if m.applied[configdb.BGPGlobals]["local_asn"] != m.config[configdb.BGPGlobals]["local_asn"] {
			m.upFrom = time.Now().Add(convergence)
		}
		m.applied = maps.Clone(m.config)
	}
	if !m.loading && !m.swssStalled {
		held := "INTERFACE|" + m.strayNeighbour
		earlier := m.asic
		m.asic = m.applied
		if earlier.Has(held) && !m.asic.Has(held) {
			m.asic = maps.Clone(m.asic)
			m.asic[held] = earlier[held]
		}
	}
	if m.agent != nil {
		m.agent.ConfigChanged(reloaded)
	}
}

// flush empties CONFIG_DB, as a reload and a restart of Redis do.
func (m *model) flush() {
	m.config, m.loading = configdb.DB{}, true
	m.changed(true)
}

// load fills it from the saved file. A reload also restarts bgp.
func (m *model) load() {
	m.config, m.loading, m.redisDown = maps.Clone(m.saved), false, false
	if m.reloading {
		m.starts = nil
		m.startBGP()
	}
	m.reloading = false
	m.changed(true)
}

func (m *model) startBGP() {
	m.mode, m.started, m.upFrom = bgp.Mode(m.config), time.Now(), time.Now().Add(convergence)
	m.starts = append(m.starts, m.started)
	clear(m.passwords)
}

// sessions returns the ports whose session is up under some rows.
func (m *model) sessions(rows configdb.DB) []string {
	asn := rows[configdb.BGPGlobals]["local_asn"]
	if m.mode != bgp.Frrcfgd || asn == "" || asn == spineASN || m.reloading || time.Now().Before(m.upFrom) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(uplinks), func(port string) bool { return !rows.Has(configdb.NeighborKey(port)) || m.linkDown[port] })
}

// routes returns the prefixes that BGP installs under some rows.
func (m *model) routes(rows configdb.DB) []string {
	switch {
	case len(m.sessions(rows)) == 0:
		return nil
	case losesReach(rows):
		return []string{spineLoopback}
	}
	return []string{spineLoopback, otherRail}
}

// losesReach reports whether some rows cut the leaf off from the other one, whatever its links do.
func losesReach(rows configdb.DB) bool {
	asn := rows[configdb.BGPGlobals]["local_asn"]
	return asn == "" || asn == spineASN || asn == otherLeafASN || rows.Has("VLAN_INTERFACE|Vlan101|10.10.2.1/25")
}

// asicRows returns ASIC_DB's rows about routes.
func (m *model) asicRows() configdb.DB {
	const prefix = "ASIC_STATE:SAI_OBJECT_TYPE_"
	rows := configdb.DB{}
	if m.stuckPort != "" {
		rows[prefix+"PORT:stuck"] = configdb.Fields{}
	}
	for _, port := range uplinks {
		rows[prefix+"ROUTER_INTERFACE:rif-"+port] = configdb.Fields{"SAI_ROUTER_INTERFACE_ATTR_PORT_ID": port, "SAI_ROUTER_INTERFACE_ATTR_VIRTUAL_ROUTER_ID": "default"}
	}
	for _, port := range m.sessions(m.asic) {
		rows[prefix+"NEXT_HOP:hop-"+port] = configdb.Fields{"SAI_NEXT_HOP_ATTR_ROUTER_INTERFACE_ID": "rif-" + port}
		rows[prefix+"NEXT_HOP_GROUP_MEMBER:"+port] = configdb.Fields{
			"SAI_NEXT_HOP_GROUP_MEMBER_ATTR_NEXT_HOP_GROUP_ID": "group", "SAI_NEXT_HOP_GROUP_MEMBER_ATTR_NEXT_HOP_ID": "hop-" + port,
		}
	}
	for _, route := range m.routes(m.asic) {
		rows[prefix+`ROUTE_ENTRY:{"dest":"`+route+`","vr":"default"}`] = configdb.Fields{"SAI_ROUTE_ENTRY_ATTR_NEXT_HOP_ID": "group"}
	}
	return rows
}

// proofs has every table show its rows in ASIC_DB as they are.
var proofs = func() map[string]evidence.Proof {
	all := map[string]evidence.Proof{}
	for table := range tables.Proofs {
		all[table] = evidence.Proof{Compared: []string{evidence.EveryField}, Checks: []evidence.Check{func(v *evidence.View, c configdb.Change) *evidence.Finding {
			if row := v.Row(configdb.ASICDB, c.Key); (row == nil) != (c.New == nil) || !maps.Equal(row, c.New) {
				finding := evidence.Contradicted("ASIC_DB has %v", row)
				if table == "INTERFACE" && c.New == nil {
					finding.Remedy = evidence.ForgetNeighbours
				}
				return finding
			}
			return nil
		}}}
	}
	return all
}()
