package prom

import (
	"strconv"

	"ucentral-agent/internal/explain"
	"ucentral-agent/telemetry"
)

func (p *page) writeState() {
	p.writeLinks()
	p.writeOptics()
	p.writeChassis()
	p.writeHost()
	p.writeRouting()
}

func (p *page) eachLink(name, help string, write func(device string, link telemetry.Link)) {
	p.family(name, help)
	for i, link := range p.Links {
		write(p.devices[i], link)
	}
}

func (p *page) writeLinks() {
	p.eachLink("sonic_interface_info", "A port's alias and description.", func(device string, l telemetry.Link) {
		p.flag(device+","+p.labels("alias", l.Alias, "description", l.Description), true)
	})
	p.eachLink("sonic_interface_up", "Whether the link is up.", func(device string, l telemetry.Link) {
		if l.Oper != "" {
			p.flag(device, l.Up())
		}
	})
	p.eachLink("sonic_interface_enabled", "Whether the port is administratively up.", func(device string, l telemetry.Link) {
		if l.Admin != "" {
			p.flag(device, l.Admin == "up")
		}
	})
	p.eachLink("sonic_interface_speed_bytes_per_second", "The port's speed.", func(device string, l telemetry.Link) {
		p.gauge(device, telemetry.Gauge{Value: float64(l.Speed) * 1e6 / 8, Valid: l.Speed > 0})
	})
	p.eachLink("sonic_interface_transitions_total", "Changes between up and down since the agent started.", func(device string, l telemetry.Link) {
		p.gauge(device, telemetry.Gauge{Value: float64(l.Transitions), Valid: l.Oper != ""})
	})
	p.family("sonic_lldp_neighbor_info", "The neighbour heard on a port.")
	for i, port := range p.Ports {
		if n, ok := p.Neighbors[port.Name]; ok {
			p.flag(p.devices[i]+","+p.labels("neighbor", n.System, "neighbor_port", n.PortID), true)
		}
	}
}

func (p *page) eachOptic(name, help string, write func(device string, optic *telemetry.Optic)) {
	p.family("sonic_optic_"+name, help)
	for i := range p.Ports {
		if optic := p.Optics[p.Ports[i].Name]; optic != nil {
			write(p.devices[i], optic)
		}
	}
}

func (p *page) writeOptics() {
	type optic = *telemetry.Optic
	p.eachOptic("info", "The module in a port.", func(device string, o optic) {
		p.flag(device+","+p.labels("type", o.Type, "vendor", o.Vendor, "model", o.Model, "serial", o.Serial), true)
	})
	p.eachOptic("temperature_celsius", "The module's temperature.", func(device string, o optic) { p.gauge(device, o.Temperature) })
	p.eachOptic("supply_volts", "The module's supply voltage.", func(device string, o optic) { p.gauge(device, o.Voltage) })
	lanes := func(name, help string, value func(telemetry.OpticLane) telemetry.Gauge) {
		p.eachOptic(name, help, func(device string, o optic) {
			for _, lane := range o.Lanes {
				p.indexed(device, "lane", lane.Number, value(lane))
			}
		})
	}
	lanes("receive_power_dbm", "Light received; -Inf is none.", func(l telemetry.OpticLane) telemetry.Gauge { return l.RxPower })
	lanes("transmit_power_dbm", "Light sent; -Inf is none.", func(l telemetry.OpticLane) telemetry.Gauge { return l.TxPower })
	lanes("bias_amperes", "The laser's bias current.", func(l telemetry.OpticLane) telemetry.Gauge { return l.TxBias.Times(1e-3) })
	limits := func(name string, scale float64, of func(optic) telemetry.Limits) {
		p.eachOptic(name, "The module's own thresholds.", func(device string, o optic) {
			l := of(o)
			p.gauge(device+`,level="low_alarm"`, l.LowAlarm.Times(scale))
			p.gauge(device+`,level="low_warning"`, l.LowWarning.Times(scale))
			p.gauge(device+`,level="high_warning"`, l.HighWarning.Times(scale))
			p.gauge(device+`,level="high_alarm"`, l.HighAlarm.Times(scale))
		})
	}
	limits("temperature_limit_celsius", 1, func(o optic) telemetry.Limits { return o.Limits.Temperature })
	limits("supply_limit_volts", 1, func(o optic) telemetry.Limits { return o.Limits.Voltage })
	limits("receive_power_limit_dbm", 1, func(o optic) telemetry.Limits { return o.Limits.RxPower })
	limits("transmit_power_limit_dbm", 1, func(o optic) telemetry.Limits { return o.Limits.TxPower })
	limits("bias_limit_amperes", 1e-3, func(o optic) telemetry.Limits { return o.Limits.TxBias })
}

// eachPart writes a family with one sample for each part, under the label "name".
func eachPart[T any](p *page, name, help string, parts []T, sample func(T) (string, telemetry.Gauge)) {
	p.family(name, help)
	for _, part := range parts {
		label, value := sample(part)
		p.gauge(p.labels("name", label), value)
	}
}

func truth(set bool) telemetry.Gauge {
	if set {
		return telemetry.Known(1)
	}
	return telemetry.Known(0)
}

func working(c telemetry.Condition) telemetry.Gauge {
	if c == "" {
		return telemetry.Gauge{}
	}
	return truth(c == telemetry.Working)
}

func (p *page) writeChassis() {
	type gauge = telemetry.Gauge
	c := p.Chassis
	eachPart(p, "sonic_fan_up", "Whether a fan is present and works.", c.Fans,
		func(f telemetry.Fan) (string, gauge) { return f.Name, working(f.Condition) })
	eachPart(p, "sonic_fan_speed_ratio", "A fan's speed as a share of its fastest.", c.Fans,
		func(f telemetry.Fan) (string, gauge) { return f.Name, f.Speed.Times(0.01) })
	eachPart(p, "sonic_psu_up", "Whether a power supply is present and works.", c.PSUs,
		func(u telemetry.PSU) (string, gauge) { return u.Name, working(u.Condition) })
	eachPart(p, "sonic_psu_power_watts", "A power supply's output.", c.PSUs,
		func(u telemetry.PSU) (string, gauge) { return u.Name, u.Power })
	eachPart(p, "sonic_temperature_celsius", "A sensor's reading.", c.Sensors,
		func(s telemetry.Sensor) (string, gauge) { return s.Name, s.Temperature })
	eachPart(p, "sonic_temperature_limit_celsius", "A sensor's high threshold.", c.Sensors,
		func(s telemetry.Sensor) (string, gauge) { return s.Name, s.High })
	eachPart(p, "sonic_service_up", "Whether a SONiC service runs.", p.Services,
		func(s telemetry.Service) (string, gauge) { return s.Name, truth(s.Up) })
}

func (p *page) single(name, help string, value telemetry.Gauge) {
	p.family(name, help)
	p.gauge("", value)
}

func (p *page) writeHost() {
	if len(p.Host.CPU) > 0 {
		p.single("sonic_cpu_busy_ratio", "The share of all cores' time that was used.", telemetry.Known(p.Host.CPU[0]))
	}
	p.single("sonic_memory_size_bytes", "The switch's memory.", p.Host.MemoryTotal)
	p.single("sonic_memory_available_bytes", "Memory that programs can still take.", p.Host.MemoryAvailable)
	p.single("sonic_uptime_seconds", "Time since the switch started.", p.Host.Uptime)
}

func (p *page) writeRouting() {
	p.family("sonic_bgp_session_up", "Whether a BGP session is established.")
	for _, session := range p.BGP {
		p.flag(p.labels("neighbor", session.Neighbor), session.Established)
	}
	p.family("sonic_bgp_received_prefixes", "Prefixes received from a neighbour.")
	for _, session := range p.BGP {
		p.gauge(p.labels("neighbor", session.Neighbor), session.Prefixes)
	}
	p.family("sonic_ecmp_routes", "Multipath routes by their number of paths.")
	var routes []int
	for _, group := range p.Routing.Groups {
		routes = append(routes, make([]int, max(len(group.Members)+1-len(routes), 0))...)
		routes[len(group.Members)] += group.Routes
	}
	for paths, count := range routes {
		p.gauge(p.labels("paths", strconv.Itoa(paths)), telemetry.Gauge{Value: float64(count), Valid: count > 0})
	}
}

func (p *page) writeHealth(alarms explain.Alarms) {
	p.single("ucentral_redis_up", "Whether SONiC's database can be read.", truth(p.Seq > 0 && p.Unreachable == ""))
	eachGroup := func(name, help string, value func(*telemetry.Table) telemetry.Gauge) {
		p.family(name, help)
		for group := range telemetry.FirstDetail {
			if table := &p.Tables[group]; !table.Empty() {
				p.gauge(p.labels("group", group.Info().Name), value(table))
			}
		}
	}
	eachGroup("ucentral_counters_age_seconds", "Time since a counter group was polled.", func(t *telemetry.Table) telemetry.Gauge {
		return telemetry.Known(p.At.Sub(t.At).Seconds())
	})
	eachGroup("ucentral_counters_stale", "Whether a counter group's values are old.", func(t *telemetry.Table) telemetry.Gauge {
		return truth(t.Stale)
	})
	p.single("ucentral_health_score", "Health from 0 to 100.", telemetry.Known(float64(alarms.Unsilenced().Health().Score)))
	p.family("ucentral_alarm", "The alarms that stand.")
	p.writeAlarms(alarms.Active, false)
	p.family("ucentral_alarm_silenced", "The alarms that stand, and that an operator has silenced.")
	p.writeAlarms(alarms.Active, true)
}

func (p *page) writeAlarms(alarms []explain.Alarm, silenced bool) {
	written := map[string]bool{}
	for _, alarm := range alarms {
		if (alarm.Silenced != nil) != silenced {
			continue
		}
		// Two priorities of one port can each have an alarm, and a series must not repeat.
		if labels := p.labels("code", string(alarm.Code), "severity", string(alarm.Severity), "resource", alarm.Resource); !written[labels] {
			written[labels] = true
			p.flag(labels, true)
		}
	}
}
