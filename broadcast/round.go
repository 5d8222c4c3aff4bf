package broadcast

import (
	"math/bits"
	"slices"
	"time"
)

const (
	roundSize = 128
	// An outbox holds on to a whole round, and so to objects that are not its own, only for a share
	// of at least minShare, and only to maxShares rounds at a time.
	minShare  = 3
	maxShares = 64
)

// A round is the objects that have been numbered and not yet queued. Delivering one to a subscriber
// only sets a bit, and the subscriber's lock is taken once for all of them. It is guarded by the
// hub's lock, and is committed before that is released or anything else is queued.
type round struct {
	sealedRound
	// tags are made for the objects that are queued one by one.
	tags [roundSize]*tag
	followers
	// sharing are the slots that have a share.
	sharing []uint32
	// arrived is when the batch in hand reached tickd.
	arrived time.Time
}

// A sealedRound is the part of a round that outboxes hold on to.
type sealedRound struct {
	objects   [][]byte
	positions []position
	due       time.Duration
}

// A share is one subscriber's part of a round.
type share struct {
	picks [roundSize / 64]uint64
	bytes int
}

func (s *share) count() int { return bits.OnesCount64(s.picks[0]) + bits.OnesCount64(s.picks[1]) }

// first returns the index of the earliest object.
func (s *share) first() int {
	if s.picks[0] != 0 {
		return bits.TrailingZeros64(s.picks[0])
	}
	return 64 + bits.TrailingZeros64(s.picks[1])
}

func (s *share) appendObjects(dst, objects [][]byte) [][]byte {
	for word, picks := range s.picks {
		for ; picks != 0; picks &= picks - 1 {
			dst = append(dst, objects[64*word+bits.TrailingZeros64(picks)])
		}
	}
	return dst
}

func (s *share) drop(index int, object []byte) {
	s.picks[index>>6&1] &^= 1 << (index & 63)
	s.bytes -= len(object)
}

// add takes the stream's newest object. A round is of one batch, and of the quotes consolidated from that.
func (r *round) add(object []byte, s *stream) {
	seats := s.all
	if len(seats) == 0 {
		return
	}
	word, bit := len(r.objects)>>6&1, uint64(1)<<(len(r.objects)&63)
	for _, seat := range seats {
		share := &r.shares[seat.slot]
		if share.bytes == 0 {
			r.sharing = append(r.sharing, seat.slot)
		}
		share.picks[word] |= bit
		share.bytes += len(object)
	}
	if len(r.objects) == 0 || s.feed.due < r.due {
		r.due = s.feed.due
	}
	r.positions, r.arrived = append(r.positions, position{s.epoch, s.seq}), s.feed.arrived
	if r.objects = append(r.objects, object); len(r.objects) == roundSize {
		r.commit()
	}
}

func (r *round) commit() {
	var lasting *sealedRound
	for _, slot := range r.sharing {
		mine := r.shares[slot]
		if r.shares[slot] = (share{}); lasting == nil && mine.count() >= minShare {
			lasting = &sealedRound{slices.Clone(r.objects), slices.Clone(r.positions), r.due}
		}
		r.outboxes[slot].queueShare(mine, r, lasting)
	}
	clear(r.tags[:len(r.objects)])
	clear(r.objects)
	clear(r.positions)
	r.objects, r.positions, r.sharing = r.objects[:0], r.positions[:0], r.sharing[:0]
}

// queueShare queues the outbox's share as one item that points to lasting, a copy of the round's
// objects, or else object by object.
func (o *Outbox) queueShare(mine share, r *round, lasting *sealedRound) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.admits(flow) {
		return
	}
	if o.arrived.IsZero() && !o.backedUp {
		o.arrived = r.arrived
	}
	if mine.count() >= minShare && o.queue.shares < maxShares && o.queue.bytes[flow]+mine.bytes <= o.limits[flow] {
		o.queue.push(item{round: lasting, share: mine})
	} else {
		for mine.bytes > 0 && o.admits(flow) {
			index := mine.first()
			if r.tags[index] == nil {
				r.tags[index] = &tag{position: r.positions[index], due: r.due}
			}
			o.queue.push(item{data: r.objects[index], tag: r.tags[index]})
			mine.drop(index, r.objects[index])
		}
	}
	o.wakeLocked()
}
