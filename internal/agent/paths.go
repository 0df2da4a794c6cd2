package agent

import (
	"context"

	"ucentral-agent/internal/agent/paths"
	"ucentral-agent/internal/agent/store"
)

var alarmWeights = alarmKind{"weights-not-installed", Warning}

// preparePaths makes the manager of path weights. It opens nothing.
func (a *Agent) preparePaths() {
	a.paths = paths.New(paths.Options{
		FRR: a.frr, Observer: a.observer, Log: a.log, AlwaysBMP: a.settings.BMP,
		Intent: a.pathsIntent, Snapshot: a.monitor.Snapshot, INT: a.intReceiver,
		OnSessions: a.takeSessions, OnGroups: a.monitor.Refresh, Quarantine: a.quarantine,
		OnVerdict: func(cause error) { a.alarms.set(alarmWeights, cause) },
	})
}

func (a *Agent) pathsIntent() paths.Intent {
	k := a.now()
	translation := &k.state.Intent.Translation
	return paths.Intent{
		Commit: k.state, Paths: translation.Paths, ARS: len(translation.ARS.Instances) > 0, Cabling: translation.Cabling,
		Drained: k.notes.Drain, Quarantined: quarantined(k.notes, translation.Paths), Writing: k.activity != "",
	}
}

func (a *Agent) showPaths(ctx context.Context, _ Order) (paths.View, error) { return a.paths.View(ctx) }

// frrVersion asks FRR once: only another image brings another.
func (a *Agent) frrVersion(ctx context.Context, following *store.Inputs, image string) [3]int {
	if following != nil && following.Image == image {
		return following.FRR
	}
	version := a.now().frrVersion
	if version == [3]int{} {
		version = a.frr.Version(ctx)
		a.update(func(k *known) { k.frrVersion = version })
	}
	return version
}
