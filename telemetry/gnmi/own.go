package gnmi

import (
	"iter"
	"slices"
	"strconv"

	"ucentral-agent/telemetry"
)

// ownRoot holds what OpenConfig has no path for.
const ownRoot = "ucentral"

func ownSections() []*section {
	return slices.Concat(losslessSections(), routingSections(), clockSections(), healthSections())
}

func losslessSections() []*section {
	const (
		port     = ownRoot + "/interfaces/interface[name=$1]"
		priority = port + "/pfc/priority[index=$2]/state"
		queue    = port + "/queues/queue[index=$2]/state"
		group    = port + "/priority-groups/priority-group[index=$2]/state"
	)
	priorities := perPort(func(*snapshot, *telemetry.Port) int { return telemetry.PriorityCount },
		func(_ *snapshot, r *row) { r.keys[1] = strconv.Itoa(r.inner) })
	ofPriority := func(first telemetry.Stat) reader {
		return func(s *snapshot, r *row) value { return counter(s.Value(r.object, first.For(r.inner))) }
	}
	groups := perPort(func(_ *snapshot, p *telemetry.Port) int { return len(p.PriorityGroups) }, func(_ *snapshot, r *row) {
		group := &r.port.PriorityGroups[r.inner]
		r.object, r.keys[1] = group.Object, strconv.Itoa(group.Index)
	})
	pools := named(func(s *snapshot) []telemetry.Pool { return s.Pools }, func(p *telemetry.Pool) string { return p.Name })
	ofPool := func(which telemetry.Stat) reader {
		return func(s *snapshot, r *row) value { return counter(s.Value(s.Pools[r.outer].Object, which)) }
	}
	ofECN := func(threshold func(*telemetry.ECN) uint64) reader {
		return func(_ *snapshot, r *row) value {
			if ecn := r.port.Queues[r.inner].ECN; ecn != nil {
				return counter(threshold(ecn), true)
			}
			return value{}
		}
	}
	watchdog := counters(telemetry.GroupWatchdog, queue, queues, leaves{
		"watchdog/stormed": func(s *snapshot, r *row) value {
			stormed, known := s.Value(r.object, telemetry.WatchdogStormed)
			return when(known, boolean(stormed == 1))
		},
		"watchdog/storms-detected": stat(telemetry.WatchdogDetected),
		"watchdog/storms-restored": stat(telemetry.WatchdogRestored),
	})
	watchdog.sampled = false // a storm is an event
	cnpQueues := portsWhere(func(_ *snapshot, p *telemetry.Port) bool { return p.CNPQueue() != nil })
	ofCNP := func(which telemetry.Stat) reader {
		return func(s *snapshot, r *row) value { return counter(s.Value(r.port.CNPQueue().Object, which)) }
	}
	return []*section{
		counters(telemetry.GroupQueue, port+"/cnp/state", cnpQueues, leaves{
			"queue":        func(_ *snapshot, r *row) value { return small(r.port.CNPQueue().Index) },
			"out-pkts":     ofCNP(telemetry.QueuePackets),
			"dropped-pkts": ofCNP(telemetry.QueueDroppedPackets),
		}),
		counters(telemetry.GroupPort, port+"/state", ports, leaves{
			"fec-symbol-errors":      stat(telemetry.FECSymbolErrors),
			"fec-corrected-bits":     stat(telemetry.FECCorrectedBits),
			"trimmed-pkts":           stat(telemetry.Trimmed),
			"in-global-pause-frames": stat(telemetry.RxGlobalPause),
		}),
		counters(telemetry.GroupBufferDrop, port+"/state", ports, leaves{
			"in-buffer-drops":  stat(telemetry.RxBufferDrops),
			"out-buffer-drops": stat(telemetry.TxBufferDrops),
		}),
		state(priority, priorities, leaves{"lossless": func(_ *snapshot, r *row) value { return boolean(r.port.Lossless.Has(r.inner)) }}),
		counters(telemetry.GroupPort, priority, priorities, leaves{
			"in-frames":  ofPriority(telemetry.PFCRx),
			"out-frames": ofPriority(telemetry.PFCTx),
		}),
		counters(telemetry.GroupPause, priority, priorities, leaves{"paused-microseconds": ofPriority(telemetry.PauseMicros)}),
		state(queue, queues, leaves{
			"type":           func(_ *snapshot, r *row) value { return text(r.port.Queues[r.inner].Type) },
			"ecn-min-octets": ofECN(func(e *telemetry.ECN) uint64 { return e.Min }),
			"ecn-max-octets": ofECN(func(e *telemetry.ECN) uint64 { return e.Max }),
		}),
		counters(telemetry.GroupECN, queue, queues, leaves{
			"wred-dropped-pkts":   stat(telemetry.WREDDroppedPackets),
			"wred-dropped-octets": stat(telemetry.WREDDroppedBytes),
		}),
		counters(telemetry.GroupWatchdog, queue, queues, leaves{"depth-octets": stat(telemetry.QueueDepth)}),
		watchdog,
		counters(telemetry.GroupIngressDrop, group, groups, leaves{"dropped-pkts": stat(telemetry.IngressDroppedPackets)}),
		counters(telemetry.GroupIngressPeak, group, groups, leaves{
			"peak-octets":          stat(telemetry.IngressPeak),
			"headroom-peak-octets": stat(telemetry.HeadroomPeak),
		}),
		counters(telemetry.GroupPool, ownRoot+"/buffer-pools/pool[name=$1]/state", pools, leaves{
			"peak-octets":          ofPool(telemetry.PoolPeak),
			"headroom-peak-octets": ofPool(telemetry.PoolHeadroomPeak),
		}),
		state(port+"/lanes/lane[index=$2]/state", opticLanes, leaves{
			"no-light": func(s *snapshot, r *row) value {
				return when(lane(s, r).NoLight || lane(s, r).RxPower.Valid, boolean(lane(s, r).NoLight))
			},
		}),
	}
}

func routingSections() []*section {
	const group = ownRoot + "/ecmp-groups/group[route=$1]"
	groups := named(func(s *snapshot) []telemetry.ECMPGroup { return s.Routing.Groups }, func(g *telemetry.ECMPGroup) string { return g.Example })
	nextHops := func(s *snapshot) iter.Seq[row] {
		return func(yield func(row) bool) {
			for r := range groups(s) {
				for i, member := range s.Routing.Groups[r.outer].Members {
					r.inner, r.keys[1] = i, member.Interface
					if member.Address != "" {
						r.keys[1] = member.Address + "@" + member.Interface
					}
					if !yield(r) {
						return
					}
				}
			}
		}
	}
	member := func(s *snapshot, r *row) *telemetry.NextHop { return &s.Routing.Groups[r.outer].Members[r.inner] }
	sessions := named(bgpSessions, func(session *telemetry.BGPSession) string { return session.Neighbor })
	return []*section{
		state(group+"/state", groups, leaves{"routes": func(s *snapshot, r *row) value { return small(s.Routing.Groups[r.outer].Routes) }}),
		state(group+"/next-hops/next-hop[id=$2]/state", nextHops, leaves{
			"interface": func(s *snapshot, r *row) value { return text(member(s, r).Interface) },
			"weight":    func(s *snapshot, r *row) value { return small(member(s, r).Weight) },
		}),
		state(ownRoot+"/bgp/sessions/session[neighbor=$1]/state", sessions, leaves{
			"peer-as":           peerAS,
			"established":       func(s *snapshot, r *row) value { return boolean(s.BGP[r.outer].Established) },
			"prefixes-received": func(s *snapshot, r *row) value { return whole(s.BGP[r.outer].Prefixes) },
		}),
	}
}

func clockSections() []*section {
	clock := func(s *snapshot) iter.Seq[row] {
		return func(yield func(row) bool) { _ = s.PTP != nil && yield(row{}) }
	}
	ports := named(func(s *snapshot) []telemetry.PTPPort {
		if s.PTP == nil {
			return nil
		}
		return s.PTP.Ports
	}, func(p *telemetry.PTPPort) string { return p.Name })
	return []*section{
		state(ownRoot+"/ptp/state", clock, leaves{
			"up":                  func(s *snapshot, _ *row) value { return boolean(s.PTP.Problem == "") },
			"role":                func(s *snapshot, _ *row) value { return text(s.PTP.Role) },
			"profile":             func(s *snapshot, _ *row) value { return text(s.PTP.Profile) },
			"domain":              func(s *snapshot, _ *row) value { return small(s.PTP.Domain) },
			"timestamping":        func(s *snapshot, _ *row) value { return text(s.PTP.Timestamping) },
			"clock-identity":      func(s *snapshot, _ *row) value { return text(s.PTP.Identity) },
			"grandmaster":         func(s *snapshot, _ *row) value { return text(s.PTP.Grandmaster) },
			"grandmaster-changes": func(s *snapshot, _ *row) value { return counter(s.PTP.Changes, true) },
			"steps-removed":       func(s *snapshot, _ *row) value { return whole(s.PTP.Steps) },
			"locked":              func(s *snapshot, _ *row) value { return when(s.PTP.Problem == "", boolean(s.PTP.Locked)) },
		}),
		measurements(ownRoot+"/ptp/state", clock, leaves{
			"offset-ns":     func(s *snapshot, _ *row) value { return decimal(s.PTP.Offset, 1) },
			"path-delay-ns": func(s *snapshot, _ *row) value { return decimal(s.PTP.PathDelay, 1) },
		}),
		state(ownRoot+"/ptp/ports/port[name=$1]/state", ports, leaves{
			"port-state": func(s *snapshot, r *row) value { return text(s.PTP.Ports[r.outer].State) },
		}),
	}
}

func healthSections() []*section {
	services := named(func(s *snapshot) []telemetry.Service { return s.Services }, func(s *telemetry.Service) string { return s.Name })
	counterGroups := func(*snapshot) iter.Seq[row] {
		return func(yield func(row) bool) {
			for group := range telemetry.FirstDetail {
				if !yield(row{keys: keys{group.Info().Name}, outer: int(group)}) {
					return
				}
			}
		}
	}
	return []*section{
		// OpenConfig wants revolutions a minute, which SONiC does not give.
		measurements(ownRoot+"/fans/fan[name=$1]/state", fans, leaves{
			"speed-percent": func(s *snapshot, r *row) value { return decimal(s.Chassis.Fans[r.outer].Speed, 1) },
		}),
		state(ownRoot+"/services/service[name=$1]/state", services, leaves{
			"up": func(s *snapshot, r *row) value { return boolean(s.Services[r.outer].Up) },
		}),
		state(ownRoot+"/collector/state", single, leaves{
			"database-reachable": func(s *snapshot, _ *row) value { return boolean(s.Unreachable == "") },
		}),
		state(ownRoot+"/collector/groups/group[name=$1]/state", counterGroups, leaves{
			"stale":    func(s *snapshot, r *row) value { return boolean(s.Tables[r.outer].Stale) },
			"disabled": func(s *snapshot, r *row) value { return boolean(s.Tables[r.outer].Disabled) },
		}),
	}
}
