package kernel

import "github.com/vishvananda/netlink"

// Shaper returns the queue that holds a device to some bytes a second. burst and limit are in bytes.
func Shaper(index int, rate uint64, burst, limit uint32) netlink.Qdisc {
	return &netlink.Tbf{
		QdiscAttrs: netlink.QdiscAttrs{LinkIndex: index, Handle: netlink.MakeHandle(1, 0), Parent: netlink.HANDLE_ROOT},
		Rate:       rate, Limit: limit, Buffer: netlink.Xmittime(rate, burst),
	}
}
