package hardware

import (
	"context"
	"fmt"
	"math"
	"strconv"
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
	cages := map[string][]port{}
	for _, p := range l.ports {
		cages[p.cage] = append(cages[p.cage], p)
	}
	for _, legs := range cages {
		first := legs[0].name
		for _, p := range legs {
			write("TRANSCEIVER_INFO|"+p.name, "type", "QSFP28 or later", "manufacturer", "ucentral-lab", "model", "SIMULATED", "serial", first)
		}
		// As from 202505 on, the readings of all lanes stand under the module's first port.
		write("TRANSCEIVER_DOM_THRESHOLD|"+first, "rxpowerlowalarm", -10.4, "rxpowerlowwarning", -7.4, "rxpowerhighwarning", 4.5,
			"rxpowerhighalarm", 6.5, "templowalarm", -5, "templowwarning", 0, "temphighwarning", 70, "temphighalarm", 75)
		write("TRANSCEIVER_DOM_SENSOR|"+first, readModule(legs, causes, now)...)
	}
	if _, err := pipe.Exec(ctx); err != nil {
		s.sensed = nil
	}
}

// readModule returns the readings of a module, which has a lane for each of the ASIC's in a breakout, and otherwise four.
func readModule(legs []port, causes causes, now time.Time) []any {
	const light = 0.5 // dBm
	fields, number := []any{"temperature", 45, "voltage", 3.3}, 0
	for _, p := range legs {
		if len(legs) == 1 {
			p.lanes = 4
		}
		for lane := range p.lanes {
			var received any = light
			if !p.up {
				received = "-inf"
			} else if lane == 0 {
				received = math.Round(10*(light-causes.lightLost(p.name, now))) / 10
			}
			number++
			n := strconv.Itoa(number)
			fields = append(fields, "rx"+n+"power", received, "tx"+n+"power", 1.2, "tx"+n+"bias", 40)
		}
	}
	return fields
}
