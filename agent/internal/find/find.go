// Package find says at which port a server, an address or a MAC is. It only reads.
package find

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/agent/internal/records"
	"ucentral-agent/agent/internal/wait"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/fabric/cabling"
)

const (
	maxWord     = 255
	maxMatches  = 512
	maxEvidence = 8
)

// Finder searches one switch.
type Finder struct {
	Databases evidence.Databases
	Snapshot  func() *records.Snapshot
}

// Ports returns the port with a name or an alias, or those in the cage with a front-panel number.
func Ports(panel *configdb.Ports, word string) []*configdb.Port {
	if number, err := strconv.Atoi(word); err == nil && number > 0 {
		return slices.DeleteFunc(slices.Clone(panel.All), func(port *configdb.Port) bool { return frontPanel(panel, port) != number })
	}
	if port := panel.Lookup(word); port != nil {
		return []*configdb.Port{port}
	}
	return nil
}

func frontPanel(panel *configdb.Ports, port *configdb.Port) int {
	return slices.Index(panel.Cages, port.Index) + 1
}

// search is one question on its way.
type search struct {
	databases evidence.Databases
	config    configdb.DB
	panel     *configdb.Ports
	// lldp and evidence are by port.
	lldp     configdb.DB
	evidence map[string][]string
	unknown  []string
}

// Find answers the command. What the word is follows from its form.
func (f Finder) Find(ctx context.Context, o api.Order) (api.Found, error) {
	word := strings.TrimSpace(o.Key)
	if word == "" || len(word) > maxWord {
		return api.Found{}, errors.New("give a server's name, an address, a MAC or a front-panel number, of at most 255 bytes")
	}
	ctx, cancel := context.WithTimeout(ctx, wait.ForReading)
	defer cancel()
	config, err := f.Databases.Matching(ctx, configdb.ConfigDB, "*|*")
	if err != nil {
		return api.Found{}, fmt.Errorf("the ports cannot be read: %w", err)
	}
	s := &search{databases: f.Databases, config: config, panel: configdb.NewPorts(config, nil), evidence: map[string][]string{}, unknown: []string{}}
	s.lldp = s.table(ctx, "LLDP neighbours", configdb.ApplDB, "LLDP_ENTRY_TABLE:", "*")

	address, addressErr := netip.ParseAddr(word)
	mac, macErr := net.ParseMAC(word)
	_, numberErr := strconv.Atoi(word)
	ports := Ports(s.panel, word)
	switch {
	case macErr == nil && len(mac) == 6:
		s.findMAC(ctx, mac.String())
	case addressErr == nil:
		s.findAddress(ctx, address.Unmap().WithZone(""))
	case numberErr == nil:
		s.noteAll(ports, "it has this front-panel number")
	case len(ports) > 0:
		s.noteAll(ports, "it has this name or alias")
	default:
		s.findName(word, f.Snapshot().State.Intent.Translation.Cabling)
	}
	return s.answer(ctx), nil
}

// table returns some rows by their keys without the table's name. A failure is noted, and the search goes on.
func (s *search) table(ctx context.Context, what, db, prefix, pattern string) configdb.DB {
	rows, err := s.databases.Matching(ctx, db, prefix+pattern)
	if err != nil {
		s.unknown = append(s.unknown, what+": "+err.Error())
	}
	bare := configdb.DB{}
	for key, row := range rows {
		bare[strings.TrimPrefix(key, prefix)] = row
	}
	return bare
}

func (s *search) noteAll(ports []*configdb.Port, text string) {
	for _, port := range ports {
		s.note(port.Name, text)
	}
}

// note records what points to an interface. A LAG stands for its members.
func (s *search) note(name, text string) {
	isLAG := false
	for _, key := range s.config.Keys("PORTCHANNEL_MEMBER") {
		if configdb.Part(key, 1) == name {
			isLAG = true
			member := configdb.Part(key, 2)
			s.evidence[member] = append(s.evidence[member], text+", through "+name)
		}
	}
	if !isLAG {
		s.evidence[name] = append(s.evidence[name], text)
	}
}

func heard(entry configdb.Fields) cabling.Neighbour {
	return cabling.NewNeighbour(entry["lldp_rem_sys_name"], entry["lldp_rem_port_id"], entry["lldp_rem_port_desc"])
}

func describe(n cabling.Neighbour) string { return strings.TrimSpace(n.System + " " + n.PortID) }

func (s *search) answer(ctx context.Context) api.Found {
	names := slices.SortedFunc(maps.Keys(s.evidence), configdb.CompareNames)
	found := api.Found{Matches: []api.Match{}, Unlisted: max(len(names)-maxMatches, 0)}
	links := s.table(ctx, "the state of the links", configdb.ApplDB, "PORT_TABLE:", "*")
	for _, name := range names[:len(names)-found.Unlisted] {
		texts := slices.Compact(slices.Sorted(slices.Values(s.evidence[name])))
		match := api.Match{
			Port: name, State: cmp.Or(links[name]["oper_status"], "unknown"),
			Neighbor: describe(heard(s.lldp[name])), Evidence: texts[:min(len(texts), maxEvidence)],
		}
		if port := s.panel.Lookup(name); port != nil && port.Name == name {
			match.Alias, match.FrontPanel = port.Alias, frontPanel(s.panel, port)
		}
		found.Matches = append(found.Matches, match)
	}
	found.Unknown = s.unknown
	return found
}
