package hardware

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
)

// endsFile, in a switch's root, is how it tells its neighbours of the simulated traffic that a veth cannot carry.
const endsFile = "simulated-ends.json"

// Cable is what a port is cabled to, if that is a switch.
type Cable struct {
	// Root is that of the far switch, and Port its end.
	Root, Port string
	// Uplink says that the far switch is in a higher tier.
	Uplink bool
}

// end is what one switch does to a link. The link's traffic follows from its two ends, so both count the same.
type end struct {
	// Load is the share of the line rate that a job takes at its peaks.
	Load float64 `json:"load,omitempty"`
	// Sends and Takes, unless 0, replace that for the way out and the way in.
	Sends float64 `json:"sends,omitempty"`
	Takes float64 `json:"takes,omitempty"`
	// Pausing is the share of the time for which this end pauses the other. Stormed is that of a storm which it suffers.
	Pausing float64 `json:"pausing,omitempty"`
	Stormed float64 `json:"stormed,omitempty"`
}

// cables exchanges ends with the neighbours. A pause thus takes a poll for each hop, where a real one takes microseconds.
type cables struct {
	root string
	plan map[string]Cable
	told []byte
}

// farEnds returns them by our own ports. A neighbour that has said nothing yet is idle, as a server is.
func (c *cables) farEnds() map[string]end {
	far, said := map[string]end{}, map[string]map[string]end{}
	for port, cable := range c.plan {
		ends, read := said[cable.Root]
		if !read {
			text, _ := os.ReadFile(filepath.Join(cable.Root, endsFile))
			_ = json.Unmarshal(text, &ends)
			said[cable.Root] = ends
		}
		far[port] = ends[cable.Port]
	}
	return far
}

// tell is tried again at the next poll if it fails.
func (c *cables) tell(ends map[string]*end) {
	path := filepath.Join(c.root, endsFile)
	text, err := json.Marshal(ends)
	if err != nil || bytes.Equal(text, c.told) {
		return
	}
	if err := os.WriteFile(path+".new", text, 0o644); err != nil {
		return
	}
	if err := os.Rename(path+".new", path); err == nil {
		c.told = text
	}
}

// feeds reports whether traffic that comes in by one port may leave by another. Routes go up and then down, and never back.
func (c *cables) feeds(in, out string) bool {
	from, to := c.plan[in], c.plan[out]
	return in != out && (!from.Uplink || !to.Uplink) && (from.Root == "" || from.Root != to.Root)
}
