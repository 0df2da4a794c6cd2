// Package alarms tells the operator and the controller what goes wrong with the configuration and with the agent itself.
// Alarms about traffic and hardware are the monitor's. It touches nothing on the switch.
package alarms

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/explain"
)

// Kind is one cause of alarm. Its code is stable.
type Kind struct{ Code, severity string }

// The kinds.
var (
	State     = Kind{"state-damaged", api.Critical}
	Blocked   = Kind{"config-blocked", api.Critical}
	Fight     = Kind{"config-fight", api.Critical}
	Stuck     = Kind{"undo-stuck", api.Critical}
	Unwritten = Kind{"state-unwritten", api.Critical}
	Key       = Kind{"key-exposed", api.Critical}
	Expired   = Kind{"certificate-expired", api.Critical}
	Serial    = Kind{"serial-mismatch", api.Critical}
	Daemon    = Kind{"routing-daemon-down", api.Critical}

	Drift         = Kind{"config-drift", api.Warning}
	Shut          = Kind{"shut-by-hand", api.Warning}
	Disk          = Kind{"disk-low", api.Warning}
	Unsaved       = Kind{"save-failed", api.Warning}
	Restart       = Kind{"bgp-restart-owed", api.Warning}
	RolledBack    = Kind{"push-rolled-back", api.Warning}
	Drained       = Kind{"drained", api.Warning}
	Quarantined   = Kind{"quarantined", api.Warning}
	Weights       = Kind{"weights-not-installed", api.Warning}
	Reports       = Kind{"weights-lack-reports", api.Warning}
	Recalculation = Kind{"new-calculation", api.Warning}
	Expiry        = Kind{"certificate-expiring", api.Warning}
	Unusable      = Kind{"certificate-unusable", api.Warning}
	Metrics       = Kind{"metrics-unavailable", api.Warning}
	INT           = Kind{"int-unavailable", api.Warning}
	INTBlocked    = Kind{"int-blocked", api.Warning}
	GNMI          = Kind{"gnmi-unavailable", api.Warning}
)

// Kinds returns those above.
func Kinds() []Kind {
	return []Kind{
		State, Blocked, Fight, Stuck, Unwritten, Key, Expired, Serial, Daemon,
		Drift, Shut, Disk, Unsaved, Restart, RolledBack, Drained, Quarantined, Weights, Reports,
		Recalculation, Expiry, Unusable, Metrics, INT, INTBlocked, GNMI,
	}
}

// shared returns the alarm in the form that telemetry's alarms have too.
func shared(a api.Alarm) explain.Alarm {
	return explain.Alarm{
		ID:   fmt.Sprintf("%s:%s:%d", a.Code, a.Resource, a.Since.UnixMilli()),
		Code: explain.Code(a.Code), Severity: explain.Severity(a.Severity), Resource: a.Resource, Summary: a.Text, Raised: a.Since,
	}
}

// maxCleared is how many of the alarms that have ended are remembered.
const maxCleared = 32

// Set is the conditions that hold now. Each is announced once when it starts and once when it ends.
type Set struct {
	Log *Log

	mu      sync.Mutex
	active  map[Kind]map[string]api.Alarm
	cleared []explain.Alarm
}

// Set raises a switch-wide alarm with cause as its text, or clears it if cause is nil.
func (s *Set) Set(kind Kind, cause error) {
	texts := map[string]string{}
	if cause != nil {
		texts[""] = cause.Error()
	}
	s.Replace(kind, texts)
}

// Replace makes the given resources the only ones with an alarm of this kind.
func (s *Set) Replace(kind Kind, texts map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	earlier, current := s.active[kind], map[string]api.Alarm{}
	for resource, text := range texts {
		alarm, known := earlier[resource]
		alarm.Text = text
		if !known {
			alarm = api.Alarm{Code: kind.Code, Resource: resource, Severity: kind.severity, Text: text, Since: time.Now()}
			s.Log.announce(shared(alarm))
		}
		current[resource] = alarm
	}
	for resource, alarm := range earlier {
		if _, holds := current[resource]; !holds {
			ended := shared(alarm)
			ended.Cleared = time.Now()
			s.cleared = append(s.cleared[max(len(s.cleared)+1-maxCleared, 0):], ended)
			s.Log.announce(ended)
		}
	}
	if s.active == nil {
		s.active = map[Kind]map[string]api.Alarm{}
	}
	s.active[kind] = current
}

// List returns the alarms that stand, the worst first.
func (s *Set) List() []api.Alarm {
	s.mu.Lock()
	defer s.mu.Unlock()
	list := []api.Alarm{}
	for _, byResource := range s.active {
		list = slices.AppendSeq(list, maps.Values(byResource))
	}
	slices.SortFunc(list, func(a, b api.Alarm) int {
		return cmp.Or(strings.Compare(a.Severity, b.Severity), strings.Compare(a.Code, b.Code), strings.Compare(a.Resource, b.Resource))
	})
	return list
}

// Unsilenced is List without the alarms that are silenced.
func (s *Set) Unsilenced(silences explain.Silences) []api.Alarm {
	return slices.DeleteFunc(s.List(), func(alarm api.Alarm) bool { return silences.Of(shared(alarm)) != nil })
}

// Shared returns the standing and the cleared alarms, to be joined with telemetry's.
func (s *Set) Shared() explain.Alarms {
	var all explain.Alarms
	for _, alarm := range s.List() {
		all.Active = append(all.Active, shared(alarm))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	all.Cleared = slices.Clone(s.cleared)
	return all
}
