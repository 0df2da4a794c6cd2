package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/gopacket/pcapgo"

	"ucentral-agent/internal/lab/controller"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/testenv"
)

// rarely is a state interval that no test lives to see.
const rarely = 3600

// gatewayScenarios hold on the lab's controller and on the real gateway alike.
func gatewayScenarios() map[string]func(*testing.T, *restGateway) {
	return map[string]func(*testing.T, *restGateway){
		"StateBeforeTheReply":          stateBeforeTheReply,
		"LinkCutDuringAPush":           linkCutDuringAPush,
		"AgentStoppedDuringAPush":      agentStoppedDuringAPush,
		"AgentKilledDuringAPush":       agentKilledDuringAPush,
		"GatewayKilledDuringAPush":     gatewayKilledDuringAPush,
		"KilledInProbationAndBackSoon": killedInProbationAndBackSoon,
		"KilledInProbationAndBackLate": killedInProbationAndBackLate,
		"FilesCanBeDownloaded":         filesCanBeDownloaded,
		"FabricPush":                   fabricPushFitsTheGateway,
		"FabricRollback":               fabricRollbackIsStored,
		"AThousandSwitches":            aThousandSwitchesAreRolledOut,
		"ConnectedBeforeRedis":         connectedBeforeRedis,
	}
}

func TestLabController(t *testing.T) {
	t.Parallel()
	for name, scenario := range gatewayScenarios() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(t, startLabGateway(t))
		})
	}
}

// runningOld returns a switch that runs the document "old" as its first revision.
func runningOld(g *restGateway, stateInterval int) *managedSwitch {
	s := g.newSwitch(serial)
	check(g.t, s.push(named("old", stateInterval)).succeeded())
	s.agreeOn("old", 1)
	// A gateway numbers by the second, and two documents with one uuid would draw no resync.
	for uuid := s.status().UUID; uint64(time.Now().Unix()) <= uuid; {
		time.Sleep(50 * time.Millisecond)
	}
	return s
}

// stillAgreeOn looks again once the real gateway has given up on the reply, and has committed what it then had.
func (s *managedSwitch) stillAgreeOn(hostname string, revision int, answer <-chan commandRecord) {
	s.t.Helper()
	s.agreeOn(hostname, revision)
	if s.gateway.lab != nil {
		return
	}
	<-answer
	for range 2 {
		check(s.t, s.send("request", params{"message": "state"}).succeeded())
	}
	s.agreeOn(hostname, revision)
}

func stateBeforeTheReply(t *testing.T, g *restGateway) {
	s := runningOld(g, 1)
	answer, release := s.pushUntilSave(named("new", 1))
	s.awaitStates(2)
	release()
	check(t, (<-answer).succeeded())
	s.awaitStates(2)
	s.agreeOn("new", 2)
}

func linkCutDuringAPush(_ *testing.T, g *restGateway) {
	s := runningOld(g, rarely)
	answer, release := s.pushUntilSave(named("new", rarely))
	s.link.setDown(true)
	release()
	s.link.setDown(false)
	s.stillAgreeOn("new", 2, answer)
}

func agentStoppedDuringAPush(t *testing.T, g *restGateway) {
	s := runningOld(g, rarely)
	answer, release := s.pushUntilSave(named("new", rarely))
	check(t, s.process.Process.Signal(syscall.SIGTERM))
	testenv.Eventually(t, func() error {
		_, said := (&site{box: s.box}).cli("history")
		if !strings.Contains(said, "not running") {
			return errors.New("the agent has not begun to stop")
		}
		return nil
	})
	release()
	check(t, s.process.Wait())
	s.start()
	s.agreeOn("new", 2)
	check(t, (<-answer).succeeded())
}

// A fix made on the switch meanwhile stays, since the gateway has nothing newer to say.
func agentKilledDuringAPush(t *testing.T, g *restGateway) {
	s := runningOld(g, rarely)
	_, release := s.pushUntilSave(named("new", rarely))
	s.kill()
	release()
	s.link.setDown(true)
	s.start().apply(named("fixed", rarely))
	s.link.setDown(false)
	testenv.Eventually(t, func() error {
		record, err := s.record()
		if err == nil && (record.UUID != s.status().UUID || record.Configuration.Unit.Hostname != "new") {
			return fmt.Errorf("the gateway has %+v", record)
		}
		return err
	})
	if s.hostname() != "fixed" || s.status().Revision != 3 {
		t.Errorf("the switch runs %q as revision %d", s.hostname(), s.status().Revision)
	}
}

func gatewayKilledDuringAPush(_ *testing.T, g *restGateway) {
	s := runningOld(g, rarely)
	answer, release := s.pushUntilSave(named("new", rarely))
	g.kill()
	release()
	g.restart()
	s.stillAgreeOn("new", 2, answer)
}

// killInProbation pushes a document that breaks the sessions, and kills the agent while they are down.
func killInProbation(t *testing.T, g *restGateway, labPatience time.Duration) (*managedSwitch, <-chan commandRecord) {
	_, b := standInBox(t, image.Spec{Ports: 4}, 2)
	s := g.manage(b, serial, "")
	s.start()
	s.awaitConnection()
	good := `{"uuid": 1,` + strings.Replace(smallLeaf[1:], `"ars": {}`, `"telemetry": {"state-interval": 1}`, 1)
	check(t, s.push(good).succeeded())
	s.agreeOn("small", 1)
	s.awaitStates(3) // the next push gets another uuid
	if g.lab != nil {
		g.lab.SetTiming(controller.Timing{Reply: labPatience})
	}
	answer := s.startPush(strings.NewReplacer("65101", "65000", "small", "bad").Replace(good))
	s.awaitASN("65000")
	s.kill()
	return s, answer
}

func (s *managedSwitch) awaitASN(asn string) {
	s.t.Helper()
	testenv.Eventually(s.t, func() error {
		if found := s.rows()["BGP_GLOBALS|default"]["local_asn"]; found != asn {
			return fmt.Errorf("the ASN is %q, not %s", found, asn)
		}
		return nil
	})
}

func killedInProbationAndBackSoon(t *testing.T, g *restGateway) {
	s, answer := killInProbation(t, g, 0)
	s.start()
	s.stillAgreeOn("small", 1, answer)
	s.awaitASN("65101")
	(&site{box: s.box}).prints("push-rolled-back", "status")
}

func killedInProbationAndBackLate(t *testing.T, g *restGateway) {
	s, answer := killInProbation(t, g, time.Second)
	<-answer
	s.start()
	testenv.Eventually(t, func() error {
		last := s.status().LastPush
		if last == nil {
			return errors.New("the gateway has not sent the document again")
		}
		if !strings.Contains(last.Text, "the agent stopped before") {
			t.Fatalf("the document was tried again: %s", last.Text)
		}
		return nil
	})
	s.awaitASN("65101")
}

func filesCanBeDownloaded(t *testing.T, g *restGateway) {
	if os.Getuid() != 0 {
		testenv.Missing(t, "root, to capture packets")
	}
	s := g.manage(bareBox(t, factoryRows(), "", ""), serial, "allow-commands: [script, trace]\n")
	s.file("bin/sh", "#!/bin/sh\nexec /bin/sh \"$@\"\n")
	s.start()
	s.awaitConnection()
	download := func(name string, body params) (file []byte) {
		record := s.send(name, body)
		check(t, record.succeeded())
		testenv.Eventually(t, func() (err error) {
			file, err = g.call(http.MethodGet, "/file/"+record.UUID+"?serialNumber="+serial, nil)
			return err
		})
		return file
	}
	// The agent's own link is on this interface, and a state every second gives it packets.
	check(t, s.push(named("traced", 1)).succeeded())
	trace := download("trace", params{"interface": "lo", "numberOfPackets": 2})
	_, _, err := must(pcapgo.NewReader(bytes.NewReader(trace)))(t).ReadPacketData()
	check(t, err)

	if g.lab == nil {
		return // the real gateway takes a script only from a user who has logged in
	}
	script := shell("echo later")
	script["deferred"] = true
	output := string(download("script", script))
	if output != "later\n" {
		t.Errorf("the script's output is %q", output)
	}
}

func fabricPushFitsTheGateway(t *testing.T, g *restGateway) {
	s := g.newSwitch(serial)
	jumbo := `{"interfaces": [{"vlan": {"id": 101}, "mtu": 9100, "ethernet": [{"select-ports": ["3"]}]}]}`
	refusal := s.push(`{"uuid": 1,` + jumbo[1:]).err
	if refusal == nil || !strings.Contains(refusal.Error(), "1008") {
		t.Errorf("the gateway's answer to a jumbo MTU: %v", refusal)
	}
	status, said := s.fabricPush(jumbo)
	if status != 1 || !strings.Contains(said, "Nothing was sent") || !strings.Contains(said, "use third-party.fabric.ports[].mtu") {
		t.Errorf("exit status %d: %s", status, said)
	}

	answer, release := s.pushUntilSave(named("first", rarely))
	// The pause only makes it likely that the rollout finds the switch busy.
	released := make(chan struct{})
	time.AfterFunc(time.Second, func() { defer close(released); release() })
	status, said = s.fabricPush(`{"unit": {"hostname": "second"}, "third-party": {"fabric": {"version": 1}}}`)
	<-released
	if status != 0 {
		t.Fatalf("a document with no uuid, for a busy switch: %s", said)
	}
	check(t, (<-answer).succeeded())
	s.agreeOn("second", 2)
}

// A rollback must also change what the gateway stores, or its next resync would bring the later document back.
func fabricRollbackIsStored(t *testing.T, g *restGateway) {
	s := runningOld(g, rarely)
	for number, name := range []string{"first", "second"} {
		if status, said := s.fabricPush(named(name, rarely)); status != 0 {
			t.Fatal(said)
		}
		s.agreeOn(name, number+2)
	}
	if status, said := s.fabric("rollback"); status != 0 || !strings.Contains(said, "1 rolled-back") {
		t.Fatal(said)
	}
	s.agreeOn("first", 4)
}

func connectedBeforeRedis(t *testing.T, g *restGateway) {
	server := testenv.StartRedis(t)
	s := g.manage(newBox(t, server.Root, server.Client(4)), serial, "")
	s.file(sonic.SavedConfigPath, string(factoryRows().JSON()))
	server.Kill()
	s.start()
	s.awaitConnection()
	server.Start()
	s.load(factoryRows())
	testenv.Eventually(t, func() error {
		text, err := g.call(http.MethodGet, "/device/"+serial+"/capabilities", nil)
		if err == nil && (!bytes.Contains(text, []byte("port-list")) || bytes.Contains(text, []byte("problem"))) {
			return fmt.Errorf("the capabilities are %s", text)
		}
		return err
	})
	if model := must(s.record())(t).Manufacturer; model != image.HwSKU {
		t.Errorf("the gateway has the model %q", model)
	}
}

func TestPlanAndApplyWarnOfTheGatewaysLimits(t *testing.T) {
	s := newSite(t).online()
	s.file("jumbo.json", `{"interfaces": [{"vlan": {"id": 101}, "mtu": 9100, "ethernet": [{"select-ports": ["3"]}]}]}`)
	for _, verb := range []string{"plan", "apply"} {
		status, said := s.cli(verb, s.path("jumbo.json"))
		if status != 0 || !strings.Contains(said, "the gateway refuses 9100") || !strings.Contains(said, "no document without one") {
			t.Errorf("%s: exit status %d: %s", verb, status, said)
		}
	}
}
