package gnmi

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	"ucentral-agent/internal/gate"
	"ucentral-agent/telemetry"
)

const (
	version = "0.10.0"

	maxConnections  = 32
	maxCalls        = 16 // Gets and Subscribes at once, over all clients
	maxRequestBytes = 256 << 10
	maxGetLeaves    = 20_000 // a Get is built whole; a ONCE subscription is not
	leavesPerSecond = 100_000
	// passCost is what a walk of the tree counts for, in leaves, even if it sends nothing.
	passCost = 500
)

// Server is a gNMI server.
type Server struct {
	listener net.Listener
	grpc     *grpc.Server
	service  *service
}

// Listen reads the certificates, which lie under root ("/" on a switch), and opens the port. Nobody is served until Run.
func Listen(settings Settings, root string, source telemetry.Source) (*Server, error) {
	if !settings.Enabled() {
		return nil, errors.New("gnmi.listen is not set")
	}
	if err := settings.Validate(); err != nil {
		return nil, err
	}
	if _, err := settings.loadTLS(root); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", settings.Listen)
	if err != nil {
		return nil, fmt.Errorf("gnmi.listen: %w", err)
	}
	// The files are read for each handshake, so that renewed certificates need no restart.
	renewing := &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return settings.loadTLS(root) }}
	s := &Server{
		listener: gate.New(listener, maxConnections),
		service:  newService(source),
		grpc: grpc.NewServer(
			grpc.Creds(admittingTLS{credentials.NewTLS(renewing)}),
			grpc.ConnectionTimeout(gate.Handshake),
			grpc.MaxConcurrentStreams(2*maxCalls), // so that one too many is refused, and does not wait unanswered
			grpc.MaxRecvMsgSize(maxRequestBytes),
			grpc.MaxHeaderListSize(16<<10),
			grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionIdle: 5 * time.Minute, Time: time.Minute}),
			grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
			grpc.WaitForHandlers(true),
		),
	}
	pb.RegisterGNMIServer(s.grpc, s.service)
	return s, nil
}

// admittingTLS gives a connection one of the server's places only after its handshake.
type admittingTLS struct {
	credentials.TransportCredentials
}

func (a admittingTLS) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, peer, err := a.TransportCredentials.ServerHandshake(raw)
	if err != nil {
		return nil, nil, err
	}
	if err := gate.Admit(raw); err != nil {
		return nil, nil, errors.Join(err, conn.Close())
	}
	return conn, peer, nil
}

// Addr returns the port's address.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Close ends every call and closes the port, which ends Run.
func (s *Server) Close() {
	s.grpc.Stop()
	s.listener.Close()
}

// Run serves until the context ends, then closes the server and returns nil.
func (s *Server) Run(ctx context.Context) error {
	defer s.Close()
	defer context.AfterFunc(ctx, s.Close)()
	if err := s.grpc.Serve(s.listener); err != nil && !errors.Is(err, grpc.ErrServerStopped) {
		return fmt.Errorf("serve gNMI: %w", err)
	}
	return nil
}

type service struct {
	pb.UnimplementedGNMIServer
	source   telemetry.Source
	tree     []*section
	calls    *semaphore.Weighted
	pace     pacer
	patience time.Duration // with a client that neither sends its request nor reads
}

func newService(source telemetry.Source) *service {
	return &service{
		source:   source,
		tree:     slices.Concat(openConfigSections(), ownSections()),
		calls:    semaphore.NewWeighted(maxCalls),
		patience: 30 * time.Second,
	}
}

func encodings() []pb.Encoding {
	return []pb.Encoding{pb.Encoding_JSON, pb.Encoding_PROTO, pb.Encoding_JSON_IETF}
}

func (*service) Capabilities(context.Context, *pb.CapabilityRequest) (*pb.CapabilityResponse, error) {
	return &pb.CapabilityResponse{SupportedModels: models(), SupportedEncodings: encodings(), GNMIVersion: version}, nil
}

func (*service) Set(context.Context, *pb.SetRequest) (*pb.SetResponse, error) {
	return nil, status.Error(codes.Unimplemented, "this server is read-only: configure the switch with a uCentral document")
}

func (s *service) Get(ctx context.Context, request *pb.GetRequest) (*pb.GetResponse, error) {
	if err := s.admit(1); err != nil {
		return nil, err
	}
	defer s.calls.Release(1)
	paths := request.GetPath()
	if len(paths) == 0 {
		paths = []*pb.Path{{}} // the prefix alone
	}
	f, err := checkRequest(request.GetPrefix(), request.GetEncoding(), len(paths))
	if err != nil {
		return nil, err
	}
	if request.GetType() == pb.GetRequest_CONFIG {
		return nil, status.Error(codes.Unimplemented, "this server has only state, no configuration")
	}
	now := s.source.Snapshot()
	if now.Seq == 0 {
		return nil, status.Error(codes.Unavailable, "the switch has not been read yet")
	}

	response, leaves := &pb.GetResponse{}, 0
	for _, path := range paths {
		selected, err := resolve(s.tree, request.GetPrefix(), path)
		if err != nil {
			return nil, err
		}
		before := leaves
		for n := range selected.notifications(s.tree, nil, now, f) {
			leaves += len(n.Update)
			if leaves > maxGetLeaves {
				break
			}
			response.Notification = append(response.Notification, n)
		}
		switch err := s.pace.wait(ctx, passCost+leaves-before); {
		case err != nil:
			return nil, err
		case leaves > maxGetLeaves:
			return nil, status.Errorf(codes.ResourceExhausted, "a Get returns at most %d leaves: ask for less, or subscribe with mode ONCE", maxGetLeaves)
		case leaves == before:
			return nil, status.Errorf(codes.NotFound, "the switch has nothing at %s", pathText(slices.Concat(request.GetPrefix().GetElem(), path.GetElem())))
		}
	}
	return response, nil
}

func (s *service) admit(calls int64) error {
	if !s.calls.TryAcquire(calls) {
		return status.Errorf(codes.ResourceExhausted, "the server takes %d calls at once", maxCalls)
	}
	return nil
}

func checkRequest(prefix *pb.Path, encoding pb.Encoding, paths int) (format, error) {
	const longestTarget = 255 // every notification repeats it
	switch {
	case !slices.Contains(encodings(), encoding):
		return format{}, status.Errorf(codes.Unimplemented, "encoding %v: want one of %v", encoding, encodings())
	case paths == 0 || paths > maxPaths:
		return format{}, status.Errorf(codes.InvalidArgument, "%d paths: want 1 to %d", paths, maxPaths)
	case len(prefix.GetTarget()) > longestTarget:
		return format{}, status.Errorf(codes.InvalidArgument, "a target may have %d bytes", longestTarget)
	}
	return format{encoding: encoding, target: prefix.GetTarget(), origin: prefix.GetOrigin()}, nil
}

// pacer shares leavesPerSecond among all clients, with a second's worth in hand.
type pacer struct {
	mu       sync.Mutex
	paidUpTo time.Time
}

func (p *pacer) wait(ctx context.Context, leaves int) error {
	// Clients that hang up while they wait must not leave the others an ever longer debt.
	const longestDebt = 5 * time.Second
	p.mu.Lock()
	now := time.Now()
	debt := max(p.paidUpTo.Sub(now), -time.Second) + time.Duration(leaves)*time.Second/leavesPerSecond
	until := now.Add(min(debt, longestDebt))
	p.paidUpTo = until
	p.mu.Unlock()
	const shortestSleep = 5 * time.Millisecond // a timer for each notification would cost more than sending it
	if debt < shortestSleep {
		return nil
	}
	return sleepUntil(ctx, until)
}

func sleepUntil(ctx context.Context, until time.Time) error {
	select {
	case <-time.After(time.Until(until)):
		return nil
	case <-ctx.Done():
		return status.FromContextError(ctx.Err()).Err()
	}
}
