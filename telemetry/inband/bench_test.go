package inband

import (
	"context"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/net/ipv4"
	"golang.org/x/sys/unix"
)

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

// compareReaders lets the receiver and two bare readers, which discard what they read, take turns on one socket.
// One of those is x/net's ReadBatch; the other is the recvmmsg call alone. A turn returns its datagrams per second.
func compareReaders(b *testing.B, r *Receiver, turn func(read func() int) float64) {
	library, messages := ipv4.NewPacketConn(r.conn), make([]ipv4.Message, batchSize)
	for i := range messages {
		messages[i].Buffers = [][]byte{r.batch.buffers[i][:]}
	}
	readers := []func() (int, error){r.receive, func() (int, error) { return library.ReadBatch(messages, 0) }, r.batch.read}
	rates := make([][]float64, len(readers))
	for b.Loop() {
		for i, reader := range readers {
			rates[i] = append(rates[i], turn(func() int {
				count, err := reader()
				if err != nil {
					b.Fatal(err)
				}
				return count
			}))
		}
	}
	if totals := r.View().Totals; totals.Reports != totals.Datagrams || totals.Untracked+totals.Incomplete != 0 {
		b.Fatalf("the receiver skipped work: %+v", totals)
	}
	median := func(reader int) float64 { return slices.Sorted(slices.Values(rates[reader]))[len(rates[reader])/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(0), "reports/s")
	b.ReportMetric(median(0)/median(1), "of-ReadBatch")
	b.ReportMetric(median(0)/median(2), "of-recvmmsg")
}

func readRate(read func() int, datagrams int) float64 {
	start, count := time.Now(), 0
	for count < datagrams {
		count += read()
	}
	return float64(count) / time.Since(start).Seconds()
}

// BenchmarkReceiverFlood measures what each reader takes in while another core sends as fast as it can.
// The sender uses segmentation offload: with a system call for each datagram, any reader would keep up with it.
func BenchmarkReceiverFlood(b *testing.B) {
	const segments = 64
	for _, mode := range []mode{modeMD, modeXD} {
		b.Run(mode.String(), func(b *testing.B) {
			r, datagrams := listen(b, "127.0.0.1:0", "127.0.0.1"), fabricTraffic(mode.stacked())
			conn, err := net.DialUDP("udp", nil, r.Addr().(*net.UDPAddr))
			if err != nil {
				b.Fatal(err)
			}
			defer conn.Close()
			raw, err := conn.SyscallConn()
			if err == nil {
				_ = raw.Control(func(fd uintptr) { err = unix.SetsockoptInt(int(fd), unix.SOL_UDP, unix.UDP_SEGMENT, len(datagrams[0])) })
			}
			if err != nil {
				b.Fatal(err)
			}
			ctx, stop := context.WithCancel(b.Context())
			var sending sync.WaitGroup
			sending.Go(func() {
				all := slices.Concat(datagrams...)
				for ctx.Err() == nil {
					for chunk := range slices.Chunk(all, segments*len(datagrams[0])) {
						if _, err := conn.Write(chunk); err != nil {
							b.Error(err)
							r.Close()
							return
						}
					}
				}
			})
			defer sending.Wait()
			defer stop()
			compareReaders(b, r, func(read func() int) float64 { return readRate(read, 50_000) })
		})
	}
}

// BenchmarkReceiverDrain times only the emptying of a socket that the same core has just filled.
// The kernel's buffers are then in cache, and a bare read is as cheap as it can be.
func BenchmarkReceiverDrain(b *testing.B) {
	const burst = 4 * batchSize // fits the default socket buffer
	for _, mode := range []mode{modeMD, modeXD} {
		b.Run(mode.String(), func(b *testing.B) {
			r := listen(b, "127.0.0.1:0", "127.0.0.1")
			send, datagrams, next := connect(b, "127.0.0.1", r), fabricTraffic(mode.stacked()), 0
			compareReaders(b, r, func(read func() int) float64 {
				for _, datagram := range datagrams[next : next+burst] {
					send(datagram)
				}
				next = (next + burst) % len(datagrams)
				return readRate(read, burst)
			})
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
