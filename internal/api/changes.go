package api

import (
	"net/netip"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/store"
)

// The results of a push.
const (
	Applied    = "applied"
	Unchanged  = "unchanged"
	Refused    = "refused"
	RolledBack = "rolled back"
)

// Outcome is what became of a push.
type Outcome struct {
	Result   string            `json:"result"`
	Text     string            `json:"text"`
	Problems []jsondoc.Problem `json:"problems"`
	Who      string            `json:"who"`
	Time     time.Time         `json:"time"`
	Revision int               `json:"revision"`
	Writes   int               `json:"writes"`
	Impact   configdb.Impact   `json:"impact,omitempty"`
	// LastWrite is when the last row was written, and JournalMs how long the journal's syncs took before that.
	LastWrite time.Time `json:"last-write,omitzero"`
	JournalMs float64   `json:"journal-ms,omitempty"`
	ConfirmBy time.Time `json:"confirm-by,omitzero"`
	// Unsaved says that the document is in force, but config_db.json could not be brought in line.
	Unsaved bool `json:"unsaved,omitempty"`
}

// Failed reports whether the document is not in force.
func (o Outcome) Failed() bool { return o.Result == Refused || o.Result == RolledBack }

// PlanView is what a document would do.
type PlanView struct {
	Refused  bool              `json:"refused"`
	Problems []jsondoc.Problem `json:"problems"`
	Impact   configdb.Impact   `json:"impact,omitempty"`
	Writes   int               `json:"writes"`
	Stages   []StageView       `json:"stages"`
	// Changed says that apply would change something, if only the document in force.
	Changed bool `json:"changed"`
	document.Changes
	// Confirms is the revision that waits to be confirmed, which an apply without a timer would do.
	Confirms int `json:"confirms-revision,omitempty"`
}

// EmptyPlan returns a plan whose lists print as empty ones.
func EmptyPlan() PlanView {
	return PlanView{Stages: []StageView{}, Changes: document.Changes{Listed: []document.Change{}}}
}

// StageView is one stage of a plan: changes to rows, or what happens to a service and its file.
type StageView struct {
	Impact  configdb.Impact `json:"impact"`
	Restart string          `json:"restart,omitempty"`
	Start   string          `json:"start,omitempty"`
	Stop    string          `json:"stop,omitempty"`
	Changes []configdb.Edit `json:"changes,omitempty"`
	// Authenticates names the peer groups whose password changes.
	Authenticates []string `json:"authenticates,omitempty"`
}

// HistoryEntry is a revision, and how far back `rollback` has to go for it.
type HistoryEntry struct {
	Back int `json:"back"`
	store.Revision
	// Rows is the length of the diff, also where that is left out.
	Rows int `json:"rows"`
	// Error says why the revision cannot be read.
	Error string `json:"error,omitempty"`
}

// DrainResult says whether traffic has left.
type DrainResult struct {
	Safe bool   `json:"safe"`
	Text string `json:"text"`
	// Stranded has the routes that have no other path than the drained ports.
	Stranded []netip.Prefix `json:"stranded-routes,omitempty"`
}

// Recalculation is how this agent would translate the running document, beside the rows that are in force.
type Recalculation struct {
	CalculatedBy string          `json:"calculated-by"`
	Running      string          `json:"running"`
	Refused      string          `json:"refused,omitempty"`
	Changes      []configdb.Edit `json:"changes"`
}

// StagesOf returns a plan's stages as plan shows them.
func StagesOf(plan *configdb.Plan) []StageView {
	shown := []StageView{}
	for _, stage := range plan.Stages {
		view := StageView{Impact: plan.StageImpact(stage), Authenticates: stage.Passwords}
		if stage.RestartBGP {
			view.Restart = "bgp"
		}
		for _, one := range stage.Changes {
			edit := one.Edit()
			edit.Impact = plan.ChangeImpact(one)
			view.Changes = append(view.Changes, edit)
		}
		shown = append(shown, view)
	}
	return shown
}
