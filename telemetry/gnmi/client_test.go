package gnmi

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/openconfig/gnmi/client"
	gnmiclient "github.com/openconfig/gnmi/client/gnmi"
	pb "github.com/openconfig/gnmi/proto/gnmi"
	gnmivalue "github.com/openconfig/gnmi/value"
	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	"ucentral-agent/internal/testenv"
	"ucentral-agent/telemetry"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// writeIdentity writes name.pem and name.key: a self-signed certificate for loopback, which is its own authority.
func writeIdentity(t testing.TB, dir, name string) tls.Certificate {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	template.Subject.CommonName = name
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})
	testenv.WriteFile(t, filepath.Join(dir, name+".pem"), string(certPEM), 0o600)
	testenv.WriteFile(t, filepath.Join(dir, name+".key"), string(keyPEM), 0o600)
	return must(tls.X509KeyPair(certPEM, keyPEM))
}

type testServer struct {
	*Server
	root      string
	clientTLS *tls.Config
}

func trusting(server tls.Certificate, own ...tls.Certificate) *tls.Config {
	config := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: own}
	config.RootCAs.AddCert(server.Leaf)
	return config
}

func serve(t testing.TB, source telemetry.Source, adjust ...func(*Settings)) *testServer {
	t.Helper()
	return servePatiently(t, source, time.Minute, adjust...)
}

func servePatiently(t testing.TB, source telemetry.Source, patience time.Duration, adjust ...func(*Settings)) *testServer {
	t.Helper()
	root := t.TempDir()
	clientTLS := trusting(writeIdentity(t, root, "server"), writeIdentity(t, root, "client"))
	settings := Settings{Listen: "127.0.0.1:0", Cert: "/server.pem", Key: "/server.key", ClientCA: "/client.pem"}
	for _, change := range adjust {
		change(&settings)
	}
	server := must(Listen(settings, root, source))
	server.service.patience = patience
	ended := make(chan error)
	go func() { ended <- server.Run(t.Context()) }()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	return &testServer{server, root, clientTLS}
}

func (s *testServer) destination() client.Destination {
	return client.Destination{Addrs: []string{s.Addr().String()}, Timeout: time.Minute, TLS: s.clientTLS}
}

// client returns openconfig/gnmi's own client.
func (s *testServer) client(t testing.TB) *gnmiclient.Client {
	c := must(gnmiclient.New(context.Background(), s.destination()))
	t.Cleanup(func() { c.Close() })
	return c.(*gnmiclient.Client)
}

// stub returns the generated client, for tests that decide when to read.
func (s *testServer) stub(t testing.TB, transport credentials.TransportCredentials) pb.GNMIClient {
	if transport == nil {
		transport = credentials.NewTLS(s.clientTLS)
	}
	conn := must(grpc.NewClient(s.Addr().String(), grpc.WithTransportCredentials(transport), grpc.WithNoProxy(), grpc.WithInitialWindowSize(1<<16)))
	t.Cleanup(func() { conn.Close() })
	return pb.NewGNMIClient(conn)
}

// path reads a path in which | stands for a slash inside a key.
func path(text string) *pb.Path {
	if text == "/" {
		return &pb.Path{}
	}
	elements := parseTemplate(text[1:])
	for _, element := range elements {
		for name, key := range element.Key {
			element.Key[name] = strings.ReplaceAll(key, "|", "/")
		}
	}
	return &pb.Path{Elem: elements}
}

// lines lists updates as "path = value" and deletes as "path deleted".
func lines(notifications ...*pb.Notification) (all []string) {
	for _, n := range notifications {
		for _, update := range n.GetUpdate() {
			var shown any = string(update.Val.GetJsonIetfVal())
			if shown == "" {
				shown = must(gnmivalue.ToScalar(update.Val))
			}
			all = append(all, fmt.Sprint(pathText(slices.Concat(n.Prefix.Elem, update.Path.Elem)), " = ", shown))
		}
		for _, deleted := range n.GetDelete() {
			all = append(all, pathText(slices.Concat(n.Prefix.Elem, deleted.Elem))+" deleted")
		}
	}
	return all
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func wantCode(t *testing.T, what string, err error, want codes.Code) {
	t.Helper()
	if status.Code(err) != want {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
}

func streamOf(subscriptions ...*pb.Subscription) *pb.SubscriptionList {
	return &pb.SubscriptionList{Subscription: subscriptions}
}

func request(list *pb.SubscriptionList) *pb.SubscribeRequest {
	return &pb.SubscribeRequest{Request: &pb.SubscribeRequest_Subscribe{Subscribe: list}}
}

func onChange(text string) *pb.Subscription {
	return &pb.Subscription{Path: path(text), Mode: pb.SubscriptionMode_ON_CHANGE}
}

func sample(text string, interval time.Duration) *pb.Subscription {
	return &pb.Subscription{Path: path(text), Mode: pb.SubscriptionMode_SAMPLE, SampleInterval: uint64(interval)}
}
