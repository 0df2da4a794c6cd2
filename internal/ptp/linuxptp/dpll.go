package linuxptp

import (
	"bytes"
	"encoding/binary"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"ucentral-agent/internal/configdb"
)

// From Linux's include/uapi/linux/dpll.h.
const (
	dpllFamily, dpllVersion          = "dpll", 1
	dpllPinGet                       = 8
	pinID, pinModuleName, pinClockID = 1, 3, 5
)

// findDPLL finds a port's pin as synce4l does, and then the pin's device. A kernel or a driver without them gives the zero DPLL.
func findDPLL(port string) configdb.DPLL {
	link := nl.NewNetlinkRequest(unix.RTM_GETLINK, 0)
	link.AddData(nl.NewIfInfomsg(unix.AF_UNSPEC))
	link.AddData(nl.NewRtAttr(unix.IFLA_IFNAME, nl.ZeroTerminated(port)))
	pin := attributes(exchange(link, unix.NETLINK_ROUTE, unix.SizeofIfInfomsg)[unix.IFLA_DPLL_PIN])[pinID]
	if pin == nil {
		return configdb.DPLL{}
	}
	family := generic(unix.GENL_ID_CTRL, unix.CTRL_CMD_GETFAMILY, unix.CTRL_ATTR_FAMILY_NAME, nl.ZeroTerminated(dpllFamily))[unix.CTRL_ATTR_FAMILY_ID]
	if len(family) != 2 {
		return configdb.DPLL{}
	}
	found := generic(binary.NativeEndian.Uint16(family), dpllPinGet, pinID, pin)
	if len(found[pinClockID]) != 8 {
		return configdb.DPLL{}
	}
	return configdb.DPLL{Module: string(bytes.TrimRight(found[pinModuleName], "\x00")), ClockID: binary.NativeEndian.Uint64(found[pinClockID])}
}

func generic(family uint16, command uint8, attribute int, value []byte) map[uint16][]byte {
	request := nl.NewNetlinkRequest(int(family), 0)
	request.AddRawData(append([]byte{command, dpllVersion, 0, 0}, nl.NewRtAttr(attribute, value).Serialize()...))
	return exchange(request, unix.NETLINK_GENERIC, unix.GENL_HDRLEN)
}

// exchange returns the attributes that follow the answer's header, or none.
func exchange(request *nl.NetlinkRequest, protocol, header int) map[uint16][]byte {
	answers, err := request.Execute(protocol, 0)
	if err != nil || len(answers) == 0 || len(answers[0]) < header {
		return nil
	}
	return attributes(answers[0][header:])
}

func attributes(data []byte) map[uint16][]byte {
	found := map[uint16][]byte{}
	list, _ := nl.ParseRouteAttr(data)
	for _, attribute := range list {
		found[attribute.Attr.Type&^unix.NLA_F_NESTED] = attribute.Value
	}
	return found
}
