package ucentral

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/gorilla/websocket"
)

func TestNotificationsWaitForTheLink(t *testing.T) {
	r := newRig(t)
	r.Stop()
	r.run()
	payload := members{"name": "Ethernet0"}
	r.client.Alarm(payload)
	r.client.Event("wired.carrier-down", payload)
	payload["name"] = "changed later"
	for i := range maxOutbox + 8 {
		r.client.Log(99, fmt.Sprint("line ", i))
	}
	if dropped := r.client.Link().Dropped; dropped != 10 {
		t.Errorf("dropped %d", dropped)
	}
	check(r.Resume())
	for _, c := range []struct {
		method string
		after  int
		want   string
	}{
		{"alarm", 0, `"data":{"name":"Ethernet0"}`},
		{"event", 0, `,{"payload":{"name":"Ethernet0"},"type":"wired.carrier-down"}]}`},
		{"log", maxOutbox - 3, fmt.Sprintf(`"log":"line %d","serial":%q,"severity":7`, maxOutbox+7, serial)},
	} {
		if got := r.await(c.method, c.after).Params; !bytes.Contains(got, []byte(c.want)) {
			t.Errorf("%s: %s", c.method, got)
		}
	}
	r.client.Alarm(nil)
	r.await("alarm", 1)
}

func TestRefusingControllerDoesNotSwallowTheQueue(t *testing.T) {
	r := newRig(t)
	r.serveScript(func(socket *websocket.Conn) {
		socket.SetPingHandler(func(string) error { return nil })
		for range 2 { // state and healthcheck
			_, _, _ = socket.ReadMessage()
		}
	})
	r.client = NewClient(r.config, r.device)
	r.client.Alarm(nil)
	if _, why := r.client.connect(r.ctx); why.code != ClosedAfterConnect {
		t.Error(why)
	}
	if _, kept := r.client.outbox.take(); !kept {
		t.Error("the alarm is gone")
	}
}

func TestOutboxIsBoundedInBytes(t *testing.T) {
	client := NewClient(Config{}, &fakeDevice{})
	for range 10 {
		client.Alarm(strings.Repeat("x", maxNotice-2))
	}
	client.Alarm(strings.Repeat("x", maxNotice))
	client.Event("odd", func() {})
	if kept, dropped := len(client.outbox.queue), client.Link().Dropped; kept != 4 || dropped != 8 {
		t.Errorf("kept %d, dropped %d", kept, dropped)
	}
}

func TestEventCommand(t *testing.T) {
	r := newRig(t).connect()
	count := func(types ...string) int {
		return len(parse[struct{ Events []any }](r.command("event", members{"types": types}).Result).Events)
	}
	for range maxRecent {
		r.client.Event("wired.carrier-up", nil)
	}
	r.client.Event("device.reboot", nil)
	if got := fmt.Sprint(count(), count("wired"), count("device.reboot"), count("dhcp")); got != "100 99 1 0" {
		t.Errorf("counts %s", got)
	}
	for range 10 {
		r.client.Event("big", strings.Repeat("x", 90_000))
	}
	if got := count(); got != 2 {
		t.Errorf("%d big events in one reply", got)
	}
}

func TestBigStateIsCompressed(t *testing.T) {
	r := newRig(t)
	ports := strings.Repeat("Ethernet0 ", 200_000)
	r.device.onState = func() (any, error) { return members{"ports": ports}, nil }
	if got := r.connect().await("state", 0); !got.Compressed || !bytes.Contains(got.Params, []byte(ports)) {
		t.Errorf("%d bytes, compressed %t", len(got.Params), got.Compressed)
	}
}

func TestStateThatCannotFitIsDropped(t *testing.T) {
	r := newRig(t)
	noise := make([]byte, 300_000)
	_, _ = rand.Read(noise)
	r.device.onState = func() (any, error) { return members{"noise": noise}, nil }
	if line := r.run().await("log", 0).Params; !bytes.Contains(line, []byte("do not fit")) || r.client.Link().Dropped != 1 {
		t.Errorf("log %s, link %+v", line, r.client.Link())
	}
}

func TestFramesAroundTheLimit(t *testing.T) {
	r := newRig(t).connect()
	var plain, compressed bool
	for i := range 100 {
		r.client.Alarm(strings.Repeat("x", maxSentFrame-i-50))
		got := r.await("alarm", i)
		plain, compressed = plain || !got.Compressed, compressed || got.Compressed
	}
	if !plain || !compressed {
		t.Error("the sizes did not cross the limit")
	}
}
