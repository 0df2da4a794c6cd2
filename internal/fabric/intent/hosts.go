package intent

import (
	"regexp"
	"strings"

	"ucentral-agent/internal/fabric/nodelist"
	"ucentral-agent/internal/jsondoc"
)

// Hosts is what the sheets do not say about the servers.
type Hosts struct {
	All HostSettings
	// Some are laid over All, in their order.
	Some []HostSettings
}

// HostSettings are for all servers, or for those of a node list. What is empty is not stated.
type HostSettings struct {
	Servers string
	Line    int
	// NIC is auto, connectx, thor or dcb.
	NIC             string
	SocketInterface string
	// Interfaces and RDMADevices are by the topology's name of a server's port, in lower case.
	Interfaces, RDMADevices map[string]string
}

// The kernel allows more, but these mean nothing to a shell, a unit or NCCL's lists.
var (
	interfaceName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,14}$`)
	rdmaName      = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$`)
	// notANIC has the names that are taken in /proc/sys/net, and numbers, which systemd reads as an index.
	notANIC = regexp.MustCompile(`^(\d+|all|default|lo)$`)
)

// IsInterfaceName reports whether a server's NIC can have a name.
func IsInterfaceName(name string) bool {
	return interfaceName.MatchString(name) && !notANIC.MatchString(name)
}

func readHosts(section jsondoc.Value) (hosts Hosts) {
	if !expectObject(section) {
		return hosts
	}
	hosts.All = readHostSettings(section, "servers")
	if !expectObject(section.Get("servers")) {
		return hosts
	}
	for list, v := range section.Get("servers").Members() {
		if _, err := nodelist.Parse(list); err != nil {
			v.Invalid("%v", err)
		} else if expectObject(v.Required()) {
			some := readHostSettings(v)
			some.Servers = list
			hosts.Some = append(hosts.Some, some)
		}
	}
	return hosts
}

func readHostSettings(v jsondoc.Value, otherKeys ...string) HostSettings {
	v.Closed(append(otherKeys, "nic", "interfaces", "rdma-devices", "socket-interface")...)
	return HostSettings{
		Line:            v.Line(),
		NIC:             v.Get("nic").OneOf("", "auto", "connectx", "thor", "dcb"),
		SocketInterface: readInterfaceName(v.Get("socket-interface")),
		Interfaces:      readByPort(v.Get("interfaces"), readInterfaceName),
		RDMADevices:     readByPort(v.Get("rdma-devices"), readRDMAName),
	}
}

func readInterfaceName(v jsondoc.Value) string {
	const accepted = "a NIC's name in Linux, of up to 15 letters, digits, _, . or -, such as ens1np0"
	name := v.Match(interfaceName, accepted)
	if notANIC.MatchString(name) {
		v.Expected(accepted)
	}
	return name
}

func readRDMAName(v jsondoc.Value) string {
	return v.Match(rdmaName, "one RDMA device's name, such as mlx5_0")
}

func readByPort(section jsondoc.Value, read func(jsondoc.Value) string) map[string]string {
	if !expectObject(section) {
		return nil
	}
	names := map[string]string{}
	for key, v := range section.Members() {
		port := strings.ToLower(strings.TrimSpace(key))
		if _, twice := names[port]; twice {
			v.Invalid("this port is named twice, since letter case does not tell ports apart")
		}
		names[port] = read(v.Required())
	}
	return names
}
