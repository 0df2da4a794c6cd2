package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"ucentral-agent/internal/agent/document"
	"ucentral-agent/internal/agent/paths"
	"ucentral-agent/internal/agent/store"
	"ucentral-agent/internal/bgp"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/jsondoc"
)

var (
	alarmDrained     = alarmKind{"drained", Warning}
	alarmQuarantined = alarmKind{"quarantined", Warning}
)

const maxDrainWait = time.Hour

// quarantined returns the quarantines that a document allows.
func quarantined(notes store.Notes, asked bgp.Paths) map[string]time.Time {
	held := maps.Clone(notes.Quarantined)
	maps.DeleteFunc(held, func(port string, _ time.Time) bool {
		return asked.Quarantine == nil || !slices.Contains(asked.Quarantine.Ports, port)
	})
	return held
}

func (a *Agent) wantedDrain(intent *store.Intent) bgp.Drain {
	notes := a.now().notes
	ports := slices.AppendSeq(slices.Clone(notes.Drain.Ports), maps.Keys(quarantined(notes, intent.Translation.Paths)))
	slices.Sort(ports)
	return bgp.Drain{Switch: notes.Drain.Switch, Ports: slices.Compact(ports)}
}

// drained lays the drain over an intent. Its rows are then owned and kept like the document's own.
func (a *Agent) drained(intent store.Intent, base configdb.DB, earlier configdb.Ownership) store.Intent {
	if drain := a.wantedDrain(&intent); intent.Document != "" && !drain.Equal(intent.Inputs.Drain) {
		intent.Inputs.Drain = drain
		intent.Translation.Rules = drain.Apply(intent.Translation.Rules, document.BGP)
		intent.Owned = configdb.Take(base, intent.Translation.Rules, earlier)
	}
	return intent
}

// followDrain returns followed, or else the running intent, with the drain that is wanted now. It returns nil if neither is new.
func (a *Agent) followDrain(h heading, followed *store.Intent) *store.Intent {
	intent := cmp.Or(followed, h.intent)
	a.raiseDrainAlarms(intent)
	if intent.Document == "" || a.wantedDrain(intent).Equal(intent.Inputs.Drain) {
		return followed
	}
	return new(a.drained(*intent, h.base, h.intent.Owned))
}

func (a *Agent) raiseDrainAlarms(intent *store.Intent) {
	notes, drained, held := a.now().notes, map[string]string{}, map[string]string{}
	if notes.Drain.Switch {
		drained[""] = "the switch is drained, until `ucentral-agent undrain`"
	}
	for _, port := range notes.Drain.Ports {
		drained[port] = port + " is drained, until `ucentral-agent undrain " + port + "`"
	}
	for port := range quarantined(notes, intent.Translation.Paths) {
		held[port] = port + " is drained because its session keeps dropping; check its cable and optics"
	}
	a.alarms.replace(alarmDrained, drained)
	a.alarms.replace(alarmQuarantined, held)
}

// changeDrain notes a change, which the writer keeps from then on, and has it written at once.
func (a *Agent) changeDrain(ctx context.Context, change func(*store.Notes)) error {
	ctx = context.WithoutCancel(ctx)
	if err := a.saveNotes(change); err != nil {
		return err
	}
	before := a.now().state
	if err := a.reconcile(ctx); err != nil {
		a.poke()
		return fmt.Errorf("noted, but not in force yet: %w", err)
	}
	// Saved, it holds from the first moment of the next boot. An unconfirmed change must not be saved with it.
	if state := a.now().state; state != before && state.Unconfirmed == nil {
		if err := a.saveConfig(ctx); err != nil {
			a.tell(severityWarning, "%v", err)
		}
	}
	return nil
}

// selectPorts resolves the command line's selectors as a document's.
func (a *Agent) selectPorts(ctx context.Context, selectors []string) ([]string, error) {
	live, err := a.redis.ReadConfig(ctx)
	if err != nil || len(selectors) == 0 {
		return nil, err
	}
	text, _ := json.Marshal(selectors)
	report := &jsondoc.Report{}
	list, err := jsondoc.Parse(text, report)
	if err != nil {
		return nil, err
	}
	names := configdb.Names(configdb.NewPorts(live, nil).Select(list))
	if len(report.Problems) > 0 {
		return nil, errors.New(report.Problems[0].Reason)
	}
	return names, nil
}

// DrainResult says whether traffic has left.
type DrainResult struct {
	Safe bool   `json:"safe"`
	Text string `json:"text"`
	// Stranded has the routes that have no other path than the drained ports.
	Stranded []netip.Prefix `json:"stranded-routes,omitempty"`
}

func (a *Agent) drain(ctx context.Context, o Order) (DrainResult, error) {
	if o.Duration <= 0 || o.Duration > maxDrainWait || o.QuietRate < 1 {
		return DrainResult{}, fmt.Errorf("the wait is at most %s, and it and the quiet rate must be above 0", maxDrainWait)
	}
	ports, err := a.selectPorts(ctx, o.Ports)
	if err != nil {
		return DrainResult{}, err
	}
	subject, watched := configdb.Brief(ports), ports
	_, err = a.act(ctx, func() (string, error) {
		sessions := bgp.SessionPorts(a.now().state.Intent.Translation.Rules)
		if len(sessions) == 0 {
			return "", errors.New("the running document has no BGP session, so there is nothing to drain")
		}
		if i := slices.IndexFunc(ports, func(port string) bool { return !slices.Contains(sessions, port) }); i >= 0 {
			return "", fmt.Errorf("%s has no BGP session, so routing cannot move traffic off it", ports[i])
		}
		if len(ports) == 0 {
			subject, watched = "the switch", sessions
		}
		return subject + " drained by " + o.Who, a.changeDrain(ctx, func(n *store.Notes) {
			all := slices.SortedFunc(slices.Values(slices.Concat(n.Drain.Ports, ports)), configdb.CompareNames)
			n.Drain = bgp.Drain{Switch: n.Drain.Switch || len(ports) == 0, Ports: slices.Compact(all)}
		})
	})
	if err != nil {
		return DrainResult{}, err
	}
	result := DrainResult{Safe: true, Text: "drained " + subject + ": the counters show the traffic gone, and it is safe to work on"}
	if err := paths.AwaitQuiet(ctx, a.monitor, watched, float64(o.QuietRate), o.Duration); err != nil {
		result = DrainResult{Text: fmt.Sprintf("not safe after %s: %v; the drain stays in force", o.Duration, err)}
	}
	if len(ports) > 0 {
		result.Stranded, err = a.paths.Stranded(ctx, a.wantedDrain(&a.now().state.Intent).Ports)
	}
	// The last link to a neighbour always strands its loopback. A subnet has servers, even if they are idle now.
	if i := slices.IndexFunc(result.Stranded, func(route netip.Prefix) bool { return !route.IsSingleIP() }); i >= 0 && result.Safe {
		result.Safe, result.Text = false, fmt.Sprintf("not safe: only drained ports lead to %s; the drain stays in force", result.Stranded[i])
	}
	return result, err
}

func (a *Agent) undrain(ctx context.Context, o Order) (Done, error) {
	ports, err := a.selectPorts(ctx, o.Ports)
	if err != nil {
		return Done{}, err
	}
	return a.act(ctx, func() (string, error) {
		subject, named := "everything", func(port string) bool { return len(ports) == 0 || slices.Contains(ports, port) }
		if len(ports) > 0 {
			subject = configdb.Brief(ports)
		}
		text := subject + " undrained by " + o.Who
		if len(ports) > 0 && a.now().notes.Drain.Switch {
			text += "; the switch as a whole is still drained"
		}
		return text, a.changeDrain(ctx, func(n *store.Notes) {
			n.Drain = bgp.Drain{Switch: n.Drain.Switch && len(ports) > 0, Ports: slices.DeleteFunc(slices.Clone(n.Drain.Ports), named)}
			n.Quarantined = maps.Clone(n.Quarantined)
			maps.DeleteFunc(n.Quarantined, func(port string, _ time.Time) bool { return named(port) })
		})
	})
}

func (a *Agent) quarantine(ctx context.Context, port string, on bool, why string) error {
	_, err := a.act(ctx, func() (string, error) {
		text, held := port+" leaves quarantine: ", map[string]time.Time{}
		maps.Copy(held, a.now().notes.Quarantined)
		if delete(held, port); on {
			text, held[port] = port+" is put in quarantine: ", time.Now()
		}
		return text + why, a.changeDrain(ctx, func(n *store.Notes) { n.Quarantined = held })
	})
	return err
}
