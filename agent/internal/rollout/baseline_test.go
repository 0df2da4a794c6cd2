package rollout

import (
	"os"
	"testing"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/store"
)

func TestAnUpgradedSwitchIsJudgedByHowItStoodBeforeItsBoot(t *testing.T) {
	host := sonic.Host(t.TempDir())
	if err := os.MkdirAll(host.Path(store.Dir), 0o700); err != nil {
		t.Fatal(err)
	}
	boot := func() *baseline { return &baseline{store: store.Of(host)} }
	boot().begin("first", api.Survey{Image: "old"})

	broken := api.Survey{Image: "new", DrainedFor: "first"}
	for _, rollout := range []string{"first", "second"} {
		if before := boot().begin(rollout, broken); before.Image != "old" {
			t.Errorf("%s is judged by %+v", rollout, before)
		}
	}
	if err := boot().end("second"); err != nil || boot().begin("third", broken).Unknown == nil {
		t.Errorf("a drained switch with no record passes for known: %v", err)
	}
}
