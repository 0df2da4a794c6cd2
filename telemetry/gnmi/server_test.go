package gnmi

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"go.yaml.in/yaml/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/proto"

	"ucentral-agent/internal/gate"
	"ucentral-agent/internal/testenv"
	"ucentral-agent/telemetry"
)

const (
	ethernet0 = "/interfaces/interface[name=Ethernet0]"
	ethernet8 = "/interfaces/interface[name=Ethernet8]"
)

func TestCapabilitiesAndSet(t *testing.T) {
	c := serve(t, newSource()).client(t)
	got := must(c.Capabilities(t.Context(), &pb.CapabilityRequest{}))
	built := proto.GetExtension(pb.File_github_com_openconfig_gnmi_proto_gnmi_gnmi_proto.Options(), pb.E_GnmiService)
	if got.GNMIVersion != built || got.SupportedModels[0].Name != "openconfig-interfaces" || !slices.Contains(got.SupportedEncodings, pb.Encoding_JSON) {
		t.Errorf("got %v from a server built on gNMI %v", got, built)
	}
	_, err := c.Set(t.Context(), &pb.SetRequest{Delete: []*pb.Path{path(ethernet0)}})
	wantCode(t, "Set", err, codes.Unimplemented)
}

func TestGet(t *testing.T) {
	snap := testSwitch(2)
	setFirstRow(snap, telemetry.RxBytes, 1<<63+1)
	setFirstRow(snap, telemetry.RxErrors, telemetry.Absent)
	c := serve(t, sourceOf(snap)).client(t)
	const queue = "/qos/interfaces/interface[interface-id=Ethernet8]/output/queues/queue[name=3]/state/ecn-marked-pkts"
	const pfc = "/ucentral/interfaces/interface[name=Ethernet8]/pfc/priority[index=3]/state"
	const channel = "/components/component[name=Ethernet0]/transceiver/physical-channels/channel"
	for asked, want := range map[string][]string{
		ethernet0 + "/state/counters/in-octets":             {ethernet0 + "/state/counters/in-octets = 9223372036854775809"},
		"/interfaces/interface[name=*]/state/oper-status":   {ethernet0 + "/state/oper-status = UP", ethernet8 + "/state/oper-status = UP"},
		"/openconfig-interfaces:interfaces/*/*/*/in-errors": {fmt.Sprint(ethernet8, "/state/counters/in-errors = ", cell(1, telemetry.RxErrors))},
		"/.../interface[name=Ethernet8]/.../port-speed":     {ethernet8 + "/ethernet/state/port-speed = SPEED_400GB"},
		queue:                          {fmt.Sprint(queue, " = ", cell(11, telemetry.ECNMarkedPackets))},
		channel + "/state/input-power": {channel + "[index=1]/state/input-power/instant = -2.35"},
		"/lldp/.../system-name":        {"/lldp/interfaces/interface[name=Ethernet0]/neighbors/neighbor[id=1]/state/system-name = spine\uFFFD1"},
		"/components/component/power-supply/*/output-voltage": {"/components/component[name=PSU 1]/power-supply/state/output-voltage = [65 64 0 0]"},
		"/ucentral/*/group[route=10.2.0.0|24]/.../weight":     {"/ucentral/ecmp-groups/group[route=10.2.0.0/24]/next-hops/next-hop[id=fe80::1@Ethernet0]/state/weight = 4"},
		pfc: {
			pfc + "/lossless = true",
			fmt.Sprint(pfc, "/in-frames = ", cell(1, telemetry.PFCRx.For(3))),
			fmt.Sprint(pfc, "/out-frames = ", cell(1, telemetry.PFCTx.For(3))),
			fmt.Sprint(pfc, "/paused-microseconds = ", cell(1, telemetry.PauseMicros.For(3))),
		},
	} {
		got, err := c.Get(t.Context(), &pb.GetRequest{Path: []*pb.Path{path(asked)}})
		wantCode(t, asked, err, codes.OK)
		wantLines(t, lines(got.GetNotification()...), want...)
	}

	prefix := path(ethernet0)
	prefix.Target, prefix.Origin = "leaf-1", "openconfig"
	got := must(c.Get(t.Context(), &pb.GetRequest{Prefix: prefix, Encoding: pb.Encoding_JSON_IETF, Path: []*pb.Path{
		path("/state/counters/in-octets"), path("/state/mtu"), path("/ethernet/state/port-speed"),
	}})).Notification
	wantLines(t, lines(got...), ethernet0+`/state/counters/in-octets = "9223372036854775809"`, ethernet0+"/state/mtu = 9100",
		ethernet0+`/ethernet/state/port-speed = "openconfig-if-ethernet:SPEED_400GB"`)
	if got[0].Prefix.Target != "leaf-1" || got[0].Timestamp != int64(polledAt*time.Second) || got[1].Timestamp != int64(sweptAt*time.Second) {
		t.Errorf("target and time stamps: %v", got)
	}
}

func TestSessionsThatAreDownAreIdle(t *testing.T) {
	for _, state := range []string{"Idle (Admin)", "Idle (PfxCt)", "Clearing"} {
		snap := testSwitch(1)
		snap.BGP[1].State = state
		got, err := newService(sourceOf(snap)).Get(t.Context(), &pb.GetRequest{Path: []*pb.Path{path("/.../session-state")}})
		if text := fmt.Sprint(lines(got.GetNotification()...)); !strings.HasSuffix(text, "session-state = IDLE]") {
			t.Errorf("%s: %s, %v", state, text, err)
		}
	}
}

func TestGetRefusals(t *testing.T) {
	source := newSource()
	c := serve(t, source).client(t)
	get := func(r *pb.GetRequest) error {
		_, err := c.Get(t.Context(), r)
		return err
	}
	wantCode(t, "before the first sweep", get(&pb.GetRequest{}), codes.Unavailable)
	snap := testSwitch(128)
	setFirstRow(snap, telemetry.RxErrors, telemetry.Absent)
	source.publish(snap)
	for asked, want := range map[string]codes.Code{
		ethernet0 + "/state/counters/in-errors": codes.NotFound,
		"/interfaces/interface[name=Ethernet1]": codes.NotFound,
		"/interfaces/interface[id=Ethernet0]":   codes.Unimplemented,
		"/lldp/.../neighbor[id=2]":              codes.Unimplemented,
		ethernet0 + "/state/mtu/more":           codes.Unimplemented,
		"/interfaces/interface[name=]":          codes.InvalidArgument,
		"/.../*/.../*/.../name":                 codes.InvalidArgument,
		strings.Repeat("/*", maxPathDepth+1):    codes.InvalidArgument,
		"/":                                     codes.ResourceExhausted,
	} {
		wantCode(t, asked, get(&pb.GetRequest{Path: []*pb.Path{path(asked)}}), want)
	}
	wantCode(t, "configuration", get(&pb.GetRequest{Type: pb.GetRequest_CONFIG}), codes.Unimplemented)
	wantCode(t, "ASCII", get(&pb.GetRequest{Encoding: pb.Encoding_ASCII}), codes.Unimplemented)
	wantCode(t, "another origin", get(&pb.GetRequest{Prefix: &pb.Path{Origin: "sonic-db"}}), codes.Unimplemented)
	wantCode(t, "ours as OpenConfig", get(&pb.GetRequest{Prefix: &pb.Path{Origin: "openconfig"}, Path: []*pb.Path{path("/ucentral")}}), codes.Unimplemented)
	wantCode(t, "many paths", get(&pb.GetRequest{Path: slices.Repeat([]*pb.Path{{}}, maxPaths+1)}), codes.InvalidArgument)
}

func TestEveryLeafIsServedOnceAndDocumented(t *testing.T) {
	s := newService(sourceOf(testSwitch(1)))
	manual := string(testenv.ReadFile(t, testenv.Repo("docs", "gnmi.md")))
	for _, of := range s.tree {
		for i, leaf := range of.leaves {
			name := pathText(slices.Concat(of.prefix, leaf.path.Elem))
			only := selection{of: {keys{}: 1 << i}}
			if len(slices.Collect(only.notifications(s.tree, nil, s.source.Snapshot(), format{}))) == 0 {
				t.Errorf("%s has no value", name)
			}
			if last := leaf.path.Elem[len(leaf.path.Elem)-1].Name; of.prefix[0].Name == ownRoot && !strings.Contains(manual, last+"`") {
				t.Errorf("%s is not in the manual", name)
			}
		}
	}
	seen := map[string]bool{}
	for _, line := range lines(must(s.Get(t.Context(), &pb.GetRequest{})).Notification...) {
		name, _, _ := strings.Cut(line, " = ")
		if seen[name] {
			t.Errorf("%s is served twice", name)
		}
		seen[name] = true
	}
}

func TestASwitchWithoutCountersHasNoCounterLeaves(t *testing.T) {
	s := newService(sourceOf(&snapshot{Inventory: testSwitch(1).Inventory}))
	got := must(s.Get(t.Context(), &pb.GetRequest{Path: []*pb.Path{path("/interfaces"), path("/qos/.../queue[name=0]")}}))
	wantLines(t, lines(got.Notification...), ethernet0+"/state/name = Ethernet0",
		"/qos/interfaces/interface[interface-id=Ethernet0]/output/queues/queue[name=0]/state/name = 0")
}

func TestOnlyKnownClientsOverTLS(t *testing.T) {
	s := serve(t, newSource())
	try := func(s *testServer, transport credentials.TransportCredentials) error {
		_, err := s.stub(t, transport).Capabilities(t.Context(), &pb.CapabilityRequest{})
		return err
	}
	as := func(s *testServer, own ...tls.Certificate) credentials.TransportCredentials {
		return credentials.NewTLS(&tls.Config{RootCAs: s.clientTLS.RootCAs, Certificates: own})
	}
	wantCode(t, "known", try(s, nil), codes.OK)
	wantCode(t, "plain text", try(s, insecure.NewCredentials()), codes.Unavailable)
	wantCode(t, "no certificate", try(s, as(s)), codes.Unavailable)
	wantCode(t, "another authority", try(s, as(s, writeIdentity(t, t.TempDir(), "client"))), codes.Unavailable)

	renewed := trusting(writeIdentity(t, s.root, "server"), writeIdentity(t, s.root, "client"))
	wantCode(t, "renewed", try(s, credentials.NewTLS(renewed)), codes.OK)

	open := serve(t, newSource(), func(s *Settings) { s.ClientCA, s.AllowAnonymous = "", true })
	wantCode(t, "anonymous", try(open, as(open)), codes.OK)
}

func TestIdleConnectionsKeepNoClientOut(t *testing.T) {
	s := serve(t, newSource())
	for range 100 {
		defer must(net.Dial("tcp", s.Addr().String())).Close()
	}
	ctx, cancel := context.WithTimeout(t.Context(), gate.Handshake) // waiting for them to end would take longer
	defer cancel()
	if _, err := s.stub(t, nil).Capabilities(ctx, &pb.CapabilityRequest{}); err != nil {
		t.Error(err)
	}
}

func TestAClientPastTheLimitIsRefused(t *testing.T) {
	s := serve(t, newSource())
	for range maxConnections {
		must(s.stub(t, nil).Capabilities(t.Context(), &pb.CapabilityRequest{}))
	}
	_, err := s.stub(t, nil).Capabilities(t.Context(), &pb.CapabilityRequest{})
	wantCode(t, "one client too many", err, codes.Unavailable)
}

func TestSettings(t *testing.T) {
	root := t.TempDir()
	writeIdentity(t, root, "a")
	for text, want := range map[string][]string{
		`{listen: "9339"}`: {`gnmi.listen: found "9339"`, "gnmi.cert: found nothing", "gnmi.key: found nothing", "gnmi.client-ca: found nothing"},
		`{listen: "127.0.0.1:0", cert: a.pem, key: a.key, client-ca: a.pem, allow-anonymous: true}`: {"only one of them"},
		`{listen: "127.0.0.1:0", cert: a.pem, key: b.key, client-ca: a.pem}`:                        {"gnmi.key", "b.key"},
		`{listen: "127.0.0.1:0", cert: a.pem, key: a.key, client-ca: a.key}`:                        {"holds no PEM certificate"},
	} {
		var settings Settings
		if err := yaml.Unmarshal([]byte(text), &settings); err != nil {
			t.Fatal(err)
		}
		_, err := Listen(settings, root, newSource())
		for _, part := range want {
			if !strings.Contains(fmt.Sprint(err), part) {
				t.Errorf("%s: got %v, want %q", text, err, part)
			}
		}
	}
	if err := (Settings{}).Validate(); err != nil {
		t.Error(err)
	}
}

func FuzzPath(f *testing.F) {
	for _, text := range []string{"/", ethernet0 + "/*/counters", "/.../queue[name=3]/...", "/network-instances/.../protocol[identifier=x:BGP]"} {
		f.Add(must(proto.Marshal(path(text))))
	}
	s := newService(sourceOf(testSwitch(1)))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var asked pb.Path
		if proto.Unmarshal(encoded, &asked) != nil {
			return
		}
		selected, _ := resolve(s.tree, nil, &asked)
		for n := range selected.notifications(s.tree, nil, s.source.Snapshot(), format{}) {
			if _, err := proto.Marshal(n); err != nil || len(n.Update) == 0 {
				t.Errorf("%v: %v", n, err)
			}
		}
	})
}
