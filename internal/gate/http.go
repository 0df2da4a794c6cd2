package gate

import (
	"context"
	"net"
	"net/http"
)

type connKey struct{}

// HTTPServer returns a server for Listeners. A connection has a place only while a request of its is being answered.
func HTTPServer(handler http.Handler) *http.Server {
	return &http.Server{
		ReadTimeout:    Handshake,
		MaxHeaderBytes: 16 << 10,
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, c)
		},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			c := r.Context().Value(connKey{}).(*conn)
			if err := Admit(c); err != nil {
				w.Header().Set("Connection", "close")
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
				return
			}
			defer c.release()
			handler.ServeHTTP(w, r)
		}),
	}
}

// Peer returns the other end of a request to an HTTPServer.
func Peer(r *http.Request) net.Addr { return r.Context().Value(connKey{}).(*conn).RemoteAddr() }
