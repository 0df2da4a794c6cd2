package gather

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/diagnosis"
	"ucentral-agent/internal/fabric/transport"
	"ucentral-agent/internal/testenv"
)

func fourLeaves(t *testing.T) *fabric.Plan {
	sheet := func(text string) fabric.File {
		path := filepath.Join(t.TempDir(), "sheet.csv")
		testenv.WriteFile(t, path, text, 0o644)
		file, err := fabric.ReadFile(path, fabric.MaxInventoryBytes)
		if err != nil {
			t.Fatal(err)
		}
		return file
	}
	return fabric.Read(
		sheet("hostname,mac,role,rail,address\nleaf-1,02:00:00:00:00:01,leaf,1,192.0.2.1\nleaf-2,02:00:00:00:00:02,leaf,1,\n"+
			"leaf-3,02:00:00:00:00:03,leaf,1,\nleaf-4,02:00:00:00:00:04,leaf,1,\n"),
		sheet("device,port,peer,peer-port\nleaf-1,etp1,gpu-1,nic1\nleaf-1,etp2,gpu-2,nic1\nleaf-1,Ethernet8,gpu-3,nic1\nleaf-1,Ethernet12,gpu-4,nic1\n"))
}

func wantUnseen(t *testing.T, plan *fabric.Plan, picture *diagnosis.Picture, reasons ...string) {
	t.Helper()
	for i, want := range reasons {
		if why := picture.WhyUnseen(plan.Switches[i]); !strings.Contains(why, want) || (why == "") != (want == "") {
			t.Errorf("%s is unseen because %q, want %q", plan.Switches[i].Name, why, want)
		}
	}
}

// troubled has a switch that is well, one with stale counters, one that hangs and one that is away.
type troubled struct{ transport.Transport }

func (troubled) Call(ctx context.Context, s *fabric.Device, _ string, _ api.Order, answer any) error {
	switch s.Name {
	case "leaf-1":
		*answer.(*api.Reading) = api.Reading{Sample: &api.Sample{}}
	case "leaf-2":
		*answer.(*api.Reading) = api.Reading{Vitals: api.Vitals{Health: 70}, Sample: &api.Sample{Stale: "its counters stopped"}}
	case "leaf-3":
		<-ctx.Done()
		return ctx.Err()
	default:
		return errors.New("not connected")
	}
	return nil
}

func TestASwitchWithNoFreshDataIsUnseen(t *testing.T) {
	plan := fourLeaves(t)
	synctest.Test(t, func(t *testing.T) {
		picture := Live(t.Context(), plan, troubled{})
		wantUnseen(t, plan, picture, "", "counters stopped", "did not answer within 10s", "not connected")
		if len(picture.Vitals) != 2 || picture.Vitals[plan.Switches[1]].Health != 70 {
			t.Errorf("vitals: %+v", picture.Vitals)
		}
	})
}

// shelf has the times of each switch's states.
type shelf map[string][]time.Time

func (s shelf) Samples(_ context.Context, d *fabric.Device, from, to time.Time) (samples []*api.Sample, err error) {
	for _, at := range s[d.Name] {
		if !at.Before(from) && !at.After(to) {
			samples = append(samples, &api.Sample{Time: at})
		}
	}
	return samples, nil
}

func TestThePastIsTheLastStateBeforeIt(t *testing.T) {
	plan, at := fourLeaves(t), time.Unix(1_800_000_000, 0)
	ago := func(seconds time.Duration) time.Time { return at.Add(-seconds * time.Second) }
	picture := Stored(t.Context(), plan, shelf{"leaf-1": {ago(70), ago(10), ago(5), ago(-1)}, "leaf-2": {ago(85)}, "leaf-3": {ago(95), ago(-5)}}, at)
	wantUnseen(t, plan, picture, "", "", "no state", "no state")
	if taken := picture.Samples[plan.Switches[0]].Time; !taken.Equal(ago(5)) {
		t.Errorf("the state of %s was taken", taken)
	}
}
