package silence

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"ucentral-agent/agent/internal/records"
	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/store"
	"ucentral-agent/internal/testenv"
)

func TestTheControllerHearsBothEndsOfAnAlarmOrNeither(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		alarm := func(id string) explain.Alarm {
			return explain.Alarm{ID: id, Code: explain.LinkDown, Resource: "Ethernet4"}
		}
		cleared := func(id string) explain.Alarm {
			a := alarm(id)
			a.Cleared = time.Now()
			return a
		}
		notes := store.Notes{Silences: explain.Silences{{Port: "Ethernet4", Until: time.Now().Add(time.Hour)}}}
		delivered := make(chan string, 10)
		k := &Keeper{
			Snapshot: func() *records.Snapshot { return &records.Snapshot{Notes: notes} },
			Standing: func() []explain.Alarm { return []explain.Alarm{alarm("lasting")} },
			Deliver:  func(a explain.Alarm) { delivered <- a.ID },
		}
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go k.Run(ctx)

		if k.Withhold(cleared("from before the silence")) {
			t.Error("the controller is left with an alarm that has cleared")
		}
		if !k.Withhold(alarm("brief")) || !k.Withhold(cleared("brief")) || !k.Withhold(alarm("lasting")) {
			t.Error("an alarm passed the silence")
		}
		time.Sleep(time.Hour - time.Second)
		if len(delivered) > 0 {
			t.Error("an alarm was sent early")
		}
		time.Sleep(time.Minute)
		if len(delivered) != 1 || <-delivered != "lasting" || k.Withhold(cleared("lasting")) {
			t.Error("the alarm that outlasted the silence was not sent once, with its clearing")
		}
	})
}

func TestEveryCodeCanBeSilenced(t *testing.T) {
	declared := regexp.MustCompile(`(?:Code += |= Kind\{)"([a-z-]+)"`)
	files, _ := filepath.Glob(testenv.Repo("agent/internal/*/*.go"))
	count := 0
	for _, file := range append(files, testenv.Repo("internal/explain/finding.go")) {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range declared.FindAllSubmatch(text, -1) {
			count++
			if !slices.Contains(codes(), string(match[1])) {
				t.Errorf("%s declares %s, which codes() lacks", file, match[1])
			}
		}
	}
	if count < 50 {
		t.Errorf("only %d declarations were found", count)
	}
}
