package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/sonicdb"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/store"
	"ucentral-agent/internal/testenv"
)

const oneSession = `{"ipv4Unicast": {"peers": {"Ethernet0": {"state": "Established"}}}}`

// scriptedBox is a switch without swss, whose programs answer from files that the test writes.
// systemctl logs each restart, and fails it if systemctl.fail exists.
func scriptedBox(t *testing.T, settings string) *box {
	t.Parallel()
	db, platform := reference(t, traditionalSwitch)
	b := bareBox(t, db, "", platform)
	b.file("etc/ucentral/agent.yaml", settings)
	b.file("usr/bin/systemctl", "#!/bin/sh\ncase $1 in restart) echo >> $0.log; [ ! -e $0.fail ];; show) cat $0.started;; esac")
	b.file("usr/bin/vtysh", "#!/bin/sh\ncat $0.out")
	b.file("usr/bin/vtysh.out", "{}")
	b.file(sonic.SavedConfigPath, string(db.JSON()))
	return b
}

func (b *box) saved() configdb.DB { return must(sonic.Host(b.root).SavedConfig())(b.t) }

func (b *box) calls(log string) int {
	text, _ := os.ReadFile(filepath.Join(b.root, log))
	return strings.Count(string(text), "\n")
}

func (b *box) set(key string, fields ...string) {
	check(b.t, b.config.HSet(b.t.Context(), key, fields).Err())
}

func (b *box) setIn(db int, key string, fields ...string) {
	client := sonicdb.Dial(b.root, db)
	defer client.Close()
	check(b.t, client.HSet(b.t.Context(), key, fields).Err())
}

func (b *box) awaitField(key, field, want string) {
	b.t.Helper()
	testenv.Eventually(b.t, func() error {
		if got := b.config.HGet(b.t.Context(), key, field).Val(); got != want {
			return fmt.Errorf("%s %s is %q, want %q; alarms: %v", key, field, got, want, b.status().Alarms)
		}
		return nil
	})
}

func (b *box) hasAlarm(code string) bool {
	return slices.ContainsFunc(b.status().Alarms, func(a api.Alarm) bool { return a.Code == code })
}

// awaitAlarm returns once the look that raised the alarm is over, since plan waits for the writer.
func (b *box) awaitAlarm(code string) {
	b.t.Helper()
	testenv.Eventually(b.t, func() error {
		if !b.hasAlarm(code) {
			return fmt.Errorf("no %s alarm", code)
		}
		return nil
	})
	must(call[api.PlanView](b, "plan", api.Order{Document: "{}"}))(b.t)
}

// reboot starts the switch from a saved database.
func (b *box) reboot(saved configdb.DB) {
	b.kill()
	b.load(saved)
	check(b.t, os.RemoveAll(filepath.Join(b.root, "run")))
	b.file("usr/bin/systemctl.started", time.Now().UTC().Add(-time.Second).Format("Mon 2006-01-02 15:04:05 MST"))
	b.start()
}

func (b *box) hold() { must(call[api.Done](b, "hold", api.Order{Duration: time.Hour}))(b.t) }

func portSettings(entry string) string {
	return `{"third-party": {"fabric": {"version": 1, "ports": [{` + entry + `}]}}}`
}

func TestPortShutDuringAPushStaysShutThroughItsUndoing(t *testing.T) {
	t.Parallel()
	_, b := standInBox(t, image.Spec{Ports: 4}, 2)
	b.start().apply(smallLeaf)
	go call[api.Outcome](b, "apply", api.Order{Document: strings.Replace(smallLeaf, `"bfd": true`, `"keepalive": 9`, 1)}) //nolint:errcheck // it is killed
	b.awaitField("BGP_PEER_GROUP|default|SPINES", "keepalive", "9")
	b.kill()
	b.set("PORT|Ethernet0", "admin_status", "down")
	b.start().awaitField("BGP_PEER_GROUP|default|SPINES", "keepalive", "3")
	b.awaitAlarm("shut-by-hand")
}

func TestFieldsHandedBackAreNotRepairedWhileUnconfirmed(t *testing.T) {
	b := scriptedBox(t, "")
	b.start().apply(portSettings(`"select-ports": ["1-2"], "mtu": 9000`))
	b.change("apply", api.Order{Document: portSettings(`"select-ports": ["1"], "mtu": 9000`), Duration: time.Hour})
	b.set("PORT|Ethernet8", "mtu", "1500")
	b.set("PORT|Ethernet0", "mtu", "1500")
	b.awaitField("PORT|Ethernet0", "mtu", "9000")
	b.awaitField("PORT|Ethernet8", "mtu", "1500")
}

func TestBreakoutPortNeverGetsTheOldSpeed(t *testing.T) {
	b := scriptedBox(t, "")
	b.start().apply(portSettings(`"select-ports": ["1"], "speed": 400000, "mtu": 9000`))
	b.setIn(sonicdb.State, "PORT_TABLE|Ethernet0", "supported_speeds", "50000,100000")
	b.set("PORT|Ethernet0", "lanes", "33,34", "speed", "100000", "mtu", "9100")
	b.awaitField("PORT|Ethernet0", "mtu", "9000")
	b.awaitField("PORT|Ethernet0", "speed", "100000")
	b.change("release", api.Order{})
	b.awaitField("PORT|Ethernet0", "speed", "100000")
}

func TestAKeptEditOfTheModeRestartsNothing(t *testing.T) {
	b := scriptedBox(t, "drift: report")
	b.start().apply(smallLeaf)
	b.set(configdb.Metadata, "docker_routing_config_mode", "separated")
	b.awaitAlarm("config-drift")
	if b.calls("usr/bin/systemctl.log") != 1 {
		t.Error("bgp was restarted again")
	}
}

func TestOwnSessionsNeedNoTakeOver(t *testing.T) {
	b := scriptedBox(t, "")
	b.start().apply(smallLeaf)
	b.file("usr/bin/vtysh.out", oneSession)
	migrated := b.rows()
	migrated[configdb.Metadata]["docker_routing_config_mode"] = "separated"
	b.reboot(migrated)
	b.awaitField(configdb.Metadata, "docker_routing_config_mode", "unified")
}

func TestBootFromAnOlderRevision(t *testing.T) {
	b := scriptedBox(t, "config-save: false")
	b.set("PORT|Ethernet24", "admin_status", "down")
	b.start().apply(smallLeaf)
	b.set("PORT|Ethernet8", "admin_status", "down")
	b.awaitAlarm("shut-by-hand")
	saved := b.rows()
	b.file("etc/sonic/config_db.json", string(saved.JSON()))
	b.apply(strings.NewReplacer(`"id": 101`, `"id": 102`, `["3"]`, `["3-4"]`).Replace(smallLeaf))
	wanted := b.rows()
	b.reboot(saved)
	testenv.Eventually(t, func() error { return difference(b.rows(), wanted) })
	if wanted["PORT|Ethernet8"]["admin_status"] != "down" || wanted["PORT|Ethernet24"]["admin_status"] != "up" {
		t.Error("only the port shut by hand should be down")
	}
}

func TestHoldKeepsAChangeOfRole(t *testing.T) {
	b := scriptedBox(t, "")
	b.start().apply(smallLeaf)
	b.hold()
	check(t, b.config.Del(t.Context(), "VLAN_MEMBER|Vlan101|Ethernet16").Err())
	b.set("INTERFACE|Ethernet16", "NULL", "NULL")
	b.apply(strings.Replace(smallLeaf, `"small"`, `"renamed"`, 1))
	if rows := b.rows(); !rows.Has("INTERFACE|Ethernet16") || rows.Has("VLAN_MEMBER|Vlan101|Ethernet16") {
		t.Error("the held role is gone")
	}
	must(call[api.Done](b, "hold", api.Order{}))(t)
	b.awaitField("VLAN_MEMBER|Vlan101|Ethernet16", "tagging_mode", "untagged")
	b.awaitField("INTERFACE|Ethernet16", "NULL", "")
}

func TestSWSSEndingFailsThePush(t *testing.T) {
	b := scriptedBox(t, "")
	b.setIn(sonicdb.Appl, "PORT_TABLE:PortInitDone", "lanes", "0")
	b.setIn(sonicdb.ASIC, "ASIC_STATE:SAI_OBJECT_TYPE_SWITCH:oid:0x1", "NULL", "NULL")
	b.start()
	answer := make(chan api.Outcome)
	go func() {
		outcome, _ := call[api.Outcome](b, "apply", api.Order{Document: portSettings(`"select-ports": ["1"], "mtu": 4000`)})
		answer <- outcome
	}()
	b.awaitField("PORT|Ethernet0", "mtu", "4000")
	asic := sonicdb.Dial(b.root, sonicdb.ASIC)
	defer asic.Close()
	check(t, asic.FlushDB(t.Context()).Err())
	if outcome := <-answer; outcome.Result != api.RolledBack || !strings.Contains(outcome.Text, "swss stopped") || b.saved()["PORT|Ethernet0"]["mtu"] == "4000" {
		t.Errorf("%+v", outcome)
	}
}

func TestFailedStartsOfBGPCount(t *testing.T) {
	b := scriptedBox(t, "")
	factory := b.rows()
	b.start().apply(smallLeaf)
	b.file("usr/bin/systemctl.fail", "")
	b.reboot(factory)
	b.awaitAlarm("bgp-restart-owed")
	for range 3 {
		b.set(configdb.Metadata, "hostname", "edited")
		b.awaitField(configdb.Metadata, "hostname", "small")
	}
	if restarts := b.calls("usr/bin/systemctl.log"); restarts != 2 {
		t.Errorf("%d restarts; want the push's, and one after the boot", restarts)
	}
}

func TestNeighbourShutOnAnOldRelease(t *testing.T) {
	b := scriptedBox(t, "")
	b.file("etc/sonic/sonic_version.yml", "release: '202411'")
	b.start().apply(smallLeaf)
	b.set("BGP_NEIGHBOR|default|Ethernet0", "admin_status", "down")
	b.awaitAlarm("shut-by-hand")
	b.change("release", api.Order{})
}

func TestTimedRollbackKeepsHeldEditsAndSaves(t *testing.T) {
	b := scriptedBox(t, "")
	b.start().apply(portSettings(`"select-ports": ["1"], "mtu": 9000`))
	b.hold()
	b.set("PORT|Ethernet0", "mtu", "1500")
	b.change("apply", api.Order{Document: portSettings(`"select-ports": ["1"], "mtu": 9000, "description": "new"`), Duration: time.Second})
	b.awaitField("PORT|Ethernet0", "description", "")
	testenv.Eventually(t, func() error {
		if saved := must(store.Of(sonic.Host(b.root)).Saved())(t); saved.Revision != 3 {
			return fmt.Errorf("revision %d is saved", saved.Revision)
		}
		return nil
	})
	b.awaitField("PORT|Ethernet0", "mtu", "1500")
}
