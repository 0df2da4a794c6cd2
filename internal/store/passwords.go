package store

import (
	"maps"

	"ucentral-agent/internal/peers"
)

// Passwords is what FRR's peer groups are to have, by name. No row holds them.
type Passwords struct {
	// Set are the document's, and Earlier what each group or neighbour had before the agent.
	Set, Earlier map[string]string
	// Leaving has the earlier one, or "", of each group whose password the agent has set and the document no longer has.
	Leaving map[string]string
}

// Passwords returns those of an intent, which follows some others. Any of these may be nil.
func (i *Intent) Passwords(before ...*Intent) Passwords {
	p := Passwords{Set: i.Translation.Passwords, Earlier: map[string]string{}, Leaving: map[string]string{}}
	for _, old := range before {
		for group := range old.passwords() {
			if p.Set[group] == "" {
				p.Leaving[group] = old.Inputs.Passwords[group]
			}
		}
	}
	if len(i.Inputs.Passwords) == 0 {
		return p
	}
	for _, s := range peers.Steerable(i.Translation.Rules) {
		p.Earlier[s.Group] = i.Inputs.Passwords[s.Group]
		if p.Set[s.Group] == "" {
			p.Earlier[s.Name] = i.Inputs.Passwords[s.Name]
		}
	}
	maps.DeleteFunc(p.Earlier, func(_, password string) bool { return password == "" })
	return p
}

func (i *Intent) passwords() map[string]string {
	if i == nil {
		return nil
	}
	return i.Translation.Passwords
}

// Owing adds the passwords that are yet to be taken back.
func (p Passwords) Owing(notes Notes) Passwords {
	for group, password := range notes.OwedPasswords {
		if p.Set[group] == "" {
			p.Leaving[group] = password
		}
	}
	return p
}

// IsEmpty reports whether no group is concerned.
func (p Passwords) IsEmpty() bool { return len(p.Set)+len(p.Earlier)+len(p.Leaving) == 0 }

// Wanted returns what FRR is to have, given what it has. A group's own password is only put back where FRR has lost it.
func (p Passwords) Wanted(found map[string]string) map[string]string {
	wanted := maps.Clone(p.Earlier)
	maps.DeleteFunc(wanted, func(group, _ string) bool { return found[group] != "" })
	maps.Copy(wanted, p.Leaving)
	maps.Copy(wanted, p.Set)
	return wanted
}
