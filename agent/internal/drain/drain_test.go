package drain

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/telemetry"
)

// slowWriter takes over three polls to write a drain.
type slowWriter struct{ Writer }

func (slowWriter) Drain(context.Context, string, []string) ([]string, error) {
	time.Sleep(3*time.Second + time.Millisecond)
	return []string{"Ethernet0"}, nil
}

// everySecond publishes its polls as time passes, whether or not anybody looks.
type everySecond struct {
	polls polls
	start time.Time
}

func (c everySecond) Snapshot() *telemetry.Snapshot {
	s, _ := c.polls.Next(context.Background(), uint64(time.Since(c.start)/time.Second))
	s.Tables[telemetry.TxUnicast.Group()].At = time.Now().Truncate(time.Second)
	return s
}

func (c everySecond) Next(ctx context.Context, after uint64) (*telemetry.Snapshot, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(time.Until(c.start.Add(time.Duration(after) * time.Second))):
		return c.Snapshot(), nil
	}
}

func TestTrafficThatLeavesDuringTheWriteIsSeenToMove(t *testing.T) {
	for name, c := range map[string]struct {
		polls polls
		safe  bool
	}{
		"busy before the write": {polls{900, 4, 4, 4, 4, 4, 4}, true},
		"busy during the write": {polls{4, 900, 4, 4, 4, 4, 4}, true},
		"never busy":            {polls{4, 4, 4, 4, 4, 4, 4}, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			commands := Commands{Writer: slowWriter{}, Counters: everySecond{c.polls, time.Now()}}
			result, err := commands.drain(t.Context(), api.Order{Duration: time.Minute, QuietRate: 50}, nil)
			if err != nil || result.Safe != c.safe {
				t.Errorf("%s: %+v, %v", name, result, err)
			}
		})
	}
}
