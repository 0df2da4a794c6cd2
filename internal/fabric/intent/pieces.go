package intent

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/tree"
	"ucentral-agent/internal/jsondoc"
)

// The keys under which pieces stand.
const (
	forAll      = "all"
	forRoles    = "roles"
	forRails    = "rails"
	forSwitches = "switches"
)

// piece is a part of a document, and the switches that it is for.
type piece struct {
	// group is the key that it stands under, and name the role, the rail or the switch.
	group, name string
	line        int
	body        tree.Object
}

func (p piece) String() string { return strings.TrimSuffix(p.group+"."+p.name, ".") }

// readPieces returns them in the order in which they are laid.
func readPieces(root jsondoc.Value) (pieces []piece) {
	add := func(group, name string, v jsondoc.Value) {
		if expectObject(v) {
			pieces = append(pieces, piece{group, name, v.Line(), readBody(v)})
		}
	}
	add(forAll, "", root.Get(forAll))
	for _, group := range []string{forRoles, forRails, forSwitches} {
		if !expectObject(root.Get(group)) {
			continue
		}
		for name, v := range root.Get(group).Members() {
			var err error
			if group == forRoles {
				name, err = fabric.ParseRole(name)
			}
			if err != nil {
				v.Invalid("%v", err)
			}
			add(group, name, v)
		}
	}
	return pieces
}

// refuseBlanks finds a key with nothing after it, as when its body is commented out. YAML makes that a null, which would remove the key.
func refuseBlanks(v jsondoc.Value, lines []string) {
	if v.IsList() {
		for _, item := range v.Items() {
			refuseBlanks(item, lines)
		}
	}
	if !v.IsObject() {
		return
	}
	for key, member := range v.Members() {
		line := lines[min(max(member.Line(), 1), len(lines))-1]
		switch {
		case !member.Present() && !member.IsList() && !writtenNull.MatchString(line):
			member.Invalid("has no value; write null to remove it from the documents, or else delete this key")
		case key == fabric.SelectPorts && member.IsList() && member.Len() == 0:
			member.Invalid("selects no port")
		}
		refuseBlanks(member, lines)
	}
}

var writtenNull = regexp.MustCompile(`^[^#]*:\s*((?i)null|~)`)

// readBody puts the key fabric where it stands in a document.
func readBody(v jsondoc.Value) tree.Object {
	for key, member := range v.Members() {
		if key != "fabric" && jsondoc.NearMiss(key, []string{"fabric"}) != "" {
			member.Invalid(`unknown key; did you mean "fabric"?`)
		}
	}
	body, _ := tree.From(v).(tree.Object)
	own := body.Find("fabric")
	if own.Key == "" {
		return body
	}
	if v.Get("third-party").Get("fabric").Exists() {
		v.Get("fabric").Invalid("stands for third-party.fabric, which the piece has too; keep one of them")
	}
	return body.Without("fabric").Set(body.Object("third-party").With(own), "third-party")
}

// switchesOf returns those that a piece is for.
func (p piece) switchesOf(plan *fabric.Plan, summary fabric.Summary) []*fabric.Device {
	if p.group == forSwitches {
		if s := plan.Find(p.name); s != nil && s.Role != fabric.Server {
			return []*fabric.Device{s}
		}
		return nil
	}
	rail, notARail := strconv.Atoi(p.name)
	return slices.DeleteFunc(slices.Clone(plan.Switches), func(s *fabric.Device) bool {
		switch p.group {
		case forRoles:
			return s.Role != p.name
		case forRails:
			return notARail != nil || rail < 0 || railOf(s, summary) != rail
		}
		return false
	})
}

// railOf gives a spine the rail of its leaves, where each rail has spines of its own. It is negative for a switch of no rail.
func railOf(s *fabric.Device, summary fabric.Summary) int {
	if s.Role == fabric.Spine && summary.SeparateRails {
		for _, peer := range s.Neighbours() {
			if peer.Role == fabric.Leaf {
				return peer.Rail
			}
		}
	}
	return s.Rail
}
