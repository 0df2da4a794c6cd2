package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
)

// Problem is one way in which what runs differs from the intent, or from the other end of its link.
type Problem struct {
	Code     string `json:"code"`
	Switch   string `json:"switch"`
	Port     string `json:"port,omitempty"`
	Peer     string `json:"peer,omitempty"`
	PeerPort string `json:"peer-port,omitempty"`
	Text     string `json:"text"`
}

// Audit returns every problem. hashOf gives that of the document which a switch should run.
func (seen *Seen) Audit(plan *fabric.Plan, hashOf func(*fabric.Device) string) []Problem {
	problems, images := []Problem{}, seen.usualImages(plan)
	for _, s := range plan.Switches {
		found := seen.Switches[s]
		if found == nil {
			problems = append(problems, Problem{Code: "unseen", Switch: s.Name, Text: fmt.Sprint(seen.Silent[s])})
			continue
		}
		found.audit(hashOf(s), images[s.Role], func(code, format string, args ...any) {
			problems = append(problems, Problem{Code: code, Switch: s.Name, Text: fmt.Sprintf(format, args...)})
		})
		for _, l := range s.Links() {
			seen.auditLink(l, func(code, format string, args ...any) {
				problems = append(problems, Problem{code, s.Name, l.Near.Port, l.Far.Device.Name, l.Far.Port, fmt.Sprintf(format, args...)})
			})
		}
	}
	for _, c := range seen.Cables(plan) {
		if c.State != Correct && seen.Switches[plan.Find(c.Switch)] != nil {
			problems = append(problems, Problem{"cable-" + c.State, c.Switch, c.Port, c.Peer, c.PeerPort, c.Text})
		}
	}
	return problems
}

type reporter func(code, format string, args ...any)

// usualImages returns the image that most switches of each role run.
func (seen *Seen) usualImages(plan *fabric.Plan) map[string]string {
	usual, counts := map[string]string{}, map[[2]string]int{}
	for _, s := range plan.Switches {
		if found := seen.Switches[s]; found != nil {
			counts[[2]string{s.Role, found.Image}]++
			if counts[[2]string{s.Role, found.Image}] > counts[[2]string{s.Role, usual[s.Role]}] {
				usual[s.Role] = found.Image
			}
		}
	}
	return usual
}

func (s *Switch) audit(hash, image string, report reporter) {
	status := s.Status
	switch status.DocumentHash {
	case hash:
	case "":
		report("intent", "it runs no document")
	default:
		report("intent", "its document, revision %d, is not the intent's; `ucentral-fabric diff` shows how", status.Revision)
	}
	if s.Image != image {
		report("image", "it runs %s, and most switches of its role run %s", s.Image, image)
	}
	if s.Edited {
		report("drift", "hand edits are in place; `ucentral-agent status` lists them")
	}
	if !status.HoldUntil.IsZero() {
		report("hold", "hand edits are not repaired until %s", status.HoldUntil.Format(time.RFC3339))
	}
	if !status.ConfirmBy.IsZero() {
		report("unconfirmed", "revision %d is rolled back at %s unless it is confirmed", status.Revision, status.ConfirmBy.Format(time.RFC3339))
	}
	if s.Drained {
		report("drained", "the whole switch is drained")
	}
	if s.Unfinished != "" {
		report("unfinished", "%s has not ended; run its command again", s.Unfinished)
	}
	for _, section := range status.Sections {
		if section.State == api.Failed || section.Unchecked {
			report("section", "%s is %s: %s", section.Name, section.State, section.Reason)
		}
	}
	for _, broken := range s.Breaks {
		report("lossy", "%s", broken)
	}
	for _, what := range s.Unknown {
		report("unchecked", "%s", what)
	}
}

func (seen *Seen) auditLink(l fabric.Link, report reporter) {
	near, far := seen.Switches[l.Near.Device].Port(l.Near.Port), seen.Switches[l.Far.Device].Port(l.Far.Port)
	if near == nil {
		return // the check of the cables says so
	}
	if length, err := fabric.ParseLength(near.CableLength); err == nil && length < l.Metres && len(near.Lossless) > 0 {
		report("cable-length", "%s has headroom for %s, and its cable is %dm", l.Near, near.CableLength, l.Metres)
	}
	if far == nil || l.Far.Device.Tier() < l.Near.Device.Tier() {
		return
	}
	differ := func(code, what string, ours, theirs any) {
		if ours != theirs {
			report(code, "%s has %s %v, and %s has %v", l.Near, what, ours, l.Far, theirs)
		}
	}
	differ("speed", "the speed", near.Speed, far.Speed)
	differ("mtu", "the MTU", near.MTU, far.MTU)
	// A port that states no FEC has its platform's, which is the right one if the link is up.
	if stated := near.FEC != "" && far.FEC != ""; stated || !near.Up {
		differ("fec", "FEC", cmp.Or(strings.ToLower(near.FEC), "unset"), cmp.Or(strings.ToLower(far.FEC), "unset"))
	}
	if code, text := seen.ClassMismatch(l); code != "" {
		report(code, "%s", text)
	} else if !slices.Equal(near.Marking, far.Marking) {
		report("ecn", "%s marks ECN on %s, and %s on %s", l.Near, priorities(near.Marking), l.Far, priorities(far.Marking))
	}
}
