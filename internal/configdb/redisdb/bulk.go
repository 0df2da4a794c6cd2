package redisdb

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"ucentral-agent/internal/configdb"
)

// A push reads and writes every row of a switch. go-redis would allocate several objects for each.

// bulk runs work on a connection of its own to a database, and again while the server is busy.
func (c *Conn) bulk(ctx context.Context, db string, work func(*respConn) error) error {
	return c.do(ctx, db, func(client *redis.Client) error {
		conn, err := dial(ctx, client.Options().Addr, client.Options().DB, busyPatience)
		if err != nil {
			return err
		}
		defer conn.Close()
		conn.out = make([]byte, 0, respBuffer) // room for a usual batch
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		if err = work(conn); ctx.Err() != nil {
			return ctx.Err()
		}
		return err
	})
}

// pipeline sends the commands that ask queues for each item, and has answer read each reply. One batch
// is sent ahead, so that Redis serves it while the one before is read.
func pipeline[T any](conn *respConn, items []T, ask func(T) (commands int), answer func(T) error) error {
	var awaited, sent []T
	for batch := range slices.Chunk(items, batchSize) {
		for _, item := range batch {
			for range ask(item) {
				sent = append(sent, item)
			}
		}
		if err := conn.flush(); err != nil {
			return err
		}
		if err := each(awaited, answer); err != nil {
			return err
		}
		awaited, sent = sent, awaited[:0]
	}
	return each(awaited, answer)
}

func each[T any](items []T, do func(T) error) error {
	for _, item := range items {
		if err := do(item); err != nil {
			return err
		}
	}
	return nil
}

func scan(conn *respConn, pattern string) (keys []string, err error) {
	for cursor := "0"; ; {
		if err = conn.send("SCAN", cursor, "MATCH", pattern, "COUNT", strconv.Itoa(scanSize)); err == nil {
			cursor, err = conn.in.page(func(_ int, key []byte) { keys = append(keys, string(key)) })
		}
		if err != nil || cursor == "0" {
			return keys, err
		}
	}
}

// readRows lets rows that are alike, as most of a switch's are, share their Fields.
func readRows(conn *respConn, keys []string) (configdb.DB, error) {
	db, known := make(configdb.DB, len(keys)), map[string]configdb.Fields{}
	var row rawRow
	return db, pipeline(conn, keys, func(key string) int { conn.queue("HGETALL", key); return 1 }, func(key string) error {
		err := row.read(conn.in)
		if errors.Is(err, errRESPWrongType) {
			return nil
		}
		if err == nil && len(row.ends) > 0 {
			if db[key] = known[string(row.text)]; db[key] == nil {
				text := string(row.text)
				known[text] = row.fields(text)
				db[key] = known[text]
			}
		}
		return err
	})
}

// rawRow is a hash's names and values, of any size, each after its length.
type rawRow struct {
	text         []byte
	starts, ends []int
}

func (r *rawRow) read(in respReader) error {
	r.text, r.starts, r.ends = r.text[:0], r.starts[:0], r.ends[:0]
	count, err := in.header('*')
	for ; count > 0 && err == nil; count-- {
		var size int
		if size, err = in.header('$'); err != nil || size < 0 {
			return errors.Join(err, errRESPSyntax)
		}
		r.text = respAppendHeader(r.text, '$', size)
		start := len(r.text)
		r.starts, r.ends = append(r.starts, start), append(r.ends, start+size)
		for left := size + 2; left > 0 && err == nil; {
			var part []byte
			part, err = in.Peek(min(left, in.Size()))
			r.text, left = append(r.text, part...), left-len(part)
			_, _ = in.Discard(len(part))
		}
	}
	return err
}

// fields cuts the row out of a copy of its text.
func (r *rawRow) fields(text string) configdb.Fields {
	fields := make(configdb.Fields, len(r.ends)/2)
	for i := 1; i < len(r.ends); i += 2 {
		fields[text[r.starts[i-1]:r.ends[i-1]]] = text[r.starts[i]:r.ends[i]]
	}
	delete(fields, placeholder)
	return fields
}
