package lab

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"

	"ucentral-agent/internal/lab/containers"
	"ucentral-agent/internal/lab/control"
	"ucentral-agent/internal/lab/device"
	"ucentral-agent/internal/lab/frr"
	"ucentral-agent/internal/lab/kernel"
	"ucentral-agent/internal/lab/lldp"
	"ucentral-agent/internal/lab/standin"
	"ucentral-agent/internal/lab/topology"
)

// RunSwitch is a switch's process: the parent of its Redis, its containers and its agent.
func RunSwitch(ctx context.Context, dir, name string) error {
	// Anywhere else, it would rename the host and change its devices.
	if _, err := os.Stat(namespaceFile(name)); err != nil || os.Getppid() != 1 {
		return control.Usagef("%s is started only by up", SwitchCommand)
	}
	l, err := load(dir)
	if err != nil {
		return err
	}
	s, err := l.find(name)
	if err != nil {
		return err
	}
	mac, err := net.ParseMAC(s.MAC)
	if err != nil {
		return err
	}
	options := device.Options{
		Root: l.Root(name), Spec: l.spec(s), Agent: l.Agent, PTP: true,
		Log: slog.New(slog.NewTextHandler(os.Stderr, nil)).With("switch", name),
	}
	if err := l.addContainers(&options, s, mac); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if l.Transport == BySSH {
		server, err := startSSHD(options.Root)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		defer server.Kill()
	}
	booted, err := device.Boot(options)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	defer booted.Close()
	return lldp.RunSwitch(ctx, l.Root(name), mac)
}

// addContainers gives a switch SONiC's own programs, or else the stand-in with its simulated counters.
func (l *Lab) addContainers(options *device.Options, s topology.Switch, mac net.HardwareAddr) (err error) {
	if l.SONiC != "" {
		options.RedisPort = containers.RedisPort
		options.Containers, err = containers.New(containers.Options{Dir: l.SONiC, Root: options.Root, Spec: options.Spec, Bgpcfgd: l.Brownfield, Log: options.Log})
		return err
	}
	linux, err := kernel.Open(mac)
	if err != nil {
		return err
	}
	options.Hardware = l.hardware(s)
	options.Containers, err = standin.New(standin.Options{
		Root: options.Root, Spec: options.Spec, Linux: linux, FRR: &frr.FRR{Root: options.Root}, Log: options.Log,
	})
	return err
}
