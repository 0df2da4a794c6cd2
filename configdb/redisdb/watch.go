package redisdb

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"time"

	"ucentral-agent/configdb"
)

// WatchConfig calls changed whenever CONFIG_DB may have changed, until ctx ends. changed must
// not block: Redis buffers events for a slow subscriber without limit. It is told when the
// database has been loaded anew.
func (c *Conn) WatchConfig(ctx context.Context, changed func(reloaded bool)) {
	for ctx.Err() == nil {
		c.watch(ctx, changed)
		select {
		case <-ctx.Done():
		case <-time.After(250 * time.Millisecond):
		}
	}
}

// watch follows one subscription until it breaks. Only the marker of a load matters among the keys,
// so the stream is drained and not parsed; the confirmation that opens it stands for whatever was missed.
func (c *Conn) watch(ctx context.Context, changed func(reloaded bool)) {
	client, err := c.client(configdb.ConfigDB)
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
		var n int
		n, err = conn.Read(buffer)
		// Redis keeps nothing on disk, so after losing it SONiC loads the saved file.
		changed(err != nil || bytes.Contains(buffer[:n], []byte(loadedMarker)))
	}
}
