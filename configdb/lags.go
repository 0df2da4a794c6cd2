package configdb

import (
	"slices"
	"strings"
)

// LAGPrefix starts the name of every LAG.
const LAGPrefix = "PortChannel"

// LAG is a link aggregation group of the document.
type LAG struct {
	Name    string
	Members []*Port
	// LeftOut marks one that this switch cannot make. Its members then join no VLAN, where they could form a loop.
	LeftOut bool
}

// Bundle makes a LAG's name select its members.
func (p *Ports) Bundle(lag *LAG) {
	p.lags[strings.ToLower(lag.Name)] = lag
	for _, member := range lag.Members {
		member.LAG = lag
	}
}

// WholeLAGs returns ports, and the other members of each LAG among them.
func WholeLAGs(ports []*Port) []*Port {
	if !slices.ContainsFunc(ports, func(port *Port) bool { return port.LAG != nil }) {
		return ports
	}
	var whole []*Port
	seen := map[*LAG]bool{}
	for _, port := range ports {
		if port.LAG == nil {
			whole = append(whole, port)
		} else if !seen[port.LAG] {
			whole, seen[port.LAG] = append(whole, port.LAG.Members...), true
		}
	}
	return whole
}

// Links returns the names by which ports join a VLAN or take an address: a member stands for its LAG.
func Links(ports []*Port) []string {
	var names []string
	seen := map[*LAG]bool{}
	for _, port := range ports {
		if port.LAG == nil {
			names = append(names, port.Name)
		} else if !seen[port.LAG] && !port.LAG.LeftOut {
			names, seen[port.LAG] = append(names, port.LAG.Name), true
		}
	}
	return names
}
