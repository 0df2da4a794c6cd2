package collect

import (
	"cmp"
	"context"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"ucentral-agent/configdb"
	"ucentral-agent/telemetry"
)

// linkHistory merges two witnesses of one link. The kernel tells at once; APPL_DB has the last word,
// and its flap count also shows what happened between two reads.
type linkHistory struct {
	up        bool
	carrier   *bool // the kernel's last word
	kernelAt  time.Time
	announced int
	flaps     telemetry.Gauge
	counted   int
}

func (c *Collector) announce(h *linkHistory, event telemetry.LinkEvent) {
	if h.up == event.Up {
		return
	}
	h.up = event.Up
	h.announced++
	if c.options.OnLink != nil {
		c.options.OnLink(event)
	}
}

// Carrier takes a change that the kernel saw. It ignores interfaces that are not ports.
func (c *Collector) Carrier(event telemetry.LinkEvent) {
	h := c.links[event.Port]
	if h == nil {
		return
	}
	// The kernel repeats the carrier with any news of an interface, also where APPL_DB has overruled it.
	repeated := h.carrier != nil && *h.carrier == event.Up
	h.carrier = &event.Up
	if repeated || h.up == event.Up {
		return
	}
	h.kernelAt = event.At
	c.announce(h, event)
	if soon := event.At.Add(100 * time.Millisecond); soon.Before(c.statusDue) {
		c.statusDue = soon
	}
}

func (c *Collector) readLinks(ctx context.Context, now time.Time) error {
	names := c.objects.portNames
	applied, err := readRows(ctx, c.reader, configdb.ApplDB, "PORT_TABLE:", names,
		"oper_status", "admin_status", "speed", "mtu", "lanes", "alias", "description", "flap_count")
	if err != nil {
		return err
	}
	negotiated, err := readRows(ctx, c.reader, configdb.StateDB, "PORT_TABLE|", names, "speed")
	if err != nil {
		return err
	}
	links := make([]telemetry.Link, len(names))
	for i, r := range applied {
		link := &links[i]
		*link = telemetry.Link{
			Alias: r.text("alias"), Description: r.text("description"), Admin: r.text("admin_status"), Oper: r.text("oper_status"),
			Speed: r.whole("speed"), Lanes: len(r.list("lanes")), MTU: r.whole("mtu"), Flaps: r.gauge("flap_count"),
		}
		if link.Up() {
			link.Speed = cmp.Or(negotiated[i].whole("speed"), link.Speed)
		}
		link.Transitions = c.follow(names[i], link, now)
	}
	c.working.Links = links
	return nil
}

// follow returns how often the link has changed state.
func (c *Collector) follow(name string, link *telemetry.Link, now time.Time) int {
	h := c.links[name]
	if h == nil {
		if link.Oper != "" {
			c.links[name] = &linkHistory{up: link.Up(), flaps: link.Flaps}
		}
		return 0
	}
	if link.Oper != "" && now.Sub(h.kernelAt) >= statusInterval {
		c.announce(h, telemetry.LinkEvent{At: now, Port: name, Up: link.Up()})
	}
	if h.flaps.Valid && link.Flaps.Value > h.flaps.Value {
		h.counted += int(min(link.Flaps.Value-h.flaps.Value, 1e6))
	}
	h.flaps = link.Flaps
	return max(h.announced, h.counted)
}

// WatchCarrier sends the kernel's carrier changes until ctx ends or the subscription fails.
func WatchCarrier(ctx context.Context, events chan<- telemetry.LinkEvent) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	updates := make(chan netlink.LinkUpdate)
	var failure error
	options := netlink.LinkSubscribeOptions{ErrorCallback: func(err error) { failure = err }}
	if err := netlink.LinkSubscribeWithOptions(updates, ctx.Done(), options); err != nil {
		return err
	}
	for update := range updates {
		select {
		case events <- telemetry.LinkEvent{At: time.Now(), Port: update.Attrs().Name, Up: update.Flags&unix.IFF_LOWER_UP != 0}:
		case <-ctx.Done():
		}
	}
	return cmp.Or(ctx.Err(), failure)
}
