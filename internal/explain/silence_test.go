package explain

import (
	"testing"
	"time"

	"ucentral-agent/telemetry"
)

func TestSilenceHoldsBackOnlyWhatItNames(t *testing.T) {
	fan := part{code: FanFailed, resource: "fan1"}
	storm := func(port string) part { return part{code: PFCStorm, resource: port, port: port, critical: true} }
	onPort, onFans := Silences{{Port: "Ethernet4"}}, Silences{{Code: FanFailed}}
	for name, c := range map[string]struct {
		silences Silences
		parts    []part
		want     bool
	}{
		"its port":                      {onPort, []part{storm("Ethernet4")}, true},
		"a port with a longer name":     {onPort, []part{storm("Ethernet40")}, false},
		"a row of its port":             {onPort, []part{{code: "shut-by-hand", resource: "PORT|Ethernet4"}}, true},
		"a session on its port":         {onPort, []part{{code: BGPDown, resource: "10.0.0.1", port: "Ethernet4"}}, true},
		"a storm on a second port too":  {onPort, []part{storm("Ethernet4"), storm("Ethernet8")}, false},
		"its code":                      {onFans, []part{fan}, true},
		"another code":                  {onFans, []part{storm("Ethernet4")}, false},
		"the heat that follows its fan": {onFans, []part{fan, {code: Overheating, resource: "chassis"}}, false},
	} {
		alarm := Alarm{Code: c.parts[0].code, Resource: c.parts[0].resource}.with(c.parts)
		if silenced := c.silences.Of(alarm) != nil; silenced != c.want {
			t.Errorf("%s: silenced is %t", name, silenced)
		}
	}
}

func TestHeatIsNotHiddenByASilencedFan(t *testing.T) {
	engine, silences := New(0), Silences{{Code: FanFailed}}
	for i, c := range []struct {
		celsius float64
		sent    int
	}{{50, 0}, {99, 1}} {
		engine.Observe(&telemetry.Snapshot{At: time.Unix(int64(i+1), 0), Inventory: &telemetry.Inventory{}, Chassis: telemetry.Chassis{
			Fans:    []telemetry.Fan{{Name: "fan1", Condition: telemetry.Failed}},
			Sensors: []telemetry.Sensor{{Name: "ASIC", Temperature: telemetry.Known(c.celsius), Critical: telemetry.Known(95)}},
		}}, nil)
		marked := engine.Alarms().Under(silences)
		if len(marked.Active) != 1 || len(marked.Unsilenced().Active) != c.sent {
			t.Errorf("at %v C: %+v", c.celsius, marked.Active)
		}
	}
}

func TestSilenceEndsWhateverTheClockDoes(t *testing.T) {
	start := time.Unix(1e9, 0)
	silences := Silences{{Port: "Ethernet4", Since: start, Until: start.Add(time.Hour)}}
	for shift, want := range map[time.Duration]int{time.Minute: 1, time.Hour: 0, -MaxSilence: 0} {
		if found := len(silences.At(start.Add(shift))); found != want {
			t.Errorf("after %s, %d are in force", shift, found)
		}
	}
}
