package inband

import (
	"iter"
	"math/bits"
	"time"
)

const (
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
	// slots are at most a quarter full, so that the first probe nearly always decides. Each is an entry's index
	// plus one, or 0. They stay small enough for the processor's nearest cache.
	slots []uint16
	// entries are filled from the front, so that a small fabric touches few pages.
	entries   []entry[V]
	hand      int    // the entry that is asked next to give way
	untracked uint64 // samples that found no room
}

type entry[V any] struct {
	key   uint64
	seen  time.Duration
	value V
}

// newTable makes a table whose size is a power of two.
func newTable[V any](size int) table[V] {
	return table[V]{slots: make([]uint16, 4*size), entries: make([]entry[V], 0, size)}
}

// probe returns the slot that holds a key and its entry, or the empty slot where it would go and nil.
func (t *table[V]) probe(key uint64) (uint64, *entry[V]) {
	mask := uint64(len(t.slots) - 1)
	for slot := key & mask; ; slot = (slot + 1) & mask {
		index := t.slots[slot]
		if index == 0 {
			return slot, nil
		}
		if e := &t.entries[index-1]; e.key == key {
			return slot, e
		}
	}
}

// touch returns the value of a key, or nil if there is no room. A fresh value is zero.
func (t *table[V]) touch(key uint64, now time.Duration) (value *V, fresh bool) {
	if _, e := t.probe(key); e != nil {
		e.seen = now
		return &e.value, false
	}
	return t.insert(key, now), true
}

func (t *table[V]) insert(key uint64, now time.Duration) *V {
	index := len(t.entries)
	if index < cap(t.entries) {
		t.entries = t.entries[:index+1]
	} else {
		index = t.evict(now)
	}
	if index < 0 {
		t.untracked++
		return nil
	}
	slot, _ := t.probe(key)
	t.slots[slot], t.entries[index] = uint16(index+1), entry[V]{key: key, seen: now}
	return &t.entries[index].value
}

// evict frees an idle entry among the next few and returns its index, or -1.
func (t *table[V]) evict(now time.Duration) int {
	const candidates = 4
	for range candidates {
		t.hand = (t.hand + 1) % len(t.entries)
		if e := &t.entries[t.hand]; now-e.seen >= idleAfter {
			t.unlink(e.key)
			return t.hand
		}
	}
	return -1
}

// unlink empties a key's slot, and places anew the keys that may have been pushed past it.
func (t *table[V]) unlink(key uint64) {
	mask := uint64(len(t.slots) - 1)
	slot, _ := t.probe(key)
	t.slots[slot] = 0
	for slot = (slot + 1) & mask; t.slots[slot] != 0; slot = (slot + 1) & mask {
		index := t.slots[slot]
		t.slots[slot] = 0
		home, _ := t.probe(t.entries[index-1].key)
		t.slots[home] = index
	}
}

// recent yields each value that is not yet forgotten, with its age.
func (t *table[V]) recent(now time.Duration) iter.Seq2[*V, time.Duration] {
	return func(yield func(*V, time.Duration) bool) {
		for i := range t.entries {
			e := &t.entries[i]
			if age := max(0, now-e.seen); age < forgetAfter && !yield(&e.value, age) {
				return
			}
		}
	}
}
