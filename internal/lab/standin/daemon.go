package standin

import (
	"slices"
	"strconv"

	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/sonicdb"
)

// daemon is what every manager and orch has: the platform, the databases that it fills, its tasks and the log.
type daemon struct {
	*Record
	hasARS, extended bool
	vendor           string
	imageRelease     int

	appl, state, counters, flex, applState *output
	asic                                   *asic
	tasks                                  *taskQueue
}

func newDaemon(r *Record, spec image.Spec, extended bool) *daemon {
	return &daemon{
		Record:       r,
		hasARS:       spec.Flavour != image.Stock,
		extended:     extended,
		imageRelease: spec.ReleaseNumber(),
		vendor:       spec.Vendor(),
		appl:         newOutput(sonicdb.Appl),
		state:        newOutput(sonicdb.State),
		counters:     newOutput(sonicdb.Counters),
		flex:         newOutput(sonicdb.FlexCounter),
		applState:    newOutput(sonicdb.ApplState),
		asic:         newASIC(r),
		tasks:        &taskQueue{consumers: map[string]*consumer{}},
	}
}

func (d *daemon) outputs() []*output {
	return []*output{d.asic.output, d.counters, d.flex, d.state, d.applState, d.appl}
}

func (d *daemon) unpublish(table, key string) {
	d.appl.remove(applKey(table, key))
	d.state.remove(table + "|" + key)
}

// drop ends a task that SONiC logs and forgets.
func (d *daemon) drop(t task, format string, args ...any) outcome {
	d.Notice(t.name(), "dropped: "+format, args...)
	return done
}

// crash ends a task on which orchagent throws. The stand-in carries on, so that later faults show too.
func (d *daemon) crash(t task, format string, args ...any) outcome {
	d.Fault(FaultCrash, t.name(), format, args...)
	return done
}

// numeric reports whether each of the fields that the row has is a number. One that is not is a crash.
func (d *daemon) numeric(t task, fields ...string) bool {
	for _, field := range fields {
		if value, has := t.row[field]; has {
			if _, err := strconv.ParseInt(value, 10, 64); err != nil {
				d.crash(t, "%s=%q is not a number", field, value)
				return false
			}
		}
	}
	return true
}

// unknownField returns a field of the row that is not among the known ones.
func unknownField(r row, known ...string) (string, bool) {
	for _, field := range sortedKeys(r) {
		if !slices.Contains(known, field) {
			return field, true
		}
	}
	return "", false
}

// number reads a value that was checked before, or whose absence means 0.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
