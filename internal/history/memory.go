package history

import (
	"iter"
	"slices"
	"sort"
	"strings"
	"sync"
)

const (
	// remembered is how many entries of each list stay in memory.
	remembered = 1500
	// blockLength entries are compressed together, once as many again have followed them.
	blockLength = 25
)

// memory is the shelf that needs no disk. It keeps the newest entries of each list.
type memory struct {
	packer *packer
	mu     sync.Mutex
	lists  map[string]*list
}

// A list is its older entries in blocks, and then the recent ones. Its first block may begin with
// entries that are no longer remembered.
type list struct {
	*packer
	blocks []block
	recent []Entry
	length int
}

func newMemory() *memory { return &memory{packer: newPacker(), lists: map[string]*list{}} }

func (*memory) Open() error    { return nil }
func (*memory) Close() error   { return nil }
func (*memory) Sync() error    { return nil }
func (*memory) Trouble() error { return nil }

func (m *memory) Put(name string, e Entry) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	l := m.lists[name]
	if l == nil {
		l = &list{packer: m.packer}
		m.lists[name] = l
	}
	l.put(e)
	return nil
}

func (l *list) put(e Entry) {
	if n := len(l.blocks); n > 0 && !l.blocks[n-1].last.before(e.Position) {
		at := sort.Search(n, func(i int) bool { return !l.blocks[i].last.before(e.Position) })
		l.blocks[at] = l.pack(l.insert(l.unpack(l.blocks[at]), e))
	} else if l.recent = l.insert(l.recent, e); len(l.recent) == 2*blockLength {
		l.blocks = append(l.blocks, l.pack(l.recent[:blockLength]))
		l.recent = slices.Delete(l.recent, 0, blockLength)
	}
	if len(l.blocks) > 0 && l.length-l.blocks[0].length >= remembered {
		l.length -= l.blocks[0].length
		l.blocks = slices.Delete(l.blocks, 0, 1)
	}
}

func (l *list) insert(entries []Entry, e Entry) []Entry {
	at, found := search(entries, e.Position)
	if found {
		entries[at] = e
		return entries
	}
	l.length++
	return slices.Insert(entries, at, e)
}

func search(entries []Entry, p Position) (at int, found bool) {
	return slices.BinarySearchFunc(entries, p, func(e Entry, p Position) int { return e.compare(p) })
}

func (m *memory) Delete(name string, at Position) error {
	return m.keepOnly(name, func(p Position) bool { return p != at })
}

func (m *memory) Trim(name string, before Position) error {
	return m.keepOnly(name, func(p Position) bool { return !p.before(before) })
}

func (m *memory) keepOnly(name string, keeps func(Position) bool) error {
	kept := list{packer: m.packer}
	for e, err := range m.Scan(name, Position{}, end, OldestFirst) {
		if err != nil {
			return err
		} else if keeps(e.Position) {
			kept.put(e)
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.lists[name] = &kept; kept.length == 0 {
		delete(m.lists, name)
	}
	return nil
}

func (m *memory) Scan(name string, from, to Position, way Direction) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		l := m.copyOf(name)
		for n := range len(l.blocks) + 1 {
			inOrder := slices.All[[]Entry]
			if way == NewestFirst {
				n, inOrder = len(l.blocks)-n, slices.Backward
			}
			for _, e := range inOrder(l.part(n, from, to)) {
				if !e.before(from) && e.before(to) && !yield(e, nil) {
					return
				}
			}
		}
	}
}

// wholeSince returns the time of a list's oldest entry if older ones may have been dropped, and otherwise 0.
func (m *memory) wholeSince(name string) int64 {
	if m.copyOf(name).length < remembered {
		return 0
	}
	oldest, _ := first(m, name, Position{}, end, OldestFirst) // memory does not fail
	return oldest.Time
}

func (m *memory) copyOf(name string) list {
	m.mu.Lock()
	defer m.mu.Unlock()
	if l := m.lists[name]; l != nil {
		return list{l.packer, slices.Clone(l.blocks), slices.Clone(l.recent), l.length}
	}
	return list{}
}

// part returns the entries of the nth block, or after the last the recent ones. It spares the unpacking
// of a block that lies outside the range.
func (l *list) part(n int, from, to Position) []Entry {
	switch {
	case n == len(l.blocks):
		return l.recent
	case l.blocks[n].last.before(from), !l.blocks[n].first.before(to):
		return nil
	case n == 0:
		return l.unpack(l.blocks[0])[max(l.length-remembered, 0):]
	}
	return l.unpack(l.blocks[n])
}

func (m *memory) Lists(prefix string) (names []string, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for name := range m.lists {
		if strings.HasPrefix(name, prefix) {
			names = append(names, name)
		}
	}
	return names, nil
}
