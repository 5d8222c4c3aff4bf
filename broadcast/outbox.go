package broadcast

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tickd/tickd/internal/glob"
)

const (
	// maxBulk bounds the snapshots and resumed history that wait for one subscriber.
	maxBulk = 512 << 20
	// maxAnswers bounds the replies and last values that wait for one subscriber.
	maxAnswers = 64 << 20
	// maxInlineSnapshot is the largest snapshot that Take encodes while others wait for its caller.
	maxInlineSnapshot = 128 << 10
)

// A Signal is what an Outbox tells its reader.
type Signal uint8

// The signals.
const (
	// Prompt says that there is something to take, for a subscriber that follows every event.
	Prompt Signal = iota
	// Unhurried says the same of one that is catching up, or has only mode latest.
	Unhurried
	// Overflowed says that the subscriber fell too far behind. Its backlog is dropped, and nothing
	// more is queued.
	Overflowed
)

// JoinOptions configure an Outbox.
type JoinOptions struct {
	// MaxBacklog is how many bytes of mode all may wait. Zero lifts every limit on what waits.
	MaxBacklog int
	// Wake is called once when there is something to take, and not again until after the next Take,
	// except to say Overflowed. It runs under locks: it must not block or call this package.
	Wake func(Signal)
	// Go runs work aside, where a panic ends this subscriber alone. It must not wait for the work.
	// Without it, the work is done on the spot.
	Go func(work func())
}

// An Outbox is one subscriber's subscriptions and the objects that wait for it. One goroutine at a
// time may make requests, and one may Take.
type Outbox struct {
	// What each delivery touches comes first and together. mu guards it, but for the atomics and taken.
	mu       sync.Mutex
	awake    bool
	encoding bool // a goroutine is encoding the snapshot at the head of the queue
	shut     bool
	backedUp bool // the last Take left something
	// collectable means that due or owed is not empty.
	collectable atomic.Bool
	// following and sampling are the lengths of followed and latest.
	following, sampling atomic.Int32
	queue               queue
	limits              [accounts]int
	arrived             time.Time // of the oldest event that waits, if that is known
	taken               time.Time // used only by whoever takes

	hub  *Hub
	wake func(Signal)
	// spawn is JoinOptions.Go, or nil.
	spawn func(work func())

	// Guarded by the hub's lock.
	named    map[*stream]terms // the subscriptions by name
	patterns glob.Set[terms]   // folded
	followed []following       // in mode all
	slot     uint32            // among the hub's followers, while it has any of those
	latest   map[*stream]*member
	paces    map[time.Duration]*pace
	due      []*member // their interval has passed
	owed     []*member // their status was held back
	pings    []heldPing
	left     bool
	removed  *nameFilter // of the streams that its patterns took in, and that have been removed
	rights   rights      // changed only by a request, which may therefore read it freely
}

// Join returns an Outbox with no subscriptions, which must be closed.
func (h *Hub) Join(options JoinOptions) *Outbox {
	o := &Outbox{hub: h, wake: options.Wake, spawn: options.Go}
	o.SetMaxBacklog(options.MaxBacklog)
	return o
}

// SetMaxBacklog replaces the limit given to Join.
func (o *Outbox) SetMaxBacklog(bytes int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.limits = [accounts]int{flow: bytes, bulk: maxBulk, answers: maxAnswers}
	if bytes <= 0 {
		o.limits = [accounts]int{math.MaxInt, math.MaxInt, math.MaxInt}
	}
}

// Streams returns how many streams are being delivered.
func (o *Outbox) Streams() int { return int(o.following.Load() + o.sampling.Load()) }

// Backlog returns about how many bytes wait to be taken.
func (o *Outbox) Backlog() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.queue.bytes[flow] + o.queue.bytes[bulk] + o.queue.bytes[answers]
}

func (o *Outbox) queued(a account) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.queue.bytes[a]
}

func (o *Outbox) push(it item) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.admits(it.account) {
		o.queue.push(it)
		o.wakeLocked()
	}
}

// admits shuts an outbox that is past its limit. What already waits is what counts, so that no one
// object can make a subscriber slow.
func (o *Outbox) admits(a account) bool {
	if !o.shut && o.queue.bytes[a] > o.limits[a] {
		o.queue, o.shut, o.awake = queue{}, true, true
		if o.wake != nil {
			o.wake(Overflowed)
		}
	}
	return !o.shut
}

func (o *Outbox) answer(object []byte) { o.push(item{data: object, account: answers}) }

func (o *Outbox) wakeLocked() {
	if o.awake || o.wake == nil {
		return
	}
	o.awake = true
	if o.following.Load() == 0 || o.queue.bytes[bulk] > maxInlineSnapshot {
		o.wake(Unhurried)
	} else {
		o.wake(Prompt)
	}
}

// Take appends what waits to dst, oldest first, for as long as the new parts would make a JSON
// array of at most limit bytes, but at least one. A part is one object, or on a resume up to 16 KiB
// of objects joined by commas. Parts are shared, and must not be changed.
func (o *Outbox) Take(dst [][]byte, limit int) [][]byte {
	now := o.hub.clock()
	o.hub.expireAt(now)
	if o.collectable.Load() {
		o.collect(limit)
	}
	start, room := len(dst), limit-len("[")
	for {
		var first func()
		if dst, room, first = o.takeReady(dst, start, room, now); first == nil {
			return dst
		}
		first()
	}
}

// Arrived returns when the oldest event of the last Take reached tickd, or the zero time if that is not
// known: in mode latest, and for all but the first part of a backlog.
func (o *Outbox) Arrived() time.Time { return o.taken }

// takeReady stops early if there is work to be done first, without the lock, and returns that.
func (o *Outbox) takeReady(dst [][]byte, start, room int, now time.Duration) ([][]byte, int, func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.queue.isOverdue(now) {
		return dst, room, o.warnOfDelay
	}
	o.taken = o.arrived
	for it := o.queue.peek(); it != nil && (room >= 0 || len(dst) == start); it = o.queue.peek() {
		if it.round != nil {
			dst, room = o.queue.takeShare(dst, start, room)
			continue
		}
		part := it.data
		if s := it.snapshot(); s != nil {
			switch {
			case s.encoded.Load():
				part = s.object
			case s.estimate <= maxInlineSnapshot || o.spawn == nil:
				return dst, room, func() { s.encode() }
			default:
				o.encodeAside(s)
				return dst, room, nil
			}
		}
		if room -= len(part) + len(","); room < 0 && len(dst) > start {
			break
		}
		dst = append(dst, part)
		o.queue.pop()
	}
	o.awake, o.arrived, o.backedUp = false, time.Time{}, o.queue.peek() != nil
	if o.queue.peek() != nil || o.collectable.Load() {
		o.wakeLocked()
	}
	return dst, room, nil
}

// encodeAside keeps the reader asleep until the snapshot is ready.
func (o *Outbox) encodeAside(s *snapshot) {
	o.awake = true
	if o.encoding {
		return
	}
	o.encoding = true
	o.spawn(func() {
		s.encode()
		o.mu.Lock()
		defer o.mu.Unlock()
		o.encoding, o.awake = false, false
		o.wakeLocked()
	})
}

// Close ends every subscription. What already waits can still be taken. It may be called at any
// time, and more than once.
func (o *Outbox) Close() {
	o.mu.Lock()
	o.shut = true
	o.mu.Unlock()

	var streams []*stream
	o.hub.locked(func() {
		o.left, o.due, o.owed, o.pings = true, nil, nil, nil
		o.collectable.Store(false)
		for pattern := range o.patterns.All() {
			o.dropPattern(pattern)
		}
		streams = o.takenStreams()
	})
	inSlices(o.hub, streams, func(s *stream) {
		if o.takes(s) {
			o.drop(s)
			o.hub.streams.dropIfUnused(s)
		}
	})
}
