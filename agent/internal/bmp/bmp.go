// Package bmp is a BMP station (RFC 7854) on loopback, through which bgpd tells of changes as they happen.
package bmp

import (
	"bufio"
	"context"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/osrg/gobgp/v3/pkg/packet/bgp"
	"github.com/osrg/gobgp/v3/pkg/packet/bmp"

	"ucentral-agent/internal/gate"
)

const (
	// maxMessage holds two extended BGP messages, as a Peer Up can.
	maxMessage = 256 << 10
	maxRouters = 4
)

// The kinds of event.
const (
	Connected    = "connected"
	Disconnected = "disconnected"
	PeerUp       = "peer-up"
	PeerDown     = "peer-down"
	Routes       = "routes"
)

// Event is one thing that bgpd has told. An unnumbered peer appears by its link-local address, which
// on SONiC all links to one neighbour share: an event says that something changed, not on which port.
type Event struct {
	Kind                 string
	Peer                 netip.Addr
	AS                   uint32
	Announced, Withdrawn int
}

// Station is an open port.
type Station struct {
	listener net.Listener
	routers  atomic.Int32
}

// Listen opens a free port on loopback.
func Listen() (*Station, error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return &Station{listener: gate.New(listener, maxRouters)}, nil
}

// Port returns the station's TCP port.
func (s *Station) Port() int { return s.listener.Addr().(*net.TCPAddr).Port }

// Connected reports whether a router has introduced itself and is still there.
func (s *Station) Connected() bool { return s.routers.Load() > 0 }

// Run hands each event to tell until ctx ends, and then closes the port.
func (s *Station) Run(ctx context.Context, tell func(Event)) {
	defer context.AfterFunc(ctx, func() { _ = s.listener.Close() })()
	var readers sync.WaitGroup
	defer readers.Wait()
	for {
		conn, err := s.listener.Accept()
		if err != nil {
			return
		}
		readers.Go(func() {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
			s.read(conn, tell)
		})
	}
}

func (s *Station) read(conn net.Conn, tell func(Event)) {
	scanner := bufio.NewScanner(conn)
	scanner.Buffer(nil, maxMessage)
	scanner.Split(split)
	if !scanner.Scan() || decode(scanner.Bytes()).Kind != Connected {
		return
	}
	if err := gate.Admit(conn); err != nil {
		return
	}
	s.routers.Add(1)
	tell(Event{Kind: Connected})
	for scanner.Scan() {
		if event := decode(scanner.Bytes()); event.Kind != "" {
			tell(event)
		}
	}
	s.routers.Add(-1)
	tell(Event{Kind: Disconnected})
}

// split ends a stream that is not BMP, on which GoBGP's own would wait or spin.
func split(data []byte, atEOF bool) (int, []byte, error) {
	var header bmp.BMPHeader
	if len(data) >= bmp.BMP_HEADER_SIZE && (header.DecodeFromBytes(data) != nil || header.Length < bmp.BMP_HEADER_SIZE || header.Length > maxMessage) {
		return 0, nil, bufio.ErrFinalToken
	}
	return bmp.SplitBMP(data, atEOF)
}

// decode goes by the headers wherever it can: FRR 8.4 puts an empty OPEN in some Peer Up messages.
func decode(message []byte) Event {
	var header bmp.BMPHeader
	var peer bmp.BMPPeerHeader
	if len(message) < bmp.BMP_HEADER_SIZE || header.DecodeFromBytes(message) != nil {
		return Event{}
	}
	if header.Type == bmp.BMP_MSG_INITIATION {
		return Event{Kind: Connected}
	}
	if len(message) < bmp.BMP_HEADER_SIZE+bmp.BMP_PEER_HEADER_SIZE || peer.DecodeFromBytes(message[bmp.BMP_HEADER_SIZE:]) != nil {
		return Event{}
	}
	event := Event{AS: peer.PeerAS}
	event.Peer, _ = netip.AddrFromSlice(peer.PeerAddress)
	switch header.Type {
	case bmp.BMP_MSG_PEER_UP_NOTIFICATION:
		event.Kind = PeerUp
	case bmp.BMP_MSG_PEER_DOWN_NOTIFICATION:
		event.Kind = PeerDown
	case bmp.BMP_MSG_ROUTE_MONITORING:
		event.Kind = Routes
		event.Announced, event.Withdrawn = countRoutes(message)
	}
	return event
}

func countRoutes(message []byte) (announced, withdrawn int) {
	// With a bad attribute, as unnumbered routes have for a next hop, the rest still comes back.
	parsed, _ := bmp.ParseBMPMessage(message)
	if parsed == nil {
		return 0, 0
	}
	monitoring, _ := parsed.Body.(*bmp.BMPRouteMonitoring)
	if monitoring == nil || monitoring.BGPUpdate == nil {
		return 0, 0
	}
	update, isUpdate := monitoring.BGPUpdate.Body.(*bgp.BGPUpdate)
	if !isUpdate {
		return 0, 0
	}
	return len(update.NLRI), len(update.WithdrawnRoutes)
}
