package controller

import (
	"net"
	"sync"
	"sync/atomic"
)

// The gateway serves each REST connection on a thread for as long as it is open (src/framework/RESTAPI_ExtServer.h).
// Poco queues some more connections, and drops the rest.
const (
	restThreads = 128
	restQueue   = 64
)

type threadListener struct {
	net.Listener
	threads chan struct{}
	open    atomic.Int32
}

func limitThreads(listener net.Listener) net.Listener {
	return &threadListener{Listener: listener, threads: make(chan struct{}, restThreads)}
}

func (l *threadListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if l.open.Load() >= restThreads+restQueue {
			_ = conn.Close()
			continue
		}
		l.open.Add(1)
		queued := &threadConn{Conn: conn, listener: l, served: make(chan struct{}), closed: make(chan struct{})}
		go queued.occupyThread()
		return queued, nil
	}
}

// threadConn is not read until it has a thread.
type threadConn struct {
	net.Conn
	listener       *threadListener
	served, closed chan struct{}
	closing        sync.Once
}

func (c *threadConn) occupyThread() {
	defer c.listener.open.Add(-1)
	select {
	case c.listener.threads <- struct{}{}:
		close(c.served)
		<-c.closed
		<-c.listener.threads
	case <-c.closed:
	}
}

func (c *threadConn) Read(into []byte) (int, error) {
	select {
	case <-c.served:
	case <-c.closed:
	}
	return c.Conn.Read(into)
}

func (c *threadConn) Close() error {
	c.closing.Do(func() { close(c.closed) })
	return c.Conn.Close()
}
