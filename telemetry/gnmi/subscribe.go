package gnmi

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	minInterval     = time.Second // SONiC polls nothing that we serve faster
	maxInterval     = 24 * time.Hour
	defaultInterval = 10 * time.Second // for measurements under TARGET_DEFINED
	maxSchedules    = 16
)

// timing is when a subscription sends.
type timing struct {
	interval    time.Duration // zero: at each new snapshot
	changesOnly bool
	heartbeat   time.Duration // with changesOnly: how often everything is sent anyway
}

// schedule is the paths of a subscription that share a timing.
type schedule struct {
	timing
	selection                 selection
	sent                      *snapshot // with changesOnly: what the client has
	nextSample, nextHeartbeat time.Time
}

// subscription is one Subscribe call. It queues nothing: a slow client skips samples, and is told the net change.
type subscription struct {
	*service
	stream    pb.GNMI_SubscribeServer
	stalled   *time.Timer // runs while the client is awaited
	format    format
	schedules []*schedule
}

func (s *service) Subscribe(stream pb.GNMI_SubscribeServer) error {
	if err := s.admit(1); err != nil {
		return err
	}
	sub := &subscription{service: s, stream: stream, stalled: time.NewTimer(s.patience)}
	// Only the handler's return can interrupt a Send or Recv, so those happen in goroutines that end with the call.
	ended := make(chan error, 2)
	go func() {
		err := sub.run(stream.Context(), ended)
		s.calls.Release(1)
		ended <- err
	}()
	select {
	case err := <-ended:
		return err
	case <-sub.stalled.C:
		return status.Errorf(codes.DeadlineExceeded, "the client kept the server waiting for %v", s.patience)
	}
}

func (s *subscription) run(ctx context.Context, ended chan<- error) error {
	request, err := s.stream.Recv()
	s.stalled.Stop()
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	list := request.GetSubscribe()
	if err := s.plan(ctx, list); err != nil {
		return err
	}
	// Each of these keeps a snapshot of its own alive, as a whole call does.
	var keepers int64
	for _, schedule := range s.schedules {
		if schedule.changesOnly && schedule.interval > 0 {
			keepers++
		}
	}
	if err := s.admit(keepers); err != nil {
		return err
	}
	defer s.calls.Release(keepers)

	seen, err := s.synchronise(ctx, list.GetUpdatesOnly())
	if err != nil || list.GetMode() == pb.SubscriptionList_ONCE {
		return err
	}
	if list.GetMode() == pb.SubscriptionList_POLL {
		return s.answerPolls(ctx, list.GetUpdatesOnly())
	}
	go func() {
		if _, err := s.stream.Recv(); err == nil {
			ended <- cannotChange()
		}
	}()
	for err == nil {
		err = s.wait(ctx, seen)
		if err == nil {
			seen, err = s.sendDue(ctx)
		}
	}
	return err
}

func cannotChange() error {
	return status.Error(codes.InvalidArgument, "a subscription cannot be changed: make a new one")
}

// answerPolls sends every value again for each poll, until the client has no more (the gNMI specification, 3.5.1.5.3).
func (s *subscription) answerPolls(ctx context.Context, updatesOnly bool) error {
	for {
		request, err := s.stream.Recv()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case request.GetPoll() == nil:
			return cannotChange()
		}
		if err := s.pace.wait(ctx, passCost); err != nil { // a poll counts even if it sends nothing
			return err
		}
		if _, err := s.synchronise(ctx, updatesOnly); err != nil {
			return err
		}
	}
}

// plan sorts a request's paths into schedules.
func (s *subscription) plan(ctx context.Context, list *pb.SubscriptionList) (err error) {
	mode := list.GetMode()
	if list == nil {
		return status.Error(codes.InvalidArgument, "the first message must be a subscription list")
	}
	if mode != pb.SubscriptionList_STREAM && mode != pb.SubscriptionList_ONCE && mode != pb.SubscriptionList_POLL {
		return status.Errorf(codes.Unimplemented, "mode %v: want ONCE, POLL or STREAM", mode)
	}
	s.format, err = checkRequest(list.GetPrefix(), list.GetEncoding(), len(list.GetSubscription()))
	if err != nil {
		return err
	}
	for _, wanted := range list.GetSubscription() {
		const matchCost = 10
		if err := s.pace.wait(ctx, matchCost); err != nil {
			return err
		}
		selected, err := resolve(s.tree, list.GetPrefix(), wanted.GetPath())
		if err != nil {
			return err
		}
		for of, masks := range selected {
			var t timing
			if mode == pb.SubscriptionList_STREAM {
				t, err = timingOf(wanted, of)
				if err != nil {
					return err
				}
			}
			for k, mask := range masks {
				s.scheduleFor(t).selection.add(of, k, mask)
			}
		}
		if len(s.schedules) > maxSchedules {
			return status.Errorf(codes.InvalidArgument, "a subscription may have %d different timings", maxSchedules)
		}
	}
	return nil
}

func (s *subscription) scheduleFor(t timing) *schedule {
	i := slices.IndexFunc(s.schedules, func(other *schedule) bool { return other.timing == t })
	if i < 0 {
		i, s.schedules = len(s.schedules), append(s.schedules, &schedule{timing: t, selection: selection{}})
	}
	return s.schedules[i]
}

// timingOf follows the gNMI specification, 3.5.1.5.2.
func timingOf(wanted *pb.Subscription, of *section) (timing, error) {
	for _, nanoseconds := range []uint64{wanted.GetSampleInterval(), wanted.GetHeartbeatInterval()} {
		if nanoseconds != 0 && (nanoseconds < uint64(minInterval) || nanoseconds > uint64(maxInterval)) {
			return timing{}, status.Errorf(codes.InvalidArgument, "an interval of %d ns: want %v to %v", nanoseconds, minInterval, maxInterval)
		}
	}
	t := timing{time.Duration(wanted.GetSampleInterval()), wanted.GetSuppressRedundant(), time.Duration(wanted.GetHeartbeatInterval())}
	switch mode := wanted.GetMode(); {
	case mode == pb.SubscriptionMode_SAMPLE:
		t.interval = cmp.Or(t.interval, minInterval)
	case mode == pb.SubscriptionMode_TARGET_DEFINED && of.sampled:
		t.interval = cmp.Or(t.interval, defaultInterval)
	case mode == pb.SubscriptionMode_TARGET_DEFINED || mode == pb.SubscriptionMode_ON_CHANGE:
		t.interval, t.changesOnly = 0, true
	default:
		return timing{}, status.Errorf(codes.InvalidArgument, "unknown subscription mode %v", mode)
	}
	if !t.changesOnly {
		t.heartbeat = 0
	}
	return t, nil
}

// synchronise sends the first values and the sync response, and returns the number of their snapshot.
func (s *subscription) synchronise(ctx context.Context, updatesOnly bool) (uint64, error) {
	snap, err := s.source.Next(ctx, 0)
	if err != nil {
		return 0, status.FromContextError(err).Err()
	}
	now := time.Now()
	for _, schedule := range s.schedules {
		schedule.nextSample, schedule.nextHeartbeat = now.Add(schedule.interval), now.Add(schedule.heartbeat)
		if !updatesOnly {
			if err := s.sendChanges(ctx, schedule.selection, nil, snap); err != nil {
				return 0, err
			}
		}
		if schedule.changesOnly {
			schedule.sent = snap
		}
	}
	return snap.Seq, s.send(&pb.SubscribeResponse{Response: &pb.SubscribeResponse_SyncResponse{SyncResponse: true}})
}

// wait returns when a timer is due or, if something is sent on change, there is a snapshot newer than seen.
func (s *subscription) wait(ctx context.Context, seen uint64) error {
	wake, onChange := time.Now().Add(maxInterval), false
	for _, schedule := range s.schedules {
		onChange = onChange || schedule.interval == 0
		if schedule.interval > 0 && schedule.nextSample.Before(wake) {
			wake = schedule.nextSample
		}
		if schedule.heartbeat > 0 && schedule.nextHeartbeat.Before(wake) {
			wake = schedule.nextHeartbeat
		}
	}
	if !onChange {
		return sleepUntil(ctx, wake)
	}
	untilWake, cancel := context.WithDeadline(ctx, wake)
	defer cancel()
	if _, err := s.source.Next(untilWake, seen); err != nil && untilWake.Err() == nil {
		return status.Error(codes.Unavailable, err.Error())
	}
	return status.FromContextError(ctx.Err()).Err()
}

// sendDue serves each schedule whose time has come, and returns the number of the snapshot that it used.
func (s *subscription) sendDue(ctx context.Context) (uint64, error) {
	snap, now := s.source.Snapshot(), time.Now()
	for _, schedule := range s.schedules {
		sample := schedule.interval == 0 || due(&schedule.nextSample, schedule.interval, now)
		heartbeat := schedule.heartbeat > 0 && due(&schedule.nextHeartbeat, schedule.heartbeat, now)
		if !sample && !heartbeat {
			continue
		}
		if snap != schedule.sent {
			if err := s.sendChanges(ctx, schedule.selection, schedule.sent, snap); err != nil {
				return 0, err
			}
		}
		if schedule.changesOnly {
			schedule.sent = snap
		}
		if heartbeat {
			if err := s.sendChanges(ctx, schedule.selection, nil, snap); err != nil {
				return 0, err
			}
		}
	}
	return snap.Seq, nil
}

// due reports whether next has come, and if so moves it past now by whole periods.
func due(next *time.Time, period time.Duration, now time.Time) bool {
	if now.Before(*next) {
		return false
	}
	*next = next.Add(now.Sub(*next).Truncate(period) + period)
	return true
}

func (s *subscription) sendChanges(ctx context.Context, selected selection, before, now *snapshot) error {
	if err := s.pace.wait(ctx, passCost); err != nil {
		return err
	}
	for n := range selected.notifications(s.tree, before, now, s.format) {
		if err := s.pace.wait(ctx, len(n.Update)+len(n.Delete)); err != nil {
			return err
		}
		if err := s.send(&pb.SubscribeResponse{Response: &pb.SubscribeResponse_Update{Update: n}}); err != nil {
			return err
		}
	}
	return nil
}

func (s *subscription) send(response *pb.SubscribeResponse) error {
	s.stalled.Reset(s.patience)
	defer s.stalled.Stop()
	return s.stream.Send(response)
}
