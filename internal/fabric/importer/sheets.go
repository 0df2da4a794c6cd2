package importer

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/tree"
)

// cable is one of a switch's. peer is nil where it leads to a server.
type cable struct {
	port               *api.PortSurvey
	peer               *Running
	peerName, peerPort string
}

var switchPort = regexp.MustCompile(`(?i)^(ethernet|etp)\d`)

// name calls each switch by its host name, unless that is not its own.
func name(switches []*Running, files *Files) {
	uses := map[string]int{}
	for _, s := range switches {
		uses[strings.ToLower(s.Hostname)]++
	}
	for _, s := range switches {
		s.name = s.Hostname
		if uses[strings.ToLower(s.Hostname)] > 1 || !fabric.IsHostName(s.Hostname) {
			s.name = "switch-" + strings.ReplaceAll(s.MAC, ":", "")
			files.Notes = append(files.Notes, fmt.Sprintf("%s: its host name %.63q cannot name it in the sheets", s.name, s.Hostname))
		}
	}
	slices.SortFunc(switches, func(a, b *Running) int { return configdb.CompareNames(a.name, b.name) })
}

// findCables goes by LLDP, and by the running document's plan where a port hears nothing.
func findCables(switches []*Running, files *Files) {
	byChassis, byName := map[string]*Running{}, map[string]*Running{}
	for _, s := range switches {
		byChassis[s.Chassis], byName[strings.ToLower(s.name)] = s, s
	}
	for _, s := range switches {
		planned := map[*api.PortSurvey]tree.Object{}
		for _, entry := range s.Document.Entries("third-party", "fabric", "cabling") {
			planned[s.Port(tree.Word(entry.Get("port")))] = entry
		}
		var unclear []string
		for i := range s.Ports {
			port := &s.Ports[i]
			c := cable{port: port, peer: byChassis[port.Neighbour.Chassis], peerName: port.Neighbour.System, peerPort: port.Neighbour.PortID}
			if strings.Count(c.peerPort, ":") == 5 { // a host gives its MAC as the id, and the interface as the description
				c.peerPort = port.Neighbour.PortDescription
			}
			if port.Neighbour == (api.Neighbour{}) {
				c.peerName, c.peerPort = tree.Word(planned[port].Get("peer")), tree.Word(planned[port].Get("peer-port"))
				c.peer = byName[strings.ToLower(c.peerName)]
			}
			switch {
			case c.resolve(port.Neighbour != (api.Neighbour{})):
				s.cables = append(s.cables, c)
			case port.Up || c.peerName != "":
				unclear = append(unclear, port.Name)
			}
		}
		if unclear != nil {
			files.Notes = append(files.Notes, fmt.Sprintf("%s: no cable is listed for %s, whose far end is unknown or no switch of this import", s.name, configdb.Brief(unclear)))
		}
	}
}

// resolve gives the far end the names that the sheets have for it, and reports whether it has any.
func (c *cable) resolve(heard bool) bool {
	if c.peer == nil {
		return fabric.IsHostName(c.peerName) && fabric.IsPortName(c.peerPort) && !switchPort.MatchString(c.peerPort)
	}
	far := c.peer.Port(c.peerPort)
	if heard {
		far = c.peer.PortByID(c.peerPort)
	}
	if far != nil {
		c.peerName, c.peerPort = c.peer.name, far.Name
	}
	return far != nil
}

// place works out each switch's role, rail and pod.
func place(switches []*Running) {
	touches := func(s *Running, role string) bool {
		return slices.ContainsFunc(s.cables, func(c cable) bool { return c.peer != nil && c.peer.role == role })
	}
	for _, s := range switches {
		stated := tree.Word(s.Document.Get("third-party", "fabric", "role"))
		if stated == fabric.Leaf || stated == "" && slices.ContainsFunc(s.cables, func(c cable) bool { return c.peer == nil }) {
			s.role = fabric.Leaf
		}
	}
	for _, tier := range [][2]string{{fabric.Leaf, fabric.Spine}, {fabric.Spine, fabric.SuperSpine}} {
		above := slices.DeleteFunc(slices.Clone(switches), func(s *Running) bool { return s.role != "" || !touches(s, tier[0]) })
		for _, s := range above {
			s.role = tier[1]
		}
	}
	pods := 0
	for _, s := range switches {
		s.role = cmp.Or(s.role, fabric.Leaf)
	}
	threeTiers := slices.ContainsFunc(switches, func(s *Running) bool { return s.role == fabric.SuperSpine })
	for _, s := range switches {
		if threeTiers && s.pod == "" && s.role != fabric.SuperSpine {
			pods++
			s.joinPod(strconv.Itoa(pods))
		}
	}
	numberRails(switches)
}

func (s *Running) joinPod(pod string) {
	if s != nil && s.pod == "" && s.role != fabric.SuperSpine {
		s.pod = pod
		for _, c := range s.cables {
			c.peer.joinPod(pod)
		}
	}
}

// numberRails keeps the number in a generated document. Otherwise the leaves of the servers' first NIC are rail 1, and so on.
func numberRails(switches []*Running) {
	nicOf, nics := map[*Running]string{}, map[string]bool{}
	for _, s := range switches {
		counts := map[string]int{}
		for _, c := range s.cables {
			if c.peer != nil {
				continue
			}
			counts[c.peerPort]++
			if counts[c.peerPort] > counts[nicOf[s]] {
				nicOf[s] = c.peerPort
			}
		}
		if nicOf[s] != "" {
			nics[nicOf[s]] = true
		}
	}
	order := slices.SortedFunc(maps.Keys(nics), configdb.CompareNames)
	for _, s := range switches {
		s.rail = max(slices.Index(order, nicOf[s]), 0) + 1
		if number, named := strings.CutPrefix(tree.Word(s.serverVLAN().Get("name")), "rail-"); named {
			_, _ = fmt.Sscan(number, &s.rail) // what is no number leaves it
		}
	}
}

// serverVLAN returns the first VLAN that has an address, or nil.
func (s *Running) serverVLAN() tree.Object {
	for _, entry := range s.Document.Entries("interfaces") {
		if entry.Get("vlan") != nil && len(entry.Entries("ipv4", "subnet")) > 0 {
			return entry
		}
	}
	return nil
}

func inventory(switches []*Running) []byte {
	rows := [][]string{{"hostname", "mac", "role", "rail", "asn", "loopback", "vlan", "gateway", "pod", "address"}}
	for _, role := range []string{fabric.SuperSpine, fabric.Spine, fabric.Leaf} {
		for _, s := range switches {
			if s.role != role {
				continue
			}
			bgp, mac := s.Document.Object("third-party", "fabric", "bgp"), s.MAC
			if s.Reached.MAC != nil { // the gateway's name for it
				mac = s.Reached.MAC.String()
			}
			var rail, vlan, gateway string
			if role == fabric.Leaf {
				rail = strconv.Itoa(s.rail)
			}
			if servers := s.serverVLAN(); servers != nil && role == fabric.Leaf {
				address, _ := netip.ParsePrefix(tree.Word(servers.Entries("ipv4", "subnet")[0].Get("prefix")))
				if address.Bits() >= 16 && address.Bits() <= 30 {
					vlan, gateway = tree.Word(servers.Get("vlan", "id")), address.String()
				}
			}
			rows = append(rows, []string{s.name, mac, role, rail, tree.Word(bgp.Get("asn")), tree.Word(bgp.Get("loopback")), vlan, gateway, s.pod, s.Reached.Address})
		}
	}
	return sheet(rows)
}

// topology lists a cable between switches from its lower end, or from the only one that has it.
func topology(switches []*Running) []byte {
	rows := [][]string{{"device", "port", "peer", "peer-port", "speed", "length", "breakout", "peer-breakout"}}
	listed := map[[2]string]bool{}
	for _, role := range []string{fabric.Leaf, fabric.Spine, fabric.SuperSpine} {
		for _, s := range switches {
			for _, c := range s.cables {
				if s.role != role || listed[[2]string{s.name, c.port.Name}] || listed[[2]string{c.peerName, c.peerPort}] {
					continue
				}
				listed[[2]string{c.peerName, c.peerPort}], listed[[2]string{s.name, c.port.Name}] = true, true
				length, peerMode := c.port.CableLength, ""
				if metres, err := fabric.ParseLength(length); err != nil || metres == 0 {
					length = ""
				}
				if c.peer != nil {
					peerMode = c.peer.breakoutOf(c.peerPort)
				}
				speed := fmt.Sprintf("%gG", float64(c.port.Speed)/1000)
				rows = append(rows, []string{s.name, c.port.Name, c.peerName, c.peerPort, speed, length, s.breakoutOf(c.port.Name), peerMode})
			}
		}
	}
	return sheet(rows)
}

func (s *Running) breakoutOf(port string) string {
	for _, entry := range s.Document.Entries("third-party", "fabric", "breakout") {
		if slices.Contains(tree.Words(entry.Get(fabric.SelectPorts)), port) {
			return tree.Word(entry.Get("mode"))
		}
	}
	return ""
}

// sheet leaves out the last columns while they are empty.
func sheet(rows [][]string) []byte {
	const needed = 4
	for width := len(rows[0]); width > needed && !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[width-1] != "" }); width-- {
		for i := range rows {
			rows[i] = rows[i][:width-1]
		}
	}
	var text bytes.Buffer
	_ = csv.NewWriter(&text).WriteAll(rows) // a bytes.Buffer takes everything
	return text.Bytes()
}
