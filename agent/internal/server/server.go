// Package server is the local API's socket: who may ask what, and that no secret leaves. It knows no operation itself.
package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/gate"
	"ucentral-agent/internal/redact"
	"ucentral-agent/internal/sonic"
)

// Reads adds an operation that the socket's group may ask for.
func Reads[T any](mux *http.ServeMux, name string, operation func(context.Context, api.Order) (T, error)) {
	route(mux, name, false, operation)
}

// Changes adds an operation that only root may ask for.
func Changes[T any](mux *http.ServeMux, name string, operation func(context.Context, api.Order) (T, error)) {
	route(mux, name, true, operation)
}

func route[T any](mux *http.ServeMux, name string, needsRoot bool, operation func(context.Context, api.Order) (T, error)) {
	mux.HandleFunc("POST /v1/"+name, limitCallers(name, func(w http.ResponseWriter, r *http.Request) {
		// The daemon's own user can change its files anyway; on a switch that is root.
		uid, known := gate.Peer(r).(peer)
		if needsRoot && (!known || (uid != 0 && int(uid) != os.Getuid())) {
			refuse(w, r, http.StatusForbidden, "only root may %s; use sudo", name)
			return
		}
		var order api.Order
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxOrder)).Decode(&order); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		order.Who = callerName(order.Who)
		result, err := operation(r.Context(), order)
		var answer bytes.Buffer
		if err == nil {
			encoder := json.NewEncoder(&answer)
			encoder.SetEscapeHTML(false) // which would make a < six bytes
			err = encoder.Encode(result)
		}
		if err != nil {
			http.Error(w, redact.Text(err.Error()), http.StatusConflict)
			return
		}
		_, _ = w.Write(redact.JSON(answer.Bytes())) // the caller may have left
	}))
}

// callerName is who a change is recorded under: root, or the user that sudo names.
func callerName(claimed string) string {
	if claimed == "" {
		return "root"
	}
	return strings.Trim(fmt.Sprintf("%.32q", claimed), `"`)
}

// Listen opens the socket. The caller must hold the lock that makes it the only daemon.
func Listen(host sonic.Host, log *slog.Logger) (net.Listener, error) {
	path := host.Path(api.SocketPath)
	_ = os.Remove(path) // left by a crash: the lock says that nobody serves it
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o660); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	if gid, found := groupID(host, api.ReaderGroup); found {
		if err := os.Chown(path, -1, gid); err != nil {
			log.Warn("only root can read the agent's state", "error", err)
		}
	}
	return listener, nil
}

// groupID looks in the switch's own group file, which under --root is not the host's.
func groupID(host sonic.Host, name string) (int, bool) {
	groups, _ := os.ReadFile(host.Path("etc/group"))
	for line := range strings.Lines(string(groups)) {
		if fields := strings.Split(line, ":"); len(fields) > 2 && fields[0] == name {
			gid, err := strconv.Atoi(fields[2])
			return gid, err == nil
		}
	}
	return 0, false
}

// Serve answers until ctx ends.
func Serve(ctx context.Context, listener net.Listener, operations http.Handler) error {
	server := gate.HTTPServer(limitBytes(operations))
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(gate.New(credentialListener{listener}, maxConnections)); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
