package lab

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"ucentral-agent/internal/lab/topology"
)

const restPort = 16002

func restAddress() string { return netip.AddrPortFrom(managementAddress(1).Addr(), restPort).String() }

func (l *Lab) tokenFile() string { return filepath.Join(l.Dir, "token") }
func (l *Lab) planDir() string   { return filepath.Join(l.Dir, "plan") }

// serveREST opens the controller's REST API, with a fresh token, for the rest of the lab's life.
func (f *fabric) serveREST() error {
	token := rand.Text()
	if err := os.WriteFile(f.tokenFile(), []byte(token+"\n"), 0o600); err != nil {
		return err
	}
	listener, err := net.Listen("tcp4", restAddress())
	if err == nil {
		f.controller.ServeREST(listener, token)
	}
	return err
}

// deploy does what an operator would: fabric generate on the two files, and then fabric push through the REST API.
func (l *Lab) deploy(ctx context.Context, progress func(format string, args ...any)) error {
	inventory, cabling, err := topology.ReadFiles(l.Inventory, l.Topology)
	if err != nil {
		return err
	}
	dir := l.planDir()
	inventoryPath, cablingPath := filepath.Join(dir, "inventory.csv"), filepath.Join(dir, "topology.csv")
	if err := errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(inventoryPath, inventory.Content, 0o644), os.WriteFile(cablingPath, cabling.Content, 0o644)); err != nil {
		return err
	}
	run := func(command *exec.Cmd) error {
		output, err := command.StdoutPipe()
		command.Stderr = command.Stdout
		if err == nil {
			err = command.Start()
		}
		if err != nil {
			return err
		}
		for lines := bufio.NewScanner(output); lines.Scan(); {
			progress("  %s", lines.Text())
		}
		_ = output.Close()
		return command.Wait()
	}
	progress("fabric generate, from %s and %s", inventory.Name, cabling.Name)
	if err := run(exec.CommandContext(ctx, l.Agent, "fabric", "generate",
		"--inventory", inventoryPath, "--topology", cablingPath, "--out", dir, "--accept", strings.Join(l.Accept, ","))); err != nil {
		return fmt.Errorf("fabric generate: %w", err)
	}
	progress("fabric push, through the controller's REST API")
	// Only the switches are on the management network, and no proxy can reach it.
	first := l.Fabric.Switches[0].Name
	push, err := l.Command(ctx, first, "NO_PROXY=*", "ucentral-agent", "fabric", "push", dir, "--inventory", inventoryPath, "--canary", first,
		"--gateway", restAddress(), "--token-file", l.tokenFile(), "--ca", filepath.Join(l.Root(first), "etc/ucentral/cas.pem"))
	if err == nil {
		err = run(push)
	}
	if err != nil {
		return fmt.Errorf("fabric push: %w", err)
	}
	return nil
}
