package controller

import (
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"time"
)

const maxRequestBytes = 16 << 20

// ServeREST serves two routes of the gateway's REST API (openapi/owgw.yaml) on a plain TCP listener, to holders of
// token, until stop is called. Unlike the gateway, it checks no schema and takes no command for a later time.
func (c *Controller) ServeREST(listener net.Listener, token string) (stop func()) {
	routes := http.NewServeMux()
	route := func(pattern string, answer func(http.ResponseWriter, *http.Request, Device)) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			device := c.Device(normalSerial(r.PathValue("serialNumber")))
			switch {
			case subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1:
				deny(w, r, http.StatusForbidden, 8, "Invalid token.")
			case device.Connects == 0:
				deny(w, r, http.StatusNotFound, 404, "Resource does not exist.")
			default:
				answer(w, r, device)
			}
		})
	}
	route("POST /api/v1/device/{serialNumber}/configure", c.restConfigure)
	route("GET /api/v1/device/{serialNumber}/status", func(w http.ResponseWriter, _ *http.Request, d Device) {
		respond(w, http.StatusOK, map[string]any{"serialNumber": d.Serial, "connected": d.Connected, "UUID": d.ReportedUUID, "firmware": d.Firmware})
	})
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 30 * time.Second, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug)}
	secure := tls.NewListener(listener, &tls.Config{Certificates: c.tls.Certificates, MinVersion: tls.VersionTLS12})
	go func() { _ = server.Serve(secure) }()
	return func() { _ = server.Close() }
}

func respond(w http.ResponseWriter, status int, body map[string]any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// deny answers with the gateway's error numbers and texts (src/framework/ow_constants.h).
func deny(w http.ResponseWriter, r *http.Request, status, number int, text string) {
	code := status
	if status == http.StatusForbidden {
		code = number
	}
	respond(w, status, map[string]any{"ErrorCode": code, "ErrorDetails": r.Method, "ErrorDescription": fmt.Sprintf("%d: %s", number, text)})
}

func (c *Controller) busy(serial string) bool {
	s, err := c.session(serial)
	c.mu.Lock()
	defer c.mu.Unlock()
	return err == nil && len(s.calls) > 0
}

// restConfigure follows src/RESTAPI/RESTAPI_RPC.cpp: 200 says only that the command was recorded, and results is an
// object although the OpenAPI file declares a string.
func (c *Controller) restConfigure(w http.ResponseWriter, r *http.Request, device Device) {
	var request struct {
		SerialNumber, Configuration *string
		UUID                        *uint64
		When                        uint64
	}
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes)).Decode(&request)
	switch {
	case c.busy(device.Serial):
		deny(w, r, http.StatusBadRequest, 1145, "Device is already executing a command. Please try later.")
		return
	case err != nil || request.SerialNumber == nil || request.Configuration == nil || request.UUID == nil || request.When != 0:
		deny(w, r, http.StatusBadRequest, 1018, "Invalid or missing parameters.")
		return
	case *request.SerialNumber != device.Serial:
		deny(w, r, http.StatusBadRequest, 1030, "Serial Number mismatch.")
		return
	}
	document := []byte(*request.Configuration)
	var members map[string]json.RawMessage
	if json.Unmarshal(document, &members) != nil || members["uuid"] == nil {
		deny(w, r, http.StatusBadRequest, 1008, "Configuration block type invalid.")
		return
	}
	var id [16]byte
	_, _ = rand.Read(id[:])
	status, now := http.StatusOK, time.Now().Unix()
	command := map[string]any{
		"UUID": fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]), "command": "configure", "serialNumber": device.Serial,
		"status": "pending", "submitted": now, "executed": 0, "completed": 0, "when": 0, "errorCode": 0, "errorText": "", "results": struct{}{},
	}
	if !device.Connected {
		_ = c.Store(device.Serial, uint64(now), document) // it is an object, and follows the next connect
	} else if reply, err := c.Push(r.Context(), device.Serial, document); err == nil {
		command["status"], command["executed"], command["completed"] = "completed", now, time.Now().Unix()
		command["errorCode"], command["errorText"], command["results"] = reply.Status.Error, reply.Status.Text, reply.Result
		if strict, _ := strconv.ParseBool(r.URL.Query().Get("strict")); strict && reply.Status.Error != 0 {
			status, command["status"] = http.StatusBadRequest, "failed"
		}
	}
	respond(w, status, command)
}
