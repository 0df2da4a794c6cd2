package standin

// An object is a named map, profile or pool that other rows refer to.
type object struct {
	id            oid
	users         int
	pendingRemove bool
	created       row // its first fields, for those that only count at creation
}

// objectStore is orchagent's reference counting, which bufferorch and qosorch share.
type objectStore struct {
	*daemon
	byName     map[string]*object            // by table|name
	references map[string]map[string]*object // by table|key of the holder, then by field
}

// handle gives a table of objects its life cycle: one that is deleted while in use stays in force,
// and blocks both new references and its own re-creation.
func (s *objectStore) handle(set func(t task, existing *object) outcome) func(task) outcome {
	return func(t task) outcome {
		existing := s.byName[t.name()]
		switch {
		case !t.deleted():
			return set(t, existing)
		case existing == nil:
			return done
		case existing.users > 0:
			existing.pendingRemove = true
			return retry
		}
		s.asic.destroy(existing.id)
		s.refer(t.name(), nil)
		delete(s.byName, t.name())
		return done
	}
}

// store creates or updates an object. Attributes that are not named keep their value.
func (s *objectStore) store(t task, existing *object, kind string, attributes []string) outcome {
	if existing == nil {
		s.byName[t.name()] = &object{id: s.asic.create(kind, attributes...), created: t.row}
	} else {
		s.asic.program(existing.id, attributes...)
	}
	return done
}

// resolve looks up the references in a row; tables maps each field to the table that it points into.
// Without a result, the task ends with the outcome.
func (s *objectStore) resolve(t task, tables map[string]string) (map[string]*object, outcome) {
	found := map[string]*object{}
	for field, table := range tables {
		name, has := t.row[field]
		if !has {
			continue
		}
		if name == "" {
			return nil, s.drop(t, "%s is empty", field)
		}
		target := s.byName[table+"|"+name]
		if target == nil || target.pendingRemove {
			return nil, retry
		}
		found[field] = target
	}
	return found, done
}

// refer replaces the references that a row holds, and returns the earlier ones.
func (s *objectStore) refer(holder string, targets map[string]*object) map[string]*object {
	earlier := s.references[holder]
	for _, target := range earlier {
		target.users--
	}
	for _, target := range targets {
		target.users++
	}
	s.references[holder] = targets
	if len(targets) == 0 {
		delete(s.references, holder)
	}
	return earlier
}

// bind points an attribute at what a field refers to, or unbinds it if the field has gone.
func (a *asic) bind(id oid, attribute string, earlier, now *object) {
	if now != nil {
		a.program(id, attribute, now.id)
	} else if earlier != nil {
		a.program(id, attribute, nullOID)
	}
}
