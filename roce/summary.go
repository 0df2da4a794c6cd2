package roce

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
)

// Summary is the lossless settings that a document comes to on this switch.
type Summary struct {
	Groups []Group `json:"groups,omitempty"`
	Budget Budget  `json:"budget,omitzero"`
	// Hash is the same on switches whose ports, counted along the front panel, have the same effective settings.
	Hash string `json:"hash,omitempty"`
	// DSCPs are those that the document makes lossless, and Mapped those of them that a dscp-map names.
	DSCPs  []int `json:"dscps,omitempty"`
	Mapped []int `json:"mapped-dscps,omitempty"`
	// Lossy has the ports that it marks as lossy on purpose.
	Lossy []string `json:"lossy-ports,omitempty"`
	// FromTemplates says that the switch had no buffer pools, and its HwSKU's templates gave them.
	FromTemplates bool `json:"from-templates,omitempty"`
}

// Group is the ports of one entry that run at one speed. Sizes are bytes.
type Group struct {
	Ports       []string `json:"ports"`
	Speed       int      `json:"speed"` // Mb/s
	CableLength string   `json:"cable-length"`
	Incast      string   `json:"incast-level"`
	Model       string   `json:"traffic-model"`
	Queues      []int    `json:"lossless-queues"`
	// Xoff is 0 where buffermgrd calculates it.
	Xoff int64 `json:"xoff,omitempty"`
	// XoffSource is table, interpolated, extrapolated, raised, formula or buffermgrd, or switch for an entry that adopts.
	XoffSource string `json:"xoff-source"`
	DynamicTh  int    `json:"dynamic-th"`
	// StaticTh takes the place of DynamicTh where the platform's pool is static.
	StaticTh    int64    `json:"static-th,omitempty"`
	ECN         bool     `json:"ecn"`
	MinTh       int64    `json:"min-th,omitempty"`
	MaxTh       int64    `json:"max-th,omitempty"`
	Probability int      `json:"probability,omitempty"`
	Watchdog    Watchdog `json:"watchdog"`
}

// settings is the same for groups that differ only in their ports.
func (g Group) settings() string {
	g.Ports = nil
	return fmt.Sprint(g)
}

func (t *translation) summarise(groups []*group, adopted []Group, budget Budget, poll int64) Summary {
	summary := Summary{Budget: budget}
	digests := make(map[string]*[sha256.Size]byte, len(t.selected))
	for _, g := range groups {
		h, m := g.headroom, g.marking
		if t.dynamic {
			h = headroom{source: sourceBuffermgrd}
		}
		summary.Groups = append(summary.Groups, Group{
			Ports: g.names, Speed: int(g.link.speed), CableLength: g.cableLength(), Incast: g.incast, Model: g.model, Queues: g.queues.members(),
			Xoff: h.xoff, XoffSource: h.source, DynamicTh: int(g.pause.dynamicTh), StaticTh: g.pause.staticTh,
			ECN: g.ecn, MinTh: m.minTh, MaxTh: m.maxTh, Probability: int(m.probability), Watchdog: g.watchdog,
		})
		digest := sha256.Sum256(fmt.Appendln(nil, g.link.speed, g.link.metres, g.queues, g.dscp, h.size, h.xon, h.xoff, h.xonOffset,
			g.pause.dynamicTh, g.pause.staticTh, m.minTh, m.maxTh, m.probability, g.watchdog, poll))
		for _, port := range g.names {
			digests[port] = &digest
		}
	}
	for _, g := range adopted {
		summary.Groups = append(summary.Groups, g)
		digest := sha256.Sum256([]byte(g.settings()))
		for _, port := range g.Ports {
			digests[port] = &digest
		}
	}
	all := sha256.New()
	var line []byte
	for i, port := range t.facts.Ports.All {
		if digest := digests[port.Name]; digest != nil {
			line = append(strconv.AppendInt(line[:0], int64(i), 10), ' ')
			line = append(strconv.AppendInt(line, int64(port.MTU), 10), ' ')
			line = append(line, digest[:8]...)
			all.Write(line)
		}
	}
	summary.Hash = hex.EncodeToString(all.Sum(nil)[:4])
	return summary
}
