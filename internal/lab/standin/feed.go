package standin

import (
	"context"
	"errors"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"ucentral-agent/internal/lab/sonicdb"
)

const (
	keyspace = "__keyspace@4__:"
	maxBatch = 4096
)

var errFeedLost = errors.New("the subscription to CONFIG_DB ended")

// connect dials once by hand, since the client would log each failure while Redis is away.
func connect(ctx context.Context, root string) (*redis.Client, error) {
	probe, err := new(net.Dialer).DialContext(ctx, "unix", sonicdb.Socket(root))
	if err != nil {
		return nil, err
	}
	_ = probe.Close()
	return sonicdb.Dial(root, sonicdb.ConfigDB), nil
}

// patiently repeats a call for as long as Redis is busy with a script or loading its data.
func patiently(ctx context.Context, call func() error) error {
	for {
		err := call()
		passing := redis.HasErrorPrefix(err, "BUSY") || redis.HasErrorPrefix(err, "LOADING") || redis.HasErrorPrefix(err, "EXECABORT")
		if !passing || ctx.Err() != nil {
			return err
		}
		time.Sleep(redisPause)
	}
}

// An event is a keyspace event, or with no key the answer to a ping.
type event struct {
	key     string
	deleted bool
}

// feed delivers CONFIG_DB's keyspace events. Its channel closes when one may have been lost.
type feed struct {
	pubsub *redis.PubSub
	events chan event
}

func subscribe(ctx context.Context, client *redis.Client) (*feed, error) {
	f := &feed{pubsub: client.PSubscribe(ctx, keyspace+"*"), events: make(chan event, maxBatch)}
	if _, err := f.pubsub.Receive(ctx); err != nil {
		_ = f.pubsub.Close()
		return nil, err
	}
	go func() {
		defer close(f.events)
		for {
			received, err := f.pubsub.Receive(ctx)
			switch message := received.(type) {
			case *redis.Message:
				f.events <- event{key: strings.TrimPrefix(message.Channel, keyspace), deleted: message.Payload == "del"}
			case *redis.Pong:
				f.events <- event{}
			default:
				if !redis.HasErrorPrefix(err, "BUSY") && !redis.HasErrorPrefix(err, "LOADING") {
					return
				}
				f.events <- event{}
			}
		}
	}()
	return f, nil
}

func (f *feed) close() {
	_ = f.pubsub.Close()
	for range f.events {
	}
}

// batch returns an event together with those that have arrived behind it.
func (f *feed) batch(first event) []event {
	events := []event{first}
	for range len(f.events) {
		events = append(events, <-f.events)
	}
	return events
}

// drain returns the events of every write that Redis has made so far.
func (f *feed) drain(ctx context.Context) ([]event, error) {
	if err := f.pubsub.Ping(ctx); err != nil {
		return nil, err
	}
	var events []event
	for e := range f.events {
		if e.key == "" {
			return events, nil
		}
		events = append(events, e)
	}
	return nil, errFeedLost
}
