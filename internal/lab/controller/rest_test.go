package controller

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestAnOfflinePushIsQueued(t *testing.T) {
	b := start(t)
	b.Stop()
	b.SetTiming(Timing{Queue: 10 * time.Millisecond})
	must(0, b.Resume())
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(b.ServeREST(listener, "key"))
	push := func(document string) string {
		body := fmt.Sprintf(`{"serialNumber":%q,"UUID":1,"when":0,"configuration":%s}`, serial, document)
		request := must(http.NewRequest(http.MethodPost, "https://"+listener.Addr().String()+"/api/v1/device/02:00:00:00:00:01/configure", strings.NewReader(body)))
		request.Header.Set("X-API-KEY", "key")
		response, err := (&http.Transport{TLSClientConfig: &tls.Config{RootCAs: b.ca.Pool()}, DisableKeepAlives: true}).RoundTrip(request)
		must(0, err)
		defer response.Body.Close()
		return string(must(io.ReadAll(response.Body)))
	}
	b.connect(1)
	b.Disconnect(serial)
	for _, step := range [][2]string{
		{`{}`, "1012"},
		{`{"uuid":1,"interfaces":[{"mtu":9100}]}`, "1008"},
		{`{"uuid":1,"unit":"replaced"}`, `"executed":0`},
		{`{"uuid":1,"unit":"queued"}`, `"status":"pending"`},
	} {
		got := push(step[0])
		if !strings.Contains(got, step[1]) || b.Device(serial).Stored != nil {
			t.Fatalf("%s got %s, or was stored", step[0], got)
		}
	}
	got := reply(b.connect(1), 0).Params.Config
	if !bytes.Contains(got, []byte("queued")) {
		t.Errorf("the queue sent %s", got)
	}
	must(0, b.wait(t.Context(), func() bool { return bytes.Contains(b.Device(serial).Stored, []byte("queued")) }))
}
