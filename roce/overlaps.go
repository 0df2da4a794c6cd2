package roce

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"ucentral-agent/configdb"
)

// clearing sets aside the rows that overlap ours under another key, and re-creates the rest of what they said.
// To orchagent 3 and 3-4 are unrelated keys for one hardware object, and the last one processed wins.
type clearing struct {
	*translation
	aside, remade map[string]bool
	ruleOf        map[string]int // index in rules, by entry and content
}

func (t *translation) clearOverlaps(groups []*group) {
	c := clearing{translation: t, aside: map[string]bool{}, remade: map[string]bool{}, ruleOf: map[string]int{}}
	for _, g := range groups {
		runs := g.queues.runs()
		for _, port := range g.names {
			c.clearPriorityGroups(g.entry, port, runs)
			c.clearBufferQueues(g.entry, port, runs)
			c.clearQueues(g.entry, port)
			for _, b := range t.stock.portMaps[port] {
				c.setAside(g.entry, b)
				c.remake(g.entry, configdb.Key("PORT_QOS_MAP", port), without(b.fields, t.portMapFields(g.entry, port)...))
			}
		}
	}
}

// isOurs reports whether a row has the very key that our rule names.
func (b binding) isOurs(runs []string) bool { return !b.shared && slices.Contains(runs, b.index) }

func (c *clearing) clearPriorityGroups(e *entry, port string, runs []string) {
	for _, b := range c.stock.priorityGroups[port] {
		switch {
		case b.isOurs(runs):
		case c.stock.hasHeadroom(b.fields["profile"]) && !b.covers.has(0):
			c.setAside(e, b) // nothing is mapped to the rest of it, which would only hold headroom
		case b.shared || b.covers&e.queues != 0:
			c.setAside(e, b)
			c.remakeRuns(e, "BUFFER_PG", port, b.covers&^e.queues, b.fields)
		}
	}
}

func (c *clearing) clearBufferQueues(e *entry, port string, runs []string) {
	rows := c.stock.bufferQueues[port]
	lossless, lossy := c.stock.losslessEgress(port), profileAt(rows, 0)
	ours := e.queues
	if lossless == "" {
		ours, runs = 0, nil
	}
	for _, b := range rows {
		// A lossy queue on the lossless egress profile could fill the whole pool.
		demoted := b.covers&span(3, 4)&^ours != 0 && b.fields["profile"] == lossless && lossy != "" && lossy != lossless
		fields := b.fields
		if demoted {
			fields = configdb.Fields{"profile": lossy}
		}
		switch {
		case b.isOurs(runs):
		case b.shared || b.covers&ours != 0:
			c.setAside(e, b)
			c.remakeRuns(e, "BUFFER_QUEUE", port, b.covers&^ours, fields)
		case demoted:
			c.add(e, b.key, fields, "this queue is no longer lossless, so it takes the egress profile of queue 0")
		}
	}
}

func (c *clearing) clearQueues(e *entry, port string) {
	for _, b := range c.stock.queues[port] {
		if !b.shared && (b.covers&span(0, 7) == 0 || !strings.Contains(b.index, "-")) {
			continue
		}
		c.setAside(e, b)
		for _, queue := range b.covers.members() {
			fields := b.fields
			if e.queues.has(queue) {
				fields = without(fields, "scheduler", "wred_profile")
			} else if queue <= 7 {
				fields = without(fields, "scheduler")
			}
			c.remake(e, configdb.Key("QUEUE", port, itoa(int64(queue))), fields)
		}
	}
}

// setAside removes a row. Ports that shared it and are in no entry get rows of their own.
func (c *clearing) setAside(e *entry, b binding) {
	if c.aside[b.key] {
		return
	}
	c.aside[b.key] = true
	c.add(e, b.key, nil, "set aside: it overlaps the lossless ports' own rows, or holds headroom that they no longer use")
	for port := range strings.SplitSeq(configdb.Part(b.key, 1), ",") {
		if c.selected[port] == nil && c.facts.DB.Has(configdb.Key("PORT", port)) {
			c.remake(e, strings.TrimSuffix(configdb.Key(configdb.Table(b.key), port, b.index), "|"), b.fields)
		}
	}
}

func (c *clearing) remakeRuns(e *entry, table, port string, rest queueSet, fields configdb.Fields) {
	for _, run := range rest.runs() {
		c.remake(e, configdb.Key(table, port, run), fields)
	}
}

// remake leaves a row that already exists as it is.
func (c *clearing) remake(e *entry, key string, fields configdb.Fields) {
	if len(fields) > 0 && !c.remade[key] && !c.facts.DB.Has(key) {
		c.remade[key] = true
		c.add(e, key, fields, "carried over from a range or a row of several ports that was set aside")
	}
}

// add puts a key into the rule that wants the same of other rows. Nil fields set the row aside.
func (c *clearing) add(e *entry, key string, fields configdb.Fields, why string) {
	content := fmt.Sprintf("%s %s %q", e.at.Path(), why, fields)
	i, ok := c.ruleOf[content]
	if !ok {
		i, c.ruleOf[content] = len(c.rules), len(c.rules)
		c.rules = append(c.rules, configdb.Rule{Set: fields, Aside: fields == nil, Origin: configdb.From(e.place("lossless-queues"), why)})
	}
	c.rules[i].Keys = append(c.rules[i].Keys, key)
}

func without(fields configdb.Fields, names ...string) configdb.Fields {
	rest := maps.Clone(fields)
	for _, name := range names {
		delete(rest, name)
	}
	return rest
}
