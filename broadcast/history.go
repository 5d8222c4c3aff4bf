package broadcast

import (
	"container/list"
	"slices"
	"sort"
)

const (
	minChunk = 256
	maxChunk = 16 << 10
	// chunkOverhead is what a chunk costs beyond its bytes.
	chunkOverhead = 128
)

// Feeds whose history is no more than the default share sharedHistory, so that many cannot exhaust the machine.
const defaultHistory, sharedHistory = 16 << 20, 256 << 20

// historyBudget returns how much a feed may keep, given its setting and what all feeds hold.
func historyBudget(setting, total, feeds int) int {
	if setting > defaultHistory || total <= sharedHistory {
		return setting
	}
	return min(setting, sharedHistory/max(feeds, 1))
}

// A chunk is consecutive objects of one stream, joined by commas. Bytes once written never change,
// so subscribers share them without a lock, and a slow one pins only data that it asked for.
type chunk struct {
	stream *stream
	data   []byte
	first  uint64
	// starts says where in data each object but the first begins.
	starts []uint16
	age    *list.Element
}

func (c *chunk) last() uint64 { return c.first + uint64(len(c.starts)) }

// from returns the chunk's objects from that seq on.
func (c *chunk) from(seq uint64) []byte {
	if seq <= c.first {
		return slices.Clip(c.data)
	}
	return slices.Clip(c.data[c.starts[seq-c.first-1]:])
}

func (c *chunk) cost() int { return cap(c.data) + chunkOverhead }

// A chunkQueue is one stream's chunks, oldest first. If it has any, they end with the newest seq.
type chunkQueue struct {
	held  []*chunk
	bytes int
}

// A history is one feed's chunks, in the order in which they were last written to.
type history struct {
	byAge list.List
	bytes int
	total *int // of all feeds
}

// add keeps the stream's newest object, and returns it: a copy, unless it is large and lasting.
func (h *history) add(s *stream, object []byte, lasting bool) []byte {
	if len(object) > maxChunk && !lasting {
		object = slices.Clone(object)
	}
	if len(object) > max(maxChunk, s.feed.History/2) {
		h.forget(s) // rather than let one huge snapshot push out the other streams
		return object
	}
	var c *chunk
	if n := len(s.chunks.held); n > 0 {
		c = s.chunks.held[n-1]
	}
	if c != nil && len(c.data)+len(object) < min(cap(c.data), maxChunk) {
		start := len(c.data) + len(",")
		c.data, c.starts = append(append(c.data, ','), object...), append(c.starts, uint16(start))
		h.byAge.MoveToBack(c.age)
		return slices.Clip(c.data[start:])
	}
	if len(object) <= maxChunk {
		// A size in step with what the stream holds wastes little, however many streams there are.
		size := max(len(object), min(max(minChunk, s.chunks.bytes/4), maxChunk))
		object = append(slices.Grow([]byte(nil), size), object...)
	}
	c = &chunk{stream: s, data: object, first: s.seq}
	if n := min(cap(object), maxChunk) / len(object); n > 1 {
		c.starts = make([]uint16, 0, n)
	}
	c.age = h.byAge.PushBack(c)
	s.chunks.held = append(s.chunks.held, c)
	h.charge(s, c.cost())
	return slices.Clip(object)
}

func (h *history) charge(s *stream, bytes int) {
	s.chunks.bytes += bytes
	h.bytes += bytes
	*h.total += bytes
}

func (h *history) trim(budget int) {
	for h.bytes > max(budget, 0) {
		h.evictOldest(h.byAge.Front().Value.(*chunk).stream)
	}
}

func (h *history) forget(s *stream) {
	for len(s.chunks.held) > 0 {
		h.evictOldest(s)
	}
}

func (h *history) evictOldest(s *stream) {
	c := s.chunks.held[0]
	s.chunks.held[0], s.chunks.held = nil, s.chunks.held[1:]
	h.charge(s, -c.cost())
	h.byAge.Remove(c.age)
	if c.first <= s.value.seq && s.value.seq <= c.last() {
		s.value.object = slices.Clone(s.value.object)
	}
}

// since returns the chunks that hold everything after seq, if that is still held.
func (q *chunkQueue) since(seq uint64) (chunks []*chunk, held bool) {
	if len(q.held) == 0 || q.held[0].first > seq+1 {
		return nil, false
	}
	return q.held[sort.Search(len(q.held), func(i int) bool { return q.held[i].last() > seq }):], true
}

// after returns runs of objects that together are everything after seq, if that is still held.
func (q *chunkQueue) after(seq uint64) (runs [][]byte, size int, held bool) {
	chunks, held := q.since(seq)
	for _, c := range chunks {
		run := c.from(seq + 1)
		runs, size = append(runs, run), size+len(run)
	}
	return runs, size, held
}

// newest returns the objects of as many of the last chunks as cost no more than room.
func (q *chunkQueue) newest(room int) [][]byte {
	first := len(q.held)
	for ; first > 0 && room >= q.held[first-1].cost(); first-- {
		room -= q.held[first-1].cost()
	}
	if first == len(q.held) {
		return nil
	}
	return q.objectsAfter(q.held[first].first - 1)
}

// objectsAfter is after, object by object.
func (q *chunkQueue) objectsAfter(seq uint64) (objects [][]byte) {
	chunks, _ := q.since(seq)
	for _, c := range chunks {
		for next := max(seq+1, c.first); next <= c.last(); next++ {
			object := c.from(next)
			if next < c.last() {
				object = object[:len(object)-len(",")-len(c.from(next+1))]
			}
			objects = append(objects, object)
		}
	}
	return objects
}
