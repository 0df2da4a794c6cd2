// Package image lays out the file system of a lab switch, as SONiC does, and writes its factory configuration.
// The platform is the lab's own invention: no vendor sells it.
package image

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ucentral-agent/internal/lab/sonicdb"
)

// The lab's platform.
const (
	Platform       = "x86_64-ucentral_lab-r0"
	HwSKU          = "Lab-32x100G"
	DefaultPorts   = 32
	MaxPorts       = 512
	DefaultRelease = 202511
	DefaultSpeed   = 100000
	LanesPerPort   = 4
)

// Flavours and buffer models.
const (
	ARS         = "ars"
	Stock       = "stock"
	Extended    = "extended"
	Traditional = "traditional"
	Dynamic     = "dynamic"
)

// The vendors whose scripts and habits a switch can have, by SONiC's asic_type.
const (
	Virtual  = "vs"
	Broadcom = "broadcom"
	Marvell  = "marvell-teralynx"
	NVIDIA   = "mellanox"
)

// Paths under a switch's root.
const (
	ModelDir      = "usr/local/yang-models"
	HwSKUDir      = "usr/share/sonic/device/" + Platform + "/" + HwSKU
	HeadroomTable = HwSKUDir + "/pg_profile_lookup.ini"
	ReloadLock    = "etc/sonic/reload.lock"
)

// Spec describes one switch. The zero value is a 32-port switch with ARS and the traditional buffer model.
type Spec struct {
	MAC         string         `json:"mac"`
	Flavour     string         `json:"flavour"`
	BufferModel string         `json:"buffer-model"`
	ASIC        string         `json:"asic"`
	Release     int            `json:"release"`
	Ports       int            `json:"ports"`
	Speeds      map[string]int `json:"speeds"`    // Mb/s by port, where it is not the default
	NoQoS       bool           `json:"no-qos"`    // no QoS or buffer rows, as a switch leaves the factory
	Reference   string         `json:"reference"` // folder with data/sonic/yang; empty for skeletal models
}

// Speeds lists what a port with that many lanes can run at, in Mb/s.
func Speeds(lanes int) []int {
	switch lanes {
	case 1:
		return []int{10000, 25000}
	case 2:
		return []int{10000, 25000, 50000}
	}
	return []int{10000, 25000, 40000, 50000, 100000, 200000, 400000}
}

// Vendor returns the switch's asic_type.
func (s Spec) Vendor() string { return cmp.Or(s.ASIC, Virtual) }

// Lanes returns the lanes of the port with an index, as its row lists them.
func Lanes(index int) string {
	first := index * LanesPerPort
	return fmt.Sprintf("%d,%d,%d,%d", first, first+1, first+2, first+3)
}

// PortNames returns the front-panel ports in order.
func (s Spec) PortNames() []string {
	names := make([]string, cmp.Or(s.Ports, DefaultPorts))
	for i := range names {
		names[i] = fmt.Sprintf("Ethernet%d", i*LanesPerPort)
	}
	return names
}

// Check refuses what the platform does not have.
func (s Spec) Check() error {
	if !slices.Contains([]string{"", ARS, Stock, Extended}, s.Flavour) {
		return fmt.Errorf("flavour %q is none of %s, %s and %s", s.Flavour, ARS, Stock, Extended)
	}
	if !slices.Contains([]string{"", Traditional, Dynamic}, s.BufferModel) {
		return fmt.Errorf("buffer model %q is neither %s nor %s", s.BufferModel, Traditional, Dynamic)
	}
	if !slices.Contains([]string{Virtual, Broadcom, Marvell, NVIDIA}, s.Vendor()) {
		return fmt.Errorf("ASIC %q is none of %s, %s, %s and %s", s.ASIC, Virtual, Broadcom, Marvell, NVIDIA)
	}
	if s.Ports < 0 || s.Ports > MaxPorts {
		return fmt.Errorf("%d ports are not 1 to %d", s.Ports, MaxPorts)
	}
	if s.Release != 0 && (s.Release < 202111 || s.Release > 209911) {
		return fmt.Errorf("release %d is not one from 202111 on, such as %d", s.Release, DefaultRelease)
	}
	names := s.PortNames()
	for port, speed := range s.Speeds {
		if !slices.Contains(names, port) {
			return fmt.Errorf("no port %q: the platform has Ethernet0, Ethernet4, ... %s", port, names[len(names)-1])
		}
		if !slices.Contains(Speeds(LanesPerPort), speed) {
			return fmt.Errorf("%s: no speed %d: the platform has %v Mb/s", port, speed, Speeds(LanesPerPort))
		}
	}
	return nil
}

// ReleaseNumber returns the switch's release of SONiC.
func (s Spec) ReleaseNumber() int { return cmp.Or(s.Release, DefaultRelease) }

func (s Spec) version() string {
	return fmt.Sprintf("build_version: '%[1]d.0-lab'\nrelease: '%[1]d'\nasic_type: %s\n", s.ReleaseNumber(), s.Vendor())
}

// DatabaseConfig is the database_config.json of a switch with one Redis.
const DatabaseConfig = `{
    "INSTANCES": {"redis": {"unix_socket_path": "/var/run/redis/redis.sock"}},
    "DATABASES": {
        "APPL_DB": {"id": 0, "separator": ":", "instance": "redis"},
        "ASIC_DB": {"id": 1, "separator": ":", "instance": "redis"},
        "COUNTERS_DB": {"id": 2, "separator": ":", "instance": "redis"},
        "CONFIG_DB": {"id": 4, "separator": "|", "instance": "redis"},
        "FLEX_COUNTER_DB": {"id": 5, "separator": ":", "instance": "redis"},
        "STATE_DB": {"id": 6, "separator": "|", "instance": "redis"},
        "APPL_STATE_DB": {"id": 14, "separator": ":", "instance": "redis"}
    },
    "VERSION": "1.0"
}
`

// Build writes the switch's files under root, with the factory configuration as the saved one.
func Build(root string, spec Spec) error {
	if err := spec.Check(); err != nil {
		return err
	}
	for path, content := range map[string]string{
		"etc/sonic/sonic_version.yml":                 spec.version(),
		"var/run/redis/sonic-db/database_config.json": DatabaseConfig,
		HeadroomTable: headroomTable(),
		PlatformFile:  platformJSON(spec),
		ReloadLock:    "",
	} {
		if err := WriteFile(root, path, content, 0o644); err != nil {
			return err
		}
	}
	if err := errors.Join(installTemplates(root, spec), installModels(root, spec)); err != nil {
		return err
	}
	if spec.Flavour == Extended {
		if err := extend(root); err != nil {
			return err
		}
	}
	return Factory(spec).Save(sonicdb.SavedFile(root))
}

// WriteFile writes a file under root, making its directory.
func WriteFile(root, path, content string, mode os.FileMode) error {
	path = filepath.Join(root, path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), mode)
}

// WriteProgram installs a program under root that runs command, followed by its own arguments.
func WriteProgram(root, path string, command ...string) error {
	script := "#!/bin/sh\nexec"
	for _, word := range command {
		script += " '" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return WriteFile(root, path, script+" \"$@\"\n", 0o755)
}

// MaxPortHeadroom is the most buffer that one port may reserve.
const MaxPortHeadroom = 2 << 20

// ASICName is the key of ASICTable in STATE_DB.
const ASICName = "LAB"

// ASICTable returns the figures from which the dynamic buffer model calculates headroom. Delays are in KiB.
func ASICTable() sonicdb.Row {
	return sonicdb.Row{
		"cell_size": "144", "pipeline_latency": "19", "mac_phy_delay": "0.8", "peer_response_time": "3.8",
		"port_reserved_shp": "20", "port_max_shp": "8192",
	}
}

// PipelineBytes is the platform's xon: what the ASIC itself holds.
const PipelineBytes = 19456

// PauseQuanta is how long a peer at some speed may take to stop, in units of 64 bytes.
func PauseQuanta(speed int) int {
	return map[int]int{10000: 67, 25000: 80, 40000: 118, 50000: 147, 100000: 394, 200000: 453, 400000: 905}[speed]
}

// Xoff is the lab ASIC's headroom: the bytes that can arrive after a pause, half as much again for cell waste.
func Xoff(speed, metres, mtu int) int {
	inFlight := 2*mtu + speed*metres/792 + 64*PauseQuanta(speed) + 820
	return (inFlight*3/2 + 1023) / 1024 * 1024
}

func headroomTable() string {
	var table strings.Builder
	table.WriteString("# Lossless profiles of the lab's platform. They describe no real ASIC.\n# speed cable size xon xoff threshold\n")
	for _, metres := range []int{5, 40, 300} {
		for _, speed := range Speeds(LanesPerPort) {
			fmt.Fprintf(&table, "%7d %4dm %6d %6d %7d 0\n", speed, metres, PipelineBytes, PipelineBytes, Xoff(speed, metres, 9100))
		}
	}
	return table.String()
}
