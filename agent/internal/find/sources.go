package find

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/fabric/cabling"
)

// neighbours returns the rows NEIGH_TABLE:<interface>:<address>, whose field neigh is the MAC (sonic-swss, neighsync.cpp).
func (s *search) neighbours(ctx context.Context, pattern string) configdb.DB {
	return s.table(ctx, "ARP and IPv6 neighbours", configdb.ApplDB, "NEIGH_TABLE:", pattern)
}

// learned returns the port of a MAC in each VLAN, from the rows FDB_TABLE|Vlan<id>:<MAC> (sonic-swss, fdborch.cpp).
func (s *search) learned(ctx context.Context, pattern string) map[string]string {
	ports := map[string]string{}
	for key, row := range s.table(ctx, "the MAC table", configdb.StateDB, "FDB_TABLE|", pattern) {
		if row["port"] != "" {
			ports[key] = row["port"]
		}
	}
	return ports
}

// noteNeighbour follows a neighbour in a VLAN to its port.
func (s *search) noteNeighbour(key, mac string, learned map[string]string) {
	device, address, _ := strings.Cut(key, ":")
	text := fmt.Sprintf("%s is at %s", address, mac)
	switch port := learned[device+":"+mac]; {
	case port != "":
		s.note(port, text+" in "+device)
	case strings.HasPrefix(device, "Vlan"):
		s.note(device, text+", whose port the MAC table does not have")
	default:
		s.note(device, text)
	}
}

func (s *search) findMAC(ctx context.Context, mac string) {
	learned := s.learned(ctx, "*:"+mac)
	for key, port := range learned {
		vlan, _, _ := strings.Cut(key, ":")
		s.note(port, "the MAC table has it in "+vlan)
	}
	for key, row := range s.neighbours(ctx, "*") {
		if strings.EqualFold(row["neigh"], mac) {
			s.noteNeighbour(key, mac, learned)
		}
	}
	for port, entry := range s.lldp {
		if strings.EqualFold(entry["lldp_rem_port_id"], mac) {
			s.note(port, "LLDP gives it as the neighbour's port")
		}
		if strings.EqualFold(entry["lldp_rem_chassis_id"], mac) {
			s.note(port, "LLDP gives it as the neighbour's chassis")
		}
	}
}

func (s *search) findAddress(ctx context.Context, address netip.Addr) {
	is := func(text string) bool {
		other, err := netip.ParseAddr(strings.TrimSpace(text))
		return err == nil && other == address
	}
	for key, row := range s.neighbours(ctx, "*:"+address.String()) {
		// The pattern also matches a longer IPv6 address that ends so.
		if _, text, _ := strings.Cut(key, ":"); is(text) {
			mac := strings.ToLower(row["neigh"])
			s.noteNeighbour(key, mac, s.learned(ctx, "*:"+mac))
		}
	}
	for port, entry := range s.lldp {
		if slices.ContainsFunc(strings.Split(entry["lldp_rem_man_addr"], ","), is) {
			s.note(port, "LLDP gives it as the neighbour's management address")
		}
	}
	s.findSubnet(address)
}

// findSubnet looks among the switch's own addresses. A subnet counts only if nothing else has the address.
func (s *search) findSubnet(address netip.Addr) {
	isUnheard := len(s.evidence) == 0
	for _, table := range []string{"INTERFACE", "PORTCHANNEL_INTERFACE", "VLAN_INTERFACE", "VLAN_SUB_INTERFACE", "LOOPBACK_INTERFACE", "MGMT_INTERFACE"} {
		for _, key := range s.config.Keys(table) {
			own, err := netip.ParsePrefix(configdb.Part(key, 2))
			switch {
			case err != nil:
			case own.Addr() == address:
				s.note(configdb.Part(key, 1), "it is this switch's own address")
			case isUnheard && own.Contains(address):
				s.note(configdb.Part(key, 1), fmt.Sprintf("it lies in %s, but no neighbour is known to have it", own.Masked()))
			}
		}
	}
}

// findName takes a part of a name only if no whole name matches, so that gpu-1 does not bring up gpu-10.
func (s *search) findName(word string, planned []cabling.Cable) {
	word = strings.ToLower(word)
	isWhole := func(name string) bool {
		return name == word || strings.HasPrefix(name, word+".") || strings.HasPrefix(word, name+".") // with or without a domain
	}
	isPart := func(name string) bool { return strings.Contains(name, word) }
	for _, matches := range []func(string) bool{isWhole, isPart} {
		names := func(text string) bool {
			text = strings.ToLower(text)
			return text != "" && (matches(text) || slices.ContainsFunc(strings.FieldsFunc(text, isSeparator), matches))
		}
		for port, entry := range s.lldp {
			if neighbour := heard(entry); names(neighbour.System) {
				s.note(port, "LLDP hears "+describe(neighbour))
			}
		}
		for _, cable := range planned {
			if names(cable.Peer) {
				s.note(cable.Port, strings.TrimSpace("the cabling plan has "+cable.Peer+" "+cable.PeerPort))
			}
		}
		for _, port := range s.panel.All {
			if description := s.config["PORT|"+port.Name]["description"]; names(description) {
				s.note(port.Name, fmt.Sprintf("its description is %.80q", description))
			}
		}
		if len(s.evidence) > 0 {
			return
		}
	}
}

func isSeparator(r rune) bool { return strings.ContainsRune(" :,/", r) }
