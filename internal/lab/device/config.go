package device

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sys/unix"

	"ucentral-agent/internal/lab/control"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/sonicdb"
)

const configUsage = `the lab's config has:
  save -y | reload -y | qos clear | qos reload
  interface shutdown|startup PORT | interface speed PORT MBPS | interface mtu PORT BYTES
  interface breakout PORT 1x100G|2x50G|4x25G [-f]`

// config is the part of SONiC's config command that scenarios need (sonic-utilities config/main.py).
func (d *Device) config(ctx context.Context, args []string) error {
	d.lifeCycle.Lock()
	defer d.lifeCycle.Unlock()
	words, flags := splitFlags(args)
	confirmed := slices.Contains(flags, "-y") || slices.Contains(flags, "--yes")
	forced := slices.Contains(flags, "-f") || slices.Contains(flags, "--force-remove-dependencies")
	return d.redis.withDB(sonicdb.ConfigDB, func(client *redis.Client) error {
		switch line := strings.Join(words, " "); {
		case line == "save" && confirmed:
			return d.save(ctx, client)
		case line == "reload" && confirmed:
			return d.reload(ctx, forced)
		case line == "qos clear":
			return d.clearQoS(ctx, client)
		case line == "qos reload":
			return d.reloadQoS(ctx, client)
		case len(words) >= 3 && words[0] == "interface":
			return d.configInterface(ctx, client, words[1], words[2], words[3:], forced)
		}
		return control.UsageError(configUsage)
	})
}

func (d *Device) save(ctx context.Context, client *redis.Client) error {
	config, err := sonicdb.Read(ctx, client)
	if err != nil {
		return err
	}
	return config.Save(sonicdb.SavedFile(d.options.Root))
}

// lockReload takes the reload lock, or fails at once. Closing the file releases it.
func lockReload(root string) (*os.File, error) {
	lock, err := os.OpenFile(filepath.Join(root, image.ReloadLock), os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		_ = lock.Close()
		return nil, fmt.Errorf("failed to acquire lock on /%s: %w", image.ReloadLock, err)
	}
	return lock, nil
}

func (d *Device) reload(ctx context.Context, forced bool) error {
	lock, err := lockReload(d.options.Root)
	if err != nil {
		return err
	}
	defer lock.Close()
	saved, err := sonicdb.Load(sonicdb.SavedFile(d.options.Root))
	if err != nil {
		return err
	}
	modelled, err := image.ModelledTables(d.options.Root)
	if err != nil {
		return err
	}
	for table := range saved {
		if !modelled[table] && !forced {
			return fmt.Errorf("the saved configuration has the table %q, which has no YANG model; nothing was loaded", table)
		}
	}
	if err := d.stopContainers(ctx); err != nil {
		return err
	}
	return d.startFrom(ctx, saved)
}

func (d *Device) clearQoS(ctx context.Context, client *redis.Client) error {
	config, err := sonicdb.Read(ctx, client)
	if err != nil {
		return err
	}
	pipe := client.Pipeline()
	for _, table := range []string{
		"PORT_QOS_MAP", "QUEUE", "TC_TO_PRIORITY_GROUP_MAP", "MAP_PFC_PRIORITY_TO_QUEUE", "TC_TO_QUEUE_MAP", "DSCP_TO_TC_MAP",
		"SCHEDULER", "PFC_PRIORITY_TO_PRIORITY_GROUP_MAP", "WRED_PROFILE", "CABLE_LENGTH", "BUFFER_PG", "BUFFER_QUEUE",
		"BUFFER_PROFILE", "BUFFER_POOL", "DEFAULT_LOSSLESS_BUFFER_PARAMETER", "LOSSLESS_TRAFFIC_PATTERN",
	} {
		for key := range config[table] {
			pipe.Del(ctx, table+"|"+key)
		}
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return err
	}
	return d.Sync(ctx)
}

func (d *Device) reloadQoS(ctx context.Context, client *redis.Client) error {
	config, err := sonicdb.Read(ctx, client)
	if err != nil {
		return err
	}
	if err := d.clearQoS(ctx, client); err != nil {
		return err
	}
	if err := image.QoS(config.Keys("PORT"), config["DEVICE_METADATA"]["localhost"]["buffer_model"]).Write(ctx, client); err != nil {
		return err
	}
	return d.Sync(ctx)
}

func (d *Device) configInterface(ctx context.Context, client *redis.Client, verb, port string, values []string, forced bool) error {
	config, err := sonicdb.Read(ctx, client)
	if err != nil {
		return err
	}
	if config["PORT"][port] == nil {
		return fmt.Errorf("no port %q", port)
	}
	set := func(field, value string) error {
		if err := client.HSet(ctx, "PORT|"+port, field, value).Err(); err != nil {
			return err
		}
		return d.Sync(ctx)
	}
	value := strings.Join(values, " ")
	n, _ := strconv.Atoi(value)
	switch {
	case verb == "shutdown" && value == "":
		return set("admin_status", "down")
	case verb == "startup" && value == "":
		return set("admin_status", "up")
	case verb == "mtu" && n >= 68 && n <= 9216:
		return set("mtu", strconv.Itoa(n))
	case verb == "speed":
		if speeds := image.Speeds(len(strings.Split(config["PORT"][port]["lanes"], ","))); !slices.Contains(speeds, n) {
			return fmt.Errorf("%s has no speed %q; it has %v", port, value, speeds)
		}
		return set("speed", strconv.Itoa(n))
	case verb == "breakout":
		return d.breakout(ctx, client, config, port, value, forced)
	}
	return control.UsageError(configUsage)
}

// breakout deletes a cage's ports, waits until they have left the ASIC, and adds the new ones, which are down.
func (d *Device) breakout(ctx context.Context, client *redis.Client, config sonicdb.Config, parent, mode string, forced bool) error {
	var count, gigabits int
	if _, err := fmt.Sscanf(mode, "%dx%dG", &count, &gigabits); err != nil || !slices.Contains([]int{1, 2, 4}, count) ||
		!slices.Contains(image.Speeds(image.LanesPerPort/count), gigabits*1000) {
		return control.Usagef("no breakout mode %q; try 1x100G, 2x50G or 4x25G", mode)
	}
	if !slices.Contains(d.options.Spec.PortNames(), parent) {
		return fmt.Errorf("%s is not the first port of its cage", parent)
	}
	index := config["PORT"][parent]["index"]
	old := slices.DeleteFunc(config.Keys("PORT"), func(name string) bool { return config["PORT"][name]["index"] != index })
	dependants := rowsNaming(config, old)
	if len(dependants) > 0 && !forced {
		return fmt.Errorf("%d rows depend on %s, such as %q; -f removes them", len(dependants), parent, dependants[0])
	}
	tx := client.TxPipeline()
	for _, key := range dependants {
		tx.Del(ctx, key)
	}
	for _, name := range old {
		for key := range config["CABLE_LENGTH"] {
			tx.HDel(ctx, "CABLE_LENGTH|"+key, name)
		}
		tx.Del(ctx, "PORT|"+name)
	}
	if _, err := tx.Exec(ctx); err != nil {
		return err
	}
	if err := d.Sync(ctx); err != nil {
		return err
	}
	if err := cagePorts(parent, index, count, gigabits*1000).Write(ctx, client); err != nil {
		return err
	}
	return d.Sync(ctx)
}

// rowsNaming returns the rows outside PORT and BREAKOUT_CFG whose key names one of the ports, longest key first.
func rowsNaming(config sonicdb.Config, ports []string) []string {
	var keys []string
	for table, rows := range config {
		for key := range rows {
			if table != "PORT" && table != "BREAKOUT_CFG" && slices.ContainsFunc(strings.Split(key, "|"), func(part string) bool { return slices.Contains(ports, part) }) {
				keys = append(keys, table+"|"+key)
			}
		}
	}
	slices.SortFunc(keys, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	return keys
}

func cagePorts(parent, index string, count, speed int) sonicdb.Config {
	firstLane, _ := strconv.Atoi(strings.TrimPrefix(parent, "Ethernet"))
	var lanes []string
	for lane := range image.LanesPerPort {
		lanes = append(lanes, strconv.Itoa(firstLane+lane))
	}
	cage, _ := strconv.Atoi(index)
	ports, aliases := sonicdb.Config{}, image.Aliases(cage, count)
	for own := range slices.Chunk(lanes, image.LanesPerPort/count) {
		ports.Set("PORT", "Ethernet"+own[0], "alias", aliases[0], "index", index, "lanes", strings.Join(own, ","), "speed", strconv.Itoa(speed))
		aliases = aliases[1:]
	}
	ports.Set("BREAKOUT_CFG", parent, "brkout_mode", image.BreakoutMode(count))
	return ports
}
