package redisdb

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"ucentral-agent/configdb"
)

const (
	// batchSize bounds a pipeline, so that orchagent never waits long behind one.
	batchSize = 256
	scanSize  = 1000
	// busyPatience is how long a server that is loading, or running a script, is waited for.
	busyPatience = 10 * time.Second
)

// Conn reaches the databases of one switch. It connects on first use, and again whenever Redis has restarted.
type Conn struct {
	root    string
	mu      sync.Mutex
	clients map[string]*redis.Client
}

// Open returns a Conn for the switch whose file system is at root.
func Open(root string) *Conn { return &Conn{root: root, clients: map[string]*redis.Client{}} }

// Close ends all connections.
func (c *Conn) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, client := range c.clients {
		_ = client.Close()
	}
	clear(c.clients)
}

// Silence stops the client library from logging errors that it also returns.
func Silence() { redis.SetLogger(silent{}) }

type silent struct{}

func (silent) Printf(context.Context, string, ...any) {}

func (c *Conn) client(db string) (*redis.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if client := c.clients[db]; client != nil {
		return client, nil
	}
	layout, err := readLayout(c.root)
	if err != nil {
		return nil, err
	}
	at, ok := layout[db]
	if !ok {
		return nil, fmt.Errorf("database_config.json does not list %s", db)
	}
	c.clients[db] = redis.NewClient(&redis.Options{
		Network: "unix", Addr: at.Socket, DB: at.ID, Protocol: 2, DisableIdentity: true,
		MaxRetries: -1, DialerRetries: 1, PoolSize: 8, MaxIdleConns: 1,
		ReadTimeout: busyPatience, ContextTimeoutEnabled: true,
	})
	return c.clients[db], nil
}

// do runs commands that are safe to repeat, and repeats them while the server is busy or loading.
func (c *Conn) do(ctx context.Context, db string, commands func(*redis.Client) error) error {
	client, err := c.client(db)
	if err != nil {
		return err
	}
	for start := time.Now(); ; {
		err = commands(client)
		if err == nil {
			return nil
		}
		passing := redis.IsLoadingError(err) || redis.HasErrorPrefix(err, "BUSY")
		if !passing {
			return fmt.Errorf("redis, %s: %w", db, err)
		}
		if time.Since(start) > busyPatience {
			return fmt.Errorf("redis, %s: %w: %w", db, ErrRedisBusy, err)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("redis, %s: %w", db, err)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// Rows reads hashes. Keys that are missing, or are not hashes, are left out.
func (c *Conn) Rows(ctx context.Context, db string, keys []string) (configdb.DB, error) {
	rows := make(configdb.DB, len(keys))
	for batch := range slices.Chunk(keys, batchSize) {
		err := c.do(ctx, db, func(client *redis.Client) error { return readRows(ctx, client, batch, rows) })
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}

func readRows(ctx context.Context, client *redis.Client, keys []string, into configdb.DB) error {
	pipe := client.Pipeline()
	for _, key := range keys {
		pipe.HGetAll(ctx, key)
	}
	replies, err := pipe.Exec(ctx)
	if err != nil && !redis.HasErrorPrefix(err, "WRONGTYPE") {
		return err
	}
	for i, reply := range replies {
		row, err := reply.(*redis.MapStringStringCmd).Result()
		if err != nil && !redis.HasErrorPrefix(err, "WRONGTYPE") {
			return err
		}
		if len(row) > 0 {
			delete(row, placeholder)
			into[keys[i]] = row
		}
	}
	return nil
}

// Matching reads every hash whose key matches a glob.
func (c *Conn) Matching(ctx context.Context, db, pattern string) (configdb.DB, error) {
	var keys []string
	err := c.do(ctx, db, func(client *redis.Client) error {
		scan := client.Scan(ctx, 0, pattern, scanSize).Iterator()
		keys = slices.Collect(scan.Vals(ctx))
		return scan.Err()
	})
	if err != nil {
		return nil, err
	}
	return c.Rows(ctx, db, keys)
}

// SWSSRunning reports whether orchagent has brought up the ports, so that evidence can be expected.
func (c *Conn) SWSSRunning(ctx context.Context) (bool, error) {
	var done, objects int64
	err := errors.Join(
		c.do(ctx, configdb.ApplDB, func(client *redis.Client) (err error) {
			done, err = client.Exists(ctx, "PORT_TABLE:PortInitDone").Result()
			return err
		}),
		c.do(ctx, configdb.ASICDB, func(client *redis.Client) (err error) {
			objects, err = client.DBSize(ctx).Result()
			return err
		}))
	return done > 0 && objects > 0, err
}
