// Package web serves the map of a fabric to a browser. It only reads, and it is given pictures, never a credential.
package web

import (
	"context"
	"embed"
	"encoding/json"
	"io/fs"
	"net/http"
	"time"

	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/diagnosis"
)

//go:embed page
var embedded embed.FS

// Options is what the page is made from.
type Options struct {
	Plan *fabric.Plan
	// Look asks the switches. It is called only for a page that is open, and at most once in an Interval.
	Look     func(context.Context) (*diagnosis.Picture, error)
	Interval time.Duration
	// Hosts are the names that a browser may use, besides localhost and the address that it connects to.
	Hosts []string
}

// Handler serves the page and its data. A look ends with ctx, and not with the request that began it.
func Handler(ctx context.Context, options Options) http.Handler {
	watch := &watcher{Options: options, ctx: ctx}
	files, _ := fs.Sub(embedded, "page") // the name is valid
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(files))
	mux.HandleFunc("GET /api/overview", func(w http.ResponseWriter, r *http.Request) {
		v, err := watch.fresh(r.Context())
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		reply(w, timedOverview{
			overview: v.overview, Interval: options.Interval.Seconds(),
			Age: time.Since(v.answered).Seconds(), Next: time.Until(v.asked.Add(options.Interval)).Seconds(),
		})
	})
	mux.HandleFunc("GET /api/device", func(w http.ResponseWriter, r *http.Request) {
		device := options.Plan.Find(r.FormValue("name"))
		if device == nil {
			http.Error(w, "The plan has no switch or server of that name.", http.StatusNotFound)
			return
		}
		reply(w, watch.latest().describe(device))
	})
	mux.HandleFunc("GET /api/search", func(w http.ResponseWriter, r *http.Request) {
		reply(w, search(options.Plan, r.FormValue("text")))
	})
	return guard(options.Hosts, mux)
}

// timedOverview has its times in seconds from now, since the browser's clock may differ from ours.
type timedOverview struct {
	*overview
	Interval float64 `json:"interval"`
	Age      float64 `json:"age"`
	Next     float64 `json:"next"`
}

func reply(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // it fails only when the browser has gone
}
