package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ucentral-agent/internal/agent/document"
	"ucentral-agent/internal/ars"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/roce"
	"ucentral-agent/internal/telemetry/view"
)

// section returns the status of one section, which is "none" if the document lacks it.
func (a *Agent) section(ctx context.Context, name string) Section {
	for _, section := range a.Status(ctx).Sections {
		if section.Name == name {
			return section
		}
	}
	return Section{Name: name, State: "none", Reason: "the running document has no such section"}
}

// RoCEView is the lossless settings in force, and what the lossless priorities are doing.
type RoCEView struct {
	Section
	roce.Summary
	Live view.LosslessList `json:"live"`
}

func (a *Agent) showRoCE(ctx context.Context, _ Order) (RoCEView, error) {
	return RoCEView{a.section(ctx, document.RoCE), a.now().state.Intent.Translation.RoCE, view.LosslessPorts(a.swept(ctx))}, nil
}

// BGPView is the underlay's sessions.
type BGPView struct {
	Section
	ASN      string        `json:"asn,omitempty"`
	RouterID string        `json:"router-id,omitempty"`
	Sessions []SessionView `json:"sessions"`
}

// SessionView is one wanted session, as FRR has it.
type SessionView struct {
	Port     string `json:"port"`
	Group    string `json:"group"`
	State    string `json:"state"`
	BFD      string `json:"bfd,omitempty"`
	Peer     string `json:"peer,omitempty"`
	RemoteAS uint32 `json:"remote-as,omitempty"`
	Uptime   string `json:"uptime,omitempty"`
	// Received and Sent count prefixes, and are absent unless the session is established.
	Received *int `json:"prefixes-received,omitempty"`
	Sent     *int `json:"prefixes-sent,omitempty"`
}

func (a *Agent) showBGP(ctx context.Context, _ Order) (BGPView, error) {
	wanted := configdb.Overlay(configdb.DB{}, a.now().state.Intent.Translation.Rules)
	view := BGPView{
		Section: a.section(ctx, document.BGP), Sessions: []SessionView{},
		ASN: wanted[configdb.BGPGlobals]["local_asn"], RouterID: wanted[configdb.BGPGlobals]["router_id"],
	}
	summary, err := a.frr.Summary(ctx)
	bfd, _ := a.frr.BFD(ctx)
	for _, key := range slices.SortedFunc(slices.Values(wanted.Keys("BGP_NEIGHBOR")), configdb.CompareNames) {
		port := configdb.PortOf(key)
		session := summary.Sessions[port]
		shown := SessionView{
			Port: port, Group: wanted[key]["peer_group_name"], State: session.Describe(), BFD: bfd[port],
			Peer: session.Hostname, RemoteAS: session.RemoteAS, Uptime: session.Uptime,
		}
		if session.Established() {
			shown.Received, shown.Sent = &session.Received, &session.Sent
		}
		if err != nil {
			shown.State, view.Reason = "unknown", err.Error()
		}
		view.Sessions = append(view.Sessions, shown)
	}
	return view, nil
}

// ARSView is the adaptive routing instances.
type ARSView struct {
	Section
	Instances []InstanceView `json:"instances"`
}

// InstanceView is an instance, with the ASIC's ECMP groups on its ports and how many of them ARS balances.
type InstanceView struct {
	ars.Instance
	Groups   int `json:"groups"`
	Balanced int `json:"balanced"`
}

func (a *Agent) showARS(ctx context.Context, _ Order) (ARSView, error) {
	view := ARSView{a.section(ctx, document.ARS), []InstanceView{}}
	groups, err := a.observer.Groups(ctx)
	for _, instance := range a.now().state.Intent.Translation.ARS.Instances {
		shown := InstanceView{Instance: instance}
		shown.Ports = append([]string{}, instance.Ports...)
		for _, group := range groups {
			if group.Within(func(port string) bool { return slices.Contains(instance.Ports, port) }) {
				if shown.Groups++; group.ARS != nil {
					shown.Balanced++
				}
			}
		}
		view.Instances = append(view.Instances, shown)
	}
	return view, err
}

// Explanation says why a row is as it is.
type Explanation struct {
	Key      string `json:"key"`
	Revision int    `json:"revision"`
	// Live is the row now, and Before what the agent replaced or set aside.
	Live    configdb.Fields `json:"live"`
	Before  configdb.Fields `json:"before"`
	Created bool            `json:"created"`
	Reasons []Reason        `json:"reasons"`
	Budget  *roce.Budget    `json:"budget,omitempty"`
}

// Reason is one place in the document that shapes a row.
type Reason struct {
	configdb.Origin
	Section string `json:"section"`
	// Text is the start of that part of the document; the gateway sends the whole of it as one line.
	Text  string          `json:"text,omitempty"`
	Set   configdb.Fields `json:"set,omitempty"`
	Unset []string        `json:"unset,omitempty"`
	Aside bool            `json:"aside,omitempty"`
}

func (a *Agent) explain(ctx context.Context, o Order) (Explanation, error) {
	state := a.now().state
	e := Explanation{Key: o.Key, Revision: state.Revision}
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
		reason := Reason{Origin: rule.Origin, Section: rule.Section, Set: rule.Set, Unset: rule.Unset, Aside: rule.Aside}
		if part := root.At(rule.Origin.Path); part.Present() && rule.Origin.Path != "" {
			text, _ := json.Marshal(part.Plain())
			reason.Text = fmt.Sprintf("%.300s", text)
		}
		if e.Reasons = append(e.Reasons, reason); rule.Section == document.RoCE {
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
	live, err := a.configRows(ctx, []string{o.Key})
	e.Live = live[o.Key]
	return e, err
}
