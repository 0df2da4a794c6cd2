package fabric

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
)

// numbered pads a number from 0 so that names sort.
func numbered(prefix string, i, count int) string {
	return fmt.Sprintf("%s-%0*d", prefix, len(strconv.Itoa(count)), i+1)
}

func (d *Design) breakout() string { return fmt.Sprint(d.legs, "x", gigabits(d.UplinkSpeed)) }

// inPod begins the name of a switch of a pod.
func (d *Design) inPod(role string, pod int) string {
	if d.pods == 1 {
		return role
	}
	return numbered(role, pod, d.pods)
}

// leafName and spineName count within a pod.
func (d *Design) leafName(pod, i int) string {
	if d.railLeaves == 1 {
		return numbered(d.inPod(Leaf, pod), i, d.Leaves/d.pods)
	}
	return numbered(fmt.Sprint(d.inPod(Leaf, pod), "-r", i/d.railLeaves+1), i%d.railLeaves, d.railLeaves)
}

func (d *Design) spineName(pod, i int) string {
	if !d.SeparateRails {
		return numbered(d.inPod(Spine, pod), i, d.Spines/d.pods)
	}
	return numbered(fmt.Sprint(d.inPod(Spine, pod), "-r", i/d.planeSpines+1), i%d.planeSpines, d.planeSpines)
}

// designSheets is the two files while they are written.
type designSheets struct {
	*Design
	inventory, topology *bufio.Writer
	// listed counts the switches of each tier, and used the legs that each switch has given to links from below.
	listed [3]int
	used   map[string]int
}

// Write writes the two files. The MACs are placeholders, and the cells that the pools can fill are empty.
func (d *Design) Write(inventory, topology io.Writer) error {
	s := &designSheets{Design: d, inventory: bufio.NewWriter(inventory), topology: bufio.NewWriter(topology), used: map[string]int{}}
	switches, cables := usualInventoryColumns, breakoutColumn
	if d.pods > 1 {
		switches++
	}
	if d.legs > 1 {
		cables += 2
	}
	fmt.Fprintln(s.inventory, headerLine(inventoryColumns()[:switches]))
	fmt.Fprintln(s.topology, headerLine(topologyColumns()[:cables]))
	for i := range d.SuperSpines {
		s.addSwitch(numbered(SuperSpine, i, d.SuperSpines), SuperSpine, "", "")
	}
	for pod := range d.pods {
		s.addPod(pod)
	}
	return errors.Join(s.inventory.Flush(), s.topology.Flush())
}

func (s *designSheets) addPod(pod int) {
	n, podName := s.needs, strconv.Itoa(pod+1)
	spines := make([]string, s.Spines/s.pods)
	for i := range spines {
		spines[i] = s.spineName(pod, i)
		s.addSwitch(spines[i], Spine, "", podName)
		for uplink := range s.topWidth * s.topBundle {
			s.addUplink(spines[i], s.spineDownlinks+uplink, numbered(SuperSpine, i*s.topWidth+uplink/s.topBundle, s.SuperSpines))
		}
	}
	for i := range s.Leaves / s.pods {
		leaf, rail := s.leafName(pod, i), i/s.railLeaves+1
		s.addSwitch(leaf, Leaf, strconv.Itoa(rail), podName)
		for uplink := range s.Uplinks {
			s.addUplink(leaf, uplink, spines[i/s.planeLeaves*s.planeSpines+s.spineOf(i%s.planeLeaves, uplink)])
		}
		first := i % s.railLeaves * s.perLeaf
		for slot := range min(s.perLeaf, s.podServers-first) {
			server := numbered("gpu", pod*s.podServers+first+slot, s.Servers)
			fmt.Fprintf(s.topology, "%s,Ethernet%d,%s,nic%d,%s,%dm\n", leaf, (n.Radix-s.perLeaf+slot)*n.Lanes, server, rail, gigabits(n.Speed), n.ServerMetres)
		}
	}
}

func (s *designSheets) addSwitch(name, role, rail, pod string) {
	family := map[string]int{Spine: 0, Leaf: 1, SuperSpine: 2}[role]
	s.listed[family]++
	fmt.Fprintf(s.inventory, "%s,02:00:00:%02x:%02x:%02x,%s,%s,,,,", name, family, s.listed[family]>>8, s.listed[family]&0xff, role, rail)
	fmt.Fprintln(s.inventory, stated(s.pods > 1, ","+pod))
}

// addUplink joins a switch's leg to the first free one of a switch above it.
func (s *designSheets) addUplink(lower string, leg int, upper string) {
	lanes := s.needs.Lanes / s.legs
	fmt.Fprintf(s.topology, "%s,Ethernet%d,%s,Ethernet%d,%s,%dm", lower, leg*lanes, upper, s.used[upper]*lanes, gigabits(s.UplinkSpeed), s.needs.UplinkMetres)
	if s.legs > 1 {
		fmt.Fprintf(s.topology, ",%s,%[1]s", s.breakout())
	}
	fmt.Fprintln(s.topology)
	s.used[upper]++
}
