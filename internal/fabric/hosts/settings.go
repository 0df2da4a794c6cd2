package hosts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/intent"
	"ucentral-agent/internal/fabric/nodelist"
)

// settings are the parts of the intent's hosts key that apply to one server. A later one outweighs an earlier one.
type settings []*intent.HostSettings

func (layers settings) get(key func(*intent.HostSettings) string) (value string) {
	for _, layer := range layers {
		value = cmp.Or(key(layer), value)
	}
	return value
}

func (layers settings) kind() string {
	return cmp.Or(layers.get(func(h *intent.HostSettings) string { return h.NIC }), "auto")
}

func (layers settings) socketInterface() string {
	return layers.get(func(h *intent.HostSettings) string { return h.SocketInterface })
}

func (layers settings) interfaceOf(port string) string {
	return cmp.Or(layers.get(func(h *intent.HostSettings) string { return h.Interfaces[strings.ToLower(port)] }), port)
}

func (layers settings) rdmaDeviceOf(port string) string {
	return layers.get(func(h *intent.HostSettings) string { return h.RDMADevices[strings.ToLower(port)] })
}

// settingsOf reports each server and port that the intent names and the topology lacks.
func settingsOf(f *intent.Fabric) map[*fabric.Device]settings {
	byServer := map[*fabric.Device]settings{}
	apply := func(layer *intent.HostSettings, servers []*fabric.Device) {
		for _, s := range servers {
			byServer[s] = append(byServer[s], layer)
		}
		checkPorts(f, layer, servers)
	}
	apply(&f.Intent.Hosts.All, f.Servers)
	for i := range f.Intent.Hosts.Some {
		layer := &f.Intent.Hosts.Some[i]
		apply(layer, listedServers(f, layer))
	}
	return byServer
}

// RDMADevices returns those that the intent names, for each server by port in lower case. What it names wrongly is among the plan's problems.
func RDMADevices(in *intent.Intent, plan *fabric.Plan) map[*fabric.Device]map[string]string {
	named := map[*fabric.Device]map[string]string{}
	for server, layers := range settingsOf(&intent.Fabric{Plan: plan, Intent: in}) {
		named[server] = map[string]string{}
		for _, layer := range layers {
			maps.Copy(named[server], layer.RDMADevices)
		}
	}
	return named
}

func listedServers(f *intent.Fabric, layer *intent.HostSettings) (servers []*fabric.Device) {
	names, _ := nodelist.Parse(layer.Servers) // the intent has read it once
	for _, name := range names {
		s := f.Find(name)
		if s == nil || s.Role != fabric.Server {
			f.Report(fabric.Unreadable, f.Intent.File, layer.Line, fmt.Sprintf("hosts.servers names %.80q, which is no server of %s", name, f.Intent.Topology))
			continue
		}
		servers = append(servers, s)
	}
	return servers
}

func checkPorts(f *intent.Fabric, layer *intent.HostSettings, servers []*fabric.Device) {
	unknown := map[string]string{}
	maps.Copy(unknown, layer.Interfaces)
	maps.Copy(unknown, layer.RDMADevices)
	for _, s := range servers {
		if len(unknown) == 0 {
			return
		}
		for _, l := range s.Links() {
			delete(unknown, strings.ToLower(l.Near.Port))
		}
	}
	for _, port := range slices.Sorted(maps.Keys(unknown)) {
		f.Report(fabric.Unreadable, f.Intent.File, layer.Line, fmt.Sprintf("hosts names the port %.80q, which none of these servers has in %s", port, f.Intent.Topology))
	}
}
