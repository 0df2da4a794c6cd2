package diagnosis

import (
	"slices"

	"ucentral-agent/internal/api"
)

const (
	// flapping is the second fall and rise within a minute.
	flapping = 4
	// manyErrors, in frames a second, is five times what a bit error ratio of 1e-12 damages at 400G.
	manyErrors = 2
)

// findDeadLinks makes one finding of a cable's two ends, and one of all cables of a device that has gone dark.
func (q *inquiry) findDeadLinks() {
	for p := range q.eachPort {
		if q.dead[p] != nil || p.own.State == "" {
			continue
		}
		var f *finding
		switch {
		case p.down() && isDark(p.far.node):
			f = q.darkDevice(p.far.node)
		case p.down():
			f = q.deadCable(p)
		case p.own.Flaps >= flapping:
			f = q.add(LinkDown, p, "The link from %s to %s is flapping", p, p.far)
			f.Next = remotely(p.node, "ucentral-agent show optics", p.name)
			f.cite("%s changed state %d times in the last minute", p, p.own.Flaps)
		default:
			continue
		}
		for _, end := range f.at {
			q.dead[end], q.dead[end.far] = f, f
		}
	}
}

// isDark reports whether a device is silent and has lost every one of several links.
func isDark(device *node) bool {
	mayBeUp := func(p *port) bool { return !p.down() && p.far.own.State != "" }
	down := 0
	for _, p := range device.ports {
		if p.down() {
			down++
		}
	}
	return device.sample == nil && down > 1 && !slices.ContainsFunc(device.ports, mayBeUp)
}

func (q *inquiry) darkDevice(device *node) *finding {
	code := UnseenSwitch
	if device.isServer() {
		code = LinkDown
	}
	down := slices.DeleteFunc(slices.Clone(device.ports), func(p *port) bool { return !p.down() })
	f := q.add(code, down[0], "%s has lost its %d links, so it is probably off or restarting", device.Name, len(down))
	f.at, f.weight = down, float64(len(down))
	f.Next = remotely(device, "uptime")
	for _, p := range down {
		f.cite("%s is %s", p.far, p.far.own.State)
	}
	return f
}

func (q *inquiry) deadCable(p *port) *finding {
	if p.far.own.State == api.PortShut && p.own.State != api.PortShut {
		p = p.far
	}
	f := q.add(LinkDown, p, "The link from %s to %s is %s", p, p.far, api.PortDown)
	f.Next = remotely(p.node, "ucentral-agent show optics", p.name)
	if p.own.State == api.PortShut {
		f.Summary += ", because the port is shut"
		f.Next = remotely(p.node, "ucentral-agent show ports", p.name)
	}
	for _, end := range []*port{p, p.far} {
		if end.own.State != "" {
			f.cite("%s is %s", end, end.own.State)
		}
	}
	return f
}

// findDirtyLinks names the end that receives the most damaged frames.
func (q *inquiry) findDirtyLinks() {
	named := map[*port]bool{}
	for p := range q.eachPort {
		errors := p.own.Errors
		// Every link makes some errors as it falls or trains.
		if !errors.AtLeast(manyErrors) || q.dead[p] != nil || named[p.far] || p.far.own.Errors.Value > errors.Value {
			continue
		}
		named[p] = true
		f := q.add(LinkErrors, p, "The link from %s to %s damages frames", p.far, p)
		f.weight = errors.Value
		f.Next = remotely(p.node, "ucentral-agent show optics", p.name)
		for _, end := range []*port{p, p.far} {
			if end.own.Errors.Value > 0 {
				f.cite("%s receives %.0f damaged frames a second", end, end.own.Errors.Value)
			}
		}
	}
}
