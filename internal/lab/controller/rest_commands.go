package controller

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// readCommand returns the body of a command, or nil after refusing it.
func (api *restAPI) readCommand(w http.ResponseWriter, r *http.Request, device Device, required ...string) object {
	var body object
	var serial string
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes)).Decode(&body)
	if err == nil {
		err = json.Unmarshal(body["serialNumber"], &serial)
	}
	switch {
	case api.Busy(device.Serial):
		denyBusy(w, r)
	case err != nil || slices.ContainsFunc(required, func(name string) bool { return body[name] == nil }):
		deny(w, r, http.StatusBadRequest, 1018, "Invalid or missing parameters.")
	case serial != device.Serial:
		deny(w, r, http.StatusBadRequest, 1030, "Serial Number mismatch.")
	default:
		return body
	}
	return nil
}

func denyBusy(w http.ResponseWriter, r *http.Request) {
	deny(w, r, http.StatusBadRequest, 1145, "Device is already executing a command. Please try later.")
}

// postConfigure follows src/RESTAPI/RESTAPI_RPC.cpp: 200 says only that the command was recorded.
func (api *restAPI) postConfigure(w http.ResponseWriter, r *http.Request, device Device) {
	body := api.readCommand(w, r, device, "UUID", "configuration")
	if body == nil {
		return
	}
	document := []byte(body["configuration"])
	var quoted string
	err := json.Unmarshal(document, &quoted)
	if err == nil {
		document = []byte(quoted)
	}
	var members object
	err = json.Unmarshal(document, &members)
	if err == nil {
		err = validate(document)
	}
	if err != nil {
		deny(w, r, http.StatusBadRequest, 1008, "Configuration block type invalid. ("+err.Error()+")")
		return
	}
	if members["uuid"] == nil {
		deny(w, r, http.StatusBadRequest, 1012, "Record could not be updated.")
		return
	}
	when, _ := strconv.ParseInt(string(body["when"]), 10, 64)
	strict, _ := strconv.ParseBool(r.URL.Query().Get("strict"))
	err = api.configure(device.Serial, document, when, func(result entry, _ Reply, err error) { answer(w, result, err, strict) })
	if err != nil { // the document has been read, so another command got in first
		denyBusy(w, r)
	}
}

func answer(w http.ResponseWriter, result entry, err error, strict bool) {
	if errors.Is(err, errStopped) {
		panic(http.ErrAbortHandler) // a killed gateway gives no answer
	}
	status := http.StatusOK
	if strict && result.ErrorCode != 0 {
		status, result.Status = http.StatusBadRequest, "failed"
	}
	respond(w, status, result)
}

// postCommand serves the commands that need a connected device. Each is stored only after its first reply.
func (api *restAPI) postCommand(w http.ResponseWriter, r *http.Request, device Device) {
	method := r.PathValue("command")
	if !slices.Contains([]string{"request", "trace", "script", "leds", "reboot", "fixedconfig"}, method) {
		deny(w, r, http.StatusBadRequest, 1031, "Invalid command.")
		return
	}
	body := api.readCommand(w, r, device)
	if body == nil {
		return
	}
	sent := newEntry(device.Serial, method, nil)
	if method == "trace" || string(body["deferred"]) == "true" {
		sent.WaitingForFile = 1
		body["uri"], _ = json.Marshal(api.expectFile(sent.UUID))
	}
	if method == "request" {
		body["request_uuid"], _ = json.Marshal(sent.UUID)
	}
	if packets := body["numberOfPackets"]; packets != nil && body["duration"] == nil {
		body["packets"] = packets
	}
	body["serial"] = body["serialNumber"]
	delete(body, "serialNumber")
	sent.Details, _ = json.Marshal(body)

	var call *Call
	busy := false
	api.update(func() {
		record := api.record(device.Serial)
		busy = record.busy()
		if !busy && record.session != nil {
			call = record.session.openLasting(method, api.timing.Reply)
		}
	})
	switch {
	case busy:
		denyBusy(w, r)
	case call == nil:
		deny(w, r, http.StatusBadRequest, 1033, "Device is not currently connected.")
	default:
		_, err := call.exchange(sent, sent.Details)
		if err != nil {
			sent.Status, sent.Completed = "failed", time.Now().Unix()
		}
		answer(w, api.store(sent), err, true)
	}
}

// deleteCommand cancels a queued command. A document stays pending (src/RESTAPI/RESTAPI_command.cpp).
func (api *restAPI) deleteCommand(w http.ResponseWriter, r *http.Request) {
	found := false
	api.update(func() {
		record, doomed := api.findEntry(r.PathValue("id"))
		found = doomed != nil
		if found {
			record.entries = slices.DeleteFunc(record.entries, func(e *entry) bool { return e == doomed })
		}
	})
	if !found {
		notFound(w, r)
		return
	}
	respond(w, http.StatusOK, map[string]any{"Code": 0})
}
