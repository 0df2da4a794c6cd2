// Package device is one running lab switch: its Redis, its containers and its agent, with SONiC's commands and life cycle.
package device

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"time"

	"ucentral-agent/internal/lab/control"
	"ucentral-agent/internal/lab/hardware"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/process"
	"ucentral-agent/internal/lab/sonicdb"
	"ucentral-agent/internal/lab/standin"
)

// Containers is a switch's swss and bgp containers: the stand-in, or SONiC's own programs.
type Containers interface {
	// Run returns once ctx has ended and the containers have stopped.
	Run(ctx context.Context)
	StartSwss(ctx context.Context) error
	StopSwss(ctx context.Context) error
	StartBGP(ctx context.Context) (mode string, err error)
	StopBGP(ctx context.Context) error
	// Sync returns once earlier writes to CONFIG_DB have had their effect.
	Sync(ctx context.Context) error
	// Stall has swss read nothing for a while, as a busy one does. It returns at the start of that time.
	Stall(ctx context.Context, duration time.Duration) error
	// Waiting lists the tasks that swss is still retrying.
	Waiting(ctx context.Context) ([]string, error)
	SetCable(ctx context.Context, port string, plugged bool) error
	// SetStorm has the watchdog find a storm on a port's queue 3, or its end.
	SetStorm(ctx context.Context, port string, begin bool) error
	Faults() []standin.Fault
	Notices() []string
}

// Options describes a switch whose files image.Build has written.
type Options struct {
	Root       string
	Spec       image.Spec
	Containers Containers
	// RedisPort opens Redis on the loopback too. It is for a switch in a network of its own.
	RedisPort int
	// PTP installs linuxptp, for a switch whose ports are Linux devices.
	PTP bool
	// Hardware fills the counters and sensors. It needs real Linux, and may be nil.
	Hardware *hardware.Hardware
	// Show answers `vtysh -c` for an FRR that has no vtysh of its own.
	Show func(command string) (string, error)
	// Agent is the path of ucentral-agent, or empty for a switch that runs none.
	Agent string
	Log   *slog.Logger
}

// Device is a running switch.
type Device struct {
	Containers
	options Options
	stop    func()
	agent   supervisor
	ptp     supervisor

	lifeCycle sync.Mutex // one restart, reload or save at a time
	redis     redisServer
	bgp       bgpUnit
	flapping  map[string]func() // by port, what ends it
}

// Socket returns the socket on which the switch at root takes commands.
func Socket(root string) string { return filepath.Join(root, "run/lab.sock") }

// InstallCommands puts the named programs of SONiC under root. Each runs relay, followed by Socket(root), its name and its arguments.
func InstallCommands(root string, relay []string, names ...string) error {
	var problems []error
	for _, name := range names {
		dir := "usr/bin"
		if name == "config" {
			dir = "usr/local/bin"
		}
		problems = append(problems, image.WriteProgram(root, filepath.Join(dir, name), append(slices.Clone(relay), Socket(root), name)...))
	}
	return errors.Join(problems...)
}

// Boot starts the switch from its saved configuration, as if that had happened an hour ago. It runs until Close.
func Boot(options Options) (*Device, error) {
	if options.PTP {
		if err := installPTP(options.Root); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	d := &Device{Containers: options.Containers, options: options, ptp: newPTPUnit(options.Root), flapping: map[string]func(){}}
	d.redis = redisServer{root: options.Root, port: options.RedisPort}
	d.bgp = bgpUnit{containers: options.Containers, log: options.Log}
	d.agent = supervisor{log: process.LogFile(options.Root, "ucentral-agent"), program: options.Agent, args: []string{"--root", options.Root, "run"}}
	d.stop = func() {
		cancel()
		running.Wait()
	}
	running.Go(func() { d.Run(ctx) })

	var listener net.Listener
	err := d.coldStart(ctx)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(Socket(options.Root)), 0o755)
	}
	if err == nil {
		listener, err = net.Listen("unix", Socket(options.Root))
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	d.bgp.age()
	if options.Hardware != nil {
		running.Go(func() {
			if err := options.Hardware.Run(ctx); err != nil {
				options.Log.Error("no counters, sensors or INT", "error", err)
			}
		})
	}
	running.Go(func() { control.Serve(ctx, listener, d.Command) })
	if options.Agent != "" {
		if err := d.agent.start(); err != nil {
			d.Close()
			return nil, err
		}
	}
	return d, nil
}

// Close stops the switch and its processes.
func (d *Device) Close() {
	d.agent.stop((*process.Process).Kill)
	d.stop()
	d.ptp.stop((*process.Process).Kill)
	d.redis.kill()
}

// Status is what the lab knows of a switch.
type Status struct {
	Agent   string          `json:"agent"` // running, restarting, stopped or none
	Faults  []standin.Fault `json:"faults"`
	Notices []string        `json:"notices"`
}

// Command runs one of the switch's command lines: config, systemctl, sonic-installer, reboot, vtysh, inject, sync, waiting or status.
func (d *Device) Command(ctx context.Context, args []string) (string, error) {
	switch name, rest := args[0], args[1:]; {
	case name == "config":
		return "", d.config(ctx, rest)
	case name == "systemctl":
		return d.systemctl(ctx, rest)
	case name == "sonic-installer":
		return "", d.installImage(rest)
	case name == "reboot":
		d.rebootSoon(ctx)
		return "", nil
	case name == "inject" && len(rest) > 0:
		return "", d.inject(ctx, rest[0], rest[1:])
	case name == "sync":
		return "", d.Sync(ctx)
	case name == "waiting":
		tasks, err := d.Waiting(ctx)
		return strings.Join(tasks, "\n"), err
	case name == "status":
		text, err := json.Marshal(Status{Agent: d.agent.state(), Faults: d.Faults(), Notices: d.Notices()})
		return string(text), err
	case name == "vtysh" && d.options.Show != nil:
		var output string
		for pair := range slices.Chunk(rest, 2) {
			if len(pair) != 2 || pair[0] != "-c" {
				return output, control.Usagef("usage: vtysh -c COMMAND [-c COMMAND]...")
			}
			answer, err := d.options.Show(pair[1])
			output += answer
			if err != nil {
				return output, err
			}
		}
		return output, nil
	}
	return "", control.Usagef("the switch has no command %q", args[0])
}

// coldStart brings up an empty Redis, and the containers from the saved configuration.
func (d *Device) coldStart(ctx context.Context) error {
	saved, err := sonicdb.Load(sonicdb.SavedFile(d.options.Root))
	if err != nil {
		return err
	}
	if err := d.redis.replace(); err != nil {
		return err
	}
	return d.startFrom(ctx, saved)
}

// startFrom replaces CONFIG_DB and starts the containers, which must be stopped.
func (d *Device) startFrom(ctx context.Context, config sonicdb.Config) error {
	err := d.redis.withDB(sonicdb.ConfigDB, func(client *redis.Client) error {
		if err := client.FlushDB(ctx).Err(); err != nil {
			return err
		}
		if err := config.Write(ctx, client); err != nil {
			return err
		}
		return client.Set(ctx, sonicdb.Marker, "1", 0).Err()
	})
	if err != nil {
		return err
	}
	if err := d.StartSwss(ctx); err != nil {
		return err
	}
	d.bgp.starts = nil
	return d.bgp.start(ctx)
}

func (d *Device) stopContainers(ctx context.Context) error {
	if err := d.bgp.stop(ctx); err != nil {
		return err
	}
	return d.StopSwss(ctx)
}
