package gnmi

import (
	"iter"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	pb "github.com/openconfig/gnmi/proto/gnmi"

	"ucentral-agent/telemetry"
)

// models are the releases of openconfig/public whose paths and types the sections below follow.
func models() (list []*pb.ModelData) {
	for _, model := range [][2]string{
		{"interfaces", "3.8.1"}, {"if-ethernet", "2.18.0"}, {"qos", "2.2.0"}, {"platform", "0.32.0"},
		{"platform-transceiver", "1.0.0"}, {"platform-psu", "0.2.1"}, {"lldp", "1.1.0"}, {"system", "3.1.0"},
		{"network-instance", "4.7.0"},
	} {
		list = append(list, &pb.ModelData{Name: "openconfig-" + model[0], Organization: "OpenConfig working group", Version: model[1]})
	}
	return list
}

func openConfigSections() []*section {
	return slices.Concat(interfaceSections(), queueSections(), opticSections(), chassisSections(), neighborSections(), systemSections())
}

func interfaceSections() []*section {
	const prefix = "interfaces/interface[name=$1]"
	packets := func(unicast telemetry.Stat) reader {
		return func(s *snapshot, r *row) value { return counter(s.Packets(r.port, unicast)) }
	}
	return []*section{
		state(prefix, ports, leaves{
			"state/name":                      firstKey,
			"state/description":               func(s *snapshot, r *row) value { return text(s.Link(r.port).Description) },
			"state/admin-status":              func(s *snapshot, r *row) value { return upOrDown(s.Link(r.port).Admin) },
			"state/oper-status":               func(s *snapshot, r *row) value { return upOrDown(s.Link(r.port).Oper) },
			"state/mtu":                       func(s *snapshot, r *row) value { return when(s.Link(r.port).MTU > 0, small(s.Link(r.port).MTU)) },
			"state/counters/link-transitions": func(s *snapshot, r *row) value { return whole(s.Link(r.port).Flaps) },
			"ethernet/state/port-speed":       func(s *snapshot, r *row) value { return portSpeed(s.Link(r.port).Speed) },
		}),
		counters(telemetry.GroupPort, prefix, ports, leaves{
			"state/counters/in-octets":                         stat(telemetry.RxBytes),
			"state/counters/in-pkts":                           packets(telemetry.RxUnicast),
			"state/counters/in-unicast-pkts":                   stat(telemetry.RxUnicast),
			"state/counters/in-multicast-pkts":                 stat(telemetry.RxMulticast),
			"state/counters/in-broadcast-pkts":                 stat(telemetry.RxBroadcast),
			"state/counters/in-discards":                       stat(telemetry.RxDiscards),
			"state/counters/in-errors":                         stat(telemetry.RxErrors),
			"state/counters/out-octets":                        stat(telemetry.TxBytes),
			"state/counters/out-pkts":                          packets(telemetry.TxUnicast),
			"state/counters/out-unicast-pkts":                  stat(telemetry.TxUnicast),
			"state/counters/out-multicast-pkts":                stat(telemetry.TxMulticast),
			"state/counters/out-broadcast-pkts":                stat(telemetry.TxBroadcast),
			"state/counters/out-discards":                      stat(telemetry.TxDiscards),
			"state/counters/out-errors":                        stat(telemetry.TxErrors),
			"ethernet/state/counters/fec-corrected-blocks":     stat(telemetry.FECCorrected),
			"ethernet/state/counters/fec-uncorrectable-blocks": stat(telemetry.FECUncorrectable),
			"ethernet/state/pre-fec-ber/instant":               func(s *snapshot, r *row) value { return decimal(s.PreFECBER(r.port), 18) },
		}),
	}
}

func upOrDown(word string) value {
	switch word {
	case "up":
		return text("UP")
	case "down":
		return text("DOWN")
	}
	return value{}
}

func portSpeed(megabits int) value {
	const prefix = "openconfig-if-ethernet:SPEED_"
	switch megabits {
	case 0:
		return value{}
	case 10, 100, 2500:
		return identity(prefix + strconv.Itoa(megabits) + "MB")
	case 1e3, 5e3, 10e3, 25e3, 40e3, 50e3, 100e3, 200e3, 400e3, 600e3, 800e3, 1600e3:
		return identity(prefix + strconv.Itoa(megabits/1000) + "GB")
	}
	return identity(prefix + "UNKNOWN")
}

func queueSections() []*section {
	const prefix = "qos/interfaces/interface[interface-id=$1]/output/queues/queue[name=$2]/state"
	return []*section{
		state(prefix, queues, leaves{"name": secondKey}),
		counters(telemetry.GroupQueue, prefix, queues, leaves{
			"transmit-pkts":   stat(telemetry.QueuePackets),
			"transmit-octets": stat(telemetry.QueueBytes),
			"dropped-pkts":    stat(telemetry.QueueDroppedPackets),
			"dropped-octets":  stat(telemetry.QueueDroppedBytes),
		}),
		counters(telemetry.GroupECN, prefix, queues, leaves{
			"ecn-marked-pkts":   stat(telemetry.ECNMarkedPackets),
			"ecn-marked-octets": stat(telemetry.ECNMarkedBytes),
		}),
		counters(telemetry.GroupQueuePeak, prefix, queues, leaves{"max-queue-len": stat(telemetry.QueuePeak)}),
	}
}

const (
	component     = "components/component[name=$1]"
	platformTypes = "openconfig-platform-types:"
)

// opticSections name a transceiver after its port.
func opticSections() []*section {
	optics := portsWhere(func(s *snapshot, p *telemetry.Port) bool { return s.Optics[p.Name] != nil })
	optic := func(s *snapshot, r *row) *telemetry.Optic { return s.Optics[r.port.Name] }
	thresholds := func(severity string, bounds func(telemetry.Limits) (lower, upper telemetry.Gauge)) *section {
		readers := leaves{}
		add := func(name string, digits uint8, of func(*telemetry.OpticsLimits) telemetry.Limits) {
			readers[name+"-lower"] = func(s *snapshot, r *row) value {
				lower, _ := bounds(of(&optic(s, r).Limits))
				return decimal(lower, digits)
			}
			readers[name+"-upper"] = func(s *snapshot, r *row) value {
				_, upper := bounds(of(&optic(s, r).Limits))
				return decimal(upper, digits)
			}
		}
		add("module-temperature", 1, func(l *telemetry.OpticsLimits) telemetry.Limits { return l.Temperature })
		add("supply-voltage", 2, func(l *telemetry.OpticsLimits) telemetry.Limits { return l.Voltage })
		add("input-power", 2, func(l *telemetry.OpticsLimits) telemetry.Limits { return l.RxPower })
		add("output-power", 2, func(l *telemetry.OpticsLimits) telemetry.Limits { return l.TxPower })
		add("laser-bias-current", 2, func(l *telemetry.OpticsLimits) telemetry.Limits { return l.TxBias })
		return state(component+"/transceiver/thresholds/threshold[severity="+severity+"]/state", optics, readers)
	}
	return []*section{
		state(component, optics, leaves{
			"state/name":                    firstKey,
			"state/type":                    fixed(identity(platformTypes + "TRANSCEIVER")),
			"transceiver/state/present":     fixed(text("PRESENT")),
			"transceiver/state/vendor":      func(s *snapshot, r *row) value { return text(optic(s, r).Vendor) },
			"transceiver/state/vendor-part": func(s *snapshot, r *row) value { return text(optic(s, r).Model) },
			"transceiver/state/vendor-rev":  func(s *snapshot, r *row) value { return text(optic(s, r).Revision) },
			"transceiver/state/serial-no":   func(s *snapshot, r *row) value { return text(optic(s, r).Serial) },
		}),
		measurements(component, optics, leaves{
			"state/temperature/instant":                func(s *snapshot, r *row) value { return decimal(optic(s, r).Temperature, 1) },
			"transceiver/state/supply-voltage/instant": func(s *snapshot, r *row) value { return decimal(optic(s, r).Voltage, 2) },
		}),
		measurements(component+"/transceiver/physical-channels/channel[index=$2]/state", opticLanes, leaves{
			"input-power/instant":        func(s *snapshot, r *row) value { return decimal(lane(s, r).RxPower, 2) },
			"output-power/instant":       func(s *snapshot, r *row) value { return decimal(lane(s, r).TxPower, 2) },
			"laser-bias-current/instant": func(s *snapshot, r *row) value { return decimal(lane(s, r).TxBias, 2) },
		}),
		thresholds("WARNING", func(l telemetry.Limits) (lower, upper telemetry.Gauge) { return l.LowWarning, l.HighWarning }),
		thresholds("CRITICAL", func(l telemetry.Limits) (lower, upper telemetry.Gauge) { return l.LowAlarm, l.HighAlarm }),
	}
}

func fans(s *snapshot) iter.Seq[row] {
	return named(func(s *snapshot) []telemetry.Fan { return s.Chassis.Fans }, func(f *telemetry.Fan) string { return f.Name })(s)
}

func chassisSections() []*section {
	psus := named(func(s *snapshot) []telemetry.PSU { return s.Chassis.PSUs }, func(p *telemetry.PSU) string { return p.Name })
	sensors := named(func(s *snapshot) []telemetry.Sensor { return s.Chassis.Sensors }, func(t *telemetry.Sensor) string { return t.Name })
	psu := func(s *snapshot, r *row) *telemetry.PSU { return &s.Chassis.PSUs[r.outer] }
	part := func(kind string, condition func(*snapshot, *row) telemetry.Condition) leaves {
		return leaves{
			"state/name": firstKey,
			"state/type": fixed(identity(platformTypes + kind)),
			"state/empty": func(s *snapshot, r *row) value {
				return when(condition(s, r) != "", boolean(condition(s, r) == telemetry.Missing))
			},
			"state/oper-status": func(s *snapshot, r *row) value {
				switch condition(s, r) {
				case telemetry.Working:
					return identity(platformTypes + "ACTIVE")
				case telemetry.Failed:
					return identity(platformTypes + "INACTIVE")
				}
				return value{}
			},
		}
	}
	return []*section{
		state(component, fans, part("FAN", func(s *snapshot, r *row) telemetry.Condition { return s.Chassis.Fans[r.outer].Condition })),
		state(component, psus, part("POWER_SUPPLY", func(s *snapshot, r *row) telemetry.Condition { return psu(s, r).Condition })),
		measurements(component, psus, leaves{
			"state/temperature/instant":         func(s *snapshot, r *row) value { return decimal(psu(s, r).Temperature, 1) },
			"power-supply/state/output-voltage": func(s *snapshot, r *row) value { return ieeeFloat(psu(s, r).Voltage) },
			"power-supply/state/output-current": func(s *snapshot, r *row) value { return ieeeFloat(psu(s, r).Current) },
			"power-supply/state/output-power":   func(s *snapshot, r *row) value { return ieeeFloat(psu(s, r).Power) },
		}),
		state(component, sensors, leaves{"state/name": firstKey, "state/type": fixed(identity(platformTypes + "SENSOR"))}),
		measurements(component, sensors, leaves{
			"state/temperature/instant": func(s *snapshot, r *row) value { return decimal(s.Chassis.Sensors[r.outer].Temperature, 1) },
		}),
	}
}

func bgpSessions(s *snapshot) []telemetry.BGPSession { return s.BGP }

func peerAS(s *snapshot, r *row) value {
	return when(s.BGP[r.outer].ASN != 0, value{kind: kindUint32, bits: uint64(s.BGP[r.outer].ASN)})
}

func neighborSections() []*section {
	heard := portsWhere(func(s *snapshot, p *telemetry.Port) bool {
		_, found := s.Neighbors[p.Name]
		return found
	})
	// OpenConfig keys a session by address, so unnumbered ones appear only in our own tree.
	numbered := named(bgpSessions, func(session *telemetry.BGPSession) string {
		if _, err := netip.ParseAddr(session.Neighbor); err != nil {
			return ""
		}
		return session.Neighbor
	})
	const bgp = "network-instances/network-instance[name=default]/protocols/protocol[identifier=BGP][name=BGP]/bgp"
	return []*section{
		// SONiC keeps one neighbour for each port.
		state("lldp/interfaces/interface[name=$1]/neighbors/neighbor[id=1]/state", heard, leaves{
			"system-name":        func(s *snapshot, r *row) value { return text(s.Neighbors[r.port.Name].System) },
			"system-description": func(s *snapshot, r *row) value { return text(s.Neighbors[r.port.Name].Description) },
			"chassis-id":         func(s *snapshot, r *row) value { return text(s.Neighbors[r.port.Name].ChassisID) },
			"port-id":            func(s *snapshot, r *row) value { return text(s.Neighbors[r.port.Name].PortID) },
			"port-description":   func(s *snapshot, r *row) value { return text(s.Neighbors[r.port.Name].PortDescription) },
		}),
		state(bgp+"/neighbors/neighbor[neighbor-address=$1]/state", numbered, leaves{
			"peer-as": peerAS,
			"session-state": func(s *snapshot, r *row) value {
				// FRR adds a reason, as in "Idle (Admin)", and has two states of its own on the way to Idle (bgpd/bgp_debug.c).
				name, _, _ := strings.Cut(strings.ToUpper(s.BGP[r.outer].State), " ")
				if name == "CLEARING" || name == "DELETED" {
					name = "IDLE"
				}
				return when(slices.Contains([]string{"IDLE", "CONNECT", "ACTIVE", "OPENSENT", "OPENCONFIRM", "ESTABLISHED"}, name), text(name))
			},
		}),
	}
}

func systemSections() []*section {
	cpus := func(s *snapshot) iter.Seq[row] {
		return func(yield func(row) bool) {
			for i := range s.Host.CPU {
				index := "ALL"
				if i > 0 {
					index = strconv.Itoa(i - 1)
				}
				if !yield(row{keys: keys{index}, outer: i}) {
					return
				}
			}
		}
	}
	return []*section{
		state("system", single, leaves{"state/hostname": func(s *snapshot, _ *row) value { return text(s.Hostname) }}),
		measurements("system", single, leaves{
			"memory/state/physical":  func(s *snapshot, _ *row) value { return whole(s.Host.MemoryTotal) },
			"memory/state/free":      func(s *snapshot, _ *row) value { return whole(s.Host.MemoryFree) },
			"memory/state/available": func(s *snapshot, _ *row) value { return whole(s.Host.MemoryAvailable) },
		}),
		measurements("system/cpus/cpu[index=$1]/state", cpus, leaves{
			"total/instant": func(s *snapshot, r *row) value { return small(int(math.Round(100 * s.Host.CPU[r.outer]))) },
		}),
	}
}
