// Package status says how far each section of the running document has taken effect. It only reads.
package status

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"ucentral-agent/agent/internal/alarms"
	"ucentral-agent/agent/internal/drift"
	"ucentral-agent/agent/internal/pins"
	"ucentral-agent/agent/internal/records"
	"ucentral-agent/agent/internal/wait"
	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/configdb/redisdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/monitor"
	"ucentral-agent/internal/sample"
	"ucentral-agent/internal/ucentral"
	"ucentral-agent/ptp"
)

// Reporter looks at one switch. It is safe for concurrent use.
type Reporter struct {
	Version   string
	Snapshot  func() *records.Snapshot
	Databases *redisdb.Conn
	Routing   frr.Client
	Observer  evidence.Observer
	Pins      pins.Reader
	Alarms    *alarms.Set
	Monitor   *monitor.Monitor
	Samples   sample.Watcher
	// Link is nil when the agent is standalone.
	Link *ucentral.Client
	// Clock returns how far the ptp section has taken effect.
	Clock         func(context.Context) (state, reason string)
	RequestRepair func()
	// CheckRouting asks for the look at FRR that raises its alarms.
	CheckRouting func()

	recent cache
}

// Now looks at the switch. It takes no part in writing, so it answers during a push too.
func (r *Reporter) Now(ctx context.Context) api.Status {
	ctx, cancel := context.WithTimeout(ctx, wait.ForReading)
	defer cancel()
	return r.Look(ctx)
}

// Look is Now for a caller that sets its own deadline.
func (r *Reporter) Look(ctx context.Context) api.Status {
	k := r.Snapshot()
	translation := &k.State.Intent.Translation
	s := api.Status{
		Version: r.Version, Revision: k.State.Revision, UUID: k.State.ControllerUUID, Source: "local",
		DocumentHash: translation.Hash, LosslessHash: translation.RoCE.Hash, Activity: k.Activity, LastPush: k.Last,
		Problems: append([]jsondoc.Problem{}, translation.Problems...), Alarms: r.Alarms.List(), Drift: append([]api.Drift{}, k.Drift...),
	}
	s.FabricAlarms = len(r.Monitor.Alarms().Active)
	switch translation.Hash {
	case "":
		s.Source = "none"
	case k.State.ControllerHash:
		s.Source = "controller"
	}
	if r.Link != nil {
		s.Controller = new(r.Link.Link())
	}
	if k.State.Unconfirmed != nil {
		s.ConfirmBy = k.State.Unconfirmed.Deadline
	}
	s.Placements = k.Notes.Placements.At(time.Now()).Leases()
	if k.Notes.Held() {
		s.HoldUntil = k.Notes.HoldUntil
	}
	live, err := r.Databases.ReadConfig(ctx)
	if err != nil {
		s.Problem = err.Error()
	}
	s.Sections = r.sections(ctx, k, live, err)
	s.Healthy = err == nil &&
		!slices.ContainsFunc(s.Sections, func(section api.Section) bool { return section.State == api.Failed || section.Unchecked }) &&
		!slices.ContainsFunc(s.Alarms, func(alarm api.Alarm) bool { return alarm.Severity == api.Critical })
	return s
}

func (r *Reporter) sections(ctx context.Context, k *records.Snapshot, live configdb.DB, unreadable error) []api.Section {
	translation, sections := &k.State.Intent.Translation, []api.Section{}
	var deviating drift.Deviations
	if unreadable == nil {
		deviating = drift.Find(live, &k.State.Intent, nil)
	}
	for _, name := range translation.Sections() {
		rules := slices.DeleteFunc(slices.Clone(translation.Rules), func(rule configdb.Rule) bool { return rule.Section != name })
		problems := slices.DeleteFunc(slices.Clone(translation.Problems), func(p jsondoc.Problem) bool { return document.SectionOf(p.Path) != name })
		omitted, awaited := jsondoc.Summarise(problems, jsondoc.Unsupported), jsondoc.Summarise(problems, jsondoc.Pending)
		section := api.Section{Name: name}
		switch {
		case name == ptp.Section.Name && translation.PTP != nil:
			section.State, section.Reason = r.Clock(ctx)
		case len(rules) == 0 && omitted == "" && awaited == "":
			continue
		case len(rules) == 0 && omitted != "":
			section.State, section.Reason, omitted = api.Unsupported, omitted, ""
		case unreadable != nil:
			section.State, section.Reason = api.Pending, unreadable.Error()
		default:
			section = r.observeSection(ctx, k, live, rules, deviating)
			if name == bgp.Section.Name && section.State != api.Confirmed {
				section = r.unlessStopped(ctx, section, rules)
			}
			section.Name = name
		}
		// While rows are being written, a difference is no failure.
		if (section.State == api.Failed || section.Unchecked) && k.Activity != "" {
			section.State = api.Pending
		}
		if awaited != "" && section.State != api.Failed {
			section.State, section.Reason = api.Pending, awaited
		}
		if omitted != "" {
			section.Reason = strings.TrimPrefix(section.Reason+"; left out: "+omitted, "; ")
		}
		sections = append(sections, section)
	}
	return sections
}

func (r *Reporter) observeSection(ctx context.Context, k *records.Snapshot, live configdb.DB, rules []configdb.Rule, deviating drift.Deviations) api.Section {
	changes := asChanges(live, rules)
	for _, edit := range deviating.Edits {
		if _, ours := changes[edit.Key]; ours && touches(rules, edit) {
			return api.Section{State: api.Failed, Reason: "CONFIG_DB differs: " + drift.Describe(edit, time.Time{})[0].String()}
		}
	}
	isBGP := len(rules) > 0 && rules[0].Section == bgp.Section.Name
	if mode := k.Notes.BGP.Mode; isBGP && mode != "" && mode != bgp.Mode(live) {
		return api.Section{State: api.Written, Reason: "bgp still runs in " + mode + " mode, and reads these rows only once restarted"}
	}
	question := evidence.Question{Config: live, Settled: true}
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		if changes[key].New != nil {
			question.Changes = append(question.Changes, changes[key])
		}
	}
	observer := r.Observer
	observer.Routing = readOnce(ctx, observer.Routing)
	findings, err := observer.Check(ctx, question)
	switch taken := evidence.Judge(findings); {
	case errors.Is(err, evidence.ErrNoSWSS):
		return unchecked("swss is not running, so nothing can confirm it")
	case err != nil:
		return unchecked(err.Error())
	case taken.Bad():
		return api.Section{State: api.Failed, Reason: taken.Reason()}
	case !taken.Good():
		return unchecked(taken.Reason())
	case len(findings) > 0:
		return api.Section{State: api.Written, Reason: findings[0].String()}
	case isBGP:
		return r.observeRouting(ctx, observer, live, rules, k.State.Intent.Passwords().Owing(k.Notes))
	}
	return api.Section{State: api.Confirmed}
}

// unchecked is the state of a section at which the look has failed.
func unchecked(reason string) api.Section {
	return api.Section{State: api.Written, Reason: reason, Unchecked: true}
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

// Section returns the status of one section, which is "none" if the document lacks it.
func (r *Reporter) Section(ctx context.Context, name string) api.Section {
	for _, section := range r.Now(ctx).Sections {
		if section.Name == name {
			return section
		}
	}
	return api.Section{Name: name, State: "none", Reason: "the running document has no such section"}
}
