package ptp

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"ucentral-agent/configdb"
)

// file is a configuration file in the form that linuxptp and synce4l share.
type file struct{ strings.Builder }

func (f *file) section(name string) { fmt.Fprintf(f, "[%s]\n", name) }

func (f *file) set(option string, value any) { fmt.Fprintln(f, option, value) }

func (f *file) enable(option string, on bool) {
	if on {
		f.set(option, 1)
	}
}

var macAddress = regexp.MustCompile(`^[0-9a-f]{12}$`)

// ptp4lFile uses masterOnly and slaveOnly, the names that linuxptp 3 and 4 both take.
func (c *clock) ptp4lFile() string {
	var f file
	f.section("global")
	// ptp4l would take the first port's MAC, and so become another clock when the ports change.
	if mac := strings.ToLower(strings.ReplaceAll(c.target[configdb.Metadata]["mac"], ":", "")); macAddress.MatchString(mac) {
		f.set("clockIdentity", mac[:6]+".fffe."+mac[6:])
	}
	f.set("domainNumber", c.domain)
	f.set("priority1", c.priority1)
	f.set("priority2", c.priority2)
	f.enable("slaveOnly", c.role == Ordinary)
	f.set("time_stamping", c.timestamping)
	// With software time stamps ptp4l would steer the system clock, which belongs to NTP.
	f.enable("free_running", c.timestamping == Software)
	if c.timestamping == Hardware && c.stepThreshold > 0 {
		f.set("step_threshold", c.stepSeconds())
	}
	f.set("network_transport", map[string]string{layer2: "L2", ipv4: "UDPv4", ipv6: "UDPv6"}[c.transport])
	if c.transport == layer2 && !c.forwardable {
		f.set("ptp_dst_mac", "01:80:C2:00:00:0E")
	}
	f.set("logAnnounceInterval", c.announce)
	f.set("logSyncInterval", c.sync)
	f.set("logMinDelayReqInterval", c.delay)
	f.set("announceReceiptTimeout", c.misses)
	if c.profile.telecom {
		f.set("dataset_comparison", "G.8275.x")
		f.set("G.8275.defaultDS.localPriority", c.localPriority)
	}
	if c.profile.unicast {
		f.set("hybrid_e2e", 1)
		f.set("inhibit_multicast_service", 1)
		f.set("unicast_listen", 1)
		f.set("unicast_req_duration", 60)
	}
	// A switch's CPU is slow: by default a stamp that is 1 ms late costs the port 16 s.
	f.set("tx_timestamp_timeout", 100)
	f.set("fault_reset_interval", 1)
	f.set("summary_interval", 6) // a line of log a minute

	for i, p := range c.ports {
		f.section(p.name)
		f.enable("masterOnly", p.serveOnly)
		if p.localPriority != usualPriority {
			f.set("G.8275.portDS.localPriority", p.localPriority)
		}
		if p.asymmetry != 0 {
			f.set("delayAsymmetry", p.asymmetry)
		}
		if len(p.masters) > 0 { // no two ports may share a table
			f.set("unicast_master_table", i+1)
			f.section("unicast_master_table")
			f.set("table_id", i+1)
			f.set("logQueryInterval", 0)
		}
		for _, master := range p.masters {
			f.set(map[bool]string{false: "UDPv4", true: "UDPv6"}[master.Is6()], master)
		}
	}
	return f.String()
}

// phc2sysFile is its unit's environment. With a second -r the system clock is the source while no port follows.
func (c *clock) phc2sysFile() string {
	direction := "-r"
	if c.role == Grandmaster {
		direction = "-r -r"
	}
	options := fmt.Sprintf("OPTIONS=-a %s -n %d", direction, c.domain)
	if c.stepThreshold > 0 {
		options += " -S " + c.stepSeconds()
	}
	return options + "\n"
}

// stepSeconds is the threshold as both daemons take it.
func (c *clock) stepSeconds() string {
	return strconv.FormatFloat(time.Duration(c.stepThreshold).Seconds(), 'f', -1, 64)
}
