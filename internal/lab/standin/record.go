package standin

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
)

// Kinds of fault.
const (
	FaultCrash      = "crash"       // orchagent would have exited
	FaultHang       = "hang"        // orchagent would have looped for ever
	FaultRoleChange = "role-change" // a port took a second role
	FaultUnmodelled = "unmodelled"  // the image has no model for the row
	FaultUnparsed   = "unparsed"    // part of an ARS profile would have been lost
	FaultIgnored    = "ignored"     // orchagent would have gone on with other values than it shows
	FaultLab        = "lab"         // the lab itself failed to drive Linux or FRR
)

const maxRecords = 256

// Fault is something that would have broken a real switch.
type Fault struct {
	Kind   string `json:"kind"`
	Key    string `json:"key"`
	Reason string `json:"reason"`
}

func (f Fault) String() string { return fmt.Sprintf("%s: %q: %s", f.Kind, f.Key, f.Reason) }

// Record is what outlives a restart of swss: the faults, the log, and the values that the ASIC refuses.
type Record struct {
	log *slog.Logger

	mu      sync.Mutex
	faults  []Fault  // the first ones
	notices []string // the latest ones
	refused map[[2]string]bool
}

// NewRecord returns an empty record.
func NewRecord(log *slog.Logger) *Record { return &Record{log: log, refused: map[[2]string]bool{}} }

// Fault records something that would have broken a real switch.
func (r *Record) Fault(kind, key, format string, args ...any) {
	fault := Fault{Kind: kind, Key: key, Reason: fmt.Sprintf(format, args...)}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.faults) < maxRecords && !slices.Contains(r.faults, fault) {
		r.faults = append(r.faults, fault)
		r.log.Error("fault", "kind", kind, "key", key, "reason", fault.Reason)
	}
}

// Notice records what SONiC would only have sent to syslog.
func (r *Record) Notice(key, format string, args ...any) {
	text := fmt.Sprintf("%q: %s", key, fmt.Sprintf(format, args...))
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.notices, text) {
		r.notices = append(r.notices[max(0, len(r.notices)-maxRecords+1):], text)
		r.log.Warn(text)
	}
}

// Faults returns the first faults since the stand-in started, each once.
func (r *Record) Faults() []Fault {
	r.mu.Lock()
	defer r.mu.Unlock()
	return append([]Fault{}, r.faults...)
}

// Notices returns the latest rows and values that were dropped without harm to the daemons.
func (r *Record) Notices() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return append([]string{}, r.notices...)
}

// Refuse keeps one value of a SAI attribute from reaching ASIC_DB from now on.
func (r *Record) Refuse(attribute, value string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refused[[2]string{attribute, value}] = true
}

// AcceptAll undoes every Refuse. What was refused is not tried again.
func (r *Record) AcceptAll() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.refused)
}

func (r *Record) refuses(attribute, value string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.refused[[2]string{attribute, value}]
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
