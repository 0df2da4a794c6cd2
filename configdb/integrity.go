package configdb

import (
	"fmt"
	"slices"
	"strings"
)

// MissingError reports that a wanted row refers to one that is not there, as it is for a while
// during `config qos reload`. Writing it would leave orchagent retrying in silence.
type MissingError struct{ Key, Referent string }

func (e *MissingError) Error() string {
	return fmt.Sprintf("%s needs %s, which is not in CONFIG_DB", e.Key, e.Referent)
}

// Dependent is a row of someone else's that stands in the way of a removal.
type Dependent struct {
	Key   string
	Needs string // the row that cannot go; Key itself if it has fields of someone else's
	// Dropped says that the row has had to give way, since what it needs is a port.
	Dropped bool
}

func (d Dependent) String() string {
	if d.Key == d.Needs {
		return d.Key + " would be removed, but it has fields that the agent did not write; delete those first"
	}
	return d.Needs + " would be removed, but " + d.Key + ", which the agent did not write, refers to it; remove that first"
}

// Settle changes target so that no reference dangles on the way from live, and returns the
// changes. Rows of ports that are gone are left out. Rows that others have come to depend on
// stay as they are and are returned; created names the rows that the agent made and gives up.
func (ks *Kinds) Settle(live, target DB, created map[string]bool) ([]Change, []Dependent, error) {
	for _, k := range ks.all {
		if k.Permanent && live.Has(k.Name) && !target.Has(k.Name) {
			target[k.Name] = live[k.Name]
		}
	}
	dependents := ks.dropWithPorts(live, target)
	for key := range created {
		if target.Has(key) && ks.of(key).Indivisible && live.Has(key) {
			target[key] = live[key]
			dependents = append(dependents, Dependent{Key: key, Needs: key})
		}
	}
	for {
		changes := Diff(live, target)
		kept := ks.keepReferents(live, target, changes)
		dependents = append(dependents, kept...)
		if len(kept) > 0 {
			continue
		}
		dropped, err := ks.dropPortless(target, changes)
		if !dropped {
			return changes, rootCauses(dependents), err
		}
	}
}

// rootCauses leaves out the agent's own rows, which are in the way only because they are kept for another.
func rootCauses(dependents []Dependent) []Dependent {
	kept := map[string]bool{}
	for _, d := range dependents {
		kept[d.Needs] = true
	}
	dependents = slices.DeleteFunc(dependents, func(d Dependent) bool { return d.Key != d.Needs && kept[d.Key] })
	slices.SortFunc(dependents, func(a, b Dependent) int { return strings.Compare(a.Key, b.Key) })
	return dependents
}

// keepReferents undoes each deletion of a row that a remaining row refers to.
func (ks *Kinds) keepReferents(live, target DB, changes []Change) []Dependent {
	deleted, deletedKinds := map[string]bool{}, map[*kind]bool{}
	for _, c := range changes {
		if c.New == nil {
			deleted[c.Key], deletedKinds[ks.of(c.Key)] = true, true
		}
	}
	var kept []Dependent
	for key, referent := range ks.referrers(target, deletedKinds) {
		if deleted[referent] {
			kept = append(kept, Dependent{Key: key, Needs: referent})
		}
	}
	for _, d := range kept {
		target[d.Needs] = live[d.Needs]
	}
	return kept
}

// dropPortless takes out of target what would be written for ports that do not exist.
func (ks *Kinds) dropPortless(target DB, changes []Change) (dropped bool, missing error) {
	for _, c := range changes {
		if c.New == nil {
			continue
		}
		for field, referent := range ks.references(c.Key, c.New) {
			isNew := c.Old == nil || (field != "" && c.Differs(field))
			switch {
			case !isNew || target.Has(referent):
			case field != "" && isPhysical(referent):
				target.put(c.Key, target[c.Key].With(nil, []string{field}))
				dropped = true
			case ks.PortOf(c.Key) != "" && !target.Has("PORT|"+ks.PortOf(c.Key)) && c.Old == nil:
				delete(target, c.Key)
				dropped = true
			default:
				missing = &MissingError{c.Key, referent}
			}
		}
	}
	return dropped, missing
}
