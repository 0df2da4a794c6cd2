package roce

import (
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
)

// PortClasses is what the two ends of a link must agree on.
type PortClasses struct {
	// Lossless has, for each priority with PFC, the DSCPs that it pauses and is paused for. Bit n stands for DSCP n.
	Lossless map[int]uint64 `json:"lossless,omitempty"`
	// Marking has those of the priorities whose queue marks ECN.
	Marking []int `json:"ecn,omitempty"`
}

// ClassesOf returns each port's, whoever wrote the rows.
func ClassesOf(db configdb.DB) map[string]PortClasses {
	s, byPort := survey(db, 0), map[string]PortClasses{}
	marking := markingQueues(s)
	for _, port := range configdb.NewPorts(db, nil).All {
		c, classes := s.classifierOf(port.Name), PortClasses{Lossless: map[int]uint64{}}
		for _, text := range c.priorities {
			if priority, err := strconv.Atoi(text); err == nil {
				classes.Lossless[priority] = 0
			}
		}
		for _, dscp := range s.losslessDSCPs(port.Name).members() {
			r := c.route(dscp)
			priority := int(number(c.priorityOf(r.group)))
			classes.Lossless[priority] |= 1 << dscp
			if marking[port.Name].has(int(number(r.queue))) && !slices.Contains(classes.Marking, priority) {
				classes.Marking = append(classes.Marking, priority)
			}
		}
		slices.Sort(classes.Marking)
		byPort[port.Name] = classes
	}
	return byPort
}

func markingQueues(s *stock) map[string]queueSet {
	byPort := map[string]queueSet{}
	for _, key := range s.db.Keys("QUEUE") {
		mode := s.referent("WRED_PROFILE", s.db[key]["wred_profile"])["ecn"]
		if mode == "" || mode == "ecn_none" {
			continue
		}
		for port := range strings.SplitSeq(configdb.Part(key, 1), ",") {
			byPort[port] |= span(configdb.IndexRange(key))
		}
	}
	return byPort
}
