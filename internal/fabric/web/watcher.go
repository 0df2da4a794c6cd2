package web

import (
	"context"
	"sync"
	"time"

	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/diagnosis"
)

// lookTimeout ends a look that hangs, so that the next one can begin.
const lookTimeout = 5 * time.Minute

// view is one look at the fabric. It does not change once it is made.
type view struct {
	plan            *fabric.Plan
	picture         *diagnosis.Picture
	overview        *overview
	asked, answered time.Time
}

// watcher shares one look among all the pages. It has no timer, so with no page open nothing is asked.
type watcher struct {
	Options
	ctx context.Context

	mu   sync.Mutex
	last *view
	// looking is closed when the look that is under way ends. It is nil between looks.
	looking chan struct{}
}

// fresh returns a view that was asked for within the interval, and waits for one if need be.
func (w *watcher) fresh(ctx context.Context) (*view, error) {
	if looking := w.lookIfDue(); looking != nil {
		select {
		case <-looking:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return w.latest(), nil
}

func (w *watcher) lookIfDue() <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.looking == nil && (w.last == nil || time.Since(w.last.asked) >= w.Interval) {
		w.looking = make(chan struct{})
		go w.look()
	}
	return w.looking
}

func (w *watcher) look() {
	ctx, cancel := context.WithTimeout(w.ctx, lookTimeout)
	defer cancel()
	v := &view{plan: w.Plan, asked: time.Now()}
	picture, err := w.Look(ctx)
	v.picture, v.answered = picture, time.Now()
	if err != nil { // the picture before it must not pass for the present
		v.picture = &diagnosis.Picture{Time: v.answered}
	}
	v.overview = v.summarise(err)

	w.mu.Lock()
	defer w.mu.Unlock()
	close(w.looking)
	w.last, w.looking = v, nil
}

// latest returns the last view. Before the first, every switch is unseen.
func (w *watcher) latest() *view {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.last == nil {
		return &view{plan: w.Plan, picture: &diagnosis.Picture{}}
	}
	return w.last
}
