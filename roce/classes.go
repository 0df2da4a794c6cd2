package roce

import (
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
)

// ClassesOf returns by port what the two ends of a link must agree on, whoever wrote the rows.
// lossless has the DSCPs of each priority with PFC, as bits. marking has those of the priorities whose queue marks ECN.
func ClassesOf(db configdb.DB) (lossless map[string]map[int]uint64, marking map[string][]int) {
	s, lossless, marking := survey(db, 0), map[string]map[int]uint64{}, map[string][]int{}
	queues := markingQueues(s)
	for _, port := range configdb.NewPorts(db, nil).All {
		c, dscps := s.classifierOf(port.Name), map[int]uint64{}
		for _, text := range c.priorities {
			if priority, err := strconv.Atoi(text); err == nil {
				dscps[priority] = 0
			}
		}
		for _, dscp := range s.losslessDSCPs(port.Name).members() {
			r := c.route(dscp)
			priority := int(number(c.priorityOf(r.group)))
			dscps[priority] |= 1 << dscp
			if queues[port.Name].has(int(number(r.queue))) && !slices.Contains(marking[port.Name], priority) {
				marking[port.Name] = append(marking[port.Name], priority)
			}
		}
		slices.Sort(marking[port.Name])
		lossless[port.Name] = dscps
	}
	return lossless, marking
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
