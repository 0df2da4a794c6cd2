package fabric

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"ucentral-agent/internal/testenv"
)

func TestAFilePastALimitIsNotHeld(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sheet.csv")
	for want, content := range map[string]string{
		"sheet.csv:2: the row is longer than the limit of 64 KiB": "hostname,mac,role\n" + strings.Repeat(",", 10e6),
		"limit of 2097152 lines":                                  strings.Repeat("a,b\r", 3e6),
		"limit of 16 MiB":                                         strings.Repeat(strings.Repeat("a", 99)+"\n", 200_000),
	} {
		testenv.WriteFile(t, path, content, 0o644)
		var err error
		allocated := testenv.AllocatedMiB(func() { _, err = ReadFile(path, MaxInventoryBytes) })
		if !strings.Contains(fmt.Sprint(err), want) || allocated > 2 {
			t.Errorf("%d MiB, %v; want %s", allocated, err, want)
		}
	}
}

func TestALongRowIsRefusedBeforeItIsSplit(t *testing.T) {
	commas := strings.Repeat(",", 1000)
	for name, row := range map[string]string{
		"on one line":   strings.Repeat(commas, 10_000),
		"on many lines": strings.Repeat(commas+"\"\n\"", 10_000),
	} {
		file := File{"inventory.csv", []byte("hostname,mac,role\nleaf-1,02:00:00:00:00:01,spine\n" + row)}
		var p *Plan
		allocated := testenv.AllocatedMiB(func() { p = ReadInventory(file) })
		if got := fmt.Sprint(p.Problems); !strings.Contains(got, "inventory.csv:3") || !strings.Contains(got, "limit of 64 KiB") || allocated > 32 {
			t.Errorf("%s: %d MiB, %.200s", name, allocated, got)
		}
	}
}
