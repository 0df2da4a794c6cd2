package redisdb

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/testenv"
)

func TestRowsAreWrittenAndReadWhole(t *testing.T) {
	server, ctx := testenv.StartRedis(t), t.Context()
	client, conn := server.Client(4), Open(server.Root)
	defer conn.Close()
	wanted := configdb.DB{
		"T|empty": {}, "T|large": {"f": strings.Repeat("x", 100_000)}, "T|odd \r\n": {"$1\r\n": "", "": "\r\n"},
		"T|split-1": {"ab": "c"}, "T|split-2": {"a": "bc"},
	}
	for i := range 3 * batchSize {
		wanted[fmt.Sprint("T|", i)] = configdb.Fields{"n": fmt.Sprint(i % 7)}
	}
	client.Set(ctx, loadedMarker, "1", 0)
	client.Set(ctx, "T|no hash", "text", 0)
	if err := conn.Write(ctx, configdb.Diff(nil, wanted)); err != nil {
		t.Fatal(err)
	}
	for key, row := range wanted {
		found := client.HGetAll(ctx, key).Val()
		delete(found, placeholder)
		if !(configdb.DB{key: found}).Equal(configdb.DB{key: row}) {
			t.Errorf("%q was written as %.80q", key, found)
		}
	}
	if read, err := conn.ReadConfig(ctx); err != nil || !read.Equal(wanted) {
		t.Errorf("error %v, and %d rows differ", err, len(configdb.Diff(read, wanted)))
	}
	if conn.Write(ctx, []configdb.Change{{Key: "T|no hash", New: configdb.Fields{"a": "b"}}}) == nil {
		t.Error("a refused write was not reported")
	}
}

func TestOnlyARealWarmRestartStopsWrites(t *testing.T) {
	server, ctx := testenv.StartRedis(t), t.Context()
	state, conn := server.Client(6), Open(server.Root)
	defer conn.Close()
	server.Client(4).Set(ctx, loadedMarker, "1", 0)
	const cold, warm = "ro quiet", "ro SONIC_BOOT_TYPE=fastfast"
	for name, c := range map[string]struct {
		flag, kernel, uptime, process, orchagent string
		blocks                                   bool
	}{
		"enabled by hand":              {"true", cold, "60.1 9", "bash", "", false},
		"by hand, long after a reboot": {"true", warm, "90000.1 9", "bash", "reconciled", false},
		"going down":                   {"true", cold, "90000.1 9", "warm-reboot", "", true},
		"coming up":                    {"true", warm, "60.1 9", "bash", "", true},
		"a slow finalizer":             {"true", warm, "2000.1 9", "finalize-warmbo", "", true},
		"a warm restart of swss":       {"true", cold, "90000.1 9", "bash", "restored", true},
		"finalized":                    {"false", warm, "200.1 9", "bash", "reconciled", false},
	} {
		state.HSet(ctx, "WARM_RESTART_ENABLE_TABLE|system", "enable", c.flag)
		state.HSet(ctx, "WARM_RESTART_TABLE|orchagent", "state", c.orchagent)
		for file, text := range map[string]string{"cmdline": c.kernel, "uptime": c.uptime, "77/comm": c.process} {
			testenv.WriteFile(t, filepath.Join(server.Root, "proc", file), text+"\n", 0o644)
		}
		if err := conn.Ready(ctx); errors.Is(err, ErrWarmBoot) != c.blocks || (err != nil) != c.blocks {
			t.Errorf("%s: %v", name, err)
		}
	}
}
