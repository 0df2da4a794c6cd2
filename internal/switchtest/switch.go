// Package switchtest fills a real Redis with the counters of a simulated switch, in virtual time.
package switchtest

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"ucentral-agent/internal/testenv"
	"ucentral-agent/telemetry"
)

// SONiC's database numbers.
const (
	Appl     = 0
	Counters = 2
	Config   = 4
	State    = 6
)

// LineRate is the speed of every port, 400 Gb/s, in bytes a second.
const LineRate = 50e9

// Switch has the ports Ethernet0, Ethernet4 and so on, each with queues and priority groups 0, 3 and 4.
// An object is named "Ethernet0" or "Ethernet0:3".
type Switch struct {
	*testenv.Redis
	Now       time.Time
	Ports     []string
	NoStamps  bool                                 // like a syncd without bulk polling
	Intervals [telemetry.FirstDetail]time.Duration // what syncd really keeps to
	NextPoll  [telemetry.FirstDetail]time.Time

	t       testing.TB
	clients map[int]*redis.Client
	oids    map[string]string
	cells   map[cellKey]*cell
	issued  int
}

type cellKey struct {
	object string
	stat   telemetry.Stat
}

type cell struct{ value, rate float64 }

// New starts a healthy switch whose priorities 3 and 4 are lossless, and whose ports run at 60%.
func New(t testing.TB, ports int) *Switch {
	t.Helper()
	s := &Switch{
		Redis: testenv.StartRedis(t), Now: time.Unix(1_800_000_000, 0),
		t: t, clients: map[int]*redis.Client{}, oids: map[string]string{}, cells: map[cellKey]*cell{},
	}
	for group := range telemetry.FirstDetail {
		s.Intervals[group], s.NextPoll[group] = group.Info().Interval, s.Now
	}
	s.Write(Config, "WRED_PROFILE|ROCE", "ecn", "ecn_all", "green_min_threshold", 409600, "green_max_threshold", 1638400)
	s.Write(State, "FAN_INFO|fan1", "presence", "True", "status", "True", "speed", 45, "speed_target", 45)
	s.Write(State, "PSU_INFO|PSU 1", "presence", "true", "status", "true", "power", 847)
	s.Write(State, "PSU_INFO|PSU 2", "presence", "false", "status", "false")
	s.Write(State, "TEMPERATURE_INFO|ASIC", "temperature", 60, "high_threshold", 85, "critical_high_threshold", 95)
	s.Write(State, "ALL_SERVICE_STATUS|swss", "service_status", "OK", "fail_reason", "-")
	for n := range ports {
		s.addPort(n)
	}
	s.IssueOIDs()
	return s
}

func (s *Switch) addPort(n int) {
	name := "Ethernet" + strconv.Itoa(4*n)
	s.Ports = append(s.Ports, name)
	s.Write(Config, "PORT|"+name, "speed", 400000)
	s.Write(Config, "PORT_QOS_MAP|"+name, "pfc_enable", "3,4")
	s.Write(Config, "QUEUE|"+name+"|3-4", "wred_profile", "ROCE")
	s.Write(Appl, "PORT_TABLE:"+name, "admin_status", "up", "oper_status", "up", "speed", 400000,
		"lanes", "0,1,2,3", "mtu", 9100, "flap_count", 1, "alias", fmt.Sprint("etp", n+1))
	s.Write(Appl, "LLDP_ENTRY_TABLE:"+name, "lldp_rem_sys_name", fmt.Sprint("gpu-", n), "lldp_rem_port_id", "eth2")
	s.Write(State, "TRANSCEIVER_INFO|"+name, "manufacturer", "Example", "model", "DR4", "serial", fmt.Sprint("S", n))
	s.Write(State, "TRANSCEIVER_DOM_SENSOR|"+name, "temperature", 50, "rx1power", 0.5, "rx2power", "-inf", "rx3power", "N/A", "tx1bias", 60)
	s.Write(State, "TRANSCEIVER_DOM_THRESHOLD|"+name, "rxpowerlowalarm", -10.4, "rxpowerlowwarning", -7.4,
		"rxpowerhighwarning", 4.5, "rxpowerhighalarm", 6.5, "temphighwarning", 70, "temphighalarm", 75)
	for group := range telemetry.FirstDetail {
		info := group.Info()
		for stat := info.First; stat < info.End && info.Kind != telemetry.KindPool; stat++ {
			objects := []string{name + ":0", name + ":3", name + ":4"}
			if info.Kind == telemetry.KindPort {
				objects = []string{name}
			} else if group == telemetry.GroupWatchdog {
				objects = objects[1:]
			}
			for _, object := range objects {
				s.cells[cellKey{object, stat}] = &cell{}
			}
		}
	}
	s.Calm(name)
}

// Calm gives a port the traffic of a healthy, loaded fabric: some marks, some pauses, some corrected bits.
func (s *Switch) Calm(port string) {
	s.Load(port, 0.6, 0.6)
	s.Rate(port, telemetry.PFCRx.For(3), 120)
	s.Rate(port, telemetry.PFCTx.For(3), 120)
	s.Rate(port, telemetry.PauseMicros.For(3), 1500)
	s.Rate(port, telemetry.FECCorrectedBits, 42500)
	s.Rate(port+":3", telemetry.ECNMarkedPackets, 30_000)
	s.Set(port+":3", telemetry.QueueDepth, 20_000)
	s.Set(port+":3", telemetry.QueuePeak, 500_000)
}

// Load sets the shares of the line rate that a port receives and sends, all on priority 3.
func (s *Switch) Load(port string, rx, tx float64) {
	s.Rate(port, telemetry.RxBytes, rx*LineRate)
	s.Rate(port, telemetry.TxBytes, tx*LineRate)
	s.Rate(port+":3", telemetry.QueueBytes, tx*LineRate)
	s.Rate(port+":3", telemetry.QueuePackets, tx*LineRate/4174)
}

// Rate sets how fast a counter grows.
func (s *Switch) Rate(object string, stat telemetry.Stat, perSecond float64) {
	s.cells[cellKey{object, stat}].rate = perSecond
}

// Set sets a counter or a level, which Redis shows from the next poll on.
func (s *Switch) Set(object string, stat telemetry.Stat, value float64) {
	s.cells[cellKey{object, stat}].value = value
}

// Unsupport makes the ASIC lack a stat, for one object or, given none, for all.
func (s *Switch) Unsupport(object string, stat telemetry.Stat) {
	for key := range s.cells {
		if key.stat == stat && (object == "" || object == key.object) {
			delete(s.cells, key)
			s.DB(Counters).HDel(s.t.Context(), s.Key(key.object, stat), stat.Info().Field)
		}
	}
}

// IssueOIDs gives every object a new id and leaves the old hashes behind, as a warm restart may.
func (s *Switch) IssueOIDs() {
	issue := func(kind telemetry.Kind, table, name string) {
		s.issued++
		oid := fmt.Sprintf("oid:0x%x", s.issued)
		s.oids[fmt.Sprint(kind, name)] = oid
		s.Write(Counters, table, name, oid)
	}
	for _, port := range s.Ports {
		issue(telemetry.KindPort, "COUNTERS_PORT_NAME_MAP", port)
		for _, index := range []string{":0", ":3", ":4"} {
			issue(telemetry.KindQueue, "COUNTERS_QUEUE_NAME_MAP", port+index)
			issue(telemetry.KindPriorityGroup, "COUNTERS_PG_NAME_MAP", port+index)
		}
	}
}

// Key returns the hash that holds an object's stat.
func (s *Switch) Key(object string, stat telemetry.Stat) string {
	return "COUNTERS:" + s.oids[fmt.Sprint(stat.Group().Info().Kind, object)]
}

// DB returns a client of one database.
func (s *Switch) DB(db int) *redis.Client {
	if s.clients[db] == nil {
		s.clients[db] = s.Client(db)
	}
	return s.clients[db]
}

// Write sets fields of a hash.
func (s *Switch) Write(db int, key string, pairs ...any) {
	s.t.Helper()
	if err := s.DB(db).HSet(s.t.Context(), key, pairs...).Err(); err != nil {
		s.t.Fatal(err)
	}
}

// Advance moves time on, and polls the groups that are then due.
func (s *Switch) Advance(d time.Duration) {
	s.t.Helper()
	s.Now = s.Now.Add(d)
	hashes := map[string][]any{}
	for key, c := range s.cells {
		c.value += c.rate * d.Seconds()
		if s.Now.Before(s.NextPoll[key.stat.Group()]) {
			continue
		}
		var value any = uint64(c.value)
		if key.stat == telemetry.WatchdogStormed {
			value = []string{"operational", "stormed"}[int(c.value)]
		}
		hash := s.Key(key.object, key.stat)
		hashes[hash] = append(hashes[hash], key.stat.Info().Field, value)
	}
	pipe, ctx := s.DB(Counters).Pipeline(), s.t.Context()
	for hash, pairs := range hashes {
		pipe.HSet(ctx, hash, pairs...)
	}
	for group := range telemetry.FirstDetail {
		if !s.Now.Before(s.NextPoll[group]) && !s.NoStamps {
			pipe.HSet(ctx, "COUNTERS:TIME_STAMP", StampField(group), s.Now.UnixNano())
		}
		for !s.Now.Before(s.NextPoll[group]) {
			s.NextPoll[group] = s.NextPoll[group].Add(s.Intervals[group])
		}
	}
	if _, err := pipe.Exec(ctx); err != nil {
		s.t.Fatal(err)
	}
}

// StampField returns a name under which syncd stamps a group's polls.
func StampField(group telemetry.Group) string {
	return group.Info().SyncdName + "_Port_Counter_time_stamp"
}
