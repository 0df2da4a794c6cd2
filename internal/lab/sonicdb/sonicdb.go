// Package sonicdb is the lab's own reading of SONiC's databases. It shares no code with the agent,
// so that a mistake in one is not repeated by the other.
package sonicdb

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// SONiC's database numbers.
const (
	Appl        = 0
	ASIC        = 1
	Counters    = 2
	ConfigDB    = 4
	FlexCounter = 5
	State       = 6
	ApplState   = 14
)

// Marker is the plain CONFIG_DB key that is "1" once the configuration is loaded.
const Marker = "CONFIG_DB_INITIALIZED"

// Socket returns the Redis socket of the switch whose file system is at root.
func Socket(root string) string { return filepath.Join(root, "var/run/redis/redis.sock") }

// SavedFile returns the path of the configuration that the switch boots from.
func SavedFile(root string) string { return filepath.Join(root, "etc/sonic/config_db.json") }

// Dial returns a client of one database. It never retries or times out: the caller decides.
func Dial(root string, db int) *redis.Client {
	return redis.NewClient(&redis.Options{
		Network: "unix", Addr: Socket(root), DB: db, Protocol: 2, DisableIdentity: true,
		MaxRetries: -1, DialerRetries: 1, ReadTimeout: -1, WriteTimeout: -1,
	})
}

// Row is a hash as Redis holds it: a list is "field@", and an empty row is NULL=NULL.
type Row = map[string]string

// Config is a whole CONFIG_DB, by table and key.
type Config map[string]map[string]Row

// Set adds fields, given as names and values in turn, to a row.
func (c Config) Set(table, key string, fields ...string) {
	row := c[table][key]
	if row == nil {
		row = Row{}
	}
	for pair := range slices.Chunk(fields, 2) {
		row[pair[0]] = pair[1]
	}
	if len(row) == 0 {
		row["NULL"] = "NULL"
	}
	c.Put(table, key, row)
}

// Put replaces a row.
func (c Config) Put(table, key string, row Row) {
	if c[table] == nil {
		c[table] = map[string]Row{}
	}
	c[table][key] = row
}

// Keys returns a table's keys in order.
func (c Config) Keys(table string) []string { return slices.Sorted(maps.Keys(c[table])) }

// Scan returns the keys that match a pattern.
func Scan(ctx context.Context, client redis.Cmdable, pattern string) ([]string, error) {
	var keys []string
	for cursor := uint64(0); ; {
		page, next, err := client.Scan(ctx, cursor, pattern, 1000).Result()
		keys, cursor = append(keys, page...), next
		if err != nil || cursor == 0 {
			return keys, err
		}
	}
}

// Read returns every row of the CONFIG_DB that client is connected to.
func Read(ctx context.Context, client redis.Cmdable) (Config, error) {
	keys, err := Scan(ctx, client, "*|*")
	if err != nil {
		return nil, err
	}
	rows, err := ReadRows(ctx, client, keys)
	if err != nil {
		return nil, err
	}
	config := Config{}
	for i, name := range keys {
		if table, key, _ := strings.Cut(name, "|"); len(rows[i]) > 0 {
			config.Put(table, key, rows[i])
		}
	}
	return config, nil
}

// ReadRows reads hashes in one round trip. A missing key, or one of another type, gives an empty row.
func ReadRows(ctx context.Context, client redis.Cmdable, keys []string) ([]Row, error) {
	pipe := client.Pipeline()
	replies := make([]*redis.MapStringStringCmd, len(keys))
	for i, key := range keys {
		replies[i] = pipe.HGetAll(ctx, key)
	}
	if _, err := pipe.Exec(ctx); err != nil && !redis.HasErrorPrefix(err, "WRONGTYPE") {
		return nil, err
	}
	rows := make([]Row, len(keys))
	for i, reply := range replies {
		rows[i] = reply.Val()
	}
	return rows, nil
}

// Write merges the rows into the database.
func (c Config) Write(ctx context.Context, client redis.Cmdable) error {
	pipe := client.Pipeline()
	for _, table := range slices.Sorted(maps.Keys(c)) {
		for _, key := range c.Keys(table) {
			pipe.HSet(ctx, table+"|"+key, c[table][key])
		}
	}
	_, err := pipe.Exec(ctx)
	return err
}

// Save writes the rows as a config_db.json.
func (c Config) Save(path string) error {
	file := map[string]map[string]map[string]any{}
	for table, rows := range c {
		file[table] = map[string]map[string]any{}
		for key, row := range rows {
			fields := map[string]any{}
			for field, value := range row {
				if list, isList := strings.CutSuffix(field, "@"); isList {
					fields[list] = strings.Split(value, ",")
				} else if field != "NULL" {
					fields[field] = value
				}
			}
			file[table][key] = fields
		}
	}
	text, err := json.MarshalIndent(file, "", "    ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}

// Load reads a config_db.json.
func Load(path string) (Config, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file map[string]map[string]map[string]any
	if err := json.Unmarshal(text, &file); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	config := Config{}
	for table, rows := range file {
		for key, row := range rows {
			var fields []string
			for field, value := range row {
				list, isList := value.([]any)
				if !isList {
					fields = append(fields, field, fmt.Sprint(value))
					continue
				}
				members := make([]string, len(list))
				for i, member := range list {
					members[i] = fmt.Sprint(member)
				}
				fields = append(fields, field+"@", strings.Join(members, ","))
			}
			config.Set(table, key, fields...)
		}
	}
	return config, nil
}
