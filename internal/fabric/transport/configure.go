package transport

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"ucentral-agent/internal/fabric"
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

// command is the gateway's record of one.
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
	// Fabric is the answer to an operation of the local API.
	Fabric struct {
		Compressed []byte `json:"compress_64"`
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

// Push implements Transport. It judges by the switch's answer: the gateway says 200 to a refusal and to silence too.
func (g *Gateway) Push(ctx context.Context, s *fabric.Device, document []byte) Answer {
	var sent command
	posted := false
	err := g.whileBusy(ctx, func() error {
		err := g.checkConnected(ctx, s.Serial())
		posted = err == nil
		if err != nil {
			return err
		}
		body, _ := json.Marshal(map[string]any{"serialNumber": s.Serial(), "UUID": time.Now().Unix(), "configuration": string(document), "when": 0})
		return g.call(ctx, http.MethodPost, "/device/"+s.Serial()+"/configure", body, &sent)
	})
	denied, isDenial := errors.AsType[denial](err)
	switch {
	case err == nil:
		return g.judge(ctx, sent)
	case posted && (!isDenial || denied.status >= http.StatusInternalServerError):
		return Answer{Outcome: Unanswered, Text: err.Error() + "; the document may still be applied"}
	}
	return Answer{Outcome: Failed, Text: err.Error()}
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

func (g *Gateway) judge(ctx context.Context, sent command) Answer {
	if sent.Status == "pending" && sent.Executed != nil && *sent.Executed == 0 {
		outcome, text := g.cancel(ctx, sent)
		return Answer{Outcome: outcome, Text: text}
	}
	status := sent.Results.Status
	if sent.Status != "completed" || status.Error == nil {
		text := fmt.Sprintf("the gateway calls the command %.40q and has no answer from the switch; the document may still be applied", sent.Status)
		return Answer{Outcome: Unanswered, Text: text}
	}
	answer := Answer{Outcome: map[int]Outcome{0: Applied, 1: Partial, 2: Refused}[*status.Error], Text: status.Text}
	for _, rejection := range status.Rejected {
		answer.Rejected = append(answer.Rejected, rejection.Reason)
	}
	if answer.Outcome == "" {
		answer.Outcome = Unanswered
		answer.Text = fmt.Sprintf("the switch gave the unknown error %d, and the gateway has stored the document: %s", *status.Error, status.Text)
	}
	return answer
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
