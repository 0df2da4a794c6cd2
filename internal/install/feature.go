// Package install does the package's work on SONiC's configuration, while the daemon may not be running.
package install

import (
	"context"
	"errors"
	"fmt"
	"os"

	"ucentral-agent/configdb"
	"ucentral-agent/configdb/redisdb"
	"ucentral-agent/internal/sonic"
)

// Register gives the agent a FEATURE row, running and saved, unless it has one.
func Register(ctx context.Context, host sonic.Host) error {
	// A row that says disabled would make featured stop an agent that is in service.
	_, notEnabled := host.Systemctl(ctx, "is-enabled", sonic.Unit)
	row := sonic.FeatureRow(notEnabled == nil)
	return editFeature(ctx, host, func(found configdb.Fields) configdb.Fields {
		if found != nil {
			row = found
		}
		return row
	})
}

// Unregister removes the FEATURE row, and no other.
func Unregister(ctx context.Context, host sonic.Host) error {
	return editFeature(ctx, host, func(configdb.Fields) configdb.Fields { return nil })
}

// editFeature adds or removes the row in CONFIG_DB, and then in the saved configuration even if that failed.
func editFeature(ctx context.Context, host sonic.Host, edit func(found configdb.Fields) configdb.Fields) error {
	changesTo := func(db configdb.DB) []configdb.Change {
		found := db[sonic.FeatureKey]
		if wanted := edit(found); (found == nil) != (wanted == nil) {
			return []configdb.Change{{Key: sonic.FeatureKey, Old: found, New: wanted}}
		}
		return nil
	}
	redis := redisdb.Open(string(host))
	defer redis.Close()
	live, liveErr := redis.ReadConfig(ctx)
	if liveErr == nil {
		liveErr = redis.Write(ctx, changesTo(live))
	}
	if liveErr != nil {
		liveErr = fmt.Errorf("%s in CONFIG_DB: %w", sonic.FeatureKey, liveErr)
	}
	saved, err := host.SavedConfig()
	if errors.Is(err, os.ErrNotExist) {
		return liveErr
	}
	if err == nil {
		err = host.EditSavedConfig(changesTo(saved))
	}
	return errors.Join(liveErr, err)
}
