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

	"ucentral-agent/internal/sonic"
)

const layoutDir = "var/run/redis/sonic-db"

// address says where one database is served.
type address struct {
	Socket string
	ID     int
}

// addresses maps database names to their locations.
type addresses map[string]address

// readLayout reads database_config.json of the switch whose file system is at root.
func readLayout(root string) (addresses, error) {
	var global struct {
		Includes []struct{ Namespace string }
	}
	if err := readJSON(filepath.Join(root, layoutDir, "database_global.json"), &global); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, include := range global.Includes {
		if include.Namespace != "" {
			return nil, sonic.ErrMultiASIC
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
	layout := addresses{}
	for name, db := range file.Databases {
		layout[name] = address{Socket: filepath.Join(root, file.Instances[db.Instance].Socket), ID: db.ID}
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
