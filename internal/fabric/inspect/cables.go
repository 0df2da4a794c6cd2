package inspect

import (
	"cmp"
	"fmt"
	"strings"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/cabling"
)

// The states of a cable.
const (
	Correct = "correct"
	Wrong   = "wrong"
	Unknown = "unknown"
)

// Cable is the verdict on one cable of the plan.
type Cable struct {
	Switch   string `json:"switch"`
	Port     string `json:"port"`
	Peer     string `json:"peer"`
	PeerPort string `json:"peer-port"`
	State    string `json:"state"`
	Text     string `json:"text,omitempty"`
}

// Cables judges each cable of the plan by LLDP. It knows a switch by its chassis id, so none needs a name or a document yet.
func (seen *Seen) Cables(plan *fabric.Plan) []Cable {
	byChassis := seen.ByChassis()
	var cables []Cable
	for _, s := range plan.Switches {
		for _, l := range s.Links() {
			peer := l.Far.Device
			if peer.Role != fabric.Server && (peer.Tier() < s.Tier() || peer.Tier() == s.Tier() && peer.Line() < s.Line()) {
				continue // it is judged from its lower end
			}
			cable := Cable{Switch: s.Name, Port: l.Near.Port, Peer: peer.Name, PeerPort: l.Far.Port}
			cable.State, cable.Text = seen.judge(l.Near, l.Far, byChassis)
			if cable.State == Unknown && peer.Role != fabric.Server {
				if state, text := seen.judge(l.Far, l.Near, byChassis); state != Unknown {
					cable.State, cable.Text = state, text
				}
			}
			cables = append(cables, cable)
		}
	}
	return cables
}

func (seen *Seen) judge(near, far fabric.End, byChassis map[string]*fabric.Device) (state, text string) {
	port := seen.Switches[near.Device].Port(near.Port)
	switch {
	case seen.Switches[near.Device] == nil:
		return Unknown, near.Device.Name + " cannot be seen"
	case port == nil && near.Breakout != "":
		return Unknown, fmt.Sprintf("%s is not broken out as %s yet", near, near.Breakout)
	case port == nil:
		return Wrong, fmt.Sprintf("%s has no port %s", near.Device.Name, near.Port)
	}
	heard := port.Neighbour
	if found := byChassis[heard.Chassis]; found != nil {
		at := seen.Switches[found].PortByID(heard.PortID)
		if found == far.Device && at != nil && at == seen.Switches[found].Port(far.Port) {
			return Correct, ""
		}
		if at != nil {
			heard.PortID = at.Name
		}
		return Wrong, fmt.Sprintf("%s leads to %s %s, not to %s", near, found.Name, heard.PortID, far)
	}
	if planned := seen.Switches[far.Device]; planned != nil && heard.Chassis != "" && byChassis[planned.Chassis] != nil {
		return Wrong, fmt.Sprintf("%s leads to %s, not to %s", near, cmp.Or(strings.TrimSpace(heard.System+" "+heard.PortID), heard.Chassis), far)
	}
	planned := cabling.Cable{Port: near.String(), Peer: far.Device.Name, PeerPort: far.Port}
	verdict := cabling.Check([]cabling.Cable{planned}, map[string]cabling.Link{planned.Port: {Down: !port.Up, Neighbour: byName(heard)}})[0]
	switch {
	case verdict.Fault():
		return Wrong, verdict.Text
	case verdict.State == cabling.Correct:
		return Correct, ""
	}
	return Unknown, verdict.Text
}

func byName(n api.Neighbour) cabling.Neighbour {
	return cabling.Neighbour{System: n.System, PortID: n.PortID, PortDescription: n.PortDescription}
}

// Doubts says of some switches why each may not be the one that its row means. Each neighbour votes for the switch that the plan has on its port.
func (seen *Seen) Doubts(plan *fabric.Plan, switches []*fabric.Device) map[*fabric.Device]string {
	byChassis, plannedOn := seen.ByChassis(), map[*fabric.Device]map[string]*fabric.Device{}
	voteOf := func(voter *fabric.Device, words ...string) *fabric.Device {
		if plannedOn[voter] == nil {
			plannedOn[voter] = map[string]*fabric.Device{}
			for _, l := range voter.Links() {
				plannedOn[voter][strings.ToLower(l.Near.Port)] = l.Far.Device
			}
		}
		return cmp.Or(plannedOn[voter][strings.ToLower(words[0])], plannedOn[voter][strings.ToLower(words[1])])
	}
	doubts := map[*fabric.Device]string{}
	for _, s := range switches {
		votes := map[*fabric.Device]int{}
		for _, port := range seen.Switches[s].Ports {
			heard := port.Neighbour
			if voter := byChassis[heard.Chassis]; voter != nil {
				if at := seen.Switches[voter].PortByID(heard.PortID); at != nil {
					votes[voteOf(voter, at.Name, at.Alias)]++
				}
			} else if server := plan.Find(heard.System); server != nil && server.Role == fabric.Server {
				votes[voteOf(server, heard.PortID, heard.PortDescription)]++
			}
		}
		delete(votes, nil)
		if doubt := seen.count(s, votes); doubt != "" {
			doubts[s] = doubt
		}
	}
	return doubts
}

func (seen *Seen) count(s *fabric.Device, votes map[*fabric.Device]int) (doubt string) {
	var rival *fabric.Device
	for candidate, count := range votes {
		if candidate != s && (rival == nil || count > votes[rival] || count == votes[rival] && candidate.Name < rival.Name) {
			rival = candidate
		}
	}
	found := seen.Switches[s]
	switch {
	case rival != nil && votes[rival] >= votes[s]:
		return fmt.Sprintf("the switch with the MAC %s is cabled as %s: %d of its neighbours' ports are planned for %[2]s, and %[4]d for %[5]s",
			found.MAC, rival.Name, votes[rival], votes[s], s.Name)
	case votes[s] == 0 && len(s.Neighbours()) > 0 && !strings.EqualFold(found.Hostname, s.Name):
		return "it hears no neighbour of the plan, and is not called " + s.Name + " yet, so nothing shows that it is this switch"
	}
	return ""
}
