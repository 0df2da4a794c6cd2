package roce

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

const (
	watchdogGlobal = "PFC_WD|GLOBAL"
	historyField   = "pfc_stat_history"
)

// Limits in milliseconds, from sonic-pfcwd.yang.
const (
	minWatchdogTime = 100
	maxPoll         = 1000
	maxDetection    = 5000
	maxRestoration  = 60000
)

// Watchdog is how a port deals with a storm of pauses.
type Watchdog struct {
	Enabled       bool   `json:"enabled"`
	Action        string `json:"action,omitempty"`
	DetectionMs   int64  `json:"detection-time-ms,omitempty"`
	RestorationMs int64  `json:"restoration-time-ms,omitempty"`
}

func (w Watchdog) String() string {
	if !w.Enabled {
		return "off"
	}
	return fmt.Sprintf("%s %d/%d ms", w.Action, w.DetectionMs, w.RestorationMs)
}

// readWatchdog leaves at 0 the times that are not given.
func readWatchdog(v jsondoc.Value) Watchdog {
	if enabled, isBool := v.Plain().(bool); isBool && !enabled {
		return Watchdog{}
	} else if v.IsObject() {
		v.Closed("action", "detection-time-ms", "restoration-time-ms")
	} else if v.Present() && !isBool {
		v.Expected("true, false or an object")
	}
	return Watchdog{
		Enabled:       true,
		Action:        v.Get("action").OneOf("drop", "drop", "forward", "alert"),
		DetectionMs:   v.Get("detection-time-ms").Int(minWatchdogTime, maxDetection, 0),
		RestorationMs: v.Get("restoration-time-ms").Int(minWatchdogTime, maxRestoration, 0),
	}
}

// armWatchdogs fills in the entries' default times, and returns the poll interval, or 0 if no entry wants a watchdog.
func (t *translation) armWatchdogs(entries []*entry) int64 {
	byCount := 200 * ceilDiv(t.portCount(), 32) // as sonic-utilities pfcwd/main.py
	poll := min(byCount, maxPoll)
	inputs := map[string]string{"ports": itoa(t.portCount())}
	if existing := number(t.facts.DB[watchdogGlobal]["POLL_INTERVAL"]); existing >= minWatchdogTime && existing <= maxPoll {
		poll, inputs["the switch's own interval"] = existing, itoa(existing)
	}
	usual := min(max(byCount, poll), maxDetection)

	actions, armed := map[string]bool{}, map[string]bool{}
	for _, e := range entries {
		for _, port := range e.ports {
			armed[port.Name] = true
		}
		w, keys := &e.watchdog, configdb.KeysOf("PFC_WD", configdb.Names(e.ports))
		origin := configdb.From(e.place("pfc", "watchdog"), "the watchdog is off")
		if !w.Enabled {
			t.rules = append(t.rules, configdb.Rule{Keys: keys, Aside: true, Origin: origin})
			continue
		}
		w.DetectionMs, w.RestorationMs = cmp.Or(w.DetectionMs, usual), cmp.Or(w.RestorationMs, usual)
		poll, actions[w.Action] = min(poll, w.DetectionMs, w.RestorationMs), true
		origin.Formula, origin.Inputs = "a time that is not given is 200 ms × ceil(ports / 32), and at least the switch's own poll interval", inputs
		fields := configdb.Fields{"action": w.Action, "detection_time": itoa(w.DetectionMs), "restoration_time": itoa(w.RestorationMs)}
		if hasPauseHistory(t.facts.Image) && !t.facts.KeepsFormerDefaults() {
			fields[historyField] = "enable"
		}
		t.set(keys, fields, origin)
	}
	if len(actions) == 0 {
		return 0
	}
	for _, key := range t.stock.watchdogKeys {
		if row := t.facts.DB[key]; !armed[configdb.Part(key, 1)] {
			actions[cmp.Or(row["action"], "drop")] = true
			poll = min(poll, cmp.Or(number(row["detection_time"]), poll), cmp.Or(number(row["restoration_time"]), poll))
		}
	}
	if len(actions) > 1 && t.hasOneAction() {
		t.facts.Ports.Object(t.section, "this ASIC takes one watchdog action for the whole switch, and its ports would have %s; give every pfc.watchdog the same action, also on ports in no entry",
			strings.Join(slices.Sorted(maps.Keys(actions)), " and "))
	}
	poll = max(poll, minWatchdogTime)
	origin := configdb.From(t.section, "the switch's own interval, or else 200 ms × ceil(ports / 32) up to 1000; lowered to the shortest detection or restoration time of any port")
	origin.Inputs = inputs
	t.set([]string{watchdogGlobal}, configdb.Fields{"POLL_INTERVAL": itoa(poll)}, origin)
	return poll
}

// hasPauseHistory reports whether the watchdog can keep a history. Only Broadcom's script does (sonic-swss
// orchagent/pfc_detect_broadcom.lua). Before 202511 orchagent drops the whole row for this field, so the model must have it.
func hasPauseHistory(image configdb.Image) bool {
	modelled := image.Model != nil && image.Model.HasField("PFC_WD|port", historyField)
	return modelled && image.ASIC == "broadcom" && (image.Release == 0 || image.Release >= 202511)
}

// hasOneAction reports whether the ASIC recovers from a deadlock itself, with one action for all its ports.
// orchagent drops each row that asks for another (sonic-swss orchagent/pfcwdorch.cpp).
func (t *translation) hasOneAction() bool {
	return t.facts.Image.ASIC == "broadcom" && t.facts.State[configdb.SwitchCapability]["PFC_DLR_INIT_CAPABLE"] != "false"
}
