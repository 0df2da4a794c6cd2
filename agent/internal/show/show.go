// Package show answers the commands that only read: show, top, explain, history and diagnose.
package show

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"ucentral-agent/agent/internal/facts"
	"ucentral-agent/agent/internal/guard"
	"ucentral-agent/agent/internal/server"
	"ucentral-agent/agent/internal/status"
	"ucentral-agent/ars"
	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/linuxptp"
	"ucentral-agent/internal/peers"
	"ucentral-agent/internal/settings"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/store"
	"ucentral-agent/internal/view"
	"ucentral-agent/ptp"
	"ucentral-agent/roce"
	"ucentral-agent/telemetry"
	"ucentral-agent/telemetry/inband"
)

// Views has what the answers are read from.
type Views struct {
	Status   *status.Reporter
	Host     sonic.Host
	Store    store.Store
	Facts    *facts.Gatherer
	Settings *settings.Settings
	PTP      func() *telemetry.PTP
	// INT is nil unless the settings ask for the receiver.
	INT *inband.Aggregator
}

// Register adds the operations to the local API.
func (v Views) Register(mux *http.ServeMux) {
	server.Reads(mux, "history", v.history)
	server.Reads(mux, "history/revision", v.revision)
	server.Changes(mux, "show/document", v.document) // a document says more than every admin may read
	server.Changes(mux, "import", v.describeSwitch)
	server.Reads(mux, "explain", v.explain)
	server.Reads(mux, "check/lossless", v.CheckLossless)
	server.Reads(mux, "show/roce", v.showRoCE)
	server.Reads(mux, "show/bgp", v.showBGP)
	server.Reads(mux, "show/ars", v.showARS)
	server.Reads(mux, "show/ptp", v.showPTP)
	v.registerTelemetry(mux)
}

func (v Views) showRoCE(ctx context.Context, _ api.Order) (api.RoCEView, error) {
	return api.RoCEView{
		Section: v.Status.Section(ctx, roce.Section.Name),
		Summary: v.Status.Snapshot().State.Intent.Translation.RoCE,
		Live:    view.LosslessPorts(v.detailed(ctx)),
	}, nil
}

func (v Views) showBGP(ctx context.Context, _ api.Order) (api.BGPView, error) {
	wanted := configdb.Overlay(configdb.DB{}, v.Status.Snapshot().State.Intent.Translation.Rules)
	answer := api.BGPView{
		Section: v.Status.Section(ctx, bgp.Section.Name), Sessions: []api.SessionView{},
		ASN: wanted[configdb.BGPGlobals]["local_asn"], RouterID: wanted[configdb.BGPGlobals]["router_id"],
	}
	summary, err := v.Status.Routing.Summary(ctx)
	bfd, _ := v.Status.Routing.BFD(ctx)
	answer.ASN = cmp.Or(answer.ASN, wanted[configdb.Metadata]["bgp_asn"]) // bgpcfgd has no instance's row
	answer.RouterID = cmp.Or(answer.RouterID, summary.RouterID)
	for _, s := range peers.In(wanted) {
		session := summary.Sessions[s.Name]
		shown := api.SessionView{
			Port: s.Link, Address: s.Address, Group: s.Group, State: session.Describe(), BFD: bfd[s.Name],
			Peer: session.Hostname, RemoteAS: session.RemoteAS, Uptime: session.Uptime,
		}
		if session.Established() {
			shown.Received, shown.Sent = &session.Received, &session.Sent
		}
		if err != nil {
			shown.State, answer.Reason = "unknown", err.Error()
		}
		answer.Sessions = append(answer.Sessions, shown)
	}
	return answer, nil
}

func (v Views) showARS(ctx context.Context, _ api.Order) (api.ARSView, error) {
	answer := api.ARSView{Section: v.Status.Section(ctx, ars.Section.Name), Instances: []api.InstanceView{}}
	groups, err := v.Status.Observer.Groups(ctx)
	for _, instance := range v.Status.Snapshot().State.Intent.Translation.ARS.Instances {
		shown := api.InstanceView{Instance: instance}
		shown.Ports = append([]string{}, instance.Ports...)
		for _, group := range groups {
			if group.Within(func(port string) bool { return slices.Contains(instance.Ports, port) }) {
				shown.Groups++
				if group.ARS != nil {
					shown.Balanced++
				}
			}
		}
		answer.Instances = append(answer.Instances, shown)
	}
	return answer, err
}

func (v Views) explain(ctx context.Context, o api.Order) (api.Explanation, error) {
	state := v.Status.Snapshot().State
	e := api.Explanation{Key: o.Key, Revision: state.Revision}
	root, _ := jsondoc.Parse([]byte(state.Intent.Document), &jsondoc.Report{}) // with no document there is no rule either
	similar := map[string]bool{}
	for _, rule := range state.Intent.Translation.Rules {
		for _, key := range rule.Keys {
			if strings.Contains(strings.ToLower(key), strings.ToLower(o.Key)) {
				similar[key] = true
			}
		}
		if !slices.Contains(rule.Keys, o.Key) {
			continue
		}
		reason := api.Reason{Origin: rule.Origin, Section: rule.Section, Set: rule.Set, Unset: rule.Unset, Aside: rule.Aside}
		if part := root.At(rule.Origin.Path); part.Present() && rule.Origin.Path != "" {
			text, _ := json.Marshal(part.Plain())
			reason.Text = fmt.Sprintf("%.300s", text)
		}
		e.Reasons = append(e.Reasons, reason)
		if rule.Section == roce.Section.Name {
			e.Budget = &state.Intent.Translation.RoCE.Budget
		}
	}
	if len(e.Reasons) == 0 {
		text := fmt.Sprintf("the running document makes no row %.100q", o.Key)
		if len(similar) > 0 {
			text += "; it makes " + configdb.Brief(slices.SortedFunc(maps.Keys(similar), configdb.CompareNames))
		}
		return e, errors.New(text)
	}
	e.Before, e.Created = state.Intent.Owned.Past(o.Key)
	live, err := v.Status.Databases.Rows(ctx, configdb.ConfigDB, []string{o.Key})
	e.Live = live[o.Key]
	return e, err
}

// CheckLossless follows RoCE through the rows that run.
func (v Views) CheckLossless(ctx context.Context, _ api.Order) (api.LosslessCheck, error) {
	var check api.LosslessCheck
	intent := &v.Status.Snapshot().State.Intent
	for _, group := range intent.Translation.RoCE.Groups {
		check.Ports += len(group.Ports)
	}
	live, err := v.Status.Databases.ReadConfig(ctx)
	if err != nil || check.Ports == 0 {
		return check, err
	}
	known, _, err := v.Facts.ForRunning(ctx, live, intent, intent.Inputs.Learned)
	if err != nil {
		return check, err
	}
	foreign := guard.Sessions{Databases: v.Status.Databases, Routing: v.Status.Routing, Owned: intent.Owned}.Read(ctx, live)
	known.Established = foreign.Established
	check.Breaks = intent.Translation.Breaks(live, *known)
	return check, foreign.Unknown
}

func (v Views) showPTP(ctx context.Context, _ api.Order) (api.PTPView, error) {
	answer := api.PTPView{Section: v.Status.Section(ctx, ptp.Section.Name), PTP: v.PTP(), Daemons: []string{}, Drivers: map[string]string{}}
	config := v.Status.Snapshot().State.Intent.Translation.PTP
	if config == nil {
		answer.PTP = nil
	}
	for _, daemon := range ptp.Daemons() {
		if config.File(daemon) != "" {
			answer.Daemons = append(answer.Daemons, daemon)
		}
	}
	var ports []string
	for _, port := range v.Status.Swept(ctx).Ports {
		ports = append(ports, port.Name)
	}
	timing, err := linuxptp.Probe(v.Host, ports, configdb.Timing{})
	for name, port := range timing.Ports {
		answer.Drivers[name] = "none"
		switch {
		case port.PHC != "":
			answer.Drivers[name] = fmt.Sprintf("%s (%s)", ptp.Hardware, port.PHC)
		case port.Software:
			answer.Drivers[name] = ptp.Software
		}
	}
	return answer, err
}
