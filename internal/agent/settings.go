package agent

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"ucentral-agent/internal/agent/ucentral"
	"ucentral-agent/internal/sonic"
)

// Paths on the switch.
const (
	settingsPath = "etc/ucentral/agent.yaml"
	stateDir     = "var/lib/ucentral"
)

// What to do about a hand edit.
const (
	driftRepair = "repair"
	driftReport = "report"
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

	Drift      string `yaml:"drift"`
	ConfigSave bool   `yaml:"config-save"`
	// EvidenceTimeout is how long one stage may take to show in the ASIC or in FRR.
	EvidenceTimeout time.Duration `yaml:"evidence-timeout"`
	// Probation is how long sessions may take to come back after a push.
	Probation time.Duration `yaml:"probation"`
	// BMP runs the loopback BMP station even for a document without wcmp or quarantine.
	BMP bool `yaml:"bmp"`

	LinkSettings      `yaml:",inline"`
	TelemetrySettings `yaml:",inline"`
}

// LoadSettings reads a switch's settings. A missing file gives the defaults.
func LoadSettings(host sonic.Host) (Settings, error) {
	path := host.Path(settingsPath)
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return Settings{}, err
	}
	s, err := parseSettings(text)
	if err != nil {
		return s, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

func parseSettings(text []byte) (Settings, error) {
	s := Settings{
		Version: 1, Cert: "/etc/ucentral/cert.pem", Key: "/etc/ucentral/key.pem", CA: "/etc/ucentral/cas.pem",
		Drift: driftRepair, ConfigSave: true, EvidenceTimeout: 20 * time.Second, Probation: 40 * time.Second,
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	err := decoder.Decode(&s)
	if err == nil || errors.Is(err, io.EOF) {
		err = s.check()
	} else if at := regexp.MustCompile(`(?m)^ *\t|^[^#\n]*\x{a0}`).FindIndex(text); at != nil {
		// The parser's own message does not name what the eye cannot see.
		err = fmt.Errorf("%w (line %d has a tab or a no-break space where YAML wants plain spaces)", err, 1+bytes.Count(text[:at[0]], []byte("\n")))
	}
	return s, err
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
	if s.Drift = strings.ToLower(s.Drift); s.Drift != driftRepair && s.Drift != driftReport {
		problems = append(problems, fmt.Errorf("drift: found %q, expected %s or %s", s.Drift, driftRepair, driftReport))
	}
	for name, wait := range map[string]time.Duration{"evidence-timeout": s.EvidenceTimeout, "probation": s.Probation} {
		if wait < time.Second || wait > time.Minute {
			problems = append(problems, fmt.Errorf("%s: found %s, expected 1s to 1m", name, wait))
		}
	}
	return errors.Join(problems...)
}
