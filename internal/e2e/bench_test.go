package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/testenv"
)

// bigSwitch returns the factory configuration of a switch with so many ports, and a leaf's document for it.
func bigSwitch(b *testing.B, ports int) (configdb.DB, string) {
	db := flatten(image.Factory(image.Spec{Ports: ports, MAC: "02:00:00:00:00:11"}))
	for _, key := range db.Keys("BUFFER_POOL") { // the lab's ASIC is sized for 32 ports
		for _, field := range []string{"size", "xoff"} {
			if size := db[key][field]; size != "" {
				db[key][field] = size + "0"
			}
		}
	}
	return db, strings.NewReplacer(
		`"1-32"`, fmt.Sprintf(`"1-%d"`, ports), `"1-16"`, fmt.Sprintf(`"1-%d"`, ports/2), `"17-32"`, fmt.Sprintf(`"%d-%d"`, ports/2+1, ports),
	).Replace(example(b, "leaf-1"))
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// BenchmarkFirstPush times a first push from the controller's send to the agent's last write, on a fresh
// agent each time. The floor, taken in turn with it, is one pipelined read and one pipelined write.
func BenchmarkFirstPush(b *testing.B) {
	for _, ports := range []int{64, 512} {
		b.Run(fmt.Sprint(ports, "-ports"), func(b *testing.B) {
			factory, document := bigSwitch(b, ports)
			platform := b.TempDir()
			check(b, image.Build(platform, image.Spec{}))
			box := bareBox(b, factory, testenv.Models(b, true), filepath.Dir(filepath.Join(platform, image.HeadroomTable)))
			box.reportARSCapability()
			var push, journal, floor, idle []float64
			var rows int
			for range 11 {
				check(b, os.RemoveAll(filepath.Join(box.root, "var/lib/ucentral")))
				box.load(factory)
				gateway := box.connect()
				must(gateway.WaitNotification(b.Context(), serial, "healthcheck", 0))(b)
				time.Sleep(time.Second) // the agent's first look at the switch is not part of a push

				start := time.Now()
				if status := must(gateway.Push(b.Context(), serial, []byte(document)))(b).Status; status.Error != 0 {
					b.Fatal(status)
				}
				outcome := box.status().LastPush
				push, journal, rows = append(push, milliseconds(outcome.LastWrite.Sub(start))), append(journal, outcome.JournalMs), outcome.Writes
				time.Sleep(time.Second)
				idle = append(idle, box.memory("VmRSS"))
				box.kill()

				changes := configdb.Diff(factory, box.rows())
				box.load(factory)
				floor = append(floor, milliseconds(timeFloor(b, box.config, factory, changes)))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(rows), "rows")
			b.ReportMetric(median(push), "push-ms")
			b.ReportMetric(median(journal), "of-it-journal-ms")
			b.ReportMetric(median(floor), "floor-ms")
			b.ReportMetric(median(push)/median(floor), "x-floor")
			b.ReportMetric(median(idle), "idle-RSS-MiB")
		})
	}
}

// timeFloor knows the keys and the changes beforehand, and has no subscriber listening.
func timeFloor(b *testing.B, client *redis.Client, db configdb.DB, changes []configdb.Change) time.Duration {
	ctx, edits := context.Background(), make([]configdb.Edit, len(changes))
	for i, change := range changes {
		edits[i] = change.Edit()
	}
	start := time.Now()
	pipe := client.Pipeline()
	for key := range db {
		pipe.HGetAll(ctx, key)
	}
	must(pipe.Exec(ctx))(b)
	for _, edit := range edits {
		switch {
		case edit.Action == configdb.Delete:
			pipe.Del(ctx, edit.Key)
		case len(edit.New) == 0:
			pipe.HSet(ctx, edit.Key, "NULL", "NULL")
		default:
			pipe.HSet(ctx, edit.Key, map[string]string(edit.New))
		}
	}
	must(pipe.Exec(ctx))(b)
	return time.Since(start)
}
