package controller

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"go.uber.org/goleak"

	"ucentral-agent/internal/testenv"
)

const serial = "020000000001"

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type bench struct {
	*Controller
	t  *testing.T
	ca *CA
}

func start(t *testing.T) bench {
	ca := must(NewCA())
	c := must(New(ca, Identity{Hosts: []string{"127.0.0.1"}}))
	c.Start(must(net.Listen("tcp", "127.0.0.1:0")))
	t.Cleanup(c.Stop)
	return bench{c, t, ca}
}

func (b bench) dial(issuer *CA, writeBuffer int) (*websocket.Conn, error) {
	dialer := websocket.Dialer{WriteBufferSize: writeBuffer, TLSClientConfig: &tls.Config{
		RootCAs: b.ca.Pool(), Certificates: []tls.Certificate{must(issuer.Issue(Identity{Name: serial}))},
	}}
	socket, response, err := dialer.Dial("wss://"+b.Address(), nil)
	if err == nil {
		response.Body.Close()
		b.t.Cleanup(func() { socket.Close() })
	}
	return socket, err
}

func notify(method, members string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":%q,"params":{"serial":%q,%s}}`, method, serial, members)
}

func say(socket *websocket.Conn, text string) {
	_ = socket.WriteMessage(websocket.TextMessage, []byte(text))
}

func (b bench) connect(uuid uint64) *websocket.Conn {
	before := b.Device(serial).Connects
	socket := must(b.dial(b.ca, 300_000))
	say(socket, notify("connect", fmt.Sprintf(`"uuid":%d,"firmware":"1","capabilities":{"compress_cmd":true}`, uuid)))
	must(b.WaitNotification(b.t.Context(), serial, "connect", before))
	return socket
}

type received struct {
	ID     uint64
	Params struct {
		UUID       uint64
		Config     json.RawMessage
		Compressed string `json:"compress_64"`
	}
}

func reply(socket *websocket.Conn, code int) (r received) {
	if socket.ReadJSON(&r) == nil {
		say(socket, fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"result":{"serial":%q,"status":{"error":%d}}}`, r.ID, serial, code))
	}
	return r
}

func TestFaults(t *testing.T) {
	text := func(message string, times int) func(*websocket.Conn) {
		return func(socket *websocket.Conn) {
			for range times {
				say(socket, message)
			}
		}
	}
	frame := func(opcode int) func(*websocket.Conn) {
		return func(socket *websocket.Conn) { _ = socket.WriteMessage(opcode, []byte("1")) }
	}
	for _, c := range []struct {
		fault  string
		act    func(*websocket.Conn)
		closes bool
	}{
		{"with a payload", frame(websocket.PingMessage), true},
		{"not text", frame(websocket.BinaryMessage), true},
		{"over 256000", text(strings.Repeat(" ", 256_001), 1), true},
		{"fragmented", func(s *websocket.Conn) { _, _ = s.NetConn().Write([]byte{1, 0x80, 0, 0, 0, 0}) }, true},
		{"malformed", text("{", 1), true},
		{"uuid", text(notify("state", `"uuid":"1","state":{}`), 1), true},
		{"differs", text(strings.Replace(notify("ping", `"uuid":1`), serial, "020000000100", 1), 1), true},
		{"hexadecimal", text(strings.Replace(notify("ping", `"uuid":1`), serial, "leaf", 1), 1), true},
		{"budget", text(notify("hello", `"uuid":1`), 10), true},
		{"unknown method", text(notify("hello", `"uuid":1`), 9), false},
		{"lacks data", text(notify("healthcheck", `"uuid":1,"sanity":100`), 1), false},
		{"bad compressed", text(notify("state", `"compress_64":"AAAA"`), 1), false},
		{"JSON-RPC error", text(`{"jsonrpc":"2.0","id":5,"error":{}}`, 1), false},
		{"not asked for", text(`{"jsonrpc":"2.0","id":5,"result":{}}`, 1), false},
	} {
		t.Run(c.fault, func(t *testing.T) {
			b := start(t)
			socket := b.connect(1)
			c.act(socket)
			if !c.closes {
				say(socket, notify("ping", `"uuid":1`))
				must(b.WaitNotification(t.Context(), serial, "ping", 0))
			} else if _, _, err := socket.ReadMessage(); err == nil {
				t.Error("the connection stayed open")
			}
			if faults := b.Faults(); len(faults) == 0 || !strings.Contains(faults[len(faults)-1].Text, c.fault) {
				t.Errorf("faults: %v", faults)
			}
		})
	}
}

func TestForeignDeviceIsRefused(t *testing.T) {
	if _, err := start(t).dial(must(NewCA()), 0); err == nil {
		t.Error("a certificate from another CA was admitted")
	}
}

func TestAdoptionUnlessRefused(t *testing.T) {
	for code, adopted := range map[int]bool{0: true, 1: true, 2: false, 7: true} {
		b := start(t)
		socket := b.connect(1)
		got := make(chan received, 1)
		go func() { got <- reply(socket, code) }()
		result := must(b.Push(t.Context(), serial, []byte(`{"unit":{}}`)))
		if result.Status.Error != code || (b.Device(serial).Stored != nil) != adopted || (<-got).Params.Compressed == "" {
			t.Errorf("error %d: reply %+v, record %+v", code, result, b.Device(serial))
		}
	}
}

func TestALostLinkIsWaitedOutAndAdopts(t *testing.T) {
	b := start(t)
	b.SetTiming(Timing{Reply: 50 * time.Millisecond})
	socket := b.connect(1)
	go func() { _, _, _ = socket.ReadMessage(); socket.Close() }()
	_, err := b.Push(t.Context(), serial, []byte(`{}`))
	if !errors.Is(err, ErrNoReply) || b.Device(serial).Stored == nil {
		t.Errorf("error %v, record %+v", err, b.Device(serial))
	}
}

// A device that reports a push's uuid before its reply gets the old document, and the new one is stored under that uuid.
func TestAStateBeforeTheReplyDrawsTheOldDocument(t *testing.T) {
	b := start(t)
	must(0, b.Store(serial, 100, []byte(`{"unit":"old"}`)))
	socket := b.connect(100)
	go func() { _, _ = b.Push(t.Context(), serial, []byte(`{"unit":"new"}`)) }()
	must(0, socket.ReadJSON(&received{}))
	uuid := b.Device(serial).PendingUUID
	state := notify("state", fmt.Sprintf(`"uuid":%d,"state":{}`, uuid))
	say(socket, state)
	got := reply(socket, 0).Params
	if got.UUID != uuid+2 || !bytes.Contains(got.Config, []byte("old")) {
		t.Fatalf("the state drew %d, %s", got.UUID, got.Config)
	}
	say(socket, state)
	must(b.WaitNotification(t.Context(), serial, "state", 1))
	if record := b.Device(serial); record.StoredUUID != uuid+2 || !bytes.Contains(record.Stored, []byte("new")) || record.Resyncs != 1 {
		t.Errorf("record %+v with %s", record, record.Stored)
	}
}

func TestResyncAfterRestart(t *testing.T) {
	for reported, pushed := range map[uint64]uint64{0: 0, 100: 0, 1: 100, 200: 202} {
		b := start(t)
		if err := b.Store(serial, 100, []byte(`{"unit":{}}`)); err != nil {
			t.Fatal(err)
		}
		b.Stop()
		if err := b.Resume(); err != nil {
			t.Fatal(err)
		}
		socket := b.connect(reported)
		if pushed == 0 {
			if b.Device(serial).Resyncs != 0 {
				t.Errorf("uuid %d drew a push", reported)
			}
			continue
		}
		got := reply(socket, 0).Params
		if got.UUID != pushed || string(got.Config) != fmt.Sprintf(`{"unit":{},"uuid":%d}`, pushed) {
			t.Errorf("uuid %d drew %d, %s", reported, got.UUID, got.Config)
		}
	}
}

func TestNewestConnectWins(t *testing.T) {
	b := start(t)
	older := b.connect(1)
	b.connect(1)
	if _, _, err := older.ReadMessage(); err == nil || !b.Device(serial).Connected {
		t.Errorf("older connection: %v; record %+v", err, b.Device(serial))
	}
}

func TestHistoryIsBounded(t *testing.T) {
	b := start(t)
	socket := b.connect(1)
	for range History + 5 {
		say(socket, notify("log", `"log":"x","severity":6`))
	}
	must(b.WaitNotification(t.Context(), serial, "log", History+4))
	if kept := b.Notifications(serial, "log"); len(kept) != History || kept[0].Number != 6 {
		t.Errorf("kept %d, from number %d", len(kept), kept[0].Number)
	}
}

func TestFramesEqualTheGateways(t *testing.T) {
	read := func(name string) []byte {
		return bytes.TrimSpace(testenv.ReadFile(t, testenv.Reference(t, "data/ucentral/frames", name)))
	}
	var plain received
	recorded := read("configure-plain.json")
	if err := json.Unmarshal(recorded, &plain); err != nil {
		t.Fatal(err)
	}
	document := must(withUUID(plain.Params.Config, plain.Params.UUID))
	if ours := command(plain.ID, "configure", configureParams("020000000016", plain.Params.UUID, document)); !bytes.Equal(ours, recorded) {
		t.Errorf("ours %s\nrecorded %s", ours, recorded)
	}

	var packed Notification
	if err := json.Unmarshal(read("configure-compressed.json"), &packed); err != nil {
		t.Fatal(err)
	}
	if _, err := packed.open(); err != nil || !bytes.Equal(packed.Params, read("configure-compressed.inner.json")) {
		t.Errorf("inflated %s, %v", packed.Params, err)
	}
}

func FuzzReadFrame(f *testing.F) {
	f.Add([]byte{0x81, 0x81, 1, 2, 3, 4, 'x'})
	f.Add([]byte{0x81, 0xff, 255, 255, 255, 255, 255, 255, 255, 255})
	f.Fuzz(func(t *testing.T, wire []byte) {
		if _, payload, err := readFrame(bytes.NewReader(wire)); err == nil && len(payload) > min(maxFrame, len(wire)-6) {
			t.Errorf("%d bytes of payload from %d on the wire", len(payload), len(wire))
		}
	})
}
