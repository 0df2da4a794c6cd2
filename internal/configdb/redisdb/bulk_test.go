package redisdb

import (
	"fmt"
	"strings"
	"testing"

	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/testenv"
)

// The library's client is the judge of what our own pipelines write and read.
func TestBulkAgreesWithTheClient(t *testing.T) {
	server, ctx := testenv.StartRedis(t), t.Context()
	client, conn := server.Client(4), Open(server.Root)
	defer conn.Close()
	wanted := configdb.DB{
		"T|empty": {}, "T|large": {"f": strings.Repeat("x", 3*respBuffer)}, "T|odd \r\n": {"$1\r\n": "", "": "\r\n"},
		"T|split-1": {"ab": "c"}, "T|split-2": {"a": "bc"},
	}
	for i := range 3 * batchSize {
		wanted[fmt.Sprint("T|", i)] = configdb.Fields{"n": fmt.Sprint(i % 7)}
	}
	client.Set(ctx, loadedMarker, "1", 0)
	client.Set(ctx, "T|no hash", "text", 0)
	if err := conn.Write(ctx, configdb.Diff(nil, wanted)); err != nil {
		t.Fatal(err)
	}
	for key, row := range wanted {
		found := client.HGetAll(ctx, key).Val()
		if delete(found, placeholder); !(configdb.DB{key: found}).Equal(configdb.DB{key: row}) {
			t.Errorf("%q was written as %.80q", key, found)
		}
	}
	if read, err := conn.ReadConfig(ctx); err != nil || !read.Equal(wanted) {
		t.Errorf("error %v, and %d rows differ", err, len(configdb.Diff(read, wanted)))
	}
	if conn.Write(ctx, []configdb.Change{{Key: "T|no hash", New: configdb.Fields{"a": "b"}}}) == nil {
		t.Error("a refused write was not reported")
	}
}
