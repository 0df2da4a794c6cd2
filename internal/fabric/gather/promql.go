package gather

import (
	"fmt"
	"strconv"

	"ucentral-agent/internal/api"
	"ucentral-agent/telemetry"
)

// figure is one field of a port's sample, as a query of the agent's metrics. Each series has the labels instance and device.
type figure struct {
	query string
	set   func(p *api.PortSample, value float64, labels map[string]string)
}

// rate is short, so that a young storm is not averaged away. Where scrapes are too seldom for that, it takes the last two.
func rate(metric string) string { return fmt.Sprintf("(rate(%s[30s]) or irate(%[1]s[3m]))", metric) }

func perPort(operator, series string) string {
	return fmt.Sprintf("%s by (instance, device) (%s)", operator, series)
}

func ofSpeed(bytesPerSecond string) string {
	return fmt.Sprintf("(%s / %s)", bytesPerSecond, perPort("max", "sonic_interface_speed_bytes_per_second"))
}

func gauge(query string, field func(*api.PortSample) *telemetry.Gauge) figure {
	return figure{query, func(p *api.PortSample, value float64, _ map[string]string) { *field(p) = telemetry.Known(value) }}
}

// linkFigures describe the links. A later one overrules an earlier.
func linkFigures() []figure {
	return []figure{
		{"sonic_interface_info", func(p *api.PortSample, _ float64, labels map[string]string) { p.Alias = labels["alias"] }},
		{"sonic_interface_speed_bytes_per_second", func(p *api.PortSample, bytes float64, _ map[string]string) { p.Speed = int(bytes * 8 / 1e6) }},
		{"sonic_interface_up == 1", func(p *api.PortSample, _ float64, _ map[string]string) { p.State = api.PortUp }},
		{"sonic_interface_up == 0", func(p *api.PortSample, _ float64, _ map[string]string) { p.State = api.PortDown }},
		{"sonic_interface_enabled == 0", func(p *api.PortSample, _ float64, _ map[string]string) { p.State = api.PortShut }},
		{"increase(sonic_interface_transitions_total[1m]) > 0", func(p *api.PortSample, flaps float64, _ map[string]string) { p.Flaps = int(flaps) }},
		{"sonic_queue_pfc_stormed == 1", func(p *api.PortSample, _ float64, labels map[string]string) {
			p.Stormed = true
			p.Priority, _ = strconv.Atoi(labels["queue"]) // the agent writes a number
		}},
	}
}

// trafficFigures are what the agent works out for a live sample, but each of the worst lossless priority on its own.
func trafficFigures() []figure {
	const (
		longestPauseBytes = " * 65535 * 512 / 8"
		losslessGroup     = " and on (instance, device, priority) sonic_pfc_lossless_info"
		losslessQueues    = `label_replace(sonic_pfc_lossless_info, "queue", "$1", "priority", "(.*)")`
		lossless          = " and on (instance, device, queue) " + losslessQueues
		lossy             = " unless on (instance, device, queue) (" + losslessQueues + " or sonic_cnp_transmit_packets_total)"
	)
	port := func(counter string) string { return perPort("max", rate("sonic_interface_"+counter+"_total")) }
	byFrames := func(metric string) string {
		return ofSpeed(perPort("max", rate(metric)+losslessGroup) + longestPauseBytes)
	}
	timed, mostPaused := perPort("max", rate("sonic_pfc_paused_seconds_total")), byFrames("sonic_pfc_receive_frames_total")
	marked := rate("sonic_queue_ecn_marked_packets_total") + " / clamp_min(" + rate("sonic_queue_packets_total") + ", 1000)"
	drops := rate("sonic_queue_dropped_packets_total")
	ingressDrops := rate("sonic_priority_group_dropped_packets_total") + losslessGroup
	errors, wrongSize := port("receive_errors"), port("receive_oversize_packets")+" - "+port("receive_undersize_packets")
	return []figure{
		gauge(ofSpeed(port("receive_bytes")), func(p *api.PortSample) *telemetry.Gauge { return &p.Rx }),
		gauge(ofSpeed(port("transmit_bytes")), func(p *api.PortSample) *telemetry.Gauge { return &p.Tx }),
		gauge(ofSpeed(perPort("sum", rate("sonic_queue_bytes_total")+lossy)), func(p *api.PortSample) *telemetry.Gauge { return &p.Lossy }),
		// The time may be the watchdog's estimate, so it is cut to what the frames can have paused.
		gauge(fmt.Sprintf("clamp_max(%s < %s or %[2]s or %[1]s, 1)", timed, mostPaused), func(p *api.PortSample) *telemetry.Gauge { return &p.Paused }),
		gauge("clamp_max("+byFrames("sonic_pfc_transmit_frames_total")+", 1)", func(p *api.PortSample) *telemetry.Gauge { return &p.Pausing }),
		gauge(perPort("max", "sonic_queue_depth_bytes"+lossless), func(p *api.PortSample) *telemetry.Gauge { return &p.Queue }),
		gauge(perPort("max", marked+lossless), func(p *api.PortSample) *telemetry.Gauge { return &p.Marked }),
		gauge(perPort("sum", drops+lossless+" or "+ingressDrops), func(p *api.PortSample) *telemetry.Gauge { return &p.LosslessDrops }),
		gauge(perPort("sum", drops+lossy), func(p *api.PortSample) *telemetry.Gauge { return &p.LossyDrops }),
		gauge(fmt.Sprintf("%s > 0 or clamp_min(%s - %s, 0) or %[2]s", port("fec_uncorrectable_codewords"), errors, wrongSize),
			func(p *api.PortSample) *telemetry.Gauge { return &p.Errors }),
	}
}
