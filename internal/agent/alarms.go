package agent

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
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
)

// Alarm is a condition that needs an operator.
type Alarm struct {
	Code     string    `json:"code"`
	Resource string    `json:"resource,omitempty"`
	Severity string    `json:"severity"`
	Text     string    `json:"text"`
	Since    time.Time `json:"since"`
}

// alarms is the conditions that hold now. Each is announced once when it starts and once when it ends.
type alarms struct {
	announce func(alarm Alarm, raised bool)

	mu     sync.Mutex
	active map[alarmKind]map[string]Alarm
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
			s.announce(alarm, true)
		}
		current[resource] = alarm
	}
	for resource, alarm := range earlier {
		if _, holds := current[resource]; !holds {
			s.announce(alarm, false)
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

// announceAlarm logs an alarm and sends it in the form of TIP's switch client.
func (a *Agent) announceAlarm(alarm Alarm, raised bool) {
	if raised {
		a.log.Warn("alarm raised", "code", alarm.Code, "text", alarm.Text)
	} else {
		a.log.Info("alarm cleared", "code", alarm.Code, "resource", alarm.Resource)
		alarm.Severity = "cleared"
	}
	if a.link != nil {
		a.link.Alarm(map[string]any{
			"id": strings.TrimSuffix(alarm.Code+"/"+alarm.Resource, "/"), "type_id": alarm.Code, "resource": alarm.Resource,
			"text": alarm.Text, "severity": alarm.Severity, "time_created": time.Now().Unix(),
		})
	}
}
