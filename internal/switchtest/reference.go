package switchtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"ucentral-agent/internal/testenv"
	"ucentral-agent/telemetry"
)

// FromDumps starts a Redis with the dumps of one folder of the reference telemetry data.
func FromDumps(t testing.TB, folder, countersFile string) *testenv.Redis {
	t.Helper()
	dir := testenv.Reference(t, "data", "telemetry", folder)
	server := testenv.StartRedis(t)
	for db, name := range map[int]string{Appl: "appl_db.json", Counters: countersFile, Config: "config_db.json", State: "state_db.json"} {
		if found, _ := filepath.Glob(filepath.Join(dir, name)); db == Config && len(found) == 0 {
			continue
		}
		var dump map[string]map[string]any
		decoder := json.NewDecoder(bytes.NewReader(testenv.ReadFile(t, filepath.Join(dir, name))))
		decoder.UseNumber()
		if err := decoder.Decode(&dump); err != nil {
			t.Fatal(err)
		}
		pipe := server.Client(db).Pipeline()
		for key, fields := range dump {
			for field, value := range fields {
				pipe.HSet(t.Context(), key, field, fmt.Sprint(value))
			}
		}
		if _, err := pipe.Exec(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	return server
}

// Generated is a switch of any size, filled by the reference material's gen_counters.py.
type Generated struct {
	*testenv.Redis
	Now time.Time

	t        testing.TB
	counters *redis.Client
	random   *rand.Rand
	oids     map[telemetry.Kind][]string
	seconds  int
}

// Generate starts a Redis with the databases of a switch that has this many ports.
func Generate(t testing.TB, ports int) *Generated {
	t.Helper()
	script := testenv.Reference(t, "tools", "gen_counters.py")
	commands, err := exec.Command(testenv.Program(t, "python3"), script, strconv.Itoa(ports), "--routes", "1000").Output()
	if err != nil {
		t.Fatal(err)
	}
	server := testenv.StartRedis(t)
	load := exec.Command(testenv.Program(t, "redis-cli"), "-s", server.Socket, "--pipe")
	load.Stdin = bytes.NewReader(commands)
	if out, err := load.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	g := &Generated{
		Redis: server, Now: time.Unix(1_800_000_000, 0),
		t: t, counters: server.Client(Counters), random: rand.New(rand.NewPCG(1, 2)), oids: map[telemetry.Kind][]string{},
	}
	for kind, table := range map[telemetry.Kind]string{telemetry.KindPort: "PORT", telemetry.KindQueue: "QUEUE", telemetry.KindPriorityGroup: "PG"} {
		for name, oid := range g.counters.HGetAll(t.Context(), "COUNTERS_"+table+"_NAME_MAP").Val() {
			if suffix := name[len(name)-2:]; kind == telemetry.KindPort || suffix == ":3" || suffix == ":4" {
				g.oids[kind] = append(g.oids[kind], oid)
			}
		}
	}
	return g
}

// Shake moves time on by a second. In each group that syncd would then poll (all, the first time), every
// port and every lossless queue and priority group gets random values: the worst case for size and memory.
func (g *Generated) Shake() {
	g.t.Helper()
	pipe, ctx := g.counters.Pipeline(), g.t.Context()
	g.Now = g.Now.Add(time.Second)
	for group := range telemetry.FirstDetail {
		info := group.Info()
		if g.seconds%max(int(info.Interval.Seconds()), 1) != 0 {
			continue
		}
		for _, oid := range g.oids[info.Kind] {
			var pairs []any
			for stat := info.First; stat < info.End; stat++ {
				if value, ok := g.noise(stat); ok {
					pairs = append(pairs, stat.Info().Field, value)
				}
			}
			pipe.HSet(ctx, "COUNTERS:"+oid, pairs...)
		}
		pipe.HSet(ctx, "COUNTERS:TIME_STAMP", StampField(group), g.Now.UnixNano())
	}
	if _, err := pipe.Exec(ctx); err != nil {
		g.t.Fatal(err)
	}
	g.seconds++
}

// noise keeps counters rising, each with as many random digits as a busy switch gives it.
func (g *Generated) noise(stat telemetry.Stat) (uint64, bool) {
	rising := func(step uint64) (uint64, bool) { return uint64(g.seconds+1e4)*step + g.random.Uint64N(step), true }
	switch stat {
	case telemetry.WatchdogStormed, telemetry.WatchdogDetected, telemetry.WatchdogRestored:
		return 0, false
	case telemetry.QueueDepth, telemetry.QueuePeak, telemetry.IngressPeak, telemetry.HeadroomPeak:
		return g.random.Uint64N(8 << 20), true
	case telemetry.RxBytes, telemetry.TxBytes, telemetry.QueueBytes:
		return rising(LineRate / 2)
	case telemetry.RxUnicast, telemetry.TxUnicast, telemetry.QueuePackets:
		return rising(1e7)
	}
	if stat.Group() == telemetry.GroupPause && stat != telemetry.PauseMicros.For(3) && stat != telemetry.PauseMicros.For(4) {
		return 0, false
	}
	return rising(1e5)
}
