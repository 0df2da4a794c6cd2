package device

import (
	"errors"
	"sync"
	"time"

	"ucentral-agent/internal/lab/process"
)

const restartDelay = 200 * time.Millisecond

var errNoAgent = errors.New("the switch runs no agent")

// supervisor keeps the agent running, as Restart=always would.
type supervisor struct {
	root, program string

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
	agent, err := process.Start(process.LogFile(s.root, "ucentral-agent"), s.program, "--root", s.root, "run")
	if s.current = agent; err != nil {
		return err
	}
	go func() {
		<-agent.Done()
		time.Sleep(restartDelay)
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.current == agent {
			// A failure shows as the state "stopped".
			_ = s.launch()
		}
	}()
	return nil
}

// stop ends the agent for good, and reports whether it was wanted running.
func (s *supervisor) stop(end func(*process.Process)) bool {
	s.mu.Lock()
	agent := s.current
	s.current = nil
	s.mu.Unlock()
	if agent != nil {
		end(agent)
	}
	return agent != nil
}

// kill ends the agent, which is then started again.
func (s *supervisor) kill() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil {
		return errNoAgent
	}
	s.current.Kill()
	return nil
}

func (s *supervisor) state() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.program == "":
		return "none"
	case s.current == nil:
		return "stopped"
	}
	select {
	case <-s.current.Done():
		return "restarting"
	default:
		return "running"
	}
}
