package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ucentral-agent/internal/lab/controller"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/testenv"
)

// site is a switch in factory state without swss, its certificates, and a controller on loopback.
type site struct {
	*box
	ca      *controller.CA
	gateway *controller.Controller
}

func newSite(t *testing.T) *site {
	s := &site{box: bareBox(t, flatten(image.Factory(image.Spec{MAC: "02:00:00:00:00:11"})), "", ""), ca: must(controller.NewCA())(t)}
	s.issue(controller.Identity{Name: serial})
	s.gateway = s.serve(s.ca, "127.0.0.1")
	s.set("server", s.gateway.Address())
	return s
}

func (s *site) issue(id controller.Identity) { check(s.t, s.ca.WriteFiles(s.path("etc/ucentral"), id)) }

func (s *site) path(name string) string { return filepath.Join(s.root, name) }

func (s *site) text(name string) string {
	text, _ := os.ReadFile(s.path(name))
	return string(text)
}

func (s *site) serve(ca *controller.CA, name string) *controller.Controller {
	gateway := must(controller.New(ca, controller.Identity{Hosts: []string{name}}))(s.t)
	gateway.Start(must(net.Listen("tcp", "127.0.0.1:0"))(s.t))
	s.t.Cleanup(func() {
		gateway.Stop()
		if len(gateway.Faults()) > 0 {
			s.t.Errorf("protocol faults: %v", gateway.Faults())
		}
	})
	return gateway
}

// cli runs a command on the switch, and returns all that it printed.
func (s *site) cli(args ...string) (int, string) {
	status, out, said := command("", append([]string{"--root", s.root}, args...)...)
	return status, out + said
}

func (s *site) set(name, value string) {
	s.t.Helper()
	if status, said := s.cli("config", "set", name, value); status != 0 {
		s.t.Fatal(said)
	}
}

// online starts the agent, and waits for its next connection.
func (s *site) online() *site {
	connects := s.gateway.Device(serial).Connects
	s.kill()
	s.start()
	must(s.gateway.WaitNotification(s.t.Context(), serial, "connect", connects))(s.t)
	return s
}

// standIn installs a program that only notes its arguments in /ran, and then runs script.
func (s *site) standIn(program, script string) {
	s.file("usr/bin/"+program, fmt.Sprintf("#!/bin/sh\necho %s \"$@\" >>%s\n%s\n", program, s.path("ran"), script))
}

type params = map[string]any

// answers sends a command, and checks the error and a part of the result.
func (s *site) answers(method string, p params, code int, text string) {
	s.t.Helper()
	reply := must(s.gateway.Command(s.t.Context(), serial, method, p))(s.t)
	if reply.Status.Error != code || !strings.Contains(string(reply.Result), text) {
		s.t.Errorf("%s got %.600s, not error %d with %q", method, reply.Result, code, text)
	}
}

// recorded returns the params of a command as TIP's gateway sent it.
func recorded(t *testing.T, name string) params {
	var frame struct{ Params params }
	check(t, json.Unmarshal(testenv.ReadFile(t, testenv.Reference(t, "data/ucentral/frames", name+".json")), &frame))
	return frame.Params
}

// shows waits until what read returns holds a text.
func (s *site) shows(wanted string, read func() string) {
	s.t.Helper()
	testenv.Eventually(s.t, func() error {
		if found := read(); !strings.Contains(found, wanted) {
			return fmt.Errorf("%q is not in %s", wanted, found)
		}
		return nil
	})
}

func (s *site) prints(wanted string, args ...string) {
	s.t.Helper()
	s.shows(wanted, func() string { _, out := s.cli(args...); return out })
}

func (s *site) hasRun(wanted string) {
	s.t.Helper()
	s.shows(wanted, func() string { return s.text("ran") })
}

func (s *site) notified(method, wanted string) {
	s.t.Helper()
	s.shows(wanted, func() string { return string(must(json.Marshal(s.gateway.Notifications(serial, method)))(s.t)) })
}
