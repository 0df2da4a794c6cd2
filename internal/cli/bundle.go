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
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/agent"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/configdb/redisdb"
	"ucentral-agent/internal/ptp"
	"ucentral-agent/internal/ptp/linuxptp"
	"ucentral-agent/internal/redact"
)

const bundlePatience = 30 * time.Second

// bundledTables names what forwarding depends on. Listing what is secret instead would miss the next vendor's table.
var bundledTables = regexp.MustCompile(`^(DEVICE_METADATA|FEATURE|PORT|PORTCHANNEL.*|VLAN.*|.*INTERFACE|VRF|MGMT_VRF_CONFIG|STATIC_ROUTE|` +
	`BUFFER_.*|CABLE_LENGTH|QUEUE|SCHEDULER|WRED_PROFILE|PFC_.*|.*_MAP|MAP_PFC_.*|FLEX_COUNTER_TABLE|ARS_.*|BGP_.*|ROUTE_.*|VXLAN_.*|SWITCH_.*)$`)

func (a *app) bundleCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use: "bundle", Short: "Pack what a bug report needs, without secrets", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			redisdb.Silence()
			return a.writeFile(cmp.Or(output, stampedName("ucentral-bundle", ".tar.gz")), func(out io.Writer) error {
				return writeBundle(cmd.Context(), out, a.bundleParts(cmd.Root()))
			})
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "new `FILE`, or - for standard output (default ucentral-bundle-TIME.tar.gz)")
	return cmd
}

// part reads one file of a bundle.
type part func(ctx context.Context) ([]byte, error)

func (a *app) bundleParts(root *cobra.Command) map[string]part {
	file := func(path string) part {
		return func(context.Context) ([]byte, error) { return os.ReadFile(a.host().Path(path)) }
	}
	program := func(name string, args ...string) part {
		return func(ctx context.Context) ([]byte, error) { return a.host().Run(ctx, name, args...) }
	}
	parts := map[string]part{
		"version.txt":       func(context.Context) ([]byte, error) { return []byte(a.version + "\n"), nil },
		"sonic_version.yml": file("etc/sonic/sonic_version.yml"),
		"last-crash.log":    file(agent.LastCrashPath),
		"journal.log":       program("journalctl", "--unit=ucentral", "--lines=5000", "--no-pager"),
		"ptp.log":           program("journalctl", "--unit=ucentral-ptp4l", "--unit=ucentral-phc2sys", "--unit=ucentral-synce4l", "--lines=1000", "--no-pager"),
		"frr.conf":          program("vtysh", "-c", "show running-config"),
		"config_db.json":    a.forwardingTables,
		"messages.json": func(ctx context.Context) ([]byte, error) {
			return agent.Call[json.RawMessage](ctx, a.host(), "debug/messages", agent.Order{})
		},
	}
	for _, daemon := range ptp.Daemons() {
		if _, err := os.Stat(a.host().Path(linuxptp.FilePath(daemon))); err == nil {
			parts[daemon+".conf"] = file(linuxptp.FilePath(daemon))
		}
	}
	commands := []string{"doctor", "status", "history", "diagnose", "config get"}
	show, _, _ := root.Find([]string{"show"})
	for _, view := range show.Commands() {
		commands = append(commands, "show "+view.Name())
	}
	for _, command := range commands {
		parts[strings.ReplaceAll(command, " ", "-")+".json"] = func(ctx context.Context) ([]byte, error) {
			var out, said bytes.Buffer
			if Run(ctx, a.version, append(strings.Fields(command), "--json", "--root", a.root), nil, &out, &said); out.Len() == 0 {
				return nil, errors.New(strings.TrimSpace(said.String()))
			}
			return out.Bytes(), nil
		}
	}
	return parts
}

func (a *app) forwardingTables(ctx context.Context) ([]byte, error) {
	redis := redisdb.Open(a.root)
	defer redis.Close()
	db, err := redis.ReadConfig(ctx)
	maps.DeleteFunc(db, func(key string, _ configdb.Fields) bool { return !bundledTables.MatchString(configdb.Table(key)) })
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
		if cancel(); err != nil {
			missing = fmt.Appendf(missing, "%s: %v\n", name, err)
		} else if err := add(name, content); err != nil {
			return err
		}
	}
	return errors.Join(add("missing.txt", missing), archive.Close(), packed.Close())
}

func withoutSecrets(name string, content []byte) []byte {
	if !strings.HasSuffix(name, ".json") {
		return []byte(redact.Text(string(content)))
	}
	var indented bytes.Buffer
	_ = json.Indent(&indented, redact.JSON(content), "", "  ") // what is not JSON is left out
	return append(indented.Bytes(), '\n')
}
