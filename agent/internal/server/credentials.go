package server

import (
	"net"
	"strconv"
	"syscall"
)

// peer is the user at the other end of a connection, as the kernel vouches for it.
type peer int

func (peer) Network() string  { return "unix" }
func (p peer) String() string { return "uid " + strconv.Itoa(int(p)) }

type credentialListener struct{ net.Listener }

type credentialConn struct {
	net.Conn
	peer peer
}

func (c credentialConn) RemoteAddr() net.Addr { return c.peer }

func (l credentialListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	var credentials *syscall.Ucred
	if raw, err := conn.(*net.UnixConn).SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			credentials, _ = syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED)
		})
	}
	if credentials == nil {
		return conn, nil
	}
	return credentialConn{conn, peer(credentials.Uid)}, nil
}
