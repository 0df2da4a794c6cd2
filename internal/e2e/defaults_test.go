package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/lab/controller"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/testenv"
)

// factoryBox is a running agent on the lab's factory configuration, saved, with a scripted FRR and no swss.
func factoryBox(t *testing.T, prepare func(db configdb.DB)) *box {
	t.Parallel()
	db := factoryRows()
	if prepare != nil {
		prepare(db)
	}
	b := bareBox(t, db, "", "")
	b.file(sonic.SavedConfigPath, string(db.JSON()))
	b.file("etc/ucentral/agent.yaml", "")
	b.file("usr/bin/systemctl", "#!/bin/sh\n")
	b.file("usr/bin/vtysh", "#!/bin/sh\ncat $0.out")
	b.file("usr/bin/vtysh.out", "{}")
	return b.start()
}

// refuses checks that a document is refused with a text, and writes nothing.
func (b *box) refuses(document, text string) {
	b.t.Helper()
	before := b.rows()
	outcome := must(call[api.Outcome](b, "apply", api.Order{Document: document}))(b.t)
	if outcome.Result != api.Refused || !strings.Contains(outcome.Text, text) {
		b.t.Errorf("wanted a refusal with %q, got %s", text, outcome.Text)
	}
	check(b.t, difference(b.rows(), before))
}

const railOnPort3 = `"interfaces": [{"vlan": {"id": 10}, "ethernet": [{"select-ports": ["3"]}], "ipv4": {"subnet": [{"prefix": "10.10.1.1/24"}]}}]`

func railWith(members string) string { return "{" + railOnPort3 + "," + fabricWith(members)[1:] }

func TestALeftOutPartTearsNothingDown(t *testing.T) {
	b, document := factoryBox(t, nil), railWith(underlay)
	b.apply(document)
	b.refuses(strings.Replace(document, "interfaces", "interface", 1), `did you mean "interfaces"`)
	b.refuses(strings.Replace(document, `"prefix"`, `"vrf": 0, "prefix"`, 1), "would remove or give back")
	if outcome := b.apply(`{"radios": [{}],` + document[1:]); !strings.Contains(outcome.Text, "left out: radios") {
		t.Error(outcome.Text)
	}
}

func TestNoSessionIsTakenOverUnasked(t *testing.T) {
	const theirs = "BGP_NEIGHBOR|default|10.0.0.5" // on port 3
	b := factoryBox(t, func(db configdb.DB) {
		maps.DeleteFunc(db, func(key string, _ configdb.Fields) bool { return configdb.Table(key) == "BGP_NEIGHBOR" })
		maps.Copy(db[configdb.Metadata], configdb.Fields{"frr_mgmt_framework_config": "true", "docker_routing_config_mode": "unified"})
		db[configdb.BGPGlobals], db[theirs] = configdb.Fields{"local_asn": "65101", "router_id": "10.1.0.11"}, configdb.Fields{"asn": "65200"}
	})
	b.file("usr/bin/vtysh.out", `{"ipv4Unicast": {"as": 65101, "peers": {"10.0.0.5": {"state": "Established"}}}}`)
	const refusal = "would drop the established sessions with 10.0.0.5"
	b.refuses(railWith(underlay), refusal)
	b.refuses(fabricWith(strings.Replace(underlay, "65101", "65102", 1)), refusal)
	b.refuses(fabricWith(strings.Replace(underlay, "10.1.0.11", "10.1.0.12", 1)), refusal)
	b.refuses(fabricWith(`"ports": [{"select-ports": ["3"], "speed": 40000}]`), refusal)
	b.apply(fabricWith(underlay))
	b.apply(railWith(`"bgp": {"take-over": true}`))
	if b.rows().Has(theirs) {
		t.Error("take-over did not take it")
	}
}

func TestNoRouteCoversTheController(t *testing.T) {
	// Without certificates the agent opens no connection to this address.
	t.Parallel()
	b := bareBox(t, factoryRows(), testenv.Models(t, false), "")
	b.file("etc/ucentral/agent.yaml", "server: 10.10.1.50\n")
	b.start()
	b.refuses("{"+railOnPort3+"}", "interfaces[0].ipv4.subnet[0].prefix: 10.10.1.1/24 covers the controller at 10.10.1.50")
	const blackhole = `{"globals": {"ipv4-blackhole": [{"prefix": "10.10.0.0/16"}]}}`
	b.refuses(blackhole, "10.10.0.0/16 covers the controller")
	b.set("MGMT_INTERFACE|eth0|10.10.1.9/24", "gwaddr", "10.10.1.1") // that subnet is more specific
	b.apply(blackhole)
	b.set("MGMT_VRF_CONFIG|vrf_global", "mgmtVrfEnabled", "true")
	b.apply("{" + railOnPort3 + "}")
}

func TestNewRoutesNeedANewConnection(t *testing.T) {
	t.Parallel()
	s := startLabGateway(t).manage(bareBox(t, factoryRows(), "", ""), serial, "probation: 1s\n")
	s.start()
	s.awaitConnection()
	s.link.refuseNew(true)
	outcome := must(call[api.Outcome](s.box, "apply", api.Order{Document: "{" + railOnPort3 + "}"}))(t)
	if outcome.Result != api.RolledBack || !strings.Contains(outcome.Text, "no connection to it can be made") || s.rows().Has("VLAN|Vlan10") {
		t.Errorf("%+v", outcome)
	}
	s.apply(`{"unit": {"hostname": "no-routes"}}`)
	s.link.refuseNew(false)
	s.change("apply", api.Order{Document: "{" + railOnPort3 + "}", Retry: true})
}

func TestOnlyOurRowsAreSaved(t *testing.T) {
	b := factoryBox(t, nil)
	staged := factoryRows()
	staged["SYSLOG_SERVER|192.0.2.9"] = configdb.Fields{}
	b.file(sonic.SavedConfigPath, string(staged.JSON()))
	b.set("ACL_TABLE|TRIAL", "type", "L3")
	b.set("PORT|Ethernet8", "description", "trial", "mtu", "1500")
	// Port 3 has left its /31 on trial. In the file that address would contradict the VLAN.
	check(t, b.config.Del(t.Context(), "INTERFACE|Ethernet8", "INTERFACE|Ethernet8|10.0.0.4/31", "BGP_NEIGHBOR|10.0.0.5").Err())
	running := b.rows()
	document := railWith(underlay + `, "ports": [{"select-ports": ["3"], "mtu": 9000}]`)
	b.apply(document)

	dir := t.TempDir()
	testenv.WriteFile(t, dir+"/staged.json", string(staged.JSON()), 0o644)
	command(document, "--root", b.root, "render", "-", "--config-db", dir+"/staged.json", "--out", dir+"/wanted.json")
	check(t, difference(b.saved(), must(configdb.ParseJSON(testenv.ReadFile(t, dir+"/wanted.json")))(t)))
	b.change("release", api.Order{})
	check(t, errors.Join(difference(b.saved(), staged), difference(b.rows(), running)))

	original := filepath.Join(b.root, sonic.OriginalConfigPath)
	check(t, difference(must(configdb.ParseJSON(testenv.ReadFile(t, original)))(t), running))
	if mode := must(os.Stat(original))(t).Mode().Perm(); mode != 0o600 {
		t.Errorf("the original configuration has the mode %o", mode)
	}
}

func TestWhatTheOperatorSavedStays(t *testing.T) {
	b := factoryBox(t, nil)
	b.apply(railWith(underlay))
	b.set("PORT|Ethernet8", "admin_status", "down")
	b.awaitAlarm("shut-by-hand")
	b.set("ACL_TABLE|KEPT", "type", "L3")
	b.file(sonic.SavedConfigPath, string(b.rows().JSON()))
	b.apply(strings.Replace(railWith(underlay), "10.10.1.1", "10.10.2.1", 1))
	check(t, difference(b.saved(), b.rows()))
}

func TestASaveUnderAConfirmTimerLeavesNoRowBehind(t *testing.T) {
	b := factoryBox(t, nil)
	b.apply(portSettings(`"select-ports": ["1"], "mtu": 9000`))
	confirmed := b.saved()
	b.change("apply", api.Order{Document: "{" + railOnPort3 + "," + portSettings(`"select-ports": ["1"], "mtu": 9000`)[1:], Duration: time.Hour})
	time.Sleep(20 * time.Millisecond) // files' times go by the kernel's tick
	b.file(sonic.SavedConfigPath, string(b.rows().JSON()))
	b.change("rollback", api.Order{Back: 1})
	check(t, difference(b.saved(), confirmed))
}

func TestRowsThatRestOnUnsavedOnesAreRefused(t *testing.T) {
	b := factoryBox(t, nil)
	bare := factoryRows()
	maps.DeleteFunc(bare, func(key string, _ configdb.Fields) bool { return strings.HasPrefix(key, "BUFFER_") })
	b.file(sonic.SavedConfigPath, string(bare.JSON()))
	b.refuses(fabricWith(`"roce": [{"select-ports": ["1"]}]`), "run `config save` first")
}

func TestDoctorSharesTheLosslessCheck(t *testing.T) {
	b := factoryBox(t, nil)
	b.apply(railWith(underlay + `, "roce": [{"select-ports": ["1-3"]}]`))
	for _, wanted := range []string{`lossless +ok +RoCE is lossless from end to end on 3 ports`, `lossless +failed +Ethernet12: on RoCE's way and in no entry`} {
		if _, out, _ := command("", "--root", b.root, "doctor"); !regexp.MustCompile(wanted).MatchString(out) {
			t.Errorf("%q is not in\n%s", wanted, out)
		}
		b.set("VLAN_MEMBER|Vlan10|Ethernet12", "tagging_mode", "untagged")
	}
}

func TestNoOutputHasAPassword(t *testing.T) {
	t.Parallel()
	const secret, neighbour = "hunter2", "BGP_NEIGHBOR|10.0.0.5"
	s := newSite(t)
	s.box.set(neighbour, "auth_password", secret)
	s.box.set("TACPLUS|global", "passkey", secret)
	s.file("running.json", string(s.rows().JSON()))
	s.file("rail.json", "{"+railOnPort3+"}")
	var said strings.Builder
	run := func(args ...string) {
		for _, format := range []string{"--json=false", "--json"} {
			_, out := s.cli(append(args, format)...)
			said.WriteString(out)
			if format == "--json" && !strings.Contains(out, "(redacted)") {
				t.Errorf("%v %s does not show that there is a secret:\n%.2000s", args, format, out)
			}
		}
	}
	s.online()
	run("render", s.path("rail.json"), "--config-db", s.path("running.json"))
	run("plan", s.path("rail.json"))
	s.apply("{" + railOnPort3 + "}")
	run("history", "0")
	run("explain", neighbour)
	s.change("release", api.Order{})
	if s.rows()[neighbour]["auth_password"] != secret {
		t.Error("the password was not given back")
	}
	_, bundle, _ := command("", "--root", s.root, "debug", "bundle", "--output", "-")
	fmt.Fprint(&said, unpack(t, []byte(bundle)), string(testenv.ReadFile(t, s.log)), string(must(json.Marshal(s.gateway.Notifications(serial, "log")))(t)))
	if _, after, leaked := strings.Cut(said.String(), secret); leaked {
		t.Errorf("the secret is shown before %.200q", after)
	}
}

func TestAnotherSwitchsCertificateConfiguresNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.standIn("reboot", "")
	s.box.set(configdb.Metadata, "mac", "02:00:00:00:00:99")
	push := func() controller.Status {
		return must(s.online().gateway.Push(t.Context(), serial, []byte(`{"unit": {"hostname": "other"}}`)))(t).Status
	}
	if status := push(); status.Error != 2 || !strings.Contains(status.Text, "config set serial") || s.rows()[configdb.Metadata]["hostname"] == "other" {
		t.Errorf("%+v", status)
	}
	s.answers("reboot", params{}, 2, "another switch")
	s.set("serial", serial)
	if status := push(); status.Error != 0 {
		t.Errorf("%+v", status)
	}
}

func TestTraceIsForDataPorts(t *testing.T) {
	t.Parallel()
	s := newSite(t).online()
	for _, name := range []string{"lo", "mgmt"} {
		s.answers("trace", params{"interface": name, "uri": "https://127.0.0.1:1/"}, 2, "add trace to allow-commands")
	}
}

func TestThePrivateKeyIsClosed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	key := s.path("etc/ucentral/key.pem")
	check(t, os.Chmod(key, 0o644))
	s.start()
	s.shows("-rw-------", func() string { return must(os.Stat(key))(t).Mode().String() })
}

func TestAnImageMustMatchItsDigest(t *testing.T) {
	t.Parallel()
	const content = "an image"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, content) }))
	defer server.Close()
	s := newSite(t)
	s.set("allow-commands", "upgrade")
	s.standIn("reboot", "")
	s.standIn("sonic-installer", `cat "$3" >>`+s.path("ran"))
	s.online()
	s.answers("upgrade", params{"uri": server.URL}, 2, "plain http")
	s.answers("upgrade", recorded(t, "upgrade"), 2, "the signature cannot be checked")
	s.answers("upgrade", params{"uri": server.URL, "signature": strings.Repeat("0", 64)}, 0, "installing")
	s.notified("log", "nothing was installed: the image's SHA-256 digest is")
	if _, err := os.Stat(s.path("var/lib/ucentral/image.bin")); s.text("ran") != "" || err == nil {
		t.Errorf("ran %q, or the image is left", s.text("ran"))
	}
	s.answers("upgrade", params{"uri": server.URL, "signature": fmt.Sprintf("%x", sha256.Sum256([]byte(content)))}, 0, "installing")
	s.hasRun(content + "reboot")
}

func TestGenerateKeepsEditsAndInventsNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	topology := regexp.MustCompile(`(?m),\d+m$`).ReplaceAllString(string(testenv.ReadFile(t, testenv.Repo("examples/topology.csv"))), ",")
	testenv.WriteFile(t, dir+"/topology.csv", topology, 0o644)
	generate := func(flags ...string) (status int, leaf, said string) {
		line := []string{"generate", "--inventory", testenv.Repo("examples/inventory.csv"), "--topology", dir + "/topology.csv", "--out", dir}
		status, said = fabricCommand(append(line, flags...)...)
		return status, string(testenv.ReadFile(t, dir+"/leaf-1.json")), said
	}
	if status, leaf, said := generate(); status != 0 || strings.Contains(leaf, "cable-length") || !strings.Contains(said, "--leaf-type ToRRouter") {
		t.Fatalf("%d: %s\n%s", status, said, leaf)
	}
	status, leaf, said := generate("--leaf-type", "ToRRouter")
	if status != 0 || !strings.Contains(leaf, `"device-type": "ToRRouter"`) || strings.Contains(said, "hash seed") {
		t.Fatalf("%d: %s\n%s", status, said, leaf)
	}
	testenv.WriteFile(t, dir+"/leaf-1.json", strings.ReplaceAll(leaf, "\n", "\r\n"), 0o644)
	if status, _, said := generate(); status != 0 {
		t.Fatalf("other line ends are no edit: %s", said)
	}
	edited := strings.Replace(leaf, `"asn"`, `"wcmp": "static", "asn"`, 1)
	testenv.WriteFile(t, dir+"/leaf-1.json", edited, 0o644)
	if status, leaf, said := generate(); status != 1 || leaf != edited || !strings.Contains(said, "leaf-1.json may have been edited") {
		t.Errorf("%d: %s", status, said)
	}
	if status, leaf, said := generate("--force"); status != 0 || leaf == edited {
		t.Errorf("%d: %s", status, said)
	}
}
