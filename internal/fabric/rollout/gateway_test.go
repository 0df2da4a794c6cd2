package rollout

import (
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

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
	return must(NewGateway(server.URL, token, roots))
}

func TestEachDenialNamesItsCure(t *testing.T) {
	for number, cure := range map[int]string{7: "role", 8: "check the token", 9: "log in again", 13: "security service", 1145: "still busy"} {
		gateway := scripted(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprintf(w, `{"ErrorDescription":"%d: No."}`, number)
		})
		gateway.busyPatience = time.Millisecond
		outcome, text, _ := gateway.configure(t.Context(), "ab", nil)
		if outcome != Failed || !strings.Contains(text, cure) {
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
		outcome, text, _ := gateway.configure(t.Context(), "ab", nil)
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
	outcome, text, _ := gateway.configure(t.Context(), "ab", nil)
	if outcome != Applied {
		t.Errorf("%s, %s", outcome, text)
	}
}
