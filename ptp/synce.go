package ptp

import (
	"maps"
	"regexp"
	"slices"
	"strconv"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

// synce is the request for synchronous Ethernet.
type synce struct {
	at          jsondoc.Value
	ports       []string
	option      int64
	extendedTLV bool
}

func readSyncE(section jsondoc.Value, panel *configdb.Ports) synce {
	s := synce{at: section.Closed("select-ports", "network-option", "extended-tlv")}
	if section.IsObject() {
		s.ports = configdb.Names(panel.Select(section.Get("select-ports")))
		slices.SortFunc(s.ports, configdb.CompareNames)
		s.option, s.extendedTLV = section.Get("network-option").Int(1, 2, 1), section.Get("extended-tlv").Bool(false)
	}
	return s
}

var moduleName = regexp.MustCompile(`^[\w-]+$`)

// file follows synce4l's configs/synce4l_dpll.cfg: a device, and after it the ports that can drive it. It is "" if none can.
func (s synce) file(timing *configdb.Timing) string {
	var devices []configdb.DPLL
	unable := map[string][]string{} // by cause
	ports := map[configdb.DPLL][]string{}
	for _, name := range s.ports {
		dpll := timing.Ports[name].DPLL
		if dpll.ClockID == 0 || !moduleName.MatchString(dpll.Module) {
			cause := "the driver offers no DPLL pin"
			if refusal := timing.Ports[name].DPLLError; refusal != "" {
				cause = "the DPLL pin cannot be read: " + refusal
			}
			unable[cause] = append(unable[cause], name)
			continue
		}
		if ports[dpll] == nil {
			devices = append(devices, dpll)
		}
		ports[dpll] = append(ports[dpll], name)
	}
	for _, cause := range slices.Sorted(maps.Keys(unable)) {
		s.at.Unsupported("%s: %s, so the port's frequency cannot be recovered", configdb.Brief(unable[cause]), cause)
	}
	if len(devices) == 0 {
		return ""
	}
	var f file
	f.section("global")
	f.set("use_syslog", 1)
	for i, dpll := range devices {
		f.section("<synce" + strconv.Itoa(i+1) + ">")
		f.set("module_name", dpll.Module)
		f.set("clock_id", dpll.ClockID)
		f.set("network_option", s.option)
		f.enable("extended_tlv", s.extendedTLV)
		for _, name := range ports[dpll] {
			f.section(name)
		}
	}
	return f.String()
}
