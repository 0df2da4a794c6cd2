// Package ucentral is the device's side of the uCentral protocol: JSON-RPC over a WebSocket with mutual TLS.
// It follows the behaviour of TIP's OpenWiFi gateway (wlan-cloud-ucentralgw), and knows no SONiC table.
package ucentral

import (
	"cmp"
	"context"
	"log/slog"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Config says how to reach the controller. When the files change, the client connects anew with them.
type Config struct {
	Server     string // host[:15002]
	ServerName string // the name that the controller's certificate must hold; default: Server's host
	CertFile   string
	KeyFile    string
	CAFile     string
	// UploadCAFile, if set, has further CAs for the controller's file server.
	UploadCAFile string
	// Handlers serve the commands that the protocol alone cannot, by method.
	Handlers map[string]Handler
	Dial     func(ctx context.Context, network, address string) (net.Conn, error) // optional
	Log      *slog.Logger                                                         // optional

	PingInterval time.Duration // default 30 s
	DeadAfter    time.Duration // silence that means a dead link; default 75 s
	StallAfter   time.Duration // time allowed to dial, or to read or write one message; default 30 s
	MinBackoff   time.Duration // longest wait before the first retry; default 4 s
	MaxBackoff   time.Duration // longest wait before any retry; default 60 s
	StableAfter  time.Duration // a connection that lasts this long resets the back-off; default 60 s
	WatchEvery   time.Duration // how often the files are looked at for a change; default 5 s
	SettleAfter  time.Duration // time allowed for the controller to act on a reply; default 10 s
}

func (c Config) withDefaults() Config {
	c.PingInterval = cmp.Or(c.PingInterval, 30*time.Second)
	c.DeadAfter = cmp.Or(c.DeadAfter, 75*time.Second)
	c.StallAfter = cmp.Or(c.StallAfter, 30*time.Second)
	c.MinBackoff = cmp.Or(c.MinBackoff, 4*time.Second)
	c.MaxBackoff = cmp.Or(c.MaxBackoff, time.Minute)
	c.StableAfter = cmp.Or(c.StableAfter, time.Minute)
	c.WatchEvery = cmp.Or(c.WatchEvery, 5*time.Second)
	c.SettleAfter = cmp.Or(c.SettleAfter, 10*time.Second)
	if c.Dial == nil {
		c.Dial = new(net.Dialer).DialContext
	}
	return c
}

// Values of Status.Error. The gateway adopts a configuration on any answer but Refused.
const (
	Applied       = 0
	AppliedInPart = 1
	Refused       = 2
)

// Status is the verdict on a command.
type Status struct {
	Error    int         `json:"error"`
	Text     string      `json:"text"`
	Rejected []Rejection `json:"rejected"`
}

// Rejection is one part of a document that was not applied.
type Rejection struct {
	Parameter any    `json:"parameter"` // any JSON that identifies the part
	Reason    string `json:"reason"`
}

// Device is the switch behind the client. Its methods are called concurrently, also while Configure runs.
type Device interface {
	// Describe is called for each connection. The client adds platform, compress_cmd and serial.
	Describe(ctx context.Context) (firmware string, capabilities map[string]any)
	// UUID is that of the running configuration, or 0. It must not block.
	UUID() uint64
	// Configure gets one document at a time, in order of arrival, within the size and nesting limits but not yet
	// known to be valid JSON. Its context is Run's: it does not end when the link drops.
	Configure(ctx context.Context, uuid uint64, document []byte, origin Origin, arrived time.Time) Status
	// State returns a value that encodes as a JSON object.
	State(ctx context.Context) (any, error)
	// Health returns a score from 0 to 100 and its reasons.
	Health(ctx context.Context) (sanity int, data any)
	// Intervals is read anew after each Configure. Zero means 60 s.
	Intervals() (state, health time.Duration)
}

// Link is the state of the connection to the controller.
type Link struct {
	Server            string      `json:"server"`
	Serial            string      `json:"serial,omitempty"`
	Connected         bool        `json:"connected"`
	Since             time.Time   `json:"since,omitzero"`    // when Connected last changed
	Problem           string      `json:"problem,omitempty"` // why the link is down, in plain words
	ProblemCode       ProblemCode `json:"problem-code,omitempty"`
	CertificateExpiry time.Time   `json:"certificate-expiry,omitzero"`
	Dropped           uint64      `json:"dropped"` // notifications that were never sent
}

// Client keeps a device connected to its controller.
type Client struct {
	config  Config
	device  Device
	log     *slog.Logger
	outbox  *outbox
	backlog *backlog
	resyncs resyncs
	tap     tap

	jobs     chan job
	handling atomic.Int32 // commands with a Handler that wait or run

	mu         sync.Mutex
	link       Link
	serverName string
	current    *session
	announced  map[string]any
}

// NewClient makes a client, which does nothing until Run.
func NewClient(config Config, device Device) *Client {
	config = config.withDefaults()
	return &Client{
		config: config, device: device, resyncs: resyncs{settleAfter: config.SettleAfter},
		log:    cmp.Or(config.Log, slog.New(slog.DiscardHandler)),
		outbox: newOutbox(), backlog: newBacklog(), jobs: make(chan job, maxJobs),
		link: Link{Server: config.Server, Since: time.Now()}, serverName: config.ServerName,
	}
}

// Run connects, and reconnects, until ctx ends; it then waits for a running Configure or Handler and returns nil.
// Its only error is a Server that is not an address. Every other problem shows in Link and is retried.
func (c *Client) Run(ctx context.Context) error {
	if _, err := ParseServer(c.config.Server); err != nil {
		c.down(problemf(BadServer, "%v", err))
		return err
	}
	var workers sync.WaitGroup
	defer workers.Wait()
	// The link outlasts ctx until the running document is answered, or its sender would wait for 120 s in vain.
	linkCtx, endLink := context.WithCancel(context.WithoutCancel(ctx))
	workers.Go(func() {
		defer endLink()
		c.configureInTurn(ctx)
	})
	for range maxJobs {
		workers.Go(func() { c.work(ctx) })
	}

	retry := backoff{first: c.config.MinBackoff, limit: c.config.MaxBackoff}
	for {
		lasted, why := c.connect(linkCtx)
		if ctx.Err() != nil {
			c.down(&problem{})
			return nil
		}
		c.down(why)
		if why.code == "" { // the server, the certificates or the capabilities have changed
			continue
		}
		// The gateway refuses a device only after the upgrade, so a successful dial proves nothing.
		if lasted >= c.config.StableAfter {
			retry.reset()
		}
		select {
		case <-time.After(retry.next()):
		case <-ctx.Done():
			return nil
		}
	}
}

// Link returns the state of the connection.
func (c *Client) Link() Link {
	c.mu.Lock()
	defer c.mu.Unlock()
	link := c.link
	link.Dropped = c.outbox.dropped.Load()
	return link
}

// Config returns the settings of the next connection.
func (c *Client) Config() Config {
	c.mu.Lock()
	defer c.mu.Unlock()
	config := c.config
	config.Server, config.ServerName = c.link.Server, c.serverName
	return config
}

// Redirect moves the client to another controller, once no command is left to answer.
func (c *Client) Redirect(server, serverName string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.link.Server, c.serverName = server, serverName
}

// Announced returns the capabilities that the device gave for the latest connection. They must not be changed.
func (c *Client) Announced() map[string]any {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.announced
}

// Reannounce connects anew once no command is left to answer: the gateway takes capabilities only from connect.
func (c *Client) Reannounce() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current != nil {
		c.current.outdated.Store(true)
	}
}

func (c *Client) up(s *session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current = s
	c.announced = s.described
	c.link.Connected, c.link.Since, c.link.Problem, c.link.ProblemCode = true, time.Now(), "", ""
	c.log.Info("connected to the controller", "server", c.link.Server, "serial", s.serial)
}

func (c *Client) down(why *problem) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if why.code != "" && why.code != c.link.ProblemCode {
		c.log.Warn("no link to the controller", "server", c.link.Server, "problem", why.text)
	}
	if c.link.Connected {
		c.link.Since = time.Now()
	}
	c.current = nil
	c.link.Connected, c.link.Problem, c.link.ProblemCode = false, why.text, why.code
}

// uuid is never 0, which would switch the gateway's resync off.
func (c *Client) uuid() uint64 { return max(c.device.UUID(), 1) }

// backoff spreads retries over most of a doubling window, so that a fleet does not return all at once.
type backoff struct{ first, limit, window time.Duration }

func (b *backoff) next() time.Duration {
	b.window = min(max(2*b.window, b.first), b.limit)
	return b.window - rand.N(b.window-b.window/10)
}

func (b *backoff) reset() { b.window = 0 }
