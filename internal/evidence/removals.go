package evidence

import "context"

// Objects is the ids of some of the ASIC's objects, by kind.
type Objects map[string]map[string]bool

// Objects returns the ids of all objects of some kinds, such as WRED.
func (o Observer) Objects(ctx context.Context, kinds map[string]int) (Objects, error) {
	v, found := o.newView(ctx, Question{}), Objects{}
	for kind := range kinds {
		found[kind] = map[string]bool{}
		for id := range v.Objects(kind) {
			found[kind][id] = true
		}
	}
	return found, v.failed
}

// Lost reports whether, of each kind, at least so many of the objects are gone from later.
func (o Objects) Lost(later Objects, counts map[string]int) bool {
	for kind, count := range counts {
		for id := range o[kind] {
			if !later[kind][id] {
				count--
			}
		}
		if count > 0 {
			return false
		}
	}
	return true
}
