package broadcast

import (
	"bytes"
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

// boundary is found between any two objects and nowhere else, since quotes in text are escaped.
var boundary = []byte(`,{"type":"`)

// A chunk is consecutive objects of one stream, joined by commas. Bytes once written never change,
// so subscribers share them without a lock, and a slow one pins only data that it asked for.
type chunk struct {
	stream      *stream
	data        []byte
	first, last uint64
	age         *list.Element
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
}

// add keeps a copy of the stream's newest object, and returns it.
func (h *history) add(s *stream, object []byte) []byte {
	if len(object) > max(maxChunk, s.feed.History/2) {
		h.forget(s) // rather than let one huge snapshot push out the other streams
		return slices.Clone(object)
	}
	var c *chunk
	if n := len(s.chunks.held); n > 0 {
		c = s.chunks.held[n-1]
	}
	if c != nil && len(c.data)+len(object) < min(cap(c.data), maxChunk) {
		c.data = append(c.data, ',')
		h.byAge.MoveToBack(c.age)
	} else {
		// A size in step with what the stream holds wastes little, however many streams there are.
		size := max(len(object), min(max(minChunk, s.chunks.bytes/4), maxChunk))
		c = &chunk{stream: s, data: slices.Grow([]byte(nil), size), first: s.seq}
		c.age = h.byAge.PushBack(c)
		s.chunks.held = append(s.chunks.held, c)
		s.chunks.bytes += c.cost()
		h.bytes += c.cost()
	}
	start := len(c.data)
	c.data, c.last = append(c.data, object...), s.seq
	return slices.Clip(c.data[start:])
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
	s.chunks.bytes -= c.cost()
	h.bytes -= c.cost()
	h.byAge.Remove(c.age)
	if c.first <= s.value.seq && s.value.seq <= c.last {
		s.value.object = slices.Clone(s.value.object)
	}
}

// after returns runs of objects that together are everything after seq, if that is still held.
func (q *chunkQueue) after(seq uint64) (runs [][]byte, size int, held bool) {
	if len(q.held) == 0 || q.held[0].first > seq+1 {
		return nil, 0, false
	}
	for _, c := range q.held[sort.Search(len(q.held), func(i int) bool { return q.held[i].last > seq }):] {
		run := slices.Clip(c.data)
		for skipped := c.first; skipped <= seq; skipped++ {
			run = run[bytes.Index(run, boundary)+1:]
		}
		runs, size = append(runs, run), size+len(run)
	}
	return runs, size, true
}
