package bgp

import (
	"cmp"
	"encoding/binary"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/planes"
	"ucentral-agent/internal/weights"
)

// The modes of wcmp.
const (
	Static   = "static"
	Adaptive = "adaptive"
)

// Paths is what a document asks of path weights, quarantine and pinned hosts. The daemon acts on this, since they change between pushes.
type Paths struct {
	// Mode is "" under plain ECMP.
	Mode string `json:"mode,omitempty"`
	// Local says that this switch's FRR can weight its own next hops.
	Local      bool                `json:"local,omitempty"`
	RouterID   netip.Addr          `json:"router-id,omitzero"`
	Links      []Link              `json:"links,omitempty"`
	Tuning     weights.Tuning      `json:"tuning,omitzero"`
	Quarantine *weights.Quarantine `json:"quarantine,omitempty"`
	Pins       *planes.Pins        `json:"pins,omitempty"`
}

// Link is a port with a session.
type Link struct {
	Port  string `json:"port"`
	Speed int    `json:"speed"`
	// Address is that of a numbered neighbour.
	Address string `json:"address,omitempty"`
	// LocalWeight and AdvertisedWeight are percentages, and 0 where the document gives none.
	LocalWeight      int `json:"local-weight,omitempty"`
	AdvertisedWeight int `json:"advertised-weight,omitempty"`
	// Own and Peer are the link's two ends as INT reports number them, or nil for UsualINTPort.
	Own  *INTPort `json:"own,omitempty"`
	Peer *INTPort `json:"peer,omitempty"`
}

// Session returns FRR's name for the link's neighbour.
func (l Link) Session() string { return cmp.Or(l.Address, l.Port) }

// INTPort is an egress port in INT reports.
type INTPort struct {
	Node   uint32 `json:"node-id"`
	Egress uint32 `json:"egress-port"`
}

// UsualINTPort numbers a port by its switch's router id and the number in its name. It returns nil if either is missing.
func UsualINTPort(routerID netip.Addr, port string) *INTPort {
	digits, named := strings.CutPrefix(port, "Ethernet")
	number, err := strconv.ParseUint(digits, 10, 32)
	if !routerID.Is4() || !named || err != nil {
		return nil
	}
	return &INTPort{binary.BigEndian.Uint32(routerID.AsSlice()), uint32(number)}
}

// Paths returns the weighting, quarantine and pins that the section asks for.
func (c *Config) Paths() Paths {
	return c.paths
}

func (c *Config) readPaths(facts *configdb.Facts) {
	wcmp, quarantine := c.at.Get("wcmp"), c.at.Get("quarantine")
	if !wcmp.Present() && !quarantine.Present() {
		return
	}
	r := pathsReader{Paths: &c.paths, ports: facts.Ports, links: map[*configdb.Port]*Link{}}
	sessions, addresses := c.Ports(), map[string]string{}
	for _, p := range c.peers {
		if port := facts.Ports.Lookup(p.link); port != nil && p.address.Is4() && addresses[p.link] == "" {
			sessions, addresses[p.link] = append(sessions, port), p.spelling
		}
	}
	r.RouterID = c.Loopback.Addr()
	r.Links = make([]Link, len(sessions))
	for i, port := range sessions {
		r.Links[i] = Link{Port: port.Name, Speed: port.Speed, Address: addresses[port.Name]}
		r.links[port] = &r.Links[i]
	}
	if wcmp.Present() {
		r.readWCMP(wcmp, facts.Image)
	}
	if quarantine.Present() {
		r.readQuarantine(quarantine)
	}
}

type pathsReader struct {
	*Paths
	ports *configdb.Ports
	links map[*configdb.Port]*Link
}

func (r pathsReader) selectLinks(selector jsondoc.Value) []*Link {
	var links []*Link
	for _, port := range r.ports.Select(selector) {
		if link := r.links[port]; link != nil {
			links = append(links, link)
		} else {
			selector.Invalid("%s has no session of its own, so it is not a path", port.Name)
		}
	}
	return links
}

func (r pathsReader) readWCMP(wcmp jsondoc.Value, image configdb.Image) {
	r.Local = weighsLocally(image)
	switch release := image.Release; {
	case release != 0 && release < 202205: // FRR 7.5 gives fpmsyncd no weight
		wcmp.Warn("before SONiC 202205 no weight is known to reach this switch's ASIC; it only advertises bandwidths to its neighbours")
	case release != 0 && release < 202411:
		wcmp.Warn("before SONiC 202411 FRR rounds each weight down to a whole percentage, and fpmsyncd distorts or drops the small ones; " +
			"`show paths` says whether they have arrived")
	}
	if !wcmp.IsObject() {
		r.Mode, r.Tuning = wcmp.OneOf(Static, Static, Adaptive), weights.DefaultTuning()
		return
	}
	wcmp.Closed("mode", "local-weights", "advertised-weights", "int-ports", "queue-bytes", "latency-us", "hold-time", "stale-time", "floor")
	r.Mode = wcmp.Get("mode").OneOf(Static, Static, Adaptive)
	r.readWeights(wcmp.Get("advertised-weights"), func(l *Link) *int { return &l.AdvertisedWeight })
	local := wcmp.Get("local-weights")
	r.readWeights(local, func(l *Link) *int { return &l.LocalWeight })
	if local.Present() && !r.Local {
		local.Ignored("FRR before 10.4 (SONiC 202511) ignores the weights that a switch gives its own ports; give the neighbour advertised-weights instead")
		for i := range r.Links {
			r.Links[i].LocalWeight = 0
		}
	}
	r.readINTPorts(wcmp.Get("int-ports"))

	usual := weights.DefaultTuning()
	r.Tuning = weights.Tuning{
		QueueBytes: float64(wcmp.Get("queue-bytes").Int(1, 1<<30, int64(usual.QueueBytes))),
		Latency:    time.Duration(wcmp.Get("latency-us").Int(1, 1e6, usual.Latency.Microseconds())) * time.Microsecond,
		Hold:       seconds(wcmp.Get("hold-time"), 3600, usual.Hold),
		Stale:      seconds(wcmp.Get("stale-time"), 3600, usual.Stale),
		Floor:      int(wcmp.Get("floor").Int(int64(usual.Floor), 50, int64(usual.Floor))),
	}
}

func seconds(v jsondoc.Value, most int64, fallback time.Duration) time.Duration {
	return time.Duration(v.Int(2, most, int64(fallback.Seconds()))) * time.Second
}

func (r pathsReader) readWeights(list jsondoc.Value, field func(*Link) *int) {
	for _, entry := range list.Items() {
		entry.Closed("select-ports", "weight")
		weight := int(entry.Get("weight").Required().Int(1, weights.Full, weights.Full))
		for _, link := range r.selectLinks(entry.Get("select-ports")) {
			if earlier := *field(link); earlier != 0 && earlier != weight {
				entry.Get("select-ports").Invalid("%s has the weight %d already", link.Port, earlier)
			}
			*field(link) = weight
		}
	}
}

func (r pathsReader) readINTPorts(list jsondoc.Value) {
	taken := map[INTPort]bool{}
	end := func(node, egress jsondoc.Value) *INTPort {
		if !node.Present() && !egress.Present() {
			return nil
		}
		port := INTPort{uint32(node.Required().Int(0, math.MaxUint32, 0)), uint32(egress.Required().Int(0, math.MaxUint32, 0))}
		if taken[port] {
			egress.Invalid("port %d of node %d is named twice", port.Egress, port.Node)
		}
		taken[port] = true
		return &port
	}
	for _, entry := range list.Items() {
		entry.Closed("port", "node-id", "egress-port", "peer-node-id", "peer-egress-port")
		own, peer := end(entry.Get("node-id"), entry.Get("egress-port")), end(entry.Get("peer-node-id"), entry.Get("peer-egress-port"))
		switch links := r.selectLinks(entry.Get("port")); {
		case len(links) > 1:
			entry.Get("port").Expected("one port")
		case len(links) == 0:
		case links[0].Own != nil || links[0].Peer != nil:
			entry.Get("port").Invalid("%s has an entry already", links[0].Port)
		default:
			links[0].Own, links[0].Peer = own, peer
		}
	}
}

func (r pathsReader) readQuarantine(section jsondoc.Value) {
	section.Closed("select-ports", "flaps", "window", "hold-time", "min-uplinks")
	q := &weights.Quarantine{
		Flaps:      int(section.Get("flaps").Int(2, 100, 3)),
		Window:     seconds(section.Get("window"), 86400, 5*time.Minute),
		Hold:       seconds(section.Get("hold-time"), 86400, 15*time.Minute),
		MinUplinks: int(section.Get("min-uplinks").Int(1, mostPaths, 2)),
	}
	for _, link := range r.selectLinks(section.Get("select-ports")) {
		if !slices.Contains(q.Ports, link.Port) {
			q.Ports = append(q.Ports, link.Port)
		}
	}
	r.Quarantine = q
}

// weighsLocally reports whether FRR has commit d1d5f666e2, without which an inbound bandwidth is
// accepted and has no effect. Where FRR cannot be asked, the release says which one SONiC pins.
func weighsLocally(image configdb.Image) bool {
	if image.FRR == [3]int{} {
		return image.Release >= 202511
	}
	from := func(first ...int) bool { return slices.Compare(image.FRR[:], first) >= 0 }
	return from(10, 3, 2) || (from(10, 0, 4) && !from(10, 1))
}
