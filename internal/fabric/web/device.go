package web

import (
	"slices"
	"strings"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
)

const maxMatches = 12

// details is a switch or a server, with both ends of each of its cables.
type details struct {
	Name   string        `json:"name"`
	Role   string        `json:"role"`
	Group  string        `json:"group,omitempty"`
	Unseen string        `json:"unseen,omitempty"`
	Vitals *api.Vitals   `json:"vitals,omitempty"`
	Links  []linkDetails `json:"links"`
}

type linkDetails struct {
	link
	Metres int             `json:"metres,omitempty"`
	Near   *api.PortSample `json:"near,omitempty"`
	Far    *api.PortSample `json:"far,omitempty"`
}

func (v *view) describe(device *fabric.Device) details {
	d := details{Name: device.Name, Role: device.Role, Links: []linkDetails{}}
	if device.Role != fabric.Server {
		d.Group, d.Unseen = groupOf(device), v.picture.WhyUnseen(device)
	}
	if vitals, known := v.picture.Vitals[device]; known {
		d.Vitals = &vitals
	}
	for _, l := range device.Links() {
		d.Links = append(d.Links, linkDetails{v.link(l.Near, l.Far), l.Metres, v.port(l.Near), v.port(l.Far)})
	}
	return d
}

type match struct {
	Name string `json:"name"`
	Role string `json:"role"`
}

// search returns the devices whose names hold a text. One that the text names in full comes first.
func search(plan *fabric.Plan, text string) []match {
	text = strings.ToLower(strings.TrimSpace(text))
	matches := []match{}
	if text == "" {
		return matches
	}
	named := plan.Find(text)
	if named != nil {
		matches = append(matches, match{named.Name, named.Role})
	}
	for _, device := range slices.Concat(plan.Servers, plan.Switches) {
		if len(matches) < maxMatches && device != named && strings.Contains(strings.ToLower(device.Name), text) {
			matches = append(matches, match{device.Name, device.Role})
		}
	}
	return matches
}
