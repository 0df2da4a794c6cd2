// Package settings reads, checks and edits agent.yaml.
package settings

import (
	"errors"
	"fmt"
	"net"
	"reflect"
	"strings"
	"time"

	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/ucentral"
)

const filePath = "etc/ucentral/agent.yaml"

// What to do about a hand edit.
const (
	DriftRepair = "repair"
	DriftReport = "report"
)

// Settings is /etc/ucentral/agent.yaml.
type Settings struct {
	// Version is the file's format; a file without one has format 1.
	Version int `yaml:"version"`
	// Server is the controller, as host[:15002]. Without it the agent runs standalone.
	Server     string `yaml:"server"`
	ServerName string `yaml:"server-name"`
	Cert       string `yaml:"cert"`
	Key        string `yaml:"key"`
	CA         string `yaml:"ca"`

	Drift string `yaml:"drift"`
	// ConfigSave writes the agent's rows to config_db.json after each commit.
	ConfigSave bool `yaml:"config-save"`
	// EvidenceTimeout is how long one stage may take to show in the ASIC or in FRR.
	EvidenceTimeout time.Duration `yaml:"evidence-timeout"`
	// Probation is how long sessions may take to come back after a push.
	Probation time.Duration `yaml:"probation"`
	// BMP runs the loopback BMP station even for a document without wcmp or quarantine.
	BMP bool `yaml:"bmp"`

	LinkSettings      `yaml:",inline"`
	TelemetrySettings `yaml:",inline"`
}

// Load reads a switch's settings. A missing file gives the defaults.
func Load(host sonic.Host) (Settings, error) {
	path := host.Path(filePath)
	text, err := readFile(path)
	if err != nil {
		return Settings{}, err
	}
	s, err := parseSettings(text)
	if err != nil {
		return s, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

func defaults() Settings {
	return Settings{
		Version: 1, Cert: "/etc/ucentral/cert.pem", Key: "/etc/ucentral/key.pem", CA: "/etc/ucentral/cas.pem",
		Drift: DriftRepair, ConfigSave: true, EvidenceTimeout: 20 * time.Second, Probation: 40 * time.Second,
		TelemetrySettings: TelemetrySettings{AlarmClearAfter: explain.DefaultClearAfter},
	}
}

func parseSettings(text []byte) (Settings, error) {
	s := defaults()
	documents, err := parseYAML(text)
	if err != nil || len(documents) == 0 {
		return s, err
	}
	err = decode("", documents[0].Content[0], reflect.ValueOf(&s).Elem())
	if err != nil {
		return s, nameInvisible(err, text)
	}
	err = s.check()
	return s, err
}

// inForce returns the settings with the defaults that their users fill in. Those of vrf and serial depend on the running switch.
func (s *Settings) inForce(withINT bool) *Settings {
	shown := *s
	if address, err := ucentral.ParseServer(s.Server); err == nil && s.ServerName == "" {
		shown.ServerName, _, _ = net.SplitHostPort(address)
	}
	if withINT {
		shown.INT = s.INT.WithDefaults()
	}
	return &shown
}

func (s *Settings) check() error {
	problems := []error{s.LinkSettings.check(), s.TelemetrySettings.check()}
	if s.Version != 1 {
		problems = append(problems, fmt.Errorf("version: found %d, expected 1", s.Version))
	}
	if s.Server != "" {
		if _, err := ucentral.ParseServer(s.Server); err != nil {
			problems = append(problems, fmt.Errorf("server: %w", err))
		}
	}
	s.Drift = strings.ToLower(s.Drift)
	if s.Drift != DriftRepair && s.Drift != DriftReport {
		problems = append(problems, fmt.Errorf("drift: found %q, expected %s or %s", s.Drift, DriftRepair, DriftReport))
	}
	for name, wait := range map[string]time.Duration{"evidence-timeout": s.EvidenceTimeout, "probation": s.Probation} {
		if wait < time.Second || wait > time.Minute {
			problems = append(problems, fmt.Errorf("%s: found %s, expected 1s to 1m", name, wait))
		}
	}
	return errors.Join(problems...)
}
