package linuxptp

import (
	"errors"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/ptp"
)

// Probe finds the programs, and asks each port's driver what it can do. A port whose device is
// missing, as all are while swss restarts, keeps what earlier says of it.
func Probe(host sonic.Host, ports []string, earlier configdb.Timing) (configdb.Timing, error) {
	var timing configdb.Timing
	for _, program := range append(ptp.Daemons(), "systemctl") {
		if _, err := host.Find(program); err == nil {
			timing.Programs = append(timing.Programs, program)
		}
	}
	if !slices.Contains(timing.Programs, ptp.PTP4L) || len(ports) == 0 {
		return timing, nil
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return timing, err
	}
	defer unix.Close(socket)
	timing.Ports = map[string]configdb.PortTiming{}
	for _, name := range ports {
		var port configdb.PortTiming
		info, err := unix.IoctlGetEthtoolTsInfo(socket, name)
		if err == nil {
			port = timestamps(info)
		}
		if err == nil && slices.Contains(timing.Programs, ptp.SyncE4L) {
			port.DPLL, port.DPLLError = findDPLL(name, execute)
		}
		if err == nil || errors.Is(err, unix.EOPNOTSUPP) {
			timing.Ports[name] = port
		} else if known, seen := earlier.Ports[name]; seen {
			timing.Ports[name] = known
		}
	}
	return timing, nil
}

// timestamps asks for what ptp4l does (clock_required_modes in linuxptp's clock.c).
func timestamps(info *unix.EthtoolTsInfo) configdb.PortTiming {
	const (
		software = unix.SOF_TIMESTAMPING_TX_SOFTWARE | unix.SOF_TIMESTAMPING_RX_SOFTWARE | unix.SOF_TIMESTAMPING_SOFTWARE
		hardware = unix.SOF_TIMESTAMPING_TX_HARDWARE | unix.SOF_TIMESTAMPING_RX_HARDWARE | unix.SOF_TIMESTAMPING_RAW_HARDWARE
	)
	port := configdb.PortTiming{Software: info.So_timestamping&software == software}
	if info.So_timestamping&hardware == hardware && info.Phc_index >= 0 {
		port.PHC = "ptp" + strconv.Itoa(int(info.Phc_index))
	}
	return port
}
