package roce

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
)

// dscpSet is a set of DSCP values. It has the form of a set of queues.
type dscpSet = queueSet

const lastDSCP = 63

// classifier is the maps by which one port sorts and pauses traffic.
type classifier struct {
	classOf, queueOf, groupOf configdb.Fields
	// pausedQueue and pausingGroup are by PFC priority. Without a map, each has the priority's own number.
	pausedQueue, pausingGroup configdb.Fields
	priorities                []string
}

// mapsOf returns a port's row of PORT_QOS_MAP, which it may share with others.
func (s *stock) mapsOf(port string) configdb.Fields {
	row := s.db["PORT_QOS_MAP|"+port]
	if shared := s.portMaps[port]; row == nil && shared != nil {
		return shared[0].fields
	}
	return row
}

func (s *stock) classifierOf(port string) classifier {
	row := s.mapsOf(port)
	dscpMap := cmp.Or(row["dscp_to_tc_map"], s.db["PORT_QOS_MAP|global"]["dscp_to_tc_map"])
	return classifier{
		classOf:      s.referent("DSCP_TO_TC_MAP", dscpMap),
		queueOf:      s.referent("TC_TO_QUEUE_MAP", row["tc_to_queue_map"]),
		groupOf:      s.referent("TC_TO_PRIORITY_GROUP_MAP", row["tc_to_pg_map"]),
		pausedQueue:  s.referent("MAP_PFC_PRIORITY_TO_QUEUE", row["pfc_to_queue_map"]),
		pausingGroup: s.referent("PFC_PRIORITY_TO_PRIORITY_GROUP_MAP", row["pfc_to_pg_map"]),
		priorities:   strings.Split(row["pfc_enable"], ","),
	}
}

// referent returns the row that a field names. Configurations of 202012 and older write it as [TABLE|name].
func (s *stock) referent(table, name string) configdb.Fields {
	if key, bracketed := strings.CutPrefix(name, "["); bracketed {
		return s.db[strings.TrimSuffix(key, "]")]
	}
	return s.db[configdb.Key(table, name)]
}

// route is where a port puts the packets of one DSCP. What no map names is 0, as in SAI.
type route struct{ class, queue, group string }

func (c classifier) route(dscp int) route {
	class := cmp.Or(c.classOf[strconv.Itoa(dscp)], "0")
	return route{class, cmp.Or(c.queueOf[class], "0"), cmp.Or(c.groupOf[class], "0")}
}

// priorityOf returns the priority that a priority group pauses, or "" if PFC is off for it.
func (c classifier) priorityOf(group string) string {
	for _, priority := range c.priorities {
		if cmp.Or(c.pausingGroup[priority], priority) == group {
			return priority
		}
	}
	return ""
}

// pauses reports whether a pause for a priority stops a queue.
func (c classifier) pauses(priority, queue string) bool {
	return cmp.Or(c.pausedQueue[priority], priority) == queue
}

// losslessDSCPs returns the values for which a port sends and obeys pauses.
func (s *stock) losslessDSCPs(port string) dscpSet {
	row := s.mapsOf(port)
	names := [...]string{row["dscp_to_tc_map"], row["tc_to_queue_map"], row["tc_to_pg_map"], row["pfc_to_queue_map"], row["pfc_to_pg_map"], row["pfc_enable"]}
	set, known := s.losslessByMaps[names]
	if known {
		return set
	}
	c := s.classifierOf(port)
	for dscp := range lastDSCP + 1 {
		r := c.route(dscp)
		if priority := c.priorityOf(r.group); priority != "" && c.pauses(priority, r.queue) {
			set |= span(dscp, dscp)
		}
	}
	s.losslessByMaps[names] = set
	return set
}

// keepLossless leaves each DSCP that is lossless on one of an entry's ports so, unless dscp-map moves it. Servers may be using it.
func (t *translation) keepLossless(e *entry) {
	var seen dscpSet
	for _, port := range e.ports {
		fresh := t.stock.losslessDSCPs(port.Name) &^ e.mapped &^ seen
		seen |= fresh
		for _, dscp := range fresh.members() {
			class := int(number(t.stock.classifierOf(port.Name).route(dscp).class))
			switch {
			case class >= 0 && class <= lastQueue && e.queues.has(class):
				e.dscp[dscp] = class
			case !e.queues.has(e.dscp[dscp]):
				e.dscp[dscp] = e.queues.members()[0]
				e.place("lossless-queues").Warn("DSCP %d stays lossless, but on priority %d in place of %d; servers that use it must follow", dscp, e.dscp[dscp], class)
			}
		}
	}
}

// NoLongerLossless describes each DSCP that is lossless before a change and not after it, on ports that stay up.
func NoLongerLossless(before, after configdb.DB) []string {
	was, is := survey(before, 0), survey(after, 0)
	portsByLoss := map[dscpSet][]string{}
	for _, port := range configdb.NewPorts(after, nil).All {
		lost := was.losslessDSCPs(port.Name) &^ is.losslessDSCPs(port.Name)
		if lost != 0 && port.Up && before["PORT|"+port.Name]["admin_status"] == "up" {
			portsByLoss[lost] = append(portsByLoss[lost], port.Name)
		}
	}
	var texts []string
	for _, lost := range slices.Sorted(maps.Keys(portsByLoss)) {
		texts = append(texts, fmt.Sprintf("DSCP %s stops being lossless on %s", strings.Join(lost.runs(), ", "), configdb.Brief(portsByLoss[lost])))
	}
	return texts
}
