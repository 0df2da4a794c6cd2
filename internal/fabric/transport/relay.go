package transport

import (
	"bytes"
	"compress/zlib"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/tree"
	"ucentral-agent/internal/redact"
)

// Call implements Transport. It uses fixedconfig, which the gateway forwards whole, never queues, and returns the answer to.
func (g *Gateway) Call(ctx context.Context, s *fabric.Device, operation string, order api.Order, answer any) error {
	body, _ := json.Marshal(map[string]any{"serialNumber": s.Serial(), "serial": s.Serial(), "when": 0, "fabric": api.Relayed{Operation: operation, Order: order}})
	var sent command
	err := g.whileBusy(ctx, func() error { return g.call(ctx, http.MethodPost, "/device/"+s.Serial()+"/fixedconfig", body, &sent) })
	denied, _ := errors.AsType[denial](err)
	switch {
	case denied.number == deviceNotConnected:
		return errors.New("not connected to the gateway")
	case strings.Contains(denied.bySwitch, `does not support the command "fixedconfig"`):
		return errors.New("the switch takes no fixedconfig" + oldAgent)
	case denied.bySwitch != "":
		return errors.New(denied.bySwitch)
	case err != nil:
		return err
	case sent.Status != "completed":
		return fmt.Errorf("the switch did not answer, and the gateway calls the command %.40q", sent.Status)
	case answer == nil:
		return nil
	}
	stream, err := zlib.NewReader(bytes.NewReader(sent.Results.Fabric.Compressed))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(stream, maxAnswerBytes)).Decode(answer)
	}
	if err != nil {
		return fmt.Errorf("the switch's answer cannot be read: %w", err)
	}
	return nil
}

// Follow implements Transport. The gateway stores only what is pushed, so this pushes what the switch runs already.
func (g *Gateway) Follow(ctx context.Context, s *fabric.Device, revision api.EarlierRevision) error {
	running, _ := tree.Parse(revision.Document) // a switch that is released runs none
	if running != nil && document.Hash(revision.Document) != revision.Hash {
		var record struct{ Configuration json.RawMessage }
		if err := g.call(ctx, http.MethodGet, "/device/"+s.Serial(), nil, &record); err != nil {
			return err
		}
		stored, _ := tree.Parse(record.Configuration) // without one, the hash says so
		running, _ = withSecrets(running, stored).(tree.Object)
		if document.Hash(tree.Compact(running)) != revision.Hash {
			return errors.New("the earlier document has a secret that the gateway no longer holds")
		}
	}
	if answer := g.Push(ctx, s, tree.Compact(running.Set(1, "uuid"))); !answer.Taken() {
		return errors.New(answer.Text)
	}
	return nil
}

// withSecrets puts back what a switch has taken out of its document, from the same places in another.
func withSecrets(shown, other any) any {
	switch shown := shown.(type) {
	case tree.Object:
		from, _ := other.(tree.Object)
		whole := make(tree.Object, len(shown))
		for i, m := range shown {
			whole[i] = tree.Member{Key: m.Key, Value: withSecrets(m.Value, from.Get(m.Key))}
		}
		return whole
	case []any:
		from, _ := other.([]any)
		whole := append([]any{}, shown...)
		for i := range min(len(shown), len(from)) {
			whole[i] = withSecrets(shown[i], from[i])
		}
		return whole
	case string:
		if strings.Contains(shown, redact.Mark) {
			return other
		}
	}
	return shown
}

// Serials lists the switches that the gateway has a record of.
func (g *Gateway) Serials(ctx context.Context) (serials []string, err error) {
	const pageSize = 500
	for {
		var page struct{ SerialNumbers []string }
		err := g.call(ctx, http.MethodGet, fmt.Sprintf("/devices?platform=switch&serialOnly=true&offset=%d&limit=%d", len(serials), pageSize), nil, &page)
		serials = append(serials, page.SerialNumbers...)
		if err != nil || len(page.SerialNumbers) < pageSize || len(serials) > fabric.MaxSwitches {
			return serials, err
		}
	}
}
