package rollouttest

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/ucentral"
)

// Client returns the agent's own protocol client, for one of the fleet's switches.
func (f *Fleet) Client(d *fabric.Device, config ucentral.Config) *ucentral.Client {
	config.Handlers = map[string]ucentral.Handler{"fixedconfig": func(ctx context.Context, call *ucentral.Call) error {
		var params struct{ Fabric api.Relayed }
		var answer json.RawMessage
		if err := call.Params(&params); err != nil {
			return err
		}
		if err := f.Call(ctx, d, params.Fabric.Operation, params.Fabric.Order, &answer); err != nil {
			return err
		}
		return call.ReplyWith("fabric", answer)
	}}
	return ucentral.NewClient(config, &device{fleet: f, planned: d})
}

type device struct {
	fleet   *Fleet
	planned *fabric.Device
	uuid    atomic.Uint64
}

func (*device) Describe(context.Context) (string, map[string]any) {
	return "simulated", map[string]any{"compatible": "simulated"}
}

func (*device) State(context.Context) (any, error)       { return struct{}{}, nil }
func (*device) Health(context.Context) (int, any)        { return 100, struct{}{} }
func (*device) Intervals() (state, health time.Duration) { return 0, 0 }
func (d *device) UUID() uint64                           { return d.uuid.Load() }

func (d *device) Configure(ctx context.Context, uuid uint64, text []byte, _ ucentral.Origin, _ time.Time) ucentral.Status {
	if answer := d.fleet.Push(ctx, d.planned, text); !answer.Taken() {
		return ucentral.Status{Error: ucentral.Refused}
	}
	d.uuid.Store(uuid)
	return ucentral.Status{}
}
