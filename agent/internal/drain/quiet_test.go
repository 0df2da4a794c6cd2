package drain

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"ucentral-agent/telemetry"
)

// polls is a port's packets in successive polls of one second, after which time runs out.
type polls []uint64

func (polls) Snapshot() *telemetry.Snapshot { return nil }

func (p polls) Next(_ context.Context, after uint64) (*telemetry.Snapshot, error) {
	if int(after) == len(p) {
		return nil, context.DeadlineExceeded
	}
	port := &telemetry.Port{Object: telemetry.Object{Kind: telemetry.KindPort}}
	s := &telemetry.Snapshot{Seq: after + 1, Inventory: &telemetry.Inventory{ByName: map[string]*telemetry.Port{"Ethernet0": port}}}
	table := telemetry.Table{At: time.Now().Add(time.Duration(s.Seq) * time.Second), Window: time.Second}
	group := telemetry.TxUnicast.Group().Info()
	for range group.Width() {
		table.Values, table.Previous = append(table.Values, p[after]), append(table.Previous, 0)
	}
	s.Tables[telemetry.TxUnicast.Group()] = table
	return s, nil
}

func TestADrainIsSafeOnlyOnLiveQuietCounters(t *testing.T) {
	for want, source := range map[string]polls{
		"<nil>":                        {900, 4, 3},
		"still sends 900":              {4, 900, 4, 900},
		"not been quiet for long":      {900, 4},
		"may be frozen":                {0, 0, 0, 0},
		"has no fresh packet counters": {telemetry.Absent, telemetry.Absent},
		"have not been polled":         {},
	} {
		quiet, _ := awaitQuiet(t.Context(), source, []string{"Ethernet0"}, 50, time.Minute)
		if got := fmt.Sprint(quiet.Err()); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
