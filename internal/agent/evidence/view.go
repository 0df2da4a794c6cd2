package evidence

import (
	"context"
	"strings"

	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/configdb/redisdb"
)

const (
	asicPrefix = "ASIC_STATE:SAI_OBJECT_TYPE_"
	nullObject = "oid:0x0"
)

// view lets checks follow object ids as if all of Redis were in memory. A row that has not
// been read yet reads as missing and is noted; settle reads the noted rows in batches and runs
// the checks again, so the round trips grow with the length of the chains, not with the ports.
type view struct {
	Observer
	Question
	ctx context.Context

	rows   map[string]configdb.DB // by database; a nil row is known to be missing
	noted  map[string][]string
	scans  map[string]configdb.DB
	failed error
	// These index the scans, or Config.
	mappedVNIs map[string][]string
	vlanIDs    map[string]string
	members    map[[2]string]configdb.Fields // by the ids of the VLAN and the link
	routed     configdb.DB
	routeIndex map[string][]route
	tableKeys  map[string][]string
	groupKeys  map[string][]string // of BUFFER_PG, by port

	// These are derived from rows, and so last for one run of the checks.
	groups   []Group
	mapFound map[[2]string]bool
	promised int // bytes of buffer

	frrRead map[bool]frrAnswer // by whether it is bgpd's alone
	vnis    map[string]string
	vnisErr error
}

func (o Observer) newView(ctx context.Context, q Question) *view {
	return &view{
		Observer: o, Question: q, ctx: ctx,
		rows: map[string]configdb.DB{}, scans: map[string]configdb.DB{}, tableKeys: map[string][]string{}, frrRead: map[bool]frrAnswer{},
	}
}

func (v *view) settle(checks func()) error {
	for {
		v.noted, v.mapFound = map[string][]string{}, map[[2]string]bool{}
		v.groups, v.promised = nil, 0
		checks()
		if len(v.noted) == 0 || v.failed != nil {
			return v.failed
		}
		for db, keys := range v.noted {
			rows, err := v.Redis.Rows(v.ctx, db, keys)
			if err != nil {
				return err
			}
			for key, row := range rows {
				v.rows[db][key] = row
			}
		}
	}
}

func (v *view) row(db, key string) configdb.Fields {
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

// keysOf returns the keys of one table of Config.
func (v *view) keysOf(table string) []string {
	if _, known := v.tableKeys[table]; !known {
		v.tableKeys[table] = v.Config.Keys(table)
	}
	return v.tableKeys[table]
}

// object returns the attributes of an ASIC object, or nil.
func (v *view) object(kind, id string) configdb.Fields {
	if !bound(id) {
		return nil
	}
	return v.row(redisdb.ASIC, asicPrefix+kind+":"+id)
}

// stateKey and applKey give the keys under which most daemons keep a row of CONFIG_DB.
func stateKey(key string) string { return strings.Replace(key, "|", "_TABLE|", 1) }

func applKey(key string) string { return strings.ReplaceAll(stateKey(key), "|", ":") }

func bound(id string) bool { return id != "" && id != nullObject }

// objects returns every ASIC object of a kind, by id.
func (v *view) objects(kind string) configdb.DB {
	if found, known := v.scans[kind]; known {
		return found
	}
	prefix := asicPrefix + kind + ":"
	rows, err := v.Redis.Matching(v.ctx, redisdb.ASIC, prefix+"*")
	if err != nil {
		v.failed = err
	}
	v.scans[kind] = make(configdb.DB, len(rows))
	for key, row := range rows {
		v.scans[kind][key[len(prefix):]] = row
	}
	return v.scans[kind]
}

// id returns the object id of a port, or of a queue or priority group such as Ethernet0:3.
func (v *view) id(kind, name string) string {
	return v.row(redisdb.Counters, "COUNTERS_"+kind+"_NAME_MAP")[name]
}

func unnamed(kind, name string) *Finding {
	return unknown("COUNTERS_%s_NAME_MAP does not name %s, so it cannot be found in ASIC_DB", kind, name)
}

// differs compares an object's attribute with the value wanted, if one is.
func differs(object configdb.Fields, attribute, wanted string) *Finding {
	if found := object[attribute]; wanted != "" && found != wanted {
		return contradicted("ASIC_DB has %s %q, not %q", attribute, found, wanted)
	}
	return nil
}
