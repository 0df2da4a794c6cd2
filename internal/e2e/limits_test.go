package e2e

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/lab/controller"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/testenv"
)

var pushes = flag.Int("pushes", 2000, "pushes in the test of hostile input")

func TestHostileInputUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	const capMiB = 256
	db, platform := reference(t, "arista-7050cx3-32x100g-traditional")
	b := bareBox(t, db, testenv.Models(t, false), platform)
	gateway := b.connect()
	capMemory(t, b.process.Process.Pid, capMiB)

	configure := func(params []byte) []byte {
		return []byte(`{"jsonrpc":"2.0","id":7,"method":"configure","params":` + string(params) + `}`)
	}
	wrap := func(config string) []byte {
		return []byte(`{"serial":"` + serial + `","uuid":2,"config":` + config + `}`)
	}
	padded := func(size int) []byte { return wrap(`{"x":"` + strings.Repeat("a", size) + `"}`) }
	var manyKeys strings.Builder
	for i := range 240_000 {
		fmt.Fprintf(&manyKeys, `"k%d":0,`, i)
	}
	for name, frame := range map[string]func() []byte{
		"compression bomb": func() []byte { return configure(controller.Compress(padded(300 << 20))) },
		"100 MB frame":     func() []byte { return configure(padded(100e6)) },
		"deep nesting":     func() []byte { return configure(wrap(strings.Repeat("[", 1e6) + strings.Repeat("]", 1e6))) },
		"many values":      func() []byte { return configure(wrap(`{"x":[` + strings.Repeat("0,", 2e6) + `0]}`)) },
		"many wrong keys": func() []byte {
			return configure(wrap(`{"third-party":{"fabric":{` + manyKeys.String() + `"version":1}}}`))
		},
		"many selectors": func() []byte {
			return configure(wrap(`{"ethernet":[` + strings.Repeat(`{"select-ports":["*"]},`, 80_000) + `{}]}`))
		},
	} {
		reply := must(must(gateway.SendRaw(serial, 7, frame()))(t).Wait(t.Context()))(t)
		if reply.Status.Error != 2 {
			t.Errorf("%s: %+v", name, reply.Status)
		}
	}

	leaf := example(t, "leaf-1")
	for i := range *pushes {
		document, wanted := leaf, 1
		switch {
		case i%500 == 0:
			leaf = strings.Replace(example(t, "leaf-1"), `"leaf-1"`, fmt.Sprintf(`"leaf-%d"`, i), 1)
			document = leaf
		case i%4 != 0:
			document, wanted = `{"third-party": {"fabric": {"version": 2}}}`, 2
		}
		if status := must(gateway.Push(t.Context(), serial, []byte(document)))(t).Status; status.Error != wanted {
			t.Fatalf("push %d: %+v", i, status)
		}
	}
	if peak := b.memory("VmHWM"); peak > capMiB || gateway.Device(serial).Connects != 1 || b.status().Revision != (*pushes+499)/500 {
		t.Errorf("peak memory %.0f MiB, %d connections, revision %d", peak, gateway.Device(serial).Connects, b.status().Revision)
	}
	t.Logf("peak memory %.0f MiB", b.memory("VmHWM"))
}

// capMemory makes allocations past the cap fail, which ends a Go program.
func capMemory(t *testing.T, pid, mebibytes int) {
	check(t, exec.Command(testenv.Program(t, "prlimit"), fmt.Sprint("--pid=", pid), fmt.Sprint("--data=", mebibytes<<20)).Run())
}

func needRoot(t *testing.T) {
	if os.Getuid() != 0 {
		testenv.Missing(t, "root")
	}
}

func TestFullDiskRefusesBeforeAnyWrite(t *testing.T) {
	needRoot(t)
	_, b := standInBox(t, image.Spec{Ports: 4}, 2)
	state := filepath.Join(b.root, "var/lib/ucentral")
	check(t, os.MkdirAll(state, 0o700))
	check(t, syscall.Mount("tmpfs", state, "tmpfs", 0, "size=2m"))
	t.Cleanup(func() { _ = syscall.Unmount(state, syscall.MNT_DETACH) })
	b.start().apply(smallLeaf)
	before := b.rows()

	filler := filepath.Join(state, "filler")
	_ = os.WriteFile(filler, make([]byte, 4<<20), 0o600)
	outcome := must(call[api.Outcome](b, "apply", api.Order{Document: smallUpdate}))(t)
	if outcome.Result != api.Refused || !strings.Contains(outcome.Text, "no space left") {
		t.Errorf("on a full disk: %+v", outcome)
	}
	check(t, difference(b.rows(), before))
	check(t, os.Remove(filler))
	b.apply(smallUpdate)
}

func TestDamagedStateIsNamedAndNeverActedOn(t *testing.T) {
	_, b := standInBox(t, image.Spec{Ports: 4}, 2)
	b.start().apply(smallLeaf)
	path := filepath.Join(b.root, "var/lib/ucentral/state.json")
	good, before := testenv.ReadFile(t, path), b.rows()
	for name, content := range map[string][]byte{
		"cut short": good[:len(good)/2], "empty": {}, "an empty object": []byte("{}"), "missing": nil,
		"one digit": bytes.Replace(good, []byte("65101"), []byte("65109"), 1), "a later format": bytes.Replace(good, []byte(`"format":1`), []byte(`"format":9`), 1),
	} {
		b.kill()
		_ = os.Remove(path)
		if content != nil {
			check(t, os.WriteFile(path, content, 0o600))
		}
		b.start()
		for _, args := range [][]string{{"status"}, {"release"}, {"apply", "-"}, {"rollback"}} {
			if status, out, errOut := command(smallUpdate, append(args, "--root", b.root)...); status != 1 || !strings.Contains(out+errOut, path) {
				t.Errorf("%s, %s: exit status %d: %s%s", name, args[0], status, out, errOut)
			}
		}
		check(t, difference(b.rows(), before))
	}
	b.kill()
	check(t, os.WriteFile(path, good, 0o600))
	if outcome := b.start().apply(smallLeaf); outcome.Result != api.Unchanged {
		t.Errorf("with the file restored: %+v", outcome)
	}
}

func TestAdminsReadAndOnlyRootChanges(t *testing.T) {
	needRoot(t)
	const admin, stranger = 1000, 1001
	_, b := standInBox(t, image.Spec{Ports: 4}, 2)
	b.file("etc/group", "root:x:0:\nadmin:x:1000:\n")
	check(t, os.Chmod(b.root, 0o755))
	b.start()
	for _, c := range []struct {
		gid    uint32
		args   string
		status int
		says   string
	}{
		{admin, "status", 0, "standalone"}, {admin, "plan -", 0, "stage 1"}, {admin, "history", 0, "Nothing"},
		{admin, "apply -", 1, "only root"}, {admin, "release", 1, "only root"}, {admin, "hold", 1, "only root"},
		{admin, "rollback", 1, "only root"}, {admin, "confirm", 1, "only root"}, {admin, "retry", 1, "only root"},
		{admin, "silence link-down --for 1h", 1, "only root"}, {admin, "silence link-down --end", 1, "only root"}, {admin, "find 1", 0, "Ethernet0"},
		{stranger, "status", 1, "admin group"},
	} {
		cmd := exec.Command(filepath.Join(binDir, "ucentral-agent"), append(strings.Fields(c.args), "--root", b.root)...)
		cmd.Stdin, cmd.SysProcAttr = strings.NewReader(smallLeaf), &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 2000, Gid: c.gid}}
		if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != c.status || !bytes.Contains(output, []byte(c.says)) {
			t.Errorf("group %d, %s: exit status %d: %s", c.gid, c.args, cmd.ProcessState.ExitCode(), output)
		}
	}
}

func TestHistoryKeepsFiftyRevisions(t *testing.T) {
	db, _ := reference(t, traditionalSwitch)
	b := bareBox(t, db, "", "").start()
	for i := 1; i <= 55; i++ {
		b.change("apply", api.Order{Who: "admin", Document: fmt.Sprintf(`{"uuid": %d, "unit": {"hostname": "h%d"}}`, 1000+i, i)})
	}
	var entries []api.HistoryEntry
	_, out, _ := command("", "--root", b.root, "history", "--json")
	check(t, json.Unmarshal([]byte(out), &entries))
	oldest, onDisk := entries[len(entries)-1], files(t, filepath.Join(b.root, "var/lib/ucentral/history/*"))
	if len(entries) != 50 || len(onDisk) != 50 || oldest.Number != 6 || oldest.UUID != 1006 || oldest.Who != "admin" || oldest.Diff[0].Old["hostname"] != "h5" {
		t.Errorf("%d entries, %d files, the oldest %+v", len(entries), len(onDisk), oldest)
	}
	if _, err := call[api.Outcome](b, "rollback", api.Order{Back: 50}); err == nil {
		t.Error("rolled back beyond the history")
	}
	b.change("rollback", api.Order{Back: 49})
	if b.rows()["DEVICE_METADATA|localhost"]["hostname"] != "h6" {
		t.Error("49 revisions back is h6")
	}
}
