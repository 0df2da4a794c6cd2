package settings

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/ucentral"
)

// LinkSettings says how the controller is reached, and what it may do.
type LinkSettings struct {
	VRF sonic.VRF `yaml:"vrf"`
	// Serial is the one that the certificate must name, where that is not the base MAC.
	Serial        string   `yaml:"serial"`
	UploadCA      string   `yaml:"upload-ca"`
	AllowCommands []string `yaml:"allow-commands"`
}

// guardedCommands are off until the settings allow them. Until then trace serves only data ports.
var guardedCommands = []string{"factory", "script", "trace", "upgrade"}

var deviceName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,14}$`)

func (s *LinkSettings) check() error {
	var problems []error
	if s.VRF != "" && !deviceName.MatchString(string(s.VRF)) {
		problems = append(problems, fmt.Errorf("vrf: found %q, expected mgmt, default or the name of another VRF", s.VRF))
	}
	if s.Serial != "" && !ucentral.IsSerial(asSerial(s.Serial)) {
		problems = append(problems, fmt.Errorf("serial: found %q, expected 12 hexadecimal digits", s.Serial))
	}
	for i, command := range s.AllowCommands {
		s.AllowCommands[i] = strings.ToLower(command)
		if !slices.Contains(guardedCommands, s.AllowCommands[i]) {
			problems = append(problems, fmt.Errorf("allow-commands: found %q, expected some of %s", command, strings.Join(guardedCommands, ", ")))
		}
	}
	return errors.Join(problems...)
}

func asSerial(mac string) string {
	return strings.ToLower(strings.NewReplacer(":", "", "-", "", ".", "").Replace(mac))
}

// CheckSerial returns an error if a certificate's serial is not this switch's. An unknown one passes.
func (s *LinkSettings) CheckSerial(serial, baseMAC string) error {
	wanted, source := asSerial(baseMAC), "this switch's base MAC"
	if s.Serial != "" {
		wanted, source = asSerial(s.Serial), "the setting serial"
	}
	if serial == "" || wanted == "" || serial == wanted {
		return nil
	}
	return fmt.Errorf("the certificate is for serial %s, but %s is %s, so the controller takes this for another switch, and its documents are refused: "+
		"install its own certificate, or accept this one with `ucentral-agent config set serial %s`", serial, source, wanted, serial)
}

// Link returns the configuration of the controller's client.
func (s *Settings) Link(host sonic.Host) ucentral.Config {
	config := ucentral.Config{
		Server: s.Server, ServerName: s.ServerName, Dial: s.VRF.Dial,
		CertFile: host.Path(s.Cert), KeyFile: host.Path(s.Key), CAFile: host.Path(s.CA),
	}
	if s.UploadCA != "" {
		config.UploadCAFile = host.Path(s.UploadCA)
	}
	return config
}
