package lab

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"time"

	"ucentral-agent/internal/lab/controller"
	"ucentral-agent/internal/lab/topology"
)

// Operator names the machine on the management network from which ucentral-fabric is run.
const Operator = "operator"

// The ways from there to the switches.
const (
	ByGateway = "gateway"
	BySSH     = "ssh"
)

const (
	restPort  = 16002
	imagePort = 80
)

func operatorAddress(port uint16) string {
	return netip.AddrPortFrom(managementAddress(1).Addr(), port).String()
}

func (l *Lab) tokenFile() string  { return filepath.Join(l.Dir, "token") }
func (l *Lab) planDir() string    { return filepath.Join(l.Dir, "plan") }
func (l *Lab) imageDir() string   { return filepath.Join(l.Dir, "images") }
func (l *Lab) intentFile() string { return filepath.Join(l.planDir(), "fabric.yaml") }

// writeIntent gives the operator the fabric's sheets, and an intent with no pieces.
func (l *Lab) writeIntent() error {
	inventory, cabling, err := topology.ReadFiles(l.Inventory, l.Topology)
	if err != nil {
		return err
	}
	intent := "version: 1\ninventory: inventory.csv\ntopology: topology.csv\n"
	if l.Transport == BySSH {
		intent += "ssh: {user: " + sshUser + ", sudo: false}\n"
	} else {
		intent += fmt.Sprintf("gateway: {url: %q, ca: %q}\n", "https://"+operatorAddress(restPort), filepath.Join(l.planDir(), "ca.pem"))
	}
	if len(l.Accept) > 0 {
		intent += "accept: [" + strings.Join(l.Accept, ", ") + "]\n"
	}
	return errors.Join(
		os.MkdirAll(l.planDir(), 0o755), os.MkdirAll(l.imageDir(), 0o755), os.WriteFile(l.intentFile(), []byte(intent), 0o644),
		os.WriteFile(filepath.Join(l.planDir(), "inventory.csv"), inventory.Content, 0o644),
		os.WriteFile(filepath.Join(l.planDir(), "topology.csv"), cabling.Content, 0o644),
	)
}

// serveOperator opens the controller's REST API, with a fresh token, and a web server for images. Both last as long as the lab.
func (f *fabric) serveOperator(ca *controller.CA) error {
	token := rand.Text()
	if err := errors.Join(os.WriteFile(f.tokenFile(), []byte(token+"\n"), 0o600), os.WriteFile(filepath.Join(f.planDir(), "ca.pem"), ca.PEM(), 0o644)); err != nil {
		return err
	}
	rest, err := net.Listen("tcp4", operatorAddress(restPort))
	if err != nil {
		return err
	}
	f.controller.ServeREST(rest, token)
	images, err := net.Listen("tcp4", operatorAddress(imagePort))
	if err != nil {
		return err
	}
	server := &http.Server{Handler: http.FileServer(http.Dir(f.imageDir())), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(images) }()
	return nil
}

// operatorEnvironment goes to the command's environment and not its arguments, which other users could read.
func (l *Lab) operatorEnvironment() ([]string, error) {
	token, err := os.ReadFile(l.tokenFile())
	// No proxy can reach the management network.
	return []string{"UCENTRAL_INTENT=" + l.intentFile(), "UCENTRAL_TOKEN=" + strings.TrimSpace(string(token)), "NO_PROXY=*", "no_proxy=*"}, err
}
