package redisdb

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"ucentral-agent/internal/configdb"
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
	err := c.do(ctx, Config, func(client *redis.Client) (err error) {
		if marker, err = client.Get(ctx, loadedMarker).Result(); errors.Is(err, redis.Nil) {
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
	flags, err := c.Rows(ctx, State, []string{"WARM_RESTART_ENABLE_TABLE|system", "FAST_RESTART_ENABLE_TABLE|system"})
	for _, row := range flags {
		if row["enable"] == "true" {
			return ErrWarmBoot
		}
	}
	return err
}

// ReadConfig reads all of CONFIG_DB, unless a reload overlaps the reading.
func (c *Conn) ReadConfig(ctx context.Context) (configdb.DB, error) {
	if err := c.Ready(ctx); err != nil {
		return nil, err
	}
	db, err := c.Matching(ctx, Config, "*|*")
	if err != nil {
		return nil, err
	}
	return db, c.Ready(ctx)
}

// Write writes the fields that differ. New fields go in one HSET before any old one is deleted:
// subscribers must see neither half a row nor, for a moment, no row.
func (c *Conn) Write(ctx context.Context, changes []configdb.Change) error {
	return c.bulk(ctx, Config, func(conn *respConn) error {
		var set, unset []string
		return pipeline(conn, changes, func(change configdb.Change) (commands int) {
			if change.New == nil {
				conn.queue("DEL", change.Key)
				return 1
			}
			set, unset = differences(change, append(set[:0], "HSET", change.Key), append(unset[:0], "HDEL", change.Key))
			for _, command := range [][]string{set, unset} {
				if len(command) > 2 {
					conn.queue(command...)
					commands++
				}
			}
			return commands
		}, func(configdb.Change) error {
			_, err := conn.in.header(':')
			return err
		})
	})
}

// differences appends the fields to set, with their values, and those to delete.
func differences(c configdb.Change, set, unset []string) ([]string, []string) {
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
