package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/net/netutil"

	"ucentral-agent/internal/jsondoc"
)

const (
	runDir     = "run/ucentral"
	socketPath = runDir + "/agent.sock"
	// readerGroup is the group of SONiC's administrators.
	readerGroup = "admin"
	maxCallers  = 32
	// maxOrder leaves room for a document in which every byte needs an escape.
	maxOrder = 2*jsondoc.MaxBytes + 4096
)

// right is what an operation asks of its caller. Reading is granted by the socket's group.
type right bool

const (
	reads   right = false
	changes right = true
)

func (a *Agent) routes() http.Handler {
	mux := http.NewServeMux()
	route(mux, "status", reads, func(ctx context.Context, _ Order) (Status, error) { return a.Status(ctx), nil })
	route(mux, "plan", reads, func(ctx context.Context, o Order) (PlanView, error) { return a.Plan(ctx, o.Document) })
	route(mux, "history", reads, a.history)
	route(mux, "explain", reads, a.explain)
	route(mux, "show/roce", reads, a.showRoCE)
	route(mux, "show/bgp", reads, a.showBGP)
	route(mux, "show/ars", reads, a.showARS)
	route(mux, "show/cabling", reads, a.showCabling)
	route(mux, "show/ptp", reads, a.showPTP)
	route(mux, "show/paths", reads, a.showPaths)
	route(mux, "drain", changes, a.drain)
	route(mux, "undrain", changes, a.undrain)
	route(mux, "apply", changes, a.apply)
	route(mux, "confirm", changes, a.confirm)
	route(mux, "rollback", changes, a.rollback)
	route(mux, "release", changes, a.release)
	route(mux, "hold", changes, a.hold)
	route(mux, "retry", changes, a.retry)
	a.telemetryRoutes(mux)
	a.upkeepRoutes(mux)
	return mux
}

type callerKey struct{}

func route[T any](mux *http.ServeMux, name string, needs right, operation func(context.Context, Order) (T, error)) {
	mux.HandleFunc("POST /v1/"+name, func(w http.ResponseWriter, r *http.Request) {
		// The daemon's own user can change its files anyway; on a switch that is root.
		uid, known := r.Context().Value(callerKey{}).(int)
		if needs == changes && (!known || (uid != 0 && uid != os.Getuid())) {
			http.Error(w, "only root may "+name+"; use sudo", http.StatusForbidden)
			return
		}
		var order Order
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxOrder)).Decode(&order); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		order.Who = callerName(order.Who)
		result, err := operation(r.Context(), order)
		if err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
			return
		}
		_ = json.NewEncoder(w).Encode(result) // the caller may have left
	})
}

// callerName is who a change is recorded under: root, or the user that sudo names.
func callerName(claimed string) string {
	if claimed == "" {
		return "root"
	}
	return strings.Trim(fmt.Sprintf("%.32q", claimed), `"`)
}

func (a *Agent) listen() (net.Listener, error) {
	path := a.host.Path(socketPath)
	_ = os.Remove(path) // left by a crash: the lock says that nobody serves it
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o660); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	if gid, found := a.groupID(readerGroup); found {
		if err := os.Chown(path, -1, gid); err != nil {
			a.log.Warn("only root can read the agent's state", "error", err)
		}
	}
	return listener, nil
}

// groupID looks in the switch's own group file, which under --root is not the host's.
func (a *Agent) groupID(name string) (int, bool) {
	groups, _ := os.ReadFile(a.host.Path("etc/group"))
	for line := range strings.Lines(string(groups)) {
		if fields := strings.Split(line, ":"); len(fields) > 2 && fields[0] == name {
			gid, err := strconv.Atoi(fields[2])
			return gid, err == nil
		}
	}
	return 0, false
}

func (a *Agent) serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: a.routes(), ReadTimeout: 10 * time.Second, IdleTimeout: 10 * time.Second,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			if caller, ok := conn.RemoteAddr().(peer); ok {
				return context.WithValue(ctx, callerKey{}, int(caller))
			}
			return ctx
		},
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(netutil.LimitListener(credentialListener{listener}, maxCallers)); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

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
