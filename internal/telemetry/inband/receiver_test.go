package inband

import (
	"context"
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/net/ipv4"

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
	defer goleak.VerifyNone(t)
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

// fabricTraffic is what the reference fabric might report: 4 leaves with 32 ports, 2 spines and 512 queue pairs.
func fabricTraffic(stacked bool) (datagrams [][]byte) {
	for n := range 4096 {
		flow := n * 167 % 512
		path := []measured{
			{1 + flow%4, flow / 4 % 16, 3, 800 + n*37%5000, n % 900, n % 100},
			{101 + flow/32%2, flow / 16, 3, 800 + n*91%9000, n % 700, n % 100},
			{1 + (flow+1+flow/128%3)%4, 16 + flow/8%16, 3, 800 + n*53%3000, n % 500, n % 100},
		}
		if stacked {
			datagrams = append(datagrams, stackedReport(n, flow, path...))
			continue
		}
		for i, m := range path {
			datagrams = append(datagrams, postcard(n, 64-i, m))
		}
	}
	return datagrams
}

// BenchmarkReceiver times how fast each reader empties the same socket of the same datagrams, in turns.
// The sender is not timed, since on loopback it is the slower side and would make any two readers look equal.
// One baseline is x/net's ReadBatch, the other the recvmmsg call alone; both discard what they read.
func BenchmarkReceiver(b *testing.B) {
	const burst = 4 * batchSize // fits the default socket buffer
	for _, mode := range []mode{modeMD, modeXD} {
		b.Run(mode.String(), func(b *testing.B) {
			r := listen(b, "127.0.0.1:0", "127.0.0.1")
			send, datagrams := connect(b, "127.0.0.1", r), fabricTraffic(mode.stacked())
			library, messages := ipv4.NewPacketConn(r.conn), make([]ipv4.Message, batchSize)
			for i := range messages {
				messages[i].Buffers = [][]byte{r.batch.buffers[i][:]}
			}
			readers := []func() (int, error){r.receive, func() (int, error) { return library.ReadBatch(messages, 0) }, r.batch.read}
			times := make([][]time.Duration, len(readers))
			for next := 0; b.Loop(); next = (next + burst) % len(datagrams) {
				for i, read := range readers {
					for _, datagram := range datagrams[next : next+burst] {
						send(datagram)
					}
					start := time.Now()
					for left := burst; left > 0; {
						count, err := read()
						if err != nil {
							b.Fatal(err)
						}
						left -= count
					}
					times[i] = append(times[i], time.Since(start))
				}
			}
			if totals := r.View().Totals; totals.Reports != uint64(burst*len(times[0])) || totals.Untracked+totals.Incomplete != 0 {
				b.Fatalf("the receiver skipped work: %+v", totals)
			}
			median := func(reader int) float64 {
				slices.Sort(times[reader])
				return times[reader][len(times[reader])/2].Seconds()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(burst/median(0), "reports/s")
			b.ReportMetric(median(1)/median(0), "of-ReadBatch")
			b.ReportMetric(median(2)/median(0), "of-recvmmsg")
		})
	}
}

func BenchmarkAggregate(b *testing.B) {
	a, datagrams := testAggregator(b, Settings{}), fabricTraffic(true)
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		a.add(sender, datagrams[i%len(datagrams)], time.Duration(i)*time.Microsecond)
	}
}
