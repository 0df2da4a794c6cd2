package explain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"ucentral-agent/telemetry"
)

const (
	redisDelay   = 5 * time.Second
	serviceDelay = 10 * time.Second
	hostDelay    = time.Minute
	busyCPU      = 0.95
	lowMemory    = 0.05
	coolingSlack = 2 // degrees that a hot sensor must fall for its finding to end
)

func newObservation(code Code, severity Severity, resource, summary, nextStep string) observation {
	return observation{Finding: Finding{Code: code, Severity: severity, Resource: resource, Summary: summary, NextStep: nextStep}}
}

func (x *examination) checkChassis() {
	var failedFan string
	for _, fan := range x.Chassis.Fans {
		if fan.Condition != telemetry.Failed && fan.Condition != telemetry.Missing || inEmptyBay(x, fan) {
			continue
		}
		o := newObservation(FanFailed, Warning, fan.Name, fmt.Sprintf("Fan %s: %s", fan.Name, fan.Condition), "Reseat or replace the fan tray.")
		o.cause = "fan/" + fan.Name
		o.cite("the platform reports it %s", fan.Condition)
		if fan.Speed.Valid && fan.Target.Valid {
			o.cite("it turns at %.0f%% and should at %.0f%%", fan.Speed.Value, fan.Target.Value)
		}
		if failedFan == "" {
			failedFan = o.cause
		}
		x.report(o)
	}
	for _, psu := range x.Chassis.PSUs {
		powered := x.engine.memory.powered
		// A bay that has always been empty is somebody's choice.
		if psu.Condition == telemetry.Failed || psu.Condition == telemetry.Missing && powered[psu.Name] {
			o := newObservation(PSUFailed, Warning, psu.Name, fmt.Sprintf("Power supply %s: %s", psu.Name, psu.Condition), "Check its feed and cord, then replace it.")
			o.cite("the platform reports it %s", psu.Condition)
			x.report(o)
		}
		if psu.Condition == telemetry.Working {
			powered[psu.Name] = true
		}
	}
	x.checkTemperatures(failedFan)
}

// inEmptyBay reports whether a fan is that of a power supply which has never been there. Platforms name such a fan
// after its supply, as "PSU2 Fan" or "psu2_fan1" for "PSU 2".
func inEmptyBay(x *examination, fan telemetry.Fan) bool {
	plain := strings.NewReplacer(" ", "", "_", "", "-", "")
	name := plain.Replace(strings.ToLower(fan.Name))
	return slices.ContainsFunc(x.Chassis.PSUs, func(psu telemetry.PSU) bool {
		empty := psu.Condition == telemetry.Missing && !x.engine.memory.powered[psu.Name]
		return empty && strings.HasPrefix(name, plain.Replace(strings.ToLower(psu.Name))+"fan")
	})
}

// checkTemperatures makes one finding of all sensors, which shares the alarm of a fan that failed before it.
func (x *examination) checkTemperatures(cause string) {
	o := newObservation(Overheating, Warning, "chassis", "The switch is too hot", "Check the fans, the air flow and the inlet temperature.")
	o.cause = cause
	var slack float64
	if x.standing(Overheating, o.Resource) {
		slack = coolingSlack
	}
	for _, sensor := range x.Chassis.Sensors {
		switch t := sensor.Temperature; {
		case sensor.Critical.Value > 0 && t.AtLeast(sensor.Critical.Value):
			o.Severity = Critical
			o.cite("%s is at %.1f C; %.1f C is critical", sensor.Name, t.Value, sensor.Critical.Value)
		case sensor.High.Value > 0 && t.AtLeast(sensor.High.Value-slack):
			o.cite("%s is at %.1f C; its limit is %.1f C", sensor.Name, t.Value, sensor.High.Value)
		default:
			continue
		}
		o.basis.sensors = append(o.basis.sensors, sensor.Name)
	}
	if len(o.Evidence) > 0 {
		x.report(o)
	}
}

// checkServices shares one alarm among services, which mostly fall together, and with the counters that stop with them.
func (x *examination) checkServices() {
	for _, service := range x.Services {
		if service.Up || service.Skipped {
			continue
		}
		o := newObservation(ServiceDown, Warning, service.Name, "Service "+service.Name+" is down", "Read its log: journalctl -u "+service.Name)
		o.delay, o.cause = serviceDelay, "software"
		if service.Name == "swss" || service.Name == "syncd" || service.Name == "bgp" {
			o.Severity = Critical
		}
		if service.Reason != "" {
			o.cite("SONiC gives the reason: %s", service.Reason)
		}
		x.report(o)
	}
}

func (x *examination) checkVisibility() {
	ports := &x.Tables[telemetry.GroupPort]
	if x.Unreachable != "" {
		o := newObservation(RedisDown, Critical, "redis", "SONiC's database cannot be read", "Check the database service: systemctl status database")
		o.delay, o.cause = redisDelay, "software"
		o.cite("%s", x.Unreachable)
		x.report(o)
	} else if ports.Stale && !ports.Disabled && !ports.Empty() {
		o := newObservation(CountersStale, Warning, "syncd", "Port counters have stopped", "Check syncd and counterpoll show. After a warm start, polling rests for a minute.")
		o.delay, o.cause = serviceDelay, "software"
		o.cite("the latest poll was %s ago, and the interval is %s", x.At.Sub(ports.At).Round(time.Second), ports.Interval)
		x.report(o)
	}
}

func (x *examination) checkHost() {
	host := &x.Host
	o := newObservation(HostOverloaded, Warning, "host", "The switch's own computer is overloaded", "Find the process: show processes cpu, show processes memory")
	o.delay = hostDelay
	if len(host.CPU) > 0 && host.CPU[0] >= busyCPU {
		o.cite("the CPU is %s busy", percent(host.CPU[0]))
	}
	if host.MemoryAvailable.Below(lowMemory * host.MemoryTotal.Value) {
		o.cite("%s of the memory is available", percent(host.MemoryAvailable.Value/host.MemoryTotal.Value))
	}
	if len(o.Evidence) > 0 {
		x.report(o)
	}
}
