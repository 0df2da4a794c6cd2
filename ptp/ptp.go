// Package ptp turns the ptp section into the files of ptp4l, phc2sys and synce4l. SONiC has no table for any of them.
// It does no I/O.
package ptp

import (
	"slices"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

// The roles of a clock.
const (
	Grandmaster = "grandmaster"
	Boundary    = "boundary"
	Ordinary    = "ordinary"
)

// The sources of time stamps.
const (
	Hardware = "hardware"
	Software = "software"
	auto     = "auto"
)

// The daemons.
const (
	PTP4L   = "ptp4l"
	PHC2Sys = "phc2sys"
	SyncE4L = "synce4l"
)

// Daemons lists the daemons in the order of their start.
func Daemons() []string { return []string{PTP4L, PHC2Sys, SyncE4L} }

// defaultOffsetLimit is in nanoseconds. Software time stamps are noisier than any useful limit, so they have none.
const defaultOffsetLimit = 20

// defaultStepThreshold is in nanoseconds. By itself linuxptp steps a clock only once, and can take hours to slew away a wrong first time.
const defaultStepThreshold = 1_000_000

// Config is what a ptp section runs on one switch.
type Config struct {
	Role         string   `json:"role"`
	Profile      string   `json:"profile"`
	Domain       uint8    `json:"domain"`
	Timestamping string   `json:"timestamping"`
	Ports        []string `json:"ports"`
	// OffsetLimit is in nanoseconds, and 0 for none.
	OffsetLimit      int64         `json:"offset-limit,omitempty"`
	AnnounceInterval time.Duration `json:"announce-interval"`
	SyncInterval     time.Duration `json:"sync-interval"`
	// Files has the file of each daemon that is to run. They are stored, so that a newer agent restarts none.
	Files map[string]string `json:"files"`
}

// File returns a daemon's file, or "" if it is not to run. c may be nil.
func (c *Config) File(daemon string) string {
	if c == nil {
		return ""
	}
	return c.Files[daemon]
}

// clock is a section on its way to a Config.
type clock struct {
	settings
	section      jsondoc.Value
	role         string
	timestamping string
	ports        []port
	// stepThreshold is in nanoseconds, and 0 for none.
	stepThreshold int64
	// target is CONFIG_DB as the rest of the document leaves it.
	target configdb.DB
	timing *configdb.Timing
}

// Read checks a section that is present. target is CONFIG_DB with the document's rows, and toServers has the ports that face servers.
// It returns nil if there is nothing to run.
func Read(section jsondoc.Value, target configdb.DB, toServers map[string]bool, facts *configdb.Facts) *Config {
	section.Closed("role", "profile", "domain", "priority1", "priority2", "local-priority", "log-announce-interval", "log-sync-interval",
		"log-delay-request-interval", "announce-timeout", "transport", "forwardable", "timestamping", "offset-limit-ns", "step-threshold-ns",
		"phc2sys", "ports", "synce")
	if !section.IsObject() {
		return nil
	}
	c := clock{section: section, target: target, timing: facts.Timing}
	c.role = section.Get("role").Required().OneOf("", Grandmaster, Boundary, Ordinary)
	c.settings = readSettings(section, c.role)
	c.timestamping = section.Get("timestamping").OneOf(Hardware, Hardware, Software, auto)
	c.readPorts(facts.Ports, toServers)
	limit := section.Get("offset-limit-ns").Int(0, int64(time.Second), -1)
	c.stepThreshold = section.Get("step-threshold-ns").Int(0, int64(time.Hour), defaultStepThreshold)
	if facts.KeepsFormerDefaults() {
		c.stepThreshold = 0
	}
	wantsPHC2Sys := section.Get("phc2sys").Bool(false)
	synce := readSyncE(section.Get("synce"), facts.Ports)
	if c.timing == nil || c.role == "" || len(c.ports) == 0 || !c.installed(section, "systemctl", "systemd") || !c.installed(section, PTP4L, "linuxptp") {
		return nil
	}
	c.fitPorts()
	if len(c.ports) == 0 {
		return nil
	}

	config := &Config{
		Role: c.role, Profile: c.profile.name, Domain: uint8(c.domain), Timestamping: c.timestamping, OffsetLimit: max(limit, 0),
		AnnounceInterval: interval(c.announce), SyncInterval: interval(c.sync), Files: map[string]string{PTP4L: c.ptp4lFile()},
	}
	for _, p := range c.ports {
		config.Ports = append(config.Ports, p.name)
	}
	if c.timestamping == Software {
		section.Get("timestamping").Warn("software time stamps are in use: the switch measures its offset and serves its own system time, and no clock is steered")
	} else if limit < 0 {
		config.OffsetLimit = defaultOffsetLimit
	}
	if wantsPHC2Sys && c.mayRunPHC2Sys() {
		config.Files[PHC2Sys] = c.phc2sysFile()
	} else if c.role == Grandmaster && c.timestamping == Hardware {
		section.Get("phc2sys").Warn("without it this grandmaster serves its hardware clock as it is, which something else must set")
	}
	if synce.at.Present() && c.installed(synce.at, SyncE4L, "synce4l") {
		if file := synce.file(c.timing); file != "" {
			config.Files[SyncE4L] = file
		}
	}
	return config
}

func (c *clock) installed(at jsondoc.Value, program, inPackage string) bool {
	found := slices.Contains(c.timing.Programs, program)
	if !found {
		at.Unsupported("the switch has no %s; install %s", program, inPackage)
	}
	return found
}

func (c *clock) mayRunPHC2Sys() bool {
	at := c.section.Get("phc2sys")
	switch {
	case c.timestamping == Software:
		at.Unsupported("with software time stamps there is no hardware clock to copy")
	case c.role != Grandmaster && len(c.target.Keys("NTP_SERVER")) > 0 && c.target["NTP|global"]["admin_state"] != "disabled":
		at.Unsupported("the switch has NTP servers, and two daemons must not steer its system clock; remove them")
	default:
		return c.installed(at, PHC2Sys, "linuxptp")
	}
	return false
}

// interval converts PTP's base-2 logarithm of seconds.
func interval(log int64) time.Duration {
	if log < 0 {
		return time.Second >> -log
	}
	return time.Second << log
}
