package diagnosis

import "time"

// Code names a kind of cause. Operators script against these.
type Code string

// The codes.
const (
	Storm        Code = "pfc-storm"
	SlowReceiver Code = "slow-receiver"
	Incast       Code = "incast"
	Deadlock     Code = "pfc-deadlock"
	Imbalance    Code = "ecmp-imbalance"
	ECNOnly      Code = "ecn-congestion"
	LossyRoCE    Code = "roce-in-lossy-queue"
	LinkDown     Code = "link-down"
	LinkErrors   Code = "link-errors"
	SilentLoss   Code = "silent-loss"
	UnseenSwitch Code = "unseen-switch"
	// LosslessDrops is for drops that no other cause explains.
	LosslessDrops Code = "lossless-drops"
)

// Report is the answer to why the fabric is slow.
type Report struct {
	Time time.Time `json:"time"`
	// Causes has the likeliest first.
	Causes []Cause  `json:"causes"`
	Unseen []Unseen `json:"unseen"`
	// Gaps are the switches that were seen, but not with all of their planned ports.
	Gaps []Unseen `json:"gaps,omitempty"`
}

// Healthy reports whether everything was seen, and nothing shows a cause.
func (r Report) Healthy() bool { return len(r.Causes) == 0 && len(r.Unseen) == 0 && len(r.Gaps) == 0 }

// Place is a switch's port, under the plan's name for it, and the device that it is cabled to.
type Place struct {
	Switch   string `json:"switch"`
	Port     string `json:"port"`
	Peer     string `json:"peer"`
	PeerPort string `json:"peer-port"`
}

// Cause is one root of trouble. Its place is where the fabric meets it: for a NIC, the leaf's port.
type Cause struct {
	Code Code `json:"code"`
	Place
	Summary  string   `json:"summary"`
	Evidence []string `json:"evidence"`
	// Victims are the ports that are paused because of it, the nearest first.
	Victims []Place `json:"victims"`
	// Next is the command to run next.
	Next string `json:"next"`
}

// Unseen is a switch that gave no fresh data.
type Unseen struct {
	Switch string `json:"switch"`
	Why    string `json:"why"`
}
