package frr

import "strings"

// The lines are those of bgpcfgd's zebra.set_src.conf.j2, under a name of our own. No table of frrcfgd has them.
const (
	sourceMap     = "UC_SET_SRC"
	sourceClause  = "route-map " + sourceMap + " permit 10"
	bindingPrefix = "ip protocol bgp route-map "
	sourceBinding = bindingPrefix + sourceMap
)

// SourceSteps returns the steps that make an address the source of what the switch itself sends along BGP's routes.
// A route map that someone else has bound to those routes stays.
func (c Config) SourceSteps(address string) []Step {
	for line := range c {
		if line.Node == "" && strings.HasPrefix(line.Text, bindingPrefix) && line.Text != sourceBinding {
			return nil
		}
	}
	set := "set src " + address
	if c[Line{Text: sourceBinding}] && c[Line{Node: sourceClause, Text: set}] {
		return nil
	}
	// zebra goes over its routes at once for a new binding, and only after a delay for a changed map.
	return append(c.unbindSource(), Step{sourceClause, set, "exit"}, Step{sourceBinding})
}

// NoSourceSteps returns the steps that take back those of SourceSteps.
func (c Config) NoSourceSteps() []Step {
	steps := c.unbindSource()
	if c[Line{Text: sourceClause}] {
		steps = append(steps, Step{"no route-map " + sourceMap})
	}
	return steps
}

func (c Config) unbindSource() []Step {
	if !c[Line{Text: sourceBinding}] {
		return nil
	}
	return []Step{{"no " + sourceBinding}}
}
