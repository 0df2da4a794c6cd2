package lab

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"ucentral-agent/internal/lab/controller"
	"ucentral-agent/internal/lab/hardware"
	"ucentral-agent/internal/lab/topology"
)

func (l *Lab) hardware(s topology.Switch) *hardware.Hardware {
	var neighbours []netip.Addr
	cables := map[string]hardware.Cable{}
	for _, cable := range l.Fabric.CablesOf(s.Name) {
		if peer, isSwitch := l.Fabric.Switch(cable.B.Device); isSwitch {
			neighbours = append(neighbours, peer.Loopback.Addr())
			uplink := s.Role == "leaf" || peer.Role == "super-spine"
			cables[cable.A.Port] = hardware.Cable{Root: l.Root(peer.Name), Port: cable.B.Port, Uplink: uplink}
		}
	}
	return hardware.New(hardware.Options{Root: l.Root(s.Name), Loopback: s.Loopback.Addr(), Neighbours: neighbours, Cables: cables})
}

// intSettings has an agent take reports from every switch of the fabric, unless the plan has an int setting of its own.
// SONiC's own programs send none, and the alarm of a receiver that hears nothing would stop a rollout.
func (p Plan) intSettings() []string {
	if p.SONiC != "" || slices.ContainsFunc(p.AgentLines, func(line string) bool { return strings.HasPrefix(line, "int:") }) {
		return nil
	}
	sources := []string{"127.0.0.1"}
	for _, s := range p.Fabric.Switches {
		sources = append(sources, s.Loopback.Addr().String())
	}
	return []string{fmt.Sprintf(`int: {listen: ":%d", sources: [%s]}`, hardware.ReportPort, strings.Join(sources, ", "))}
}

// Notifications returns the latest notifications of one method, such as alarm, that the controller got from a switch.
func (l *Lab) Notifications(ctx context.Context, name, method string) ([]controller.Notification, error) {
	s, err := l.find(name)
	if err != nil {
		return nil, err
	}
	var notifications []controller.Notification
	err = call(ctx, l.socket(), &notifications, "notifications", s.Serial(), method)
	return notifications, err
}
