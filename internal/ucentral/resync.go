package ucentral

import (
	"context"
	"crypto/sha256"
	"sync"
	"time"
)

// A resync is the gateway's answer to a connect or state with another uuid than its record's: a plain configure
// with the stored document (src/AP_WS_LookForUpgrade.cpp). A push that the gateway has not yet committed is kept
// beside that document as pending, and the reply to a resync decides its fate: 2 drops it, and any other code
// stores it under the resync's uuid (src/CommandManager.cpp). A switch that applied such a resync would run the
// old document while the gateway shows the new one, with equal uuids.
const (
	// unchecked is the uuid that the gateway compares with nothing.
	unchecked = 0
	// lowestUUID draws the stored document.
	lowestUUID = 1
	// aheadStep is what the gateway adds to the uuid of a switch that is ahead of its record.
	aheadStep = 2
	// pendingFor is how long a push with no reply stays pending, and keeps all others out: 120 s, less a margin.
	pendingFor = 115 * time.Second
)

// Origin is why the controller sent a document.
type Origin int

// The origins of a document.
const (
	// Pushed is a compressed configure, which the gateway sends only while its sender waits for the answer.
	Pushed Origin = iota
	// Stored is a plain configure: a resync, or a push that was queued.
	Stored
	// Requested is a resync that the client drew, in order to learn what the gateway stores.
	Requested
)

// treatment is what to do with a configure.
type treatment int

const (
	apply treatment = iota
	// commitPending has the gateway store the push whose reply it lacks.
	commitPending
	// dropPending has the gateway forget a push that failed.
	dropPending
	// repeatVerdict is for a resync that crossed a push: both replies decide on that push, so they must agree.
	repeatVerdict
)

// resyncs decides which uuid is reported, and which documents are out of date.
type resyncs struct {
	settleAfter time.Duration

	mu sync.Mutex
	// unanswered counts the documents that wait or are being applied.
	unanswered int
	// answeredUUID is the device's uuid from before those documents.
	answeredUUID uint64
	// replacedUUID is the device's uuid from before the latest push.
	replacedUUID uint64
	// dropUntil is when the gateway adopts a failed push whose refusal it may lack.
	dropUntil time.Time
	link      *linkResyncs
}

// linkResyncs is the part of resyncs that ends with a connection.
type linkResyncs struct {
	reported uint64
	// documents counts the unanswered ones that came on this connection, and pushes those of them that are Pushed.
	documents, pushes int
	pushRefused       bool
	// dropping is set once lowestUUID has been reported in place of the device's.
	dropping bool
	skipped  skippedResync
	// wanted asks for the states that draw a resync.
	wanted chan struct{}
}

// skippedResync is the first resync of a uuid that was answered without being applied.
type skippedResync struct {
	uuid   uint64
	digest [sha256.Size]byte
	time   time.Time
}

func (r *resyncs) connected() *linkResyncs {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.link = &linkResyncs{wanted: make(chan struct{}, 1)}
	r.link.dropping = time.Now().Before(r.dropUntil)
	return r.link
}

// report returns the uuid for a connect or a state.
func (r *resyncs) report(link *linkResyncs, running func() uint64) uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.unanswered > link.documents:
		// The outcome is open, and a restarted gateway would drop the push on seeing the old uuid.
		return unchecked
	case r.unanswered > 0:
		link.reported = r.answeredUUID
	case link.dropping && time.Now().Before(r.dropUntil):
		link.reported = lowestUUID
	default:
		link.reported = running()
	}
	return link.reported
}

// arrive notes a configure, and decides on it.
func (r *resyncs) arrive(link *linkResyncs, cmd *command, running func() uint64) (Origin, treatment) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.unanswered == 0 {
		r.answeredUUID = running()
	}
	r.unanswered++
	link.documents++
	switch {
	case cmd.wasCompressed:
		r.replacedUUID = r.answeredUUID
		link.pushes++
		link.skipped = skippedResync{}
		link.dropping = false
		r.dropUntil = time.Time{}
		return Pushed, apply
	case link.pushes > 0:
		return Stored, repeatVerdict
	case link.dropping && link.reported == lowestUUID && time.Now().Before(r.dropUntil):
		return Stored, dropPending
	case link.dropping && link.reported == lowestUUID:
		return Requested, apply
	case !r.mayPredate(*cmd.uuid, link.reported):
		return Stored, apply
	}
	digest := sha256.Sum256(cmd.document)
	if link.skipped.uuid != *cmd.uuid {
		link.skipped = skippedResync{*cmd.uuid, digest, time.Now()}
		wake(link.wanted)
		return Stored, commitPending
	}
	// A state that was under way before the gateway had the reply draws the same document once more.
	if digest == link.skipped.digest && time.Since(link.skipped.time) < r.settleAfter {
		return Stored, commitPending
	}
	return Requested, apply
}

// mayPredate reports whether a resync is numbered as by a gateway that has not committed the reported push.
func (r *resyncs) mayPredate(uuid, reported uint64) bool {
	if reported <= lowestUUID {
		return false
	}
	// Renumbering runs ahead of the gateway's clock, so a push can have a lower uuid than the document that it replaces.
	return uuid == reported+aheadStep || (uuid == r.replacedUUID && uuid > reported)
}

// verdict returns the answer to a resync that is not applied.
func (r *resyncs) verdict(p push) Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p.treatment == dropPending || (p.treatment == repeatVerdict && p.from.resyncs.pushRefused) {
		return Status{Error: Refused, Text: "not applied: the switch did not take the last push, and the controller is to drop it"}
	}
	return Status{Error: Applied, Text: "not applied: this resync may predate the last push; the switch asks for the stored document again"}
}

// answer notes the reply to a configure. The caller holds the writing lock, so that no state overtakes the reply.
func (r *resyncs) answer(p push, status Status) {
	r.mu.Lock()
	defer r.mu.Unlock()
	link := p.from.resyncs
	r.unanswered--
	link.documents--
	if p.treatment == dropPending {
		r.dropUntil = time.Time{}
	}
	if p.origin == Pushed {
		link.pushes--
		link.pushRefused = status.Error == Refused
		if link.pushRefused {
			r.dropUntil = p.arrived.Add(pendingFor)
		}
	}
	if link != r.link { // the reply is lost
		r.link.dropping = time.Now().Before(r.dropUntil)
		wake(r.link.wanted)
	}
}

// heard notes a sign of life. One that follows a refusal on the same connection shows that the refusal arrived.
func (r *resyncs) heard(link *linkResyncs) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if link.pushRefused && link == r.link {
		r.dropUntil = time.Time{}
	}
}

func (r *resyncs) idle() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.unanswered == 0
}

// inStep reports whether the gateway has no resync left to send, as far as the client can tell.
func (r *resyncs) inStep(link *linkResyncs, running uint64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return link.skipped.uuid == 0 || link.skipped.uuid == running
}

// Withdraw has the gateway drop a push that arrived before this start, and that the device has undone.
func (c *Client) Withdraw(arrived time.Time) {
	r := &c.resyncs
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dropUntil = arrived.Add(pendingFor)
	if r.link != nil {
		r.link.dropping = true
		wake(r.link.wanted)
	}
}

// drawResyncs sends states ahead of their time, so that the gateway and the switch soon agree.
func (s *session) drawResyncs(ctx context.Context) {
	c := s.client
	var soon, settled <-chan time.Time
	for {
		select {
		case <-s.resyncs.wanted:
			soon = time.After(c.config.SettleAfter / 10)
			settled = time.After(c.config.SettleAfter)
			continue
		case <-soon:
		case <-settled: // the gateway may really store the document that was skipped
			if c.resyncs.inStep(s.resyncs, c.uuid()) {
				continue
			}
		case <-ctx.Done():
			return
		}
		// The gateway passes over the first state after a resync.
		s.sendState(ctx, "")
		s.sendState(ctx, "")
	}
}
