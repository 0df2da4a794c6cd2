package gnmi

import (
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"

	"ucentral-agent/telemetry"
)

type snapshot = telemetry.Snapshot

// keys are the values of a section's variable list keys, $1 and $2.
type keys [2]string

// row is one list entry in one snapshot.
type row struct {
	keys         keys
	object       telemetry.Object
	port         *telemetry.Port
	outer, inner int // positions in the snapshot's slices
}

type reader func(s *snapshot, r *row) value

type leaf struct {
	path *pb.Path // below its section
	read reader
}

// section is the leaves of a list entry that are read at one moment, and so can share a notification.
// It has at most 64 of them, since a selection keeps them in a bit mask.
type section struct {
	prefix []*pb.PathElem
	rows   func(s *snapshot) iter.Seq[row]
	leaves []leaf
	// sampled marks measurements, which a TARGET_DEFINED subscription samples; the rest it sends on change.
	sampled bool
	polled  bool
	group   telemetry.Group // if polled
}

type leaves map[string]reader

// state makes a section of things that seldom change.
func state(prefix string, rows func(*snapshot) iter.Seq[row], readers leaves) *section {
	s := &section{prefix: parseTemplate(prefix), rows: rows}
	for _, path := range slices.Sorted(maps.Keys(readers)) {
		s.leaves = append(s.leaves, leaf{&pb.Path{Elem: parseTemplate(path)}, readers[path]})
	}
	return s
}

// measurements makes a section of things that change all the time.
func measurements(prefix string, rows func(*snapshot) iter.Seq[row], readers leaves) *section {
	s := state(prefix, rows, readers)
	s.sampled = true
	return s
}

// counters makes a section of measurements that syncd polls in one group.
func counters(group telemetry.Group, prefix string, rows func(*snapshot) iter.Seq[row], readers leaves) *section {
	s := measurements(prefix, rows, readers)
	s.polled, s.group = true, group
	return s
}

// parseTemplate reads one of our own paths, such as "queues/queue[name=$2]/state".
func parseTemplate(path string) (elements []*pb.PathElem) {
	for part := range strings.SplitSeq(path, "/") {
		fields := strings.Split(strings.ReplaceAll(part, "]", ""), "[")
		element := &pb.PathElem{Name: fields[0], Key: map[string]string{}}
		for _, field := range fields[1:] {
			name, key, _ := strings.Cut(field, "=")
			element.Key[name] = key
		}
		elements = append(elements, element)
	}
	return elements
}

// variable returns which of a row's keys a template's key stands for, or -1 if it is fixed.
func variable(key string) int { return slices.Index([]string{"$1", "$2"}, key) }

// pathOf returns the path of one row.
func (s *section) pathOf(k keys) []*pb.PathElem {
	path := slices.Clone(s.prefix)
	for i, element := range path {
		for name, key := range element.Key {
			if n := variable(key); n >= 0 {
				path[i] = &pb.PathElem{Name: element.Name, Key: map[string]string{name: validText(k[n])}}
			}
		}
	}
	return path
}

// readAt is when the switch produced the section's values, so that stale counters carry an old time stamp.
func (s *section) readAt(snap *snapshot) time.Time {
	if at := snap.Tables[s.group].At; s.polled && !at.IsZero() {
		return at
	}
	return snap.At
}

func stat(which telemetry.Stat) reader {
	return func(s *snapshot, r *row) value { return counter(s.Value(r.object, which)) }
}

func firstKey(_ *snapshot, r *row) value  { return text(r.keys[0]) }
func secondKey(_ *snapshot, r *row) value { return text(r.keys[1]) }

func fixed(v value) reader { return func(*snapshot, *row) value { return v } }

func single(*snapshot) iter.Seq[row] { return slices.Values([]row{{}}) }

// named makes a row of each item of a list.
func named[T any](list func(*snapshot) []T, name func(*T) string) func(*snapshot) iter.Seq[row] {
	return func(s *snapshot) iter.Seq[row] {
		return func(yield func(row) bool) {
			items := list(s)
			for i := range items {
				if key := name(&items[i]); key != "" && !yield(row{keys: keys{key}, outer: i}) {
					return
				}
			}
		}
	}
}

// perPort makes count rows for each port; finish may add to each.
func perPort(count func(*snapshot, *telemetry.Port) int, finish func(*snapshot, *row)) func(*snapshot) iter.Seq[row] {
	return func(s *snapshot) iter.Seq[row] {
		return func(yield func(row) bool) {
			var r row
			for i := range s.Ports {
				port := &s.Ports[i]
				for inner := range count(s, port) {
					r = row{keys: keys{port.Name}, object: port.Object, port: port, inner: inner}
					if finish != nil {
						finish(s, &r)
					}
					if !yield(r) {
						return
					}
				}
			}
		}
	}
}

func portsWhere(has func(*snapshot, *telemetry.Port) bool) func(*snapshot) iter.Seq[row] {
	return perPort(func(s *snapshot, p *telemetry.Port) int {
		if has(s, p) {
			return 1
		}
		return 0
	}, nil)
}

func ports(s *snapshot) iter.Seq[row] {
	return portsWhere(func(*snapshot, *telemetry.Port) bool { return true })(s)
}

func queues(s *snapshot) iter.Seq[row] {
	return perPort(func(_ *snapshot, p *telemetry.Port) int { return len(p.Queues) }, func(_ *snapshot, r *row) {
		queue := &r.port.Queues[r.inner]
		r.object, r.keys[1] = queue.Object, strconv.Itoa(queue.Index)
	})(s)
}

func opticLanes(s *snapshot) iter.Seq[row] {
	return perPort(func(s *snapshot, p *telemetry.Port) int {
		if optic := s.Optics[p.Name]; optic != nil {
			return len(optic.Lanes)
		}
		return 0
	}, func(s *snapshot, r *row) { r.keys[1] = strconv.Itoa(lane(s, r).Number) })(s)
}

func lane(s *snapshot, r *row) *telemetry.OpticLane { return &s.Optics[r.port.Name].Lanes[r.inner] }
