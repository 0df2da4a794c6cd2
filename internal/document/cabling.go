package document

import (
	_ "embed"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/fabric/cabling"
	"ucentral-agent/internal/feature"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/roce"
)

//go:embed cabling.schema.json
var cablingSchema string

var cablingSection = feature.Section{Name: "cabling", Schema: cablingSchema}

// readCables returns the planned cables in front-panel order, and the neighbour of each port.
func readCables(section jsondoc.Value, sessions []*configdb.Port, lossless roce.Summary, facts *configdb.Facts) ([]cabling.Cable, map[string]string) {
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
	// A word with two readings is a name, unless the plan calls that peer's other ports by their aliases.
	byAlias := map[string]bool{}
	for _, cable := range planned {
		isName, isAlias, _ := readingsOf(cable.PeerPort, facts.Ports)
		byAlias[cable.Peer] = byAlias[cable.Peer] || isAlias && !isName
	}
	var cables []cabling.Cable
	for _, port := range facts.Ports.All {
		cable, isPlanned := planned[port.Name]
		if !isPlanned {
			continue
		}
		cable.ToSwitch = slices.Contains(sessions, port)
		isName, isAlias, alias := readingsOf(cable.PeerPort, facts.Ports)
		cable.TwoReadings = isName && isAlias
		switch {
		case isAlias && (!isName || byAlias[cable.Peer]):
			cable.PeerPortIs = cabling.AsAlias
		case isName:
			cable.PeerPortIs = cabling.AsName
		}
		if cable.PeerPortIs == cabling.AsName && (cable.ToSwitch || cable.TwoReadings) {
			cable.PeerAlias = alias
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

// readingsOf says whether a word is the name of one of our ports, and whether it is the alias of another. alias is that of the port with the name.
func readingsOf(word string, ports *configdb.Ports) (isName, isAlias bool, alias string) {
	for _, port := range ports.All {
		switch {
		case word == "":
		case strings.EqualFold(port.Name, word):
			isName, alias = true, port.Alias
		case strings.EqualFold(port.Alias, word):
			isAlias = true
		}
	}
	return isName, isAlias, alias
}
