package paths

import (
	"errors"
	"fmt"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/weights"
)

// judgeReports returns an error that names the lanes whose INT reports arrive, and are of no use to the loop.
func (m *Manager) judgeReports(now time.Time, readings []weights.Reading) error {
	if m.INT == nil {
		return nil
	}
	tuning := m.intent.Paths.Tuning
	loads := m.INT.Loads(tuning.Stale)
	var frozen, sparse []string
	for _, r := range readings {
		end, known := m.ends[r.Lane]
		if !known || r.Exempt {
			continue
		}
		var latest weights.Reading
		readINT(&latest, loads[end], false, now)
		tooSparse := m.sparse.Observe(now, r.Lane, tuning.Queued(latest), r.HasQueue)
		if loads[end].Frozen {
			frozen = append(frozen, r.String())
		} else if tooSparse {
			sparse = append(sparse, r.String())
		}
	}
	var problems []error
	if len(frozen) > 0 {
		problems = append(problems, fmt.Errorf("the INT reports about traffic %s repeat one sequence number, so they count as stale: check their sender",
			configdb.Brief(frozen)))
	}
	if len(sparse) > 0 {
		problems = append(problems, fmt.Errorf("INT reports show a queue for traffic %s, but too seldom to adapt its weight: have each port reported at least every %s",
			configdb.Brief(sparse), freshQueue))
	}
	return errors.Join(problems...)
}
