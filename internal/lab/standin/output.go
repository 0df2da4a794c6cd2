package standin

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"ucentral-agent/internal/lab/sonicdb"
)

type row = sonicdb.Row

// output is a database that the stand-in fills. It remembers what Redis has not been told yet.
type output struct {
	id     int
	rows   map[string]row
	before map[string]row // of the rows changed since the last flush
}

func newOutput(id int) *output {
	return &output{id: id, rows: map[string]row{}, before: map[string]row{}}
}

func (o *output) touch(key string) {
	if _, touched := o.before[key]; !touched {
		o.before[key] = maps.Clone(o.rows[key])
	}
}

// set adds fields, given as names and values in turn.
func (o *output) set(key string, fields ...string) {
	for pair := range slices.Chunk(fields, 2) {
		if old, has := o.rows[key][pair[0]]; has && old == pair[1] {
			continue
		}
		o.touch(key)
		if o.rows[key] == nil {
			o.rows[key] = row{}
		}
		o.rows[key][pair[0]] = pair[1]
	}
}

func (o *output) merge(key string, fields row) {
	for field, value := range fields {
		o.set(key, field, value)
	}
}

func (o *output) unset(key string, fields ...string) {
	o.touch(key)
	for _, field := range fields {
		delete(o.rows[key], field)
	}
}

func (o *output) remove(key string) {
	o.touch(key)
	delete(o.rows, key)
}

// queue adds the pending changes to a transaction. The caller clears o.before once it has run.
func (o *output) queue(ctx context.Context, tx redis.Pipeliner) {
	if len(o.before) > 0 {
		tx.Do(ctx, "select", o.id)
	}
	for key, before := range o.before {
		now := o.rows[key]
		if len(now) > 0 && !maps.Equal(before, now) {
			tx.HSet(ctx, key, now)
		}
		var gone []string
		for field := range before {
			if _, kept := now[field]; !kept {
				gone = append(gone, field)
			}
		}
		if len(gone) > 0 {
			tx.HDel(ctx, key, gone...)
		}
	}
}

// An oid names a SAI object as ASIC_DB writes it.
type oid = string

const (
	nullOID   oid = "oid:0x0"
	switchOID oid = "oid:0x21000000000000"
	routerOID oid = "oid:0x3000000000001"
)

// typeNumbers gives the top bits of each kind's oids, which readers must treat as opaque.
func typeNumbers() map[string]uint64 {
	return map[string]uint64{
		"PORT": 0x1, "LAG": 0x2, "NEXT_HOP": 0x4, "NEXT_HOP_GROUP": 0x5, "ROUTER_INTERFACE": 0x6, "WRED": 0x13, "QOS_MAP": 0x14,
		"QUEUE": 0x15, "SCHEDULER": 0x16, "SCHEDULER_GROUP": 0x17, "BUFFER_POOL": 0x18, "BUFFER_PROFILE": 0x19,
		"INGRESS_PRIORITY_GROUP": 0x1a, "LAG_MEMBER": 0x1b, "VLAN": 0x26, "VLAN_MEMBER": 0x27, "NEXT_HOP_GROUP_MEMBER": 0x2d,
		"BRIDGE_PORT": 0x3a, "ARS_PROFILE": 0x68, "ARS": 0x69, "VIRTUAL_ROUTER": 0x3, "HASH": 0x1c, "POLICER": 0x12, "TUNNEL_MAP_ENTRY": 0x3b,
	}
}

// asic keeps SAI objects in ASIC_DB. Attributes are named without their SAI_<TYPE>_ATTR_ prefix.
type asic struct {
	*output
	record  *Record
	types   map[oid]string
	numbers map[string]uint64
	last    uint64
}

func newASIC(r *Record) *asic {
	a := &asic{output: newOutput(sonicdb.ASIC), record: r, types: map[oid]string{switchOID: "SWITCH"}, numbers: typeNumbers(), last: 1}
	a.program(switchOID, "INIT_SWITCH", "true")
	a.set(asicKey("VIRTUAL_ROUTER", routerOID), "NULL", "NULL")
	return a
}

func asicKey(kind, id string) string { return "ASIC_STATE:SAI_OBJECT_TYPE_" + kind + ":" + id }

func (a *asic) create(kind string, attributes ...string) oid {
	a.last++
	id := fmt.Sprintf("oid:0x%x", a.numbers[kind]<<48|a.last)
	a.types[id] = kind
	if len(attributes) == 0 {
		a.set(asicKey(kind, id), "NULL", "NULL")
	}
	a.program(id, attributes...)
	return id
}

func (a *asic) program(id oid, attributes ...string) { a.write(a.types[id], id, attributes...) }

func (a *asic) write(kind, id string, attributes ...string) {
	for pair := range slices.Chunk(attributes, 2) {
		name := "SAI_" + kind + "_ATTR_" + pair[0]
		if a.record.refuses(name, pair[1]) {
			a.record.Notice(name, "the ASIC refused %q", pair[1])
			continue
		}
		a.set(asicKey(kind, id), name, pair[1])
	}
}

func (a *asic) get(id oid, attribute string) string {
	kind := a.types[id]
	return a.rows[asicKey(kind, id)]["SAI_"+kind+"_ATTR_"+attribute]
}

func (a *asic) destroy(ids ...oid) {
	for _, id := range ids {
		if kind, exists := a.types[id]; exists {
			a.remove(asicKey(kind, id))
			delete(a.types, id)
		}
	}
}

// applKey turns a CONFIG_DB key into APPL_DB's form.
func applKey(table, key string) string { return table + ":" + strings.ReplaceAll(key, "|", ":") }
