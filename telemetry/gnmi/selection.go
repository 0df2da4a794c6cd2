package gnmi

import (
	"iter"
	"maps"
	"math/bits"
	"slices"
	"strings"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	anyOne   = "*"
	anyDepth = "..."

	maxPaths     = 1024 // in one request
	maxPathDepth = 16
	maxAnyDepths = 2 // in one path: each multiplies the work of matching
)

// selection is the leaves that a client asked for: for each section, a mask of leaves by keys, with "" for any key.
type selection map[*section]map[keys]uint64

// resolve matches a client's path against the tree. A path selects everything below it.
func resolve(tree []*section, prefix, path *pb.Path) (selection, error) {
	pattern := slices.Concat(prefix.GetElem(), path.GetElem())
	if err := checkPath(prefix, path, pattern); err != nil {
		return nil, err
	}
	openConfigOnly := prefix.GetOrigin() != "" || path.GetOrigin() != ""
	selected := selection{}
	var template []*pb.PathElem
	for _, s := range tree {
		if openConfigOnly && s.prefix[0].Name == ownRoot {
			continue
		}
		for i, leaf := range s.leaves {
			template = append(append(template[:0], s.prefix...), leaf.path.Elem...)
			match(pattern, template, keys{}, func(k keys) { selected.add(s, k, 1<<i) })
		}
	}
	if len(selected) == 0 {
		return nil, status.Errorf(codes.Unimplemented, "%s is not a path of this server", pathText(pattern))
	}
	return selected, nil
}

func checkPath(prefix, path *pb.Path, pattern []*pb.PathElem) error {
	for _, p := range []*pb.Path{prefix, path} {
		if origin := p.GetOrigin(); origin != "" && !isOpenConfig(origin) {
			return status.Errorf(codes.Unimplemented, `origin %.64q: want "openconfig", the name of a model in Capabilities, or none`, origin)
		}
		//nolint:staticcheck // read so that an old client's path is not taken for the root
		if len(p.GetElem()) == 0 && len(p.GetElement()) > 0 {
			return status.Error(codes.Unimplemented, "a path has only the obsolete element field: want elem")
		}
	}
	anyDepths := 0
	for _, element := range pattern {
		if element.GetName() == anyDepth {
			anyDepths++
		}
		if element.GetName() == "" || slices.Contains(slices.Collect(maps.Values(element.GetKey())), "") {
			return status.Errorf(codes.InvalidArgument, "%s has an empty name or key", pathText(pattern))
		}
	}
	if len(pattern) > maxPathDepth || anyDepths > maxAnyDepths {
		return status.Errorf(codes.InvalidArgument, "a path may have %d elements, of which %d may be %q", maxPathDepth, maxAnyDepths, anyDepth)
	}
	return nil
}

// isOpenConfig also takes a model's name for an origin, as Telegraf's plugins/inputs/gnmi/sample.conf has it.
func isOpenConfig(origin string) bool {
	return origin == "openconfig" || slices.ContainsFunc(models(), func(model *pb.ModelData) bool { return model.Name == origin })
}

// match calls found with the keys that the pattern fixes, for each way in which it matches the start of the template.
func match(pattern, template []*pb.PathElem, bound keys, found func(keys)) {
	switch {
	case len(pattern) == 0:
		found(bound)
	case pattern[0].Name == anyDepth:
		for skipped := range len(template) + 1 {
			match(pattern[1:], template[skipped:], bound, found)
		}
	case len(template) > 0 && matchElement(pattern[0], template[0], &bound):
		match(pattern[1:], template[1:], bound, found)
	}
}

func matchElement(pattern, template *pb.PathElem, bound *keys) bool {
	if pattern.Name != anyOne && withoutModule(pattern.Name) != template.Name {
		return false
	}
	for name, wanted := range pattern.Key {
		key, exists := template.Key[name]
		switch n := variable(key); {
		case !exists:
			return false
		case wanted == anyOne:
		case n >= 0:
			bound[n] = wanted
		case withoutModule(wanted) != key:
			return false
		}
	}
	return true
}

func pathText(path []*pb.PathElem) string {
	var text strings.Builder
	for _, element := range path {
		text.WriteString("/" + element.GetName())
		for _, name := range slices.Sorted(maps.Keys(element.GetKey())) {
			text.WriteString("[" + name + "=" + element.Key[name] + "]")
		}
	}
	const longest = 300 // it travels in a header
	return validText(text.String()[:min(text.Len(), longest)])
}

func (s selection) add(to *section, k keys, mask uint64) {
	if s[to] == nil {
		s[to] = map[keys]uint64{}
	}
	s[to][k] |= mask
}

// rows yields a section's selected rows, each with the mask of its selected leaves.
func (s selection) rows(of *section, snap *snapshot) iter.Seq2[row, uint64] {
	return func(yield func(row, uint64) bool) {
		masks := s[of]
		if masks == nil || snap == nil {
			return
		}
		for r := range of.rows(snap) {
			mask := masks[keys{}] | masks[keys{r.keys[0], ""}] | masks[keys{"", r.keys[1]}] | masks[r.keys]
			if mask != 0 && !yield(r, mask) {
				return
			}
		}
	}
}

// format is how a client wants its notifications.
type format struct {
	encoding       pb.Encoding
	target, origin string
}

// notifications yields what is selected in now and differs from before, one list entry at a time.
// With a nil before, that is everything. Snapshots never change, so no copy of what was sent is needed.
func (s selection) notifications(tree []*section, before, now *snapshot, f format) iter.Seq[*pb.Notification] {
	return func(yield func(*pb.Notification) bool) {
		for _, of := range tree {
			c := comparison{section: of, before: before, now: now, format: f}
			if !c.run(s, yield) {
				return
			}
		}
	}
}

// comparison finds the differences in one section.
type comparison struct {
	section     *section
	before, now *snapshot
	format      format
	old, new    row // here so that they do not escape for each row
}

func (c *comparison) run(s selection, yield func(*pb.Notification) bool) bool {
	type selectedRow struct {
		row  row
		mask uint64
	}
	gone := map[keys]selectedRow{}
	for r, mask := range s.rows(c.section, c.before) {
		gone[r.keys] = selectedRow{r, mask}
	}
	for r, mask := range s.rows(c.section, c.now) {
		old, existed := gone[r.keys]
		delete(gone, r.keys)
		c.old, c.new = old.row, r
		if n := c.compare(r.keys, mask, existed, true); n != nil && !yield(n) {
			return false
		}
	}
	for k, old := range gone {
		c.old = old.row
		if n := c.compare(k, old.mask, true, false); n != nil && !yield(n) {
			return false
		}
	}
	return true
}

// compare returns nil if the row's leaves are as they were.
func (c *comparison) compare(k keys, mask uint64, existed, exists bool) *pb.Notification {
	var updates []*pb.Update
	var deletes []*pb.Path
	for ; mask != 0; mask &= mask - 1 {
		leaf := &c.section.leaves[bits.TrailingZeros64(mask)]
		var was, is value
		if existed {
			was = leaf.read(c.before, &c.old)
		}
		if exists {
			is = leaf.read(c.now, &c.new)
		}
		switch {
		case is == was:
		case is.kind == kindAbsent:
			deletes = append(deletes, leaf.path)
		default:
			updates = append(updates, &pb.Update{Path: leaf.path, Val: is.encode(c.format.encoding)})
		}
	}
	if len(updates)+len(deletes) == 0 {
		return nil
	}
	at := c.section.readAt(c.now)
	if len(deletes) > 0 { // a cache ignores a delete that is no newer than the value
		at = c.now.At
	}
	prefix := &pb.Path{Target: c.format.target, Origin: c.format.origin, Elem: c.section.pathOf(k)}
	return &pb.Notification{Timestamp: at.UnixNano(), Prefix: prefix, Update: updates, Delete: deletes}
}
