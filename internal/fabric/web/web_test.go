package web

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/diagnosis"
	"ucentral-agent/internal/lab/fabricsim"
	"ucentral-agent/telemetry"
)

const interval = 10 * time.Second

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func design(t testing.TB, gpus, rails, radix int) *fabric.Plan {
	t.Helper()
	plan, err := fabricsim.Design(gpus, rails, radix)
	check(t, err)
	return plan
}

func simulate(t testing.TB, plan *fabric.Plan, scenario fabricsim.Scenario) (*diagnosis.Picture, []fabricsim.Truth) {
	t.Helper()
	scenario.Time = time.Date(2026, time.January, 1, 12, 0, 5, 0, time.UTC)
	outcome, err := fabricsim.Run(plan, scenario)
	check(t, err)
	return &diagnosis.Picture{Time: scenario.Time, Samples: outcome.Samples, Unseen: outcome.Unseen}, outcome.Truths
}

func showing(t testing.TB, plan *fabric.Plan, picture *diagnosis.Picture) http.Handler {
	look := func(context.Context) (*diagnosis.Picture, error) { return picture, nil }
	return Handler(t.Context(), Options{Plan: plan, Look: look, Interval: interval, Hosts: []string{"noc.example.net"}})
}

func answer(handler http.Handler, request *http.Request) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	handler.ServeHTTP(recorder, request)
	return recorder
}

func request(path string) *http.Request {
	return httptest.NewRequest(http.MethodGet, "http://localhost"+path, nil)
}

func get[T any](t testing.TB, handler http.Handler, path string) (value T) {
	t.Helper()
	check(t, json.Unmarshal(answer(handler, request(path)).Body.Bytes(), &value))
	return value
}

func TestOnlyOurOwnNamesAreServed(t *testing.T) {
	handler := showing(t, design(t, 8, 2, 8), &diagnosis.Picture{})
	for host, served := range map[string]bool{
		"localhost:8080": true, "LOCALHOST.": true, "127.0.0.1:9": true, "[::1]:8080": true, "192.0.2.7:8080": true, "noc.example.net": true,
		"": false, "other.example": false, "localhost.other.example": false, "127.0.0.1.other.example:8080": false, "192.0.2.8:8080": false,
	} {
		for _, path := range []string{"/", "/api/overview"} {
			r := request(path)
			r.Host = host
			r = r.WithContext(context.WithValue(r.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.ParseIP("192.0.2.7"), Port: 8080}))
			got := answer(handler, r)
			if (got.Code == http.StatusOK) != served || !strings.HasPrefix(got.Header().Get("Content-Security-Policy"), "default-src 'none'") {
				t.Errorf("%q%s gave %d with %v", host, path, got.Code, got.Header())
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	handler := showing(t, design(t, 8, 2, 8), &diagnosis.Picture{})
	foreign, post := request("/api/overview"), request("/api/overview")
	foreign.Header.Set("Sec-Fetch-Site", "cross-site")
	post.Method = http.MethodPost
	for r, want := range map[*http.Request]int{
		foreign: http.StatusForbidden, post: http.StatusMethodNotAllowed,
		request("/api/device?name=nobody"): http.StatusNotFound, request("/api/device"): http.StatusNotFound, request("/web.go"): http.StatusNotFound,
	} {
		if got := answer(handler, r).Code; got != want {
			t.Errorf("%s %s gave %d, want %d", r.Method, r.URL, got, want)
		}
	}
}

func TestPagesShareOneLookInAnInterval(t *testing.T) {
	plan := design(t, 8, 2, 8)
	synctest.Test(t, func(t *testing.T) {
		var looks atomic.Int32
		handler := Handler(t.Context(), Options{Plan: plan, Interval: interval, Look: func(ctx context.Context) (*diagnosis.Picture, error) {
			looks.Add(1)
			time.Sleep(2 * time.Second)
			return &diagnosis.Picture{}, ctx.Err()
		}})
		wantLooks := func(want int32, when string) {
			t.Helper()
			if got := looks.Load(); got != want {
				t.Fatalf("%d looks %s, want %d", got, when, want)
			}
		}
		for _, path := range []string{"/", "/api/device?name=leaf-1", "/api/search?text=gpu"} {
			answer(handler, request(path))
		}
		time.Sleep(time.Hour)
		wantLooks(0, "before a page asks for the map")

		// The page that begins a look closes before it ends.
		closing, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		answer(handler, request("/api/overview").WithContext(closing))
		end := time.Now().Add(3*interval - 2*time.Second)
		var pages sync.WaitGroup
		for range 20 {
			pages.Go(func() {
				for time.Now().Before(end) {
					if body := answer(handler, request("/api/overview")).Body.String(); strings.Contains(body, "failure") {
						t.Error(body)
					}
					time.Sleep(time.Second)
				}
			})
		}
		pages.Wait()
		wantLooks(3, "in three intervals")
		time.Sleep(time.Hour)
		wantLooks(3, "after the pages have closed")
	})
}

func TestAFailedLookLeavesNothingLookingHealthy(t *testing.T) {
	plan := design(t, 8, 2, 8)
	picture, _ := simulate(t, plan, fabricsim.Scenario{})
	synctest.Test(t, func(t *testing.T) {
		var failure error
		look := func(context.Context) (*diagnosis.Picture, error) { return picture, failure }
		handler := Handler(t.Context(), Options{Plan: plan, Interval: interval, Look: look})
		if s := get[overview](t, handler, "/api/overview").Switches[0]; s.Unseen != "" || !s.Load.Valid {
			t.Fatalf("at first: %+v", s)
		}
		failure = errors.New("the gateway is away")
		time.Sleep(interval)
		o := get[overview](t, handler, "/api/overview")
		if s := o.Switches[0]; o.Failure != failure.Error() || s.Unseen == "" || s.Load.Valid || o.Links[0].State != api.PortUnknown {
			t.Errorf("after %q: %+v, %+v", o.Failure, s, o.Links[0])
		}
	})
}

func TestALinkIsKnownByEitherEnd(t *testing.T) {
	plan := design(t, 8, 2, 8)
	leaf := plan.Find("leaf-1")
	uplink := leaf.Links()[0]
	port := api.PortSample{Name: "Ethernet999", Alias: strings.ToUpper(uplink.Far.Port), State: api.PortUp, Rx: telemetry.Known(0.7), Tx: telemetry.Known(0.2)}
	picture := &diagnosis.Picture{Samples: map[*fabric.Device]*api.Sample{uplink.Far.Device: {Ports: []api.PortSample{port}}}}
	handler := showing(t, plan, picture)
	answer(handler, request("/api/overview"))
	got := get[details](t, handler, "/api/device?name=leaf-1")
	if l := got.Links[0]; got.Unseen == "" || l.Near != nil || l.State != api.PortUp || l.Load.Value != 0.7 || l.Pauses.Valid {
		t.Errorf("%q, %+v", got.Unseen, l)
	}
}

func TestSearch(t *testing.T) {
	plan := design(t, 64, 2, 16)
	for text, want := range map[string][]match{
		"GPU-07.example.net": {{"gpu-07", fabric.Server}},
		"r2-3":               {{"leaf-r2-3", fabric.Leaf}},
		"nobody":             nil,
		"":                   nil,
	} {
		if got := search(plan, text+" "); !slices.Equal(got, want) {
			t.Errorf("%q finds %v", text, got)
		}
	}
	if got := search(plan, "gpu"); len(got) != maxMatches {
		t.Errorf("gpu finds %d", len(got))
	}
}
