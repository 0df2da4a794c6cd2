// Package survey describes the switch for ucentral-fabric: who it is, its ports and neighbours, its sessions and routes. It only reads.
package survey

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"go4.org/netipx"

	"ucentral-agent/agent/internal/drift"
	"ucentral-agent/agent/internal/records"
	"ucentral-agent/agent/internal/status"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric/cabling"
	"ucentral-agent/internal/peers"
	"ucentral-agent/internal/planes"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/store"
	"ucentral-agent/roce"
)

// The keys of APPL_DB.
const (
	portTable  = "PORT_TABLE:"
	lldpTable  = "LLDP_ENTRY_TABLE:"
	ownChassis = "LLDP_LOC_CHASSIS"
)

// patience is long, since a switch is slowest while its sessions come up, and a look that runs out of time undoes a rollout.
// ucentral-fabric waits 30 s.
const patience = 25 * time.Second

// Surveyor has what a survey is read from.
type Surveyor struct {
	Status        *status.Reporter
	Host          sonic.Host
	Store         store.Store
	CheckLossless func(context.Context, api.Order) (api.LosslessCheck, error)
}

// Now looks at the switch.
func (s Surveyor) Now(ctx context.Context) (api.Survey, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	k := s.Status.Snapshot()
	survey := api.Survey{Image: s.Host.Version().Build, Status: s.Status.Look(ctx)}
	survey.Status.Controller, survey.Status.LastPush = nil, nil

	live, err := s.Status.Databases.ReadConfig(ctx)
	if err == nil {
		err = s.readPorts(ctx, &survey, live, k)
	}
	if err != nil {
		return survey, err
	}
	s.readRouting(ctx, &survey, live, k)
	lossless, err := s.CheckLossless(ctx, api.Order{})
	survey.Breaks = lossless.Breaks
	noteUnknown(&survey, "whether RoCE is lossless", err)

	survey.Hostname = live[configdb.Metadata]["hostname"]
	survey.Edited = len(drift.Find(live, &k.State.Intent, nil).Edits) > 0
	survey.Drained, survey.DrainedFor = k.State.Intent.Inputs.Drain.Switch, k.Notes.DrainedFor
	revision, _, _ := s.Store.Summary(k.State.Revision) // a switch that was never configured has none
	survey.Rollout, survey.Committed = revision.Rollout, revision.Time
	for _, a := range s.Status.Monitor.Alarms().With(s.Status.Alarms.Shared()).Under(k.Notes.Silences.At(time.Now())).Unsilenced().Active {
		survey.Alarms = append(survey.Alarms, api.Alarm{Code: string(a.Code), Resource: a.Resource, Severity: string(a.Severity), Text: a.Summary, Since: a.Raised})
	}
	return survey, nil
}

func noteUnknown(survey *api.Survey, what string, err error) {
	if err != nil {
		survey.Unknown = append(survey.Unknown, what+": "+err.Error())
	}
}

func (s Surveyor) readPorts(ctx context.Context, survey *api.Survey, live configdb.DB, k *records.Snapshot) error {
	panel := configdb.NewPorts(live, nil)
	keys := []string{ownChassis}
	for _, port := range panel.All {
		keys = append(keys, portTable+port.Name, lldpTable+port.Name)
	}
	rows, err := s.Status.Databases.Rows(ctx, configdb.ApplDB, keys)
	if err != nil {
		return err
	}
	survey.MAC = strings.ToLower(live[configdb.Metadata]["mac"])
	survey.Chassis = cmp.Or(strings.ToLower(rows[ownChassis]["lldp_loc_chassis_id"]), survey.MAC)

	lossless, marking := roce.ClassesOf(live)
	lengths := cableLengths(live, k)
	for _, port := range panel.All {
		entry := rows[lldpTable+port.Name]
		heard := cabling.NewNeighbour(entry["lldp_rem_sys_name"], entry["lldp_rem_port_id"], entry["lldp_rem_port_desc"])
		one := api.PortSurvey{
			Name: port.Name, Alias: port.Alias, Number: slices.Index(panel.Cages, port.Index) + 1,
			Up: rows[portTable+port.Name]["oper_status"] == "up", Speed: port.Speed, MTU: port.MTU, FEC: live["PORT|"+port.Name]["fec"],
			CableLength: lengths[port.Name], Lossless: lossless[port.Name], Marking: marking[port.Name],
		}
		if one.Up { // lldpd may keep a neighbour for a while
			chassis := strings.ToLower(cabling.Plain(entry["lldp_rem_chassis_id"]))
			one.Neighbour = api.Neighbour{Chassis: chassis, System: heard.System, PortID: heard.PortID, PortDescription: heard.PortDescription}
		}
		survey.Ports = append(survey.Ports, one)
	}
	return nil
}

// cableLengths prefers the document's, since in the traditional buffer model the agent sets those of CONFIG_DB to 0m.
func cableLengths(live configdb.DB, k *records.Snapshot) map[string]string {
	lengths := map[string]string{}
	for _, key := range live.Keys("CABLE_LENGTH") {
		maps.Copy(lengths, live[key])
	}
	for _, group := range k.State.Intent.Translation.RoCE.Groups {
		for _, port := range group.Ports {
			lengths[port] = cmp.Or(group.CableLength, lengths[port])
		}
	}
	return lengths
}

func (s Surveyor) readRouting(ctx context.Context, survey *api.Survey, live configdb.DB, k *records.Snapshot) {
	summary, err := s.Status.Routing.Summary(ctx)
	if err != nil && !sonic.Failed(err) {
		return // a switch without FRR has no sessions
	}
	noteUnknown(survey, "the BGP sessions", err)
	wanted := map[string]bool{}
	for _, session := range peers.Wanted(k.State.Intent.Translation.Rules) {
		wanted[session.Name] = live[session.Key]["admin_status"] != "down"
	}
	for _, session := range peers.In(live) {
		up := summary.Sessions[session.Name].Up()
		survey.Sessions = append(survey.Sessions, api.SessionSurvey{Name: session.Name, Link: session.Link, Up: up, Wanted: wanted[session.Name]})
	}
	routes, err := s.Status.Observer.BGPRoutes(ctx, live)
	noteUnknown(survey, "the routes", err)
	if planes.InUse(live) { // a host's one link would pass for the last way to it
		pinned := planes.Refinements(routes)
		maps.DeleteFunc(routes, func(route string, _ []string) bool { return pinned[route] })
	}
	survey.Routes, survey.Own = groupRoutes(routes), peers.Networks(live)
}

func groupRoutes(portsByPrefix map[string][]string) []api.RouteGroup {
	type group struct {
		api.RouteGroup
		addresses netipx.IPSetBuilder
	}
	byPorts := map[string]*group{}
	for text, ports := range portsByPrefix {
		ports = slices.SortedFunc(slices.Values(ports), configdb.CompareNames)
		key := strings.Join(ports, " ")
		if byPorts[key] == nil {
			byPorts[key] = &group{RouteGroup: api.RouteGroup{Ports: ports}}
		}
		prefix, _ := netip.ParsePrefix(text) // the ASIC's are well formed
		if prefix.Bits() == 0 {
			byPorts[key].Default = true
		} else {
			byPorts[key].addresses.AddPrefix(prefix)
		}
	}
	var groups []api.RouteGroup
	for _, key := range slices.Sorted(maps.Keys(byPorts)) {
		g := byPorts[key]
		set, _ := g.addresses.IPSet()
		g.Prefixes = set.Prefixes()
		groups = append(groups, g.RouteGroup)
	}
	return groups
}
