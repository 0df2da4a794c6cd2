package standin

import (
	"time"
)

// removalTime is how long a port takes to lose a role. It makes a writer that does not wait lose the race every time.
const removalTime = 25 * time.Millisecond

// A role is a port's being routed, a VLAN member or a LAG member.
type role struct {
	row        string // the CONFIG_DB key that gave it
	table      string
	parent     string // the VLAN or LAG
	untaggedIn string
	objects    []oid
	// unseen marks a role whose row was gone before its state was published, so that no writer could have waited for it.
	unseen bool
}

// portRoles keeps a port from having two roles that exclude each other.
type portRoles struct {
	*daemon
	byPort      map[string]map[string]*role // then by the row that gave the role
	unpublished []*role
}

// take gives a port a role, unless it has one that excludes it.
func (r *portRoles) take(t task, portName string, wanted role) *role {
	for name, held := range r.byPort[portName] {
		tagged := t.table == "VLAN_MEMBER" && held.table == t.table && (held.untaggedIn == "" || wanted.untaggedIn == "")
		if name == t.name() || tagged {
			continue
		}
		if !held.unseen {
			r.Fault(FaultRoleChange, t.name(), "written before %q had left STATE_DB and ASIC_DB", name)
		}
		return nil
	}
	if held := r.byPort[portName][t.name()]; held != nil {
		return held
	}
	if r.byPort[portName] == nil {
		r.byPort[portName] = map[string]*role{}
	}
	wanted.row, wanted.table = t.name(), t.table
	r.byPort[portName][t.name()] = &wanted
	r.unpublished = append(r.unpublished, &wanted)
	return &wanted
}

func (r *portRoles) leave(t task, portName string) outcome {
	held := r.byPort[portName][t.name()]
	if held == nil {
		return done
	}
	if due := t.seen.Add(removalTime); time.Now().Before(due) {
		r.tasks.wake = due
		return retry
	}
	r.asic.destroy(held.objects...)
	delete(r.byPort[portName], t.name())
	return done
}

func (r *portRoles) removeMember(t task, portName, table string) outcome {
	if r.leave(t, portName) == retry {
		return retry
	}
	r.unpublish(table, t.key)
	return done
}

// involve reports whether a VLAN or LAG has members, or a role of its own.
func (r *portRoles) involve(name string) bool {
	for _, roles := range r.byPort {
		for _, held := range roles {
			if held.parent == name {
				return true
			}
		}
	}
	return len(r.byPort[name]) > 0
}
