// Package containers runs SONiC's own programs in a lab switch, in place of the stand-in: syncd with the virtual SAI,
// orchagent and the managers, and the bgp container's boot script, frrcfgd and fpmsyncd.
//
// Their paths and ports are fixed, so the calling process must have network and mount namespaces of its own.
package containers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"ucentral-agent/internal/lab/frr"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/process"
	"ucentral-agent/internal/lab/sonicdb"
	"ucentral-agent/internal/lab/standin"
)

// RedisPort is where some of the programs look for Redis, on the switch's own loopback.
const RedisPort = 6379

const startPatience = 3 * time.Minute

// Options says which switch to run.
type Options struct {
	// Bgpcfgd runs that too, in its mode. Without it FRR has only the boot files there, and a factory switch boots sooner.
	Bgpcfgd bool
	// Dir holds the programs, as SONiC's packages unpack.
	Dir  string
	Root string
	Spec image.Spec
	Log  *slog.Logger
}

// Containers is one switch's swss, syncd and bgp containers. They start out stopped.
type Containers struct {
	*standin.Record
	options Options
	syslog  *syslog
	fpm     net.Listener

	swss, bgp container
	frr       frr.FRR
	stopHost  func()

	// switching is held while bgp starts or stops. bgpd is nil while it is stopped.
	switching sync.Mutex
	bgpd      *process.Process
}

// New lays the programs over the file system of the calling process, and gives the virtual SAI its ports.
func New(options Options) (*Containers, error) {
	c := &Containers{Record: standin.NewRecord(options.Log), options: options, frr: frr.FRR{Root: options.Root}, stopHost: func() {}}
	if err := mountFiles(options.Dir, options.Root); err != nil {
		return nil, err
	}
	if err := preparePorts(options.Spec); err != nil {
		return nil, err
	}
	if err := addFeatures(options.Root); err != nil {
		return nil, err
	}
	var err error
	c.fpm, err = net.Listen("tcp", "127.0.0.1:"+fpmRelayPort)
	if err != nil {
		return nil, err
	}
	c.syslog, err = listenToSyslog(process.LogFile(options.Root, "syslog"), c.Record)
	return c, err
}

// Run keeps the programs' log until ctx ends, and then stops them.
func (c *Containers) Run(ctx context.Context) {
	context.AfterFunc(ctx, c.syslog.close)
	go relayFPM(c.fpm)
	c.syslog.serve()
	_ = c.fpm.Close()
	c.stopHost()
	_ = c.StopBGP(ctx)
	c.swss.stop()
}

// container is a set of programs that stop together.
type container struct {
	mu      sync.Mutex
	running []*process.Process
}

func (c *container) stop() {
	c.mu.Lock()
	running := c.running
	c.running = nil
	c.mu.Unlock()
	for _, program := range slices.Backward(running) {
		program.Kill()
	}
}

func (c *container) signal(signal syscall.Signal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, program := range c.running {
		if !program.Ended() {
			_ = syscall.Kill(program.PID(), signal)
		}
	}
}

func (c *container) has(program *process.Process) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Contains(c.running, program)
}

// broken reports whether one of the programs has ended by itself.
func (c *container) broken() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(c.running, (*process.Process).Ended)
}

// start runs a program in a container. On a switch its end would stop the container, so here that is a fault.
func (c *Containers) start(in *container, path string, args ...string) error {
	name := filepath.Base(path)
	log := process.LogFile(c.options.Root, name)
	program, err := process.Start(log, path, args...)
	if err != nil {
		return err
	}
	in.mu.Lock()
	in.running = append(in.running, program)
	in.mu.Unlock()
	go func() {
		<-program.Done()
		if in.has(program) {
			c.Fault(standin.FaultCrash, name, "it has ended; see %s", log)
		}
	}()
	return nil
}

var errEnded = errors.New("a program has ended")

// await repeats a check until it holds, or until one of the container's programs ends.
func await(ctx context.Context, in *container, what string, holds func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	for !holds() {
		switch {
		case in.broken():
			return fmt.Errorf("waiting for %s: %w", what, errEnded)
		case ctx.Err() != nil:
			return fmt.Errorf("waiting for %s: %w", what, ctx.Err())
		}
		time.Sleep(30 * time.Millisecond)
	}
	return nil
}

func (c *Containers) dial(db int) *redis.Client { return sonicdb.Dial(c.options.Root, db) }
