package show

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"ucentral-agent/agent/internal/wait"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
)

func (v Views) showSystem(ctx context.Context, _ api.Order) (api.SystemView, error) {
	snapshot, version := v.Status.Swept(ctx), v.Host.Version()
	ctx, cancel := context.WithTimeout(ctx, wait.ForReading)
	defer cancel()
	system := api.SystemView{Image: version.Build, ASIC: version.ASIC, Agent: v.Status.Version, Host: snapshot.Host, Unknown: []string{}}
	unknown := func(what string, isUnknown bool, why any) {
		if isUnknown {
			system.Unknown = append(system.Unknown, fmt.Sprintf("%s: %v", what, why))
		}
	}
	unknown("image", system.Image == "", "/etc/sonic/sonic_version.yml does not name it")
	unknown("uptime", !system.Uptime.Valid, "/proc/uptime cannot be read")
	unknown("CPU", len(system.CPU) == 0, "/proc/stat has not been read twice")
	unknown("memory", !system.MemoryTotal.Valid || !system.MemoryAvailable.Valid, "/proc/meminfo cannot be read")

	var diskErr error
	system.Disks, diskErr = v.disks()
	unknown("disks", diskErr != nil, diskErr)

	rows, redisErr := v.Status.Databases.Rows(ctx, configdb.ConfigDB, []string{configdb.Metadata})
	metadata := rows[configdb.Metadata]
	system.Hostname, system.Platform, system.HwSKU = metadata["hostname"], metadata["platform"], metadata["hwsku"]
	unknown("platform", redisErr != nil, redisErr)

	// Without Redis the snapshot keeps its last readings, which would pass for healthy ones.
	whyNot := "SONiC reports none"
	switch {
	case redisErr != nil || snapshot.Unreachable != "":
		whyNot = "SONiC's database cannot be read"
	case snapshot.Seq == 0:
		whyNot = "the agent has not read them yet"
	default:
		system.Chassis = snapshot.Chassis
	}
	unknown("fans", len(system.Fans) == 0, whyNot)
	unknown("power supplies", len(system.PSUs) == 0, whyNot)
	unknown("temperatures", len(system.Sensors) == 0, whyNot)

	counted, err := v.Status.Databases.Rows(ctx, configdb.CountersDB, resourceKeys())
	system.ASICTables = asicTables(counted)
	unknown("ASIC tables", err != nil, err)
	unknown("ASIC tables", err == nil && len(system.ASICTables) == 0, "orchagent has not counted them, which it does every 5 minutes by default")
	return system, nil
}

// disks returns the root's file system, and those of the images and the logs where they are others.
func (v Views) disks() (disks []api.Disk, err error) {
	seen := map[uint64]bool{}
	for _, path := range []string{"/", "/host", "/var/log"} {
		var file unix.Stat_t
		var system unix.Statfs_t
		failure := unix.Stat(v.Host.Path(path), &file)
		if failure == nil {
			failure = unix.Statfs(v.Host.Path(path), &system)
		}
		switch {
		case errors.Is(failure, fs.ErrNotExist):
		case failure != nil:
			err = fmt.Errorf("%s: %w", path, failure)
		case !seen[file.Dev]:
			seen[file.Dev] = true
			block := uint64(system.Frsize)
			disks = append(disks, api.Disk{
				Path: path, Total: system.Blocks * block, Used: (system.Blocks - system.Bfree) * block, Available: system.Bavail * block,
				ReadOnly: system.Flags&unix.ST_RDONLY != 0,
			})
		}
	}
	return disks, err
}

// The rows of COUNTERS_DB in which orchagent counts the ASIC's resources (sonic-swss, crmorch.cpp).
const (
	resourceKey    = "CRM:STATS"
	aclResourceKey = "CRM:ACL_STATS"
)

func resourceKeys() []string {
	keys := []string{resourceKey}
	for _, stage := range []string{"INGRESS", "EGRESS"} {
		for _, bindPoint := range []string{"PORT", "LAG", "VLAN", "RIF", "SWITCH"} {
			keys = append(keys, aclResourceKey+":"+stage+":"+bindPoint)
		}
	}
	return keys
}

// asicTables reads fields such as crm_stats_ipv4_route_used and crm_stats_ipv4_route_available.
func asicTables(rows configdb.DB) []api.ASICTable {
	byName := map[string]api.ASICTable{}
	for key, row := range rows {
		place := strings.TrimPrefix(strings.TrimPrefix(key, resourceKey), aclResourceKey)
		for field, text := range row {
			counter, isCounter := strings.CutPrefix(field, "crm_stats_")
			count, err := strconv.ParseUint(text, 10, 64)
			resource, isUsed := strings.CutSuffix(counter, "_used")
			resource, isAvailable := strings.CutSuffix(resource, "_available")
			if !isCounter || isUsed == isAvailable {
				continue
			}
			name := strings.ToLower(strings.NewReplacer("_", "-", ":", "-").Replace(resource + place))
			table := byName[name]
			table.Name = name
			switch {
			case err != nil:
			case isUsed:
				table.Used = &count
			default:
				table.Available = &count
			}
			byName[name] = table
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b api.ASICTable) int { return strings.Compare(a.Name, b.Name) })
}
