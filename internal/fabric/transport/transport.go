// Package transport is how ucentral-fabric reaches the switches' agents: through the OpenWiFi gateway's REST API, or by the system's ssh.
package transport

import (
	"context"

	"golang.org/x/sync/errgroup"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
)

// Transport reaches the agents. It is safe for concurrent use.
type Transport interface {
	// Call runs an operation of an agent's local API, and decodes its answer unless that is nil.
	Call(ctx context.Context, s *fabric.Device, operation string, order api.Order, answer any) error
	// Push sends a document, and waits for the switch's verdict.
	Push(ctx context.Context, s *fabric.Device, document []byte) Answer
	// Follow tells whoever keeps a copy of a switch's document that the switch has gone back to a revision.
	Follow(ctx context.Context, s *fabric.Device, revision api.EarlierRevision) error
}

// Outcome is what became of one switch's document.
type Outcome string

// The outcomes of a push.
const (
	Applied    Outcome = "applied"
	Partial    Outcome = "partial" // applied without what the switch does not support
	Refused    Outcome = "refused"
	Failed     Outcome = "failed" // it did not reach the switch
	Unanswered Outcome = "unanswered"
)

// Answer is the verdict on a push.
type Answer struct {
	Outcome  Outcome  `json:"outcome"`
	Text     string   `json:"text,omitempty"`
	Rejected []string `json:"rejected,omitempty"`
}

// Taken reports whether the switch runs the document.
func (a Answer) Taken() bool { return a.Outcome == Applied || a.Outcome == Partial }

// oldAgent ends the error of a switch that does not know how to be asked.
const oldAgent = "; its ucentral-agent is older than ucentral-fabric, so upgrade that first"

// A command holds one of the gateway's 128 threads, and at times one of its database sessions. Of those it has 64 by default
// (src/framework/StorageClass.h), and it fails rather than wait for one. The rest are left to the switches and its other users.
const maxConnections = 32

// Each visits some switches side by side, as many at once as the gateway can serve. It returns when all visits have.
// A call that waited inside the HTTP client for a connection would use up its time there.
func Each(switches []*fabric.Device, visit func(i int, s *fabric.Device)) {
	var visits errgroup.Group
	visits.SetLimit(maxConnections)
	for i, s := range switches {
		visits.Go(func() error {
			visit(i, s)
			return nil
		})
	}
	_ = visits.Wait() // none returns an error
}
