package device

import (
	"errors"
	"sync"
	"time"

	"ucentral-agent/internal/lab/process"
)

const restartDelay = 200 * time.Millisecond

var errNoAgent = errors.New("the switch runs no agent")

// supervisor keeps a daemon running, as Restart=always would.
type supervisor struct {
	log, program string
	args         []string

	mu      sync.Mutex
	current *process.Process // nil while stopped
}

func (s *supervisor) start() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.program == "":
		return errNoAgent
	case s.current != nil:
		return nil
	}
	return s.launch()
}

func (s *supervisor) launch() error {
	daemon, err := process.Start(s.log, s.program, s.args...)
	s.current = daemon
	if err != nil {
		return err
	}
	go func() {
		<-daemon.Done()
		time.Sleep(restartDelay)
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.current == daemon {
			// A failure shows as the state "stopped".
			_ = s.launch()
		}
	}()
	return nil
}

// stop ends the daemon for good, and reports whether it was wanted running.
func (s *supervisor) stop(end func(*process.Process)) bool {
	s.mu.Lock()
	daemon := s.current
	s.current = nil
	s.mu.Unlock()
	if daemon != nil {
		end(daemon)
	}
	return daemon != nil
}

// kill ends the daemon, which is then started again.
func (s *supervisor) kill() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil {
		return errNoAgent
	}
	s.current.Kill()
	return nil
}

// pid is 0 while the daemon is stopped.
func (s *supervisor) pid() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil {
		return 0
	}
	return s.current.PID()
}

func (s *supervisor) state() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.program == "":
		return "none"
	case s.current == nil:
		return "stopped"
	case s.current.Ended():
		return "restarting"
	}
	return "running"
}
