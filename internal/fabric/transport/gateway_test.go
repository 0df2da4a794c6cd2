package transport

import (
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"ucentral-agent/internal/fabric"
)

const token = "s3cret"

// scripted returns a client of a gateway whose switches are all connected, and which leaves the rest to handler.
func scripted(t *testing.T, handler http.HandlerFunc) *Gateway {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/status") {
			fmt.Fprint(w, `{"connected":true}`)
			return
		}
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	gateway, err := NewGateway(server.URL+"/api/v1/", token, roots)
	if err != nil {
		t.Fatal(err)
	}
	return gateway
}

func push(t *testing.T, gateway *Gateway) (Outcome, string) {
	answer := gateway.Push(t.Context(), &fabric.Device{MAC: []byte{2, 0, 0, 0, 0, 1}}, nil)
	return answer.Outcome, answer.Text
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
		got, text := push(t, scripted(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer) }))
		if got != want {
			t.Errorf("%s: %s (%s), want %s", answer, got, text, want)
		}
	}
}

func TestTheTokenIsNeverSentInTheClear(t *testing.T) {
	for _, address := range []string{"http://127.0.0.1", "https://me:" + token + "@127.0.0.1", "https://127.0.0.1/?token=" + token, ""} {
		if _, err := NewGateway(address, token, nil); err == nil || strings.Contains(err.Error(), token) {
			t.Errorf("%q: %v", address, err)
		}
	}
}

func TestEachDenialNamesItsCure(t *testing.T) {
	for number, cure := range map[int]string{7: "role", 8: "check the token", 9: "log in again", 13: "security service", 1145: "still busy"} {
		gateway := scripted(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprintf(w, `{"ErrorDescription":"%d: No, %s."}`, number, token)
		})
		gateway.busyPatience = time.Millisecond
		outcome, text := push(t, gateway)
		if outcome != Failed || !strings.Contains(text, cure) || strings.Contains(text, token) {
			t.Errorf("error %d: %s, %s", number, outcome, text)
		}
	}
}

func TestAQueuedDocumentIsCancelled(t *testing.T) {
	for status, want := range map[int]Outcome{http.StatusOK: Failed, http.StatusInternalServerError: Unanswered} {
		var cancelled atomic.Bool
		gateway := scripted(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodDelete && r.URL.Path == "/api/v1/command/c1" {
				cancelled.Store(true)
				w.WriteHeader(status)
				return
			}
			fmt.Fprint(w, `{"UUID":"c1","status":"pending","executed":0}`)
		})
		outcome, text := push(t, gateway)
		if outcome != want || !cancelled.Load() {
			t.Errorf("HTTP %d to the cancellation: %s, %s", status, outcome, text)
		}
	}
}

func TestAnAPIKeyIsSentInItsOwnHeader(t *testing.T) {
	gateway := scripted(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-API-KEY") == token && r.Header.Get("Authorization") == "" {
			fmt.Fprint(w, `{"status":"completed","results":{"status":{"error":0}}}`)
		}
	})
	gateway.UseAPIKey()
	outcome, text := push(t, gateway)
	if outcome != Applied {
		t.Errorf("%s, %s", outcome, text)
	}
}
