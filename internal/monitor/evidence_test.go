package monitor

import (
	"testing"
	"time"

	"ucentral-agent/internal/switchtest"
	"ucentral-agent/telemetry"
)

func (r *rig) erase(db int, key string) { r.DB(db).Del(r.t.Context(), key) }

func TestMissingEvidenceClearsNoAlarm(t *testing.T) {
	state := func(key string, pairs ...any) func(*rig) {
		return func(r *rig) { r.Write(switchtest.State, key, pairs...) }
	}
	gone := func(db int, key string) func(*rig) { return func(r *rig) { r.erase(db, key) } }
	dim, hot := state("TRANSCEIVER_DOM_SENSOR|Ethernet4", "rx1power", -8), state("TEMPERATURE_INFO|ASIC", "temperature", 96)
	drops := func(r *rig) { r.Rate("Ethernet4:3", telemetry.QueueDroppedPackets, 50) }
	for name, c := range map[string]struct{ cause, hide func(*rig) }{
		"a fan's row goes":          {state("FAN_INFO|fan1", "status", "False"), gone(switchtest.State, "FAN_INFO|fan1")},
		"a supply's state is N/A":   {state("PSU_INFO|PSU 1", "status", "false"), state("PSU_INFO|PSU 1", "status", "N/A")},
		"a sensor reads N/A":        {hot, state("TEMPERATURE_INFO|ASIC", "temperature", "N/A")},
		"a lane reads N/A":          {dim, state("TRANSCEIVER_DOM_SENSOR|Ethernet4", "rx1power", "N/A")},
		"a module's row goes":       {dim, gone(switchtest.State, "TRANSCEIVER_INFO|Ethernet4")},
		"the services' rows go":     {state("ALL_SERVICE_STATUS|swss", "service_status", "Down"), gone(switchtest.State, "ALL_SERVICE_STATUS|swss")},
		"a dead link's row goes":    {func(r *rig) { r.setLink("Ethernet4", "down") }, gone(switchtest.Appl, "PORT_TABLE:Ethernet4")},
		"the queues' polls stall":   {drops, func(r *rig) { r.NextPoll[telemetry.GroupQueue] = r.Now.Add(time.Hour) }},
		"the drops' counter is N/A": {drops, func(r *rig) { r.Unsupport("", telemetry.QueueDroppedPackets) }},
		"the queues' polling is off": {drops, func(r *rig) {
			r.Write(switchtest.Config, "FLEX_COUNTER_TABLE|QUEUE", "FLEX_COUNTER_STATUS", "disable")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.run(2)
			c.cause(r)
			r.run(21)
			c.hide(r)
			r.run(55)
			if len(r.announced) != 1 {
				t.Errorf("announced %+v", r.announced)
			}
		})
	}
}

func TestNoAlarmStandsOnAHealthySwitch(t *testing.T) {
	down := func(r *rig, name, reason string) {
		r.Write(switchtest.State, "ALL_SERVICE_STATUS|"+name, "service_status", "Down", "fail_reason", reason)
	}
	for name, c := range map[string]struct {
		edit   func(*rig)
		alarms int
	}{
		"skipped by ExecCondition": {func(r *rig) { down(r, "gnoi-shutdown", "exec-condition") }, 0},
		"skipped by a condition":   {func(r *rig) { down(r, skippedService, "Inactive") }, 0},
		"stopped":                  {func(r *rig) { down(r, "lldp", "Inactive") }, 1},
		"a disabled feature": {func(r *rig) {
			down(r, "nat", "Inactive")
			r.Write(switchtest.Config, "FEATURE|nat", "state", "disabled")
		}, 0},
		"a unit that is no longer wanted": {func(r *rig) {
			down(r, "mine", "exit-code")
			r.run(15)
			r.erase(switchtest.State, "ALL_SERVICE_STATUS|mine")
		}, 0},
		"the fan of an empty bay":    {func(r *rig) { r.Write(switchtest.State, "FAN_INFO|psu2_fan1", "presence", "False") }, 0},
		"the fan of a fitted supply": {func(r *rig) { r.Write(switchtest.State, "FAN_INFO|psu1_fan1", "presence", "False") }, 1},
		"a module that measures nothing": {func(r *rig) {
			r.Write(switchtest.State, "TRANSCEIVER_DOM_SENSOR|Ethernet4", "voltage", 0)
			r.Write(switchtest.State, "TRANSCEIVER_DOM_THRESHOLD|Ethernet4", "vcclowalarm", 2.97, "vcchighalarm", 3.63)
		}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			c.edit(r)
			r.run(20)
			if active := r.monitor.Alarms().Active; len(active) != c.alarms {
				t.Errorf("want %d alarms, got %+v", c.alarms, active)
			}
		})
	}
}

func TestAnOpticAlarmNamesItsLeg(t *testing.T) {
	for field, want := range map[string]string{"rx3power": "Ethernet8", "temperature": "Ethernet0"} {
		t.Run(field, func(t *testing.T) {
			r := newRig(t)
			for i, port := range r.Ports[:4] {
				r.Write(switchtest.Config, "PORT|"+port, "index", 1, "subport", i+1, "lanes", i)
				r.erase(switchtest.State, "TRANSCEIVER_DOM_SENSOR|"+port)
			}
			const module = "TRANSCEIVER_DOM_SENSOR|Ethernet0"
			r.Write(switchtest.State, module, "rx1power", 0, "rx2power", 0, "rx3power", 0, "rx4power", 0, field, 72)
			r.run(3)
			if len(r.announced) != 1 || r.announced[0].Resource != want {
				t.Errorf("want one alarm on %s, got %+v", want, r.announced)
			}
		})
	}
}
