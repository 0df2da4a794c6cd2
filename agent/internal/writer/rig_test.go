package writer_test

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"ucentral-agent/agent/internal/alarms"
	"ucentral-agent/agent/internal/facts"
	"ucentral-agent/agent/internal/records"
	"ucentral-agent/agent/internal/writer"
	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/settings"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// process is one life of the agent.
type process struct {
	*writer.Writer
	alarms *alarms.Set
	store  store.Store
	stop   context.CancelFunc
	// locked says that it holds the lock of config reload.
	locked bool
}

// rig is the real writer on a model switch, on virtual time.
type rig struct {
	*model
	t       *testing.T
	running sync.WaitGroup
	// host has the image's files, if the test needs any.
	host sonic.Host
}

// onVirtualTime runs a test on a switch from the factory, whose agent has started.
func onVirtualTime(t *testing.T, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{model: newModel(), t: t}
		defer r.running.Wait()
		defer r.kill()
		r.start()
		time.Sleep(time.Second)
		test(r)
	})
}

func (r *rig) start() {
	p := &process{alarms: &alarms.Set{Log: &alarms.Log{Logger: slog.New(slog.DiscardHandler)}}}
	if testing.Verbose() {
		p.alarms.Log.Logger = slog.New(slog.NewTextHandler(r.t.Output(), nil))
	}
	reach := struct {
		line
		absent
	}{line: line{r.model, p}}
	const noFiles = sonic.Host("/nonexistent")
	p.store = store.Store{Disk: disk{reach.line}}
	r.with(func() { r.agent = p })
	p.Writer = writer.New(writer.Options{
		Databases: reach, Routing: reach, Services: reach,
		Observer: evidence.Observer{Databases: reach, Routing: reach, Host: noFiles, Proofs: proofs},
		Facts:    &facts.Gatherer{Version: "test", Host: cmp.Or(r.host, noFiles), Models: &sonic.Models{Host: noFiles}, Databases: reach, Routing: frrVersion{}},
		Records:  &records.Records{Store: p.store}, Alarms: p.alarms, Log: p.alarms.Log, AfterLook: func() {},
		Settings: &settings.Settings{Drift: settings.DriftRepair, ConfigSave: true, EvidenceTimeout: 20 * time.Second, Probation: 40 * time.Second},
	})
	var ctx context.Context
	ctx, p.stop = context.WithCancel(context.Background())
	r.running.Go(func() { p.Run(ctx) })
}

func (r *rig) kill() {
	r.with(func() {
		if r.agent != nil {
			r.agent.stop()
		}
		r.agent = nil
	})
}

// leaf is a document for the model. The zero value is a good one.
type leaf struct {
	name, asn, gateway string
	password           string
	mtu                int
	noBGP, noServers   bool
}

func (l leaf) String() string {
	routing := fmt.Sprintf(`, "bgp": {"asn": %s, "loopback": "10.1.0.11/32", "peer-groups": [{"name": "SPINES", "select-ports": ["1-2"], "bfd": true}]}`, cmp.Or(l.asn, "65101"))
	servers := `"ethernet": [{"select-ports": ["3-4"], "vlan-tag": "un-tagged"}], `
	if l.password != "" {
		routing = strings.Replace(routing, `"bfd"`, `"password": "`+l.password+`", "bfd"`, 1)
	}
	if l.noBGP {
		routing = ""
	}
	if l.noServers {
		servers = ""
	}
	return fmt.Sprintf(`{"unit": {"hostname": %q},
		"interfaces": [{"vlan": {"id": 101}, %s"ipv4": {"addressing": "static", "subnet": [{"prefix": %q}]}}],
		"third-party": {"fabric": {"version": 1, "ports": [{"select-ports": ["1-4"], "mtu": %d}]%s}}}`,
		cmp.Or(l.name, "leaf"), servers, cmp.Or(l.gateway, "10.10.1.1/25"), cmp.Or(l.mtu, 9000), routing)
}

// rowsOf returns what a switch holds under a document, but for other people's later rows.
func rowsOf(text string, drain bgp.Drain) configdb.DB {
	if text == "" {
		return factory()
	}
	known := &configdb.Facts{DB: factory(), Ports: configdb.NewPorts(factory(), nil)}
	return configdb.Overlay(factory(), drain.Apply(document.Translate([]byte(text), known).Rules, factory()))
}

// differences returns how CONFIG_DB differs from some rows.
func (r *rig) differences(wanted configdb.DB) (found []configdb.Edit) {
	r.with(func() {
		for _, c := range configdb.Diff(wanted, r.config) {
			found = append(found, c.Edit())
		}
	})
	return found
}

func (r *rig) holds(l leaf) {
	r.t.Helper()
	if found := r.differences(rowsOf(l.String(), bgp.Drain{})); found != nil {
		r.t.Fatalf("the switch differs from the document by %v", found)
	}
}

func (r *rig) apply(l leaf, o api.Order) api.Outcome {
	o.Document = l.String()
	outcome, _ := r.agent.Apply(context.Background(), o)
	return outcome
}

// routed applies the good document, and waits for its routes.
func (r *rig) routed() {
	r.t.Helper()
	r.says(r.apply(leaf{}, api.Order{}).Text, "^applied")
	time.Sleep(time.Minute)
}

// meanwhile starts a push, lets some time pass, and returns what waits for its answer.
func (r *rig) meanwhile(l leaf, o api.Order, after time.Duration) (answer func() string) {
	done := make(chan api.Outcome, 1)
	r.running.Go(func() { done <- r.apply(l, o) })
	time.Sleep(after)
	return func() string { return (<-done).Text }
}

func (r *rig) says(text any, pattern string) {
	r.t.Helper()
	if !regexp.MustCompile(pattern).MatchString(fmt.Sprint(text)) {
		r.t.Fatalf("%q does not match %q", fmt.Sprint(text), pattern)
	}
}

// alarms returns the code and severity of each that stands.
func (r *rig) alarms() (list string) {
	for _, alarm := range r.agent.alarms.List() {
		list += alarm.Code + ":" + alarm.Severity + " "
	}
	return list
}
