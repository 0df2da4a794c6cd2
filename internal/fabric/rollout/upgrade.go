package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go4.org/netipx"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/transport"
)

// Upgrade is a rollout of a SONiC image.
type Upgrade struct {
	*Run
	// URL and Digest are the image's, and Version is the build_version that a switch reports once it runs it.
	URL, Digest, Version string
	// InstallTime is how long a switch may take to download it, install it and boot.
	InstallTime time.Duration

	// undrainable has the switches that are upgraded without a drain, since an outage is accepted.
	undrainable map[*fabric.Device]bool
}

// Go drains, installs, verifies and undrains, wave by wave. A switch that does not verify stays drained.
func (u *Upgrade) Go(ctx context.Context) Report { return u.finish(ctx, u.run(ctx)) }

func (u *Upgrade) run(ctx context.Context) error {
	u.mark = "the upgrade to " + u.Version
	if err := u.lookFirst(ctx, u.InstallTime); err != nil {
		return err
	}
	var begun, members []*fabric.Device
	for _, s := range u.Targets {
		switch found := u.now.Switches[s]; {
		case found.DrainedFor != "":
			begun = append(begun, s)
		case found.Image != u.Version:
			members = append(members, s)
		default:
			u.note(s, Unchanged, "it runs %s already", u.Version)
		}
	}
	if len(begun)+len(members) == 0 && u.unfinished(func(mark string) bool { return mark == u.mark }) == "" {
		return nil
	}
	if err := u.begin(ctx); err != nil {
		return err
	}
	if err := u.rehearse(ctx, slices.Concat(begun, members)); err != nil {
		if begun == nil {
			u.end(ctx)
		}
		return err
	}
	waves := u.planWaves(members)
	if begun != nil { // they are out of service, so no other may go with them
		waves = slices.Insert(waves, 0, begun)
		u.number(waves)
	}
	u.say("%s: %s, in %s", u.mark, fabric.Plural(len(begun)+len(members), "switch"), fabric.Plural(len(waves), "wave"))
	for number, wave := range waves {
		if err := u.upgradeWave(ctx, waveName(number, len(waves)), wave); err != nil {
			return err
		}
	}
	err := u.prove(ctx, "the whole fabric", u.Switches, 0)
	if ctx.Err() == nil {
		u.end(ctx)
	}
	return err
}

func (u *Upgrade) image(checkOnly bool) api.Order {
	return api.Order{URI: u.URL, Signature: u.Digest, CheckOnly: checkOnly}
}

// rehearse finds what would stop a later wave.
func (u *Upgrade) rehearse(ctx context.Context, switches []*fabric.Device) error {
	refusals, drainRefusals := make([]error, len(switches)), make([]error, len(switches))
	transport.Each(switches, func(i int, s *fabric.Device) {
		refusals[i] = u.way.Call(ctx, s, api.Install, u.image(true), nil)
		if len(u.now.Switches[s].Sessions) > 0 && u.now.Switches[s].Status.DocumentHash != "" || len(u.now.Switches[s].Routes) > 0 {
			drainRefusals[i] = u.way.Call(ctx, s, "rollout/drain", api.Order{CheckOnly: true}, nil)
		} else {
			drainRefusals[i] = errIdle
		}
	})
	u.undrainable = map[*fabric.Device]bool{}
	carries, refused := u.carries(), 0
	for i, s := range switches {
		u.undrainable[s] = drainRefusals[i] != nil
		outage := u.outage(s, carries)
		if drainRefusals[i] != nil && !errors.Is(drainRefusals[i], errIdle) {
			outage = "it cannot be drained: " + drainRefusals[i].Error()
		}
		switch {
		case refusals[i] != nil:
			u.note(s, transport.Refused, "%v", refusals[i])
		case outage != "" && !u.accepts(Outage):
			u.note(s, transport.Refused, "%s; --accept %s allows that", outage, Outage)
		default:
			continue
		}
		refused++
	}
	if refused > 0 {
		return fmt.Errorf("nothing more was changed: %s would not take the upgrade", fabric.Plural(refused, "switch"))
	}
	return nil
}

var errIdle = errors.New("the switch carries nothing")

// outage says who would be cut off, beside a leaf's own servers, while a switch is away.
func (u *Upgrade) outage(s *fabric.Device, carries func(upper, lower *fabric.Device) bool) string {
	var alone []string
	for _, below := range s.Neighbours() {
		if below.Role == fabric.Server || below.Tier() > s.Tier() || !carries(s, below) {
			continue
		}
		// A spine can do without its super-spine while another spine of its pod has one.
		users := []*fabric.Device{below}
		if s.Role == fabric.SuperSpine {
			users = slices.DeleteFunc(slices.Clone(u.plan.Switches), func(d *fabric.Device) bool { return d.Role != fabric.Spine || d.Pod != below.Pod })
		}
		hasAnother := slices.ContainsFunc(users, func(user *fabric.Device) bool {
			return slices.ContainsFunc(user.Neighbours(), func(other *fabric.Device) bool { return other != s && other.Role == s.Role && carries(other, user) })
		})
		if !hasAnother {
			alone = append(alone, below.Name)
		}
	}
	if alone == nil {
		return ""
	}
	return "it is the last " + s.Role + " of " + configdb.Brief(alone)
}

func (u *Upgrade) upgradeWave(ctx context.Context, name string, wave []*fabric.Device) error {
	watched := u.around(wave)
	if err := u.drain(ctx, name, wave, watched); err != nil {
		u.undrain(ctx, u.stillOld(wave))
		return err
	}
	if err := u.changeWave(name, wave, func(s *fabric.Device) bool { return u.install(ctx, s) }); err != nil {
		u.now.Refresh(ctx, u.way, wave)
		u.undrain(ctx, u.stillOld(wave))
		return err
	}
	if err := u.prove(ctx, name, watched, 0); err != nil {
		for _, s := range wave {
			u.note(s, transport.Failed, "it runs %s but has not proved itself, so it stays drained", u.Version)
		}
		return err
	}
	if problems := u.undrain(ctx, wave); problems != nil {
		return &stop{"stopped, since " + name + " could not be undrained", problems}
	}
	// The next wave may need this one's paths.
	if problems := until(ctx, u.Patience, func() []string { return u.stillAvoided(ctx, wave, watched) }); problems != nil {
		return &stop{"stopped, since traffic has not returned to " + name, problems}
	}
	return u.prove(ctx, name+", undrained", watched, u.Settle)
}

// stillOld returns those that can go back into service as they were.
func (u *Upgrade) stillOld(wave []*fabric.Device) []*fabric.Device {
	return slices.DeleteFunc(slices.Clone(wave), func(s *fabric.Device) bool {
		found := u.now.Switches[s]
		return found == nil || found.Installing || found.Image == u.Version || found.Image != u.before.Switches[s].Image
	})
}

// drain returns once the neighbours' ASICs send nothing through the wave that has another way.
func (u *Upgrade) drain(ctx context.Context, name string, wave, watched []*fabric.Device) error {
	wave = slices.DeleteFunc(slices.Clone(wave), func(s *fabric.Device) bool { return u.undrainable[s] })
	problems := u.callEach(ctx, wave, "rollout/drain")
	if problems == nil {
		problems = until(ctx, u.Patience, func() []string {
			u.now.Refresh(ctx, u.way, watched)
			return u.stillUsed(wave, watched)
		})
	}
	if problems != nil && (ctx.Err() != nil || !u.accepts(Outage)) {
		return &stop{"stopped, since " + name + " could not be drained", problems}
	}
	u.say("%s: drained %s", name, configdb.Brief(names(wave)))
	return nil
}

func (u *Upgrade) undrain(ctx context.Context, switches []*fabric.Device) []string {
	return u.callEach(ctx, switches, "rollout/undrain")
}

func (u *Upgrade) callEach(ctx context.Context, switches []*fabric.Device, operation string) (problems []string) {
	failures := make([]error, len(switches))
	transport.Each(switches, func(i int, s *fabric.Device) {
		failures[i] = u.way.Call(ctx, s, operation, api.Order{Rollout: u.mark}, nil)
	})
	for i, err := range failures {
		if err != nil {
			problems = append(problems, fmt.Sprintf("%s: %v", switches[i].Name, err))
		}
	}
	return problems
}

// portsTowards returns the ports of a switch that lead to some others, and where each leads.
func (u *Upgrade) portsTowards(s *fabric.Device, others []*fabric.Device) map[string]*fabric.Device {
	ports := map[string]*fabric.Device{}
	for _, l := range s.Links() {
		if port := u.now.Switches[s].Port(l.Near.Port); port != nil && slices.Contains(others, l.Far.Device) {
			ports[port.Name] = l.Far.Device
		}
	}
	return ports
}

func (u *Upgrade) stillUsed(wave, watched []*fabric.Device) (problems []string) {
	for _, s := range watched {
		found := u.now.Switches[s]
		if found == nil || len(found.Unknown) > 0 {
			problems = append(problems, s.Name+" cannot be seen, or cannot tell its routes")
			continue
		}
		towards := u.portsTowards(s, wave)
		var through netipx.IPSetBuilder
		for _, group := range found.Routes {
			drained := slices.DeleteFunc(slices.Clone(group.Ports), func(port string) bool { return towards[port] == nil })
			// Above the leaves a switch may have no other way, and is then avoided in its turn.
			if len(drained) == 0 || s.Role != fabric.Leaf && len(drained) == len(group.Ports) {
				continue
			}
			for _, prefix := range group.Prefixes {
				through.AddPrefix(prefix)
			}
		}
		for _, d := range wave {
			for _, own := range u.before.Switches[d].Own {
				through.RemovePrefix(own)
			}
		}
		if prefixes := describePrefixes(&through); prefixes != nil {
			problems = append(problems, fmt.Sprintf("%s still reaches %s through a drained switch", s.Name, configdb.Brief(prefixes)))
		}
	}
	return problems
}

// stillAvoided names the neighbours that shared their traffic with the wave before the upgrade, and do not yet again.
func (u *Upgrade) stillAvoided(ctx context.Context, wave, watched []*fabric.Device) (problems []string) {
	u.now.Refresh(ctx, u.way, watched)
	wave = slices.DeleteFunc(slices.Clone(wave), func(s *fabric.Device) bool { return u.now.Switches[s] == nil || u.now.Switches[s].Drained })
	for _, s := range watched {
		if u.now.Switches[s] == nil {
			continue // the proof that follows says so
		}
		towards := u.portsTowards(s, wave)
		shared := func(routes []api.RouteGroup) bool {
			return slices.ContainsFunc(routes, func(group api.RouteGroup) bool {
				return slices.ContainsFunc(group.Ports, func(port string) bool { return towards[port] != nil }) &&
					slices.ContainsFunc(group.Ports, func(port string) bool { return towards[port] == nil })
			})
		}
		if shared(u.before.Switches[s].Routes) && !shared(u.now.Switches[s].Routes) {
			problems = append(problems, s.Name+" does not route through "+configdb.Brief(names(wave))+" again")
		}
	}
	return problems
}

// install reports whether the switch has come back with the image.
func (u *Upgrade) install(ctx context.Context, s *fabric.Device) bool {
	var found api.Survey
	if err := u.way.Call(ctx, s, "survey", api.Order{}, &found); err == nil && found.Image != u.Version && !found.Installing {
		if err := u.way.Call(ctx, s, api.Install, u.image(false), nil); err != nil {
			u.note(s, transport.Failed, "%v", err)
			return false
		}
		u.say("%s is installing %s", s.Name, u.Version)
	}
	away := until(ctx, u.InstallTime, func() []string {
		ctx, cancel := context.WithTimeout(ctx, convergence)
		defer cancel()
		found = api.Survey{}
		if err := u.way.Call(ctx, s, "survey", api.Order{}, &found); err != nil {
			return []string{err.Error()}
		}
		if found.Installing {
			return []string{"it is still installing"}
		}
		return nil
	})
	switch {
	case away != nil:
		u.note(s, transport.Unanswered, "not back after %s: %s", u.InstallTime, away[0])
	case found.InstallFailure != "" && found.Image != u.Version:
		u.note(s, transport.Failed, "%s", found.InstallFailure)
	case found.Image != u.Version:
		u.note(s, transport.Failed, "it runs %s, and not %s", found.Image, u.Version)
		u.results[s].Changed = found.Image != u.before.Switches[s].Image
	default:
		u.note(s, Upgraded, "it runs %s", u.Version)
		u.results[s].Changed = true
	}
	return u.results[s].Outcome == Upgraded
}
