package telemetry

// PTP is the switch's clock, as ptp4l reports it.
type PTP struct {
	Role    string `json:"role"`
	Profile string `json:"profile"`
	Domain  int    `json:"domain"`
	// Problem says why ptp4l cannot be read. All that comes from it is then absent.
	Problem string `json:"problem,omitempty"`
	// Timestamping is hardware or software.
	Timestamping string `json:"timestamping,omitempty"`
	Identity     string `json:"clock-identity,omitempty"`
	// Grandmaster is absent while a clock that should follow one does not.
	Grandmaster      string `json:"grandmaster,omitempty"`
	GrandmasterClass Gauge  `json:"grandmaster-class,omitzero"`
	// Changes counts the changes of grandmaster that this run of the agent has seen.
	Changes uint64 `json:"grandmaster-changes"`
	Steps   Gauge  `json:"steps-removed,omitzero"`
	// Locked says that a hardware clock is being steered to the grandmaster's time.
	Locked bool `json:"locked"`
	// HeardNothing says that no PTP frame has reached the CPU since the clock started.
	HeardNothing bool `json:"heard-nothing,omitempty"`
	// Offset is from the neighbour that the clock follows.
	Offset      Gauge     `json:"offset-ns,omitzero"`
	OffsetLimit Gauge     `json:"offset-limit-ns,omitzero"`
	PathDelay   Gauge     `json:"path-delay-ns,omitzero"`
	Ports       []PTPPort `json:"ports"`
}

// PTPPort is one port of the clock. Its state has IEEE 1588's name, such as MASTER.
type PTPPort struct {
	Name  string `json:"name"`
	State string `json:"state"`
}
