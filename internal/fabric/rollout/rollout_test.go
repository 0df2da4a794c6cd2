package rollout

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/lab/controller"
	"ucentral-agent/internal/testenv"
	"ucentral-agent/internal/ucentral"
)

const token = "s3cret"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// obedient is a switch that answers with the error that its document names.
type obedient struct {
	uuid, configures atomic.Uint64
	hostname         atomic.Value
}

func (*obedient) Describe(context.Context) (string, map[string]any) { return "1", map[string]any{} }
func (*obedient) State(context.Context) (any, error)                { return struct{}{}, nil }
func (*obedient) Health(context.Context) (int, any)                 { return 100, nil }
func (*obedient) Intervals() (state, health time.Duration)          { return 0, 0 }
func (d *obedient) UUID() uint64                                    { return d.uuid.Load() }

func (d *obedient) Configure(_ context.Context, uuid uint64, text []byte, _ ucentral.Origin, _ time.Time) ucentral.Status {
	var document struct {
		Answer ucentral.Status
		Unit   struct{ Hostname string }
	}
	_ = json.Unmarshal(text, &document)
	d.configures.Add(1)
	if document.Answer.Error != ucentral.Refused {
		d.hostname.Store(document.Unit.Hostname)
		d.uuid.Store(uuid)
	}
	return document.Answer
}

// site is a generated fabric whose switches are real protocol clients of the lab's controller.
type site struct {
	*controller.Controller
	t       *testing.T
	dir     string
	plan    *fabric.Plan
	gateway *Gateway
	devices map[string]*obedient
}

func newSite(t *testing.T, gpus, rails, radix int) *site {
	ca := must(controller.NewCA())
	s := &site{Controller: must(controller.New(ca, controller.Identity{Hosts: []string{"127.0.0.1"}})), t: t, dir: t.TempDir(), devices: map[string]*obedient{}}
	s.Start(must(net.Listen("tcp", "127.0.0.1:0")))
	t.Cleanup(s.Stop)
	rest := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(s.ServeREST(rest, token))
	s.gateway = must(NewGateway(rest.Addr().String(), token, ca.Pool()))

	var inventory, topology bytes.Buffer
	design := must(fabric.NewDesign(fabric.Needs{GPUs: gpus, Rails: rails, Radix: radix, Speed: 400_000, Lanes: 4, UplinkMetres: 40, ServerMetres: 5}))
	must(0, design.Write(&inventory, &topology))
	s.plan = fabric.Read(fabric.File{Content: inventory.Bytes()}, fabric.File{Content: topology.Bytes()})
	must(s.plan.Generate(s.dir, fabric.DefaultOptions()))

	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	for _, d := range s.plan.Switches {
		dir := filepath.Join(s.dir, d.Name)
		must(0, ca.WriteFiles(dir, controller.Identity{Name: d.Serial()}))
		s.devices[d.Name] = &obedient{}
		client := ucentral.NewClient(ucentral.Config{
			Server: s.Address(), CAFile: filepath.Join(dir, "cas.pem"), CertFile: filepath.Join(dir, "cert.pem"), KeyFile: filepath.Join(dir, "key.pem"),
		}, s.devices[d.Name])
		running.Go(func() { must(0, client.Run(t.Context())) })
	}
	for _, d := range s.plan.Switches {
		must(s.WaitDevice(t.Context(), d.Serial()))
	}
	return s
}

func (s *site) answer(name string, code int) {
	testenv.WriteFile(s.t, filepath.Join(s.dir, name+".json"), fmt.Sprintf(`{"uuid":1,"answer":{"error":%d,"text":"as told"}}`, code), 0o644)
}

func (s *site) push(wave int) ([]Result, error) {
	return Run(s.t.Context(), s.gateway, s.dir, must(Waves(s.plan.Switches, "", wave)), func(Result) {})
}

func outline(results []Result) string {
	var words []string
	for _, r := range results {
		words = append(words, fmt.Sprint(r.Wave, ":", r.Switch, ":", r.Outcome))
	}
	return strings.Join(words, " ")
}

func TestARefusalStopsTheNextWave(t *testing.T) {
	s := newSite(t, 64, 4, 32)
	s.answer("leaf-1", 1)
	s.answer("leaf-4", 2)
	results := must(s.push(2))
	if got := outline(results); got != "0:leaf-1:partial 1:leaf-2:applied 1:leaf-4:refused 2:leaf-3:not-sent 3:spine-1:not-sent 4:spine-2:not-sent" {
		t.Error(got)
	}
	if results[2].Text != "as told" || s.devices["leaf-3"].configures.Load()+s.devices["spine-1"].configures.Load() != 0 {
		t.Errorf("got %+v, or a later switch was sent to", results[2])
	}
}

func TestNothingIsSentInVain(t *testing.T) {
	s := newSite(t, 8, 2, 8)
	expect := func(want string) {
		t.Helper()
		results, err := s.push(8)
		got := fmt.Sprint(results, err)
		if !strings.Contains(got, want) || strings.Contains(got, s.gateway.token) || s.Device(s.plan.Switches[2].Serial()).Stored != nil {
			t.Errorf("got %s, want %q and no document at the gateway", got, want)
		}
	}
	s.gateway.token = "expired"
	expect("HTTP 403 8: Invalid token.; check the token")
	s.gateway.token = token
	s.plan.Switches[2].MAC[0]++
	expect("it knows no switch with this MAC")
	s.plan.Switches[2].MAC[0]--
	must(0, os.Truncate(filepath.Join(s.dir, "spine-2.json"), 100))
	expect("spine-2.json: unexpected end")
	s.answer("spine-2", 0)
	s.Stop()
	expect("not connected to the gateway")
}

// These answers are shaped as in src/RESTAPI/RESTAPI_RPC.cpp and openapi/owgw.yaml.
func TestHTTP200IsNotEnough(t *testing.T) {
	for answer, want := range map[string]Outcome{
		`{"status":"completed","errorCode":0,"results":{"status":{"error":0}}}`:       Applied,
		`{"status":"completed","errorCode":2,"results":"{\"status\":{\"error\":2}}"}`: Refused,
		`{"status":"completed","errorCode":7,"results":{"status":{"error":7}}}`:       Unanswered,
		`{"status":"pending","errorCode":0,"results":{}}`:                             Unanswered,
		`{"status":"failed","errorCode":0,"results":""}`:                              Unanswered,
		`{"status":"completed","errorCode":0,"results":{}}`:                           Unanswered,
		`<html>`: Unanswered,
	} {
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, map[string]string{"GET /api/v1/device/ab/status": `{"connected":true}`, "POST /api/v1/device/ab/configure": answer}[r.Method+" "+r.URL.Path])
		}))
		roots := x509.NewCertPool()
		roots.AddCert(server.Certificate())
		if got, text, _ := must(NewGateway(server.URL+"/api/v1/", token, roots)).configure(t.Context(), "ab", nil); got != want {
			t.Errorf("%s: %s (%s), want %s", answer, got, text, want)
		}
		server.Close()
	}
}

func TestTheTokenIsNeverSentInTheClear(t *testing.T) {
	for _, address := range []string{"http://127.0.0.1", "https://me:" + token + "@127.0.0.1", "https://127.0.0.1/?token=" + token, ""} {
		if _, err := NewGateway(address, token, nil); err == nil || strings.Contains(err.Error(), token) {
			t.Errorf("%q: %v", address, err)
		}
	}
}

// The largest wave has more switches than the gateway has threads.
func TestFiveHundredSwitchesTakeTheirOwnDocuments(t *testing.T) {
	s := newSite(t, 2688, 21, 16)
	results := must(s.push(MaxWave))
	for _, r := range results {
		if device := s.devices[r.Switch]; r.Outcome != Applied || device.hostname.Load() != r.Switch || device.configures.Load() != 1 {
			t.Fatalf("%+v: the switch is named %v after %d pushes", r, device.hostname.Load(), device.configures.Load())
		}
	}
	if len(results) < 500 || len(s.Faults()) > 0 {
		t.Errorf("%d switches, faults %v", len(results), s.Faults())
	}
}
