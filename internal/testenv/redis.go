package testenv

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"

	"ucentral-agent/internal/lab/image"
)

// Redis is a real, empty redis-server inside a scratch switch file system.
type Redis struct {
	Root   string // the switch's file system, as --root takes it
	Socket string

	t      testing.TB
	server *exec.Cmd
}

// StartRedis starts a server that ends with the test.
func StartRedis(t testing.TB) *Redis {
	t.Helper()
	// t.TempDir holds the test's name, which can pass the length limit of a socket path.
	root, err := os.MkdirTemp("", "switch")
	if err != nil {
		t.Fatal(err)
	}
	r := &Redis{Root: root, Socket: filepath.Join(root, "var/run/redis/redis.sock"), t: t}
	t.Cleanup(func() {
		r.Kill()
		_ = os.RemoveAll(root)
	})
	WriteFile(t, filepath.Join(root, "var/run/redis/sonic-db/database_config.json"), image.DatabaseConfig, 0o644)
	r.Start()
	return r
}

// Start starts the server again after Kill, with what SAVE last stored.
func (r *Redis) Start() {
	r.t.Helper()
	r.server = exec.Command(Program(r.t, "redis-server"), "--port", "0", "--unixsocket", r.Socket,
		"--save", "", "--dir", r.Root, "--notify-keyspace-events", "AKE")
	r.server.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := r.server.Start(); err != nil {
		r.t.Fatal(err)
	}
	Eventually(r.t, func() error {
		if _, err := os.Stat(r.Socket); err != nil {
			return err
		}
		client := redis.NewClient(&redis.Options{Network: "unix", Addr: r.Socket})
		defer client.Close()
		return client.Ping(context.Background()).Err()
	})
}

// Kill ends the server at once.
func (r *Redis) Kill() {
	if r.server != nil {
		_ = r.server.Process.Kill()
		_ = r.server.Wait()
		_ = os.Remove(r.Socket)
		r.server = nil
	}
}

// Client returns a client of one database, closed with the test.
func (r *Redis) Client(db int) *redis.Client {
	client := redis.NewClient(&redis.Options{Network: "unix", Addr: r.Socket, DB: db, Protocol: 2})
	r.t.Cleanup(func() { _ = client.Close() })
	return client
}
