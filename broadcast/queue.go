package broadcast

import (
	"sync"
	"time"

	"github.com/tickd/tickd/market"
)

// An account is one of an outbox's separate allowances of queued bytes.
type account uint8

const (
	flow    account = iota // mode all's data: what makes a subscriber slow
	bulk                   // book snapshots, resumed history, and feeds that wait for their readers
	answers                // replies, last values, mode latest, and what tickd says of all streams at once
	accounts
)

// An item is one object, a run of them from history, or a share of a round. It points to bytes that
// others share.
type item struct {
	data    []byte
	tag     *tag         // or nil, for an object that never grows late
	round   *sealedRound // in place of those, with share
	share   share
	account account
}

// A tag says what an object is. Like the object, it is shared.
type tag struct {
	position
	// due is when it grows late, on the hub's clock.
	due time.Duration
	// state is that of a status, and empty for data.
	state market.State
	// snapshot stands in place of the item's data. Its tag has nothing else.
	snapshot *snapshot
}

// A position is the seq of an object, in its stream's epoch.
type position struct {
	epoch *epoch
	seq   uint64
}

func (it *item) snapshot() *snapshot {
	if it.tag == nil {
		return nil
	}
	return it.tag.snapshot
}

// encoded returns the item's object, and encodes it if need be.
func (it *item) encoded() []byte {
	if s := it.snapshot(); s != nil {
		return s.encode()
	}
	return it.data
}

func (it *item) size() int {
	if s := it.snapshot(); s != nil {
		return s.estimate
	}
	return len(it.data) + it.share.bytes
}

// blockItems makes a block just under 1 KiB.
const blockItems = 14

type block struct {
	items [blockItems]item
	next  *block
}

var blocks = sync.Pool{New: func() any { return new(block) }}

// A queue is a list of pooled blocks, so a busy subscriber allocates nothing and an idle one holds
// nothing.
type queue struct {
	head, tail    *block
	read, written int // within head and tail
	bytes         [accounts]int
	shares        int // of rounds
	// due is no later than that of any item. It and socketFull last until the queue is empty.
	due        time.Duration
	socketFull bool
}

func (q *queue) push(it item) {
	if q.tail == nil || q.written == blockItems {
		b := blocks.Get().(*block)
		if q.tail == nil {
			q.head, q.due, q.socketFull = b, never, false
		} else {
			q.tail.next = b
		}
		q.tail, q.written = b, 0
	}
	q.tail.items[q.written] = it
	q.written++
	q.bytes[it.account] += it.size()
	if it.round != nil {
		q.shares++
		q.due = min(q.due, it.round.due)
	} else if it.tag != nil && it.tag.epoch != nil {
		q.due = min(q.due, it.tag.due)
	}
}

func (q *queue) isOverdue(now time.Duration) bool {
	return q.head != nil && now > q.due && !q.socketFull
}

// drain takes every item out, and gives a share object by object.
func (q *queue) drain(yield func(item) bool) {
	for q.peek() != nil {
		it := *q.peek()
		if q.pop(); it.round == nil && !yield(it) {
			return
		}
		for it.share.bytes > 0 {
			index := it.share.first()
			object := it.round.objects[index]
			it.share.drop(index, object)
			if !yield(item{data: object, tag: &tag{position: it.round.positions[index], due: it.round.due}}) {
				return
			}
		}
	}
}

// peek returns the oldest item, or nil.
func (q *queue) peek() *item {
	if q.head == nil {
		return nil
	}
	return &q.head.items[q.read]
}

// takeShare appends objects from the share at the head while they fit in room, each with a comma.
// Always, if dst is no longer than start, it appends the first.
func (q *queue) takeShare(dst [][]byte, start, room int) ([][]byte, int) {
	it := q.peek()
	objects, left := it.round.objects, it.share
	if room >= left.bytes+roundSize*len(",") {
		room -= left.bytes + left.count()*len(",")
		dst, left = left.appendObjects(dst, objects), share{}
	}
	for left.bytes > 0 {
		index := left.first()
		if room -= len(objects[index]) + len(","); room < 0 && len(dst) > start {
			break
		}
		dst = append(dst, objects[index])
		left.drop(index, objects[index])
	}
	q.bytes[flow] -= it.share.bytes - left.bytes
	if it.share = left; left.bytes == 0 {
		q.pop()
	}
	return dst, room
}

func (q *queue) pop() {
	b := q.head
	it := &b.items[q.read]
	q.bytes[it.account] -= it.size()
	if it.round != nil {
		q.shares--
	}
	*it = item{}
	q.read++
	if b == q.tail && q.read == q.written {
		q.tail = nil
	} else if q.read < blockItems {
		return
	}
	q.head, q.read, b.next = b.next, 0, nil
	blocks.Put(b)
}
