package placement

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/internal/fabric"
)

// Limits of a log.
const (
	maxLine        = 1 << 20
	maxConnections = 1 << 22
	// These are of one process.
	maxCommunicators, maxDevices = 256, 64
)

// NCCL's lines under NCCL_DEBUG=INFO (src/debug.cc, src/transport/net.cc, src/transport/net_ib.cc and src/init.cc). A launcher may put its own words in front.
var (
	processPart    = regexp.MustCompile(`([A-Za-z0-9_.-]+):(\d+):\d+ \[-?\d+\] $`)
	connectionLine = regexp.MustCompile(`^Channel (\d+(?:/\d+)?) : (\d+)\[(\w+)\] -> (\d+)\[(\w+)\] \[(send|receive)\] via NET/[^/]+/(\d+)`)
	deviceLine     = regexp.MustCompile(`^NET/IB\w* : Using `)
	devicePart     = regexp.MustCompile(`\[\d+\]([\w.-]+):\d+/`)
	joinLine       = regexp.MustCompile(`comm \S+ rank (\d+) nranks (\d+) .*?(commId \S+|(?:splitCount \d+ )?color -?\d+).*Init START`)
)

// Log gathers the connections in the logs of a job's ranks.
type Log struct {
	// communicators has those that each process has joined, by its rank in them.
	communicators map[process]map[string][]string
	ends          map[connectionEnd]bool
	// devices has each process's RDMA devices, in NCCL's order.
	devices map[process][]string
}

type process struct{ host, id string }

// connectionEnd is one line. Both ends of a connection print the same name.
type connectionEnd struct {
	process
	name, rank string
	sends      bool
	// nic is NCCL's number of the server's NIC.
	nic int
}

// Read takes in one file.
func (l *Log) Read(file io.Reader) error {
	if l.ends == nil {
		l.communicators, l.ends = map[process]map[string][]string{}, map[connectionEnd]bool{}
		l.devices = map[process][]string{}
	}
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, maxLine)
	for lines.Scan() {
		front, message, isNCCL := strings.Cut(lines.Text(), "NCCL INFO ")
		if !isNCCL {
			continue
		}
		if from := processPart.FindStringSubmatch(front); from != nil {
			l.note(process{from[1], from[2]}, message)
		}
		if len(l.ends)+len(l.communicators)+len(l.devices) > maxConnections {
			return fmt.Errorf("it has more than %d connections; --all-to-all needs no log", maxConnections)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a line is longer than %d MiB; keep only those with NCCL INFO", maxLine>>20)
	}
	return lines.Err()
}

func (l *Log) note(p process, message string) {
	if m := connectionLine.FindStringSubmatch(message); m != nil {
		end := connectionEnd{process: p, name: strings.Join(m[1:6], " "), rank: m[4], sends: m[6] == "send"}
		if end.sends {
			end.rank = m[2]
		}
		end.nic, _ = strconv.Atoi(m[7]) // one that is too large is refused as no NIC
		l.ends[end] = true
	} else if deviceLine.MatchString(message) {
		l.devices[p] = nil
		for _, m := range devicePart.FindAllStringSubmatch(message, maxDevices) {
			l.devices[p] = append(l.devices[p], strings.Clone(m[1]))
		}
	} else if m := joinLine.FindStringSubmatch(message); m != nil {
		if l.communicators[p] == nil {
			l.communicators[p] = map[string][]string{}
		}
		joined, name := l.communicators[p][m[1]], m[3]+" of "+m[2]
		if len(joined) < maxCommunicators && !slices.Contains(joined, name) {
			l.communicators[p][m[1]] = append(joined, name)
		}
	}
}

// Flows pairs each sender with its receiver. Ranks count within a communicator, and a job has several, so the pair must share one.
// devices has the RDMA device of each server's ports, in lower case, as far as the intent names them.
func (l *Log) Flows(plan *fabric.Plan, servers []*fabric.Device, devices map[*fabric.Device]map[string]string) ([]Flow, error) {
	ends := slices.SortedFunc(maps.Keys(l.ends), func(a, b connectionEnd) int {
		return cmp.Or(cmp.Compare(a.host, b.host), cmp.Compare(a.id, b.id), cmp.Compare(a.name, b.name), a.nic-b.nic)
	})
	nics := map[*fabric.Device][]NIC{}
	for _, server := range servers {
		nics[server] = server.Links()
	}
	receivers, nicOf := map[[2]string][]connectionEnd{}, map[connectionEnd]NIC{}
	for _, end := range ends {
		server := plan.Find(end.host)
		if nics[server] == nil {
			return nil, fmt.Errorf("the log has the host %.80q, which is not in the node list", end.host)
		}
		nic, err := l.findNIC(end, nics[server], devices[server])
		if err != nil {
			return nil, err
		}
		nicOf[end] = nic
		if !end.sends {
			for _, key := range l.keysOf(end) {
				receivers[key] = append(receivers[key], end)
			}
		}
	}
	var flows []Flow
	for _, end := range slices.DeleteFunc(ends, func(end connectionEnd) bool { return !end.sends }) {
		found, err := l.receiversOf(end, receivers)
		if err != nil {
			return nil, err
		}
		for _, receiver := range found {
			flows = append(flows, Flow{nicOf[end], nicOf[receiver]})
		}
	}
	if flows == nil {
		return nil, errors.New("the log has no line with `[send] via NET`; run the job with NCCL_DEBUG=INFO")
	}
	return flows, nil
}

// findNIC goes by the device's name where the log and the intent both give it, and otherwise by its place among the server's ports.
func (l *Log) findNIC(end connectionEnd, nics []NIC, named map[string]string) (NIC, error) {
	listed := l.devices[end.process]
	if end.nic < len(listed) && len(named) > 0 {
		i := slices.IndexFunc(nics, func(nic NIC) bool { return named[strings.ToLower(nic.Near.Port)] == listed[end.nic] })
		if i < 0 {
			return NIC{}, fmt.Errorf("%s uses %s, which hosts.rdma-devices gives to none of its ports", end.host, listed[end.nic])
		}
		return nics[i], nil
	}
	if end.nic >= len(nics) || (listed != nil && len(listed) != len(nics)) {
		return NIC{}, fmt.Errorf("NCCL has %s on %s, and the topology has %d; name each port's device in the intent's hosts.rdma-devices",
			fabric.Plural(max(end.nic+1, len(listed)), "NIC"), end.host, len(nics))
	}
	return nics[end.nic], nil
}

// keysOf returns the end's connection in each communicator that it could be in.
func (l *Log) keysOf(end connectionEnd) (keys [][2]string) {
	for _, communicator := range l.communicators[end.process][end.rank] {
		keys = append(keys, [2]string{communicator, end.name})
	}
	if keys == nil {
		return [][2]string{{"", end.name}}
	}
	return keys
}

func (l *Log) receiversOf(sender connectionEnd, receivers map[[2]string][]connectionEnd) (found []connectionEnd, err error) {
	for _, key := range l.keysOf(sender) {
		for _, receiver := range receivers[key] {
			if first := receivers[key][0]; receiver.process != first.process {
				return nil, fmt.Errorf("the log does not say whether rank %s on %s sends to %s or to %s; give the logs of one run, with their `Init START` lines",
					sender.rank, sender.host, first.host, receiver.host)
			}
			if !slices.Contains(found, receiver) {
				found = append(found, receiver)
			}
		}
	}
	if found == nil {
		return nil, fmt.Errorf("no line says who receives what rank %s on %s sends; give the logs of all ranks", sender.rank, sender.host)
	}
	return found, nil
}
