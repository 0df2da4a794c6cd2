package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"ucentral-agent/internal/agent/store"
)

// maxRolledBack bounds the list of documents that are refused by their hash.
const maxRolledBack = 32

// rollBack undoes a failed push. If the switch itself judged it, the document is refused from
// then on: the gateway would otherwise break the switch with it again every two minutes.
func (a *Agent) rollBack(ctx context.Context, hash string, cause error, undoing chan<- Outcome) Outcome {
	outcome := refusal(cause)
	outcome.Result, outcome.Text = RolledBack, "being rolled back: "+cause.Error()
	undoing <- outcome
	a.alarms.set(alarmRolledBack, fmt.Errorf("a push was rolled back: %w", cause))
	_, judged := errors.AsType[*verdictError](cause)
	if judged && hash != "" {
		outcome.warn(a.noteRolledBack(store.RolledBack{Hash: hash, Time: time.Now(), Cause: cause.Error()}))
	} else if a.unjudged(hash) != nil {
		outcome.warn(a.forgetRolledBack(hash))
	}
	err := a.undo(context.WithoutCancel(ctx))
	if err != nil {
		outcome.warn(err)
		a.poke()
		return outcome
	}
	outcome.Text = strings.TrimPrefix(outcome.Text, "being ")
	return outcome
}

// noteProbation comes before a document of the controller's that could break sessions. If the agent dies
// before the verdict, the gateway adopts the document and sends it again, with nobody asking for that.
func (a *Agent) noteProbation(hash string, arrived time.Time) error {
	return a.noteRolledBack(store.RolledBack{
		Hash: hash, Time: arrived, Unjudged: true, Cause: "the agent stopped before it had seen the BGP sessions come back",
	})
}

// withdrawUnjudged tells the operator and the gateway of a document that was undone in mid-probation.
func (a *Agent) withdrawUnjudged(hash string) {
	entry := a.unjudged(hash)
	if entry == nil || hash == a.now().state.Intent.Translation.Hash {
		return
	}
	a.alarms.set(alarmRolledBack, errors.New("a push was rolled back: "+entry.Cause))
	if a.link != nil {
		a.link.Withdraw(entry.Time)
	}
}

// earlierFailure says why a document is refused by its hash. One that was never judged is refused
// only if the gateway sends it unasked.
func (a *Agent) earlierFailure(hash string, unasked bool) error {
	entry := a.rolledBack(hash)
	if entry == nil {
		return nil
	}
	advice := "change it, or run `ucentral-agent retry` and send it again"
	if entry.Unjudged {
		// The running document has passed, although the agent did not live to note that.
		if !unasked || hash == a.now().state.Intent.Translation.Hash {
			return nil
		}
		advice = "push it again, or run `ucentral-agent retry`"
	}
	return fmt.Errorf("this document was rolled back at %s, because %s; %s", entry.Time.UTC().Format(time.RFC3339), entry.Cause, advice)
}

func (a *Agent) rolledBack(hash string) *store.RolledBack {
	for _, entry := range slices.Backward(a.now().notes.RolledBack) {
		if entry.Hash == hash {
			return &entry
		}
	}
	return nil
}

func (a *Agent) unjudged(hash string) *store.RolledBack {
	entry := a.rolledBack(hash)
	if entry == nil || !entry.Unjudged {
		return nil
	}
	return entry
}

func (a *Agent) noteRolledBack(entry store.RolledBack) error {
	return a.saveNotes(func(n *store.Notes) {
		list := append(withoutHash(n.RolledBack, entry.Hash), entry)
		n.RolledBack = list[max(len(list)-maxRolledBack, 0):]
	})
}

func (a *Agent) forgetRolledBack(hash string) error {
	if a.rolledBack(hash) == nil {
		return nil
	}
	return a.saveNotes(func(n *store.Notes) { n.RolledBack = withoutHash(n.RolledBack, hash) })
}

func withoutHash(list []store.RolledBack, hash string) []store.RolledBack {
	return slices.DeleteFunc(slices.Clone(list), func(entry store.RolledBack) bool { return entry.Hash == hash })
}
