package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"ucentral-agent/internal/agent/document"
	"ucentral-agent/internal/agent/evidence"
	"ucentral-agent/internal/agent/ucentral"
	"ucentral-agent/internal/bgp"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/jsondoc"
)

// The states of a section.
const (
	Confirmed   = "confirmed"
	Written     = "written"
	Pending     = "pending"
	Unsupported = "unsupported"
	Failed      = "failed"
)

// statusPatience keeps status quick while Redis is busy.
const statusPatience = 5 * time.Second

// Section is how far one part of the document has taken effect.
type Section struct {
	Name   string `json:"name"`
	State  string `json:"state"`
	Reason string `json:"reason,omitempty"`
}

// Status is the state of the switch's configuration, as observed now.
type Status struct {
	Version    string         `json:"version"`
	Healthy    bool           `json:"healthy"`
	Controller *ucentral.Link `json:"controller,omitempty"`
	Revision   int            `json:"revision"`
	// UUID is the controller's last, which is reported to it even while another document runs.
	UUID uint64 `json:"uuid"`
	// Source is controller, local (the running document is not the controller's) or none.
	Source       string    `json:"source"`
	DocumentHash string    `json:"document-hash,omitempty"`
	LosslessHash string    `json:"lossless-hash,omitempty"`
	Activity     string    `json:"activity,omitempty"`
	ConfirmBy    time.Time `json:"confirm-by,omitzero"`
	HoldUntil    time.Time `json:"hold-until,omitzero"`
	// Problem says why the switch cannot be observed.
	Problem  string            `json:"problem,omitempty"`
	Sections []Section         `json:"sections"`
	Problems []jsondoc.Problem `json:"problems"`
	Alarms   []Alarm           `json:"alarms"`
	Drift    []Drift           `json:"drift"`
	LastPush *Outcome          `json:"last-push,omitempty"`
	// FabricAlarms counts the alarms about traffic and hardware, which diagnose explains. They do not bear on Healthy.
	FabricAlarms int `json:"fabric-alarms"`
}

// Status looks at the switch. It takes no part in writing, so it answers during a push too.
func (a *Agent) Status(ctx context.Context) Status {
	ctx, cancel := context.WithTimeout(ctx, statusPatience)
	defer cancel()
	k := a.now()
	translation := &k.state.Intent.Translation
	s := Status{
		Version: a.version, Revision: k.state.Revision, UUID: k.state.ControllerUUID, Source: "local",
		DocumentHash: translation.Hash, LosslessHash: translation.RoCE.Hash, Activity: k.activity, LastPush: k.last,
		Problems: append([]jsondoc.Problem{}, translation.Problems...), Alarms: a.alarms.list(), Drift: append([]Drift{}, k.drift...),
	}
	s.FabricAlarms = len(a.monitor.Alarms().Active)
	switch translation.Hash {
	case "":
		s.Source = "none"
	case k.state.ControllerHash:
		s.Source = "controller"
	}
	if a.link != nil {
		s.Controller = new(a.link.Link())
	}
	if k.state.Unconfirmed != nil {
		s.ConfirmBy = k.state.Unconfirmed.Deadline
	}
	if time.Now().Before(k.notes.HoldUntil) {
		s.HoldUntil = k.notes.HoldUntil
	}
	live, err := a.redis.ReadConfig(ctx)
	if err != nil {
		s.Problem = err.Error()
	}
	s.Sections = a.sections(ctx, k, live, err)
	s.Healthy = err == nil &&
		!slices.ContainsFunc(s.Sections, func(section Section) bool { return section.State == Failed }) &&
		!slices.ContainsFunc(s.Alarms, func(alarm Alarm) bool { return alarm.Severity == Critical })
	return s
}

func (a *Agent) sections(ctx context.Context, k known, live configdb.DB, unreadable error) []Section {
	translation, sections := &k.state.Intent.Translation, []Section{}
	var deviating deviations
	if unreadable == nil {
		deviating = findDrift(live, &k.state.Intent, nil)
	}
	for _, name := range translation.Sections() {
		rules := slices.DeleteFunc(slices.Clone(translation.Rules), func(rule configdb.Rule) bool { return rule.Section != name })
		problems := slices.DeleteFunc(slices.Clone(translation.Problems), func(p jsondoc.Problem) bool { return document.SectionOf(p.Path) != name })
		omitted, awaited := summarise(problems, jsondoc.Unsupported), summarise(problems, jsondoc.Pending)
		section := Section{Name: name}
		switch {
		case name == document.PTP && translation.PTP != nil:
			section.State, section.Reason = a.observeClock(ctx)
		case len(rules) == 0 && omitted == "" && awaited == "":
			continue
		case len(rules) == 0 && omitted != "":
			section.State, section.Reason, omitted = Unsupported, omitted, ""
		case unreadable != nil:
			section.State, section.Reason = Pending, unreadable.Error()
		default:
			section.State, section.Reason = a.observeSection(ctx, k, live, rules, deviating)
		}
		// While rows are being written, a difference is no failure.
		if section.State == Failed && k.activity != "" {
			section.State = Pending
		}
		if awaited != "" && section.State != Failed {
			section.State, section.Reason = Pending, awaited
		}
		if omitted != "" {
			section.Reason = strings.TrimPrefix(section.Reason+"; left out: "+omitted, "; ")
		}
		sections = append(sections, section)
	}
	return sections
}

func (a *Agent) observeSection(ctx context.Context, k known, live configdb.DB, rules []configdb.Rule, deviating deviations) (state, reason string) {
	changes := asChanges(live, rules)
	for _, edit := range deviating.edits {
		if _, ours := changes[edit.Key]; ours && touches(rules, edit) {
			return Failed, "CONFIG_DB differs: " + describe(edit, time.Time{})[0].String()
		}
	}
	isBGP := len(rules) > 0 && rules[0].Section == document.BGP
	if mode := k.notes.BGP.Mode; isBGP && mode != "" && mode != bgp.Mode(live) {
		return Written, "bgp still runs in " + mode + " mode, and reads these rows only once restarted"
	}
	question := evidence.Question{Config: live, Settled: true}
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		if changes[key].New != nil {
			question.Changes = append(question.Changes, changes[key])
		}
	}
	findings, err := a.observer.Check(ctx, question)
	switch against := slices.IndexFunc(findings, func(f evidence.Finding) bool { return f.Contradicted }); {
	case errors.Is(err, evidence.ErrNoSWSS):
		return Written, "swss is not running, so nothing can confirm it"
	case err != nil:
		return Written, err.Error()
	case against >= 0:
		return Failed, findings[against].String()
	case len(findings) > 0:
		return Written, findings[0].String()
	case isBGP:
		return a.observeRouting(ctx, live, changes)
	}
	return Confirmed, ""
}

// touches reports whether a repair concerns what the rules ask for; sections can share a row.
func touches(rules []configdb.Rule, repair configdb.Edit) bool {
	change := configdb.Change{Old: repair.Old, New: repair.New}
	return slices.ContainsFunc(rules, func(rule configdb.Rule) bool {
		fields := slices.AppendSeq(slices.Clone(rule.Unset), maps.Keys(rule.Set))
		return (repair.Action != configdb.Update || slices.ContainsFunc(fields, change.Differs)) && slices.Contains(rule.Keys, repair.Key)
	})
}

// asChanges presents the live rows of some rules as if the fields that they name had just been written.
func asChanges(live configdb.DB, rules []configdb.Rule) map[string]configdb.Change {
	changes := map[string]configdb.Change{}
	for _, rule := range rules {
		for _, key := range rule.Keys {
			change, known := changes[key]
			if !known {
				change = configdb.Change{Key: key, Old: configdb.Fields{}, New: live[key]}
				maps.Copy(change.Old, live[key])
			}
			for field := range rule.Set {
				delete(change.Old, field)
			}
			for _, field := range rule.Unset {
				change.Old[field] = ""
			}
			changes[key] = change
		}
	}
	return changes
}

// observeRouting follows BGP's routes to the ASIC, once FRR has the rows.
func (a *Agent) observeRouting(ctx context.Context, live configdb.DB, rows map[string]configdb.Change) (state, reason string) {
	summary, err := a.frr.Summary(ctx)
	if err != nil {
		return Written, err.Error()
	}
	up, wanted, received := 0, 0, 0
	for key, change := range rows {
		if configdb.Table(key) != "BGP_NEIGHBOR" || change.New == nil {
			continue
		}
		wanted++
		received += summary.Sessions[configdb.PortOf(key)].Received
		if summary.Sessions[configdb.PortOf(key)].Up() {
			up++
		}
	}
	unresolved, err := a.unresolvedPorts(ctx)
	if err != nil {
		return Written, err.Error()
	}
	unresolved = slices.DeleteFunc(unresolved, func(port string) bool { return !summary.Sessions[port].Up() })
	if len(unresolved) > 0 {
		a.poke()
		return Failed, "the ASIC has no next hop on " + configdb.Brief(unresolved) + ", so no route uses it"
	}
	missing, err := a.observer.MissingRoutes(ctx, live, received)
	switch {
	case err != nil:
		return Written, err.Error()
	case missing != nil && missing.Contradicted:
		return Failed, missing.Reason
	case missing != nil:
		return Written, missing.Reason
	}
	return Confirmed, fmt.Sprintf("%d of %d sessions up", up, wanted)
}
