package ucentral

import (
	"bytes"
	"compress/zlib"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"ucentral-agent/internal/lab/controller"
)

const configureHead = `{"id":7,"jsonrpc":"2.0","method":"configure","params":`

func plainFrame(document string) []byte {
	return []byte(configureHead + `{"config":` + document + `,"uuid":9}}`)
}

func compressedFrame(document string) []byte {
	return fmt.Appendf(nil, "%s%s}", configureHead, controller.Compress([]byte(`{"config":`+document+`,"uuid":9}`)))
}

func sized(size int) string { return `{"a":"` + strings.Repeat("x", size-8) + `"}` }

func nested(levels int) string {
	return `{"a":` + strings.Repeat("[", levels-1) + strings.Repeat("]", levels-1) + "}"
}

func TestDocumentLimits(t *testing.T) {
	r := newRig(t).connect()
	for name, c := range map[string]struct {
		document string
		refusal  error
	}{
		"4 MiB":            {sized(maxDocument), nil},
		"one byte more":    {sized(maxDocument + 1), errTooLarge},
		"8 MiB":            {sized(8 << 20), errTooLarge},
		"64 levels":        {nested(64), nil},
		"65 levels":        {nested(65), errTooDeep},
		"a million levels": {nested(1_000_000), errTooDeep},
		"never closed":     {strings.Repeat("[", 1_000_000), errTooDeep},
		"brackets in text": {`{"a":"\\","b":"\"` + strings.Repeat("[", 100) + `"}`, nil},
		"cut short":        {`{"a":"`, errMalformed},
	} {
		for _, frame := range [][]byte{plainFrame(c.document), compressedFrame(c.document)} {
			got := must(r.raw(7, frame)).Status
			if c.refusal == nil && (got.Error != Applied || string(*r.device.document.Load()) != c.document) ||
				c.refusal != nil && (got.Error != Refused || got.Text != c.refusal.Error() || len(got.Rejected) != 1) {
				t.Errorf("%s: %+v", name, got)
			}
		}
	}
	if connects := r.Device(serial).Connects; connects != 1 {
		t.Errorf("%d connects", connects)
	}
}

func TestIDAfterDeepNesting(t *testing.T) {
	frame := `{"method":"configure","params":{"uuid":9,"config":` + nested(100_000) + `},"id":7}`
	if got := must(newRig(t).connect().raw(7, []byte(frame))).Status; got.Error != Refused {
		t.Errorf("%+v", got)
	}
}

func TestOversizedFrameWithoutAnIDClosesTheConnection(t *testing.T) {
	r := newRig(t).connect()
	frame := `{"method":"configure","params":{"config":` + sized(8<<20) + `},"id":7}`
	if _, err := r.raw(7, []byte(frame)); !errors.Is(err, controller.ErrNotConnected) {
		t.Error(err)
	}
	r.await("connect", 1)
}

func TestResponsesAndNotificationsAreNotAnswered(t *testing.T) {
	r := newRig(t).connect()
	for _, frame := range []string{`{"id":70,"result":{}}`, `{"method":"ping"}`, `{"radius":"auth"}`} {
		must(r.SendRaw(serial, 99, []byte(frame)))
	}
	r.command("ping", nil)
	if r.Device(serial).Connects != 1 {
		t.Error("the connection was closed")
	}
}

// boundedAllocation fails if work allocates, in total, a quarter of the agent's 256 MiB.
func boundedAllocation(t *testing.T, work func()) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	allocated := (after.TotalAlloc - before.TotalAlloc) >> 20
	t.Logf("allocated %d MiB", allocated)
	if allocated > 64 {
		t.Fail()
	}
}

func TestCompressionBomb(t *testing.T) {
	var bomb bytes.Buffer
	stream := must(zlib.NewWriterLevel(&bomb, zlib.BestSpeed))
	spaces := bytes.Repeat([]byte(" "), 1<<20)
	for range 512 {
		must(stream.Write(spaces))
	}
	check(stream.Close())
	frame := fmt.Appendf(nil, "%s%s}", configureHead, must(json.Marshal(members{"compress_64": bomb.Bytes(), "compress_sz": 10})))
	r := newRig(t).connect()
	boundedAllocation(t, func() {
		if got := must(r.raw(7, frame)).Status; got.Error != Refused || got.Text != errTooLarge.Error() {
			t.Errorf("%+v", got)
		}
	})
}

func TestHundredMegabyteFrame(t *testing.T) {
	r := newRig(t)
	r.config.MinBackoff, r.config.MaxBackoff = time.Hour, time.Hour
	replies := make(chan string, 2)
	r.serveScript(func(socket *websocket.Conn) {
		defer close(replies)
		head, chunk := configureHead+`{"config":{"a":"`, bytes.Repeat([]byte("x"), 1_000_000)
		_, _ = socket.NetConn().Write(append(frameHeader(len(head)+100*len(chunk)), head...))
		for range 100 {
			_, _ = socket.NetConn().Write(chunk)
		}
		_ = socket.WriteJSON(members{"id": 8, "method": "ping"})
		for id := 0; id != 8; {
			var reply struct {
				ID     int
				Result struct{ Status Status }
			}
			if socket.ReadJSON(&reply) != nil {
				return
			}
			id = reply.ID
			if id != 0 {
				replies <- fmt.Sprintf("%d:%d ", id, reply.Result.Status.Error)
			}
		}
	})
	boundedAllocation(t, func() {
		r.run()
		if got := <-replies + <-replies; got != "7:2 8:0 " {
			t.Errorf("replies as id:error: %s", got)
		}
	})
}

// FuzzDecodeCommand holds the decoder to encoding/json on whatever that accepts.
func FuzzDecodeCommand(f *testing.F) {
	for _, seed := range [][]byte{
		plainFrame(`{"a":["\"}",{}]}`), compressedFrame(`{}`), plainFrame(nested(70)),
		[]byte(` { "\u0069d" : "x" , "method":"telemetry","params":{"interval":5,"types":["state"]} } `),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		cmd, err := decodeCommand(frame)
		if cmd.id != nil && !json.Valid(cmd.id) || err == nil && len(cmd.document) > maxDocument {
			t.Fatalf("id %q, with %d bytes of document", cmd.id, len(cmd.document))
		}
		var message, params map[string]json.RawMessage
		if json.Unmarshal(frame, &message) != nil || message == nil || cmd.frameSize != len(frame) || cmd.compressed != nil {
			return
		}
		if errors.Is(err, errMalformed) || cmd.id != nil && !bytes.Equal(cmd.id, message["id"]) {
			t.Fatalf("id %s, want %s; error %v", cmd.id, message["id"], err)
		}
		_ = json.Unmarshal(message["params"], &params)
		if want := params["config"]; want != nil && params["compress_64"] == nil && !bytes.Equal(cmd.document, want) {
			t.Fatalf("document %s, want %s", cmd.document, want)
		}
	})
}

// BenchmarkDecodeCommand compares the decoder with one validating pass of encoding/json over the same frame.
func BenchmarkDecodeCommand(b *testing.B) {
	frame := plainFrame(`{"ethernet":[` + strings.Repeat(`{"select-ports":["Ethernet128"],"speed":100000,"enabled":true},`, 16_000) + `{}]}`)
	var baseline time.Duration
	for b.Loop() {
		must(decodeCommand(frame))
		b.StopTimer()
		started := time.Now()
		json.Valid(frame)
		baseline += time.Since(started)
		b.StartTimer()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(baseline), "x-json.Valid")
}
