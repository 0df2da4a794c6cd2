package remote

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/ucentral"
)

// relayed has the operations, beside those of a rollout, that the controller may ask for. None does more than a push could.
var relayed = []string{"survey", "sample", "plan", "retry", "show/document", "import", "placing", "place", "unplace", "next-hops"}

// relay passes an operation of ucentral-fabric on to the local API. It comes as fixedconfig,
// which the gateway forwards whole, never queues, and returns the answer to.
func (s Switch) relay(ctx context.Context, call *ucentral.Call) error {
	var params struct{ Fabric api.Relayed }
	if err := call.Params(&params); err != nil {
		return err
	}
	operation, order := params.Fabric.Operation, params.Fabric.Order
	step, ofRollout := strings.CutPrefix(operation, "rollout/")
	if !slices.Contains(relayed, operation) && (!ofRollout || strings.Trim(step, "abcdefghijklmnopqrstuvwxyz") != "") {
		return fmt.Errorf("this switch takes fixedconfig only from ucentral-fabric, and relays no operation %.40q", operation)
	}
	if err := s.permit("upgrade"); err != nil && operation == api.Install {
		return err
	}
	order.Who = "the controller"
	answer, err := api.Call[json.RawMessage](ctx, s.Host, operation, order)
	if err != nil {
		return err
	}
	return call.ReplyWith("fabric", answer)
}
