package ucentral

import (
	"context"
	"sync"
	"testing"
	"time"
)

// A controller sends its next command as soon as it has an answer.
func TestAConclusionIsSentOnceTheHandlerHasLetGo(t *testing.T) {
	r := newRig(t)
	var turn sync.Mutex
	r.config.Handlers = map[string]Handler{"transfer": func(_ context.Context, call *Call) error {
		turn.Lock()
		defer turn.Unlock()
		call.Conclude("moved")
		time.Sleep(50 * time.Millisecond)
		return nil
	}}
	reply := r.connect().command("transfer", nil)
	isFree := turn.TryLock()
	if reply.Status.Text != "moved" || !isFree {
		t.Errorf("the answer is %+v, and the handler has let go: %v", reply.Status, isFree)
	}
}
