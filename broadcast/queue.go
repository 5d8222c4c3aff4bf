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

// An item is one object, or a run of them from history. It points to bytes that others share.
type item struct {
	data     []byte
	snapshot *snapshot // in place of data
	account  account
}

func (it *item) size() int {
	if it.snapshot != nil {
		return it.snapshot.estimate
	}
	return len(it.data)
}

// blockItems makes a block just under 1 KiB.
const blockItems = 25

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
}

// peek returns the oldest item, or nil.
func (q *queue) peek() *item {
	if q.head == nil {
		return nil
	}
	return &q.head.items[q.read]
}

func (q *queue) pop() {
	b := q.head
	it := &b.items[q.read]
	q.bytes[it.account] -= it.size()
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
