package writer_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"syscall"
	"time"

	"ucentral-agent/agent/internal/wait"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/answer"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/linuxptp"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/ptp"
)

// line is one process's way to the model, and is all three of the writer's interfaces. After a kill nothing gets through.
type line struct {
	*model
	owner *process
}

var errKilled = errors.New("the process has been killed")

// call takes a little time, so that faults can fall between any two calls.
func (l line) call(ctx context.Context, name string, do func() error) error {
	time.Sleep(time.Millisecond)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.agent != l.owner {
		return errKilled
	}
	fmt.Fprint(l.trace, name, time.Now().UnixNano())
	if err := ctx.Err(); err != nil {
		return err
	}
	return do()
}

func (l line) redis(ctx context.Context, do func() error) error {
	return l.call(ctx, "redis", func() error {
		if l.redisDown {
			return syscall.ECONNREFUSED
		}
		return do()
	})
}

// run is a call of a program, which gives up after some time as the real ones do.
func (l line) run(ctx context.Context, program string, patience time.Duration, do func() error) error {
	var hung bool
	l.with(func() { hung = l.programs == "hung" })
	if hung {
		wait.Sleep(ctx, patience)
		return errors.New(program + " did not answer")
	}
	return l.call(ctx, program, func() error {
		if program == "vtysh" && l.vtyshFailures > 0 {
			l.vtyshFailures--
			return errors.New("vtysh: exit status 1")
		}
		if l.programs == "failing" {
			return errors.New(program + ": exit status 1")
		}
		return do()
	})
}

func (l line) vtysh(ctx context.Context, do func()) error {
	return l.run(ctx, "vtysh", 10*time.Second, func() error {
		do()
		return nil
	})
}

func (l line) whole() error {
	if l.loading {
		return errors.New("CONFIG_DB is being loaded")
	}
	return nil
}

func (l line) Ready(ctx context.Context) error { return l.redis(ctx, l.whole) }

func (l line) ReadConfig(ctx context.Context) (db configdb.DB, err error) {
	err = l.redis(ctx, func() error {
		db = maps.Clone(l.config)
		return l.whole()
	})
	return db, err
}

func (l line) Rows(ctx context.Context, db string, keys []string) (configdb.DB, error) {
	rows := configdb.DB{}
	return rows, l.redis(ctx, func() error {
		sources := map[string][]configdb.DB{configdb.ConfigDB: {l.config}}
		sources[configdb.CountersDB] = []configdb.DB{{"COUNTERS_PORT_NAME_MAP": {uplinks[0]: uplinks[0], uplinks[1]: uplinks[1], l.stuckPort: "stuck"}}}
		if db == configdb.ASICDB {
			sources[db] = []configdb.DB{l.asic, l.asicRows()}
		}
		for _, source := range sources[db] {
			for _, key := range keys {
				if source.Has(key) {
					rows[key] = source[key].With(configdb.Fields{}, nil)
				}
			}
		}
		return nil
	})
}

func (l line) Matching(ctx context.Context, _, pattern string) (rows configdb.DB, err error) {
	err = l.redis(ctx, func() error {
		rows = l.asicRows()
		maps.DeleteFunc(rows, func(key string, _ configdb.Fields) bool {
			return !strings.HasPrefix(key, strings.TrimSuffix(pattern, "*"))
		})
		return nil
	})
	return rows, err
}

func (l line) SWSSRunning(ctx context.Context) (running bool, err error) {
	err = l.redis(ctx, func() error {
		running = !l.reloading
		return nil
	})
	return running, err
}

func (l line) Room(ctx context.Context) (room int64, err error) {
	err = l.redis(ctx, func() error {
		if !l.noMemory {
			room = math.MaxInt64
		}
		return nil
	})
	return room, err
}

// Write takes a row at a time, and only the fields that differ.
func (l line) Write(ctx context.Context, changes []configdb.Change) error {
	for _, c := range changes {
		err := l.redis(ctx, func() error {
			if c.New != nil && l.noMemory {
				return errors.New("OOM command not allowed")
			}
			edit := c.Edit()
			l.config[c.Key] = l.config[c.Key].With(nil, slices.Collect(maps.Keys(edit.Old))).With(edit.New, nil)
			if c.New == nil {
				delete(l.config, c.Key)
			}
			l.changed(false)
			l.written()
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (l line) Summary(ctx context.Context) (frr.Summary, error) {
	summary := frr.Summary{Sessions: map[string]frr.Session{}}
	return summary, l.vtysh(ctx, func() {
		for _, port := range l.sessions(l.applied) {
			summary.Sessions[port] = frr.Session{State: "Established", Received: 1}
		}
	})
}

func (l line) InstalledBGPRoutes(ctx context.Context) (count int, err error) {
	err = l.vtysh(ctx, func() { count = len(l.routes(l.applied)) })
	return count, err
}

func (l line) Advertised(ctx context.Context, prefixes []string) (advertised []string, err error) {
	err = l.vtysh(ctx, func() {
		advertised = slices.DeleteFunc(slices.Clone(prefixes), func(prefix string) bool {
			isIdleRail := strings.HasSuffix(prefix, "/25") && len(l.applied.Keys("VLAN_MEMBER")) == 0
			return isIdleRail || len(l.sessions(l.applied)) == 0
		})
	})
	return advertised, err
}

func (l line) Systemctl(ctx context.Context, verb string, _ ...string) ([]byte, error) {
	patience := map[string]time.Duration{"restart": time.Minute, "reset-failed": 5 * time.Second}[verb]
	return nil, l.run(ctx, "systemctl", patience, func() error {
		l.starts = slices.DeleteFunc(l.starts, func(at time.Time) bool { return verb == "reset-failed" || time.Since(at) > 20*time.Minute })
		if len(l.starts) >= 3 {
			return errors.New("start request repeated too quickly")
		}
		if verb == "restart" {
			l.startBGP()
		}
		return nil
	})
}

func (l line) UnitStart(ctx context.Context, _ string) (started time.Time) {
	_ = l.run(ctx, "systemctl", 5*time.Second, func() error {
		started = l.started
		return nil
	})
	return started
}

func (l line) LockReload() (func(), error) {
	return func() { l.with(func() { l.owner.locked = false }) }, l.call(context.Background(), "lock", func() error {
		if l.reloading {
			return sonic.ErrReloading
		}
		l.owner.locked = true
		return nil
	})
}

func (l line) SavedConfig() (db configdb.DB, err error) {
	l.with(func() { db = maps.Clone(l.saved) })
	return db, nil
}

func (l line) SavedAt() (at time.Time) {
	l.with(func() { at = l.savedAt })
	return at
}

func (l line) EditSavedConfig(changes []configdb.Change) error {
	if len(changes) == 0 {
		return nil
	}
	return disk{l}.change(1, func() error {
		if l.reloading {
			return sonic.ErrReloading
		}
		if l.unsavable {
			return syscall.EACCES
		}
		for _, c := range changes {
			l.saved[c.Key] = c.New
			if c.New == nil {
				delete(l.saved, c.Key)
			}
		}
		l.savedAt = time.Now()
		return nil
	})
}

func (l line) Booting() (booting bool) {
	l.with(func() { booting = !l.booted })
	return booting
}

func (l line) Booted() error {
	l.with(func() { l.booted = true })
	return nil
}

func (l line) ForgetNeighbours(link string) error {
	return l.call(context.Background(), "netlink", func() error {
		if link == l.strayNeighbour {
			l.strayNeighbour = ""
			l.changed(false)
		}
		return nil
	})
}

// absent is the parts of a switch that the model's documents do not use.
type absent struct{}

func (absent) AwaitsFPM(context.Context) bool                  { return false }
func (absent) BGPConfig(context.Context) (frr.Config, error)   { return frr.Config{}, nil }
func (absent) VNIs(context.Context) (map[string]string, error) { return nil, nil }
func (absent) Daemons(context.Context) (frr.Daemons, error)    { return nil, nil }
func (absent) RestoreHop(string) error                         { return nil }
func (absent) Version() sonic.Version                          { return sonic.Version{} }
func (absent) KeepOriginal(func() configdb.DB) error           { return nil }
func (absent) ForgetOriginal() error                           { return nil }
func (absent) ClockSteps(*ptp.Config) []linuxptp.Step          { return nil }
func (absent) SteerClock(context.Context, *ptp.Config) error   { return nil }
func (absent) RestartClock(context.Context) error              { return nil }

func (absent) AwaitClock(context.Context, *ptp.Config, wait.Sleeper, time.Duration) answer.Answer {
	return answer.Bad("the model has no clock")
}

type frrVersion struct{}

func (frrVersion) Version(context.Context) [3]int { return [3]int{10, 4, 1} }
