package e2e

import (
	"strings"
	"testing"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/lab/controller"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/testenv"
)

func TestEachOnboardingMistakeHasItsOwnMessage(t *testing.T) {
	now := time.Now()
	mistakes := map[string]func(s *site){
		"is not from a CA in":           func(s *site) { s.set("server", s.serve(must(controller.NewCA())(s.t), "127.0.0.1").Address()) },
		`is for ["other.example"], not`: func(s *site) { s.set("server", s.serve(s.ca, "other.example").Address()) },
		"this switch's certificate expired": func(s *site) {
			s.issue(controller.Identity{Name: serial, NotBefore: now.AddDate(-1, 0, 0), NotAfter: now.Add(-time.Hour)})
		},
		"check the clock":                     func(s *site) { s.issue(controller.Identity{Name: serial, NotBefore: now.Add(time.Hour)}) },
		"but this switch's base MAC is":       func(s *site) { s.issue(controller.Identity{Name: "020000000099"}) },
		"connection refused): check the addr": func(s *site) { s.gateway.Stop() },
		"entering VRF absent":                 func(s *site) { s.set("vrf", "absent") },
	}
	for message, mistake := range mistakes {
		t.Run(message, func(t *testing.T) {
			s := newSite(t)
			mistake(s)
			s.prints(message, "doctor") // with the daemon down
			s.start()
			s.prints(message, "status")
			_, status := s.cli("status")
			exit, doctor := s.cli("doctor")
			for other := range mistakes {
				if strings.Contains(doctor, other) != (other == message) || strings.Contains(status, other) != (other == message) || exit != 1 {
					t.Errorf("looking for %q, with exit status %d:\n%s\n%s", other, exit, status, doctor)
				}
			}
		})
	}
}

func TestDoctorPassesAHealthySwitchAndNamesFixes(t *testing.T) {
	lab, b := standInBox(t, image.Spec{MAC: "02:00:00:00:00:11"}, 0)
	s := &site{box: b}
	s.connect()
	s.prints("connected as", "status")
	if exit, said := s.cli("doctor"); exit != 0 || strings.Contains(said, "skipped") || !strings.Contains(said, "fix: sudo ucentral-agent package register") {
		t.Errorf("exit status %d:\n%s", exit, said)
	}
	s.prints("", "package", "register")
	s.prints("fix: sudo config feature state ucentral enabled", "doctor")
	lab.Run("systemctl", "stop", "bgp")
	s.prints("fix: see systemctl status bgp", "doctor")
	check(t, s.config.Del(t.Context(), "CONFIG_DB_INITIALIZED").Err())
	s.prints("needs Redis", "doctor")
}

func TestBundleHoldsNoSecret(t *testing.T) {
	const secret = "hunter2"
	s := newSite(t)
	for key, field := range map[string]string{"TACPLUS|global": "passkey", "SNMP_COMMUNITY|" + secret: "TYPE", "BGP_NEIGHBOR|10.0.0.1": "auth_password", "VENDOR|x": "y"} {
		check(t, s.config.HSet(t.Context(), key, field, secret).Err())
	}
	s.standIn("vtysh", `case $2 in *running*) echo " neighbor Ethernet0 password `+secret+`";; *) echo {};; esac`)
	s.standIn("systemctl", "")
	s.online()
	document := strings.Replace(example(t, "leaf-1"), `"hostname"`, `"system-password": "`+secret+`", "hostname"`, 1)
	if reply := must(s.gateway.Push(t.Context(), serial, []byte(document)))(t); reply.Status.Error != 1 {
		t.Fatalf("the push got %+v", reply.Status)
	}
	s.prints("debug", "debug", "log-level", "DEBUG")
	s.answers("ping", nil, 0, "alive")
	s.shows("method=ping", func() string { return string(testenv.ReadFile(t, s.log)) })

	s.prints("b.tgz", "debug", "bundle", "-o", s.path("b.tgz"))
	s.prints("file exists", "debug", "bundle", "-o", s.path("b.tgz"))
	files, key := unpack(t, []byte(s.text("b.tgz"))), strings.Split(s.text("etc/ucentral/key.pem"), "\n")[1]
	for name, content := range files {
		if strings.Contains(content, secret) || strings.Contains(content, key) {
			t.Errorf("%s holds a secret", name)
		}
	}
	for name, wanted := range map[string]string{
		"messages.json": "system-password", "history.json": "auth_password", "frr.conf": "neighbor Ethernet0", "config_db.json": "Vlan101", "missing.txt": "journalctl",
	} {
		if !strings.Contains(files[name], wanted) {
			t.Errorf("%s lacks %q", name, wanted)
		}
	}
}

func TestBundleHasTheRecordingTheDocumentAndItsTables(t *testing.T) {
	s := newSite(t)
	s.standIn("vtysh", "echo {}")
	s.standIn("systemctl", "")
	check(t, s.config.HSet(t.Context(), "DEVICE_NEIGHBOR|Ethernet0", "name", "spine-1").Err())
	before := s.rows()
	s.start().apply(example(t, "leaf-1"))
	s.prints("Ethernet0", "show", "ports")
	_, packed, _ := command("", "--root", s.root, "debug", "bundle", "--output", "-")
	files := unpack(t, []byte(packed))
	for name, wanted := range map[string]string{
		"recording.json": "incidents", "recording-Ethernet0.json": "Ethernet4", "show-document.json": "peer-groups", "config_db.json": "DEVICE_NEIGHBOR",
	} {
		if !strings.Contains(files[name], wanted) {
			t.Errorf("%s lacks %q; missing: %s", name, wanted, files["missing.txt"])
		}
	}
	bundled := must(configdb.ParseJSON([]byte(files["config_db.json"])))(t)
	for _, change := range configdb.Diff(before, s.rows()) {
		if _, has := bundled[change.Key]; change.New != nil && !has {
			t.Errorf("the bundle lacks %s, which the agent wrote", change.Key)
		}
	}
}

func TestConfigSetKeepsCommentsAndRefusesMistakes(t *testing.T) {
	const path = "etc/ucentral/agent.yaml"
	s := &site{box: &box{t: t, root: t.TempDir()}}
	s.file(path, "# rack 7\r\n")
	s.set("server", "[2001:db8::1]:15002")
	s.file(path, s.text(path)+"# ticket 12\ndrift: report # for now\n")
	for name, value := range map[string]string{"drift": "repair", "serial": "020000000011", "gnmi.cert": "/a: b #c", "probation": "30s", "allow-commands": "script"} {
		s.set(name, value)
		s.prints(value, "config", "get", name)
	}
	s.set("probation", "")
	s.prints("40s", "config", "get", "probation")
	s.prints(`"[2001:db8::1]:15002"`, "config", "get", "server", "--json")
	before := s.text(path)
	for _, comment := range []string{"# rack 7", "# ticket 12", "repair # for now"} {
		if !strings.Contains(before, comment) {
			t.Errorf("%q is gone from\n%s", comment, before)
		}
	}
	for name, value := range map[string]string{"server": "wss://x/", "sever": "x", "probation": "soon", "allow-commands": "rtty", "gnmi": "on", "vrf": "a\nb: c"} {
		if exit, said := s.cli("config", "set", name, value); exit != 1 || !strings.Contains(said, name) || s.text(path) != before {
			t.Errorf("setting %s to %q gave %d, %s", name, value, exit, said)
		}
	}
}
