// Package agent is the daemon. It builds the parts under internal, connects them and runs them.
// Of those parts only the writer changes the switch; the others read, and send it requests.
//
// For programs that have no switch, Render and Plan do what a push does before its first write.
package agent

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"runtime/debug"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"

	"ucentral-agent/agent/internal/alarms"
	"ucentral-agent/agent/internal/controller"
	"ucentral-agent/agent/internal/server"
	"ucentral-agent/agent/internal/writer"
	"ucentral-agent/configdb/redisdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/settings"
	"ucentral-agent/internal/sonic"
)

// Agent manages one switch.
type Agent struct {
	host     sonic.Host
	log      *alarms.Log
	unlock   func()
	redis    *redisdb.Conn
	writer   *writer.Writer
	watchers []func(context.Context)
	// operations is the local API.
	operations *http.ServeMux
}

// New prepares an agent for the switch whose file system is at root. Only one can exist for a switch.
// logLevel is the one that `debug log-level` changes.
func New(root, version string, log *slog.Logger, logLevel *slog.LevelVar) (*Agent, error) {
	host := sonic.Host(root)
	configured, err := settings.Load(host)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(host.Path(api.RunDir), 0o755); err != nil {
		return nil, err
	}
	unlock, err := sonic.Lock(host.Path(api.RunDir, "lock"))
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, errors.New("another ucentral-agent is running on this switch")
	}
	if err != nil {
		return nil, err
	}
	p := buildParts(host, version, &configured, log)
	if _, err := p.facts.Models.Get(); err != nil {
		log.Error("cannot read the image's models", "error", err)
	}
	debug.FreeOSMemory() // parsing the models is most of what the agent ever allocates
	log.Info("running", "version", version, "revision", p.writer.Snapshot().State.Revision)
	return &Agent{
		host: host, log: p.log, unlock: unlock, redis: p.redis, writer: p.writer,
		watchers: p.watchers(), operations: p.operations(logLevel),
	}, nil
}

// Run serves until ctx ends, and then lets a change under way finish.
func (a *Agent) Run(ctx context.Context) error {
	defer a.unlock()
	defer a.redis.Close()
	listener, err := server.Listen(a.host, a.log.Logger)
	if err != nil {
		return err
	}
	if err := controller.RecordCrashes(a.host, a.log.Logger); err != nil {
		a.log.Warn("a crash would not be reported to the controller", "error", err)
	}
	// The sweeps make garbage all day, and at Go's default the heap would stay at twice its contents.
	debug.SetGCPercent(25)

	// The writer outlives the watchers, which may have a last request as they stop.
	var writing sync.WaitGroup
	defer writing.Wait()
	writerCtx, stopWriter := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWriter()
	writing.Go(func() { a.writer.Run(writerCtx) })

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return server.Serve(ctx, listener, a.operations) })
	if link := a.log.Link; link != nil {
		group.Go(func() error { return link.Run(ctx) })
	}
	for _, watch := range a.watchers {
		group.Go(func() error {
			watch(ctx)
			return nil
		})
	}
	return group.Wait()
}
