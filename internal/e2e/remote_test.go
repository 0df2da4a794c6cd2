package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/gopacket/pcapgo"

	"ucentral-agent/internal/lab/controller"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/store"
	"ucentral-agent/internal/testenv"
)

func shell(script string) params {
	return params{"type": "shell", "timeout": 10, "script": base64.StdEncoding.EncodeToString([]byte(script))}
}

func TestDangerousCommandsAreOffByDefault(t *testing.T) {
	s := newSite(t)
	for _, program := range []string{"sonic-installer", "config-setup", "sh"} {
		s.standIn(program, "")
	}
	s.online()
	s.answers("upgrade", recorded(t, "upgrade"), 2, "upgrade is off")
	s.answers("factory", recorded(t, "factory"), 2, "factory is off")
	s.answers("script", recorded(t, "script-inline"), 2, `"result":"script is off`)
	s.answers("rtty", recorded(t, "rtty"), 2, "no remote shell")
	s.answers("reboot", recorded(t, "reboot"), 2, "the program reboot is missing")
	s.answers("leds", params{"pattern": 7}, 2, "wrong type")
	if _, messages := s.cli("debug", "messages", "--full"); s.text("ran") != "" || strings.Contains(messages, "example-token") || !strings.Contains(messages, `"rtty"`) {
		t.Errorf("ran %q, and showed %s", s.text("ran"), messages)
	}
}

func TestUpgradeRebootAndFactory(t *testing.T) {
	s := newSite(t)
	s.set("allow-commands", "upgrade, Factory")
	s.standIn("reboot", "")
	s.standIn("sonic-installer", "exit 1")
	s.standIn("config-setup", "echo {} >"+s.path(sonic.SavedConfigPath))
	s.online()
	s.answers("upgrade", params{"uri": "--skip-secure-check"}, 2, "http or https")
	unsigned := recorded(t, "upgrade")
	delete(unsigned, "signature")
	s.answers("upgrade", unsigned, 0, "installing")
	s.notified("log", "upgrade failed")
	if strings.Contains(s.text("ran"), "reboot") {
		t.Error("a failed installation led to a reboot")
	}
	s.standIn("sonic-installer", "")
	s.answers("upgrade", unsigned, 0, "installing")
	s.hasRun("sonic-installer install -y https://127.0.0.1/image.bin\nreboot\n")
	s.answers("event", params{"types": []string{"device"}}, 0, "device.reboot")
	s.answers("factory", recorded(t, "factory"), 2, "under way")

	s.online().answers("reboot", recorded(t, "reboot"), 0, "rebooting")
	s.hasRun("reboot\nreboot\n")

	s.online().apply(`{"unit": {"hostname": "before"}}`)
	s.answers("factory", params{"keep_redirector": 0}, 0, "erasing")
	s.hasRun("config-setup factory keep-basic\nreboot\n")
	s.kill()
	if status := s.start().status(); status.Revision != 0 || status.Controller != nil || !strings.Contains(s.text(sonic.SavedConfigPath), `"state": "enabled"`) {
		t.Errorf("after the reset: %+v, and saved %s", status, s.text(sonic.SavedConfigPath))
	}
}

// fileServer takes uploads as the gateway does, under a CA of its own.
func (s *site) fileServer() (uri string, files chan []byte) {
	ca, files := must(controller.NewCA())(s.t), make(chan []byte, 4)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		file, header, err := r.FormFile("data")
		if err != nil || header.Header.Get("Content-Type") != "application/octet-stream" || strings.HasSuffix(r.URL.Path, "used") {
			fmt.Fprint(w, `{"error": 13}`)
			return
		}
		content, _ := io.ReadAll(file)
		files <- content
		fmt.Fprint(w, `{"error": 0}`)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{must(ca.Issue(controller.Identity{Hosts: []string{"127.0.0.1"}}))(s.t)}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	s.t.Cleanup(server.Close)
	s.file("etc/ucentral/upload.pem", string(ca.PEM()))
	return server.URL + "/v1/upload/1", files
}

func TestScriptsAndUploads(t *testing.T) {
	t.Parallel() // each upload waits for the gateway to store its command
	s := newSite(t)
	uri, files := s.fileServer()
	s.file("bin/sh", "#!/bin/sh\nexec /bin/sh \"$@\"\n")
	s.set("allow-commands", "script, trace")
	s.online()
	s.answers("script", recorded(t, "script-inline"), 0, `"result":"hi\n"`)
	s.answers("script", shell("echo oops >&2; exit 7"), 7, `"result":"oops\n"`)
	s.answers("script", shell("head -c 100000 /dev/zero"), 0, "67232 bytes of output are left out")
	slow, deferred := shell("echo begun; sleep 60"), shell("echo later")
	slow["timeout"], deferred["uri"] = 1, uri
	s.answers("script", slow, 255, "begun")
	s.answers("script", deferred, 2, "upload-ca")

	s.set("upload-ca", "/etc/ucentral/upload.pem")
	s.online().answers("script", deferred, 0, `"result":"done"`)
	if found := string(<-files); found != "later\n" {
		t.Errorf("uploaded %q", found)
	}
	deferred["uri"] = uri + "-used"
	s.answers("script", deferred, 2, "refused the upload with error 13")
	s.answers("script", params{"type": "diagnostic", "uri": uri}, 0, "done")
	if bundle := unpack(t, <-files); !strings.Contains(bundle["doctor.json"], "connected to") {
		t.Errorf("the bundle's doctor.json is %s", bundle["doctor.json"])
	}

	s.answers("trace", params{"interface": "Ethernet9", "uri": uri}, 2, "no interface")
	if os.Getuid() != 0 {
		testenv.Missing(t, "root, to capture packets")
	}
	trace := must(s.gateway.Send(serial, "trace", params{"interface": "lo", "duration": 30, "packets": 3, "uri": uri}))(t)
	s.shows("1 file", func() string {
		s.answers("ping", nil, 0, "alive") // something to capture
		return fmt.Sprint(len(files), " file")
	})
	_, _, err := must(pcapgo.NewReader(bytes.NewReader(<-files)))(t).ReadPacketData()
	if reply := must(trace.Wait(t.Context()))(t); err != nil || reply.Status.Text != "captured 3 packets; the file follows" {
		t.Errorf("the trace got %+v, and its first packet %v", reply.Status, err)
	}
}

func unpack(t *testing.T, archive []byte) map[string]string {
	files, entries := map[string]string{}, tar.NewReader(must(gzip.NewReader(bytes.NewReader(archive)))(t))
	for entry, err := entries.Next(); err == nil; entry, err = entries.Next() {
		files[filepath.Base(entry.Name)] = string(must(io.ReadAll(entries))(t))
	}
	return files
}

func TestLocatorLED(t *testing.T) {
	s := newSite(t)
	s.file("usr/bin/python3", fmt.Sprintf("#!/bin/sh\nPYTHONPATH=%s exec %s -B \"$@\"\n", s.path("lib"), testenv.Program(t, "python3")))
	s.online().answers("leds", recorded(t, "leds"), 1, "no locator")
	s.file("lib/sonic_platform/platform.py", fmt.Sprintf(`
class Platform:
    def get_chassis(self): return self
    def set_uid_led(self, colour): return open(%q, "a").write(colour + " ")
`, s.path("ran")))
	s.answers("leds", params{"pattern": "blink", "duration": 1000}, 0, "for 1 s")
	s.hasRun("blue off ")
}

func TestCertificateUpdateAndTransfer(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	offer := func(ca *controller.CA, id controller.Identity) params {
		dir, archive := t.TempDir(), bytes.Buffer{}
		check(t, ca.WriteFiles(dir+"/package", id))
		writer := tar.NewWriter(&archive)
		check(t, writer.AddFS(os.DirFS(dir)))
		check(t, writer.Close())
		return params{"certificates": archive.Bytes()}
	}
	s.issue(controller.Identity{Name: serial, NotAfter: time.Now().Add(240 * time.Hour)})
	s.online().prints("in 10 days: renew it", "status")
	s.notified("alarm", "certificate-expiring")
	before, stranger := s.text("etc/ucentral/cert.pem"), must(controller.NewCA())(t)
	s.answers("certupdate", params{"certificates": "bm8="}, 2, "not a tar archive")
	s.answers("certupdate", offer(stranger, controller.Identity{Name: serial}), 2, "nothing was replaced")
	s.answers("certupdate", offer(s.ca, controller.Identity{Name: "020000000099"}), 2, "is for 020000000099")
	if left := must(filepath.Glob(s.path("etc/ucentral/*.pem*")))(t); len(left) != 3 || s.text("etc/ucentral/cert.pem") != before {
		t.Errorf("refused certificates left %v, or were installed", left)
	}
	connected := must(s.gateway.WaitNotification(t.Context(), serial, "connect", 0))(t)
	s.answers("certupdate", offer(s.ca, controller.Identity{Name: serial}), 0, "replaced")
	must(s.gateway.WaitNotification(t.Context(), serial, "connect", connected.Number))(t)
	s.notified("alarm", `"cleared"`)

	transfer := func(to *controller.Controller) params {
		var port int
		must(fmt.Sscanf(to.Address(), "127.0.0.1:%d", &port))(t)
		return params{"server": "127.0.0.1", "port": port}
	}
	next := s.serve(s.ca, "127.0.0.1")
	s.answers("transfer", transfer(s.serve(stranger, "127.0.0.1")), 2, "stays with this controller")
	s.answers("transfer", transfer(next), 0, "moving")
	must(next.WaitDevice(t.Context(), serial))(t)
	s.prints(next.Address(), "config", "get", "server")
}

func TestRebootAndCrashAreReportedOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.file("host/reboot-cause/previous-reboot-cause.json", `{"gen_time": "2026_01_02_03_04_05", "cause": "Kernel Panic", "user": "N/A", "time": "N/A", "comment": "N/A"}`)
	s.online().notified("rebootLog", "Kernel Panic")
	check(t, s.process.Process.Signal(syscall.SIGABRT))
	_ = s.process.Wait()
	s.online().notified("crashlog", "SIGABRT")
	if count := len(s.gateway.Notifications(serial, "rebootLog")); count != 1 || !strings.Contains(s.text(store.LastCrashPath), "goroutine") {
		t.Errorf("%d reboot logs, and the kept crash is %.100q", count, s.text(store.LastCrashPath))
	}
}
