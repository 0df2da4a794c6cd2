package hosts

import (
	"fmt"
	"slices"
	"strings"
)

// NCCL reads no more names from its lists than these: MAX_IFS and MAX_IB_DEVS in its source.
const (
	maxSocketNames = 16
	maxRDMANames   = 32
)

// ncclSettings returns the lines of nccl.conf. In a list, a leading = asks for whole names, and ^ for all others.
func (p *Plan) ncclSettings(s *server) []string {
	lines := []string{fmt.Sprint("NCCL_IB_TC=", p.ToS)}
	if devices := s.rdmaDevices(); devices != nil {
		lines = append(lines, "NCCL_IB_HCA=="+strings.Join(devices, ","))
	}
	if sockets := s.sockets(); sockets != "" {
		lines = append(lines, "NCCL_SOCKET_IFNAME="+sockets)
	}
	if p.fabric.Summary.SeparateRails {
		lines = append(lines, "NCCL_CROSS_NIC=0")
	}
	return lines
}

func (p *Plan) ncclConf(s *server) []byte {
	return []byte(heading(s.Name) + strings.Join(p.ncclSettings(s), "\n") + "\n")
}

// rdmaDevices returns nil unless the intent names one for each link, since a shorter list would leave a rail idle.
func (s *server) rdmaDevices() (devices []string) {
	for _, l := range s.links {
		named := false
		for _, n := range l.nics {
			device := s.rdmaDeviceOf(n.Near.Port)
			named = named || device != ""
			if device != "" && !slices.Contains(devices, device) {
				devices = append(devices, device)
			}
		}
		if !named || len(devices) > maxRDMANames {
			return nil
		}
	}
	return devices
}

// sockets keeps NCCL's own connections off the rails, which have no route for a socket that binds no address.
func (s *server) sockets() string {
	if name := s.socketInterface(); name != "" {
		return "=" + name
	}
	others := []string{"lo", "docker0", "virbr0"} // NCCL avoids these only while it has no list
	for _, l := range s.links {
		others = append(others, l.name)
	}
	if len(others) > maxSocketNames {
		return ""
	}
	return "^=" + strings.Join(others, ",")
}

func (p *Plan) noteNCCL() {
	var anyDevice, anySocket []string
	for _, s := range p.servers {
		if s.rdmaDevices() == nil {
			anyDevice = append(anyDevice, s.Name)
		}
		if s.sockets() == "" {
			anySocket = append(anySocket, s.Name)
		}
	}
	p.noteAbout(anyDevice, "NCCL will use every active RDMA device where hosts.rdma-devices does not name each NIC's")
	p.noteAbout(anySocket, "NCCL may open its sockets on a rail, and fail, where a server has so many NICs; set hosts.socket-interface")
}
