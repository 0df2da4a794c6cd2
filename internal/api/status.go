package api

import (
	"fmt"
	"time"

	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/planes"
	"ucentral-agent/internal/ucentral"
)

// The states of a section.
const (
	Confirmed   = "confirmed"
	Written     = "written"
	Pending     = "pending"
	Unsupported = "unsupported"
	Failed      = "failed"
)

// Section is how far one part of the document has taken effect.
type Section struct {
	Name   string `json:"name"`
	State  string `json:"state"`
	Reason string `json:"reason,omitempty"`
	// Unchecked says that the look at it has failed. The switch does not count as healthy then.
	Unchecked bool `json:"unchecked,omitempty"`
}

// Status is the state of the switch's configuration, as observed now.
type Status struct {
	Version    string         `json:"version"`
	Healthy    bool           `json:"healthy"`
	Controller *ucentral.Link `json:"controller,omitempty"`
	Revision   int            `json:"revision"`
	// UUID is the controller's last, which is reported to it even while another document runs.
	UUID uint64 `json:"uuid"`
	// Source is controller, local (the running document is not the controller's) or none.
	Source       string         `json:"source"`
	DocumentHash string         `json:"document-hash,omitempty"`
	LosslessHash string         `json:"lossless-hash,omitempty"`
	Activity     string         `json:"activity,omitempty"`
	ConfirmBy    time.Time      `json:"confirm-by,omitzero"`
	HoldUntil    time.Time      `json:"hold-until,omitzero"`
	Placements   []planes.Lease `json:"placements,omitempty"`
	// Problem says why the switch cannot be observed.
	Problem  string            `json:"problem,omitempty"`
	Sections []Section         `json:"sections"`
	Problems []jsondoc.Problem `json:"problems"`
	Alarms   []Alarm           `json:"alarms"`
	Drift    []Drift           `json:"drift"`
	LastPush *Outcome          `json:"last-push,omitempty"`
	// FabricAlarms counts the alarms about traffic and hardware, which diagnose explains. They do not bear on Healthy.
	FabricAlarms int `json:"fabric-alarms"`
}

// Severities of an alarm.
const (
	Critical = "critical"
	Warning  = "warning"
)

// Alarm is a condition that needs an operator.
type Alarm struct {
	Code     string    `json:"code"`
	Resource string    `json:"resource,omitempty"`
	Severity string    `json:"severity"`
	Text     string    `json:"text"`
	Since    time.Time `json:"since"`
}

// Drift is one hand edit of an owned field.
type Drift struct {
	Time  time.Time `json:"time"`
	Key   string    `json:"key"`
	Field string    `json:"field,omitempty"`
	// Old is the agent's value and New the editor's. Either is null where the field is absent.
	Old *string `json:"old"`
	New *string `json:"new"`
	// Change is changed, deleted or added; without a field, it is of the whole row.
	Change string `json:"change"`
}

func (d Drift) String() string {
	if d.Field == "" {
		return fmt.Sprintf("%s was %s", d.Key, d.Change)
	}
	show := func(value *string) string {
		if value == nil {
			return "nothing"
		}
		return fmt.Sprintf("%.80q", *value)
	}
	return fmt.Sprintf("%s %s: %s became %s", d.Key, d.Field, show(d.Old), show(d.New))
}
