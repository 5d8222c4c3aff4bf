package protobuf

import "unsafe"

// A table is full at this many parts, or bytes of their JSON. Its index is then a quarter full.
const tableParts, tableJSON, indexBits = 1 << 12, 1 << 20, 14

// A table has translations by the address of their part. It is looked into for each delivery, where a map
// took a fifth of all the time. Parts that came together lie together, and so stay in the processor's cache.
type table struct {
	index       [1 << indexBits]uint16 // into slots, whose first stays empty
	slots       [1 + tableParts]slot
	used, bytes int
}

type slot struct {
	part *byte
	translation
}

// place returns the part's entry in the index, or the empty one that would be.
func (t *table) place(part *byte) *uint16 {
	for i := uint64(uintptr(unsafe.Pointer(part))) * 0x9e3779b97f4a7c15 >> (64 - indexBits); ; i++ {
		if at := &t.index[i%(1<<indexBits)]; *at == 0 || t.slots[*at].part == part {
			return at
		}
	}
}

// find returns an empty slot if it lacks the part.
func (t *table) find(part *byte) *slot { return &t.slots[*t.place(part)] }

func (t *table) isFull() bool { return t.used == tableParts || t.bytes >= tableJSON }

func (t *table) put(part []byte, translated translation) {
	t.used, t.bytes = t.used+1, t.bytes+len(part)
	*t.place(&part[0]), t.slots[t.used] = uint16(t.used), slot{&part[0], translated}
}
