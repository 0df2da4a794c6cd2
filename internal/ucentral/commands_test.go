package ucentral

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"ucentral-agent/internal/lab/controller"
	"ucentral-agent/internal/testenv"
)

type recordedParams struct {
	UUID        uint64
	Config      json.RawMessage
	Message     string
	RequestUUID string `json:"request_uuid"`
	Token       string
	Interval    int
}

func TestRecordedFrames(t *testing.T) {
	paths := must(filepath.Glob(testenv.Reference(t, "data/ucentral/frames/*.json")))
	if len(paths) == 0 {
		t.Fatal("no recorded frames")
	}
	for _, path := range paths {
		if !strings.HasSuffix(path, ".inner.json") {
			t.Run(filepath.Base(path), func(t *testing.T) { replay(t, path) })
		}
	}
}

func replay(t *testing.T, path string) {
	frame := testenv.ReadFile(t, path)
	sent := parse[struct {
		ID     uint64
		Method string
		Params recordedParams
	}](frame)
	if bytes.Contains(frame, []byte("compress_64")) {
		sent.Params = parse[recordedParams](testenv.ReadFile(t, strings.TrimSuffix(path, "json")+"inner.json"))
	}
	r := newRig(t).connect()
	before := time.Now().UnixMilli()
	reply := must(r.raw(sent.ID, frame))
	result := parse[struct {
		DeviceUTCTime int64
		Events        []any
		Status        struct{ Result string }
	}](reply.Result)

	wantError, sound := 0, true
	switch sent.Method {
	case "configure":
		sound = reply.UUID == sent.Params.UUID && r.device.UUID() == reply.UUID && bytes.Equal(*r.device.document.Load(), sent.Params.Config)
	case "ping":
		sound = reply.UUID == 1 && result.DeviceUTCTime >= before
	case "request":
		sound = parse[recordedParams](r.await(sent.Params.Message, 1).Params).RequestUUID == sent.Params.RequestUUID
	case "telemetry":
		if sent.Params.Interval > 0 {
			r.await("telemetry", 0)
		}
	case "event":
		sound = result.Events != nil
	case "script":
		wantError, sound = Refused, result.Status.Result != ""
	case "rtty":
		wantError, sound = Refused, !strings.Contains(r.log.String()+string(reply.Result), sent.Params.Token)
	default:
		wantError = Refused
	}
	if !sound || reply.Status.Error != wantError || reply.Status.Text == "" || reply.Serial != serial {
		t.Errorf("reply %s\nlog %s", reply.Result, r.log.String())
	}
}

func TestConnectPassesThePublishedSchema(t *testing.T) {
	schema := must(jsonschema.NewCompiler().Compile(testenv.Reference(t, "data/ucentral/schemas/ucentral.capabilities.pretty.json")))
	if err := schema.Validate(parse[any](newRig(t).connect().Device(serial).Capabilities)); err != nil {
		t.Error(err)
	}
}

func TestConnect(t *testing.T) {
	r := newRig(t).connect()
	got, link := r.Device(serial), r.client.Link()
	want := `{"compress_cmd":true,"model":"fake","platform":"Switch","serial":"0200000000ab"}`
	if string(got.Capabilities) != want || got.ReportedUUID != 1 || got.Firmware != "1.0" {
		t.Errorf("record %+v with %s", got, got.Capabilities)
	}
	if !link.Connected || link.Serial != serial || link.Problem != "" || !link.CertificateExpiry.After(link.Since) {
		t.Errorf("link %+v", link)
	}
}

func TestVerdictsReachTheController(t *testing.T) {
	for given, want := range map[int]int{Applied: 0, AppliedInPart: 1, Refused: 2, 7: 2} {
		r := newRig(t)
		r.device.onConfigure = func(context.Context, []byte) Status {
			return Status{given, "verdict", []Rejection{{"/unit", "why"}, {func() {}, "odd"}, {"", "rolled back"}}}
		}
		reply := must(r.connect().Push(r.ctx, serial, []byte(`{"unit":{}}`)))
		rejected := `"rejected":[{"parameter":"/unit","reason":"why"},{"parameter":"(cannot be shown)","reason":"odd"},{"parameter":"config","reason":"rolled back"}]`
		if reply.Status.Error != want || !strings.Contains(string(reply.Result), rejected) || (r.Device(serial).Stored == nil) != (want == 2) {
			t.Errorf("error %d became %s", given, reply.Result)
		}
	}
}

func TestLongVerdictIsShortened(t *testing.T) {
	status := Status{Error: Refused, Text: strings.Repeat("<", 300_000)}
	for i := range 20_000 {
		status.Rejected = append(status.Rejected, Rejection{i, "not a port of this switch"})
	}
	r := newRig(t)
	r.device.onConfigure = func(context.Context, []byte) Status { return status }
	got := must(r.connect().Push(r.ctx, serial, []byte(`{}`))).Status
	if got.Error != Refused || len(got.Rejected) < 1000 || !strings.Contains(got.Text, fmt.Sprintf("first %d of 20000", len(got.Rejected))) {
		t.Errorf("error %d with %d problems", got.Error, len(got.Rejected))
	}
}

func TestRefusedResyncDoesNotLoop(t *testing.T) {
	r := newRig(t)
	r.device.onConfigure = func(context.Context, []byte) Status { return Status{Error: Refused} }
	check(r.Store(serial, 100, []byte(`{"unit":{"name":"refused"}}`)))
	r.connect()
	for range 20 {
		must(r.Push(r.ctx, serial, []byte(`{}`)))
	}
	if states, resyncs := len(r.Notifications(serial, "state")), r.Device(serial).Resyncs; states != 1 || resyncs < 1 || resyncs > 2 {
		t.Errorf("%d states and %d resyncs; only connect and the first state may draw one", states, resyncs)
	}
}

func TestCommandsFlowDuringConfigure(t *testing.T) {
	r := newRig(t)
	release := r.hold()
	r.connect()
	first, second := r.sendConfigure(10), r.sendConfigure(11)
	r.eventually(func() bool { return r.device.configures.Load() > 0 })
	r.command("request", members{"message": "state"})
	r.await("state", 1)
	if uuid, started := r.command("ping", nil).UUID, r.device.configures.Load(); uuid != 1 || started != 1 {
		t.Errorf("uuid %d with %d configures started", uuid, started)
	}
	release()
	if must(first.Wait(r.ctx)).UUID != 10 || must(second.Wait(r.ctx)).UUID != 11 || r.device.UUID() != 11 {
		t.Errorf("the device ended on %d", r.device.UUID())
	}
}

func TestConfigureOutlivesTheLinkButItsReplyDoesNot(t *testing.T) {
	r := newRig(t)
	release := r.hold()
	r.connect()
	r.sendConfigure(10)
	r.sendConfigure(11)
	r.command("ping", nil)
	r.Disconnect(serial)
	r.await("connect", 1)
	release()
	// A replayed reply would arrive before this one, and be a fault.
	must(r.sendConfigure(12).Wait(r.ctx))
	if r.device.configures.Load() != 3 {
		t.Errorf("%d of 3 documents were applied", r.device.configures.Load())
	}
}

func TestFloodOfPushes(t *testing.T) {
	const pushes = 10_000
	r := newRig(t)
	release := r.hold()
	r.connect()
	calls := make(chan *controller.Call, pushes)
	go func() {
		defer close(calls)
		for i := range pushes {
			calls <- r.sendConfigure(i + 2)
		}
	}()
	r.eventually(func() bool { return len(r.client.backlog.pushes) == maxBacklog })
	release()
	for call := range calls {
		if reply := must(call.Wait(r.ctx)); reply.Status.Error != Applied {
			t.Errorf("reply %s", reply.Result)
		}
	}
	if r.device.configures.Load() != pushes || r.device.UUID() != pushes+1 || r.Device(serial).Connects != 1 {
		t.Errorf("%d configures, ending on %d", r.device.configures.Load(), r.device.UUID())
	}
}

func TestIntervalsFollowTheDocument(t *testing.T) {
	r := newRig(t)
	r.device.interval.Store(int64(time.Hour))
	r.device.onConfigure = func(context.Context, []byte) Status {
		r.device.interval.Store(int64(5 * time.Millisecond))
		return Status{}
	}
	reply := must(r.connect().Push(r.ctx, serial, []byte(`{}`)))
	for _, method := range []string{"state", "healthcheck"} {
		if got := parse[recordedParams](r.await(method, 3).Params).UUID; got != reply.UUID {
			t.Errorf("%s carries uuid %d, want %d", method, got, reply.UUID)
		}
	}
	if r.Device(serial).Resyncs != 0 {
		t.Error("a report drew a resync")
	}
}

func TestTelemetryStartsAndStops(t *testing.T) {
	t.Parallel()
	r := newRig(t).connect()
	start := members{"interval": 1, "types": []string{"state"}}
	r.command("telemetry", start)
	sample := r.await("telemetry", 1).Params
	now := parse[struct{ Data struct{ Timestamp int64 } }](sample).Data.Timestamp
	want := fmt.Sprintf(`{"data":{"state":[[%d,{"serial":%q,"state":{"version":1},"uuid":1}]],"timestamp":%[1]d},"serial":%[2]q}`, now, serial)
	if string(sample) != want {
		t.Errorf("got %s\nwant %s", sample, want)
	}
	silent := func(after string) {
		count := len(r.Notifications(serial, "telemetry"))
		time.Sleep(1300 * time.Millisecond)
		if len(r.Notifications(serial, "telemetry")) != count {
			t.Errorf("telemetry went on after %s", after)
		}
	}
	r.command("telemetry", members{"interval": 0})
	silent("a stop")
	r.command("telemetry", start)
	r.await("telemetry", 2)
	r.Disconnect(serial)
	r.await("connect", 1)
	silent("a disconnect")
}

func TestBadParamsAreRefused(t *testing.T) {
	r := newRig(t).connect()
	for _, c := range []struct {
		method string
		params members
		want   string
	}{
		{"configure", members{"uuid": 5}, "config"},
		{"configure", members{"uuid": 5, "config": "{}"}, "config"},
		{"configure", members{"config": members{}}, "uuid"},
		{"configure", members{"uuid": "5", "config": members{}}, "uuid"},
		{"configure", members{"compress_64": "!"}, "base64"},
		{"configure", members{"compress_64": "AAAA"}, "inflate"},
		{"request", members{"message": "wifiscan"}, "wifiscan"},
		{"telemetry", nil, "interval"},
		{"telemetry", members{"interval": -1}, "interval"},
		{"telemetry", members{"interval": 5, "types": []string{"wifi-frames"}}, "state"},
		{strings.Repeat("<", 300_000), nil, "does not support"},
	} {
		if got := r.command(c.method, c.params).Status; got.Error != Refused || !strings.Contains(got.Text, c.want) {
			t.Errorf("%.20s %v: %+v", c.method, c.params, got)
		}
	}
	if r.device.configures.Load() != 0 {
		t.Error("the device was given a document")
	}
}

func TestFailingStateIsExplained(t *testing.T) {
	r := newRig(t)
	var calls atomic.Int32
	r.device.onState = func() (any, error) {
		if calls.Add(1) == 1 {
			return nil, errors.New("the database is loading")
		}
		return members{}, nil
	}
	if line := r.run().await("log", 0).Params; !bytes.Contains(line, []byte("state was not sent: the database is loading")) {
		t.Errorf("log %s", line)
	}
	r.command("request", members{"message": "state"})
	r.await("state", 0)
}
