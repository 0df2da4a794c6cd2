package redisdb

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/sonic"
)

// placeholder is the field, and its value, of a row that has no other.
const placeholder = "NULL"

// loadedMarker is "1" once SONiC has loaded CONFIG_DB.
const loadedMarker = "CONFIG_DB_INITIALIZED"

// Reasons why CONFIG_DB may be neither trusted nor written for now.
var (
	ErrLoading  = errors.New("CONFIG_DB is being loaded (CONFIG_DB_INITIALIZED is not 1)")
	ErrWarmBoot = errors.New("a warm or fast boot is under way")
)

// Ready returns nil if CONFIG_DB is whole and may be written.
func (c *Conn) Ready(ctx context.Context) error {
	var marker string
	err := c.do(ctx, configdb.ConfigDB, func(client *redis.Client) (err error) {
		marker, err = client.Get(ctx, loadedMarker).Result()
		if errors.Is(err, redis.Nil) {
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	if marker != "1" {
		return ErrLoading
	}
	const warm, fast, orchagent = "WARM_RESTART_ENABLE_TABLE|system", "FAST_RESTART_ENABLE_TABLE|system", "WARM_RESTART_TABLE|orchagent"
	state, err := c.Rows(ctx, configdb.StateDB, []string{warm, fast, orchagent})
	// `config warm_restart enable` sets the same flag as a warm reboot, and nothing clears it then.
	restoring := slices.Contains([]string{"initialized", "restored", "replayed"}, state[orchagent]["state"])
	if state[fast]["enable"] == "true" || (state[warm]["enable"] == "true" && (restoring || sonic.Host(c.root).WarmRebooting())) {
		return ErrWarmBoot
	}
	return err
}

// ReadConfig reads all of CONFIG_DB, unless a reload overlaps the reading.
func (c *Conn) ReadConfig(ctx context.Context) (configdb.DB, error) {
	if err := c.Ready(ctx); err != nil {
		return nil, err
	}
	db, err := c.Matching(ctx, configdb.ConfigDB, "*|*")
	if err != nil {
		return nil, err
	}
	return db, c.Ready(ctx)
}

// Write writes the fields that differ. New fields go in one HSET before any old one is deleted:
// subscribers must see neither half a row nor, for a moment, no row.
func (c *Conn) Write(ctx context.Context, changes []configdb.Change) error {
	for batch := range slices.Chunk(changes, batchSize) {
		err := c.do(ctx, configdb.ConfigDB, func(client *redis.Client) error {
			pipe := client.Pipeline()
			for _, change := range batch {
				queueChange(ctx, pipe, change)
			}
			_, err := pipe.Exec(ctx)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func queueChange(ctx context.Context, pipe redis.Pipeliner, change configdb.Change) {
	if change.New == nil {
		pipe.Del(ctx, change.Key)
		return
	}
	set, unset := differences(change)
	if len(set) > 0 {
		pipe.HSet(ctx, change.Key, set)
	}
	if len(unset) > 0 {
		pipe.HDel(ctx, change.Key, unset...)
	}
}

// differences returns the fields to set, with their values, and those to delete.
func differences(c configdb.Change) (set, unset []string) {
	for field, value := range c.New {
		if c.Differs(field) {
			set = append(set, field, value)
		}
	}
	for field := range c.Old {
		if _, kept := c.New[field]; !kept {
			unset = append(unset, field)
		}
	}
	switch {
	case len(c.New) == 0:
		set = append(set, placeholder, placeholder)
	case c.Old != nil && len(c.Old) == 0:
		unset = append(unset, placeholder)
	}
	return set, unset
}

// Room returns how many more bytes the server will take. At its maxmemory it still deletes, but writes nothing.
func (c *Conn) Room(ctx context.Context) (int64, error) {
	var info *redis.InfoCmd
	err := c.do(ctx, configdb.ConfigDB, func(client *redis.Client) error {
		info = client.InfoMap(ctx, "memory")
		return info.Err()
	})
	if err != nil {
		return 0, err
	}
	limit, _ := strconv.ParseInt(info.Item("Memory", "maxmemory"), 10, 64)
	used, _ := strconv.ParseInt(info.Item("Memory", "used_memory"), 10, 64)
	if limit == 0 {
		return math.MaxInt64, nil
	}
	return limit - used, nil
}
