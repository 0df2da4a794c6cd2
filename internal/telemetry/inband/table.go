package inband

import (
	"iter"
	"math/bits"
	"time"
)

const (
	probeLength = 16
	// An entry gives way to a new one only once it is idle, so that a flood of new keys cannot push out live ones.
	idleAfter = 10 * time.Second
	// forgetAfter is when a silent entry is no longer shown.
	forgetAfter = 15 * time.Minute
)

// mix folds a word into a hash.
func mix(hash, word uint64) uint64 {
	high, low := bits.Mul64(hash^word, 0x9e3779b97f4a7c15)
	return high ^ low
}

// table is a hash table of fixed size. A key is a seeded 64-bit hash, which stands for the identity that it was made from.
// Times are durations since the aggregator's start.
type table[V any] struct {
	slots     []slot
	entries   []V
	untracked uint64 // samples that found no room
}

type slot struct {
	key  uint64 // 0 while unused
	seen time.Duration
}

// newTable makes a table whose size is a power of two.
func newTable[V any](size int) table[V] {
	return table[V]{slots: make([]slot, size), entries: make([]V, size)}
}

// touch returns the entry of a key, or nil if there is no room. A fresh entry is zero.
func (t *table[V]) touch(key uint64, now time.Duration) (entry *V, fresh bool) {
	key |= 1 << 63
	mask := uint64(len(t.slots) - 1)
	victim := key & mask
	for step := range uint64(probeLength) {
		i := (key + step) & mask
		s := &t.slots[i]
		if s.key == key {
			s.seen = now
			return &t.entries[i], false
		}
		if s.key == 0 {
			*s = slot{key, now}
			return &t.entries[i], true
		}
		if s.seen < t.slots[victim].seen {
			victim = i
		}
	}
	if now-t.slots[victim].seen < idleAfter {
		t.untracked++
		return nil, false
	}
	t.slots[victim] = slot{key, now}
	clear(t.entries[victim : victim+1])
	return &t.entries[victim], true
}

// find returns the entry of a key, or nil.
func (t *table[V]) find(key uint64) *V {
	key |= 1 << 63
	for step := range uint64(probeLength) {
		if i := (key + step) & uint64(len(t.slots)-1); t.slots[i].key == key {
			return &t.entries[i]
		}
	}
	return nil
}

// recent yields each entry that is not yet forgotten, with its age.
func (t *table[V]) recent(now time.Duration) iter.Seq2[*V, time.Duration] {
	return func(yield func(*V, time.Duration) bool) {
		for i, s := range t.slots {
			if age := max(0, now-s.seen); s.key != 0 && age < forgetAfter && !yield(&t.entries[i], age) {
				return
			}
		}
	}
}
