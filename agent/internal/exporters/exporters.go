// Package exporters keeps the ports for Prometheus, gNMI and INT open. It changes nothing on the switch.
package exporters

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"ucentral-agent/agent/internal/alarms"
	"ucentral-agent/agent/internal/status"
	"ucentral-agent/agent/internal/wait"
	"ucentral-agent/internal/gate"
	"ucentral-agent/internal/settings"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/telemetry/gnmi"
	"ucentral-agent/telemetry/inband"
)

const (
	listenRetry = 5 * time.Second
	maxScrapers = 16
)

// Ports is the ports that the settings ask for.
type Ports struct {
	Host     sonic.Host
	Settings *settings.Settings
	Status   *status.Reporter
	// INT is nil unless the settings ask for the receiver.
	INT *inband.Aggregator
}

// Run serves them until ctx ends.
func (e Ports) Run(ctx context.Context) {
	var ports sync.WaitGroup
	defer ports.Wait()
	if e.Settings.Metrics != "" {
		ports.Go(func() { e.keepOpen(ctx, alarms.Metrics, func() (service, error) { return e.openMetrics(ctx) }) })
	}
	if e.INT != nil {
		ports.Go(func() { e.keepOpen(ctx, alarms.INT, func() (service, error) { return e.INT.Listen() }) })
		ports.Go(func() { e.watchFirewall(ctx) })
	}
	if e.Settings.GNMI.Enabled() {
		open := func() (service, error) { return gnmi.Listen(e.Settings.GNMI, string(e.Host), e.Status.Monitor) }
		ports.Go(func() { e.keepOpen(ctx, alarms.GNMI, open) })
	}
}

// service is an open port, which Run serves until its context ends.
type service interface {
	Run(ctx context.Context) error
}

// keepOpen retries under an alarm. A port is no reason to stop configuring the switch, and
// its address may be one that only the document brings.
func (e Ports) keepOpen(ctx context.Context, kind alarms.Kind, open func() (service, error)) {
	for {
		port, err := open()
		if err == nil {
			e.Status.Alarms.Set(kind, nil)
			err = port.Run(ctx)
		}
		e.Status.Alarms.Set(kind, err)
		if !wait.Sleep(ctx, listenRetry) {
			return
		}
	}
}

type metricsPort struct {
	listeners []net.Listener
	server    *http.Server
}

func (e Ports) openMetrics(ctx context.Context) (service, error) {
	listeners, err := sonic.Listen(ctx, e.Settings.Metrics)
	if err != nil {
		return nil, fmt.Errorf("metrics: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", e.metricsHandler())
	server := gate.HTTPServer(mux)
	server.WriteTimeout = 30 * time.Second
	return metricsPort{listeners, server}, nil
}

func (p metricsPort) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	defer context.AfterFunc(ctx, func() { _ = p.server.Close() })()
	for _, listener := range p.listeners {
		group.Go(func() error { return p.server.Serve(gate.New(listener, maxScrapers)) })
	}
	if err := group.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("metrics: %w", err)
	}
	return nil
}
