package redisdb

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"
)

const (
	// counterBatch commands keep other clients waiting for about a millisecond.
	counterBatch   = 128
	counterPage    = 512
	counterTimeout = 3 * time.Second
)

// CounterReader reads the hashes that telemetry sweeps. It connects on demand, so after an error
// the next call starts afresh. Values passed to a callback are valid only during that call.
// It is not safe for concurrent use.
type CounterReader struct {
	root  string
	conns map[string]*respConn
}

type respConn struct {
	net.Conn
	in      respReader
	out     []byte
	timeout time.Duration
}

// NewCounterReader returns a reader for the switch whose file system is at root.
func NewCounterReader(root string) *CounterReader {
	return &CounterReader{root: root, conns: map[string]*respConn{}}
}

// Close drops the connections.
func (r *CounterReader) Close() {
	for _, conn := range r.conns {
		_ = conn.Close()
	}
	clear(r.conns)
}

// CounterFields is a list of field names, encoded once.
type CounterFields struct {
	count   int
	encoded []byte
}

// NewCounterFields encodes names.
func NewCounterFields(names ...string) *CounterFields {
	fields := &CounterFields{count: len(names)}
	for _, name := range names {
		fields.encoded = respAppendWord(fields.encoded, name)
	}
	return fields
}

// Fields reads fields of the hashes table+name, for each of names, in bounded batches.
// ask gives a row's fields, or nil to skip it; got is called for each value that exists.
func (r *CounterReader) Fields(ctx context.Context, db, table string, names []string,
	ask func(row int) *CounterFields, got func(row, field int, value []byte),
) error {
	return r.use(ctx, db, func(c *respConn) error {
		batch := make([]int, 0, counterBatch)
		for next := 0; next < len(names); {
			for batch = batch[:0]; next < len(names) && len(batch) < counterBatch; next++ {
				if fields := ask(next); fields != nil && fields.count > 0 {
					c.queueHMGet(table, names[next], fields)
					batch = append(batch, next)
				}
			}
			if err := c.flush(); err != nil {
				return err
			}
			for _, row := range batch {
				count := ask(row).count
				err := c.in.array(func(field int, value []byte) {
					if value != nil && field < count {
						got(row, field, value)
					}
				})
				if err != nil && !errors.Is(err, errRESPWrongType) {
					return err
				}
			}
		}
		return nil
	})
}

// Hash calls each for the fields of one hash of any size. If the hash grows meanwhile, a field may come twice.
func (r *CounterReader) Hash(ctx context.Context, db, key string, each func(field, value []byte)) error {
	var field []byte
	return r.use(ctx, db, func(c *respConn) error {
		for cursor := "0"; ; {
			err := c.send("HSCAN", key, cursor, "COUNT", strconv.Itoa(counterPage))
			if err == nil {
				cursor, err = c.in.page(func(i int, value []byte) {
					if i%2 == 0 {
						field = append(field[:0], value...)
					} else {
						each(field, value)
					}
				})
			}
			if errors.Is(err, errRESPWrongType) {
				return nil
			}
			if err != nil || cursor == "0" {
				return err
			}
		}
	})
}

// Keys calls each for the keys that match pattern, some perhaps twice. It gives up after looking
// at about limit keys, and reports whether it saw them all.
func (r *CounterReader) Keys(ctx context.Context, db, pattern string, limit int, each func(key []byte)) (complete bool, err error) {
	err = r.use(ctx, db, func(c *respConn) (err error) {
		for cursor := "0"; limit > 0 && !complete; limit -= counterPage {
			err = c.send("SCAN", cursor, "MATCH", pattern, "COUNT", strconv.Itoa(counterPage))
			if err != nil {
				return err
			}
			cursor, err = c.in.page(func(_ int, key []byte) { each(key) })
			if err != nil {
				return err
			}
			complete = cursor == "0"
		}
		return nil
	})
	return complete, err
}

// Size returns the number of keys in a database.
func (r *CounterReader) Size(ctx context.Context, db string) (int, error) {
	return r.number(ctx, db, "DBSIZE")
}

// Length returns the number of fields in a hash.
func (r *CounterReader) Length(ctx context.Context, db, key string) (int, error) {
	return r.number(ctx, db, "HLEN", key)
}

func (r *CounterReader) number(ctx context.Context, db string, words ...string) (n int, err error) {
	err = r.use(ctx, db, func(c *respConn) (err error) {
		err = c.send(words...)
		if err != nil {
			return err
		}
		n, err = c.in.header(':')
		if errors.Is(err, errRESPWrongType) {
			return nil
		}
		return err
	})
	return n, err
}

// use runs work on a database's connection. An error leaves replies unread, so it ends the connections.
func (r *CounterReader) use(ctx context.Context, db string, work func(*respConn) error) error {
	conn, err := r.connect(ctx, db)
	if err == nil {
		stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
		err = work(conn)
		if !stop() {
			err = ctx.Err()
		}
	}
	if err != nil {
		r.Close()
		return fmt.Errorf("read %s: %w", db, err)
	}
	return nil
}

func (r *CounterReader) connect(ctx context.Context, db string) (*respConn, error) {
	if conn := r.conns[db]; conn != nil {
		return conn, nil
	}
	layout, err := readLayout(r.root)
	if err != nil {
		return nil, err
	}
	location, ok := layout[db]
	if !ok {
		return nil, errors.New("database_config.json does not list it")
	}
	conn, err := dial(ctx, location.Socket, location.ID, counterTimeout)
	if err == nil {
		r.conns[db] = conn
	}
	return conn, err
}

func dial(ctx context.Context, path string, db int, timeout time.Duration) (*respConn, error) {
	socket, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, "unix", path)
	if err != nil {
		return nil, err
	}
	conn := &respConn{Conn: socket, in: respReader{bufio.NewReaderSize(socket, respBuffer)}, timeout: timeout}
	err = conn.send("SELECT", strconv.Itoa(db))
	if err == nil {
		_, err = conn.in.header('+')
	}
	if err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return conn, nil
}

func (c *respConn) queueHMGet(table, name string, fields *CounterFields) {
	out := respAppendWord(respAppendHeader(c.out, '*', 2+fields.count), "HMGET")
	out = append(append(respAppendHeader(out, '$', len(table)+len(name)), table...), name...)
	c.out = append(append(out, '\r', '\n'), fields.encoded...)
}

func (c *respConn) queue(words ...string) {
	c.out = respAppendHeader(c.out, '*', len(words))
	for _, word := range words {
		c.out = respAppendWord(c.out, word)
	}
}

func (c *respConn) send(words ...string) error {
	c.queue(words...)
	return c.flush()
}

func (c *respConn) flush() error {
	if err := c.SetDeadline(time.Now().Add(c.timeout)); err != nil {
		return err
	}
	_, err := c.Write(c.out)
	c.out = c.out[:0]
	return err
}
