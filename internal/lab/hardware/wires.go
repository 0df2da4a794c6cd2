package hardware

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// wire is what Linux counts on one port.
type wire struct {
	rxBytes, rxPackets, txBytes, txPackets uint64
	// backlog and drops are the root qdisc's, and rate is its limit in bytes a second, or 0.
	backlog, drops, rate uint64
}

type wires struct {
	netlink *netlink.Handle
	names   map[int]string // by device index, which Linux does not reuse
}

func openWires() (*wires, error) {
	handle, err := netlink.NewHandle(unix.NETLINK_ROUTE)
	return &wires{netlink: handle, names: map[int]string{}}, err
}

func (w *wires) close() { w.netlink.Close() }

// read returns the front-panel ports that are switched on, which are those with a qdisc.
func (w *wires) read() (map[string]wire, error) {
	table, err := os.ReadFile("/proc/self/net/dev") // a tenth of the cost of a dump of the links
	if err != nil {
		return nil, err
	}
	counted := map[string]wire{}
	for line := range strings.Lines(string(table)) {
		name, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		if columns := strings.Fields(rest); strings.HasPrefix(name, "Ethernet") && len(columns) > 9 {
			column := func(i int) uint64 {
				n, _ := strconv.ParseUint(columns[i], 10, 64)
				return n
			}
			counted[name] = wire{rxBytes: column(0), rxPackets: column(1), txBytes: column(8), txPackets: column(9)}
		}
	}
	qdiscs, err := w.netlink.QdiscList(nil)
	if err != nil {
		return nil, err
	}
	ports := map[string]wire{}
	for _, qdisc := range qdiscs {
		attributes := qdisc.Attrs()
		name, err := w.name(attributes.LinkIndex)
		if err != nil {
			return nil, err
		}
		port, isPort := counted[name]
		if !isPort || attributes.Parent != netlink.HANDLE_ROOT {
			continue
		}
		if statistics := attributes.Statistics; statistics != nil && statistics.Queue != nil {
			port.backlog, port.drops = uint64(statistics.Queue.Backlog), uint64(statistics.Queue.Drops)
		}
		if shaper, shaped := qdisc.(*netlink.Tbf); shaped {
			port.rate = shaper.Rate
		}
		ports[name] = port
	}
	return ports, nil
}

func (w *wires) name(index int) (string, error) {
	if _, known := w.names[index]; !known {
		link, err := w.netlink.LinkByIndex(index)
		if err != nil {
			return "", fmt.Errorf("device %d: %w", index, err)
		}
		w.names[index] = link.Attrs().Name
	}
	return w.names[index], nil
}
