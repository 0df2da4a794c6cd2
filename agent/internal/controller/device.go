// Package controller is the agent's face towards the uCentral controller. Whatever it is told to change, it asks the writer for.
package controller

import (
	"context"
	"log/slog"
	"time"

	"ucentral-agent/agent/internal/alarms"
	"ucentral-agent/agent/internal/facts"
	"ucentral-agent/agent/internal/remote"
	"ucentral-agent/agent/internal/status"
	"ucentral-agent/agent/internal/writer"
	"ucentral-agent/configdb"
	"ucentral-agent/configdb/redisdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/settings"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/state"
	"ucentral-agent/internal/ucentral"
	"ucentral-agent/telemetry/inband"
)

// Device is the agent as the controller sees it.
type Device struct {
	Link      *ucentral.Client
	Host      sonic.Host
	Settings  *settings.Settings
	Databases *redisdb.Conn
	Facts     *facts.Gatherer
	Writer    *writer.Writer
	Status    *status.Reporter
	Alarms    *alarms.Set
	// INT is nil unless the settings ask for the receiver.
	INT *inband.Aggregator
}

// NewDevice makes a device and its link, which does nothing until it runs. The caller fills in the other fields before that.
func NewDevice(host sonic.Host, s *settings.Settings, machine *remote.Machine, log *slog.Logger) *Device {
	d := &Device{Host: host, Settings: s}
	config := s.Link(host)
	config.Log = log
	config.Handlers = remote.Switch{Machine: machine, Allowed: s.AllowCommands, Daemon: d, ScratchDir: host.Path(api.RunDir)}.Handlers()
	d.Link = ucentral.NewClient(config, d)
	return d
}

// UUID stays the controller's after a local change, or the gateway would overwrite the fix.
func (d *Device) UUID() uint64 { return d.Writer.Snapshot().State.ControllerUUID }

// Configure puts a document in force.
func (d *Device) Configure(ctx context.Context, uuid uint64, document []byte, origin ucentral.Origin, arrived time.Time) ucentral.Status {
	outcome := d.Writer.Push(ctx, writer.Request{
		Text: string(document), Who: "the controller", Action: "push", ControllerUUID: &uuid, Origin: origin,
		Arrived: arrived, Veto: d.CheckSerial(ctx),
	})
	answer := ucentral.Status{Error: ucentral.Applied, Text: outcome.Text}
	for _, problem := range outcome.Problems {
		if problem.LeavesOut() {
			answer.Error = ucentral.AppliedInPart
			answer.Rejected = append(answer.Rejected, ucentral.Rejection{Parameter: problem.Path, Reason: problem.Reason})
		}
	}
	if notes := jsondoc.Summarise(outcome.Problems, jsondoc.Warning, jsondoc.Pending); notes != "" {
		answer.Text += "; note: " + notes
	}
	if outcome.Failed() {
		answer.Error = ucentral.Refused
	}
	return answer
}

// State returns the periodic report.
func (d *Device) State(ctx context.Context) (any, error) {
	snapshot, o := d.Status.Swept(ctx), d.Status.Overview(ctx)
	return state.Build(snapshot, o.Alarms().Unsilenced(), state.Options{Sample: d.Status.Samples.Sample(), Extra: d.fabricState(o.Status, o.Silences)})
}

// fabricState returns the agent's own keys of third-party.fabric. Each must stay small: a frame holds 150 kB, compressed.
func (d *Device) fabricState(now api.Status, silences explain.Silences) map[string]any {
	// The status goes without what the controller has already, or would get at length in every report.
	now.Controller, now.LastPush, now.Alarms = nil, nil, d.Alarms.Unsilenced(silences)
	now.Problems, now.Drift = now.Problems[:min(len(now.Problems), 20)], now.Drift[max(len(now.Drift)-10, 0):]
	now.Alarms = now.Alarms[:min(len(now.Alarms), 20)]
	keys := map[string]any{"config": now, "dropped-notifications": d.Link.Link().Dropped}
	if len(silences) > 0 {
		keys["silences"] = silences[:min(len(silences), reportedSilences)]
	}
	if d.INT != nil {
		keys["int"] = d.INT.View().Worst(reportedINT)
	}
	return keys
}

// reportedINT is how many rows of each INT table a state holds.
const reportedINT = 32

// reportedSilences is how many silences it holds.
const reportedSilences = 64

// Health returns the score, and its reasons.
func (d *Device) Health(ctx context.Context) (int, any) {
	health := d.Status.Overview(ctx).Alarms().Unsilenced().Health()
	return health.Score, map[string]any{"reasons": health.Reasons}
}

// Intervals returns those that the document asks for.
func (d *Device) Intervals() (ofState, ofHealth time.Duration) {
	translation := &d.Writer.Snapshot().State.Intent.Translation
	return time.Duration(translation.StateInterval) * time.Second, time.Duration(translation.HealthInterval) * time.Second
}

// CheckSerial returns an error unless what the controller sends is meant for this switch.
func (d *Device) CheckSerial(ctx context.Context) error {
	rows, err := d.Databases.Rows(ctx, configdb.ConfigDB, []string{configdb.Metadata})
	if err != nil { // a switch without Redis may need a reboot
		rows, _ = d.Host.SavedConfig()
	}
	return d.Settings.CheckSerial(d.Link.Link().Serial, rows[configdb.Metadata]["mac"])
}

// Forget erases the agent's state. It is called only during a pause.
func (d *Device) Forget() error { return d.Writer.Forget() }

// SaveServer changes the settings file.
func (d *Device) SaveServer(server, name string) error {
	_, err := settings.Save(d.Host, settings.Setting{Name: "server", Value: server}, settings.Setting{Name: "server-name", Value: name})
	return err
}
