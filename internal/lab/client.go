package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/internal/lab/control"
	"ucentral-agent/internal/lab/controller"
	"ucentral-agent/internal/lab/device"
	"ucentral-agent/internal/lab/standin"
	"ucentral-agent/internal/lab/topology"
)

// The incidents that strike the controller. The others are device.Incidents.
const (
	ControllerStop  = "controller-stop"
	ControllerStart = "controller-start"
)

// FaultProtocol is the kind of fault that the controller records when an agent breaks uCentral's rules.
const FaultProtocol = "protocol"

func (l *Lab) find(name string) (topology.Switch, error) {
	s, found := l.Fabric.Switch(name)
	if !found {
		var names []string
		for _, s := range l.Fabric.Switches {
			names = append(names, s.Name)
		}
		return s, control.Usagef("no switch %q; the lab has %s", name, strings.Join(names, ", "))
	}
	return s, nil
}

func call(ctx context.Context, socket string, result any, args ...string) error {
	text, err := control.Call(ctx, socket, args...)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), result)
}

// Status is the state of a lab.
type Status struct {
	Dir        string         `json:"dir"`
	PID        int            `json:"pid"`        // of the first process
	Models     string         `json:"models"`     // sonic or skeletal
	Controller string         `json:"controller"` // running or stopped
	Switches   []SwitchStatus `json:"switches"`
	Faults     int            `json:"faults"` // of all switches
	Traffic    *Traffic       `json:"traffic,omitempty"`
}

// SwitchStatus is the state of one switch.
type SwitchStatus struct {
	Name      string `json:"name"`
	Serial    string `json:"serial"`
	Root      string `json:"root"`
	Connected bool   `json:"connected"`
	UUID      uint64 `json:"uuid"` // as the agent last reported it
	device.Status
}

func (l *Lab) models() string {
	if l.Reference == "" {
		return "skeletal"
	}
	return "sonic"
}

// Status asks the controller and every switch.
func (l *Lab) Status(ctx context.Context) (Status, error) {
	var seen controllerStatus
	if err := call(ctx, l.socket(), &seen, "status"); err != nil {
		return Status{}, err
	}
	pid, err := control.ServerPID(l.socket())
	if err != nil {
		return Status{}, err
	}
	status := Status{Dir: l.Dir, PID: pid, Models: l.models(), Controller: "stopped", Traffic: seen.Traffic}
	if seen.Running {
		status.Controller = "running"
	}
	for _, s := range l.Fabric.Switches {
		record := seen.Devices[s.Name]
		one := SwitchStatus{Name: s.Name, Serial: s.Serial(), Root: l.Root(s.Name), Connected: record.Connected, UUID: record.ReportedUUID}
		if err := call(ctx, device.Socket(one.Root), &one.Status, "status"); err != nil {
			return Status{}, fmt.Errorf("%s: %w", s.Name, err)
		}
		for _, fault := range seen.Faults {
			if fault.Serial == one.Serial {
				one.Faults = append(one.Faults, standin.Fault{Kind: FaultProtocol, Key: "controller", Reason: fault.Text})
			}
		}
		status.Faults += len(one.Faults)
		status.Switches = append(status.Switches, one)
	}
	return status, nil
}

// Push sends a document through the controller and returns the agent's reply.
func (l *Lab) Push(ctx context.Context, name string, document []byte) (controller.Reply, error) {
	var reply controller.Reply
	s, err := l.find(name)
	if err != nil {
		return reply, err
	}
	if err := call(ctx, l.socket(), &reply, "push", s.Serial(), string(document)); err != nil {
		return reply, fmt.Errorf("%s: %w", name, err)
	}
	return reply, nil
}

// Inject makes an incident happen. But for the controller's and a NIC's, its first argument is a switch.
func (l *Lab) Inject(ctx context.Context, incident string, args ...string) error {
	socket, command := l.socket(), []string{incident}
	switch {
	case incident == ControllerStop || incident == ControllerStart:
		if len(args) > 0 {
			return control.Usagef("%s takes no argument", incident)
		}
	case incident == CableSwap && l.SONiC != "":
		return errors.New("this incident needs the stand-in, and the switches run SONiC's own programs")
	case incident == CableSwap || incident == NICPFC:
		command = append(command, args...)
	case !slices.ContainsFunc(device.Incidents(), func(i device.Incident) bool { return i.Name == incident }):
		return control.Usagef("no incident %q; inject --help lists them", incident)
	case len(args) == 0:
		return control.Usagef("%s needs a switch", incident)
	default:
		if _, err := l.find(args[0]); err != nil {
			return err
		}
		socket, command = device.Socket(l.Root(args[0])), append([]string{"inject", incident}, args[1:]...)
	}
	_, err := control.Call(ctx, socket, command...)
	return err
}

// Command prepares a command that runs inside a switch, a NIC (server/port) or the operator's machine, in the caller's working directory.
func (l *Lab) Command(ctx context.Context, target string, args ...string) (*exec.Cmd, error) {
	socket, path := l.socket(), os.Getenv("PATH")
	var environment []string
	var err error
	switch {
	case target == Operator:
		var self string
		self, err = os.Executable()
		path = filepath.Dir(self) + ":" + path // which has ucentral-fabric
		if err == nil {
			environment, err = l.operatorEnvironment()
		}
	case !slices.ContainsFunc(l.Fabric.NICs(), func(nic topology.NIC) bool { return nic.String() == target }):
		if _, err := l.find(target); err != nil {
			return nil, control.Usagef("%v, the %s, and NICs named like gpu-01/nic1", err, Operator)
		}
		root := l.Root(target)
		socket = device.Socket(root)
		path = filepath.Join(root, "usr/local/bin") + ":" + filepath.Join(root, "usr/bin") + ":" + path
		environment = append(environment, "SWITCH_ROOT="+root)
	}
	pid, pidErr := control.ServerPID(socket)
	dir, dirErr := os.Getwd()
	if err := errors.Join(err, pidErr, dirErr); err != nil {
		return nil, err
	}
	network := fmt.Sprintf("--net=/proc/%d/root%s", pid, namespaceFile(target))
	if target == Operator {
		network = "--net"
	}
	line := []string{"--target", strconv.Itoa(pid), "--mount", "--pid", network}
	if socket != l.socket() {
		line = append(line, "--uts")
	}
	if os.Geteuid() != 0 {
		line = append(line, "--user", "--preserve-credentials")
	}
	line = append(line, "--", "env", "--chdir", dir, "PATH="+path)
	command := exec.CommandContext(ctx, "nsenter", append(line, args...)...)
	command.Env = append(os.Environ(), environment...)
	command.Env = command.Environ() // the later of two values counts
	return command, nil
}
