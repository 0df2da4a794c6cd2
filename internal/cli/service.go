package cli

import (
	"context"
	"log/slog"
	"sync"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"

	"ucentral-agent/agent"
	"ucentral-agent/configdb/redisdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/redact"
)

const (
	alivePatience = 10 * time.Second
	aliveInterval = 2 * time.Second
)

func runCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "run", Short: "Run the daemon", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			redisdb.Silence()
			level := new(slog.LevelVar)
			daemon, err := agent.New(a.root, a.version, slog.New(slog.NewTextHandler(a.Err, &slog.HandlerOptions{Level: level, ReplaceAttr: redact.LogAttr})), level)
			if err != nil {
				return err
			}
			var notifier sync.WaitGroup
			defer notifier.Wait()
			ctx, stop := context.WithCancel(cmd.Context())
			defer stop()
			notifier.Go(func() { notifySystemd(ctx, a) })
			return daemon.Run(ctx)
		},
	}
}

// alive returns nil if the daemon answers on its socket.
func (a *app) alive(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, alivePatience)
	defer cancel()
	_, err := api.Call[int](ctx, a.host(), "alive", api.Order{})
	return err
}

// notifySystemd vouches only for a daemon that answers. That needs neither Redis nor the controller.
func notifySystemd(ctx context.Context, a *app) {
	if listening, _ := systemd.SdNotify(false, "STATUS=starting"); !listening {
		return
	}
	defer func() { _, _ = systemd.SdNotify(false, systemd.SdNotifyStopping) }()
	for pause := 20 * time.Millisecond; pauseFor(ctx, pause); {
		if a.alive(ctx) == nil {
			_, _ = systemd.SdNotify(false, systemd.SdNotifyReady+"\n"+systemd.SdNotifyWatchdog+"\nSTATUS=")
			pause = aliveInterval
		}
	}
}

// pauseFor waits, and reports whether ctx is still alive.
func pauseFor(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return true
	}
}
