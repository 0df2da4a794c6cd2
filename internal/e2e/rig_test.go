package e2e

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"

	"ucentral-agent/ars"
	"ucentral-agent/configdb"
	"ucentral-agent/configdb/redisdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/cli"
	fabriccli "ucentral-agent/internal/fabric/cli"
	"ucentral-agent/internal/lab/controller"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/labtest"
	"ucentral-agent/internal/lab/simulated"
	"ucentral-agent/internal/lab/sonicdb"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/testenv"
)

const serial = "020000000011"

// binDir holds the binaries under test.
var binDir string

func TestMain(m *testing.M) {
	redisdb.Silence()
	os.Exit(buildAndRun(m))
}

func buildAndRun(m *testing.M) int {
	var err error
	binDir, err = os.MkdirTemp("", "e2e")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	build := exec.Command("go", "build", "-tags=grpcnotrace", "-ldflags=-s -w", "-o", binDir, "./cmd/...")
	build.Dir, build.Stderr = testenv.Repo(), os.Stderr
	if err := errors.Join(build.Run(), os.Chmod(binDir, 0o755)); err != nil {
		panic(err)
	}
	return labtest.Run(m)
}

// must returns a function that unwraps a result or fails the test.
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// box is a switch's file system with the real agent binary running on it.
type box struct {
	t       testing.TB
	root    string
	config  *redis.Client
	process *exec.Cmd
	log     string
	// binary replaces the agent under test, and settings are what connect adds to agent.yaml.
	binary, settings string
}

func newBox(t testing.TB, root string, config *redis.Client) *box {
	b := &box{t: t, root: root, config: config, log: filepath.Join(t.TempDir(), "agent.log")}
	t.Cleanup(func() {
		b.kill()
		if t.Failed() {
			text, _ := os.ReadFile(b.log)
			t.Logf("agent log:\n%s", text[max(len(text)-4000, 0):])
		}
	})
	return b
}

// bareBox is a switch with a real Redis that holds db, and no swss.
func bareBox(t testing.TB, db configdb.DB, models, platform string) *box {
	server := testenv.StartRedis(t)
	b := newBox(t, server.Root, server.Client(4))
	b.load(db)
	for link, target := range map[string]string{sonic.Host(b.root).Path(sonic.ModelDir): models, sonic.Host(b.root).HWSKUDir(db): platform} {
		if target != "" {
			check(t, os.MkdirAll(filepath.Dir(link), 0o755))
			check(t, os.Symlink(target, link))
		}
	}
	return b
}

// standInBox is a switch with the lab's stand-in for swss, whose first ports lead to a spine.
func standInBox(t testing.TB, spec image.Spec, uplinks int) (*labtest.Switch, *box) {
	neighbours := map[string]simulated.Neighbour{}
	for _, port := range spec.PortNames()[:uplinks] {
		neighbours[port] = simulated.Neighbour{ASN: 65000, Prefixes: []netip.Prefix{netip.MustParsePrefix("10.10.2.0/25")}}
	}
	s := labtest.Start(t, labtest.Options{Spec: spec, Neighbours: neighbours})
	return s, newBox(t, s.Root, s.DB(4))
}

func (b *box) reportARSCapability() { b.setState(ars.Capability, configdb.Fields{"create": "true"}) }

func (b *box) setState(key string, row map[string]string) {
	state := redis.NewClient(&redis.Options{Network: "unix", Addr: b.config.Options().Addr, DB: 6})
	defer state.Close()
	check(b.t, state.HSet(context.Background(), key, row).Err())
}

// reference returns one of the rendered configurations, and the directory of its platform.
func reference(t testing.TB, name string) (configdb.DB, string) {
	db := must(configdb.ParseJSON(testenv.ReadFile(t, testenv.Reference(t, "data/sonic/configs", "rendered-"+name+".json"))))(t)
	return db, testenv.Reference(t, "data/sonic/platforms", name[:strings.LastIndex(name, "-")])
}

func example(t testing.TB, name string) string {
	return string(testenv.ReadFile(t, testenv.Repo("examples", name+".json")))
}

func (b *box) load(db configdb.DB) {
	ctx, pipe := context.Background(), b.config.Pipeline()
	pipe.FlushDB(ctx)
	for key, row := range db {
		if len(row) == 0 {
			row = configdb.Fields{"NULL": "NULL"}
		}
		pipe.HSet(ctx, key, map[string]string(row))
	}
	pipe.Set(ctx, "CONFIG_DB_INITIALIZED", "1", 0)
	must(pipe.Exec(ctx))(b.t)
}

func (b *box) rows() configdb.DB { return must(readSwitch(b.root))(b.t) }

// readSwitch reads CONFIG_DB with the lab's code, not the agent's. A NULL beside other fields stays, as a difference.
func readSwitch(root string) (configdb.DB, error) {
	client := sonicdb.Dial(root, sonicdb.ConfigDB)
	defer client.Close()
	config, err := sonicdb.Read(context.Background(), client)
	return flatten(config), err
}

func flatten(config sonicdb.Config) configdb.DB {
	db := configdb.DB{}
	for table, rows := range config {
		for key, row := range rows {
			if len(row) == 1 {
				delete(row, "NULL")
			}
			db[table+"|"+key] = row
		}
	}
	return db
}

// withoutBuffermgrdProfiles drops the profiles that buffermgrd makes and never deletes.
func withoutBuffermgrdProfiles(db configdb.DB) configdb.DB {
	maps.DeleteFunc(db, func(key string, _ configdb.Fields) bool { return strings.HasPrefix(key, "BUFFER_PROFILE|pg_lossless_") })
	return db
}

func (b *box) file(path, content string) {
	testenv.WriteFile(b.t, filepath.Join(b.root, path), content, 0o755)
}

func (b *box) start() *box {
	b.t.Helper()
	b.launch()
	testenv.Eventually(b.t, func() error {
		_, err := call[[]api.HistoryEntry](b, "history", api.Order{})
		return notRunning(err)
	})
	return b
}

// notRunning also counts a socket that does not answer. A child that a killed agent was starting can hold the old one for a moment.
func notRunning(err error) error {
	if err != nil && (strings.Contains(err.Error(), "not running") || strings.Contains(err.Error(), "did not answer")) {
		return err
	}
	return nil
}

func (b *box) launch() {
	log := must(os.OpenFile(b.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644))(b.t)
	defer log.Close()
	b.process = exec.Command(cmp.Or(b.binary, filepath.Join(binDir, "ucentral-agent")), "--root", b.root, "run")
	b.process.Stderr, b.process.SysProcAttr = log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(b.t, b.process.Start())
}

func (b *box) kill() {
	if b.process != nil {
		_ = b.process.Process.Kill()
		_ = b.process.Wait()
		b.process = nil
	}
}

func call[T any](b *box, operation string, order api.Order) (T, error) {
	return api.Call[T](context.Background(), sonic.Host(b.root), operation, order)
}

func (b *box) status() api.Status { return must(call[api.Status](b, "status", api.Order{}))(b.t) }

// change runs apply, rollback or release, which must succeed.
func (b *box) change(operation string, order api.Order) api.Outcome {
	b.t.Helper()
	outcome := must(call[api.Outcome](b, operation, order))(b.t)
	if outcome.Failed() {
		b.t.Fatalf("%s: %s\n%v\n%s", operation, outcome.Text, outcome.Problems, order.Document)
	}
	return outcome
}

func (b *box) apply(document string) api.Outcome {
	b.t.Helper()
	return b.change("apply", api.Order{Document: document})
}

// command runs a command line with input on its standard input.
func command(input string, args ...string) (status int, stdout, stderr string) {
	var out, errOut bytes.Buffer
	status = cli.Run(context.Background(), "test", args, strings.NewReader(input), &out, &errOut)
	return status, out.String(), errOut.String()
}

// fabricCommand runs ucentral-fabric.
func fabricCommand(args ...string) (status int, said string) {
	var out bytes.Buffer
	status = fabriccli.Run(context.Background(), "test", args, &out, &out)
	return status, out.String()
}

// writes counts the write commands that Redis has served.
func (b *box) writes() (total int) {
	for line := range strings.Lines(must(b.config.Info(context.Background(), "commandstats").Result())(b.t)) {
		for _, name := range []string{"hset", "hdel", "del"} {
			var calls int
			if _, err := fmt.Sscanf(line, "cmdstat_"+name+":calls=%d", &calls); err == nil {
				total += calls
			}
		}
	}
	return total
}

// memory returns a figure of /proc/PID/status, such as VmRSS, in MiB.
func (b *box) memory(name string) float64 {
	var kB float64
	_, rest, _ := strings.Cut(string(testenv.ReadFile(b.t, fmt.Sprintf("/proc/%d/status", b.process.Process.Pid))), name+":")
	must(fmt.Sscan(rest, &kB))(b.t)
	return kB / 1024
}

// connect starts a controller on loopback, and the agent as its device.
func (b *box) connect() *controller.Controller {
	ca := must(controller.NewCA())(b.t)
	gateway := must(controller.New(ca, controller.Identity{Name: "controller", Hosts: []string{"127.0.0.1"}}))(b.t)
	gateway.Start(must(net.Listen("tcp", "127.0.0.1:0"))(b.t))
	b.t.Cleanup(gateway.Stop)
	b.file("etc/ucentral/agent.yaml", "server: "+gateway.Address()+"\nserial: '"+serial+"'\n"+b.settings)
	check(b.t, ca.WriteFiles(filepath.Join(b.root, "etc/ucentral"), controller.Identity{Name: serial}))
	b.start()
	must(gateway.WaitDevice(b.t.Context(), serial))(b.t)
	return gateway
}

// difference describes how found differs from wanted, but for the row that is never given back.
func difference(found, wanted configdb.DB) error {
	var problems []error
	changes := configdb.Diff(found, wanted)
	configdb.SortChanges(changes)
	for _, c := range changes {
		if c.Key != configdb.WatchdogGlobal && len(problems) < 8 {
			text, _ := json.Marshal(c.Edit())
			problems = append(problems, fmt.Errorf("still needs %s", text))
		}
	}
	return errors.Join(problems...)
}
