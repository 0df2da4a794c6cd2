package explain

import (
	"slices"
	"time"

	"ucentral-agent/telemetry"
)

const (
	beforeIncident   = 3 * time.Minute
	afterIncident    = time.Minute
	maxIncidents     = 8
	maxIncidentPorts = 16
	maxIncidentPolls = 1024
)

// History is the past of one port. Each series has a value, or null, for each time.
type History struct {
	Port   string            `json:"port"`
	Times  []time.Time       `json:"times"` // the end of each poll or step
	Series map[string]Series `json:"series"`
}

// Series is one quantity over time. For a single poll the peak equals the mean.
type Series struct {
	Mean []telemetry.Gauge `json:"mean"`
	Peak []telemetry.Gauge `json:"peak"`
}

func history(port string, frames []frame) History {
	h := History{Port: port, Times: []time.Time{}, Series: map[string]Series{}}
	var series [signalCount]Series
	for _, f := range frames {
		row, ok := f.rows[port]
		if !ok {
			continue
		}
		h.Times = append(h.Times, f.end)
		for i := range series {
			cell := row*int(signalCount) + i
			series[i].Mean = append(series[i].Mean, f.mean[cell].unpack())
			series[i].Peak = append(series[i].Peak, f.peak[cell].unpack())
		}
	}
	for which := range signalCount {
		if slices.ContainsFunc(series[which].Mean, func(g telemetry.Gauge) bool { return g.Valid }) {
			h.Series[which.String()] = series[which]
		}
	}
	return h
}

// History returns what the recorder holds of a port's last span.
func (e *Engine) History(port string, span time.Duration) History {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return history(port, slices.Concat(e.recorder.since(e.snapshot.At.Add(-span))))
}

// Trend is a port's latest polls, oldest first, for a sparkline.
type Trend struct {
	Rx          []telemetry.Gauge `json:"rx-bits-per-second"`
	Tx          []telemetry.Gauge `json:"tx-bits-per-second"`
	PauseFrames []telemetry.Gauge `json:"pfc-per-second"` // received and sent
}

// Trend returns at most polls values of each series.
func (e *Engine) Trend(port string, polls int) Trend {
	e.mu.RLock()
	defer e.mu.RUnlock()
	var t Trend
	fine := e.recorder.fine
	for _, f := range fine[len(fine)-min(max(polls, 0), len(fine)):] {
		if row, ok := f.rows[port]; ok {
			m := f.mean[row*int(signalCount):]
			t.Rx, t.Tx = append(t.Rx, m[rxBits].unpack()), append(t.Tx, m[txBits].unpack())
			t.PauseFrames = append(t.PauseFrames, sum(m[pauseFramesIn].unpack(), m[pauseFramesOut].unpack()))
		}
	}
	return t
}

// Incident is the recording around a storm or a lossless drop.
type Incident struct {
	Finding  Finding   `json:"finding"`
	Complete bool      `json:"complete"` // the minute after it has been recorded
	Ports    []History `json:"ports"`
}

// incident copies the few ports that matter out of the frames, which the recorder goes on to drop.
type incident struct {
	finding Finding
	ports   []string
	rows    map[string]int
	frames  []frame
}

func (e *Engine) freeze(finding Finding) {
	in := &incident{finding: finding, rows: map[string]int{}}
	involved := slices.Clone(finding.Ports)
	for i := range e.snapshot.Ports {
		port := &e.snapshot.Ports[i]
		if m := measure(e.snapshot, port); sum(m[pauseFramesIn], m[pauseFramesOut]).AtLeast(fewPauseFrames) {
			involved = append(involved, port.Name)
		}
	}
	for _, port := range involved {
		if _, known := in.rows[port]; !known && len(in.ports) < maxIncidentPorts {
			in.rows[port], in.ports = len(in.ports), append(in.ports, port)
		}
	}
	for _, f := range slices.Concat(e.recorder.since(finding.Since.Add(-beforeIncident))) {
		in.extend(&f)
	}
	e.incidents = appendBounded(e.incidents, in, maxIncidents)
}

func (in *incident) over(now time.Time) bool { return now.Sub(in.finding.LastSeen) > afterIncident }

func (in *incident) extend(f *frame) {
	if in.over(f.end) || len(in.frames) >= maxIncidentPolls {
		return
	}
	excerpt := func(all []compact) []compact {
		part := slices.Repeat([]compact{noValue}, len(in.ports)*int(signalCount))
		for i, port := range in.ports {
			if row, ok := f.rows[port]; ok {
				copy(part[i*int(signalCount):][:signalCount], all[row*int(signalCount):])
			}
		}
		return part
	}
	in.frames = append(in.frames, frame{end: f.end, rows: in.rows, mean: excerpt(f.mean), peak: excerpt(f.peak)})
}

// Incidents returns the frozen recordings, the latest first.
func (e *Engine) Incidents() []Incident {
	e.mu.RLock()
	defer e.mu.RUnlock()
	incidents := []Incident{}
	for _, in := range slices.Backward(e.incidents) {
		frozen := Incident{Finding: in.finding, Complete: in.over(e.snapshot.At)}
		for _, port := range in.ports {
			frozen.Ports = append(frozen.Ports, history(port, in.frames))
		}
		incidents = append(incidents, frozen)
	}
	return incidents
}
