package evidence

import (
	"fmt"
	"slices"
	"strconv"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/answer"
)

// Finding is a row whose effect was not seen.
type Finding struct {
	Key    string
	Reason string
	// Contradicted says that the switch shows something else. Otherwise there is no way to tell.
	Contradicted bool
	// Unanswered says that there is a way, and the look has failed.
	Unanswered bool
	// Awaited says that the effect is worth a short wait, since a later stage could keep it from ever happening.
	Awaited bool
	// Remedy is set where SONiC is known to be stuck on the row.
	Remedy Remedy
}

// Remedy is what gets SONiC to take a row when waiting will not.
type Remedy int

const (
	// Remake deletes the row, waits for its effect to go, and writes it again.
	Remake Remedy = iota + 1
	// ForgetNeighbours deletes Linux's link-local neighbours on the row's interface.
	ForgetNeighbours
)

// Needing returns the finding with a remedy.
func (f Finding) Needing(remedy Remedy) *Finding {
	f.Remedy = remedy
	return &f
}

func (f Finding) String() string { return f.Key + ": " + f.Reason }

// Contradicted reports that the switch shows something else.
func Contradicted(format string, args ...any) *Finding {
	return &Finding{Reason: fmt.Sprintf(format, args...), Contradicted: true}
}

// Unknown reports that there is no way to tell.
func Unknown(format string, args ...any) *Finding {
	return &Finding{Reason: fmt.Sprintf(format, args...)}
}

// UnknownIf is Unknown under a condition, and nil otherwise.
func UnknownIf(condition bool, reason string) *Finding {
	if !condition {
		return nil
	}
	return &Finding{Reason: reason}
}

func (f Finding) weight() int {
	switch {
	case f.Contradicted:
		return 2
	case f.Unanswered:
		return 1
	}
	return 0
}

// Judge sums up some findings. A row that nothing on the switch can show is no obstacle: it stays written.
func Judge(findings []Finding) answer.Answer {
	against := slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return !f.Contradicted })
	if len(against) > 1 {
		return answer.Bad("%s (and %d more rows)", against[0], len(against)-1)
	}
	if len(against) == 1 {
		return answer.Bad("%s", against[0])
	}
	if i := slices.IndexFunc(findings, func(f Finding) bool { return f.Unanswered }); i >= 0 {
		return answer.Unknown("%s", findings[i])
	}
	return answer.Good()
}

// Worst returns the first contradiction, or else the first failed look, or else the first finding.
func Worst(findings ...*Finding) (first *Finding) {
	for _, finding := range findings {
		if finding != nil && (first == nil || finding.weight() > first.weight()) {
			first = finding
		}
	}
	return first
}

// Unnamed reports an object that cannot be found by its name.
func Unnamed(kind, name string) *Finding {
	return Unknown("COUNTERS_%s_NAME_MAP does not name %s, so it cannot be found in ASIC_DB", kind, name)
}

// Differs compares an object's attribute with the value wanted, if one is.
func Differs(object configdb.Fields, attribute, wanted string) *Finding {
	if found := object[attribute]; wanted != "" && found != wanted {
		return Contradicted("ASIC_DB has %s %q, not %q", attribute, found, wanted)
	}
	return nil
}

// Presence looks for a row that a daemon keeps for as long as the configured one is in force.
func (v *View) Presence(c configdb.Change, db, key string) *Finding {
	switch found := v.Row(db, key) != nil; {
	case c.New != nil && !found:
		return Contradicted("%s has no %s", db, key)
	case c.New == nil && found:
		return Contradicted("%s still has %s", db, key)
	}
	return nil
}

// Applied compares a field of APPL_DB with the value wanted, if one is.
func (v *View) Applied(key, field, wanted string) *Finding {
	if found := v.Row(configdb.ApplDB, key)[field]; wanted != "" && found != wanted {
		return Contradicted("APPL_DB has %s %q, not %q", field, found, wanted)
	}
	return nil
}

// Polled looks at what syncd uses. Another value is no refusal: after a boot, polling is held back for a while.
func (v *View) Polled(group string, c configdb.Change, field string) *Finding {
	if c.New[field] == "" || !c.Differs(field) || v.Row(configdb.FlexCounterDB, "FLEX_COUNTER_GROUP_TABLE:"+group)[field] == c.New[field] {
		return nil
	}
	finding := Unknown("FLEX_COUNTER_DB does not show %s %s", field, c.New[field])
	finding.Awaited = v.Config[c.Key][field] != c.New[field] // the value goes again, perhaps before swss has read it
	return finding
}

// Number reads a field that SONiC keeps as a decimal number. What is none counts as 0.
func Number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
