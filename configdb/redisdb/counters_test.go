package redisdb

import (
	"bufio"
	"bytes"
	"errors"
	"maps"
	"strconv"
	"strings"
	"testing"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/testenv"
)

func TestCounterReaderLetsOneBadKeyCostOnlyItself(t *testing.T) {
	server := testenv.StartRedis(t)
	client, ctx := server.Client(2), t.Context()
	var names []string
	want := map[string]string{}
	for i := range 3 * counterBatch {
		name := strconv.Itoa(i) + "\r\n x"
		names = append(names, name)
		switch i {
		case 5:
			client.Set(ctx, "T:"+name, "no hash", 0)
		case 6:
			client.HSet(ctx, "T:"+name, "b", strings.Repeat("x", 2*respBuffer))
		default:
			client.HSet(ctx, "T:"+name, "b", i)
			want[name] = strconv.Itoa(i)
		}
	}
	reader, fields := NewCounterReader(server.Root), NewCounterFields("missing", "b")
	defer reader.Close()
	got := map[string]string{}
	err := reader.Fields(ctx, configdb.CountersDB, "T:", names, func(int) *CounterFields { return fields },
		func(row, _ int, value []byte) { got[names[row]] = string(value) })
	if err != nil || !maps.Equal(got, want) {
		t.Fatalf("read %d values, want %d; error %v", len(got), len(want), err)
	}
}

func TestCounterReaderPagesAndStopsAtItsLimit(t *testing.T) {
	server := testenv.StartRedis(t)
	pipe, ctx := server.Client(2).Pipeline(), t.Context()
	const count = 5 * counterPage
	for i := range count {
		pipe.HSet(ctx, "MAP", i, i)
		pipe.HSet(ctx, "K:"+strconv.Itoa(i), "a", 1)
	}
	if _, err := pipe.Exec(ctx); err != nil {
		t.Fatal(err)
	}
	reader := NewCounterReader(server.Root)
	defer reader.Close()
	pairs := 0
	err := reader.Hash(ctx, configdb.CountersDB, "MAP", func(field, value []byte) {
		if bytes.Equal(field, value) {
			pairs++
		}
	})
	if err != nil || pairs != count {
		t.Errorf("Hash gave %d pairs, error %v", pairs, err)
	}
	for limit, want := range map[int]bool{counterPage: false, 2 * count: true} {
		keys := 0
		complete, err := reader.Keys(ctx, configdb.CountersDB, "K:*", limit, func([]byte) { keys++ })
		if err != nil || complete != want || (keys == count) != want {
			t.Errorf("limit %d: %d keys, complete %v, error %v", limit, keys, complete, err)
		}
	}
}

func TestRESPTypesABusyServer(t *testing.T) {
	for reply, busy := range map[string]bool{
		"-BUSY Redis is busy running a script.\r\n":           true,
		"-LOADING Redis is loading the dataset in memory\r\n": true,
		"-BUSYKEY Target key name already exists.\r\n":        false,
	} {
		_, err := respReader{bufio.NewReader(strings.NewReader(reply))}.header('*')
		if err == nil || errors.Is(err, ErrRedisBusy) != busy {
			t.Errorf("%q gave %v", reply, err)
		}
	}
}

func FuzzRESPReader(f *testing.F) {
	f.Add([]byte("*2\r\n$1\r\n0\r\n*2\r\n$1\r\na\r\n$-1\r\n"))
	f.Add([]byte("*2\r\n$999999999\r\n"))
	f.Fuzz(func(t *testing.T, reply []byte) {
		_, _ = respReader{bufio.NewReaderSize(bytes.NewReader(reply), 64)}.page(func(_ int, value []byte) {
			if !bytes.Contains(reply, value) {
				t.Fatalf("%q is not in the reply", value)
			}
		})
	})
}
