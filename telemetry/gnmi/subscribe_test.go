package gnmi

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/openconfig/gnmi/client"
	gnmiclient "github.com/openconfig/gnmi/client/gnmi"
	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"ucentral-agent/internal/testenv"
	"ucentral-agent/telemetry"
)

const (
	operStatus = ethernet0 + "/state/oper-status"
	inOctets   = ethernet0 + "/state/counters/in-octets"
)

func TestOnceFillsTheReferenceClientsCache(t *testing.T) {
	s := serve(t, sourceOf(testSwitch(512)))
	cache := client.New()
	defer cache.Close()
	err := cache.Subscribe(t.Context(), client.Query{
		Addrs: s.destination().Addrs, TLS: s.clientTLS, Timeout: time.Minute, Type: client.Once, Target: "leaf-1",
		Queries: []client.Path{{"qos", "interfaces", "interface[interface-id=*]", "output", "queues", "queue[name=3]", "state", "transmit-pkts"}},
	}, gnmiclient.Type)
	leaves := cache.Leaves()
	if err != nil || len(leaves) != 512 {
		t.Fatalf("%d leaves, error %v", len(leaves), err)
	}
	want := client.Path{"leaf-1", "qos", "interfaces", "interface", "Ethernet0", "output", "queues", "queue", "3", "state", "transmit-pkts"}
	if !leaves[0].Path.Equal(want) || leaves[0].Val != cell(3, telemetry.QueuePackets) {
		t.Errorf("first leaf %v", leaves[0])
	}
}

func TestStreamsReachTheReferenceClient(t *testing.T) {
	source := sourceOf(testSwitch(2))
	c := serve(t, source).client(t)
	var got []string
	err := c.Subscribe(t.Context(), client.Query{
		SubReq: request(streamOf(onChange(operStatus), sample(inOctets, time.Second))),
		ProtoHandler: func(message proto.Message) error {
			got = append(got, lines(message.(*pb.SubscribeResponse).GetUpdate())...)
			return nil
		},
	})
	receiveUntil := func(line string) {
		for err == nil && !slices.Contains(got, line) {
			err = c.Recv()
		}
		if err != nil {
			t.Fatalf("waiting for %q: %v", line, err)
		}
	}
	receiveUntil(operStatus + " = UP")
	receiveUntil(inOctets + " = 0")
	source.change(func(s *snapshot) {
		s.Links[0].Oper = "down"
		setFirstRow(s, telemetry.RxBytes, 77)
	})
	receiveUntil(operStatus + " = DOWN")
	receiveUntil(inOctets + " = 77")
}

func TestPollsReachTheReferenceClient(t *testing.T) {
	source := sourceOf(testSwitch(2))
	s := serve(t, source)
	cache := client.New()
	defer cache.Close()
	err := cache.Subscribe(t.Context(), client.Query{
		Addrs: s.destination().Addrs, TLS: s.clientTLS, Timeout: time.Minute, Type: client.Poll, Target: "leaf-1",
		Queries: []client.Path{{"interfaces", "interface[name=Ethernet0]", "state", "counters", "in-octets"}},
	}, gnmiclient.Type)
	if err != nil {
		t.Fatal(err)
	}
	for _, octets := range []uint64{7, 77} {
		source.change(func(s *snapshot) { setFirstRow(s, telemetry.RxBytes, octets) })
		err := cache.Poll()
		if leaves := cache.Leaves(); err != nil || len(leaves) != 1 || leaves[0].Val != octets {
			t.Fatalf("got %v, %v; want %d", leaves, err, octets)
		}
	}
}

func TestPollSendsOnlyWhenAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		list := &pb.SubscriptionList{Mode: pb.SubscriptionList_POLL, Subscription: []*pb.Subscription{sample(operStatus, time.Second)}}
		p := subscribe(t, newService(sourceOf(testSwitch(1))), list)
		wantLines(t, p.readFor(time.Hour), "0 "+operStatus+" = UP", "0 sync")
		p.requests <- &pb.SubscribeRequest{Request: &pb.SubscribeRequest_Poll{Poll: &pb.Poll{}}}
		wantLines(t, p.readFor(time.Hour), "0 "+operStatus+" = UP", "0 sync")
		p.requests <- request(list)
		wantCode(t, "a second list", <-p.ended, codes.InvalidArgument)
	})
}

func TestAModelsNameIsAnOrigin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for origin, asked := range map[string]string{"openconfig-interfaces": "/interfaces/interface/state/counters", "openconfig-qos": "/qos"} {
			wanted := sample(asked, 10*time.Second)
			wanted.Path.Origin = origin
			got := subscribe(t, newService(sourceOf(testSwitch(1))), streamOf(wanted)).readFor(time.Second)
			if len(got) < 2 || got[len(got)-1] != "0 sync" {
				t.Errorf("%s: %q", origin, got)
			}
		}
	})
}

// pipe is a Subscribe call without a network, for tests in virtual time.
type pipe struct {
	grpc.ServerStream
	ctx       context.Context
	requests  chan *pb.SubscribeRequest
	responses chan *pb.SubscribeResponse
	ended     chan error
}

func (p *pipe) Context() context.Context { return p.ctx }

func (p *pipe) Recv() (*pb.SubscribeRequest, error) {
	select {
	case r := <-p.requests:
		return r, nil
	case <-p.ctx.Done():
		return nil, p.ctx.Err()
	}
}

func (p *pipe) Send(r *pb.SubscribeResponse) error {
	select {
	case p.responses <- r:
		return nil
	case <-p.ctx.Done():
		return p.ctx.Err()
	}
}

func subscribe(t *testing.T, s *service, list *pb.SubscriptionList) *pipe {
	ctx, cancel := context.WithCancel(t.Context())
	p := &pipe{ctx: ctx, requests: make(chan *pb.SubscribeRequest, 1), responses: make(chan *pb.SubscribeResponse), ended: make(chan error, 1)}
	p.requests <- request(list)
	go func() {
		p.ended <- s.Subscribe(p)
		cancel()
	}()
	return p
}

// readFor returns what arrives in a span of time, each line led by the second in which it came.
func (p *pipe) readFor(span time.Duration) (got []string) {
	start, end := time.Now(), time.After(span+time.Millisecond)
	for {
		select {
		case r := <-p.responses:
			arrived := lines(r.GetUpdate())
			if r.GetSyncResponse() {
				arrived = []string{"sync"}
			}
			for _, line := range arrived {
				got = append(got, fmt.Sprintf("%.0f %s", time.Since(start).Seconds(), line))
			}
		case <-end:
			return got
		}
	}
}

func TestTimings(t *testing.T) {
	const up, down, none, some = " " + operStatus + " = UP", " " + operStatus + " = DOWN", " " + inOctets + " = 0", " " + inOctets + " = 5"
	with := func(s *pb.Subscription, suppress bool, heartbeat time.Duration) *pb.SubscriptionList {
		s.SuppressRedundant, s.HeartbeatInterval = suppress, uint64(heartbeat)
		return streamOf(s)
	}
	for name, c := range map[string]struct {
		list *pb.SubscriptionList
		want []string
	}{
		"sample":         {streamOf(sample(inOctets, 4*time.Second)), []string{"0" + none, "0 sync", "4" + none, "8" + some, "12" + some}},
		"suppressed":     {with(sample(inOctets, 2*time.Second), true, 11*time.Second), []string{"0" + none, "0 sync", "6" + some, "11" + some}},
		"on change":      {streamOf(onChange(operStatus), onChange(operStatus)), []string{"0" + up, "0 sync", "5" + down}},
		"heartbeat":      {with(onChange(operStatus), false, 7*time.Second), []string{"0" + up, "0 sync", "5" + down, "7" + down}},
		"updates only":   {&pb.SubscriptionList{UpdatesOnly: true, Subscription: []*pb.Subscription{onChange(operStatus)}}, []string{"0 sync", "5" + down}},
		"target defined": {streamOf(&pb.Subscription{Path: path(operStatus)}, &pb.Subscription{Path: path(inOctets)}), []string{"0" + up, "0" + none, "0 sync", "5" + down, "10" + some}},
		"once":           {&pb.SubscriptionList{Mode: pb.SubscriptionList_ONCE, Subscription: []*pb.Subscription{sample(inOctets, 1)}}, []string{"0" + none, "0 sync"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				source := sourceOf(testSwitch(2))
				time.AfterFunc(3*time.Second, func() { source.change(func(s *snapshot) { s.Links[1].Oper = "down" }) })
				time.AfterFunc(5*time.Second, func() {
					source.change(func(s *snapshot) {
						s.Links[0].Oper = "down"
						setFirstRow(s, telemetry.RxBytes, 5)
					})
				})
				wantLines(t, subscribe(t, newService(source), c.list).readFor(12*time.Second), c.want...)
			})
		})
	}
}

func TestOnChangeFollowsPortsByName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := newSource()
		p := subscribe(t, newService(source), streamOf(onChange("/interfaces/interface/state/counters/in-octets")))
		wantLines(t, p.readFor(time.Second))
		source.publish(testSwitch(2))
		const other = ethernet8 + "/state/counters/in-octets"
		wantLines(t, p.readFor(time.Second), "0 "+inOctets+" = 0", "0 "+other+" = 1000", "0 sync")

		moved := testSwitch(1)
		moved.Ports[0].Name = "Ethernet8"
		setFirstRow(moved, telemetry.RxBytes, 1000)
		source.publish(moved)
		wantLines(t, p.readFor(time.Second), "0 "+inOctets+" deleted")

		source.change(func(s *snapshot) { setFirstRow(s, telemetry.RxBytes, telemetry.Absent) })
		wantLines(t, p.readFor(time.Second), "0 "+other+" deleted")

		p.requests <- request(streamOf(onChange("/")))
		wantCode(t, "a second request", <-p.ended, codes.InvalidArgument)
	})
}

func TestASlowClientGetsTheNetChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := sourceOf(testSwitch(1))
		p := subscribe(t, newService(source), streamOf(onChange(inOctets)))
		p.readFor(time.Second)
		for n := range uint64(1000) {
			source.change(func(s *snapshot) { setFirstRow(s, telemetry.RxBytes, n+1) })
			time.Sleep(10 * time.Millisecond)
		}
		wantLines(t, p.readFor(time.Second), "0 "+inOctets+" = 1", "0 "+inOctets+" = 1000")
	})
}

func TestAllClientsShareOneRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(sourceOf(testSwitch(512)))
		counts := make(chan int)
		for range 3 {
			go func() { counts <- len(subscribe(t, s, streamOf(sample("/", 0))).readFor(time.Second)) }()
		}
		if total := <-counts + <-counts + <-counts; total < 1.9*leavesPerSecond || total > 2.1*leavesPerSecond {
			t.Errorf("%d leaves in the first second, want one second's worth and as much in hand", total)
		}
	})
}

func TestSubscribeRefusals(t *testing.T) {
	var manyTimings, manyKeepers []*pb.Subscription
	for n := range maxSchedules + 1 {
		manyTimings = append(manyTimings, sample(inOctets, time.Duration(n+1)*time.Second))
	}
	for _, s := range manyTimings[:maxCalls] {
		manyKeepers = append(manyKeepers, &pb.Subscription{Path: s.Path, Mode: s.Mode, SampleInterval: s.SampleInterval, SuppressRedundant: true})
	}
	s := newService(sourceOf(testSwitch(1)))
	for name, c := range map[string]struct {
		list *pb.SubscriptionList
		want codes.Code
	}{
		"no list":        {nil, codes.InvalidArgument},
		"no path":        {streamOf(), codes.InvalidArgument},
		"too fast":       {streamOf(sample(inOctets, time.Millisecond)), codes.InvalidArgument},
		"too slow":       {streamOf(sample(inOctets, -1)), codes.InvalidArgument},
		"unknown path":   {streamOf(onChange("/acl")), codes.Unimplemented},
		"unknown mode":   {&pb.SubscriptionList{Mode: 9}, codes.Unimplemented},
		"many timings":   {streamOf(manyTimings...), codes.InvalidArgument},
		"many snapshots": {streamOf(manyKeepers...), codes.ResourceExhausted},
	} {
		wantCode(t, name, <-subscribe(t, s, c.list).ended, c.want)
	}
}

func open(ctx context.Context, stub pb.GNMIClient, list *pb.SubscriptionList) (pb.GNMI_SubscribeClient, error) {
	stream := must(stub.Subscribe(ctx))
	_ = stream.Send(request(list)) // a refusal comes from Recv
	_, err := stream.Recv()
	return stream, err
}

func TestCallsAreLimitedAndGivenBack(t *testing.T) {
	stub := serve(t, sourceOf(testSwitch(1))).stub(t, nil)
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	for range maxCalls {
		must(open(ctx, stub, streamOf(onChange(operStatus))))
	}
	_, err := open(ctx, stub, streamOf(onChange(operStatus)))
	wantCode(t, "one too many", err, codes.ResourceExhausted)
	hangUp()
	testenv.Eventually(t, func() error {
		_, err := stub.Get(t.Context(), &pb.GetRequest{})
		return err
	})
}

func TestAClientThatStopsReadingIsDropped(t *testing.T) {
	s := servePatiently(t, sourceOf(testSwitch(512)), time.Second)
	stream, err := open(t.Context(), s.stub(t, nil), streamOf(sample("/", 0)))
	testenv.Eventually(t, func() error { return s.service.admit(maxCalls) })
	received := 0
	for err == nil {
		var r *pb.SubscribeResponse
		r, err = stream.Recv()
		received += proto.Size(r)
	}
	wantCode(t, "after the stall", err, codes.DeadlineExceeded)
	if received > 256<<10 {
		t.Errorf("%d bytes were queued", received)
	}
}

// BenchmarkOnce reports what the whole tree of 512 ports costs to build and encode.
func BenchmarkOnce(b *testing.B) {
	s := newService(sourceOf(testSwitch(512)))
	everything, leaves := must(resolve(s.tree, nil, nil)), 0
	for b.Loop() {
		for n := range everything.notifications(s.tree, nil, s.source.Snapshot(), format{}) {
			leaves += len(n.Update)
			must(proto.Marshal(n))
		}
	}
	b.ReportMetric(float64(leaves)/float64(b.N), "leaves")
}
