// Package labtest runs a lab switch inside a test: real Redis and the stand-in, with Linux and FRR in memory.
// It needs no namespaces and no privileges.
package labtest

import (
	"cmp"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/redis/go-redis/v9"

	"ucentral-agent/internal/lab/device"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/simulated"
	"ucentral-agent/internal/lab/sonicdb"
	"ucentral-agent/internal/lab/standin"
	"ucentral-agent/internal/lab/topology"
	"ucentral-agent/internal/testenv"
)

// relay is the program behind each switch's vtysh, systemctl and config.
var relay = "/call/labtest.Run/from/TestMain"

// Run runs the tests of a package that uses those programs, as the agent does, and returns their exit status.
func Run(m *testing.M) int {
	dir, err := os.MkdirTemp("", "relay")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	relay = filepath.Join(dir, "relay")
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", relay, "ucentral-agent/internal/lab/labtest/relay")
	build.Stderr = os.Stderr
	if build.Run() != nil {
		return 1
	}
	return m.Run()
}

// Options describes the switch. The zero value is leaf-1 of the reference fabric, with ARS, the traditional
// buffer model and skeletal models, among neighbours that are already configured.
type Options struct {
	image.Spec // set Reference to testenv.Reference(t) for SONiC's own models

	Name        string                         // a switch of the reference fabric
	Neighbours  map[string]simulated.Neighbour // by port, in place of that switch's
	Edit        func(factory sonicdb.Config)   // changes the configuration that the switch boots from
	Agent       string                         // a ucentral-agent binary to supervise
	AllowFaults bool                           // otherwise any fault fails the test
}

// Switch is a running switch. The embedded Device has Sync, Faults, Notices, Waiting and Command.
type Switch struct {
	*device.Device
	Root    string // as the agent's --root takes it
	Network *simulated.Network
	StandIn *standin.StandIn

	t       testing.TB
	clients map[int]*redis.Client
}

// Start boots a switch that ends with the test.
func Start(t testing.TB, options Options) *Switch {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	testenv.Program(t, "redis-server")
	// t.TempDir holds the test's name, which can pass the length limit of a socket path.
	root, err := os.MkdirTemp("", "switch")
	must(err)
	t.Cleanup(func() { _ = os.RemoveAll(root) })

	fabric, err := topology.Load("", "")
	must(err)
	planned, found := fabric.Switch(cmp.Or(options.Name, "leaf-1"))
	if !found {
		t.Fatalf("the reference fabric has no switch %q", options.Name)
	}
	options.MAC = cmp.Or(options.MAC, planned.MAC)
	if options.Neighbours == nil {
		options.Neighbours = simulated.Neighbours(fabric, planned.Name)
	}
	must(image.Build(root, options.Spec))
	if options.Edit != nil {
		config := image.Factory(options.Spec)
		options.Edit(config)
		must(config.Save(sonicdb.SavedFile(root)))
	}
	must(device.InstallCommands(root, []string{relay}, "vtysh", "systemctl", "config"))

	s := &Switch{Root: root, Network: simulated.New(options.Neighbours), t: t, clients: map[int]*redis.Client{}}
	log := slog.New(slog.DiscardHandler)
	s.StandIn, err = standin.New(standin.Options{Root: root, Spec: options.Spec, Linux: s.Network, FRR: s.Network, Log: log})
	must(err)
	s.Device, err = device.Boot(device.Options{Root: root, Spec: options.Spec, Containers: s.StandIn, Show: s.Network.Show, Agent: options.Agent, Log: log})
	must(err)
	for _, db := range []int{sonicdb.Appl, sonicdb.ASIC, sonicdb.Counters, sonicdb.ConfigDB, sonicdb.State, sonicdb.ApplState} {
		s.clients[db] = sonicdb.Dial(root, db)
	}
	t.Cleanup(func() {
		for _, client := range s.clients {
			_ = client.Close()
		}
		s.Close()
		if faults := s.Faults(); len(faults) > 0 && !options.AllowFaults {
			t.Errorf("stand-in faults: %v", faults)
		}
		if t.Failed() {
			t.Logf("stand-in notices: %q", s.Notices())
		}
	})
	return s
}

// DB returns a client of one of the databases that sonicdb names.
func (s *Switch) DB(id int) *redis.Client { return s.clients[id] }

// Run runs a command line such as "config", "reload", "-y" or "inject", "redis-restart", and fails the test if it fails.
func (s *Switch) Run(args ...string) string {
	s.t.Helper()
	output, err := s.Command(s.t.Context(), args)
	if err != nil {
		s.t.Fatalf("%q: %v", args, err)
	}
	return output
}

// Config returns CONFIG_DB once the stand-in has caught up with it, and so with buffermgrd's answers.
func (s *Switch) Config() sonicdb.Config {
	s.t.Helper()
	s.Run("sync")
	config, err := sonicdb.Read(s.t.Context(), s.DB(sonicdb.ConfigDB))
	if err != nil {
		s.t.Fatal(err)
	}
	return config
}
