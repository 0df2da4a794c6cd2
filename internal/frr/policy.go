package frr

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/internal/weights"
)

// CONFIG_DB declares the first and the last clause of a port's route maps. Those between are vtysh's alone.
const (
	DrainClause = 1
	LastClause  = 1000
)

const (
	mapPrefix  = "UC_PORT_"
	fromPrefix = "UC_FROM_"
	// weighed matches the routes to which the neighbour has given a bandwidth.
	weighed   = "UC_WEIGHED"
	bmpTarget = "bmp targets ucentral"
	// batch is the steps of one vtysh, which keeps its command line far below the kernel's limit.
	batch = 500
)

// InMap names the route map for what a port's neighbour announces.
func InMap(port string) string { return mapPrefix + port + "_IN" }

// OutMap names the route map for what is announced to a port's neighbour.
func OutMap(port string) string { return mapPrefix + port + "_OUT" }

// ownMap admits only names that are safe on a command line, and gives the port and the direction.
var ownMap = regexp.MustCompile(`^` + mapPrefix + `([\w./-]+)_(IN|OUT)$`)

type clauseID struct {
	name     string
	sequence int
}

func (id clauseID) String() string {
	return fmt.Sprintf("route-map %s permit %d", id.name, id.sequence)
}

// clause holds the lines that concern weights, as FRR prints them.
type clause struct{ match, set string }

// Running is the part of bgpd's configuration that the agent sets through vtysh.
type Running struct {
	// router opens the default instance, and is "" until frrcfgd has made it.
	router  string
	clauses map[clauseID]clause
	// lists has the line that makes each list, with the line that removes it.
	lists    map[string]string
	stations []string
}

// Running reads bgpd's configuration.
func (c Client) Running(ctx context.Context) (Running, error) {
	output, err := c.run(ctx, "show running-config bgpd")
	return parseRunning(string(output)), err
}

func parseRunning(text string) Running {
	r := Running{clauses: map[clauseID]clause{}, lists: map[string]string{}}
	var open clauseID
	inTarget := false
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		line = strings.Join(words, " ")
		starts := func(prefix string) bool { return strings.HasPrefix(line, prefix) }
		switch held := r.clauses[open]; {
		case starts("route-map ") && len(words) == 4:
			open = clauseID{}
			if sequence, err := strconv.Atoi(words[3]); err == nil && words[2] == "permit" && ownMap.MatchString(words[1]) {
				open = clauseID{words[1], sequence}
				r.clauses[open] = clause{}
			}
		case open.name != "" && starts("match "):
			r.clauses[open] = clause{line, held.set}
		case open.name != "" && starts("set extcommunity bandwidth "):
			r.clauses[open] = clause{held.match, line}
		case starts("router bgp ") && len(words) == 3:
			r.router = line
		case starts("bmp targets "):
			inTarget = line == bmpTarget
		case inTarget && starts("bmp connect ") && len(words) >= 5:
			r.stations = append(r.stations, line)
		case starts("bgp as-path access-list " + fromPrefix):
			r.lists[line] = "no bgp as-path access-list " + words[3]
		case starts("bgp extcommunity-list expanded " + weighed + " "):
			r.lists[line] = "no bgp extcommunity-list expanded " + weighed
		}
	}
	return r
}

// wanted returns the clauses and lists for a plan, but only for the maps that frrcfgd has made.
func (r Running) wanted(plan weights.Plan) (clauses map[clauseID]clause, lists map[string]bool) {
	clauses, lists = map[clauseID]clause{}, map[string]bool{}
	const set = "set extcommunity bandwidth "
	for port, policy := range plan {
		if out := OutMap(port); r.declares(out) {
			clauses[clauseID{out, LastClause}] = clause{set: set + strconv.Itoa(policy.Advertised)}
			for i, as := range slices.Sorted(maps.Keys(policy.Behind)) {
				name := fmt.Sprint(fromPrefix, as)
				lists[fmt.Sprintf("bgp as-path access-list %s seq 5 permit ^%d_", name, as)] = true
				clauses[clauseID{out, DrainClause + 1 + i}] = clause{"match as-path " + name, set + strconv.Itoa(policy.Behind[as])}
			}
		}
		if in := InMap(port); r.declares(in) && policy.Local > 0 {
			// Every outbound map replaces the value, so it travels no further although it is transitive.
			// A non-transitive one would stand beside the neighbour's instead of replacing it.
			clauses[clauseID{in, LastClause}] = clause{set: set + strconv.Itoa(policy.Local)}
			if !policy.Overrides {
				lists["bgp extcommunity-list expanded "+weighed+" seq 5 permit LB:"] = true
				clauses[clauseID{in, DrainClause + 1}] = clause{match: "match extcommunity " + weighed}
			}
		}
	}
	return clauses, lists
}

func (r Running) declares(name string) bool {
	_, declared := r.clauses[clauseID{name, LastClause}]
	return declared
}

// Undeclared returns the ports of a plan whose route maps FRR does not have.
func (r Running) Undeclared(plan weights.Plan) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(plan)), func(port string) bool { return r.declares(OutMap(port)) })
}

// A Step is commands that must run in one vtysh, starting from its configuration node.
type Step []string

// Towards returns the steps that give FRR the weights of a plan, and the configuration that they lead to.
// An empty plan removes every weight.
func (r Running) Towards(plan weights.Plan) ([]Step, Running) {
	clauses, lists := r.wanted(plan)
	next := r
	next.clauses, next.lists = maps.Clone(clauses), map[string]string{}
	var steps, refreshes []Step
	for _, line := range slices.Sorted(maps.Keys(lists)) {
		next.lists[line] = r.lists[line]
		if r.lists[line] == "" {
			steps = append(steps, Step{line})
			maps.Copy(next.lists, parseRunning(line).lists)
		}
	}
	for id := range r.clauses {
		if _, kept := clauses[id]; !kept && (id.sequence == LastClause || id.sequence == DrainClause) {
			next.clauses[id] = clause{}
		}
	}
	all := maps.Clone(r.clauses)
	maps.Copy(all, clauses)
	refreshed := map[string]bool{}
	for _, id := range slices.SortedFunc(maps.Keys(all), func(a, b clauseID) int {
		return cmp.Or(strings.Compare(a.name, b.name), a.sequence-b.sequence)
	}) {
		step := clauseStep(id, r.clauses, next.clauses)
		if step == nil {
			continue
		}
		steps = append(steps, step)
		// A soft clear resets nothing, and spares the wait for FRR's route-map timer.
		if parts := ownMap.FindStringSubmatch(id.name); !refreshed[id.name] && plan[parts[1]].Up {
			refreshes, refreshed[id.name] = append(refreshes, Step{"do clear bgp ipv4 unicast " + cmp.Or(plan[parts[1]].Address, parts[1]) + " soft " + strings.ToLower(parts[2])}), true
		}
	}
	for _, line := range slices.Sorted(maps.Keys(r.lists)) {
		if !lists[line] {
			steps = append(steps, Step{r.lists[line]})
		}
	}
	return append(steps, refreshes...), next
}

func clauseStep(id clauseID, before, after map[clauseID]clause) Step {
	old, existed := before[id]
	wanted, stays := after[id]
	switch {
	case !stays:
		return Step{"no " + id.String()}
	case existed && old == wanted:
		return nil
	}
	step := Step{id.String()}
	if old.match != "" && old.match != wanted.match {
		step = append(step, "no "+old.match)
	}
	if wanted.match != "" && old.match != wanted.match {
		step = append(step, wanted.match)
	}
	if old.set != wanted.set {
		step = append(step, cmp.Or(wanted.set, "no set extcommunity bandwidth"))
	}
	return append(step, "exit")
}

// StationSteps returns the steps that make bgpd report to a BMP station on a loopback port, or to none for port 0.
func (r Running) StationSteps(port int) []Step {
	connect := fmt.Sprintf("bmp connect 127.0.0.1 port %d min-retry 100 max-retry 5000", port)
	switch {
	case r.router == "" || slices.Equal(r.stations, []string{connect}) || (port == 0 && len(r.stations) == 0):
		return nil
	case port == 0:
		return []Step{{r.router, "no " + bmpTarget, "exit"}}
	}
	step := Step{r.router, bmpTarget, "bmp monitor ipv4 unicast post-policy"}
	for _, station := range r.stations {
		step = append(step, "no "+station) // FRR takes it only with its retry times
	}
	return []Step{append(step, connect, "exit", "exit")}
}

// LacksBMP reports whether the steps of StationSteps have failed because bgpd was started without the module.
func LacksBMP(err error) bool {
	return err != nil && strings.Contains(err.Error(), "Unknown command: "+bmpTarget)
}

// Configure runs steps, and stops at the first command that FRR refuses.
func (c Client) Configure(ctx context.Context, steps []Step) error {
	for some := range slices.Chunk(steps, batch) {
		if _, err := c.run(ctx, append(Step{"configure terminal"}, slices.Concat(some...)...)...); err != nil {
			return err
		}
	}
	return nil
}
