package containers

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"ucentral-agent/internal/lab/standin"
)

const (
	severityError, severityNotice = 3, 5
	// maxLogBytes is where the file starts over.
	maxLogBytes = 32 << 20
	// pendingMark precedes each task that orchagent lists when it is asked whether it could restart.
	pendingMark = "warmRestartCheck:     "
	checkEnd    = "Restart check result"
)

var syslogLine = regexp.MustCompile(`(?s)^<(\d+)>(.{16})(.*)$`)

// syslog is the switch's /dev/log. Errors become the lab's notices.
type syslog struct {
	conn   *net.UnixConn
	file   *os.File
	record *standin.Record

	// asking lets one caller at a time wait on checked, which gives orchagent's list of pending tasks.
	asking  sync.Mutex
	checked chan []string
}

func listenToSyslog(path string, record *standin.Record) (*syslog, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	_ = os.Remove("/dev/log") // the host's, of which this is a private copy
	conn, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: "/dev/log"})
	return &syslog{conn: conn, file: file, record: record, checked: make(chan []string, 1)}, err
}

func (s *syslog) close() { _ = s.conn.Close() }

func (s *syslog) serve() {
	defer s.file.Close()
	pending, written := []string{}, 0
	for packet := make([]byte, 1<<16); ; {
		size, err := s.conn.Read(packet)
		if err != nil {
			return
		}
		parts := syslogLine.FindStringSubmatch(string(packet[:size]))
		if parts == nil {
			continue
		}
		priority, _ := strconv.Atoi(parts[1])
		severity, stamp, text := priority%8, parts[2], parts[3]
		if severity > severityNotice {
			continue
		}
		if written > maxLogBytes {
			written = 0
			_ = s.file.Truncate(0)
		}
		size, _ = s.file.WriteString(stamp + text + "\n")
		written += size

		_, task, isTask := strings.Cut(text, pendingMark)
		switch {
		case isTask:
			pending = append(pending, task)
		case strings.Contains(text, checkEnd):
			select {
			case s.checked <- pending:
			default:
			}
			pending = []string{}
		case severity <= severityError:
			s.record.Notice("syslog", "%s", text)
		}
	}
}
