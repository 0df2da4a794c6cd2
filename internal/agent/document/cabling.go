package document

import (
	"slices"

	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/fabric/cabling"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/roce"
)

// readCabling returns the planned cables in front-panel order, and the neighbour of each port.
func readCabling(section jsondoc.Value, sessions []*configdb.Port, lossless roce.Summary, facts *configdb.Facts) ([]cabling.Cable, map[string]string) {
	planned, peers := map[string]cabling.Cable{}, map[string]string{}
	for _, entry := range section.Items() {
		entry.Closed("port", "peer", "peer-port")
		peer, peerPort := entry.Get("peer").Required().Match(hostname, "a host name"), entry.Get("peer-port").Text(128, "")
		for _, port := range facts.Ports.Select(entry.Get("port")) {
			if peers[port.Name] != "" {
				entry.Get("port").Invalid("%s has another cable already", port.Name)
			}
			planned[port.Name], peers[port.Name] = cabling.Cable{Port: port.Name, Peer: peer, PeerPort: peerPort}, peer
		}
	}
	var cables []cabling.Cable
	for _, port := range facts.Ports.All {
		cable, isPlanned := planned[port.Name]
		if !isPlanned {
			continue
		}
		cable.ToSwitch = slices.Contains(sessions, port)
		if twin := facts.Ports.Lookup(cable.PeerPort); twin != nil && cable.ToSwitch {
			cable.PeerAlias = twin.Alias
		}
		for _, group := range lossless.Groups {
			if !cable.ToSwitch && slices.Contains(group.Ports, port.Name) {
				cable.Lossless = group.Queues
			}
		}
		cables = append(cables, cable)
	}
	return cables, peers
}
