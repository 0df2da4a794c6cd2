package standin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

const losslessPool = "ingress_lossless_pool"

// headroomTable is pg_profile_lookup.ini: a profile's fields by speed and cable length.
type headroomTable map[[2]string]row

func readHeadroomTable(path string) (headroomTable, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	table := headroomTable{}
	for line := range strings.Lines(string(text)) {
		cells := strings.Fields(line)
		if len(cells) < 6 || strings.HasPrefix(cells[0], "#") {
			continue
		}
		profile := row{"pool": losslessPool, "size": cells[2], "xon": cells[3], "xoff": cells[4], "dynamic_th": cells[5]}
		if len(cells) > 6 {
			profile["xon_offset"] = cells[6]
		}
		table[[2]string{cells[0], cells[1]}] = profile
	}
	return table, nil
}

// traditionalManager is buffermgrd in the traditional model (swss cfgmgr/buffermgr.cpp), which writes CONFIG_DB itself.
type traditionalManager struct {
	*daemon
	headroom headroomTable

	speed, cable, lossless map[string]string // by port; never forgotten
	unmapped               map[string]bool   // ports whose PORT_QOS_MAP row was deleted
	rebinds                []rebind
}

// A rebind is a decision to point a BUFFER_PG row at one of buffermgrd's own profiles.
type rebind struct {
	key, profile string
	fields       row
}

func newTraditionalManager(d *daemon, headroom headroomTable) *traditionalManager {
	for _, table := range []string{"BUFFER_POOL", "BUFFER_PROFILE", "BUFFER_PG", "BUFFER_QUEUE"} {
		d.tasks.consume(table, d.forwardUnchanged)
	}
	d.tasks.consume("CABLE_LENGTH", func(task) outcome { return done })
	return &traditionalManager{
		daemon: d, headroom: headroom,
		speed: map[string]string{}, cable: map[string]string{}, lossless: map[string]string{}, unmapped: map[string]bool{},
	}
}

func (m *traditionalManager) watch(t task) {
	switch t.table {
	case "PORT":
		if speed, has := t.row["speed"]; has {
			m.speed[t.key] = speed
		}
		if !t.deleted() {
			m.update(t.key)
		}
	case "CABLE_LENGTH":
		for port, length := range t.row {
			if m.cable[port] != length {
				m.cable[port] = length
				m.update(port)
			}
		}
	case "PORT_QOS_MAP":
		if list, has := t.row["pfc_enable"]; has && (list != m.lossless[t.key] || m.unmapped[t.key]) {
			m.lossless[t.key] = list
			m.update(t.key)
		}
		m.unmapped[t.key] = t.deleted()
	}
}

func (m *traditionalManager) update(port string) {
	speed, cable := m.speed[port], m.cable[port]
	lossless, _ := priorities(m.lossless[port])
	if speed == "" || cable == "" || cable == "0m" || len(lossless) == 0 {
		return
	}
	fields := m.headroom[[2]string{speed, cable}]
	if fields == nil {
		m.Notice("PORT|"+port, "pg_profile_lookup.ini has no row for %q and %q", speed, cable)
		return
	}
	for _, run := range runs(lossless) {
		m.rebinds = append(m.rebinds, rebind{port + "|" + run, fmt.Sprintf("pg_lossless_%s_%s_profile", speed, cable), fields})
	}
}

// runs turns 2,3,4,6 into 2-4 and 6.
func runs(sorted []int) []string {
	var all []string
	for len(sorted) > 0 {
		n := 1
		for n < len(sorted) && sorted[n] == sorted[0]+n {
			n++
		}
		run := strconv.Itoa(sorted[0])
		if n > 1 {
			run += "-" + strconv.Itoa(sorted[n-1])
		}
		all, sorted = append(all, run), sorted[n:]
	}
	return all
}

// write carries out the decisions against CONFIG_DB as it is now, whatever was bound since they were made.
func (m *traditionalManager) write(ctx context.Context, config *redis.Client) error {
	for ; len(m.rebinds) > 0; m.rebinds = m.rebinds[1:] {
		r := m.rebinds[0]
		exists, err := config.Exists(ctx, "BUFFER_PROFILE|"+r.profile).Result()
		if err == nil && exists == 0 {
			err = config.HSet(ctx, "BUFFER_PROFILE|"+r.profile, r.fields).Err()
		}
		if err != nil {
			return err
		}
		bound, err := config.HGet(ctx, "BUFFER_PG|"+r.key, "profile").Result()
		if errors.Is(err, redis.Nil) || err == nil && bound != r.profile {
			err = config.HSet(ctx, "BUFFER_PG|"+r.key, "profile", r.profile).Err()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// forward passes a row from buffermgrd to bufferorch. APPL_DB shows it whether or not bufferorch then succeeds.
func (d *daemon) forward(table, key string, fields row) {
	if fields == nil {
		d.appl.remove(applKey(table, key))
	} else {
		d.appl.merge(applKey(table, key), fields)
	}
	d.tasks.enqueue(task{table: table, key: key, row: fields})
}

func (d *daemon) forwardUnchanged(t task) outcome {
	d.forward(t.table+"_TABLE", t.key, t.row)
	return done
}
