package diagnosis

import (
	"cmp"
	"slices"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
)

// The states of a switch.
const (
	StateHealthy   = "healthy"
	StateUnhealthy = "unhealthy"
	StateUnseen    = "unseen"
)

// SwitchStatus is one switch's row of the fabric's status.
type SwitchStatus struct {
	Switch string `json:"switch"`
	Role   string `json:"role"`
	State  string `json:"state"`
	// Why says why it is unseen.
	Why string `json:"why,omitempty"`
	// Vitals is nil if the switch has not given them.
	*api.Vitals
}

// Status returns a row for every switch, the worst first. Nothing is worse than not knowing.
func Status(plan *fabric.Plan, picture *Picture) []SwitchStatus {
	const perfect = 100
	rows := make([]SwitchStatus, 0, len(plan.Switches))
	for _, d := range plan.Switches {
		row := SwitchStatus{Switch: d.Name, Role: d.Role, State: StateHealthy, Why: picture.WhyUnseen(d)}
		if vitals, given := picture.Vitals[d]; given {
			row.Vitals = &vitals
		} else if row.Why == "" {
			row.Why = "it gave no health score"
		}
		switch {
		case row.Why != "":
			row.State = StateUnseen
		case row.Health < perfect || row.Established < row.Sessions || len(row.Alarms) > 0:
			row.State = StateUnhealthy
		}
		rows = append(rows, row)
	}
	worstFirst := []string{StateUnseen, StateUnhealthy, StateHealthy}
	slices.SortStableFunc(rows, func(a, b SwitchStatus) int {
		if a.State != b.State || a.State == StateUnseen {
			return slices.Index(worstFirst, a.State) - slices.Index(worstFirst, b.State)
		}
		return cmp.Or(a.Health-b.Health, (b.Sessions-b.Established)-(a.Sessions-a.Established))
	})
	return rows
}
