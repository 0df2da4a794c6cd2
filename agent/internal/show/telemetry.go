package show

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"ucentral-agent/agent/internal/alarms"
	"ucentral-agent/agent/internal/server"
	"ucentral-agent/agent/internal/wait"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/view"
	"ucentral-agent/telemetry"
)

func (v Views) registerTelemetry(mux *http.ServeMux) {
	server.Reads(mux, "show/ports", func(ctx context.Context, o api.Order) (view.PortList, error) {
		return view.Ports(v.detailed(ctx), o.Ports...)
	})
	server.Reads(mux, "show/buffers", func(ctx context.Context, o api.Order) (view.BufferList, error) {
		return view.Buffers(v.detailed(ctx), o.Ports...)
	})
	server.Reads(mux, "show/optics", func(ctx context.Context, o api.Order) (view.OpticList, error) {
		return view.Optics(v.Status.Swept(ctx), o.Ports...)
	})
	server.Reads(mux, "top", func(ctx context.Context, o api.Order) (view.Screen, error) {
		v.Status.Swept(ctx)
		return view.Top(v.Status.Overview(ctx), o.Rows, o.Polls), nil
	})
	server.Reads(mux, "show/system", v.showSystem)
	server.Reads(mux, "show/int", v.showINT)
	server.Reads(mux, "show/alarms", v.showAlarms)
	server.Reads(mux, "diagnose", v.diagnose)
	server.Reads(mux, "debug/recording", v.recording)
}

// detailed adds the counters that no sweep carries. If they cannot be read now, they are absent.
func (v Views) detailed(ctx context.Context) *telemetry.Snapshot {
	latest := v.Status.Swept(ctx)
	ctx, cancel := context.WithTimeout(ctx, wait.ForReading)
	defer cancel()
	if detail, err := v.Status.Monitor.Detail(ctx); err == nil {
		return detail
	}
	return latest
}

func (v Views) showINT(ctx context.Context, _ api.Order) (api.INTView, error) {
	shown := api.INTView{Section: v.Status.Section(ctx, telemetry.INTSection.Name), Listen: v.Settings.INT.Listen}
	if v.INT != nil {
		shown.View = new(v.INT.View())
	}
	for _, alarm := range v.Status.Alarms.List() {
		if alarm.Code == alarms.INT.Code {
			shown.Problem = alarm.Text
		}
	}
	return shown, nil
}

func (v Views) showAlarms(ctx context.Context, _ api.Order) (api.AlarmsView, error) {
	overview := v.Status.Overview(ctx)
	all := overview.Alarms()
	return api.AlarmsView{Health: all.Health(), Alarms: all, Silences: overview.Silences}, nil
}

func (v Views) diagnose(ctx context.Context, _ api.Order) (explain.Report, error) {
	v.Status.Swept(ctx)
	return v.Status.Monitor.Diagnose(v.Status.Overview(ctx).Configuration()), nil
}

func (v Views) recording(ctx context.Context, o api.Order) (api.Recording, error) {
	if len(o.Ports) > api.MaxRecordedPorts {
		return api.Recording{}, fmt.Errorf("ask for at most %d ports at a time", api.MaxRecordedPorts)
	}
	r := api.Recording{Incidents: append([]explain.Incident{}, v.Status.Monitor.Incidents()...), Ports: []explain.History{}}
	if len(o.Ports) == 0 {
		return r, nil
	}
	ports, err := view.Find(v.Status.Swept(ctx), o.Ports...)
	if err != nil {
		return r, err
	}
	for _, port := range ports {
		r.Ports = append(r.Ports, v.Status.Monitor.History(port.Name, time.Hour))
	}
	return r, nil
}
