package wire

import (
	"iter"
	"slices"
	"sort"
)

const (
	// runSize is the size up to which neighbouring packets are joined into one run.
	runSize = 16 << 10
	// runCost is what a run takes besides its messages.
	runCost = 128
)

// A Buffer puts the packets of one session in order, and holds each message once, however the
// lines cut their packets. Its zero value is empty.
type Buffer struct {
	// runs are in order, and do not overlap.
	runs []Packet
	size int
}

// Size returns about how many bytes the buffer holds.
func (b *Buffer) Size() int { return b.size }

// Add copies those of the packet's messages that the buffer lacks.
func (b *Buffer) Add(p Packet) {
	for p.Count > 0 {
		i := sort.Search(len(b.runs), func(i int) bool { return b.runs[i].End() > p.First })
		if i == len(b.runs) {
			b.insert(i, p)
			return
		}
		held := b.runs[i]
		if fresh, _ := p.Split(held.First); fresh.Count > 0 {
			b.insert(i, fresh)
		}
		_, p = p.Split(held.End())
	}
}

func (b *Buffer) insert(i int, p Packet) {
	b.size += len(p.Messages)
	if i > 0 && b.runs[i-1].End() == p.First && len(b.runs[i-1].Messages) < runSize {
		run := &b.runs[i-1]
		run.Count, run.Messages = run.Count+p.Count, append(run.Messages, p.Messages...)
		return
	}
	p.Messages = slices.Clone(p.Messages)
	b.runs, b.size = slices.Insert(b.runs, i, p), b.size+runCost
}

// Oldest returns the run with the lowest numbers, if there is one.
func (b *Buffer) Oldest() (Packet, bool) {
	if len(b.runs) == 0 {
		return Packet{}, false
	}
	return b.runs[0], true
}

// DropBefore forgets the messages with lower numbers.
func (b *Buffer) DropBefore(number uint64) {
	for len(b.runs) > 0 && b.runs[0].First < number {
		gone, rest := b.runs[0].Split(number)
		b.size -= len(gone.Messages)
		if b.runs[0] = rest; rest.Count == 0 {
			b.runs[0] = Packet{}
			b.runs, b.size = b.runs[1:], b.size-runCost
		}
	}
}

// Trim forgets the oldest runs until the buffer is within the size.
func (b *Buffer) Trim(size int) {
	for b.size > size {
		b.DropBefore(b.runs[0].End())
	}
}

// Holes yields the start and the end of each range that is missing between from and end. The buffer must
// hold nothing outside those.
func (b *Buffer) Holes(from, end uint64) iter.Seq2[uint64, uint64] {
	return func(yield func(uint64, uint64) bool) {
		next := from
		for i := range b.runs {
			run := &b.runs[i]
			if run.First > next && !yield(next, run.First) {
				return
			}
			next = run.End()
		}
		if next < end {
			yield(next, end)
		}
	}
}
