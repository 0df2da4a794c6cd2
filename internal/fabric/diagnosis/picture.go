// Package diagnosis joins the samples of all switches, and follows what is wrong in them to its causes. It does no I/O.
package diagnosis

import (
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
)

// Picture is the whole fabric at one moment.
type Picture struct {
	Time time.Time
	// Samples has those of the switches that gave fresh data. Any other switch is unseen.
	Samples map[*fabric.Device]*api.Sample
	// Unseen says why a switch gave none.
	Unseen map[*fabric.Device]string
	// Vitals may also have a switch that is unseen because its counters are stale. Diagnose does not read them.
	Vitals map[*fabric.Device]api.Vitals
}

// WhyUnseen returns "" for a switch whose sample can be believed.
func (p *Picture) WhyUnseen(d *fabric.Device) string {
	sample := p.Samples[d]
	switch {
	case p.Unseen[d] != "":
		return p.Unseen[d]
	case sample == nil:
		return "it gave no sample"
	}
	return sample.Stale
}
