package intent

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/tree"
	"ucentral-agent/internal/planes"
)

// pinChecker finds pieces that would undo pinned paths without a word. A filter is never widened for them, so it must let them pass itself.
type pinChecker struct {
	*Fabric
	// judged has the filters that have been held against a set's hosts, and said the lines that have been reported.
	judged map[string]bool
	said   map[int]bool
}

func (c pinChecker) add(s *fabric.Device, document tree.Object) {
	set, bgp := s.PlaneSet(), document.Object("third-party", "fabric", "bgp")
	if set == nil {
		return
	}
	if bgp.Get("pinned") == nil {
		c.report(c.Intent.pieces[c.piecesOf[s][0]].line, "a piece takes bgp.pinned from %s, which would then pass its neighbours' host routes into every plane", s.Name)
		return
	}
	var pinned []string
	for _, plane := range bgp.Entries("pinned", "planes") {
		pinned = append(pinned, tree.Words(plane.Get(fabric.SelectPorts))...)
	}
	for _, group := range bgp.Entries("peer-groups") {
		if !slices.ContainsFunc(tree.Words(group.Get(fabric.SelectPorts)), func(port string) bool { return slices.Contains(pinned, port) }) {
			continue
		}
		// While a rollout is under way, a switch that is not pinned yet passes every host on.
		limit := group.Find("max-prefix")
		most, _ := strconv.Atoi(tree.Word(limit.Value))
		if most != 0 && most < set.Routes {
			c.report(limit.Line, "max-prefix is %d on %s, and with pinned paths a neighbour may send %d prefixes; raise it in a push of its own first", most, s.Name, set.Routes)
		}
		c.checkFilter(s, group.Find("accept"), set.Leaves)
		if s.Role == fabric.Leaf {
			c.checkFilter(s, group.Find("advertise"), []*fabric.Device{s})
		} else {
			c.checkFilter(s, group.Find("advertise"), set.Leaves)
		}
	}
}

func (c pinChecker) checkFilter(s *fabric.Device, filter tree.Member, leaves []*fabric.Device) {
	key := fmt.Sprint(tree.Word(filter.Value), leaves[0].Name, len(leaves))
	if filter.Value == nil || c.judged[key] {
		return
	}
	c.judged[key] = true
	longest := readFilter(filter.Value)
	for _, leaf := range leaves {
		for _, l := range leaf.Links() {
			if l.Far.Device.Role != fabric.Server {
				continue
			}
			nic := l.Address()
			if passes(longest, nic.Masked()) && !passes(longest, planes.Route(nic.Addr())) {
				c.report(filter.Line, "%s on %s lets %s pass, but not the routes to its hosts, by which paths are pinned; give that entry `le: 32`", filter.Key, s.Name, nic.Masked())
				return
			}
		}
	}
}

// readFilter returns the longest prefix that each entry admits. The translation reports an entry that cannot be read.
func readFilter(list any) map[netip.Prefix]int {
	longest := map[netip.Prefix]int{}
	items, _ := list.([]any)
	for _, item := range items {
		entry, isObject := item.(tree.Object)
		if !isObject {
			entry = tree.Of("prefix", item)
		}
		prefix, _ := netip.ParsePrefix(tree.Word(entry.Get("prefix")))
		le, _ := strconv.Atoi(tree.Word(entry.Get("le")))
		longest[prefix] = max(longest[prefix], cmp.Or(le, prefix.Bits()))
	}
	return longest
}

func passes(longest map[netip.Prefix]int, route netip.Prefix) bool {
	for bits := range route.Bits() + 1 {
		if longest[netip.PrefixFrom(route.Addr(), bits).Masked()] >= route.Bits() {
			return true
		}
	}
	return false
}

func (c pinChecker) report(line int, format string, args ...any) {
	if !c.said[line] {
		c.said[line] = true
		c.Report(fabric.Mismatch, c.Intent.File, line, fmt.Sprintf(format, args...))
	}
}
