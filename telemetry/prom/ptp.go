package prom

import "ucentral-agent/telemetry"

func (p *page) writePTP() {
	clock := p.PTP
	if clock == nil {
		return
	}
	single := func(name, help string, value telemetry.Gauge) {
		p.family("ucentral_ptp_"+name, help)
		p.gauge("", value)
	}
	p.family("ucentral_ptp_up", "Whether ptp4l answers.")
	p.flag("", clock.Problem == "")
	single("grandmaster_changes_total", "Changes of grandmaster.", telemetry.Known(float64(clock.Changes)))
	single("offset_limit_seconds", "The offset past which an alarm is raised.", clock.OffsetLimit.Times(1e-9))
	if clock.Problem != "" {
		return
	}
	p.family("ucentral_ptp_info", "The clock, and the grandmaster that it has, if any.")
	p.flag(p.labels("role", clock.Role, "profile", clock.Profile, "timestamping", clock.Timestamping, "clock", clock.Identity, "grandmaster", clock.Grandmaster), true)
	p.family("ucentral_ptp_locked", "Whether a hardware clock is steered to the grandmaster's time.")
	p.flag("", clock.Locked)
	single("offset_seconds", "Offset from the neighbour that the clock follows.", clock.Offset.Times(1e-9))
	single("path_delay_seconds", "Mean delay of the path to that neighbour.", clock.PathDelay.Times(1e-9))
	single("steps_removed", "Links between the clock and its grandmaster.", clock.Steps)
	p.family("ucentral_ptp_port_state", "The state of each port of the clock.")
	for _, port := range clock.Ports {
		p.flag(p.labels("device", port.Name, "state", port.State), true)
	}
}
