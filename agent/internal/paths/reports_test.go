package paths

import (
	"encoding/hex"
	"fmt"
	"log/slog"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"ucentral-agent/agent/internal/records"
	"ucentral-agent/bgp"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/store"
	"ucentral-agent/internal/weights"
	"ucentral-agent/telemetry"
	"ucentral-agent/telemetry/inband"
)

// queueReport is a postcard in which node 3 says that its port 6 has a deep queue.
func queueReport(sequence int) []byte {
	const ports, hopLatency, queue, utilisation = "00050006", "00000200", "03ffffff", "00000000"
	const packet = "456800000001000040110000" + "0a0a01010a0a0202" + "c00112b700000000" + "0a00ffff0000012300000001"
	datagram, _ := hex.DecodeString(fmt.Sprintf("%08x00000003", 2<<28|sequence) + "14ff0420" + "7100000000000000" + ports + hopLatency + queue + utilisation + packet)
	return datagram
}

func TestUnusableReportsRaiseAFinding(t *testing.T) {
	for name, c := range map[string]struct {
		ticksApart, step int
		finding          string
		fresh            bool
	}{
		"five a second": {ticksApart: 1, step: 1, finding: "<nil>", fresh: true},
		"one a second":  {ticksApart: 5, step: 1, finding: "into Ethernet0, but too seldom"},
		"frozen":        {ticksApart: 1, step: 0, finding: "into Ethernet0 repeat one sequence number"},
	} {
		synctest.Test(t, func(t *testing.T) {
			aggregator, err := inband.NewAggregator(inband.Settings{Sources: []string{"10.1.0.0/24"}})
			if err != nil {
				t.Fatal(err)
			}
			var finding error
			m := New(Options{
				INT: aggregator, Snapshot: func() *telemetry.Snapshot { return &telemetry.Snapshot{Inventory: &telemetry.Inventory{}} },
				OnReports: func(cause error) { finding = cause },
			})
			m.follow(Intent{Commit: &store.State{}, Paths: bgp.Paths{Mode: bgp.Adaptive, Tuning: weights.DefaultTuning()}})
			m.links = []weights.Link{{Port: "Ethernet0", Up: true}}
			m.ends = map[weights.Lane]inband.Port{{Port: "Ethernet0", Inbound: true}: {Node: 3, Egress: 6}}
			for tick := range 50 {
				if tick%c.ticksApart == 0 {
					aggregator.Add(netip.MustParseAddr("10.1.0.1"), queueReport(7+tick*c.step))
				}
				time.Sleep(adaptiveTick)
				m.adapt(t.Context())
			}
			if fresh := m.read().readings[1].HasQueue; fresh != c.fresh || !strings.Contains(fmt.Sprint(finding), c.finding) {
				t.Errorf("%s: fresh is %t, and the finding %v", name, fresh, finding)
			}
		})
	}
}

func TestAFailingVtyshIsTriedLessAndLessOften(t *testing.T) {
	host := sonic.Host(t.TempDir()) // it has no vtysh
	synctest.Test(t, func(t *testing.T) {
		looks := 0
		m := New(Options{
			FRR: frr.Client{Host: host}, Log: slog.Default(),
			Records:    func() *records.Snapshot { return &records.Snapshot{State: &store.State{}} },
			OnSessions: func(frr.Summary) { looks++ }, OnVerdict: func(error) {}, OnReports: func(error) {},
		})
		for end := time.Now().Add(10 * time.Minute); time.Now().Before(end); time.Sleep(adaptiveTick) {
			m.lookSoon() // as when bgpd tells of changes all the time
			if !time.Now().Before(m.schedule.due) {
				_ = m.look(t.Context())
			}
		}
		if looks < 10 || looks > 20 {
			t.Errorf("%d looks in ten minutes", looks)
		}
		m.follow(Intent{Commit: &store.State{}})
		if time.Now().Before(m.schedule.due) {
			t.Error("a push has to wait for the next retry")
		}
	})
}
