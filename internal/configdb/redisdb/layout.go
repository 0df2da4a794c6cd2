// Package redisdb is the only code in the agent that talks to SONiC's Redis.
// The server is shared with orchagent, so it uses no KEYS, no Lua and only bounded batches.
package redisdb

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// SONiC's names for its databases.
const (
	Appl        = "APPL_DB"
	ASIC        = "ASIC_DB"
	Counters    = "COUNTERS_DB"
	Config      = "CONFIG_DB"
	FlexCounter = "FLEX_COUNTER_DB"
	State       = "STATE_DB"
)

const layoutDir = "var/run/redis/sonic-db"

// ErrMultiASIC reports a switch with one Redis per ASIC.
var ErrMultiASIC = errors.New("this is a multi-ASIC switch (database_global.json lists ASIC namespaces); only single-ASIC switches are supported")

// Location says where one database is served.
type Location struct {
	Socket string
	ID     int
}

// Layout maps database names to their locations.
type Layout map[string]Location

// ReadLayout reads database_config.json of the switch whose file system is at root.
func ReadLayout(root string) (Layout, error) {
	var global struct {
		Includes []struct{ Namespace string }
	}
	if err := readJSON(filepath.Join(root, layoutDir, "database_global.json"), &global); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, include := range global.Includes {
		if include.Namespace != "" {
			return nil, ErrMultiASIC
		}
	}

	var file struct {
		Instances map[string]struct {
			Socket string `json:"unix_socket_path"`
		}
		Databases map[string]struct {
			ID       int
			Instance string
		}
	}
	if err := readJSON(filepath.Join(root, layoutDir, "database_config.json"), &file); err != nil {
		return nil, err
	}
	layout := Layout{}
	for name, db := range file.Databases {
		layout[name] = Location{Socket: filepath.Join(root, file.Instances[db.Instance].Socket), ID: db.ID}
	}
	return layout, nil
}

func readJSON(path string, into any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
