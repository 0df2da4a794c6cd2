package planes

import (
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"time"

	"ucentral-agent/configdb"
)

// Limits of the placements on one leaf.
const (
	MaxPlacements = 256
	LongestLease  = 90 * 24 * time.Hour
	// maxNames bounds the leaves that all placements name together, and with them the notes on disk.
	maxNames = 1 << 17
)

// JobName matches the name of a job.
var JobName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.+-]{0,63}$`)

var leafName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,63}$`)

// Placement is one leaf's part of a job's paths. It is a lease.
type Placement struct {
	Job     string    `json:"job"`
	Expires time.Time `json:"expires,omitzero"`
	// Leaves are all that the job has a NIC on. The next job finds the other parts by them, since ucentral-fabric keeps nothing.
	Leaves []string `json:"leaves"`
	Hosts  []Host   `json:"hosts"`
}

// Host is a NIC of a job, with the plane that its traffic arrives in.
type Host struct {
	Address netip.Addr `json:"address"`
	Plane   int        `json:"plane"`
	// From has the leaves that send to it, each with its share of the NIC's speed.
	From map[string]float64 `json:"from,omitempty"`
}

// Check returns an error unless a leaf with some pins can take the placement.
func (p Placement) Check(pins *Pins) error {
	if !JobName.MatchString(p.Job) {
		return fmt.Errorf("%.80q is no name for a job: expected 1 to 64 letters, digits, _, ., + or -", p.Job)
	}
	if pins == nil {
		return fmt.Errorf("the running document has no bgp.pinned, so job %s cannot be placed; push a fabric with `paths: pinned`", p.Job)
	}
	names, seen := slices.Clone(p.Leaves), map[netip.Addr]bool{}
	for _, host := range p.Hosts {
		switch {
		case pins.Hosts[host.Address] == None:
			return fmt.Errorf("the running document does not pin %s", host.Address)
		case pins.Ports[host.Plane] == nil:
			return fmt.Errorf("the running document has no plane %d", host.Plane)
		case seen[host.Address]:
			return fmt.Errorf("%s is placed twice", host.Address)
		}
		seen[host.Address] = true
		names = slices.AppendSeq(names, maps.Keys(host.From))
	}
	if i := slices.IndexFunc(names, func(name string) bool { return !leafName.MatchString(name) }); i >= 0 {
		return fmt.Errorf("%.80q is no name for a leaf", names[i])
	}
	return nil
}

// Allows reports whether a host can be in its plane.
func (p *Pins) Allows(host Host) bool {
	return p.Hosts[host.Address] != None && p.Ports[host.Plane] != nil
}

// Placements are those of one leaf, oldest first. Where two have one host, the later counts.
type Placements []Placement

// At returns those that have not expired.
func (all Placements) At(now time.Time) Placements {
	return slices.DeleteFunc(slices.Clone(all), func(p Placement) bool { return !p.Expires.After(now) })
}

// Without leaves out a job.
func (all Placements) Without(job string) Placements {
	return slices.DeleteFunc(slices.Clone(all), func(p Placement) bool { return p.Job == job })
}

// CheckSize returns an error past the limits.
func (all Placements) CheckSize() error {
	names := 0
	for _, p := range all {
		names += len(p.Leaves)
		for _, host := range p.Hosts {
			names += len(host.From)
		}
	}
	if len(all) > MaxPlacements || names > maxNames {
		return fmt.Errorf("a leaf holds at most %d placements, which name at most %d leaves together; end some", MaxPlacements, maxNames)
	}
	return nil
}

// Under returns the hosts that the placements move out of their planes. What a later document has made impossible is passed over.
func (all Placements) Under(pins *Pins) Assignment {
	if pins == nil {
		return nil
	}
	moved := Assignment{}
	for _, p := range all {
		for _, host := range p.Hosts {
			if pins.Allows(host) {
				moved[host.Address] = host.Plane
			}
		}
	}
	maps.DeleteFunc(moved, func(host netip.Addr, plane int) bool { return pins.Hosts[host] == plane })
	return moved
}

// Lease is a placement as status shows it.
type Lease struct {
	Job     string    `json:"job"`
	Expires time.Time `json:"expires"`
	Hosts   int       `json:"hosts"`
}

// Leases sums the placements up.
func (all Placements) Leases() (leases []Lease) {
	for _, p := range all {
		leases = append(leases, Lease{p.Job, p.Expires, len(p.Hosts)})
	}
	return leases
}

// placed stands where other rules have a path of the document.
const placed = "placement"

// Apply returns a document's rules with these hosts moved, in place of any that were before.
func (moved Assignment) Apply(rules []configdb.Rule) []configdb.Rule {
	rules = slices.DeleteFunc(slices.Clone(rules), func(rule configdb.Rule) bool { return rule.Origin.Path == placed })
	for _, host := range slices.SortedFunc(maps.Keys(moved), netip.Addr.Compare) {
		rule := HostRule(host, moved[host], configdb.Origin{Path: placed, Formula: "placed for a job, until its lease ends"})
		rule.Section = "bgp"
		rules = append(rules, rule)
	}
	return rules
}
