package rollout

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

const (
	// busyPatience outlasts the 120 s for which the gateway waits on another push.
	busyPatience = 130 * time.Second
	firstRetry   = 100 * time.Millisecond
	longestRetry = 5 * time.Second
	// cancelPatience bounds the cancelling of a queued document, which goes on after an interrupt.
	cancelPatience = 15 * time.Second
)

var errOffline = errors.New("not connected to the gateway; nothing was sent")

// command is the gateway's record of a push.
type command struct {
	UUID     string
	Status   string
	Executed *int64
	Results  deviceResult
}

// deviceResult is the switch's own answer, inside the gateway's.
type deviceResult struct {
	Status struct {
		Error    *int
		Text     string
		Rejected []struct{ Reason string }
	}
}

// UnmarshalJSON takes both the string that the OpenAPI file declares and the object that the gateway sends.
func (r *deviceResult) UnmarshalJSON(text []byte) error {
	var embedded string
	if json.Unmarshal(text, &embedded) == nil {
		text = []byte(cmp.Or(embedded, "{}"))
	}
	type plain deviceResult
	return json.Unmarshal(text, (*plain)(r))
}

// configure sends a document, and judges by the switch's answer: the gateway says 200 to a refusal and to silence too.
func (g *Gateway) configure(ctx context.Context, serial string, document []byte) (outcome Outcome, text string, rejected []string) {
	deadline := time.Now().Add(g.busyPatience)
	for pause := firstRetry; ; pause = min(2*pause, longestRetry) {
		err := g.checkConnected(ctx, serial)
		if err != nil {
			return Failed, err.Error(), nil
		}
		body, _ := json.Marshal(map[string]any{"serialNumber": serial, "UUID": time.Now().Unix(), "configuration": string(document), "when": 0})
		var sent command
		err = g.call(ctx, http.MethodPost, "/device/"+serial+"/configure", body, &sent)
		denied, isDenial := errors.AsType[denial](err)
		switch {
		case err == nil:
			return g.judge(ctx, sent)
		case !isDenial || denied.status >= http.StatusInternalServerError:
			return Unanswered, err.Error() + "; the document may still be applied", nil
		case denied.number != deviceBusy:
			return Failed, err.Error(), nil
		case time.Now().After(deadline):
			return Failed, fmt.Sprintf("still busy with another command after %s: %v", g.busyPatience, err), nil
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return Failed, "interrupted while the switch was busy; nothing was sent", nil
		}
	}
}

// checkConnected comes first, since the gateway would queue the document and deliver it hours later with nobody watching.
func (g *Gateway) checkConnected(ctx context.Context, serial string) error {
	var status struct{ Connected bool }
	err := g.call(ctx, http.MethodGet, "/device/"+serial+"/status", nil, &status)
	if err == nil && !status.Connected {
		return errOffline
	}
	return err
}

func (g *Gateway) judge(ctx context.Context, sent command) (outcome Outcome, text string, rejected []string) {
	if sent.Status == "pending" && sent.Executed != nil && *sent.Executed == 0 {
		outcome, text = g.cancel(ctx, sent)
		return outcome, text, nil
	}
	answer := sent.Results.Status
	if sent.Status != "completed" || answer.Error == nil {
		return Unanswered, fmt.Sprintf("the gateway calls the command %.40q and has no answer from the switch; the document may still be applied", sent.Status), nil
	}
	for _, rejection := range answer.Rejected {
		rejected = append(rejected, rejection.Reason)
	}
	outcome, known := map[int]Outcome{0: Applied, 1: Partial, 2: Refused}[*answer.Error]
	if !known {
		return Unanswered, fmt.Sprintf("the switch gave the unknown error %d, and the gateway has stored the document: %s", *answer.Error, answer.Text), rejected
	}
	return outcome, answer.Text, rejected
}

// cancel takes back a document that the gateway has queued, because the switch left after the check.
func (g *Gateway) cancel(ctx context.Context, queued command) (Outcome, string) {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), cancelPatience)
	defer stop()
	err := g.call(ctx, http.MethodDelete, "/command/"+url.PathEscape(queued.UUID), nil, nil)
	if err != nil {
		return Unanswered, "the switch left the gateway, which has queued the document and may deliver it for 4 hours; cancelling failed: " + err.Error()
	}
	return Failed, "the switch left the gateway, and the queued command was cancelled; the gateway lists the document as pending until the next push"
}
