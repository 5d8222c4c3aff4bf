package protobuf

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"weak"
)

const (
	// maxNames bounds the bytes of a cache's stream names, each counted as nameOverhead more than its length.
	maxNames, nameOverhead = 64 << 20, 64
	slabSize               = 32 << 10
)

// A cache numbers streams and keeps translations, so that all connections share them. A part is known by
// its address, since the hub never changes one that it has handed out.
type cache struct {
	// full means that it has numbered too many streams, and that connections are to move to a new one.
	full atomic.Bool
	// large holds a func() translation by weak.Pointer to the part, for as long as the part lives.
	large sync.Map

	mu            sync.RWMutex
	recent, older *table
	slab          []byte
	numbers       map[string]uint32
	names         []string // by number
	nameBytes     int
}

// A translation is a part as entries of a Batch.
type translation struct {
	entries []byte
	stream  uint32 // or 0
	// length is the part's, which tells an object from a run that starts with it.
	length uint32
}

func newCache() *cache {
	return &cache{recent: new(table), older: new(table), numbers: map[string]uint32{}, names: []string{""}}
}

// find needs mu held.
func (c *cache) find(part []byte) (t *translation, found bool) {
	s := c.recent.find(&part[0])
	if s.part == nil {
		s = c.older.find(&part[0])
	}
	return &s.translation, int(s.length) == len(part)
}

// keep returns a copy of the translation that lasts.
func (c *cache) keep(part []byte, t translation) translation {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.recent.isFull() {
		*c.older = table{}
		c.recent, c.older = c.older, c.recent
	}
	if len(t.entries) > cap(c.slab)-len(c.slab) {
		c.slab = make([]byte, 0, max(slabSize, len(t.entries)))
	}
	start := len(c.slab)
	c.slab = append(c.slab, t.entries...)
	t.entries = slices.Clip(c.slab[start:])
	c.recent.put(part, t)
	return t
}

func (c *cache) number(name []byte) uint32 {
	c.mu.Lock()
	defer c.mu.Unlock()
	number, known := c.numbers[string(name)]
	if !known {
		number, c.names = uint32(len(c.names)), append(c.names, string(name))
		c.numbers[c.names[number]] = number
		if c.nameBytes += len(name) + nameOverhead; c.nameBytes > maxNames {
			c.full.Store(true)
		}
	}
	return number
}

func (c *cache) name(number uint32) string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.names[number]
}

// encoders are shared, so that a connection holds no buffer.
var encoders = sync.Pool{New: func() any { return new(encoder) }}

// translate uses dst for the entries.
func (c *cache) translate(e *encoder, dst, part []byte) translation {
	e.streams = c
	entries, stream := e.appendRun(dst, part)
	e.streams = nil
	return translation{entries, stream, uint32(len(part))}
}

// translateLarge returns a whole Batch. Those who ask meanwhile wait for the first.
func (c *cache) translateLarge(part []byte) []byte {
	key := weak.Make(&part[0])
	batch, found := c.large.LoadOrStore(key, sync.OnceValue(func() []byte {
		t := c.translate(new(encoder), nil, part)
		if t.stream == 0 {
			return t.entries
		}
		return appendNamed(nil, t.entries, c.name(t.stream))
	}))
	if !found {
		runtime.AddCleanup(&part[0], func(owner weak.Pointer[cache]) {
			if c := owner.Value(); c != nil {
				c.large.Delete(key)
			}
		}, weak.Make(c))
	}
	return batch.(func() []byte)()
}
