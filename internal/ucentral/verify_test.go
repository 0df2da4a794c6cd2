package ucentral

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"ucentral-agent/internal/lab/controller"
)

func TestCertificateWithItsNameInTheSubjectAlone(t *testing.T) {
	none := []string{}
	for _, c := range []struct {
		id         controller.Identity
		serverName string
		otherCA    bool
		code       ProblemCode
		words      string
	}{
		{id: controller.Identity{Name: "gw.example.net", Hosts: none}, serverName: "GW.example.net"},
		{id: controller.Identity{Name: "*.example.net", Hosts: none}, serverName: "gw.example.net", code: WrongName, words: "CN=*.example.net"},
		{id: controller.Identity{Name: "192.0.2.1", Hosts: none}, serverName: "192.0.2.1"},
		{id: controller.Identity{Name: "gw.example.net", Hosts: []string{"192.0.2.1"}}, serverName: "gw.example.net"},
		{id: controller.Identity{Name: "gw.example.net", Hosts: none}, code: WrongName, words: `no subjectAltName for "127.0.0.1", and its subject is "CN=gw.example.net": set server-name`},
		{id: controller.Identity{Name: serial, Hosts: none}, serverName: "gw.example.net", code: WrongName, words: "CN=" + serial},
		{id: controller.Identity{Hosts: none}, serverName: "gw.example.net", code: WrongName, words: `"": issue it again`},
		{id: controller.Identity{Name: "gw.example.net", Hosts: []string{"other"}}, serverName: "gw.example.net", code: WrongName, words: `is for ["other"]`},
		{id: controller.Identity{Name: "gw.example.net", Hosts: none}, serverName: "gw.example.net", otherCA: true, code: WrongCA, words: "its issuer"},
		{id: controller.Identity{Name: "gw.example.net", Hosts: none, NotAfter: time.Now().Add(-time.Minute)}, serverName: "gw.example.net", code: ServerExpired},
	} {
		r := newRig(t)
		ca := r.ca
		if c.otherCA {
			ca = must(controller.NewCA())
		}
		r.serve(ca, c.id)
		r.config.ServerName = c.serverName
		if link := r.config.Probe(r.ctx); link.ProblemCode != c.code || !strings.Contains(link.Problem, c.words) {
			t.Errorf("%+v as %q: %s, %s", c.id, c.serverName, link.ProblemCode, link.Problem)
		}
	}
}

func TestTheControllersFileServerMayHaveItsCertificate(t *testing.T) {
	r := newRig(t)
	files := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"error": 0}`) }))
	files.TLS = &tls.Config{Certificates: []tls.Certificate{must(r.ca.Issue(controller.Identity{Name: "gw.example.net"}))}}
	files.StartTLS()
	defer files.Close()
	r.config.ServerName = "gw.example.net"
	for server, accepted := range map[string]bool{"127.0.0.1": true, "127.0.0.2": false} {
		r.config.Server = server
		transport := must(r.config.withDefaults().fileTransport())
		response, err := transport.RoundTrip(must(http.NewRequestWithContext(r.ctx, http.MethodGet, files.URL, nil)))
		if err == nil {
			check(response.Body.Close())
		}
		if (err == nil) != accepted {
			t.Errorf("with the controller at %s: %v", server, err)
		}
	}
}

func TestAdviceOnCertificatesThatNoSettingHelps(t *testing.T) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	sign := func(template, parent *x509.Certificate) *x509.Certificate {
		template.NotAfter = time.Now().Add(time.Hour)
		return must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, parent, key.Public(), key))))
	}
	for want, change := range map[string]func(ca, leaf *x509.Certificate){
		"limits the names":      func(ca, _ *x509.Certificate) { ca.PermittedDNSDomains = []string{"example.org"} },
		"usage serverAuth":      func(_, leaf *x509.Certificate) { leaf.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth} },
		"it again with SHA-256": func(_, leaf *x509.Certificate) { leaf.SignatureAlgorithm = x509.ECDSAWithSHA1 },
	} {
		ca := &x509.Certificate{Subject: pkix.Name{CommonName: "ca"}, IsCA: true, BasicConstraintsValid: true}
		leaf := &x509.Certificate{Subject: pkix.Name{CommonName: "gw.example.net"}}
		change(ca, leaf)
		roots := x509.NewCertPool()
		roots.AddCert(sign(ca, ca))
		err := verifying(roots, "gw.example.net", "gw.example.net").VerifyConnection(tls.ConnectionState{PeerCertificates: []*x509.Certificate{sign(leaf, ca)}})
		if err == nil || !strings.Contains(fmt.Sprint(Config{}.handshakeProblem(err)), want) {
			t.Errorf("want %q for %v", want, err)
		}
	}
}
