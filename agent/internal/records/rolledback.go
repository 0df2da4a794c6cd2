package records

import (
	"fmt"
	"slices"
	"time"

	"ucentral-agent/internal/store"
)

// maxRolledBack bounds the list of documents that are refused by their hash.
const maxRolledBack = 32

// EarlierFailure says why a document is refused by its hash. One that was never judged is refused
// only if the gateway sends it unasked.
func (r *Records) EarlierFailure(hash string, unasked bool) error {
	entry := r.rolledBack(hash)
	if entry == nil || (entry.Doubtful && !entry.Unjudged) {
		return nil
	}
	advice := "change it, or run `ucentral-agent retry` and send it again"
	if entry.Unjudged {
		// The running document has passed, although the agent did not live to note that.
		if !unasked || hash == r.State.Intent.Translation.Hash {
			return nil
		}
		advice = "push it again, or run `ucentral-agent retry`"
	}
	return fmt.Errorf("this document was rolled back at %s, because %s; %s", entry.Time.UTC().Format(time.RFC3339), entry.Cause, advice)
}

func (r *Records) rolledBack(hash string) *store.RolledBack {
	for _, entry := range slices.Backward(r.Notes.RolledBack) {
		if entry.Hash == hash {
			return &entry
		}
	}
	return nil
}

// Unjudged returns the entry of a document whose probation has not ended, or nil.
func (r *Records) Unjudged(hash string) *store.RolledBack {
	entry := r.rolledBack(hash)
	if entry == nil || !entry.Unjudged {
		return nil
	}
	return entry
}

// Doubted reports whether a document has failed once already, in a way that a slow switch could have caused too.
func (r *Records) Doubted(hash string) bool {
	entry := r.rolledBack(hash)
	return entry != nil && entry.Doubtful
}

// NoteRolledBack replaces what is known of a document's failures.
func (r *Records) NoteRolledBack(entry store.RolledBack) error {
	return r.Remember(func(n *store.Notes) {
		list := append(withoutHash(n.RolledBack, entry.Hash), entry)
		n.RolledBack = list[max(len(list)-maxRolledBack, 0):]
	})
}

// ForgetRolledBack lets a document be tried again.
func (r *Records) ForgetRolledBack(hash string) error {
	if r.rolledBack(hash) == nil {
		return nil
	}
	return r.Remember(func(n *store.Notes) { n.RolledBack = withoutHash(n.RolledBack, hash) })
}

func withoutHash(list []store.RolledBack, hash string) []store.RolledBack {
	return slices.DeleteFunc(slices.Clone(list), func(entry store.RolledBack) bool { return entry.Hash == hash })
}

// Excuse withdraws the note of a probation that has ended with no verdict. An earlier doubt stays.
func (r *Records) Excuse(hash string) error {
	entry := r.Unjudged(hash)
	if entry == nil {
		return nil
	}
	if !entry.Doubtful {
		return r.ForgetRolledBack(hash)
	}
	entry.Unjudged = false
	return r.NoteRolledBack(*entry)
}
