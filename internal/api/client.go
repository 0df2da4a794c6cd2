// Package api is the daemon's local API: what can be asked, the answers, and the client.
// The answers' JSON is what the commands print with --json.
package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"syscall"
	"time"

	"ucentral-agent/internal/planes"
	"ucentral-agent/internal/sonic"
)

// The daemon's place in the switch's file system.
const (
	RunDir     = "run/ucentral"
	SocketPath = RunDir + "/agent.sock"
)

// ReaderGroup is the group of SONiC's administrators, who may ask the daemon.
const ReaderGroup = "admin"

// Order is a request to the local API; each operation reads the fields that it needs.
type Order struct {
	// Who is filled in by the server, from the caller's credentials and the name that sudo passed on.
	Who      string        `json:"who,omitempty"`
	Document string        `json:"document,omitempty"`
	Duration time.Duration `json:"duration,omitempty"`
	Retry    bool          `json:"retry,omitempty"`
	// AcceptRouteLoss lets a push stand although it loses sessions or routes.
	AcceptRouteLoss bool     `json:"accept-route-loss,omitempty"`
	Back            int      `json:"back,omitempty"`
	Key             string   `json:"key,omitempty"`
	Ports           []string `json:"ports,omitempty"`
	// Number is that of a revision.
	Number int `json:"number,omitempty"`
	// Rows and Polls are how many ports top shows, and how much of their past.
	Rows  int `json:"rows,omitempty"`
	Polls int `json:"polls,omitempty"`
	// After is the number of the last message that the caller has seen.
	After uint64 `json:"after,omitempty"`
	Level string `json:"level,omitempty"`
	// QuietRate is the packets a second below which a drained port counts as empty.
	QuietRate int `json:"quiet-rate,omitempty"`
	// Reason is why a silence is set.
	Reason string `json:"reason,omitempty"`
	// Rollout is the mark of one of ucentral-fabric's.
	Rollout string `json:"rollout,omitempty"`
	// URI and Signature are an image's address and digest. CheckOnly asks whether it would be tried.
	URI       string `json:"uri,omitempty"`
	Signature string `json:"signature,omitempty"`
	CheckOnly bool   `json:"check-only,omitempty"`
	// Job is placed for Duration. Placements has its part on this leaf, and those of other jobs that make room for it.
	Job        string            `json:"job,omitempty"`
	Placements planes.Placements `json:"placements,omitempty"`
}

// Install is the operation that installs an image and reboots.
const Install = "rollout/install"

// Relayed is a request to the local API that comes through the controller.
type Relayed struct {
	Operation string `json:"operation"`
	Order     Order  `json:"order"`
}

// Done is the answer to an operation with nothing to show but its effect.
type Done struct {
	Text string `json:"text"`
}

// Call runs one operation of the local API on the daemon of a switch.
func Call[T any](ctx context.Context, host sonic.Host, operation string, order Order) (T, error) {
	var result T
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(order); err != nil {
		return result, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://agent/v1/"+operation, &body)
	if err != nil {
		return result, err
	}
	socket := host.Path(SocketPath)
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return (&net.Dialer{}).DialContext(ctx, "unix", socket)
	}}
	response, err := transport.RoundTrip(request)
	switch {
	case errors.Is(err, os.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		return result, fmt.Errorf("the agent is not running: nothing listens at %s", socket)
	case errors.Is(err, os.ErrPermission):
		return result, fmt.Errorf("only root and the %s group may ask the agent", ReaderGroup)
	case err != nil:
		return result, fmt.Errorf("the agent did not answer: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body)
		return result, errors.New(string(bytes.TrimSpace(text)))
	}
	err = json.NewDecoder(response.Body).Decode(&result)
	return result, err
}
