package hosts

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"ucentral-agent/internal/fabric/intent"
	"ucentral-agent/internal/testenv"
)

// site is an operator's folder, with an intent, its sheets and the output.
type site struct {
	*testing.T
	dir string
}

const inventory = `hostname,mac,role,rail,gateway,pod
spine-1,020000000001,spine,,,
leaf-1,020000000011,leaf,1,10.10.1.1/25,
leaf-2,020000000012,leaf,2,10.10.2.1/25,
`

const topology = `device,port,peer,peer-port,speed,length
leaf-1,Ethernet0,spine-1,Ethernet0,400G,40m
leaf-2,Ethernet0,spine-1,Ethernet4,400G,40m
leaf-1,Ethernet64,gpu-1,nic1,100G,5m
leaf-2,Ethernet64,gpu-1,nic2,100G,5m
leaf-1,Ethernet68,gpu-2,nic1,100G,5m
leaf-2,Ethernet68,gpu-2,nic2,100G,5m
`

// mclag shares a LAG to each server between the two leaves, in a tagged VLAN.
const mclag = `
roles:
  leaf:
    interfaces:
      - null
      - name: both
        vlan: {id: 101}
        ipv4: {addressing: static, subnet: [{prefix: 10.10.1.1/25}]}
        ethernet: [{select-ports: [PortChannel1, PortChannel2, Ethernet8], vlan-tag: tagged}]
    fabric:
      ports: [null, {select-ports: [uplinks], speed: 400000, mtu: 9100}, {select-ports: [servers, Ethernet8], speed: 100000}]
      roce: [null, {select-ports: [uplinks, servers, Ethernet8]}]
      lags:
        - {id: 1, select-ports: [Ethernet64], mclag: true, fast-rate: true}
        - {id: 2, select-ports: [Ethernet68], mclag: true}
switches:
  leaf-1: {fabric: {mclag: {source: 10.10.1.1, peer: 10.10.1.2, peer-link: Ethernet8}}}
  leaf-2:
    fabric: {mclag: {source: 10.10.1.2, peer: 10.10.1.1, peer-link: Ethernet8}}
    interfaces: [{name: both, ipv4: {subnet: [{prefix: 10.10.1.2/25}]}}]
`

// newSite has two rails and two servers.
func newSite(t *testing.T, pieces string) site {
	s := site{t, t.TempDir()}
	s.put("inventory.csv", inventory)
	s.put("topology.csv", topology)
	s.put("fabric.yaml", "version: 1\ninventory: inventory.csv\ntopology: topology.csv\naccept: [oversubscription, rail-pattern]\n"+pieces+"\n")
	return s
}

func (s site) path(name string) string { return filepath.Join(s.dir, name) }
func (s site) read(name string) string { return string(testenv.ReadFile(s, s.path(name))) }
func (s site) put(name, text string)   { testenv.WriteFile(s, s.path(name), text, 0o644) }
func (s site) add(name, text string)   { s.put(name, s.read(name)+text+"\n") }

func (s site) replace(name string, pairs ...string) {
	s.put(name, strings.NewReplacer(pairs...).Replace(s.read(name)))
}

func (s site) exists(name string) bool {
	_, err := os.Lstat(s.path(name))
	return err == nil
}

// try writes into out, and returns the notes. The fabric itself must be sound.
func (s site) try(force bool) (notes string, err error) {
	s.Helper()
	in, err := intent.Read(s.path("fabric.yaml"))
	if err != nil {
		return "", err
	}
	f, err := in.Open()
	if err != nil || len(f.Problems) > 0 {
		s.Fatal(err, f.Problems)
	}
	p, err := New(f)
	if err != nil {
		return "", err
	}
	if p == nil {
		return "", fmt.Errorf("%v", f.Problems)
	}
	_, err = p.Write(s.path("out"), force)
	return strings.Join(p.Notes, "\n"), err
}

func (s site) write() (notes string) {
	s.Helper()
	notes, err := s.try(false)
	if err != nil {
		s.Fatal(err)
	}
	return notes
}

func (s site) refused(texts ...string) {
	s.Helper()
	_, err := s.try(false)
	if err == nil {
		s.Fatalf("it was not refused for %q", texts)
	}
	s.holds(err.Error(), texts...)
}

func (s site) holds(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Errorf("found no %q in\n%.3000s", part, text)
		}
	}
}

// has looks for some texts in a file of the output.
func (s site) has(name string, parts ...string) {
	s.Helper()
	s.holds(s.read("out/"+name), parts...)
}

// accepts runs a program that must neither fail nor warn.
func (s site) accepts(program string, args ...string) {
	s.Helper()
	output, err := exec.Command(testenv.Program(s, program), args...).CombinedOutput()
	if err != nil || len(output) > 0 {
		s.Fatalf("%s: %v\n%s", program, err, output)
	}
}

// namespaces returns the program that makes them.
func namespaces(t *testing.T) string {
	unshare := testenv.Program(t, "unshare")
	if exec.Command(unshare, "--map-root-user", "--net", "true").Run() != nil {
		testenv.Missing(t, "the right to make a network namespace")
	}
	return unshare
}
