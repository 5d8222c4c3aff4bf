package orderbook

import (
	"math/bits"
	"math/rand/v2"
)

const leastSlots = 8

// seed keeps a file or a venue from choosing keys that collide. No output depends on it.
var seed = rand.Uint64()

// A slot is empty while its word is 0.
type slot[V any] struct {
	value     V
	key, word uint64
}

// A table is a hash table with linear probing. Unlike a Go map, it grows by halves, shrinks again,
// and finds a key within one cache line.
type table[V any] struct {
	slots []slot[V]
	used  int
}

func (t *table[V]) home(key uint64) int {
	high, low := bits.Mul64(key^seed, 0x9e3779b97f4a7c15)
	index, _ := bits.Mul64((high^low)*0xbf58476d1ce4e5b9, uint64(len(t.slots)))
	return int(index)
}

// find returns the index of the key's slot or, with false, of the empty one where it belongs.
func (t *table[V]) find(key uint64) (int, bool) {
	if len(t.slots) == 0 {
		return 0, false
	}
	for i := t.home(key); ; {
		if s := &t.slots[i]; s.word == 0 || s.key == key {
			return i, s.word != 0
		}
		if i++; i == len(t.slots) {
			i = 0
		}
	}
}

// insert fills the empty slot that find returned.
func (t *table[V]) insert(i int, s slot[V]) {
	if t.used++; t.used*4 > len(t.slots)*3 {
		t.resize(t.used)
		i, _ = t.find(s.key)
	}
	t.slots[i] = s
}

// remove empties a slot, and moves up those that had to pass it.
func (t *table[V]) remove(hole int) {
	for i := hole; ; {
		if i++; i == len(t.slots) {
			i = 0
		}
		if t.slots[i].word == 0 {
			break
		}
		if home := t.home(t.slots[i].key); uint(i-home) >= uint(i-hole) {
			t.slots[hole], hole = t.slots[i], i
		}
	}
	t.slots[hole].word = 0
	if t.used--; t.used*4 < len(t.slots) && len(t.slots) > 4*leastSlots {
		t.resize(t.used)
	}
}

// resize leaves the table half full once it holds that many keys.
func (t *table[V]) resize(keys int) {
	old := t.slots
	t.slots = make([]slot[V], max(2*keys, leastSlots))
	for _, s := range old {
		if s.word != 0 {
			i, _ := t.find(s.key)
			t.slots[i] = s
		}
	}
}
