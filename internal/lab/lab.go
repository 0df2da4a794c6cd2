// Package lab builds a SONiC-like fabric in Linux namespaces, and is the client of a fabric that is up.
//
// Up starts the lab's first process in new PID, mount and network namespaces. That process (RunFabric) lays the cables,
// runs the controller and starts one process for each switch (RunSwitch). When it ends, the kernel ends all the rest.
package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"ucentral-agent/internal/lab/containers"
	"ucentral-agent/internal/lab/control"
	"ucentral-agent/internal/lab/frr"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/topology"
)

// The hidden commands of ucentral-lab through which the lab starts its own processes.
const (
	FabricCommand = "run-fabric"
	SwitchCommand = "run-switch"
	RelayCommand  = "relay"
)

const (
	planFormat = 1
	// A socket's path has room for 107 bytes, and this is the longest one under a switch's root.
	longestSocket = "/var/run/redis/redis.sock"
	maxSocketPath = 107
)

// ErrNotUp reports a directory in which no lab is running.
var ErrNotUp = errors.New("no lab is up")

// Plan is everything that a lab is built from.
type Plan struct {
	Format      int             `json:"format"`
	Fabric      topology.Fabric `json:"fabric"`
	Flavour     string          `json:"flavour"`
	BufferModel string          `json:"buffer-model"`
	ASIC        string          `json:"asic"`
	Release     int             `json:"release"`
	Ports       int             `json:"ports"`
	NoQoS       bool            `json:"no-qos"`
	Brownfield  bool            `json:"brownfield"`
	SONiC       string          `json:"sonic"`       // the folder with SONiC's own programs; empty for the stand-in
	Reference   string          `json:"reference"`   // the folder with SONiC's models; empty for skeletal ones
	Agent       string          `json:"agent"`       // the agent's binary; empty for switches without one
	AgentLines  []string        `json:"agent-lines"` // added to every agent.yaml
	// Transport is ByGateway, or BySSH for switches that have an sshd and no controller. "" is the former.
	Transport string `json:"transport"`

	// The operator's intent has these files, by default the reference fabric's, and accepts these problems in them.
	Inventory, Topology string   `json:"-"`
	Accept              []string `json:"-"`
}

// image returns what all the switches have in common.
func (p Plan) image() image.Spec {
	return image.Spec{Flavour: p.Flavour, BufferModel: p.BufferModel, ASIC: p.ASIC, Release: p.Release, Ports: p.Ports, NoQoS: p.NoQoS, Reference: p.Reference}
}

func (p Plan) spec(s topology.Switch) image.Spec {
	spec := p.image()
	spec.MAC, spec.Speeds = s.MAC, map[string]int{}
	for _, cable := range p.Fabric.CablesOf(s.Name) {
		spec.Speeds[cable.A.Port] = cable.Speed
		if cable.Speed == 0 {
			spec.Speeds[cable.A.Port] = image.DefaultSpeed
		}
	}
	return spec
}

// Lab is a state directory and the plan in it.
type Lab struct {
	Dir string
	Plan
}

// Root returns a switch's file system.
func (l *Lab) Root(name string) string { return filepath.Join(l.Dir, "switches", name) }

func (l *Lab) socket() string   { return filepath.Join(l.Dir, "lab.sock") }
func (l *Lab) planFile() string { return filepath.Join(l.Dir, "lab.json") }
func (l *Lab) logFile() string  { return filepath.Join(l.Dir, "lab.log") }

// DefaultDir is the state directory when none is named.
func DefaultDir() string {
	if dir := os.Getenv("UCENTRAL_LAB_DIR"); dir != "" {
		return dir
	}
	return filepath.Join(os.TempDir(), fmt.Sprintf("ucentral-lab-%d", os.Geteuid()))
}

func locate(dir string) (*Lab, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	// The directory holds programs that the lab runs, and by default it is in a place that anyone can write.
	var stat unix.Stat_t
	if unix.Lstat(dir, &stat) == nil && int(stat.Uid) != os.Geteuid() {
		return nil, fmt.Errorf("%s belongs to another user", dir)
	}
	return &Lab{Dir: dir}, nil
}

func load(dir string) (*Lab, error) {
	l, err := locate(dir)
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(l.planFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w in %s", ErrNotUp, l.Dir)
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, &l.Plan); err != nil || l.Format != planFormat {
		return nil, fmt.Errorf("%s is not a lab plan of format %d", l.planFile(), planFormat)
	}
	return l, nil
}

// Open finds the lab that is up in dir.
func Open(dir string) (*Lab, error) {
	l, err := load(dir)
	if err != nil {
		return nil, err
	}
	if _, err := control.ServerPID(l.socket()); err != nil {
		return nil, fmt.Errorf("%w in %s", ErrNotUp, l.Dir)
	}
	return l, nil
}

func (l *Lab) check() error {
	problems := []error{l.Fabric.Check()}
	if err := l.image().Check(); err != nil {
		return control.UsageError(err.Error())
	}
	for _, s := range l.Fabric.Switches {
		if err := l.spec(s).Check(); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", s.Name, err))
		}
		if len(l.Root(s.Name)+longestSocket) > maxSocketPath {
			return fmt.Errorf("%s is too long a path for the sockets under it; use a shorter --dir", l.Dir)
		}
	}
	private := privateDirs()
	if l.SONiC != "" {
		private = append(private, containers.OverlaidDirs()...)
		problems = append(problems, containers.Check(l.SONiC))
	}
	for _, hidden := range private {
		if strings.HasPrefix(l.Dir+"/", hidden+"/") {
			problems = append(problems, fmt.Errorf("the lab has its own %s; use another --dir", hidden))
		}
	}
	needs := [][2]string{{"redis-server", "redis-server"}, {"vtysh", "frr"}, {filepath.Join(frr.DaemonDir, "bgpd"), "frr"}, {"nsenter", "util-linux"}}
	switch l.Transport {
	case "", ByGateway:
	case BySSH:
		needs = append(needs, [2]string{sshd, "openssh-server"}, [2]string{"ssh", "openssh-client"})
		if os.Geteuid() != 0 {
			problems = append(problems, errors.New("the switches' sshd needs root"))
		}
	default:
		return control.Usagef("transport %q: expected %s or %s", l.Transport, ByGateway, BySSH)
	}
	if _, taken := l.Fabric.Switch(Operator); taken {
		problems = append(problems, fmt.Errorf("no switch of the lab can be called %s", Operator))
	}
	for _, need := range needs {
		if _, err := exec.LookPath(need[0]); err != nil {
			problems = append(problems, fmt.Errorf("%s is missing: install %s", need[0], need[1]))
		}
	}
	if _, err := exec.LookPath(l.Agent); l.Agent != "" && err != nil {
		problems = append(problems, fmt.Errorf("the agent: %w", err))
	}
	return errors.Join(problems...)
}

// lock takes the directory's lock, which the lab's first process holds for as long as it lives.
func (l *Lab) lock() (*os.File, error) {
	dir, err := os.Open(l.Dir)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		_ = dir.Close()
		return nil, fmt.Errorf("a lab is already up in %s: %w", l.Dir, err)
	}
	return dir, nil
}

// clear removes what a lab put in the directory. It touches nothing unless the plan shows that one did.
func (l *Lab) clear() error {
	switches := filepath.Dir(l.Root("any"))
	paths := []string{switches, l.socket(), l.logFile(), l.tokenFile(), l.planDir(), l.imageDir(), l.planFile()}
	_, planErr := load(l.Dir)
	for _, path := range paths {
		if _, err := os.Lstat(path); err == nil && planErr != nil {
			return fmt.Errorf("%s was not made by a lab; use another --dir", path)
		}
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	return nil
}

// Up builds the fabric and returns once every agent has connected. Unless detached, the lab ends with the calling process.
func Up(ctx context.Context, dir string, plan Plan, detached bool) (*Lab, error) {
	l, err := locate(dir)
	if err != nil {
		return nil, err
	}
	l.Plan, l.Format = plan, planFormat
	if err := l.check(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(l.Dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := l.lock()
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if err := l.clear(); err != nil {
		return nil, err
	}
	text, err := json.MarshalIndent(l.Plan, "", "  ")
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(l.planFile(), text, 0o644); err != nil {
		return nil, err
	}
	if err := l.writeIntent(); err != nil {
		return nil, err
	}
	return l, l.launch(ctx, lock, detached)
}

// ready is what the first process reports when all is well. Anything else is its error.
const ready = "ready"

func (l *Lab) launch(ctx context.Context, lock *os.File, detached bool) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(l.logFile(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	report, reportWriter, err := os.Pipe()
	if err != nil {
		return err
	}
	defer report.Close()

	first := exec.Command(self, "--dir", l.Dir, FabricCommand)
	first.Dir, first.Stdout, first.Stderr, first.ExtraFiles = "/", log, log, []*os.File{reportWriter, lock}
	first.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Cloneflags: unix.CLONE_NEWPID | unix.CLONE_NEWNS | unix.CLONE_NEWNET}
	if !detached {
		first.SysProcAttr.Pdeathsig = syscall.SIGKILL
	}
	if os.Geteuid() != 0 {
		first.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		first.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		first.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	err = first.Start()
	_ = reportWriter.Close()
	if err != nil {
		return fmt.Errorf("making namespaces (this needs root, or unprivileged user namespaces): %w", err)
	}
	go func() { _ = first.Wait() }()
	defer context.AfterFunc(ctx, func() { _ = first.Process.Kill() })()
	text, _ := io.ReadAll(report)
	if string(text) != ready {
		_ = first.Process.Kill()
		return fmt.Errorf("the lab did not come up (see %s): %w", l.logFile(), errors.Join(ctx.Err(), errors.New(string(text))))
	}
	return nil
}

// Down ends the lab in dir, if one is up, and removes its files.
func Down(ctx context.Context, dir string) error {
	l, err := load(dir)
	if errors.Is(err, ErrNotUp) {
		return nil
	} else if err != nil {
		return err
	}
	if pid, err := control.ServerPID(l.socket()); err == nil {
		if err := killAndWait(ctx, pid); err != nil {
			return err
		}
	}
	lock, err := l.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := l.clear(); err != nil {
		return err
	}
	// The directory stays if anything else is in it.
	_ = os.Remove(l.Dir)
	return nil
}

// killAndWait kills the first process of a PID namespace, whose exit completes only after all the others'.
func killAndWait(ctx context.Context, pid int) error {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if err := unix.PidfdSendSignal(fd, unix.SIGKILL, nil, 0); err != nil {
		return err
	}
	return Poll(ctx, time.Minute, func() error {
		if n, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 1000); n != 1 {
			return errors.New("the lab's processes are still ending")
		}
		return nil
	})
}

// Poll repeats check until it passes, and otherwise returns its last error.
func Poll(ctx context.Context, patience time.Duration, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for pause := 5 * time.Millisecond; ; pause = min(pause*3/2, 200*time.Millisecond) {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}
