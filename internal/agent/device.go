package agent

import (
	"context"
	"time"

	"ucentral-agent/internal/agent/ucentral"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/telemetry/state"
)

// device is the agent as the controller sees it.
type device struct{ *Agent }

// UUID stays the controller's after a local change, or the gateway would overwrite the fix.
func (d device) UUID() uint64 { return d.now().state.ControllerUUID }

func (d device) Configure(ctx context.Context, uuid uint64, document []byte, origin ucentral.Origin) ucentral.Status {
	outcome := d.push(ctx, request{text: string(document), who: "the controller", action: "push", controllerUUID: &uuid, origin: origin})
	status := ucentral.Status{Error: ucentral.Applied, Text: outcome.Text}
	for _, problem := range outcome.Problems {
		// A pending part with no path is a held hand edit: the switch then differs from the document.
		if problem.Severity == jsondoc.Invalid || problem.Severity == jsondoc.Unsupported || (problem.Severity == jsondoc.Pending && problem.Path == "") {
			status.Error = ucentral.AppliedInPart
			status.Rejected = append(status.Rejected, ucentral.Rejection{Parameter: problem.Path, Reason: problem.Reason})
		}
	}
	if notes := summarise(outcome.Problems, jsondoc.Warning, jsondoc.Pending); notes != "" {
		status.Text += "; note: " + notes
	}
	if outcome.Failed() {
		status.Error = ucentral.Refused
	}
	return status
}

func (d device) State(ctx context.Context) (any, error) {
	snapshot, o := d.swept(ctx), d.overview(ctx)
	return state.Build(snapshot, o.Alarms(), state.Options{Extra: d.fabricState(o.status)})
}

// fabricState returns the agent's own keys of third-party.fabric. Each must stay small: a frame holds 150 kB, compressed.
func (d device) fabricState(status Status) map[string]any {
	// The status goes without what the controller has already, or would get at length in every report.
	status.Controller, status.LastPush, status.Alarms = nil, nil, d.alarms.list()
	status.Problems, status.Drift = status.Problems[:min(len(status.Problems), 20)], status.Drift[max(len(status.Drift)-10, 0):]
	status.Alarms = status.Alarms[:min(len(status.Alarms), 20)]
	keys := map[string]any{"config": status}
	if d.link != nil {
		keys["dropped-notifications"] = d.link.Link().Dropped
	}
	if d.intReceiver != nil {
		keys["int"] = d.intReceiver.View().Worst(reportedINT)
	}
	return keys
}

// reportedINT is how many rows of each INT table a state holds.
const reportedINT = 32

func (d device) Health(ctx context.Context) (int, any) {
	health := d.overview(ctx).Alarms().Health()
	return health.Score, map[string]any{"reasons": health.Reasons}
}

func (d device) Intervals() (ofState, ofHealth time.Duration) {
	translation := &d.now().state.Intent.Translation
	return time.Duration(translation.StateInterval) * time.Second, time.Duration(translation.HealthInterval) * time.Second
}
