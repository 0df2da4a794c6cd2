package cli

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"ucentral-agent/internal/testenv"
)

const servedToken = "a-token-for-the-gateway-alone"

// serveArgs writes a fabric of one leaf, behind a gateway that refuses its token and quotes it.
func serveArgs(t *testing.T, more ...string) []string {
	gateway := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, `{"ErrorDescription": "8: not known: %s", "ErrorText": "not known: %[1]s"}`, r.Header.Get("Authorization"))
	}))
	t.Cleanup(gateway.Close)
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"inventory.csv": "hostname,mac,role,rail\nleaf-1,02:00:00:00:00:11,leaf,1\n",
		"topology.csv":  "device,port,peer,peer-port,speed,length\nleaf-1,Ethernet0,gpu-1,nic1,400G,3m\n",
		"token":         servedToken,
		"ca.pem":        string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: gateway.Certificate().Raw})),
	} {
		testenv.WriteFile(t, name, content, 0o600)
	}
	args := strings.Fields("serve --inventory inventory.csv --topology topology.csv --token-file token --ca ca.pem --gateway " + gateway.URL)
	return append(args, more...)
}

func TestServeKeepsTheTokenAndEndsWhenAsked(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	args, status := serveArgs(t, "--json", "--listen", "127.0.0.1:0"), make(chan int, 1)
	printed, out := io.Pipe()
	go func() {
		status <- Run(ctx, "test", args, out, t.Output())
		out.Close()
	}()
	var started struct{ URL string }
	if err := json.NewDecoder(printed).Decode(&started); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"api/overview", "api/device?name=leaf-1"} {
		response, err := http.Get(started.URL + path)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if text := fmt.Sprint(response.Header, string(body)); !strings.Contains(text, "not known") || strings.Contains(text, servedToken) {
			t.Errorf("%s should have the gateway's refusal without the token: %s", path, text)
		}
	}
	interrupt()
	if got := <-status; got != 0 {
		t.Errorf("exit status %d", got)
	}
}

func TestServeRefusesWrongFlags(t *testing.T) {
	for flag, want := range map[string]string{"--listen=8470": "expected HOST:PORT", "--interval=10ms": "expected 1s or more"} {
		var said strings.Builder
		if status := Run(t.Context(), "test", serveArgs(t, flag), &said, &said); status != 2 || !strings.Contains(said.String(), want) {
			t.Errorf("%s gives %d: %s", flag, status, &said)
		}
	}
}
