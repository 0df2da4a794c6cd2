package settings

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"ucentral-agent/internal/explain"
	"ucentral-agent/telemetry/collect"
	"ucentral-agent/telemetry/gnmi"
	"ucentral-agent/telemetry/inband"
)

// TelemetrySettings is telemetry's part of agent.yaml. Without it no port is open.
type TelemetrySettings struct {
	// Metrics is the TCP address at which Prometheus finds /metrics.
	Metrics   string            `yaml:"metrics"`
	INT       inband.Settings   `yaml:"int"`
	GNMI      gnmi.Settings     `yaml:"gnmi"`
	PauseUnit collect.PauseUnit `yaml:"pause-unit"`
	// AlarmClearAfter is how long a cause must stay away for its alarm to clear.
	AlarmClearAfter time.Duration `yaml:"alarm-clear-after"`
}

func (s *TelemetrySettings) check() error {
	problems := []error{s.INT.Validate(), s.GNMI.Validate()}
	_, port, _ := net.SplitHostPort(s.Metrics)
	if _, err := strconv.ParseUint(port, 10, 16); s.Metrics != "" && err != nil {
		problems = append(problems, fmt.Errorf(`metrics: found %q, expected an address and port, such as ":9101"`, s.Metrics))
	}
	s.PauseUnit = collect.PauseUnit(strings.ToLower(string(s.PauseUnit)))
	if unit := s.PauseUnit; unit != "" && unit != collect.PauseMicroseconds && unit != collect.PauseQuanta {
		problems = append(problems, fmt.Errorf("pause-unit: found %q, expected %s or %s", unit, collect.PauseMicroseconds, collect.PauseQuanta))
	}
	s.AlarmClearAfter = cmp.Or(s.AlarmClearAfter, explain.DefaultClearAfter)
	if wait := s.AlarmClearAfter; wait < time.Second || wait > 10*time.Minute {
		problems = append(problems, fmt.Errorf("alarm-clear-after: found %s, expected 1s to 10m", wait))
	}
	return errors.Join(problems...)
}
