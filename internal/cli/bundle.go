package cli

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ucentral-agent/configdb"
	"ucentral-agent/configdb/redisdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/console"
	"ucentral-agent/internal/linuxptp"
	"ucentral-agent/internal/redact"
	"ucentral-agent/internal/store"
	"ucentral-agent/internal/tables"
	"ucentral-agent/ptp"
)

const bundlePatience = 30 * time.Second

func bundleCommand(a *app) *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use: "bundle", Short: "Pack what a bug report needs, without secrets", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			redisdb.Silence()
			return a.writeFile(cmp.Or(output, stampedName("ucentral-bundle", ".tar.gz")), func(out io.Writer) error {
				return writeBundle(cmd.Context(), out, bundleParts(cmd.Context(), a, cmd.Root()))
			})
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "new `FILE`, or - for standard output (default ucentral-bundle-TIME.tar.gz)")
	return cmd
}

// part reads one file of a bundle.
type part func(ctx context.Context) ([]byte, error)

func bundleParts(ctx context.Context, a *app, root *cobra.Command) map[string]part {
	file := func(path string) part {
		return func(context.Context) ([]byte, error) { return os.ReadFile(a.host().Path(path)) }
	}
	program := func(name string, args ...string) part {
		return func(ctx context.Context) ([]byte, error) { return a.host().Run(ctx, name, args...) }
	}
	parts := map[string]part{
		"version.txt":       func(context.Context) ([]byte, error) { return []byte(a.version + "\n"), nil },
		"sonic_version.yml": file("etc/sonic/sonic_version.yml"),
		"last-crash.log":    file(store.LastCrashPath),
		"journal.log":       program("journalctl", "--unit=ucentral", "--lines=5000", "--no-pager"),
		"ptp.log":           program("journalctl", "--unit=ucentral-ptp4l", "--unit=ucentral-phc2sys", "--unit=ucentral-synce4l", "--lines=1000", "--no-pager"),
		"frr.conf":          program("vtysh", "-c", "show running-config"),
		"config_db.json":    func(ctx context.Context) ([]byte, error) { return forwardingTables(ctx, a) },
		"messages.json":     answer(a, "debug/messages", api.Order{}),
	}
	maps.Copy(parts, historyParts(ctx, a))
	maps.Copy(parts, recordingParts(ctx, a))
	for _, daemon := range ptp.Daemons() {
		if _, err := os.Stat(a.host().Path(linuxptp.FilePath(daemon))); err == nil {
			parts[daemon+".conf"] = file(linuxptp.FilePath(daemon))
		}
	}
	commands := []string{"doctor", "status", "diagnose", "config get"}
	show, _, _ := root.Find([]string{"show"})
	for _, shown := range show.Commands() {
		commands = append(commands, "show "+shown.Name())
	}
	for _, command := range commands {
		parts[strings.ReplaceAll(command, " ", "-")+".json"] = func(ctx context.Context) ([]byte, error) {
			var out, said bytes.Buffer
			Run(ctx, a.version, append(strings.Fields(command), "--json", "--root", a.root), nil, &out, &said)
			if console.IsBareFailure(out.Bytes()) {
				return nil, errors.New(strings.TrimSpace(said.String()))
			}
			return out.Bytes(), nil
		}
	}
	return parts
}

func forwardingTables(ctx context.Context, a *app) ([]byte, error) {
	redis := redisdb.Open(a.root)
	defer redis.Close()
	db, err := redis.ReadConfig(ctx)
	maps.DeleteFunc(db, func(key string, _ configdb.Fields) bool { return !tables.Bundled(configdb.Table(key)) })
	return db.JSON(), err
}

// writeBundle packs each part that can be read, and says in missing.txt why the others cannot.
func writeBundle(ctx context.Context, out io.Writer, parts map[string]part) error {
	packed := gzip.NewWriter(out)
	archive := tar.NewWriter(packed)
	add := func(name string, content []byte) error {
		content = withoutSecrets(name, content)
		err := archive.WriteHeader(&tar.Header{Name: "ucentral-bundle/" + name, Mode: 0o600, Size: int64(len(content)), ModTime: time.Now()})
		if err == nil {
			_, err = archive.Write(content)
		}
		return err
	}
	var missing []byte
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		ctx, cancel := context.WithTimeout(ctx, bundlePatience)
		content, err := parts[name](ctx)
		cancel()
		if err != nil {
			missing = fmt.Appendf(missing, "%s: %v\n", name, err)
		} else if err := add(name, content); err != nil {
			return err
		}
	}
	return errors.Join(add("missing.txt", missing), archive.Close(), packed.Close())
}

func withoutSecrets(name string, content []byte) []byte {
	if !strings.HasSuffix(name, ".json") {
		return []byte(redact.ForeignText(string(content)))
	}
	var indented bytes.Buffer
	_ = json.Indent(&indented, redact.Message(content), "", "  ") // what is not JSON is left out
	return append(indented.Bytes(), '\n')
}
