package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/console"
	"ucentral-agent/internal/fabric/diagnosis"
	"ucentral-agent/internal/fabric/gather"
	"ucentral-agent/internal/fabric/web"
)

func serveCommand(a *app) *cobra.Command {
	var listen string
	var options web.Options
	cmd := &cobra.Command{
		Use: "serve", Short: "Show a live map of the fabric and its causes of trouble in a browser", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			host, _, err := net.SplitHostPort(listen)
			if err != nil {
				return console.Usagef("--listen %.80q: expected HOST:PORT, as 127.0.0.1:8470", listen)
			}
			if options.Interval < time.Second {
				return console.Usagef("--interval %s: expected 1s or more", options.Interval)
			}
			plan, way, err := a.reachPlan()
			if err != nil {
				return err
			}
			options.Plan, options.Hosts = plan, append(options.Hosts, host)
			options.Look = func(ctx context.Context) (*diagnosis.Picture, error) { return gather.Live(ctx, plan, way), ctx.Err() }
			return a.serve(cmd.Context(), listen, options)
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:8470", "the `ADDRESS` to listen on; the page has no login")
	cmd.Flags().DurationVar(&options.Interval, "interval", 10*time.Second, "how often to ask the switches, while a page is open")
	cmd.Flags().StringSliceVar(&options.Hosts, "allow-host", nil, "a further `NAME` by which a browser may reach the page")
	return cmd
}

// serve returns when ctx ends.
func (a *app) serve(ctx context.Context, listen string, options web.Options) error {
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	a.announce(*listener.Addr().(*net.TCPAddr))
	server := &http.Server{Handler: web.Handler(ctx, options), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	stop := context.AfterFunc(ctx, func() { _ = server.Close() })
	defer stop()
	err = server.Serve(listener)
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

func (a *app) announce(address net.TCPAddr) {
	if !address.IP.IsLoopback() {
		a.Warn("warning: the page has no login, so whoever can reach %s sees the fabric", &address)
	}
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	url := "http://" + address.String() + "/"
	if a.JSON {
		_ = json.NewEncoder(a.Out).Encode(map[string]string{"url": url}) // now, since the command does not end by itself
		return
	}
	a.Say("The map is at %s until you press Ctrl-C.", url)
}
