package broadcast

import "sync"

// An account is one of an outbox's separate allowances of queued bytes.
type account uint8

const (
	flow    account = iota // mode all's data and statuses: what makes a subscriber slow
	bulk                   // book snapshots and resumed history
	answers                // replies, last values, and mode latest
	accounts
)

// An item is one object, a run of them from history, or a share of a round. It points to bytes that
// others share.
type item struct {
	data     []byte
	snapshot *snapshot // in place of data
	round    *[][]byte // in place of data, with share
	share    share
	account  account
}

func (it *item) size() int {
	if it.snapshot != nil {
		return it.snapshot.estimate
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
}

func (q *queue) push(it item) {
	if q.tail == nil || q.written == blockItems {
		b := blocks.Get().(*block)
		if q.tail == nil {
			q.head = b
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
	objects, left := *it.round, it.share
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
