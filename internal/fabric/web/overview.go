package web

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/diagnosis"
)

// Limits that keep the overview of a large fabric small, and its map legible.
const (
	maxDrawnCables = 640
	maxWorstLinks  = 40 // for each figure, and for links that are down
	maxCauses      = 50
	maxVictims     = 200 // of each cause
)

// overview is all that the map needs. A device's ports are sent only when it is opened.
type overview struct {
	Time time.Time `json:"time"`
	// Failure says why the fabric could not be asked.
	Failure  string          `json:"failure,omitempty"`
	Servers  int             `json:"servers"`
	Cables   int             `json:"cables"`
	Switches []switchSummary `json:"switches"`
	// Links has every cable of a small fabric, and the worst of a large one. Each is seen from its upper end.
	Links      []link  `json:"links"`
	Causes     []cause `json:"causes"`
	CauseCount int     `json:"cause-count"`
}

type switchSummary struct {
	Name string `json:"name"`
	Tier int    `json:"tier"`
	// Group is the pod and the rail that the switch serves, as far as it serves only one.
	Group  string `json:"group,omitempty"`
	Unseen string `json:"unseen,omitempty"`
	Alarms int    `json:"alarms,omitempty"`
	figures
}

type cause struct {
	diagnosis.Cause
	VictimCount int `json:"victim-count"`
}

func (v *view) summarise(failure error) *overview {
	o := &overview{Time: v.picture.Time, Servers: len(v.plan.Servers), Cables: len(v.plan.Cables), Links: v.drawnLinks(), Causes: []cause{}}
	if failure != nil {
		o.Failure = failure.Error()
	}
	o.Switches = make([]switchSummary, len(v.plan.Switches))
	for i, device := range v.plan.Switches {
		o.Switches[i] = v.summariseSwitch(device)
	}
	causes := diagnosis.Diagnose(v.plan, v.picture, nil).Causes
	o.CauseCount = len(causes)
	for _, c := range first(causes, maxCauses) {
		shown := cause{c, len(c.Victims)}
		shown.Victims = first(c.Victims, maxVictims)
		o.Causes = append(o.Causes, shown)
	}
	return o
}

func first[T any](all []T, most int) []T { return all[:min(most, len(all))] }

func (v *view) summariseSwitch(device *fabric.Device) switchSummary {
	s := switchSummary{
		Name: device.Name, Tier: device.Tier(), Group: groupOf(device),
		Unseen: v.picture.WhyUnseen(device), Alarms: len(v.picture.Vitals[device].Alarms),
	}
	if sample := v.sample(device); sample != nil {
		for i := range sample.Ports {
			s.include(&sample.Ports[i])
		}
	}
	return s
}

func groupOf(device *fabric.Device) string {
	rail := railOf(device)
	switch {
	case device.Pod != "" && rail >= 0:
		return fmt.Sprintf("pod %s · rail %d", device.Pod, rail)
	case device.Pod != "":
		return "pod " + device.Pod
	case rail >= 0:
		return fmt.Sprint("rail ", rail)
	}
	return ""
}

// railOf returns a leaf's rail, or the one that all of a spine's leaves are on. Otherwise it is negative.
func railOf(device *fabric.Device) int {
	if device.Role != fabric.Spine {
		return device.Rail
	}
	var rails []int
	for _, neighbour := range device.Neighbours() {
		if neighbour.Role == fabric.Leaf {
			rails = append(rails, neighbour.Rail)
		}
	}
	if len(slices.Compact(rails)) != 1 {
		return -1
	}
	return rails[0]
}

func (v *view) drawnLinks() []link {
	links := make([]link, len(v.plan.Cables))
	for i, cable := range v.plan.Cables {
		upper, lower := cable.A, cable.B
		if upper.Device.Tier() < lower.Device.Tier() {
			upper, lower = lower, upper
		}
		links[i] = v.link(upper, lower)
	}
	if len(links) <= maxDrawnCables {
		return links
	}
	return worstLinks(links)
}

// worstLinks returns those that stand out most in any one respect.
func worstLinks(links []link) []link {
	worst := []link{}
	for _, excess := range []func(link) float64{
		func(l link) float64 { return float64(stateRank[l.State] - stateRank[api.PortUp]) },
		func(l link) float64 { return l.Load.Value - 0.9 },
		func(l link) float64 { return l.Pauses.Value - 0.05 },
		func(l link) float64 { return l.Errors.Value },
	} {
		var notable []link
		for _, l := range links {
			if excess(l) > 0 && !slices.Contains(worst, l) {
				notable = append(notable, l)
			}
		}
		slices.SortStableFunc(notable, func(a, b link) int { return cmp.Compare(excess(b), excess(a)) })
		worst = append(worst, first(notable, maxWorstLinks)...)
	}
	return worst
}
