package device

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"ucentral-agent/internal/lab/process"
	"ucentral-agent/internal/lab/sonicdb"
)

// redisServer is the switch's database container.
type redisServer struct {
	root    string
	port    int
	process *process.Process // nil before the first start
}

func (r *redisServer) withDB(db int, use func(*redis.Client) error) error {
	client := sonicdb.Dial(r.root, db)
	defer client.Close()
	return use(client)
}

func (r *redisServer) dumpFile() string { return filepath.Join(r.root, "var/run/redis/dump.rdb") }

// start returns once the socket is open, which may be before the data is loaded.
func (r *redisServer) start(settings ...string) (err error) {
	socket := sonicdb.Socket(r.root)
	r.process, err = process.Start(process.LogFile(r.root, "redis"), "redis-server", append([]string{
		"--port", strconv.Itoa(r.port), "--bind", "127.0.0.1", "--unixsocket", socket, "--unixsocketperm", "760", "--dir", filepath.Dir(r.dumpFile()),
		"--save", "", "--notify-keyspace-events", "AKE", "--lua-time-limit", "100",
	}, settings...)...)
	if err != nil {
		return err
	}
	return r.process.AwaitSocket(socket)
}

func (r *redisServer) kill() {
	if r.process != nil {
		r.process.Kill()
	}
}

// replace kills Redis and starts an empty one.
func (r *redisServer) replace() error {
	r.kill()
	_ = os.Remove(r.dumpFile())
	return r.start()
}

// cycle restarts Redis with all its data.
func (r *redisServer) cycle(ctx context.Context, settings ...string) error {
	if err := r.withDB(sonicdb.ConfigDB, func(client *redis.Client) error { return client.ShutdownSave(ctx).Err() }); err != nil {
		return err
	}
	<-r.process.Done()
	return r.start(settings...)
}

// awaitRefusal returns once Redis answers with the given error.
func (r *redisServer) awaitRefusal(ctx context.Context, prefix string, patience time.Duration) error {
	return r.withDB(sonicdb.Appl, func(client *redis.Client) error {
		if err := await(ctx, patience, func() bool { return redis.HasErrorPrefix(client.DBSize(ctx).Err(), prefix) }); err != nil {
			return fmt.Errorf("no %s reply came: %w", prefix, err)
		}
		return nil
	})
}

const spin = `local function now() local t = redis.call('TIME') return t[1] * 1000 + t[2] / 1000 end
local stop = now() + ARGV[1]
while now() < stop do end
return 1`

func (r *redisServer) makeBusy(ctx context.Context, args []string) error {
	duration, err := parseDuration(args[0])
	if err != nil {
		return err
	}
	go func() {
		// awaitRefusal tells whether the script ran.
		_ = r.withDB(sonicdb.Appl, func(client *redis.Client) error {
			return client.Eval(context.WithoutCancel(ctx), spin, nil, duration.Milliseconds()).Err()
		})
	}()
	return r.awaitRefusal(ctx, "BUSY", duration)
}

func (r *redisServer) loadSlowly(ctx context.Context, args []string) (err error) {
	duration := 2 * time.Second
	if len(args) > 0 {
		duration, err = parseDuration(args[0])
		if err != nil {
			return err
		}
	}
	keys := int64(1)
	for _, db := range []int{sonicdb.Appl, sonicdb.ASIC, sonicdb.Counters, sonicdb.ConfigDB, sonicdb.State} {
		if err := r.withDB(db, func(client *redis.Client) error {
			n, err := client.DBSize(ctx).Result()
			keys += n
			return err
		}); err != nil {
			return err
		}
	}
	if err := r.cycle(ctx, "--key-load-delay", strconv.FormatInt(duration.Microseconds()/keys, 10),
		"--loading-process-events-interval-bytes", "1024"); err != nil {
		return err
	}
	return r.awaitRefusal(ctx, "LOADING", duration)
}
