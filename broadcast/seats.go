package broadcast

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tickd/tickd/internal/codec"
)

// A pattern may take in a hundred thousand streams for each of thousands of subscribers, so mode all
// keeps only two small entries for each, and no map. All of it is guarded by the hub's lock.

// A seat is an outbox's place in a stream that it follows in mode all. A stream's seats are in order of slot.
type seat struct {
	slot  uint32 // the outbox's
	index uint32 // in its followed
}

// A following is the outbox's side of a seat.
type following struct {
	stream *stream
	from   uint64 // everything after this seq has been queued
}

// followers are the outboxes that have any seat, by slot.
type followers struct {
	outboxes []*Outbox
	// shares are of the round in hand. They lie together, so that handing out an object touches no outbox.
	shares []share
	free   []uint32
}

func (f *followers) assign(o *Outbox) (slot uint32) {
	if n := len(f.free); n > 0 {
		slot, f.free = f.free[n-1], f.free[:n-1]
		f.outboxes[slot] = o
		return slot
	}
	f.outboxes, f.shares = append(f.outboxes, o), append(f.shares, share{})
	return uint32(len(f.outboxes) - 1)
}

func (f *followers) release(slot uint32) { f.outboxes[slot], f.free = nil, append(f.free, slot) }

// eachFollower yields the outboxes that follow the stream. The one in hand may leave it.
func (s *stream) eachFollower(yield func(*Outbox) bool) {
	for i := len(s.all) - 1; i >= 0 && yield(s.hub.round.outboxes[s.all[i].slot]); i-- {
	}
}

// findSeat returns where in s.all the outbox is, or would be.
func (o *Outbox) findSeat(s *stream) (at int, found bool) {
	at, found = slices.BinarySearchFunc(s.all, o.slot, func(seat seat, slot uint32) int { return cmp.Compare(seat.slot, slot) })
	return at, found && len(o.followed) > 0
}

// followingOf returns nil unless the outbox follows the stream.
func (o *Outbox) followingOf(s *stream) *following {
	if at, found := o.findSeat(s); found {
		return &o.followed[s.all[at].index]
	}
	return nil
}

func (o *Outbox) follow(s *stream) {
	if len(o.followed) == 0 {
		o.slot = o.hub.round.assign(o)
	}
	at, _ := o.findSeat(s)
	s.all = slices.Insert(s.all, at, seat{o.slot, uint32(len(o.followed))})
	o.followed = append(o.followed, following{stream: s})
	o.following.Add(1)
}

func (o *Outbox) unfollow(s *stream) {
	at, found := o.findSeat(s)
	if !found {
		return
	}
	index, last := s.all[at].index, len(o.followed)-1
	moved := o.followed[last]
	movedAt, _ := o.findSeat(moved.stream)
	moved.stream.all[movedAt].index = index
	o.followed[index] = moved
	o.followed, s.all = slices.Delete(o.followed, last, last+1), slices.Delete(s.all, at, at+1)
	if o.following.Add(-1); last == 0 {
		o.hub.round.commit()
		o.hub.round.release(o.slot)
		o.followed = nil
	}
}

// resume queues what followed the position and the status, or else a reset and a greeting.
func (o *Outbox) resume(s *stream, at Position, afresh bool) {
	var refusal string
	switch {
	case at.Epoch != s.epoch.name:
		refusal = "the stream is in another epoch"
	case at.Seq > s.seq:
		refusal = fmt.Sprintf("the stream has not reached seq %d", at.Seq)
	case afresh:
		refusal = o.replay(s, at.Seq)
	case at.Seq < o.followingOf(s).from:
		refusal = "this connection already takes the stream from a later seq"
	}
	if refusal == "" {
		o.confirm(s)
		return
	}
	o.answer(codec.Reset(s.label, refusal))
	o.greet(s)
}

func (o *Outbox) replay(s *stream, after uint64) (refusal string) {
	if o.followingOf(s).from = after; after == s.seq {
		return ""
	}
	runs, size, held := s.chunks.after(after)
	switch {
	case !held:
		return fmt.Sprintf("history no longer holds seq %d", after+1)
	case size+o.queued(bulk) > maxBulk:
		return fmt.Sprintf("more than %d MiB would wait for this connection", maxBulk>>20)
	}
	for _, run := range runs {
		o.push(item{data: run, account: bulk})
	}
	return ""
}
