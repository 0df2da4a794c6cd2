// Package ars translates adaptive routing and switching into the tables of SONiC's proposed model.
// It also describes those tables, and what shows that they took effect. It does no I/O.
package ars

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

// Capability is the STATE_DB row by which orchagent says that the ASIC can do ARS.
const Capability = "ARS_CAPABILITY_TABLE|SAI_OBJECT_TYPE_SWITCH|SAI_SWITCH_ATTR_ARS_PROFILE"

// The modes, as the document names them.
const (
	Flowlet     = "flowlet"
	PacketSpray = "packet-spray"
)

const (
	defaultIdleTime = 256 // SAI's default, in microseconds
	maxInstances    = 1024
)

var instanceName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$`)

// Instance is a set of ports whose ECMP groups are balanced alike.
type Instance struct {
	Name        string   `json:"name"`
	Mode        string   `json:"mode"`
	IdleTime    int64    `json:"idle-time-us"`
	Destination string   `json:"destination,omitempty"`
	Ports       []string `json:"ports"`

	at jsondoc.Value
}

// Object is the key of the instance's ARS_OBJECT row.
func (i Instance) Object() string { return "ARS_OBJECT|" + i.objectName() }

func (i Instance) objectName() string { return "uc_" + i.Name }

// Summary is the instances, and what the agent has to find out for them.
type Summary struct {
	Instances []Instance `json:"instances,omitempty"`
	// Unplaced are the ports whose neighbour only a BGP session can name.
	Unplaced []string `json:"unplaced,omitempty"`
	// Heard are those that a session has named. A recabling can name them anew.
	Heard []string `json:"heard,omitempty"`
}

// Fabric is what ARS needs from the rest of the document.
type Fabric struct {
	Role     string
	Sessions []*configdb.Port  // the ports that run BGP
	Peers    map[string]string // the neighbour on each port, where the cabling names it
}

// Unavailable says why the switch cannot do ARS, or "" if it can.
func Unavailable(facts *configdb.Facts) string {
	model := facts.Image.Model
	if !model.HasField("ARS_INTERFACE|", "ars_obj_name") || !model.HasField("ARS_OBJECT|", "assign_mode") ||
		!model.HasField("ARS_PROFILE|", "ars_nhg_path_selector_mode") {
		return "this image has no model for ARS_PROFILE, ARS_OBJECT and ARS_INTERFACE"
	}
	if facts.State != nil && facts.State[Capability]["create"] != "true" {
		return "the ASIC does not report the ARS capability"
	}
	return ""
}

// Translate returns the rows of the ars section. It checks the section even where it cannot be served.
func Translate(section jsondoc.Value, fabric Fabric, facts *configdb.Facts) ([]configdb.Rule, Summary) {
	if !section.Present() {
		return nil, Summary{}
	}
	section.Closed("mode", "idle-time-us", "instances")
	defaults := Instance{Mode: Flowlet, IdleTime: defaultIdleTime}.with(section)
	summary := Summary{Instances: readInstances(section.Get("instances"), defaults, facts)}
	automatic := !section.Get("instances").Present()
	if automatic && fabric.Role == "" {
		section.Invalid("without instances, ARS needs third-party.fabric.role to tell a leaf from a spine")
	}
	if reason := Unavailable(facts); reason != "" {
		section.Unsupported("%s; plain ECMP applies", reason)
		return nil, Summary{}
	}
	if automatic {
		summary = automaticInstances(defaults, fabric, facts)
	}
	resolveDestinations(summary.Instances, facts)
	return rules(section, summary.Instances, facts), summary
}

func (i Instance) with(settings jsondoc.Value) Instance {
	i.Mode = settings.Get("mode").OneOf(i.Mode, Flowlet, PacketSpray)
	i.IdleTime = settings.Get("idle-time-us").Int(2, 2047, i.IdleTime)
	i.at = settings
	return i
}

func readInstances(list jsondoc.Value, defaults Instance, facts *configdb.Facts) []Instance {
	entries := list.Items()
	if len(entries) > maxInstances {
		list.Invalid("%d instances are more than the limit of %d", len(entries), maxInstances)
		return nil
	}
	var instances []Instance
	names, takenBy := map[string]bool{}, map[string]string{}
	for _, entry := range entries {
		instance := defaults.with(entry.Closed("name", "destination", "select-ports", "mode", "idle-time-us"))
		instance.Name = entry.Get("name").Required().Match(instanceName, "1 to 63 letters, digits, _, . or -")
		if names[instance.Name] && instance.Name != "" {
			entry.Get("name").Invalid("another instance is already named %s", instance.Name)
		}
		names[instance.Name] = true
		destination, selectors := entry.Get("destination"), entry.Get("select-ports")
		switch {
		case destination.Present() == selectors.Present():
			entry.Invalid("give either destination or select-ports")
		case destination.Present():
			instance.Destination = destination.IPv4().Masked().String()
		default:
			instance.Ports = configdb.Names(facts.Ports.Select(selectors))
		}
		if port, other := take(takenBy, instance); other != "" {
			selectors.Invalid("%s is already in the instance %s, and a port can be in only one", port, other)
		}
		instances = append(instances, instance)
	}
	return instances
}

// take gives an instance its ports, unless another has one of them.
func take(takenBy map[string]string, instance Instance) (port, other string) {
	for _, port := range instance.Ports {
		if other := takenBy[port]; other != "" {
			return port, other
		}
	}
	for _, port := range instance.Ports {
		takenBy[port] = instance.Name
	}
	return "", ""
}

func automaticInstances(defaults Instance, fabric Fabric, facts *configdb.Facts) Summary {
	var summary Summary
	if len(fabric.Sessions) == 0 {
		defaults.at.Pending("no port runs BGP, so there is no group to balance")
	}
	index := map[string]int{}
	for _, port := range fabric.Sessions {
		name := "uplinks"
		if fabric.Role == "spine" {
			name = fabric.Peers[port.Name]
		}
		if asn := facts.Learned.Neighbours[port.Name]; name == "" && asn != 0 {
			name, summary.Heard = fmt.Sprint("as", asn), append(summary.Heard, port.Name)
		}
		if name == "" {
			summary.Unplaced = append(summary.Unplaced, port.Name)
			continue
		}
		if _, known := index[name]; !known {
			index[name], defaults.Name = len(summary.Instances), name
			summary.Instances = append(summary.Instances, defaults)
		}
		instance := &summary.Instances[index[name]]
		instance.Ports = append(instance.Ports, port.Name)
	}
	if len(summary.Unplaced) > 0 {
		defaults.at.Pending("no session has yet named the neighbour on %s", configdb.Brief(summary.Unplaced))
	}
	return summary
}

func resolveDestinations(instances []Instance, facts *configdb.Facts) {
	takenBy := map[string]string{}
	for _, instance := range instances {
		take(takenBy, instance)
	}
	for i := range instances {
		instance := &instances[i]
		if _, err := netip.ParsePrefix(instance.Destination); err != nil {
			continue
		}
		at := instance.at.Get("destination")
		instance.Ports = slices.DeleteFunc(slices.Clone(facts.Learned.Routes[instance.Destination]),
			func(name string) bool { return facts.Ports.Lookup(name) == nil })
		if len(instance.Ports) == 0 {
			at.Pending("there is no route to %s yet", instance.Destination)
		}
		if port, other := take(takenBy, *instance); other != "" {
			at.Pending("the route to %s uses %s, which the instance %s has; a port can be in only one", instance.Destination, port, other)
			instance.Ports = nil
		}
	}
}

func rules(section jsondoc.Value, instances []Instance, facts *configdb.Facts) []configdb.Rule {
	profile := "ARS_PROFILE|default"
	if existing := facts.DB.Keys("ARS_PROFILE"); len(existing) > 0 { // the model allows only one
		profile = existing[0]
	}
	// sampling_interval is left out: orchagent knows it by another name, and stops reading at it.
	result := []configdb.Rule{configdb.Row(profile,
		configdb.Fields{"algorithm": "ewma", "ars_nhg_path_selector_mode": "interface", "ipv4_enable": "true"}, configdb.From(section, ""))}
	for _, instance := range instances {
		if len(instance.Ports) == 0 {
			continue
		}
		mode := "per_flowlet_quality"
		if instance.Mode == PacketSpray {
			mode = "per_packet_quality"
		}
		result = append(result, configdb.Row(instance.Object(),
			configdb.Fields{"assign_mode": mode, "flowlet_idle_time": strconv.FormatInt(instance.IdleTime, 10)}, configdb.From(instance.at, "")))
		byFactor := map[int]int{} // index in result
		for _, name := range instance.Ports {
			factor := max(facts.Ports.Lookup(name).Speed/10_000, 1)
			if _, known := byFactor[factor]; !known {
				byFactor[factor] = len(result)
				result = append(result, configdb.Rule{
					Set:    configdb.Fields{"ars_obj_name": instance.objectName(), "scaling_factor": strconv.Itoa(factor)},
					Origin: configdb.From(instance.at, "scaling_factor = port speed / 10G"),
				})
			}
			rule := &result[byFactor[factor]]
			rule.Keys = append(rule.Keys, "ARS_INTERFACE|"+name)
		}
	}
	return result
}
