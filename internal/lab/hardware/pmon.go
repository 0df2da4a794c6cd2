package hardware

import (
	"context"
	"fmt"
	"math"
	"time"
)

// Fans returns the names of the platform's fans.
func Fans() []string { return []string{"fan1", "fan2", "fan3", "fan4"} }

// sense writes the rows of xcvrd, thermalctld and psud that have changed, or all if Redis has lost them.
func (s *syncd) sense(ctx context.Context, l layout, causes causes, now time.Time) {
	const witness = "TEMPERATURE_INFO|ASIC"
	if s.sensed == nil || s.state.Exists(ctx, witness).Val() == 0 {
		s.sensed = map[string]string{}
	}
	pipe := s.state.Pipeline()
	write := func(key string, fields ...any) {
		if text := fmt.Sprint(fields...); s.sensed[key] != text {
			s.sensed[key] = text
			pipe.HSet(ctx, key, fields...)
		}
	}
	heat := 58
	for _, fan := range Fans() {
		status, speed := "True", 45
		if causes.has(FanFailure, fan) {
			status, speed, heat = "False", 0, heat+6
		}
		write("FAN_INFO|"+fan, "presence", "True", "status", status, "speed", speed, "speed_target", 45)
	}
	write(witness, "temperature", heat, "high_threshold", 85, "critical_high_threshold", 95)
	for _, psu := range []string{"PSU 1", "PSU 2"} {
		write("PSU_INFO|"+psu, "presence", "true", "status", "true", "voltage", 12, "current", 20, "power", 240, "temp", 38)
	}
	for _, p := range l.ports {
		const light = 0.5 // dBm
		write("TRANSCEIVER_INFO|"+p.name, "type", "QSFP28 or later", "manufacturer", "ucentral-lab", "model", "SIMULATED", "serial", p.name)
		write("TRANSCEIVER_DOM_THRESHOLD|"+p.name, "rxpowerlowalarm", -10.4, "rxpowerlowwarning", -7.4, "rxpowerhighwarning", 4.5,
			"rxpowerhighalarm", 6.5, "templowalarm", -5, "templowwarning", 0, "temphighwarning", 70, "temphighalarm", 75)
		fields := []any{"temperature", 45, "voltage", 3.3}
		for _, lane := range []string{"1", "2", "3", "4"} {
			var received any = light
			if !p.up {
				received = "-inf"
			} else if lane == "1" {
				received = math.Round(10*(light-causes.lightLost(p.name, now))) / 10
			}
			fields = append(fields, "rx"+lane+"power", received, "tx"+lane+"power", 1.2, "tx"+lane+"bias", 40)
		}
		write("TRANSCEIVER_DOM_SENSOR|"+p.name, fields...)
	}
	if _, err := pipe.Exec(ctx); err != nil {
		s.sensed = nil
	}
}
