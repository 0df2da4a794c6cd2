package redisdb

import (
	"context"
	"fmt"
	"io"
	"net"
	"time"
)

// WatchConfig calls changed whenever CONFIG_DB may have changed, until ctx ends. changed must
// not block: Redis buffers events for a slow subscriber without limit.
func (c *Conn) WatchConfig(ctx context.Context, changed func()) {
	for ctx.Err() == nil {
		c.watch(ctx, changed)
		select {
		case <-ctx.Done():
		case <-time.After(250 * time.Millisecond):
		}
	}
}

// watch follows one subscription until it breaks. Which key changed does not matter, so the
// stream is drained and never parsed; the confirmation that opens it stands for whatever was missed.
func (c *Conn) watch(ctx context.Context, changed func()) {
	client, err := c.client(Config)
	if err != nil {
		return
	}
	conn, err := (&net.Dialer{}).DialContext(ctx, "unix", client.Options().Addr)
	if err != nil {
		return
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if _, err := fmt.Fprintf(conn, "PSUBSCRIBE __keyspace@%d__:*\r\n", client.Options().DB); err != nil {
		return
	}
	buffer := make([]byte, 64<<10)
	if _, err := io.ReadFull(conn, buffer[:1]); err != nil || buffer[0] != '*' { // else an error, such as BUSY
		return
	}
	for err == nil {
		_, err = conn.Read(buffer)
		changed()
	}
}
