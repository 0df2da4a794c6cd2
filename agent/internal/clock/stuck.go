package clock

import (
	"maps"
	"time"

	"ucentral-agent/configdb"
)

const (
	// stuckAfter is several of ptp4l's own attempts to clear a fault.
	stuckAfter = 10 * time.Second
	// recovered is how long a part must work before it can earn another restart.
	recovered = 30 * time.Second
	// socket stands among the ports for the management socket.
	socket = "its management socket"
)

// stuck finds what only a restart of ptp4l mends. A burst of link events, as in `config reload`, overflows
// its netlink sockets: it then holds ports faulty for good, and linuxptp 3 also spins.
type stuck struct {
	brokenSince map[string]time.Time
	// tried has the parts that have had their restart, and when each was last seen broken.
	tried map[string]time.Time
}

// observe returns the parts for which a restart is due, in a few words, or "".
func (s *stuck) observe(broken []string, now time.Time) string {
	since := map[string]time.Time{}
	var due []string
	for _, part := range broken {
		since[part] = s.brokenSince[part]
		if since[part].IsZero() {
			since[part] = now
		}
		if _, tried := s.tried[part]; tried {
			s.tried[part] = now
		} else if now.Sub(since[part]) >= stuckAfter {
			due = append(due, part)
		}
	}
	s.brokenSince = since
	maps.DeleteFunc(s.tried, func(_ string, last time.Time) bool { return now.Sub(last) >= recovered })
	return configdb.Brief(due)
}

// Restarted notes a restart for Verdict.Stuck. What it does not mend gets no second one, which would only disturb the other ports.
func (w *Watch) Restarted(now time.Time) {
	if w.stuck.tried == nil {
		w.stuck.tried = map[string]time.Time{}
	}
	for part := range w.stuck.brokenSince {
		w.stuck.tried[part] = now
	}
}
