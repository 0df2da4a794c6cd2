// Package explain says why the fabric is slow: it records snapshots, finds suspects in them and raises alarms.
package explain

import (
	"fmt"
	"strings"
	"time"

	"ucentral-agent/telemetry"
)

// Code names a kind of finding. Operators script against these.
type Code string

// The codes.
const (
	PFCStorm        Code = "pfc-storm"
	LosslessDrops   Code = "lossless-drops"
	LossyTraffic    Code = "roce-in-lossy-queue"
	PortDiscards    Code = "port-discards"
	PausesIgnored   Code = "pauses-ignored"
	OversizeFrames  Code = "oversize-frames"
	UndersizeFrames Code = "undersize-frames"
	PFCBeforeECN    Code = "pfc-before-ecn"
	CNPsMissing     Code = "cnps-missing"
	Incast          Code = "incast"
	Backpressure    Code = "backpressure"
	Microbursts     Code = "microbursts"
	UnevenUplinks   Code = "uneven-uplinks"
	OpticDegrading  Code = "optic-degrading"
	LinkFlapping    Code = "link-flapping"
	LinkErrors      Code = "link-errors"
	LinkDown        Code = "link-down"
	BGPDown         Code = "bgp-down"
	FanFailed       Code = "fan-failed"
	PSUFailed       Code = "psu-failed"
	Overheating     Code = "overheating"
	ServiceDown     Code = "service-down"
	HostOverloaded  Code = "host-overloaded"
	RedisDown       Code = "redis-unreachable"
	CountersStale   Code = "counters-stale"
	ConfigChange    Code = "config-change"
)

// Codes returns those above.
func Codes() []Code {
	return []Code{
		PFCStorm, LosslessDrops, LossyTraffic, PortDiscards, PausesIgnored, OversizeFrames, UndersizeFrames, PFCBeforeECN, CNPsMissing,
		Incast, Backpressure, Microbursts, UnevenUplinks, OpticDegrading, LinkFlapping, LinkErrors, LinkDown, BGPDown,
		FanFailed, PSUFailed, Overheating, ServiceDown, HostOverloaded, RedisDown, CountersStale, ConfigChange,
	}
}

// suspicion orders codes by how well they explain a slow fabric, and causes before their effects.
func (c Code) suspicion() int {
	switch c {
	case PFCStorm:
		return 100
	case LosslessDrops:
		return 90
	case LossyTraffic:
		return 88
	case OpticDegrading:
		return 85
	case LinkFlapping:
		return 80
	case OversizeFrames:
		return 77
	case LinkErrors:
		return 75
	case PausesIgnored:
		return 74
	case PortDiscards:
		return 73
	case CNPsMissing:
		return 72
	case PFCBeforeECN:
		return 70
	case Incast:
		return 65
	case LinkDown, RedisDown:
		return 60
	case ServiceDown:
		return 55
	case BGPDown:
		return 50
	case FanFailed, PSUFailed:
		return 45
	case Backpressure, UnevenUplinks, Microbursts:
		return 20
	case ConfigChange:
		return 0
	}
	return 40
}

// Severity says how urgent a finding is. A notice raises no alarm.
type Severity string

// The severities.
const (
	Notice   Severity = "notice"
	Warning  Severity = "warning"
	Critical Severity = "critical"
)

// The roles of a switch in a PFC storm.
const (
	RoleSource = "source"
	RoleVictim = "victim"
)

// Finding is one suspect.
type Finding struct {
	Code     Code     `json:"code"`
	Severity Severity `json:"severity"`
	Resource string   `json:"resource"` // a port, a part or a service
	Summary  string   `json:"summary"`
	Evidence []string `json:"evidence,omitempty"`
	NextStep string   `json:"next-step,omitempty"`

	Ports      []string       `json:"ports,omitempty"` // all that take part, the most telling first
	Priority   *int           `json:"priority,omitempty"`
	Neighbor   string         `json:"neighbor,omitempty"`
	Role       string         `json:"role,omitempty"`
	SuggestECN *telemetry.ECN `json:"suggested-ecn,omitempty"`
	CausedBy   Code           `json:"caused-by,omitempty"`

	Active   bool      `json:"active"`
	Since    time.Time `json:"since"`
	LastSeen time.Time `json:"last-seen"`
}

// Alarm is one cause, however many findings show it. It is announced once raised and once cleared.
type Alarm struct {
	ID       string    `json:"id"` // the same in both announcements
	Code     Code      `json:"code"`
	Severity Severity  `json:"severity"`
	Resource string    `json:"resource"`
	Summary  string    `json:"summary"`
	Raised   time.Time `json:"raised"`
	Cleared  time.Time `json:"cleared,omitzero"`
	// Silenced is why a standing alarm is not sent.
	Silenced *Silence `json:"silenced,omitempty"`

	// parts are the findings that share it now. It may have none.
	parts []part
}

// observation is a rule's verdict on one snapshot.
type observation struct {
	Finding
	subject string        // with the code, identifies the episode; the resource unless set
	cause   string        // episodes of one cause share an alarm; the episode itself unless set
	delay   time.Duration // how long it must last to count
	basis   basis
}

// maxListed keeps a sentence readable when hundreds of ports take part.
const maxListed = 8

func listed(names []string) string {
	if len(names) > maxListed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListed], ", "), len(names)-maxListed)
	}
	return strings.Join(names, ", ")
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }
