package inband

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	batchSize    = 32
	socketBuffer = 4 << 20 // the kernel lowers it to net.core.rmem_max
)

// Receiver feeds an Aggregator from a UDP socket.
type Receiver struct {
	*Aggregator
	conn  *net.UDPConn
	batch *batch
}

// Listen opens the socket that the settings name. Nothing is read until Run.
func Listen(settings Settings) (*Receiver, error) {
	if !settings.Enabled() {
		return nil, errors.New("int.listen is not set")
	}
	aggregator, err := NewAggregator(settings)
	if err != nil {
		return nil, err
	}
	return aggregator.Listen()
}

// Listen opens a socket for an aggregator, whose statistics outlast it.
func (a *Aggregator) Listen() (*Receiver, error) {
	conn, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(a.config.listen))
	if err != nil {
		return nil, fmt.Errorf("int.listen: %w", err)
	}
	raw, err := conn.SyscallConn()
	err = errors.Join(err, conn.SetReadBuffer(socketBuffer))
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("int.listen: %w", err)
	}
	return &Receiver{Aggregator: a, conn: conn, batch: newBatch(raw)}, nil
}

// Addr returns the socket's address.
func (r *Receiver) Addr() net.Addr { return r.conn.LocalAddr() }

// Close closes the socket, which ends Run.
func (r *Receiver) Close() error { return r.conn.Close() }

// Run receives until the context ends, then closes the socket and returns nil.
func (r *Receiver) Run(ctx context.Context) error {
	defer r.Close()
	defer context.AfterFunc(ctx, func() { r.Close() })()
	for {
		if _, err := r.receive(); errors.Is(err, net.ErrClosed) {
			return nil
		} else if err != nil {
			return fmt.Errorf("receive INT reports: %w", err)
		}
	}
}

// receive waits for a batch, aggregates it and returns its size.
func (r *Receiver) receive() (int, error) {
	count, err := r.batch.read()
	if err != nil {
		return 0, err
	}
	now := r.lock()
	defer r.mu.Unlock()
	for i := range count {
		r.add(r.batch.source(i), r.batch.datagram(i), now)
	}
	return count, nil
}

// batch reads datagrams with recvmmsg(2). x/net's ReadBatch does too, but allocates each one's source address.
type batch struct {
	conn    syscall.RawConn
	attempt func(fd uintptr) bool
	count   int
	errno   syscall.Errno
	headers [batchSize]messageHeader
	vectors [batchSize]unix.Iovec
	sources [batchSize]unix.RawSockaddrInet6
	// The spare bytes reveal an oversized datagram, and keep the buffers from sharing cache sets.
	buffers [batchSize][maxDatagram + 64]byte
}

// messageHeader is struct mmsghdr.
type messageHeader struct {
	unix.Msghdr
	length uint32
}

func newBatch(conn syscall.RawConn) *batch {
	b := &batch{conn: conn}
	for i := range b.headers {
		b.vectors[i].Base = &b.buffers[i][0]
		b.vectors[i].SetLen(len(b.buffers[i]))
		// One socket has one address family, so the length that the kernel writes back always suits the next call.
		b.headers[i].Msghdr = unix.Msghdr{Name: (*byte)(unsafe.Pointer(&b.sources[i])), Namelen: unix.SizeofSockaddrInet6, Iov: &b.vectors[i], Iovlen: 1}
	}
	b.attempt = func(fd uintptr) bool {
		count, _, errno := unix.Syscall6(unix.SYS_RECVMMSG, fd, uintptr(unsafe.Pointer(&b.headers)), batchSize, 0, 0, 0)
		b.count, b.errno = int(count), errno
		return errno != unix.EAGAIN
	}
	return b
}

func (b *batch) read() (int, error) {
	if err := b.conn.Read(b.attempt); err != nil || b.errno == unix.EINTR {
		return 0, err
	}
	if b.errno != 0 {
		return 0, os.NewSyscallError("recvmmsg", b.errno)
	}
	return b.count, nil
}

func (b *batch) datagram(i int) []byte { return b.buffers[i][:b.headers[i].length] }

func (b *batch) source(i int) netip.Addr {
	source := &b.sources[i]
	if source.Family == unix.AF_INET {
		return netip.AddrFrom4((*unix.RawSockaddrInet4)(unsafe.Pointer(source)).Addr)
	}
	return netip.AddrFrom16(source.Addr).Unmap()
}
