package standin_test

import (
	"slices"
	"strings"
	"testing"

	"ucentral-agent/internal/lab/labtest"
	"ucentral-agent/internal/lab/sonicdb"
)

// rig is a switch with shorthand for writing rows and reading evidence.
type rig struct {
	*labtest.Switch
	t *testing.T
}

func start(t *testing.T, options labtest.Options) rig {
	t.Helper()
	t.Parallel()
	if options.Ports == 0 {
		options.Ports = 4
	}
	return rig{labtest.Start(t, options), t}
}

// write runs Redis commands, one to a line, as one transaction on CONFIG_DB, and waits for their effect.
func (r rig) write(commands ...string) {
	r.t.Helper()
	tx := r.DB(sonicdb.ConfigDB).TxPipeline()
	for _, command := range commands {
		var args []any
		for word := range strings.FieldsSeq(command) {
			args = append(args, strings.ReplaceAll(word, `""`, ""))
		}
		tx.Do(r.t.Context(), args...)
	}
	if _, err := tx.Exec(r.t.Context()); err != nil {
		r.t.Fatal(err)
	}
	r.Run("sync")
}

func (r rig) field(db int, key, field string) string {
	return r.DB(db).HGet(r.t.Context(), key, field).Val()
}

func (r rig) attribute(kind, id, name string) string {
	return r.field(sonicdb.ASIC, "ASIC_STATE:SAI_OBJECT_TYPE_"+kind+":"+id, "SAI_"+kind+"_ATTR_"+name)
}

func (r rig) objects(kind string) int {
	return len(r.DB(sonicdb.ASIC).Keys(r.t.Context(), "ASIC_STATE:SAI_OBJECT_TYPE_"+kind+":*").Val())
}

func (r rig) port(name, attribute string) string {
	return r.attribute("PORT", r.field(sonicdb.Counters, "COUNTERS_PORT_NAME_MAP", name), attribute)
}

func (r rig) queue(name string) string {
	return r.field(sonicdb.Counters, "COUNTERS_QUEUE_NAME_MAP", name)
}

// wred reads the profile that a queue such as Ethernet0:3 is bound to.
func (r rig) wred(queue, attribute string) string {
	return r.attribute("WRED", r.attribute("QUEUE", r.queue(queue), "WRED_PROFILE_ID"), attribute)
}

// headroom reads the profile that a priority group such as Ethernet0:3 is bound to.
func (r rig) headroom(group, attribute string) string {
	id := r.field(sonicdb.Counters, "COUNTERS_PG_NAME_MAP", group)
	return r.attribute("BUFFER_PROFILE", r.attribute("INGRESS_PRIORITY_GROUP", id, "BUFFER_PROFILE"), attribute)
}

func (r rig) waiting() string {
	r.t.Helper()
	names, err := r.Waiting(r.t.Context())
	if err != nil {
		r.t.Fatal(err)
	}
	return strings.Join(names, " ")
}

func (r rig) want(what string, got, want any) {
	r.t.Helper()
	if got != want {
		r.t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func (r rig) wantNotice(part string) {
	r.t.Helper()
	if !slices.ContainsFunc(r.Notices(), func(notice string) bool { return strings.Contains(notice, part) }) {
		r.t.Errorf("no notice with %q", part)
	}
}
