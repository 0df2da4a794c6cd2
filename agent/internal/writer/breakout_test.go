package writer_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/testenv"
)

// withCage runs a test on a switch whose third port can be broken out, and has stock QoS rows.
func withCage(t *testing.T, test func(r *rig)) {
	root := t.TempDir()
	testenv.WriteFile(t, filepath.Join(root, "usr/share/sonic/device/p/platform.json"), `{"interfaces": {"Ethernet8": {"lanes": "8,9,10,11",
		"breakout_modes": {"1x100G": ["c"], "2x50G": ["c1", "c2"], "4x25G": ["c1", "c2", "c3", "c4"]}}}}`, 0o644)
	onVirtualTime(t, func(r *rig) {
		r.kill()
		r.host = sonic.Host(root)
		r.with(func() {
			for key, row := range (configdb.DB{
				configdb.Metadata:          {"platform": "p", "hwsku": "h"},
				"PORT|Ethernet8":           {"lanes": "8,9,10,11", "fec": "rs", "description": "rack 4"},
				"BREAKOUT_CFG|Ethernet8":   {"brkout_mode": "1x100G"},
				"BUFFER_PROFILE|lossy":     {"size": "0"},
				"BUFFER_QUEUE|Ethernet8|0": {"profile": "lossy"},
				"CABLE_LENGTH|AZURE":       {"Ethernet8": "5m"},
			}) {
				r.config[key] = r.config[key].With(row, nil)
			}
			r.saved = maps.Clone(r.config)
			r.changed(false)
		})
		r.start()
		test(r)
	})
}

func (r *rig) split(mode string, o api.Order) string {
	o.Document = leaf{noBGP: true}.String()
	if mode != "" {
		o.Document = strings.Replace(o.Document, `"version": 1`, `"version": 1, "breakout": [{"select-ports": ["3"], "mode": "`+mode+`"}]`, 1)
	}
	outcome, _ := r.agent.Apply(r.t.Context(), o)
	return outcome.Text
}

func (r *rig) rows() (live configdb.DB) {
	r.with(func() { live = maps.Clone(r.config) })
	return live
}

// settlesAt also demands that the switch would boot to those rows.
func (r *rig) settlesAt(wanted configdb.DB) {
	r.t.Helper()
	time.Sleep(time.Minute)
	if found := r.differences(wanted); found != nil {
		r.t.Fatalf("the switch differs by %v", found)
	}
	var saved configdb.DB
	r.with(func() { saved = r.saved })
	if found := r.differences(saved); found != nil {
		r.t.Fatalf("the switch differs from its saved file by %v", found)
	}
}

// killAtWrite ends the agent once it has written so many more rows.
func (r *rig) killAtWrite(n int) {
	r.with(func() {
		r.written = func() {
			n--
			if n == 0 {
				r.agent.stop()
				r.agent = nil
			}
		}
	})
}

// revive reports whether the agent had been killed.
func (r *rig) revive() (killed bool) {
	r.with(func() { killed, r.written = r.agent == nil, func() {} })
	if killed {
		r.start()
	}
	return killed
}

func TestABreakoutIsUndoneAfterAKillAtAnyWrite(t *testing.T) {
	for _, modes := range [][2]string{{"", "4x25G"}, {"4x25G", "2x50G"}, {"2x50G", ""}} {
		t.Run(fmt.Sprint(modes), func(t *testing.T) {
			withCage(t, func(r *rig) {
				r.says(r.split(modes[0], api.Order{}), "^applied")
				before := r.rows()
				for n := 1; ; n++ {
					r.killAtWrite(n)
					answer := r.split(modes[1], api.Order{})
					if !r.revive() {
						r.says(fmt.Sprint(n > 10, answer), "^trueapplied")
						return
					}
					r.settlesAt(before)
				}
			})
		})
	}
}

func TestTheConfirmTimerUndoesABreakoutThroughAKillAtAnyWrite(t *testing.T) {
	withCage(t, func(r *rig) {
		r.split("", api.Order{})
		before := r.rows()
		for n, killed := 1, true; killed; n++ {
			r.says(r.split("4x25G", api.Order{Duration: 10 * time.Second}), "^applied")
			r.with(func() { r.config["INTERFACE|Ethernet10"] = configdb.Fields{} }) // it cannot keep its port
			r.killAtWrite(n)
			time.Sleep(15 * time.Second)
			killed = r.revive()
			r.settlesAt(before)
		}
	})
}

func TestEveryWayBackFromABreakout(t *testing.T) {
	withCage(t, func(r *rig) {
		factory := r.rows()
		r.split("", api.Order{})
		whole := r.rows()
		r.says(r.split("4x25G", api.Order{}), "^applied")
		split := r.rows()
		r.says(split["BUFFER_QUEUE|Ethernet11|0"], "lossy")
		r.settlesAt(split)
		r.says(r.split("4x25G", api.Order{}), "^unchanged")

		r.with(func() { r.config["SFLOW_SESSION|Ethernet9"] = configdb.Fields{"admin_state": "up"} })
		r.says(r.split("", api.Order{}), "^refused.*delete Ethernet9, but SFLOW_SESSION")
		r.with(func() { delete(r.config, "SFLOW_SESSION|Ethernet9") })
		r.says(r.split("", api.Order{}), "^applied")
		r.settlesAt(whole)

		r.with(func() { r.swssStalled = true })
		r.says(r.split("2x50G", api.Order{}), "rolled back")
		r.with(func() { r.swssStalled = false })
		r.settlesAt(whole)

		r.says(r.split("4x25G", api.Order{}), "^applied")
		r.with(func() { r.config, r.asic = maps.Clone(whole), maps.Clone(whole) }) // an older file is loaded
		r.with(func() { r.changed(true) })
		r.settlesAt(split)
		outcome, _ := r.agent.Release(r.t.Context(), api.Order{})
		r.says(outcome.Result, "^applied")
		r.settlesAt(factory)
	})
}

func TestNoPortIsMadeOnLanesThatTheASICStillUses(t *testing.T) {
	withCage(t, func(r *rig) {
		r.split("", api.Order{})
		before, made := r.rows(), false
		r.with(func() {
			r.stuckPort = "Ethernet8"
			r.written = func() { made = made || r.config.Has("PORT|Ethernet9") }
		})
		r.says(r.split("4x25G", api.Order{}), "rolled back.*ASIC_DB still has Ethernet8")
		r.settlesAt(before)
		r.says(made, "false")
	})
}

func TestABreakoutByHandIsUndoneOnlyOnceItHasEnded(t *testing.T) {
	withCage(t, func(r *rig) {
		factory := r.rows()
		r.says(r.split("2x50G", api.Order{}), "^applied")
		split := r.rows()
		empty := func() {
			maps.DeleteFunc(r.config, func(key string, _ configdb.Fields) bool {
				port := configdb.PortOf(key)
				return configdb.Table(key) != "BREAKOUT_CFG" && (port == "Ethernet8" || port == "Ethernet10")
			})
			r.changed(false)
		}
		r.with(empty)
		time.Sleep(50 * time.Second)
		r.says(r.rows().Has("PORT|Ethernet8"), "false")
		r.with(func() {
			for lane := 8; lane < 12; lane++ {
				r.config[fmt.Sprint("PORT|Ethernet", lane)] = configdb.Fields{"index": "2", "lanes": fmt.Sprint(lane), "speed": "25000"}
			}
			r.config["BREAKOUT_CFG|Ethernet8"] = configdb.Fields{"brkout_mode": "4x25G"}
			r.changed(false)
		})
		r.settlesAt(split)

		r.with(empty) // this time the command gives up
		time.Sleep(time.Minute)
		r.settlesAt(split)
		_, _ = r.agent.Release(r.t.Context(), api.Order{})
		r.settlesAt(factory)
	})
}

func TestAModeThatWasSetByHandMustBeSaved(t *testing.T) {
	withCage(t, func(r *rig) {
		r.with(func() {
			r.config["PORT|Ethernet8"] = configdb.Fields{"index": "2", "lanes": "8,9", "speed": "50000"}
			r.config["PORT|Ethernet10"] = configdb.Fields{"index": "2", "lanes": "10,11", "speed": "50000"}
			r.config["BREAKOUT_CFG|Ethernet8"] = configdb.Fields{"brkout_mode": "2x50G"}
		})
		r.says(r.split("2x50G", api.Order{}), "^refused.*Ethernet8, Ethernet10 runs but is not in config_db.json")
	})
}
