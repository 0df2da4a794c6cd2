package agent

import (
	"context"
	"errors"
	"net/http"
	"time"

	"ucentral-agent/internal/agent/document"
	"ucentral-agent/internal/telemetry"
	"ucentral-agent/internal/telemetry/explain"
	"ucentral-agent/internal/telemetry/inband"
	"ucentral-agent/internal/telemetry/view"
)

func (a *Agent) telemetryRoutes(mux *http.ServeMux) {
	route(mux, "show/ports", reads, func(ctx context.Context, o Order) (view.PortList, error) {
		return view.Ports(a.detailed(ctx), o.Ports...)
	})
	route(mux, "show/buffers", reads, func(ctx context.Context, o Order) (view.BufferList, error) {
		return view.Buffers(a.detailed(ctx), o.Ports...)
	})
	route(mux, "show/optics", reads, func(ctx context.Context, o Order) (view.OpticList, error) {
		return view.Optics(a.swept(ctx), o.Ports...)
	})
	route(mux, "top", reads, func(ctx context.Context, o Order) (view.Screen, error) {
		a.swept(ctx)
		return view.Top(a.overview(ctx), o.Rows, o.Polls), nil
	})
	route(mux, "show/int", reads, a.showINT)
	route(mux, "show/alarms", reads, a.showAlarms)
	route(mux, "diagnose", reads, a.diagnose)
	route(mux, "debug/recording", reads, a.recording)
}

// swept returns the latest snapshot. Just after the start, it waits for the first.
func (a *Agent) swept(ctx context.Context) *telemetry.Snapshot {
	ctx, cancel := context.WithTimeout(ctx, statusPatience)
	defer cancel()
	_, _ = a.monitor.Next(ctx, 0) // without one, the empty snapshot is shown
	return a.monitor.Snapshot()
}

// detailed adds the counters that no sweep carries. If they cannot be read now, they are absent.
func (a *Agent) detailed(ctx context.Context) *telemetry.Snapshot {
	latest := a.swept(ctx)
	ctx, cancel := context.WithTimeout(ctx, statusPatience)
	defer cancel()
	if detail, err := a.monitor.Detail(ctx); err == nil {
		return detail
	}
	return latest
}

// INTView is the document's int section, and what the receiver has heard.
type INTView struct {
	Section
	// Listen is "" where the receiver is off, and Problem says why it cannot listen.
	Listen  string `json:"listen,omitempty"`
	Problem string `json:"problem,omitempty"`
	*inband.View
}

func (a *Agent) showINT(ctx context.Context, _ Order) (INTView, error) {
	shown := INTView{Section: a.section(ctx, document.INT), Listen: a.settings.INT.Listen}
	if a.intReceiver != nil {
		shown.View = new(a.intReceiver.View())
	}
	for _, alarm := range a.alarms.list() {
		if alarm.Code == alarmINT.code {
			shown.Problem = alarm.Text
		}
	}
	return shown, nil
}

// AlarmsView is every alarm of the switch, and its score.
type AlarmsView struct {
	Health explain.Health `json:"health"`
	explain.Alarms
}

func (a *Agent) showAlarms(ctx context.Context, _ Order) (AlarmsView, error) {
	alarms := a.overview(ctx).Alarms()
	return AlarmsView{alarms.Health(), alarms}, nil
}

func (a *Agent) diagnose(ctx context.Context, _ Order) (explain.Report, error) {
	a.swept(ctx)
	return a.monitor.Diagnose(a.overview(ctx).configuration()), nil
}

// Recording is what the flight recorder holds: the frozen incidents, and the past of the ports asked for.
type Recording struct {
	Incidents []explain.Incident `json:"incidents"`
	Ports     []explain.History  `json:"ports"`
}

// maxRecordedPorts bounds one answer, in which a port takes about 30 kB.
const maxRecordedPorts = 64

func (a *Agent) recording(ctx context.Context, o Order) (Recording, error) {
	if len(o.Ports) > maxRecordedPorts {
		return Recording{}, errors.New("ask for at most 64 ports at a time")
	}
	r := Recording{Incidents: append([]explain.Incident{}, a.monitor.Incidents()...), Ports: []explain.History{}}
	for _, name := range o.Ports {
		port, err := view.Find(a.swept(ctx), name)
		if err != nil {
			return r, err
		}
		r.Ports = append(r.Ports, a.monitor.History(port.Name, time.Hour))
	}
	return r, nil
}
