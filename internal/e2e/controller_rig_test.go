package e2e

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/lab/controller"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/testenv"
)

var otherAgent = flag.String("agent", "", "a ucentral-agent `binary` to put through the controller's and swss's scenarios, in place of this tree's")

const restToken = "s3cret"

// restGateway is the lab's controller or the real gateway, as switches and operators reach it.
type restGateway struct {
	t                          *testing.T
	ca                         *controller.CA
	deviceAddress, restAddress string
	kill, restart              func()
	// lab is nil for the real gateway.
	lab *controller.Controller
}

func startLabGateway(t *testing.T) *restGateway {
	ca := must(controller.NewCA())(t)
	lab := must(controller.New(ca, controller.Identity{Hosts: []string{"127.0.0.1"}}))(t)
	lab.SetTiming(controller.Timing{Database: 100 * time.Millisecond})
	lab.Start(must(net.Listen("tcp", "127.0.0.1:0"))(t))
	rest := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(lab.ServeREST(rest, restToken))
	t.Cleanup(func() {
		lab.Stop()
		if len(lab.Faults()) > 0 {
			t.Errorf("protocol faults: %v", lab.Faults())
		}
	})
	return &restGateway{
		t: t, ca: ca, lab: lab, deviceAddress: lab.Address(), restAddress: rest.Addr().String(),
		kill: lab.Stop, restart: func() { check(t, lab.Resume()) },
	}
}

// call returns the body of an answer with HTTP status 200.
func (g *restGateway) call(method, path string, body any) ([]byte, error) {
	var content io.Reader
	if body != nil {
		text, _ := json.Marshal(body)
		content = bytes.NewReader(text)
	}
	request, err := http.NewRequestWithContext(g.t.Context(), method, "https://"+g.restAddress+"/api/v1"+path, content)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+restToken)
	request.Header.Set("Content-Type", "application/json")
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: g.ca.Pool()}, DisableKeepAlives: true}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s: HTTP %d %.600s", method, path, response.StatusCode, text)
	}
	return text, err
}

func (g *restGateway) get(path string, into any) error {
	text, err := g.call(http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// managedSwitch is a switch whose link to a gateway can be cut, and whose saving can be held.
type managedSwitch struct {
	*box
	gateway *restGateway
	serial  string
	link    *relay
}

func factoryRows() configdb.DB { return flatten(image.Factory(image.Spec{MAC: "02:00:00:00:00:11"})) }

// newSwitch starts a switch without swss.
func (g *restGateway) newSwitch(serial string) *managedSwitch {
	s := g.manage(bareBox(g.t, factoryRows(), "", ""), serial, "")
	s.file(sonic.SavedConfigPath, string(factoryRows().JSON()))
	s.start()
	s.awaitConnection()
	return s
}

// manage gives a switch its certificates and settings.
func (g *restGateway) manage(b *box, serial, settings string) *managedSwitch {
	s := &managedSwitch{box: b, gateway: g, serial: serial, link: startRelay(g.t, g.deviceAddress)}
	b.binary = *otherAgent
	b.file("etc/ucentral/agent.yaml", "server: "+s.link.address+"\nserial: '"+serial+"'\n"+settings)
	check(g.t, g.ca.WriteFiles(filepath.Join(b.root, "etc/ucentral"), controller.Identity{Name: serial}))
	return s
}

func (s *managedSwitch) awaitConnection() {
	s.t.Helper()
	testenv.Eventually(s.t, func() error {
		var status struct{ Connected bool }
		err := s.gateway.get("/device/"+s.serial+"/status", &status)
		if err == nil && !status.Connected {
			return errors.New("the switch is not connected")
		}
		return err
	})
}

// commandRecord is the gateway's answer to a command.
type commandRecord struct {
	UUID, Status, ErrorText string
	ErrorCode               int
	err                     error
}

func (r commandRecord) succeeded() error {
	// The pipe of pushUntilSave cannot be synced, so that save fails in the end.
	heldSave := r.ErrorCode == 1 && strings.Contains(r.ErrorText, "config_db.json.new: invalid argument")
	if r.err == nil && (r.Status != "completed" || (r.ErrorCode != 0 && !heldSave)) {
		return fmt.Errorf("the command is %q, with error %d: %s", r.Status, r.ErrorCode, r.ErrorText)
	}
	return r.err
}

// send posts a command, and again for as long as the switch is busy.
func (s *managedSwitch) send(name string, body params) (record commandRecord) {
	body["serialNumber"], body["when"] = s.serial, 0
	for {
		text, err := s.gateway.call(http.MethodPost, "/device/"+s.serial+"/"+name, body)
		if err == nil {
			record.err = json.Unmarshal(text, &record)
			return record
		}
		if !bytes.Contains(text, []byte(`"1145:`)) {
			return commandRecord{err: err}
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func (s *managedSwitch) push(document string) commandRecord {
	return s.send("configure", params{"UUID": 1, "configuration": document})
}

func (s *managedSwitch) startPush(document string) <-chan commandRecord {
	answer := make(chan commandRecord, 1)
	go func() { answer <- s.push(document) }()
	return answer
}

// pushUntilSave starts a push, and holds it between its commit and its reply. The file that it saves to is a pipe.
func (s *managedSwitch) pushUntilSave(document string) (answer <-chan commandRecord, release func()) {
	testenv.Eventually(s.t, func() error { // the agent's second try would take the next pipe
		if s.hasAlarm("save-failed") {
			return errors.New("the save that the last pipe failed has not been made up for")
		}
		return nil
	})
	pipe, before := filepath.Join(s.root, sonic.SavedConfigPath+".new"), s.status().Revision
	check(s.t, syscall.Mkfifo(pipe, 0o600))
	answer = s.startPush(document)
	testenv.Eventually(s.t, func() error {
		if s.status().Revision == before {
			return errors.New("the push has not been committed")
		}
		return nil
	})
	return answer, func() {
		reader := must(os.OpenFile(pipe, os.O_RDONLY|syscall.O_NONBLOCK, 0))(s.t)
		defer reader.Close()
		_ = os.Remove(pipe) // the agent may have done so
		_, _ = io.Copy(io.Discard, reader)
	}
}

// named is a document that differs from its like in the host name.
func named(hostname string, stateInterval int) string {
	return fmt.Sprintf(`{"uuid": 1, "unit": {"hostname": %q}, "third-party": {"fabric": {"version": 1, "telemetry": {"state-interval": %d}}}}`, hostname, stateInterval)
}

// gatewayRecord is what the gateway stores for a switch.
type gatewayRecord struct {
	UUID                               uint64
	Manufacturer, PendingConfiguration string
	Configuration                      struct{ Unit struct{ Hostname string } }
}

func (s *managedSwitch) record() (record gatewayRecord, err error) {
	err = s.gateway.get("/device/"+s.serial, &record)
	return record, err
}

func (s *managedSwitch) hostname() string { return s.rows()[configdb.Metadata]["hostname"] }

// agreeOn waits until the gateway and the switch hold one document under one uuid, and counts the switch's changes.
func (s *managedSwitch) agreeOn(hostname string, revision int) {
	s.t.Helper()
	testenv.Eventually(s.t, func() error {
		record, err := s.record()
		status, running := s.status(), s.hostname()
		stored := record.Configuration.Unit.Hostname
		if err == nil && (record.UUID != status.UUID || record.PendingConfiguration != "" || stored != hostname || running != hostname) {
			err = fmt.Errorf("the switch runs %q as uuid %d, and the gateway has %+v; both should have %q", running, status.UUID, record, hostname)
		}
		return err
	})
	if found := s.status().Revision; found != revision {
		s.t.Errorf("the switch is at revision %d, not %d", found, revision)
	}
}

// awaitStates waits until the gateway has stored more states.
func (s *managedSwitch) awaitStates(more int) {
	s.t.Helper()
	count := func() int {
		var states struct{ Data []struct{} }
		check(s.t, s.gateway.get("/device/"+s.serial+"/statistics?newest=true&limit=100", &states))
		return len(states.Data)
	}
	wanted := count() + more
	testenv.Eventually(s.t, func() error {
		if count() < wanted {
			return errors.New("the states have not come")
		}
		return nil
	})
}

// fabricPush runs the operator's command for this switch alone.
func (s *managedSwitch) fabricPush(document string) (status int, said string) {
	dir := s.t.TempDir()
	testenv.WriteFile(s.t, filepath.Join(dir, "leaf.json"), document, 0o600)
	return s.fabric("push", dir)
}

// fabric runs a rollout of ucentral-fabric on a fabric of this switch alone.
func (s *managedSwitch) fabric(args ...string) (status int, said string) {
	dir := s.t.TempDir()
	for name, content := range map[string]string{
		"inventory.csv": "hostname,mac,role,rail\nleaf," + s.serial + ",leaf,0\n", "token": restToken, "ca.pem": string(s.gateway.ca.PEM()),
	} {
		testenv.WriteFile(s.t, filepath.Join(dir, name), content, 0o600)
	}
	flags := fmt.Sprintf("--settle 0s --inventory %[1]s/inventory.csv --token-file %[1]s/token --ca %[1]s/ca.pem --gateway %s", dir, s.gateway.restAddress)
	return fabricCommand(append(args, strings.Fields(flags)...)...)
}

// relay is a TCP link that can be cut.
type relay struct {
	address string

	mu   sync.Mutex
	down bool
	open map[net.Conn]bool
}

func startRelay(t *testing.T, target string) *relay {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	r := &relay{address: listener.Addr().String(), open: map[net.Conn]bool{}}
	t.Cleanup(func() {
		_ = listener.Close()
		r.setDown(true)
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go r.carry(near, target)
		}
	}()
	return r
}

func (r *relay) carry(near net.Conn, target string) {
	defer near.Close()
	r.mu.Lock()
	down := r.down
	r.open[near] = true
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.open, near)
	}()
	if down {
		return
	}
	far, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go func() {
		defer far.Close()
		_, _ = io.Copy(far, near)
	}()
	_, _ = io.Copy(near, far)
}

// refuseNew leaves the open connections as they are.
func (r *relay) refuseNew(refuse bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.down = refuse
}

func (r *relay) setDown(down bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.down = down
	for conn := range r.open {
		if down {
			_ = conn.Close()
		}
	}
}
