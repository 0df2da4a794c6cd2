package ptp

import (
	"fmt"
	"slices"
	"strings"

	"ucentral-agent/internal/jsondoc"
)

// The transports.
const (
	layer2 = "l2"
	ipv4   = "ipv4"
	ipv6   = "ipv6"
)

// span is the values that a profile allows, and its default.
type span struct{ low, high, usual int64 }

// profile is what a PTP profile fixes. The defaults are those of linuxptp's configs/default.cfg, G.8275.1.cfg and G.8275.2.cfg.
type profile struct {
	name                                             string
	domain, priority1, announce, sync, delay, misses span
	transports                                       []string // the default first
	// telecom selects G.8275's comparison of clocks, which ignores priority1.
	telecom, unicast bool
}

func profiles() []profile {
	return []profile{
		// Its intervals reach further than IEEE 1588 requires, as a fabric needs. Fabric ports have no IPv4 address, hence layer 2.
		{
			name: "default", domain: span{0, 127, 0}, priority1: span{0, 255, 128}, transports: []string{layer2, ipv4, ipv6},
			announce: span{-3, 4, 1}, sync: span{-7, 1, 0}, delay: span{-7, 5, 0}, misses: span{2, 10, 3},
		},
		{
			name: "G.8275.1", domain: span{24, 43, 24}, priority1: span{128, 128, 128}, transports: []string{layer2}, telecom: true,
			announce: span{-3, -3, -3}, sync: span{-4, -4, -4}, delay: span{-4, -4, -4}, misses: span{3, 10, 3},
		},
		{
			name: "G.8275.2", domain: span{44, 63, 44}, priority1: span{128, 128, 128}, transports: []string{ipv4, ipv6}, telecom: true, unicast: true,
			announce: span{-3, 0, 0}, sync: span{-7, 0, 0}, delay: span{-7, 0, 0}, misses: span{2, 10, 3},
		},
	}
}

// settings is the values of the whole clock.
type settings struct {
	profile                                     profile
	domain, priority1, priority2, localPriority int64
	announce, sync, delay, misses               int64
	transport                                   string
	forwardable                                 bool
}

const (
	usualPriority = 128
	// grandmasterPriority2 beats a boundary clock's in every profile, and still yields to a clock of a better class.
	grandmasterPriority2 = 64
)

func readSettings(section jsondoc.Value, role string) settings {
	all := profiles()
	name := section.Get("profile").OneOf(all[0].name, all[0].name, all[1].name, all[2].name)
	p := all[slices.IndexFunc(all, func(p profile) bool { return p.name == name })]
	priority2 := span{0, 255, usualPriority}
	if role == Grandmaster {
		priority2.usual = grandmasterPriority2
	}
	s := settings{
		profile:       p,
		domain:        p.number(section.Get("domain"), p.domain),
		priority1:     p.number(section.Get("priority1"), p.priority1),
		priority2:     p.number(section.Get("priority2"), priority2),
		localPriority: p.localPriority(section.Get("local-priority")),
		announce:      p.number(section.Get("log-announce-interval"), p.announce),
		sync:          p.number(section.Get("log-sync-interval"), p.sync),
		delay:         p.number(section.Get("log-delay-request-interval"), p.delay),
		misses:        p.number(section.Get("announce-timeout"), p.misses),
		transport:     section.Get("transport").OneOf(p.transports[0], layer2, ipv4, ipv6),
		forwardable:   section.Get("forwardable").Bool(!p.telecom),
	}
	if !slices.Contains(p.transports, s.transport) {
		section.Get("transport").Expected(strings.Join(p.transports, " or ") + " in the " + p.name + " profile")
	}
	if at := section.Get("forwardable"); at.Present() && s.transport != layer2 {
		at.Invalid("applies only to the transport l2")
	}
	return s
}

func (p profile) number(v jsondoc.Value, allowed span) int64 {
	if !p.telecom {
		return v.Int(allowed.low, allowed.high, allowed.usual)
	}
	n := v.Int(-128, 255, allowed.usual)
	switch {
	case n >= allowed.low && n <= allowed.high:
		return n
	case allowed.low == allowed.high:
		v.Expected(fmt.Sprintf("%d, which %s fixes", allowed.low, p.name))
	default:
		v.Expected(fmt.Sprintf("%d to %d in %s", allowed.low, allowed.high, p.name))
	}
	return allowed.usual
}

func (p profile) localPriority(v jsondoc.Value) int64 {
	if v.Present() && !p.telecom {
		v.Invalid("applies only to the G.8275 profiles")
	}
	return v.Int(1, 255, usualPriority)
}
