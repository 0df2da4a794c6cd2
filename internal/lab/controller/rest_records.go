package controller

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
)

func (api *restAPI) getDevice(w http.ResponseWriter, _ *http.Request, d Device) {
	stored := d.Stored
	if stored == nil {
		stored, _ = withUUID([]byte("{}"), d.StoredUUID)
	}
	respond(w, http.StatusOK, map[string]any{
		"serialNumber": d.Serial, "manufacturer": d.Model, "firmware": d.Firmware,
		"configuration": stored, "UUID": d.StoredUUID, "pendingConfiguration": string(d.Pending), "pendingUUID": d.PendingUUID,
	})
}

// getSerials serves the list of devices only in the form that serialOnly asks for.
func (api *restAPI) getSerials(w http.ResponseWriter, r *http.Request) {
	serials := api.Serials()
	offset, _ := strconv.ParseUint(r.URL.Query().Get("offset"), 10, 31)
	respond(w, http.StatusOK, map[string]any{"serialNumbers": page(r, serials[min(int(offset), len(serials)):])})
}

func (api *restAPI) getStatus(w http.ResponseWriter, _ *http.Request, d Device) {
	respond(w, http.StatusOK, map[string]any{
		"serialNumber": d.Serial, "connected": d.Connected, "UUID": d.ReportedUUID, "firmware": d.Firmware, "lastContact": d.LastContact,
	})
}

func (api *restAPI) getCapabilities(w http.ResponseWriter, _ *http.Request, d Device) {
	respond(w, http.StatusOK, map[string]any{"serialNumber": d.Serial, "capabilities": d.Capabilities})
}

func (api *restAPI) getStatistics(w http.ResponseWriter, r *http.Request, d Device) {
	type statistic struct {
		Data     json.RawMessage `json:"data"`
		UUID     uint64          `json:"UUID"`
		Recorded int64           `json:"recorded"`
	}
	states := []statistic{}
	// Both dates count, and 0 stands for none (src/storage/storage_statistics.cpp).
	from, _ := strconv.ParseInt(r.URL.Query().Get("startDate"), 10, 64)
	to, _ := strconv.ParseInt(r.URL.Query().Get("endDate"), 10, 64)
	for _, n := range api.Notifications(d.Serial, "state") {
		if n.Time.Unix() < from || to != 0 && n.Time.Unix() > to {
			continue
		}
		var report struct {
			State json.RawMessage
			UUID  uint64
		}
		_ = json.Unmarshal(n.Params, &report) // it passed when it arrived
		states = append(states, statistic{report.State, report.UUID, n.Time.Unix()})
	}
	lastOnly, _ := strconv.ParseBool(r.URL.Query().Get("lastOnly"))
	switch {
	case !lastOnly:
		respond(w, http.StatusOK, map[string]any{"serialNumber": d.Serial, "data": page(r, states)})
	case !d.Connected:
		deny(w, r, http.StatusBadRequest, 1033, "Device is not currently connected.")
	case len(states) == 0:
		deny(w, r, http.StatusBadRequest, 1154, "Device statistics not available yet.")
	default:
		respond(w, http.StatusOK, states[len(states)-1].Data)
	}
}

func (api *restAPI) getCommands(w http.ResponseWriter, r *http.Request) {
	entries := []entry{}
	api.mu.Lock()
	if record := api.records[r.URL.Query().Get("serialNumber")]; record != nil {
		for _, e := range record.entries {
			entries = append(entries, *e)
		}
	}
	api.mu.Unlock()
	respond(w, http.StatusOK, map[string]any{"commands": page(r, entries)})
}

// page applies the query's newest and limit to a list that is oldest first.
func page[T any](r *http.Request, list []T) []T {
	newest, _ := strconv.ParseBool(r.URL.Query().Get("newest"))
	if newest {
		slices.Reverse(list)
	}
	limit, _ := strconv.Atoi(r.URL.Query().Get("limit"))
	if limit <= 0 {
		limit = 100
	}
	return list[:min(limit, len(list))]
}
