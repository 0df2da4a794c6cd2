//go:build gateway

package e2e

import (
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"ucentral-agent/internal/lab/controller"
	"ucentral-agent/internal/testenv"
)

// realGateways counts the gateways, so that each has ports of its own. Nothing else listens in the namespace.
var realGateways atomic.Int32

// gatewayPorts are those of one gateway.
type gatewayPorts struct{ devices, public, internal, files int }

func loopbackURL(port int) string { return fmt.Sprint("https://127.0.0.1:", port) }

func gatewayProperties(ports gatewayPorts) string {
	var text strings.Builder
	for prefix, port := range map[string]int{
		"ucentral.websocket": ports.devices, "openwifi.restapi": ports.public, "openwifi.internal.restapi": ports.internal, "openwifi.fileuploader": ports.files,
	} {
		settings := []string{
			"address = 127.0.0.1", "name = 127.0.0.1", fmt.Sprint("port = ", port), "backlog = 100",
			"rootca = $OWGW_ROOT/cas.pem", "cert = $OWGW_ROOT/cert.pem", "key = $OWGW_ROOT/key.pem",
		}
		if port == ports.devices {
			settings = append(settings, "security = strict", "issuer = $OWGW_ROOT/cas.pem", "clientcas = $OWGW_ROOT/cas.pem")
		} else {
			settings = append(settings, "security = relaxed")
		}
		for _, setting := range settings {
			fmt.Fprintf(&text, "%s.host.0.%s\n", prefix, setting)
		}
	}
	fmt.Fprintf(&text, `openwifi.system.uri.public = %s
openwifi.system.uri.private = %s
openwifi.system.uri.ui = %[1]s
openwifi.fileuploader.uri = %[3]s
openwifi.fileuploader.path = $OWGW_ROOT/uploads
openwifi.service.key = $OWGW_ROOT/key.pem
openwifi.system.data = $OWGW_ROOT/data
openwifi.autoprovisioning = true
openwifi.certificates.allowmismatch = false
openwifi.kafka.enable = false
oui.download.uri = %[1]s/oui.txt
rtty.enabled = false
alb.enable = false
storage.type = sqlite
storage.type.sqlite.db = devices.db
logging.type = console
logging.asynch = false
logging.level = information
`, loopbackURL(ports.public), loopbackURL(ports.internal), loopbackURL(ports.files))
	return text.String()
}

func startRealGateway(t *testing.T, binary string) *restGateway {
	dir, first := t.TempDir(), 15000+10*int(realGateways.Add(1))
	ports := gatewayPorts{first, first + 1, first + 2, first + 3}
	g := &restGateway{t: t, ca: must(controller.NewCA())(t), deviceAddress: fmt.Sprint("127.0.0.1:", ports.devices)}
	check(t, g.ca.WriteFiles(dir, controller.Identity{Name: "gateway", Hosts: []string{"127.0.0.1"}, RSA: true}))
	testenv.WriteFile(t, filepath.Join(dir, "owgw.properties"), gatewayProperties(ports), 0o644)
	testenv.WriteFile(t, filepath.Join(dir, "data/registry.json"), "{}", 0o644) // it aborts without one
	g.restAddress = startLoginProxy(t, g.ca, ports)

	output := must(os.Create(filepath.Join(dir, "log")))(t)
	var process *exec.Cmd
	g.kill = func() {
		_ = process.Process.Kill()
		_ = process.Wait()
	}
	g.restart = func() {
		process = exec.Command(binary)
		process.Dir, process.Env = dir, append(os.Environ(), "OWGW_ROOT="+dir, "OWGW_CONFIG="+dir)
		process.Stdout, process.Stderr = output, output
		process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		check(t, process.Start())
		testenv.Eventually(t, func() error { return g.get("/devices?countOnly=true", &struct{}{}) })
	}
	t.Cleanup(func() {
		if process != nil && process.Process != nil {
			g.kill()
		}
		_ = output.Close()
		if t.Failed() {
			text := testenv.ReadFile(t, output.Name())
			t.Logf("gateway log:\n%s", text[max(len(text)-5000, 0):])
		}
	})
	g.restart()
	return g
}

// startLoginProxy takes the place of the security service, which the gateway finds only through Kafka. It passes
// requests with the test's token on to the port for sibling services, which has the same handlers.
func startLoginProxy(t *testing.T, ca *controller.CA, ports gatewayPorts) (address string) {
	internal, quiet := must(url.Parse(loopbackURL(ports.internal)))(t), log.New(io.Discard, "", 0)
	server := httptest.NewUnstartedServer(&httputil.ReverseProxy{
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: ca.Pool()}, DisableKeepAlives: true},
		ErrorLog:  quiet,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(internal)
			r.Out.Header.Set("X-INTERNAL-NAME", "test")
			if r.In.Header.Get("Authorization") == "Bearer "+restToken {
				r.Out.Header.Set("X-API-KEY", fmt.Sprintf("%x", sha256.Sum256([]byte(loopbackURL(ports.public)))))
			}
		},
	})
	server.Config.ErrorLog = quiet
	server.TLS = &tls.Config{Certificates: []tls.Certificate{must(ca.Issue(controller.Identity{Hosts: []string{"127.0.0.1"}}))(t)}}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}
