package rollout

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"go4.org/netipx"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/inspect"
	"ucentral-agent/roce"
)

// gate judges switches against how they were when the rollout began. What was wrong then is not held against it.
type gate struct {
	before, now *inspect.Seen
	waiting     map[*fabric.Device]bool
	// routeLoss and lossy say that those are accepted. withoutAlarms is for an undo, whose alarms take a while to clear.
	routeLoss, lossy, withoutAlarms bool
}

// objections returns what is worse than before, the gravest kind first.
func (g gate) objections(switches []*fabric.Device) (all []string) {
	for _, check := range []struct {
		waived bool
		run    func(*fabric.Device) []string
	}{
		{false, g.sight}, {g.routeLoss, g.reach}, {g.routeLoss, g.sessions}, {g.routeLoss, g.links},
		{g.lossy, g.losslessness}, {false, g.sections}, {g.withoutAlarms, g.alarms},
	} {
		for _, s := range switches {
			if !check.waived && g.now.Switches[s] != nil {
				all = append(all, check.run(s)...)
			}
		}
	}
	for _, s := range switches {
		if err := g.now.Silent[s]; err != nil {
			all = slices.Insert(all, 0, fmt.Sprintf("%s cannot be seen: %v", s.Name, err))
		}
	}
	return all
}

func (g gate) sight(s *fabric.Device) (found []string) {
	now := g.now.Switches[s]
	if now.Status.Activity != "" {
		found = append(found, s.Name+" is still busy: "+now.Status.Activity)
	}
	for _, what := range now.Unknown {
		found = append(found, s.Name+" cannot tell "+what)
	}
	return found
}

func (g gate) reach(s *fabric.Device) []string {
	before, now := g.before.Switches[s], g.now.Switches[s]
	var missing netipx.IPSetBuilder
	hadDefault := false
	for _, group := range before.Routes {
		hadDefault = hadDefault || group.Default
		for _, prefix := range group.Prefixes {
			missing.AddPrefix(prefix)
		}
	}
	for _, group := range now.Routes {
		hadDefault = hadDefault && !group.Default
		for _, prefix := range group.Prefixes {
			missing.RemovePrefix(prefix)
		}
	}
	lost := describePrefixes(&missing)
	if hadDefault {
		lost = append(lost, "0.0.0.0/0")
	}
	if lost == nil {
		return nil
	}
	return []string{s.Name + " has lost its routes to " + configdb.Brief(lost)}
}

// describePrefixes names subnets before loopbacks, since the list may be cut short.
func describePrefixes(addresses *netipx.IPSetBuilder) (texts []string) {
	set, _ := addresses.IPSet() // what is no prefix is left out
	prefixes := set.Prefixes()
	slices.SortStableFunc(prefixes, func(a, b netip.Prefix) int { return a.Bits() - b.Bits() })
	for _, prefix := range prefixes {
		texts = append(texts, prefix.String())
	}
	return texts
}

// sessions wants those back that were up, and those up that the rollout has given to both ends of a live link.
func (g gate) sessions(s *fabric.Device) []string {
	before, now := g.before.Switches[s], g.now.Switches[s]
	wasUp, excused := map[string]bool{}, map[string]bool{}
	for _, session := range before.Sessions {
		wasUp[session.Name] = session.Up
	}
	var down []string
	for _, l := range s.Links() {
		port, peer := now.Port(l.Near.Port), l.Far.Device
		if port == nil || g.now.Switches[peer] == nil {
			continue
		}
		wanted, up := now.Session(l.Near.Port)
		peerWants, _ := g.now.Switches[peer].Session(l.Far.Port)
		wantedBefore, upBefore := before.Session(l.Near.Port)
		peerWanted, _ := g.before.Switches[peer].Session(l.Far.Port)
		// The far end may have been told to do without it. Reach says whether that did harm.
		excused[port.Name] = peerWanted && !peerWants
		if isNew := !wantedBefore || !peerWanted; isNew && wanted && peerWants && port.Up && !up && !upBefore {
			down = append(down, port.Name)
		}
	}
	for _, session := range now.Sessions {
		if wasUp[session.Name] && !session.Up && !excused[session.Link] {
			down = append(down, session.Name)
		}
	}
	if down == nil {
		return nil
	}
	return []string{s.Name + " has no BGP session on " + configdb.Brief(down)}
}

// links is all that shows harm to the servers, which have no sessions. A link may stay down until its other end has had its turn.
func (g gate) links(s *fabric.Device) []string {
	var down []string
	for _, l := range s.Links() {
		was, is := g.before.Switches[s].Port(l.Near.Port), g.now.Switches[s].Port(l.Near.Port)
		if was != nil && is != nil && was.Up && !is.Up && !g.waiting[s] && !g.waiting[l.Far.Device] {
			down = append(down, is.Name)
		}
	}
	if down == nil {
		return nil
	}
	return []string{s.Name + " has lost its link on " + configdb.Brief(down)}
}

func (g gate) losslessness(s *fabric.Device) (found []string) {
	before, now := g.before.Switches[s], g.now.Switches[s]
	for _, broken := range now.Breaks {
		for _, was := range before.Breaks {
			if was.Cause == broken.Cause {
				broken.Ports = slices.DeleteFunc(slices.Clone(broken.Ports), func(port string) bool { return slices.Contains(was.Ports, port) })
			}
		}
		stood := len(broken.Ports) == 0 && slices.ContainsFunc(before.Breaks, func(was roce.Break) bool { return was.Cause == broken.Cause })
		if !stood {
			found = append(found, s.Name+" is not lossless: "+broken.String())
		}
	}
	var lost uint64
	var ports []string
	for _, port := range before.Ports {
		if is := now.Port(port.Name); is != nil && port.Up && is.Up && inspect.LosslessDSCPs(&port)&^inspect.LosslessDSCPs(is) != 0 {
			lost, ports = lost|inspect.LosslessDSCPs(&port)&^inspect.LosslessDSCPs(is), append(ports, port.Name)
		}
	}
	if ports != nil {
		found = append(found, fmt.Sprintf("DSCP %s is no longer lossless on %s %s", inspect.DSCPs(lost), s.Name, configdb.Brief(ports)))
	}
	// One link is enough to show a switch's fault. A link counts only while it can carry traffic.
	for _, l := range s.Links() {
		_, up := now.Session(l.Near.Port)
		_, wasUp := before.Session(l.Near.Port)
		_, mismatch := g.now.ClassMismatch(l)
		_, earlier := g.before.ClassMismatch(l)
		if up && mismatch != "" && (earlier == "" || !wasUp) && l.Far.Device.Tier() > s.Tier() {
			return append(found, mismatch)
		}
	}
	return found
}

func (g gate) sections(s *fabric.Device) (found []string) {
	isBad := func(section api.Section) bool { return section.State == api.Failed || section.Unchecked }
	for _, section := range g.now.Switches[s].Status.Sections {
		wasBad := slices.ContainsFunc(g.before.Switches[s].Status.Sections, func(was api.Section) bool { return was.Name == section.Name && isBad(was) })
		if isBad(section) && !wasBad {
			found = append(found, fmt.Sprintf("on %s, %s is %s: %s", s.Name, section.Name, section.State, section.Reason))
		}
	}
	return found
}

func (g gate) alarms(s *fabric.Device) (found []string) {
	for _, alarm := range g.now.Switches[s].Alarms {
		stood := slices.ContainsFunc(g.before.Switches[s].Alarms, func(was api.Alarm) bool { return was.Code == alarm.Code && was.Resource == alarm.Resource })
		if !stood && !g.expected(s, alarm) {
			found = append(found, fmt.Sprintf("%s has the new alarm %s: %s", s.Name, alarm.Code, alarm.Text))
		}
	}
	return found
}

// expected reports whether an alarm follows from the rollout's own order.
func (g gate) expected(s *fabric.Device, alarm api.Alarm) bool {
	now := g.now.Switches[s]
	switch {
	case alarm.Code == "bgp-down": // sessions are judged by themselves
		return true
	case alarm.Code == "drained":
		return now.DrainedFor != ""
	case alarm.Code == "weights-not-installed": // they come from the neighbours, and take effect only once all advertise one
		return g.waiting[s] || slices.ContainsFunc(s.Neighbours(), func(peer *fabric.Device) bool { return g.waiting[peer] })
	case alarm.Code == "bfd-down" || strings.HasPrefix(alarm.Code, "cabling-"): // the far end is yet to get its BFD or its name
		return slices.ContainsFunc(s.Links(), func(l fabric.Link) bool {
			return g.waiting[l.Far.Device] && now.Port(l.Near.Port) == now.Port(alarm.Resource) || g.waiting[s]
		})
	}
	return false
}
