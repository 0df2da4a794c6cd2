package store

import (
	"maps"
	"slices"
	"time"

	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/planes"
)

// Intent is a document, the rows that it wants, and what those rows held before.
// The zero Intent wants and owns nothing.
type Intent struct {
	Document    string               `json:"document"`
	Translation document.Translation `json:"translation"`
	Inputs      Inputs               `json:"inputs"`
	Owned       configdb.Ownership   `json:"owned"`
}

// Inputs is what an intent was translated from. It is translated again only when they change,
// so a newer agent leaves the rows as they are.
type Inputs struct {
	Agent string `json:"agent"`
	Image string `json:"image"`
	// Ports is a hash of the ports and their speeds.
	Ports string `json:"ports"`
	// Modes is a hash of what the ports negotiate, and of whether there is a management VRF. Earlier versions kept none.
	Modes string `json:"modes,omitempty"`
	// Lanes tells a port from the one of the same name that a breakout makes.
	Lanes      map[string]string `json:"lanes"`
	Cages      []int             `json:"cages"`
	ARSCapable bool              `json:"ars-capable"`
	Learned    configdb.Learned  `json:"learned"`
	// FEC is the mode that each port without a fec field was in before the agent, where the switch reported it.
	FEC map[string]string `json:"fec,omitempty"`
	// Capabilities is the ASIC's row of them.
	Capabilities configdb.Fields `json:"capabilities,omitempty"`
	FRR          [3]int          `json:"frr,omitzero"`
	Drain        bgp.Drain       `json:"drain,omitzero"`
	// Placed has the hosts that jobs have moved to other planes.
	Placed planes.Assignment `json:"placed,omitempty"`
	Timing configdb.Timing   `json:"timing,omitzero"`
	// Passwords has what FRR's groups and neighbours had before the agent.
	Passwords map[string]string `json:"passwords,omitempty"`
	// Defaults is the edition of the defaults that the document was pushed under. The first release's is 0.
	Defaults int `json:"defaults,omitempty"`
}

// CurrentDefaults is the edition that a push gets.
const CurrentDefaults = 2

// EarlyMarking reports whether the intent's document was pushed before edition 2 raised the ECN thresholds.
func (i *Intent) EarlyMarking() bool { return i.Document != "" && i.Inputs.Defaults < 2 }

// Former returns nil unless the intent's document was pushed under the first release's defaults.
func (i *Intent) Former() *configdb.Former {
	if i.Document == "" || i.Inputs.Defaults > 0 {
		return nil
	}
	former := &configdb.Former{BroughtUp: map[string]bool{}}
	for _, rule := range i.Translation.Rules {
		for _, key := range rule.Keys {
			// A state that the document gives itself has no formula.
			if configdb.Table(key) == "PORT" && rule.Set["admin_status"] == "up" && rule.Origin.Formula != "" {
				former.BroughtUp[configdb.Part(key, 1)] = true
			}
		}
	}
	return former
}

// Remade reports whether a breakout by hand has made a port anew since the intent was translated.
func (i *Intent) Remade(live configdb.DB, port string) bool {
	return live["PORT|"+port]["lanes"] != i.Inputs.Lanes[port] && !i.Translation.Replaces(port)
}

// State is the committed configuration.
type State struct {
	Revision int    `json:"revision"`
	Intent   Intent `json:"intent"`
	// ControllerUUID and ControllerHash are of the last document that the controller pushed.
	ControllerUUID uint64 `json:"controller-uuid"`
	ControllerHash string `json:"controller-hash"`
	// Unconfirmed is set from `apply --confirm` until `confirm`.
	Unconfirmed *Unconfirmed `json:"unconfirmed,omitempty"`
	// Kept is the hand edits that the change to this state leaves in place, and that undoing it must leave too.
	Kept []configdb.Edit `json:"kept,omitempty"`
	// Down is the ports that were down before that change, and so were not shut during it.
	Down []string `json:"down,omitempty"`
}

// Unconfirmed is what to go back to, and when.
type Unconfirmed struct {
	Deadline time.Time `json:"deadline"`
	Previous Intent    `json:"previous"`
}

// Notes is what the agent remembers apart from the configuration.
type Notes struct {
	HoldUntil  time.Time    `json:"hold-until,omitzero"`
	RolledBack []RolledBack `json:"rolled-back,omitempty"`
	BGP        BGPUnit      `json:"bgp"`
	// Shut is the rows that are shut down by hand.
	Shut []string `json:"shut,omitempty"`
	// Drain is the operator's. Quarantined has the ports that the agent has drained, and since when.
	Drain       bgp.Drain            `json:"drain,omitzero"`
	Quarantined map[string]time.Time `json:"quarantined,omitempty"`
	// DrainedFor is the rollout that has drained the whole switch, and is to end that.
	DrainedFor string `json:"drained-for,omitempty"`
	// OwedPasswords has what some groups are to get back in FRR, which did not answer when the document's left. "" is none.
	OwedPasswords map[string]string `json:"passwords,omitempty"`
	// Silences may have run out. Those go when the list next changes.
	Silences explain.Silences `json:"silences,omitempty"`
	// Placements may have run out too.
	Placements planes.Placements `json:"placements,omitempty"`
}

// Held reports whether hand edits are to stay for now.
func (n *Notes) Held() bool { return time.Now().Before(n.HoldUntil) }

// QuarantinedUnder returns the quarantines that a document allows.
func (n *Notes) QuarantinedUnder(asked bgp.Paths) map[string]time.Time {
	held := maps.Clone(n.Quarantined)
	maps.DeleteFunc(held, func(port string, _ time.Time) bool {
		return asked.Quarantine == nil || !slices.Contains(asked.Quarantine.Ports, port)
	})
	return held
}

// WantedDrain returns the operator's drain together with the quarantines.
func (n *Notes) WantedDrain(asked bgp.Paths) bgp.Drain {
	ports := slices.AppendSeq(slices.Clone(n.Drain.Ports), maps.Keys(n.QuarantinedUnder(asked)))
	slices.Sort(ports)
	return bgp.Drain{Switch: n.Drain.Switch, Ports: slices.Compact(ports)}
}

// WantedPlaces returns the hosts that a lease has moved to another plane than a document gives them.
func (n *Notes) WantedPlaces(asked bgp.Paths) planes.Assignment {
	return n.Placements.At(time.Now()).Under(asked.Pins)
}

// RolledBack is a document that failed its probation, and is refused until it is retried.
type RolledBack struct {
	Hash  string    `json:"hash"`
	Time  time.Time `json:"time"`
	Cause string    `json:"cause"`
	// Unjudged is set while the document is on probation, and stays if the agent does not live to see the end.
	Unjudged bool `json:"unjudged,omitempty"`
	// Doubtful is set after a first failure that a slow switch could have caused too. The document gets another try.
	Doubtful bool `json:"doubtful,omitempty"`
}

// BGPUnit is what is known of the bgp container, which reads its mode only when it starts.
type BGPUnit struct {
	Mode string `json:"mode,omitempty"`
	// Started is systemd's time of the start that Mode belongs to.
	Started time.Time `json:"started,omitzero"`
	// Starts are the latest starts, which systemd limits.
	Starts []time.Time `json:"starts,omitempty"`
	// Owed says that the agent has begun to change the mode, and bgp has not started since.
	Owed bool `json:"owed,omitempty"`
	// Urgent says that it is the way back which owes that start.
	Urgent bool `json:"urgent,omitempty"`
	// Unseen has the modes that CONFIG_DB has held since systemd last answered, oldest first. A start may have read any of them.
	Unseen []PastMode `json:"unseen,omitempty"`
}

// PastMode is the mode that a start of bgp has read, if it came no later than Until.
type PastMode struct {
	Mode  string    `json:"mode"`
	Until time.Time `json:"until"`
}
