package containers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"ucentral-agent/internal/lab/frr"
	"ucentral-agent/internal/lab/process"
	"ucentral-agent/internal/lab/sonicdb"
	"ucentral-agent/internal/lab/standin"
)

const supervisorConfig = "/etc/supervisor/conf.d/supervisord.conf"

// StartBGP runs the container's own boot script, which renders FRR's files, and then starts what the script chose.
func (c *Containers) StartBGP(ctx context.Context) (mode string, err error) {
	c.switching.Lock()
	defer c.switching.Unlock()
	return c.startBGP(ctx)
}

// restartAfter restarts the container if its bgpd ends by itself, as SONiC does. FRR 8.4 can crash where unnumbered neighbours come and go.
func (c *Containers) restartAfter(ctx context.Context, bgpd *process.Process) {
	<-bgpd.Done()
	c.switching.Lock()
	defer c.switching.Unlock()
	if c.bgpd != bgpd {
		return
	}
	c.Notice("bgpd", "it has ended, so its container restarts")
	c.stopBGP()
	if _, err := c.startBGP(ctx); err != nil {
		c.Fault(standin.FaultLab, "bgp", "%v", err)
	}
}

func (c *Containers) startBGP(ctx context.Context) (mode string, err error) {
	output, err := exec.CommandContext(ctx, "/usr/bin/docker_init.sh").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("docker_init.sh: %w: %s", err, output)
	}
	if _, trace, failed := strings.Cut(string(output), "Traceback"); failed {
		c.Fault(standin.FaultCrash, "docker_init.sh", "a template was not rendered: %s", lastLine(trace, "Error", "jinja2."))
	}
	chosen, err := os.ReadFile(supervisorConfig)
	if err != nil {
		return "", err
	}
	zebraArgs, err := connectFPM(string(chosen))
	if err != nil {
		return "", err
	}
	if err := c.start(&c.bgp, "fpmsyncd"); err != nil {
		return "", err
	}
	if err := c.frr.StartFromFiles(zebraArgs...); err != nil {
		return "", err
	}
	c.bgpd = c.frr.BGPD()
	go c.restartAfter(context.WithoutCancel(ctx), c.bgpd)
	if strings.Contains(string(chosen), "[program:vtysh_b]") {
		// It carries on past a line that FRR refuses, and then exits with an error that nobody reads.
		if output, err := exec.CommandContext(ctx, "/usr/bin/vtysh", "-b").CombinedOutput(); err != nil {
			c.Notice("vtysh -b", "%s", output)
		}
	}
	if err := c.tuneFRR(ctx); err != nil {
		return "", err
	}
	switch {
	case strings.Contains(string(chosen), "[program:frrcfgd]"):
		return standin.ModeFrrcfgd, c.startFrrcfgd(ctx)
	case c.options.Bgpcfgd:
		return standin.ModeBgpcfgd, c.start(&c.bgp, "bgpcfgd")
	}
	return standin.ModeBgpcfgd, nil
}

// tuneFRR goes through vtysh, which knows whether zebra or mgmtd takes each line.
func (c *Containers) tuneFRR(ctx context.Context) error {
	const path = "/etc/sonic/lab-frr.conf"
	err := os.WriteFile(path, []byte(strings.Join(frr.Tuning(c.options.Spec.PortNames()), "\n")+"\n"), 0o644)
	if err != nil {
		return err
	}
	output, err := exec.CommandContext(ctx, "/usr/bin/vtysh", "-f", path).CombinedOutput()
	if err != nil {
		return fmt.Errorf("vtysh -f %s: %w: %s", path, err, output)
	}
	return nil
}

// connectFPM returns the arguments with which zebra sends its routes to fpmsyncd.
// SONiC's own FRR runs as on a switch. The host's gets the nearest module that it has, and the relay.
func connectFPM(supervisorConfig string) (zebraArgs []string, err error) {
	module := "dplane_fpm_nl"
	switch {
	case frr.HasMgmtd():
		return []string{"-M", "dplane_fpm_sonic", "--asic-offload=notify_on_offload"}, nil
	case strings.Contains(supervisorConfig, "-M fpm "):
		module = "fpm"
	}
	return []string{"-M", module}, pointAtRelay(module)
}

// pointAtRelay sends zebra's routes through relayFPM, if the boot files send them anywhere.
func pointAtRelay(module string) error {
	const line = "fpm address 127.0.0.1"
	for _, path := range []string{"/etc/frr/frr.conf", "/etc/frr/zebra.conf"} {
		text, err := os.ReadFile(path)
		if err != nil {
			continue // the mode has only one of them
		}
		pointed := strings.ReplaceAll(string(text), line+"\n", line+" port "+fpmRelayPort+"\n")
		if module == "fpm" {
			pointed = "fpm connection ip 127.0.0.1 port " + fpmRelayPort + "\n" + pointed
		}
		err = os.WriteFile(path, []byte(pointed), 0o644)
		if err != nil {
			return err
		}
	}
	return nil
}

// lastLine returns the last line of a text that has one of the marks.
func lastLine(text string, marks ...string) (found string) {
	for line := range strings.Lines(text) {
		for _, mark := range marks {
			if strings.Contains(line, mark) {
				found = strings.TrimSpace(line)
			}
		}
	}
	return found
}

// startFrrcfgd returns once it follows CONFIG_DB.
func (c *Containers) startFrrcfgd(ctx context.Context) error {
	// It insists on a socket of each of these. FRR 8 has no mgmtd, and its staticd takes the same commands.
	for absent, daemon := range map[string]string{"mgmtd": "staticd", "ospfd": "bfdd", "pimd": "bfdd"} {
		if absent == "mgmtd" && frr.HasMgmtd() {
			continue
		}
		link := "/run/frr/" + absent + ".vty"
		if err := os.Symlink(daemon+".vty", link); err != nil {
			return err
		}
		defer os.Remove(link) // vtysh would take it for that daemon
	}
	config := c.dial(sonicdb.ConfigDB)
	defer config.Close()
	listeners := func() int64 { return config.Publish(ctx, "__keyspace@4__:LAB_PROBE", "").Val() }
	before := listeners()
	if err := c.start(&c.bgp, "frrcfgd"); err != nil {
		return err
	}
	return await(ctx, &c.bgp, "frrcfgd", func() bool {
		now := listeners()
		before = min(before, now) // the agent listens too, and may stop meanwhile
		return now > before
	})
}

// StopBGP stops FRR and the programs beside it.
func (c *Containers) StopBGP(context.Context) error {
	c.switching.Lock()
	defer c.switching.Unlock()
	c.stopBGP()
	return nil
}

func (c *Containers) stopBGP() {
	c.bgpd = nil
	c.frr.Stop()
	c.bgp.stop()
}
