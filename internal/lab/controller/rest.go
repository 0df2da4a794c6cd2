package controller

import (
	"crypto/subtle"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"
)

const maxRequestBytes = 16 << 20

// restAPI is the gateway's REST API (openapi/owgw.yaml), with its file server on the same port.
type restAPI struct {
	*Controller
	secret  string
	address string
	// uploads is the commands whose file has not come yet, oldest first. The controller's lock guards it.
	uploads []string
}

// ServeREST serves a part of the gateway's REST API on a plain TCP listener until stop is called.
// The secret serves as a bearer token and as an API key, with the role root.
func (c *Controller) ServeREST(listener net.Listener, secret string) (stop func()) {
	api := &restAPI{Controller: c, secret: secret, address: listener.Addr().String()}
	routes := http.NewServeMux()
	for pattern, handler := range map[string]http.HandlerFunc{
		"POST /api/v1/device/{serial}/configure":   api.forDevice(api.postConfigure),
		"POST /api/v1/device/{serial}/{command}":   api.forDevice(api.postCommand),
		"GET /api/v1/device/{serial}":              api.forDevice(api.getDevice),
		"GET /api/v1/device/{serial}/status":       api.forDevice(api.getStatus),
		"GET /api/v1/device/{serial}/statistics":   api.forDevice(api.getStatistics),
		"GET /api/v1/device/{serial}/capabilities": api.forDevice(api.getCapabilities),
		"GET /api/v1/devices":                      api.getSerials,
		"GET /api/v1/commands":                     api.getCommands,
		"DELETE /api/v1/command/{id}":              api.deleteCommand,
		"GET /api/v1/file/{id}":                    api.getFile,
	} {
		routes.HandleFunc(pattern, api.authorised(handler))
	}
	routes.HandleFunc("POST /v1/upload/{id}", api.postFile)
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 30 * time.Second, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug)}
	secure := tls.NewListener(limitThreads(listener), &tls.Config{Certificates: c.tls.Certificates, MinVersion: tls.VersionTLS12})
	go func() { _ = server.Serve(secure) }()
	return func() { _ = server.Close() }
}

// authorised reads the bearer token only if there is no API key (src/framework/RESTAPI_Handler.h).
func (api *restAPI) authorised(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		offered, wanted := r.Header.Get("Authorization"), "Bearer "+api.secret
		if key := r.Header.Get("X-API-KEY"); key != "" {
			offered, wanted = key, api.secret
		}
		if subtle.ConstantTimeCompare([]byte(offered), []byte(wanted)) != 1 {
			deny(w, r, http.StatusForbidden, 8, "Invalid token.")
			return
		}
		handler(w, r)
	}
}

// forDevice takes a serial, or a MAC with separators.
func (api *restAPI) forDevice(handler func(http.ResponseWriter, *http.Request, Device)) http.HandlerFunc {
	separators := strings.NewReplacer(":", "", "-", "")
	return func(w http.ResponseWriter, r *http.Request) {
		device := api.Device(normalSerial(separators.Replace(r.PathValue("serial"))))
		if device.Connects == 0 {
			notFound(w, r)
			return
		}
		handler(w, r, device)
	}
}

func respond(w http.ResponseWriter, status int, body any) {
	text, _ := json.Marshal(body) // each part is checked JSON
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", fmt.Sprint(len(text)))
	w.WriteHeader(status)
	_, _ = w.Write(text)
	_ = http.NewResponseController(w).Flush() // a push is committed after its sender has the answer
}

// deny answers with the gateway's error numbers and texts (src/framework/ow_constants.h).
func deny(w http.ResponseWriter, r *http.Request, status, number int, text string) {
	code := status
	if status == http.StatusForbidden {
		code = number
	}
	respond(w, status, map[string]any{"ErrorCode": code, "ErrorDetails": r.Method, "ErrorDescription": fmt.Sprintf("%d: %s", number, text)})
}

func notFound(w http.ResponseWriter, r *http.Request) {
	deny(w, r, http.StatusNotFound, 404, "Resource does not exist.")
}
