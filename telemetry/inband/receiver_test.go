package inband

import (
	"context"
	"fmt"
	"net"
	"testing"

	"ucentral-agent/internal/testenv"
)

func listen(t testing.TB, address string, sources ...string) *Receiver {
	t.Helper()
	r, err := Listen(Settings{Listen: address, Sources: sources})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	return r
}

// connect returns a function that sends to the receiver from a loopback address.
func connect(t testing.TB, from string, r *Receiver) func(datagram []byte) {
	t.Helper()
	local := net.ParseIP(from)
	conn, err := net.DialUDP("udp", &net.UDPAddr{IP: local}, r.Addr().(*net.UDPAddr))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return func(datagram []byte) {
		if _, err := conn.Write(datagram); err != nil {
			t.Fatal(err)
		}
	}
}

func TestReceiverAcceptsOnlyItsSources(t *testing.T) {
	r := listen(t, "127.0.0.1:0", "127.0.0.0/31")
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- r.Run(ctx) }()

	allowed, stranger := connect(t, "127.0.0.1", r), connect(t, "127.0.0.2", r)
	stranger(postcard(1, 64, measured{node: 66}))
	allowed(nil)
	allowed(append(postcard(1, 64, measured{node: 67}), make([]byte, 2*maxDatagram)...))
	for sequence := range 2 * batchSize {
		allowed(postcard(sequence, 64, measured{node: 1}))
	}
	testenv.Eventually(t, func() error {
		want := Totals{Datagrams: 2*batchSize + 3, Denied: 1, Malformed: 2, Reports: 2 * batchSize}
		if v := r.View(); v.Totals != want || len(v.Hops) != 1 || v.LastDenied != "127.0.0.2" || v.LastProblem != errOversized.Error() {
			return fmt.Errorf("view %+v", v)
		}
		return nil
	})
	stop()
	if err := <-ended; err != nil {
		t.Error(err)
	}
}

func TestReceivingOverIPv6AllocatesNothing(t *testing.T) {
	r := listen(t, "[::1]:0", "::1")
	send, datagram := connect(t, "::1", r), postcard(1, 64, measured{node: 1})
	const runs = 20
	for range runs + 1 {
		send(datagram)
	}
	if _, err := r.receive(); err != nil {
		t.Fatal(err)
	}
	allocations := testing.AllocsPerRun(runs, func() {
		send(datagram)
		if _, err := r.receive(); err != nil {
			t.Fatal(err)
		}
	})
	if totals := r.View().Totals; allocations != 0 || totals.Reports != 2*(runs+1) {
		t.Errorf("%v allocations, with totals %+v", allocations, totals)
	}
}
