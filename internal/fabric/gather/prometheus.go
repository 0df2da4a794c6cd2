package gather

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/diagnosis"
)

const (
	queryPatience = 2 * time.Minute // Prometheus's own default
	// maxAnswerBytes is about 250,000 series.
	maxAnswerBytes = 64 << 20
)

// Prometheus is a server that scrapes the agents.
type Prometheus struct{ query *url.URL }

// NewPrometheus takes the server's address. A user and a password in it are sent as basic authentication.
func NewPrometheus(address string) (Prometheus, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return Prometheus{}, errors.New("expected an address such as http://HOST:9090") // not repeated, in case it holds a secret
	}
	return Prometheus{u.JoinPath("api/v1/query")}, nil
}

// At works out each switch's sample from its metrics at a time. They have no windows of packets, since scrapes are not aligned.
func (p Prometheus) At(ctx context.Context, plan *fabric.Plan, at time.Time) (*diagnosis.Picture, error) {
	const stale = `ucentral_counters_stale{group="port"}`
	scraped, err := p.ask(ctx, fmt.Sprintf("%s and time() - timestamp(%[1]s) <= %.0f", stale, maxAge.Seconds()), at)
	if err != nil {
		return nil, err
	}
	ports := map[string]map[string]*api.PortSample{} // by instance and name
	for _, f := range slices.Concat(linkFigures(), trafficFigures()) {
		found, err := p.ask(ctx, f.query, at)
		if err != nil {
			return nil, err
		}
		for _, s := range found {
			instance, name := s.Metric["instance"], s.Metric["device"]
			if ports[instance] == nil {
				ports[instance] = map[string]*api.PortSample{}
			}
			if ports[instance][name] == nil {
				ports[instance][name] = &api.PortSample{Name: name, State: api.PortUnknown}
			}
			f.set(ports[instance][name], s.number, s.Metric)
		}
	}
	picture, find := newPicture(at), finder(plan)
	for _, s := range scraped {
		instance := s.Metric["instance"]
		if d := find(instance); d != nil && picture.Samples[d] == nil {
			delete(picture.Unseen, d)
			record(picture, d, sampleOf(ports[instance], s.number != 0, at), nil)
		}
	}
	for _, d := range plan.Switches {
		if picture.Samples[d] == nil && picture.Unseen[d] == "" {
			picture.Unseen[d] = "Prometheus has no scrape from then whose label instance is its name or address"
		}
	}
	return picture, nil
}

func sampleOf(ports map[string]*api.PortSample, stale bool, at time.Time) *api.Sample {
	sample := &api.Sample{Time: at}
	for _, p := range ports {
		sample.Ports = append(sample.Ports, *p)
	}
	switch {
	case stale:
		sample.Stale = "its port counters were stale"
	case !slices.ContainsFunc(sample.Ports, func(p api.PortSample) bool { return p.Tx.Valid }):
		sample.Stale = "Prometheus has too few scrapes of it for a rate"
	}
	return sample
}

// finder returns a function that gives the switch of an instance, with or without a port, or nil.
func finder(plan *fabric.Plan) func(instance string) *fabric.Device {
	byAddress := map[string]*fabric.Device{}
	for _, d := range plan.Switches {
		if address, err := d.Destination(); err == nil {
			byAddress[strings.ToLower(address)] = d
		}
	}
	return func(instance string) *fabric.Device {
		if host, _, err := net.SplitHostPort(instance); err == nil {
			instance = host
		}
		if d := byAddress[strings.ToLower(instance)]; d != nil {
			return d
		}
		if d := plan.Find(instance); d != nil && d.Role != fabric.Server {
			return d
		}
		return nil
	}
}

// series is one of an instant query's answer.
type series struct {
	Metric map[string]string
	Value  [2]any
	number float64
}

// ask leaves out the series that have no number.
func (p Prometheus) ask(ctx context.Context, query string, at time.Time) ([]series, error) {
	ctx, cancel := context.WithTimeout(ctx, queryPatience)
	defer cancel()
	form := url.Values{"query": {query}, "time": {at.UTC().Format(time.RFC3339Nano)}}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.query.String(), strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct {
		Status, Error string
		Data          struct{ Result []series }
	}
	err = json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(&answer)
	switch {
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("%s answered HTTP %d %.300s", p.query.Redacted(), response.StatusCode, answer.Error)
	case err != nil || answer.Status != "success":
		return nil, fmt.Errorf("%s gave no answer of Prometheus's within %d MiB", p.query.Redacted(), maxAnswerBytes>>20)
	}
	found := answer.Data.Result[:0]
	for _, s := range answer.Data.Result {
		text, _ := s.Value[1].(string)
		s.number, err = strconv.ParseFloat(text, 64)
		if err == nil && !math.IsNaN(s.number) && !math.IsInf(s.number, 0) {
			found = append(found, s)
		}
	}
	return found, nil
}
