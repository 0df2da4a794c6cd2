package e2e

import (
	"fmt"
	"slices"
	"testing"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/view"
)

func cnpsInTheLab(t *testing.T) {
	l := startSmallLab(t)
	l.inject("load", "leaf-1", "98")
	l.await(func() error {
		cnps := askSwitch[api.RoCEView](l, "leaf-1", "show/roce").Live.CNPs
		if !slices.ContainsFunc(cnps, func(p view.PortCNP) bool { return p.Port == "Ethernet8" && p.Queue == 6 && p.Rate.AtLeast(100) }) {
			return fmt.Errorf("under load the leaf shows %+v", cnps)
		}
		return nil
	})
	l.play(playedIncident{"cnp-loss", "leaf-1", "Ethernet8", explain.CNPsMissing})
	if alarms := l.alarms("leaf-1"); len(alarms) != 2 {
		t.Errorf("want one alarm and its clearing, got %+v", alarms)
	}
}
