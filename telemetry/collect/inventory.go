package collect

import (
	"cmp"
	"context"
	"hash/crc32"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/configdb/redisdb"
	"ucentral-agent/telemetry"
)

const (
	portMap  = "COUNTERS_PORT_NAME_MAP"
	queueMap = "COUNTERS_QUEUE_NAME_MAP"
	groupMap = "COUNTERS_PG_NAME_MAP"
	poolMap  = "COUNTERS_BUFFER_POOL_NAME_MAP"
	typeMap  = "COUNTERS_QUEUE_TYPE_MAP"
)

// objects says where the rows of an inventory live in Redis. Hashes are reached only through
// the name maps, so the orphans of a warm restart are never read.
type objects struct {
	portNames   []string
	oids        [telemetry.KindPool + 1][]string               // by kind and row; empty for a port without counters
	lossless    [telemetry.KindPool + 1][]telemetry.Priorities // for ports and queues
	legs        []leg                                          // by port row
	fingerprint uint64
}

// readFingerprint returns a sum that changes with the name maps, at the price of reading only the smallest.
func readFingerprint(ctx context.Context, reader *redisdb.CounterReader) (uint64, error) {
	var sum uint64
	err := reader.Hash(ctx, configdb.CountersDB, portMap, func(name, oid []byte) {
		sum += uint64(crc32.ChecksumIEEE(name)) * uint64(crc32.ChecksumIEEE(oid))
	})
	for _, key := range []string{queueMap, groupMap, poolMap, typeMap} {
		if err == nil {
			var length int
			length, err = reader.Length(ctx, configdb.CountersDB, key)
			sum = sum*31 + uint64(length)
		}
	}
	return sum, err
}

func (c *Collector) readInventory(ctx context.Context, _ time.Time) error {
	fingerprint, err := readFingerprint(ctx, c.reader)
	if err != nil {
		return err
	}
	named := map[string]map[string]string{}
	for _, key := range []string{portMap, queueMap, groupMap, poolMap, typeMap} {
		entries := map[string]string{}
		if err := c.reader.Hash(ctx, configdb.CountersDB, key, func(k, v []byte) { entries[string(k)] = string(v) }); err != nil {
			return err
		}
		named[key] = entries
	}
	config, err := listTables(ctx, c.reader, configdb.ConfigDB, "PORT|", "QUEUE|", "WRED_PROFILE|")
	if err != nil {
		return err
	}
	inventory, objects := arrange(named, config["PORT|"])
	objects.fingerprint = fingerprint
	if err := c.readLossless(ctx, inventory, objects); err != nil {
		return err
	}
	if err := readECN(ctx, c.reader, inventory, config["QUEUE|"], config["WRED_PROFILE|"]); err != nil {
		return err
	}
	if err := c.readClasses(ctx, inventory, objects.portNames); err != nil {
		return err
	}
	ports, err := readRows(ctx, c.reader, configdb.ConfigDB, "PORT|", objects.portNames, "index", "subport", "lanes", "pfc_asym")
	if err != nil {
		return err
	}
	objects.legs = legsOf(ports)
	for i, r := range ports {
		inventory.Ports[i].AsymmetricPFC = r.is("pfc_asym", "on")
	}
	device, err := readRows(ctx, c.reader, configdb.ConfigDB, "DEVICE_METADATA|", []string{"localhost"}, "hostname")
	if err != nil {
		return err
	}
	inventory.Hostname = device[0].text("hostname")
	c.adopt(inventory, objects)
	c.parts.stateKeys = -1
	return c.readRouting(ctx)
}

// adopt restarts every baseline when an object id or a row has changed.
func (c *Collector) adopt(inventory *telemetry.Inventory, objects *objects) {
	if !reflect.DeepEqual(objects.oids, c.objects.oids) || !slices.Equal(objects.portNames, c.objects.portNames) {
		c.working.Tables, c.working.Links = [telemetry.GroupCount]telemetry.Table{}, nil
		for group, p := range c.pacers {
			c.pacers[group] = pacer{interval: p.interval, disabled: p.disabled}
		}
		maps.DeleteFunc(c.links, func(name string, _ *linkHistory) bool { return inventory.ByName[name] == nil })
		c.statusDue, c.modulesDue = time.Time{}, time.Time{}
	}
	if old := c.working.Inventory; old.Hostname != inventory.Hostname ||
		!slices.Equal(old.Pools, inventory.Pools) || !reflect.DeepEqual(old.Ports, inventory.Ports) {
		c.working.Inventory = inventory
	}
	c.objects = objects
}

type member struct {
	index int
	oid   string
}

// byPort sorts the entries "Ethernet0:3" of a name map under their ports.
func byPort(entries map[string]string) map[string][]member {
	members := map[string][]member{}
	for name, oid := range entries {
		port, number, _ := strings.Cut(name, ":")
		if index, err := strconv.ParseUint(number, 10, 16); err == nil {
			members[port] = append(members[port], member{int(index), oid})
		}
	}
	for _, list := range members {
		slices.SortFunc(list, func(a, b member) int { return cmp.Compare(a.index, b.index) })
	}
	return members
}

func arrange(named map[string]map[string]string, configured []string) (*telemetry.Inventory, *objects) {
	o := &objects{portNames: sortedNames(slices.AppendSeq(configured, maps.Keys(named[portMap])))}
	add := func(kind telemetry.Kind, oid string) telemetry.Object {
		o.oids[kind] = append(o.oids[kind], oid)
		return telemetry.Object{Kind: kind, Row: len(o.oids[kind]) - 1}
	}
	queueTypes := map[string]string{
		"SAI_QUEUE_TYPE_UNICAST": "unicast", "SAI_QUEUE_TYPE_MULTICAST": "multicast",
		"SAI_QUEUE_TYPE_ALL": "all", "SAI_QUEUE_TYPE_UNICAST_VOQ": "voq",
	}
	queues, groups := byPort(named[queueMap]), byPort(named[groupMap])
	inventory := &telemetry.Inventory{Ports: make([]telemetry.Port, len(o.portNames)), ByName: map[string]*telemetry.Port{}}
	for i, name := range o.portNames {
		port := &inventory.Ports[i]
		port.Object, port.Name = add(telemetry.KindPort, named[portMap][name]), name
		for _, m := range queues[name] {
			port.Queues = append(port.Queues, telemetry.Queue{Object: add(telemetry.KindQueue, m.oid), Index: m.index, Type: queueTypes[named[typeMap][m.oid]]})
		}
		for _, m := range groups[name] {
			port.PriorityGroups = append(port.PriorityGroups, telemetry.PriorityGroup{Object: add(telemetry.KindPriorityGroup, m.oid), Index: m.index})
		}
		inventory.ByName[name] = port
	}
	for _, name := range slices.Sorted(maps.Keys(named[poolMap])) {
		inventory.Pools = append(inventory.Pools, telemetry.Pool{Object: add(telemetry.KindPool, named[poolMap][name]), Name: name})
	}
	return inventory, o
}

// readLossless takes priority n to use queue n and priority group n, as SONiC's watchdog does.
func (c *Collector) readLossless(ctx context.Context, inventory *telemetry.Inventory, o *objects) error {
	qos, err := readRows(ctx, c.reader, configdb.ConfigDB, "PORT_QOS_MAP|", o.portNames, "pfc_enable")
	if err != nil {
		return err
	}
	candidates := make([]string, len(o.oids[telemetry.KindQueue]))
	for _, port := range inventory.Ports {
		for _, queue := range port.Queues {
			if queue.Index < telemetry.PriorityCount {
				candidates[queue.Row] = o.oids[telemetry.KindQueue][queue.Row]
			}
		}
	}
	watched, err := readRows(ctx, c.reader, configdb.CountersDB, "COUNTERS:", candidates, "PFC_WD_STATUS")
	if err != nil {
		return err
	}
	for i := range inventory.Ports {
		port := &inventory.Ports[i]
		for _, text := range qos[i].list("pfc_enable") {
			if priority, err := strconv.ParseUint(strings.TrimSpace(text), 10, 3); err == nil {
				port.Lossless |= 1 << priority
			}
		}
		for _, queue := range port.Queues {
			if watched[queue.Row].exists() {
				port.Lossless |= 1 << queue.Index
			}
			o.lossless[telemetry.KindQueue] = append(o.lossless[telemetry.KindQueue], port.Lossless&(1<<queue.Index))
		}
		o.lossless[telemetry.KindPort] = append(o.lossless[telemetry.KindPort], port.Lossless)
	}
	return nil
}

func readECN(ctx context.Context, reader *redisdb.CounterReader, inventory *telemetry.Inventory, queueKeys, profileNames []string) error {
	profiles, err := readRows(ctx, reader, configdb.ConfigDB, "WRED_PROFILE|", profileNames, "ecn", "green_min_threshold", "green_max_threshold")
	if err != nil {
		return err
	}
	marking := map[string]*telemetry.ECN{}
	for i, p := range profiles {
		if p.is("ecn", "ecn_all") || strings.HasPrefix(p.text("ecn"), "ecn_green") {
			marking[profileNames[i]] = &telemetry.ECN{Min: uint64(p.whole("green_min_threshold")), Max: uint64(p.whole("green_max_threshold"))}
		}
	}
	bindings, err := readRows(ctx, reader, configdb.ConfigDB, "QUEUE|", queueKeys, "wred_profile")
	if err != nil {
		return err
	}
	for i, key := range queueKeys {
		names, span, _ := strings.Cut(key, "|")
		from, to, _ := strings.Cut(span, "-")
		first, errFirst := strconv.Atoi(from)
		last, errLast := strconv.Atoi(cmp.Or(to, from))
		for name := range strings.SplitSeq(names, ",") {
			port := inventory.ByName[name]
			if port == nil || errFirst != nil || errLast != nil {
				continue
			}
			for q, queue := range port.Queues {
				if first <= queue.Index && queue.Index <= last {
					port.Queues[q].ECN = marking[bindings[i].text("wred_profile")]
				}
			}
		}
	}
	return nil
}
