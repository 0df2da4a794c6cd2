package evidence

import (
	"context"
	"os"
	"strings"
	"sync"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/sonic"
)

const (
	asicPrefix = "ASIC_STATE:SAI_OBJECT_TYPE_"
	nullObject = "oid:0x0"
)

// View lets checks follow object ids as if all of Redis were in memory. A row that has not
// been read yet reads as missing and is noted; settle reads the noted rows in batches and runs
// the checks again, so the round trips grow with the length of the chains, not with the ports.
type View struct {
	Question
	observer Observer
	ctx      context.Context

	rows       map[string]configdb.DB // by database; a nil row is known to be missing
	noted      map[string][]string
	scans      map[string]configdb.DB
	failed     error
	routeIndex map[string][]Route
	tableKeys  map[string][]string
	// derived lasts for one run of the checks.
	derived map[string]any

	// FRR is asked at most once.
	wholeConfig, bgpdConfig func() (frr.Config, error)
	daemons                 func() (frr.Daemons, error)
	// VNIs returns the type, L2 or L3, of each VNI that zebra knows.
	VNIs func() (map[string]string, error)
}

func (o Observer) newView(ctx context.Context, q Question) *View {
	return &View{
		Question: q, observer: o, ctx: ctx,
		rows: map[string]configdb.DB{}, scans: map[string]configdb.DB{}, tableKeys: map[string][]string{},
		wholeConfig: sync.OnceValues(func() (frr.Config, error) { return o.Routing.RunningConfig(ctx) }),
		bgpdConfig:  sync.OnceValues(func() (frr.Config, error) { return o.Routing.BGPConfig(ctx) }),
		daemons:     sync.OnceValues(func() (frr.Daemons, error) { return o.Routing.Daemons(ctx) }),
		VNIs:        sync.OnceValues(func() (map[string]string, error) { return o.Routing.VNIs(ctx) }),
	}
}

// Once derives something from the view for the first check that asks, and gives the others the same.
func Once[T any](v *View, name string, derive func() T) T {
	if _, known := v.derived[name]; !known {
		v.derived[name] = derive()
	}
	return v.derived[name].(T)
}

func (v *View) settle(checks func()) error {
	for {
		v.noted, v.derived = map[string][]string{}, map[string]any{}
		checks()
		if len(v.noted) == 0 || v.failed != nil {
			return v.failed
		}
		for db, keys := range v.noted {
			rows, err := v.observer.Databases.Rows(v.ctx, db, keys)
			if err != nil {
				return err
			}
			for key, row := range rows {
				v.rows[db][key] = row
			}
		}
	}
}

// Row returns a row of one of the databases, or nil.
func (v *View) Row(db, key string) configdb.Fields {
	if v.rows[db] == nil {
		v.rows[db] = configdb.DB{}
	}
	row, known := v.rows[db][key]
	if !known {
		v.rows[db][key] = nil
		v.noted[db] = append(v.noted[db], key)
	}
	return row
}

// KeysOf returns the keys of one table of Config.
func (v *View) KeysOf(table string) []string {
	if _, known := v.tableKeys[table]; !known {
		v.tableKeys[table] = v.Config.Keys(table)
	}
	return v.tableKeys[table]
}

// Object returns the attributes of an ASIC object, or nil.
func (v *View) Object(kind, id string) configdb.Fields {
	if !Bound(id) {
		return nil
	}
	return v.Row(configdb.ASICDB, asicPrefix+kind+":"+id)
}

// Objects returns every ASIC object of a kind, by id.
func (v *View) Objects(kind string) configdb.DB {
	if found, known := v.scans[kind]; known {
		return found
	}
	prefix := asicPrefix + kind + ":"
	rows, err := v.observer.Databases.Matching(v.ctx, configdb.ASICDB, prefix+"*")
	if err != nil {
		v.failed = err
	}
	v.scans[kind] = make(configdb.DB, len(rows))
	for key, row := range rows {
		v.scans[kind][key[len(prefix):]] = row
	}
	return v.scans[kind]
}

// ID returns the object id of a port, or of a queue or priority group such as Ethernet0:3.
func (v *View) ID(kind, name string) string {
	return v.Row(configdb.CountersDB, "COUNTERS_"+kind+"_NAME_MAP")[name]
}

// FRRConfig returns FRR's configuration, or a finding if it cannot be read.
func (v *View) FRRConfig(onlyBGPD bool) (frr.Config, *Finding) {
	read := v.wholeConfig
	if onlyBGPD {
		read = v.bgpdConfig
	}
	config, err := read()
	switch {
	case sonic.Failed(err):
		return nil, &Finding{Reason: "FRR does not answer: " + err.Error(), Unanswered: true}
	case err != nil:
		return nil, Unknown("%v", err)
	}
	return config, nil
}

// UnlessStopped returns a finding, or its cause if one of some daemons is not running. vtysh leaves out a dead daemon's lines without a word.
func (v *View) UnlessStopped(finding *Finding, daemons ...string) *Finding {
	running, _ := v.daemons() // without an answer the finding stands
	if stopped := running.Stopped(daemons...); stopped != nil {
		return &Finding{Reason: stopped[0].Error(), Contradicted: finding.Contradicted, Unanswered: true}
	}
	return finding
}

// ReadFile returns one of the switch's files, or "".
func (v *View) ReadFile(path string) string {
	text, _ := os.ReadFile(v.observer.Host.Path(path))
	return string(text)
}

// StateKey gives the key under which most daemons keep a row of CONFIG_DB in STATE_DB.
func StateKey(key string) string { return strings.Replace(key, "|", "_TABLE|", 1) }

// ApplKey is StateKey for APPL_DB.
func ApplKey(key string) string { return strings.ReplaceAll(StateKey(key), "|", ":") }

// Bound reports whether an attribute names an object.
func Bound(id string) bool { return id != "" && id != nullObject }
