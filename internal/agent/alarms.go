package agent

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"ucentral-agent/internal/telemetry/explain"
)

// Severities of an alarm.
const (
	Critical = "critical"
	Warning  = "warning"
)

// alarmKind is one cause of alarm. Its code is stable.
type alarmKind struct{ code, severity string }

var (
	alarmState      = alarmKind{"state-damaged", Critical}
	alarmBlocked    = alarmKind{"config-blocked", Critical}
	alarmFight      = alarmKind{"config-fight", Critical}
	alarmDrift      = alarmKind{"config-drift", Warning}
	alarmShut       = alarmKind{"shut-by-hand", Warning}
	alarmRestart    = alarmKind{"bgp-restart-owed", Warning}
	alarmRolledBack = alarmKind{"push-rolled-back", Warning}
	alarmMetrics    = alarmKind{"metrics-unavailable", Warning}
	alarmINT        = alarmKind{"int-unavailable", Warning}
	alarmGNMI       = alarmKind{"gnmi-unavailable", Warning}
)

// Alarm is a condition that needs an operator.
type Alarm struct {
	Code     string    `json:"code"`
	Resource string    `json:"resource,omitempty"`
	Severity string    `json:"severity"`
	Text     string    `json:"text"`
	Since    time.Time `json:"since"`
}

// shared returns the alarm in the form that telemetry's alarms have too.
func (a Alarm) shared() explain.Alarm {
	return explain.Alarm{
		ID:   fmt.Sprintf("%s:%s:%d", a.Code, a.Resource, a.Since.UnixMilli()),
		Code: explain.Code(a.Code), Severity: explain.Severity(a.Severity), Resource: a.Resource, Summary: a.Text, Raised: a.Since,
	}
}

// maxCleared is how many of the alarms that have ended are remembered.
const maxCleared = 32

// alarms is the writer's conditions that hold now. Each is announced once when it starts and once when it ends.
type alarms struct {
	announce func(explain.Alarm)

	mu      sync.Mutex
	active  map[alarmKind]map[string]Alarm
	cleared []explain.Alarm
}

// set raises a switch-wide alarm with cause as its text, or clears it if cause is nil.
func (s *alarms) set(kind alarmKind, cause error) {
	texts := map[string]string{}
	if cause != nil {
		texts[""] = cause.Error()
	}
	s.replace(kind, texts)
}

// replace makes the given resources the only ones with an alarm of this kind.
func (s *alarms) replace(kind alarmKind, texts map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	earlier, current := s.active[kind], map[string]Alarm{}
	for resource, text := range texts {
		alarm, known := earlier[resource]
		if alarm.Text = text; !known {
			alarm = Alarm{kind.code, resource, kind.severity, text, time.Now()}
			s.announce(alarm.shared())
		}
		current[resource] = alarm
	}
	for resource, alarm := range earlier {
		if _, holds := current[resource]; !holds {
			ended := alarm.shared()
			ended.Cleared = time.Now()
			s.cleared = append(s.cleared[max(len(s.cleared)+1-maxCleared, 0):], ended)
			s.announce(ended)
		}
	}
	if s.active == nil {
		s.active = map[alarmKind]map[string]Alarm{}
	}
	s.active[kind] = current
}

func (s *alarms) list() []Alarm {
	s.mu.Lock()
	defer s.mu.Unlock()
	list := []Alarm{}
	for _, byResource := range s.active {
		list = slices.AppendSeq(list, maps.Values(byResource))
	}
	slices.SortFunc(list, func(a, b Alarm) int {
		return cmp.Or(strings.Compare(a.Severity, b.Severity), strings.Compare(a.Code, b.Code), strings.Compare(a.Resource, b.Resource))
	})
	return list
}

// shared returns the standing and the cleared alarms, to be joined with telemetry's.
func (s *alarms) shared() explain.Alarms {
	var all explain.Alarms
	for _, alarm := range s.list() {
		all.Active = append(all.Active, alarm.shared())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	all.Cleared = slices.Clone(s.cleared)
	return all
}

// announceAlarm logs and sends one of the writer's alarms. The monitor logs its own.
func (a *Agent) announceAlarm(alarm explain.Alarm) {
	if alarm.Cleared.IsZero() {
		a.log.Warn("alarm raised", "code", alarm.Code, "text", alarm.Summary)
	} else {
		a.log.Info("alarm cleared", "code", alarm.Code, "resource", alarm.Resource)
	}
	a.sendAlarm(alarm)
}

// sendAlarm sends a raising or a clearing in the form of TIP's switch client.
func (a *Agent) sendAlarm(alarm explain.Alarm) {
	severity, at := alarm.Severity, alarm.Raised
	if !alarm.Cleared.IsZero() {
		severity, at = "cleared", alarm.Cleared
	}
	if a.link != nil {
		a.link.Alarm(map[string]any{
			"id": alarm.ID, "type_id": alarm.Code, "resource": alarm.Resource, "text": alarm.Summary, "severity": severity, "time_created": at.Unix(),
		})
	}
}
