package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"ucentral-agent/internal/lab/control"
	"ucentral-agent/internal/lab/controller"
	"ucentral-agent/internal/lab/device"
	"ucentral-agent/internal/lab/frr"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/process"
	"ucentral-agent/internal/lab/sonicdb"
	"ucentral-agent/internal/lab/topology"
)

const (
	controllerName = "controller.lab"
	controllerPort = 15002
	agentSocket    = "run/ucentral/agent.sock"
	bootPatience   = 5 * time.Minute
	// The files that launch hands to the first process.
	reportFD, lockFD = 3, 4
)

// fabric is the lab's first process.
type fabric struct {
	*Lab
	controller *controller.Controller
	cables     *patchPanel
	// traffic is nil unless the lab is a brownfield one, and has come up.
	traffic atomic.Pointer[traffic]

	mu      sync.Mutex
	stopped bool // the controller
}

// RunFabric is the lab's first process. It returns when ctx ends or a switch's process does.
func RunFabric(ctx context.Context, dir string) error {
	// Anywhere else, its mounts and devices would land on the host.
	if os.Getpid() != 1 {
		return control.Usagef("%s is started only by up", FabricCommand)
	}
	syscall.CloseOnExec(reportFD)
	syscall.CloseOnExec(lockFD)
	report := os.NewFile(reportFD, "report")
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if err := startFabric(ctx, dir, cancel); err != nil {
		fmt.Fprint(report, errors.Join(context.Cause(ctx), err))
		return err
	}
	if _, err := report.WriteString(ready); err != nil {
		return fmt.Errorf("up has gone: %w", err)
	}
	_ = report.Close()
	<-ctx.Done()
	return context.Cause(ctx)
}

func startFabric(ctx context.Context, dir string, fail func(error)) error {
	l, err := load(dir)
	if err != nil {
		return err
	}
	if err := isolateFiles(); err != nil {
		return err
	}
	networks, err := wire(l.Fabric, l.SONiC != "")
	if err != nil {
		return err
	}
	ca, err := controller.NewCA()
	if err != nil {
		return err
	}
	f := &fabric{Lab: l}
	f.cables, err = newPatchPanel(ctx, networks, l.Fabric)
	if err != nil {
		return err
	}
	hosts := []string{controllerName, managementAddress(1).Addr().String()}
	f.controller, err = controller.New(ca, controller.Identity{Name: controllerName, Hosts: hosts})
	if err != nil {
		return err
	}
	devices, err := net.Listen("tcp4", controllerAddress())
	if err != nil {
		return err
	}
	f.controller.Start(devices)
	err = f.serveOperator(ca)
	if err == nil && l.Transport == BySSH {
		err = l.prepareSSH()
	}
	if err != nil {
		return err
	}
	commands, err := net.Listen("unix", l.socket())
	if err != nil {
		return err
	}
	go control.Serve(ctx, commands, f.command)

	switches := map[int]string{}
	for _, s := range l.Fabric.Switches {
		err := f.install(s, ca)
		if err == nil {
			err = networks.enter(s.Name, func() error { return f.spawn(s.Name, switches) })
		}
		if err != nil {
			return fmt.Errorf("%s: %w", s.Name, err)
		}
	}
	go reap(switches, fail)
	err = Poll(ctx, bootPatience, f.booted)
	if err != nil || !l.Brownfield {
		return err
	}
	if err := l.signSessions(ctx); err != nil {
		return err
	}
	running, err := startTraffic(ctx, networks, l.Fabric)
	f.traffic.Store(running)
	return err
}

func controllerAddress() string { return operatorAddress(controllerPort) }

// install writes a switch's file system.
func (f *fabric) install(s topology.Switch, ca *controller.CA) error {
	self, selfErr := os.Executable()
	vtysh, vtyshErr := exec.LookPath("vtysh")
	if err := errors.Join(selfErr, vtyshErr); err != nil {
		return err
	}
	root := f.Root(s.Name)
	settings := append(slices.Clone(f.AgentLines), f.intSettings()...)
	if f.Transport != BySSH {
		settings = append([]string{"server: " + controllerAddress(), "server-name: " + controllerName}, settings...)
	}
	problems := []error{
		image.Build(root, f.spec(s)),
		frr.Install(root, vtysh),
		device.InstallCommands(root, []string{self, RelayCommand}, "config", "systemctl", "sonic-installer", "reboot"),
		ca.WriteFiles(filepath.Join(root, "etc/ucentral"), controller.Identity{Name: s.Serial()}),
		image.WriteFile(root, "etc/ucentral/agent.yaml", strings.Join(settings, "\n")+"\n", 0o644),
	}
	if f.Brownfield {
		problems = append(problems, f.configureByHand(s))
	}
	if cli, err := exec.LookPath("redis-cli"); err == nil {
		problems = append(problems, image.WriteProgram(root, "usr/bin/redis-cli", cli, "-s", sonicdb.Socket(root)))
	}
	if f.Agent != "" {
		problems = append(problems, image.WriteProgram(root, "usr/bin/ucentral-agent", f.Agent, "--root", root))
	}
	return errors.Join(problems...)
}

// spawn starts a switch's process in the calling thread's network namespace.
func (f *fabric) spawn(name string, switches map[int]string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	child := exec.Command(self, "--dir", f.Dir, SwitchCommand, name)
	child.Stdout, child.Stderr = os.Stdout, os.Stderr
	child.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUTS}
	if f.SONiC != "" {
		child.SysProcAttr.Cloneflags |= unix.CLONE_NEWNS
	}
	if err := child.Start(); err != nil {
		return err
	}
	switches[child.Process.Pid] = name
	return nil
}

// reap collects every child, as the first process of a PID namespace must. The end of a switch's process ends the lab.
func reap(switches map[int]string, fail func(error)) {
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, unix.SIGCHLD)
	for {
		pid, _ := unix.Wait4(-1, nil, unix.WNOHANG, nil)
		if name, isSwitch := switches[pid]; isSwitch {
			fail(fmt.Errorf("the process of %s ended", name))
		}
		if pid <= 0 {
			<-exits
		}
	}
}

func (f *fabric) booted() error {
	for _, s := range f.Fabric.Switches {
		if _, err := os.Stat(device.Socket(f.Root(s.Name))); err != nil {
			return fmt.Errorf("%s has not booted", s.Name)
		}
		if _, err := os.Stat(filepath.Join(f.Root(s.Name), agentSocket)); err != nil && f.Agent != "" {
			return fmt.Errorf("the agent of %s has not started; see %s", s.Name, process.LogFile(f.Root(s.Name), "ucentral-agent"))
		}
		if f.Agent != "" && f.Transport != BySSH && !f.controller.Device(s.Serial()).Connected {
			return fmt.Errorf("the agent of %s has not connected; see %s", s.Name, process.LogFile(f.Root(s.Name), "ucentral-agent"))
		}
	}
	return nil
}

// controllerStatus is the first process's part of Status.
type controllerStatus struct {
	Running bool
	Devices map[string]controller.Device // by switch
	Faults  []controller.Fault
	Traffic *Traffic
}

func (f *fabric) command(ctx context.Context, args []string) (string, error) {
	var result any
	switch {
	case args[0] == "push" && len(args) == 3:
		reply, err := f.controller.Push(ctx, args[1], []byte(args[2]))
		if err != nil {
			return "", err
		}
		result = reply
	case args[0] == "notifications" && len(args) == 3:
		result = f.controller.Notifications(args[1], args[2])
	case args[0] == "status":
		f.mu.Lock()
		status := controllerStatus{Running: !f.stopped, Devices: map[string]controller.Device{}, Faults: f.controller.Faults()}
		f.mu.Unlock()
		for _, s := range f.Fabric.Switches {
			status.Devices[s.Name] = f.controller.Device(s.Serial())
		}
		if running := f.traffic.Load(); running != nil {
			status.Traffic = new(running.settled())
		}
		result = status
	case args[0] == CableSwap || args[0] == NICPFC:
		return "", f.cables.inject(args[0], args[1:])
	case args[0] == ControllerStop || args[0] == ControllerStart:
		return "", f.setController(args[0] == ControllerStop)
	default:
		return "", control.Usagef("the lab has no command %q", args[0])
	}
	text, err := json.Marshal(result)
	return string(text), err
}

func (f *fabric) setController(stopped bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case stopped == f.stopped:
	case stopped:
		f.controller.Stop()
	default:
		if err := f.controller.Resume(); err != nil {
			return err
		}
	}
	f.stopped = stopped
	return nil
}
