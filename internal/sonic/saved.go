package sonic

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/atomicfile"
)

// SavedConfigPath is the configuration that a switch boots from.
const SavedConfigPath = "etc/sonic/config_db.json"

// OriginalConfigPath is the configuration from before the agent's first push. Removing the package leaves it.
const OriginalConfigPath = "etc/sonic/config_db.before-ucentral.json"

// SavedAt returns when the saved configuration was written, or the zero time if there is none.
func (h Host) SavedAt() time.Time {
	info, err := os.Stat(h.Path(SavedConfigPath))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// SavedConfig reads the configuration that the switch boots from.
func (h Host) SavedConfig() (configdb.DB, error) {
	text, err := os.ReadFile(h.Path(SavedConfigPath))
	if err != nil {
		return nil, err
	}
	db, err := configdb.ParseJSON(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", h.Path(SavedConfigPath), err)
	}
	return db, nil
}

// EditSavedConfig replaces or deletes some rows of the saved configuration. Unlike `config save`, it does not
// also save what an operator is still trying out.
func (h Host) EditSavedConfig(changes []configdb.Change) error {
	path := h.Path(SavedConfigPath)
	info, err := os.Stat(path)
	if err != nil || len(changes) == 0 {
		return err
	}
	unlock, err := h.LockReload() // a reload is about to load this file
	if err != nil {
		return err
	}
	defer unlock()
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	tables, written := map[string]map[string]json.RawMessage{}, configdb.DB{}
	if err := json.Unmarshal(text, &tables); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for _, change := range changes {
		table := configdb.Table(change.Key)
		delete(tables[table], change.Key[len(table)+1:])
		if len(tables[table]) == 0 {
			delete(tables, table)
		}
		if change.New != nil {
			written[change.Key] = change.New
		}
	}
	var added map[string]map[string]json.RawMessage
	_ = json.Unmarshal(written.JSON(), &added) // both are JSON of our own making
	for table, rows := range added {
		if tables[table] == nil {
			tables[table] = map[string]json.RawMessage{}
		}
		for name, row := range rows {
			tables[table][name] = row
		}
	}
	text, _ = json.MarshalIndent(tables, "", "    ")
	return atomicfile.Write(path, append(text, '\n'), info.Mode().Perm())
}

// KeepOriginal writes the configuration from before the agent, unless that has been done.
func (h Host) KeepOriginal(original func() configdb.DB) error {
	path := h.Path(OriginalConfigPath)
	_, err := os.Stat(path)
	if !errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return atomicfile.Write(path, original().JSON(), 0o600)
}

// ForgetOriginal deletes that file, with the keys and passwords in it.
func (h Host) ForgetOriginal() error { return os.RemoveAll(h.Path(OriginalConfigPath)) }
