package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"ucentral-agent/internal/testenv"
)

// tripwire stands between the agent and Redis, and strikes between two chosen writes, even within a pipeline.
type tripwire struct {
	mu      sync.Mutex
	writes  int
	allowed int
	strike  func()
	struck  bool
}

func newTripwire(b *box) *tripwire {
	const layout, real, proxy = "var/run/redis/sonic-db/database_config.json", "redis.sock", "tripwire.sock"
	b.file(layout, strings.ReplaceAll(string(testenv.ReadFile(b.t, filepath.Join(b.root, layout))), real, proxy))
	server := b.config.Options().Addr
	listener := must(net.Listen("unix", filepath.Join(filepath.Dir(server), proxy)))(b.t)
	b.t.Cleanup(func() { _ = listener.Close() })
	w := &tripwire{}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go w.relay(client, server)
		}
	}()
	return w
}

// arm lets the given number of writes through, and then calls strike.
func (w *tripwire) arm(allowed int, strike func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writes, w.allowed, w.strike, w.struck = 0, allowed, strike, false
}

// disarm returns the writes since arm, and whether it struck.
func (w *tripwire) disarm() (int, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.strike = nil
	return w.writes, w.struck
}

func (w *tripwire) relay(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("unix", address)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}()
	for reader := bufio.NewReader(client); ; {
		command, err := readCommand(reader)
		if err != nil || !w.pass(command, server) {
			return
		}
	}
}

// pass forwards a command, unless the strike comes before it. It reports whether the connection lives on.
func (w *tripwire) pass(command []byte, server net.Conn) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	words := bytes.SplitN(command, []byte("\r\n"), 4)
	isWrite := len(words) > 2 && slices.Contains([]string{"hset", "hdel", "del"}, strings.ToLower(string(words[2])))
	if !isWrite || w.strike == nil || w.allowed > 0 {
		if _, err := server.Write(command); err != nil {
			return false
		}
	}
	if !isWrite {
		return true
	}
	w.writes++
	if w.strike == nil || w.writes < w.allowed {
		return true
	}
	w.strike()
	w.strike, w.struck = nil, true
	return false
}

// readCommand reads one RESP array of strings, or one inline command.
func readCommand(reader *bufio.Reader) ([]byte, error) {
	command, err := reader.ReadBytes('\n')
	var count int
	_, _ = fmt.Sscanf(string(command), "*%d", &count)
	for i := 0; i < count && err == nil; i++ {
		var head []byte
		var size int
		head, _ = reader.ReadBytes('\n')
		_, err = fmt.Sscanf(string(head), "$%d", &size)
		if err == nil {
			body := make([]byte, size+2)
			_, err = io.ReadFull(reader, body)
			command = append(append(command, head...), body...)
		}
	}
	return command, err
}
