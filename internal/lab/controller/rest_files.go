package controller

import (
	"io"
	"net/http"
	"slices"
)

const maxFileBytes = 10_000_000

// expectFile returns the address to which a command's file may be sent once.
func (api *restAPI) expectFile(id string) string {
	api.update(func() { api.uploads = appendBounded(api.uploads, id) })
	return "https://" + api.address + "/v1/upload/" + id
}

// postFile follows src/FileUploader.cpp. It reports success also for a file whose command is not stored yet.
// That command then waits for its file for good.
func (api *restAPI) postFile(w http.ResponseWriter, r *http.Request) {
	id, content := r.PathValue("id"), readFile(r)
	code := 13
	api.update(func() {
		if !slices.Contains(api.uploads, id) || content == nil {
			return
		}
		code = 0
		api.uploads = slices.DeleteFunc(api.uploads, func(other string) bool { return other == id })
		_, stored := api.findEntry(id)
		if stored == nil {
			return
		}
		stored.WaitingForFile = 0
		if len(content) < maxFileBytes {
			stored.file = content
		}
	})
	respond(w, http.StatusOK, map[string]any{"filename": id, "error": code})
}

// readFile returns the first part of type application/octet-stream, or nil.
func readFile(r *http.Request) []byte {
	parts, err := r.MultipartReader()
	if err != nil {
		return nil
	}
	for {
		part, err := parts.NextPart()
		if err != nil {
			return nil
		}
		if part.Header.Get("Content-Type") != "application/octet-stream" {
			continue
		}
		content, err := io.ReadAll(io.LimitReader(part, maxFileBytes))
		if err != nil {
			return nil
		}
		return content
	}
}

func (api *restAPI) getFile(w http.ResponseWriter, r *http.Request) {
	var found entry
	api.mu.Lock()
	_, stored := api.findEntry(r.PathValue("id"))
	if stored != nil && stored.SerialNumber == r.URL.Query().Get("serialNumber") {
		found = *stored
	}
	api.mu.Unlock()
	switch {
	case found.WaitingForFile != 0:
		w.WriteHeader(http.StatusAccepted)
	case found.file == nil:
		notFound(w, r)
	default:
		_, _ = w.Write(found.file)
	}
}
