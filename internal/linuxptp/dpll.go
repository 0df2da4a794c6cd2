package linuxptp

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"ucentral-agent/configdb"
)

// From Linux's include/uapi/linux/dpll.h.
const (
	dpllFamily, dpllVersion          = "dpll", 1
	dpllPinGet                       = 8
	pinID, pinModuleName, pinClockID = 1, 3, 5
)

// kernel answers a netlink request.
type kernel func(request *nl.NetlinkRequest, protocol int) ([][]byte, error)

func execute(request *nl.NetlinkRequest, protocol int) ([][]byte, error) {
	return request.Execute(protocol, 0)
}

// findDPLL finds a port's pin as synce4l does, and then the pin's device. A kernel or a driver without them gives
// the zero DPLL. So does a question that is refused, and then refusal says why.
func findDPLL(port string, k kernel) (dpll configdb.DPLL, refusal string) {
	dpll, err := k.dpllOf(port)
	switch {
	case errors.Is(err, unix.EPERM): // the command has GENL_ADMIN_PERM in drivers/dpll/dpll_nl.c
		return dpll, "the kernel refuses to answer without CAP_NET_ADMIN"
	case err != nil:
		return dpll, err.Error()
	}
	return dpll, ""
}

func (k kernel) dpllOf(port string) (none configdb.DPLL, err error) {
	request := nl.NewNetlinkRequest(unix.RTM_GETLINK, 0)
	request.AddData(nl.NewIfInfomsg(unix.AF_UNSPEC))
	request.AddData(nl.NewRtAttr(unix.IFLA_IFNAME, nl.ZeroTerminated(port)))
	link, err := k.exchange(request, unix.NETLINK_ROUTE, unix.SizeofIfInfomsg)
	pin := attributes(link[unix.IFLA_DPLL_PIN])[pinID]
	if pin == nil {
		return none, err
	}
	family, err := k.generic(unix.GENL_ID_CTRL, unix.CTRL_CMD_GETFAMILY, unix.CTRL_ATTR_FAMILY_NAME, nl.ZeroTerminated(dpllFamily))
	if len(family[unix.CTRL_ATTR_FAMILY_ID]) != 2 {
		return none, err
	}
	found, err := k.generic(binary.NativeEndian.Uint16(family[unix.CTRL_ATTR_FAMILY_ID]), dpllPinGet, pinID, pin)
	if len(found[pinClockID]) != 8 {
		return none, err
	}
	return configdb.DPLL{Module: string(bytes.TrimRight(found[pinModuleName], "\x00")), ClockID: binary.NativeEndian.Uint64(found[pinClockID])}, nil
}

func (k kernel) generic(family uint16, command uint8, attribute int, value []byte) (map[uint16][]byte, error) {
	request := nl.NewNetlinkRequest(int(family), 0)
	request.AddRawData(append([]byte{command, dpllVersion, 0, 0}, nl.NewRtAttr(attribute, value).Serialize()...))
	return k.exchange(request, unix.NETLINK_GENERIC, unix.GENL_HDRLEN)
}

// exchange returns the attributes that follow the answer's header, or none.
func (k kernel) exchange(request *nl.NetlinkRequest, protocol, header int) (map[uint16][]byte, error) {
	answers, err := k(request, protocol)
	if err != nil || len(answers) == 0 || len(answers[0]) < header {
		return nil, err
	}
	return attributes(answers[0][header:]), nil
}

func attributes(data []byte) map[uint16][]byte {
	found := map[uint16][]byte{}
	list, _ := nl.ParseRouteAttr(data)
	for _, attribute := range list {
		found[attribute.Attr.Type&^unix.NLA_F_NESTED] = attribute.Value
	}
	return found
}
