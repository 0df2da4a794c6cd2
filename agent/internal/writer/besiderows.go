package writer

import (
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/store"
)

// showBesideRows adds to a plan what a push changes apart from its stages. It mirrors push.nextState.
func (p *proposal) showBesideRows(view *api.PlanView, current *store.State) {
	if p.intent.Translation.Empty {
		return
	}
	isNew := p.intent.Translation.Hash != current.Intent.Translation.Hash
	if isNew {
		view.Changes = document.Compare(current.Intent.Document, p.intent.Document)
	}
	if current.Unconfirmed != nil {
		view.Confirms = current.Revision
	}
	view.Changed = isNew || len(view.Stages) > 0 || len(p.change.changes) > 0 || current.Unconfirmed != nil
}
