package server

import (
	"fmt"
	"io"
	"net/http"

	"golang.org/x/sync/semaphore"

	"ucentral-agent/internal/jsondoc"
)

const (
	// maxCallers is for each operation, so that those who wait behind a push keep out neither the watchdog nor a rollback.
	maxCallers = 64
	// maxConnections is more than all operations' callers together.
	maxConnections = 4096
	// maxOrder leaves room for a document in which every byte needs an escape.
	maxOrder = 2*jsondoc.MaxBytes + smallOrder
	// maxHeldBytes is for all orders together that are larger than smallOrder.
	maxHeldBytes = 16 << 20
	smallOrder   = 4096
)

// limitCallers refuses a caller too many at once.
func limitCallers(name string, next http.HandlerFunc) http.HandlerFunc {
	callers := semaphore.NewWeighted(maxCallers)
	return func(w http.ResponseWriter, r *http.Request) {
		if !callers.TryAcquire(1) {
			refuse(w, r, http.StatusServiceUnavailable, "the agent is busy: the limit of %d callers of %s is reached; try again later", maxCallers, name)
			return
		}
		defer callers.Release(1)
		next(w, r)
	}
}

// limitBytes refuses an order that there is no room for, before it is in memory.
func limitBytes(next http.Handler) http.HandlerFunc {
	held := semaphore.NewWeighted(maxHeldBytes)
	return func(w http.ResponseWriter, r *http.Request) {
		size := r.ContentLength
		if size < 0 { // the caller does not say
			size = maxOrder
		}
		if size > maxOrder {
			refuse(w, r, http.StatusRequestEntityTooLarge, "the request is larger than the limit of %d bytes", maxOrder)
			return
		}
		if size <= smallOrder {
			size = 0
		}
		if !held.TryAcquire(size) {
			refuse(w, r, http.StatusServiceUnavailable, "the agent is busy: waiting documents would pass the limit of %d MiB; try again later", maxHeldBytes>>20)
			return
		}
		defer held.Release(size)
		next.ServeHTTP(w, r)
	}
}

// refuse lets the caller finish writing, or it would see a broken pipe in place of the reason.
func refuse(w http.ResponseWriter, r *http.Request, status int, format string, args ...any) {
	_, _ = io.Copy(io.Discard, r.Body) // the server's read timeout bounds this
	http.Error(w, fmt.Sprintf(format, args...), status)
}
