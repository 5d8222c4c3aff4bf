package history

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/tickd/tickd/internal/wake"
	"github.com/tickd/tickd/internal/yield"
)

const (
	// writeEvery, with the time that a write takes, is what a crash can lose.
	writeEvery = 250 * time.Millisecond
	// idleEvery is how often the time is written when nothing else is.
	idleEvery  = time.Second
	retryEvery = 2 * time.Second
	// expireSlice is how many series are trimmed between two writes.
	expireSlice = 500

	downReason   = "tickd was not running, or did not keep the stream"
	failedReason = "history could not be written"
)

// A keeper moves changes from its queue to its shelf. Its state outlasts a restart of Serve.
type keeper struct {
	shelf Shelf
	// keep is 0 for the shelf in memory, which goes by count.
	keep    time.Duration
	log     zerolog.Logger
	hurry   wake.Signal
	readers chan struct{}

	// The queue's lock also guards the rest of this group.
	queue
	// writing is when the write that is under way began, and through when the last good one did.
	writing, through time.Time
	// written is closed at the end of the next write to begin.
	written chan struct{}
	loaded  bool
	failure error
	objects uint64

	// serving is held by Serve, since a run that hangs on its disk is abandoned, and may come back.
	serving sync.Mutex
	// series is nil until it has been loaded, and after a write that did not finish.
	series      map[name]*series
	unloaded    string // the reason for the gaps that loading opens
	expiring    []*series
	nextExpires time.Time
	backfiller  backfiller
}

func newKeeper(shelf Shelf, keep time.Duration, log zerolog.Logger) *keeper {
	return &keeper{
		shelf: shelf, keep: keep, log: log, hurry: wake.NewSignal(), readers: make(chan struct{}, maxReaders),
		written: make(chan struct{}), through: time.Now(), unloaded: downReason,
	}
}

// Serve writes until ctx ends. A shelf that fails is tried again, and is no reason to restart.
func (k *keeper) Serve(ctx context.Context) error {
	k.serving.Lock()
	defer k.serving.Unlock()
	for ctx.Err() == nil {
		pause, hurry := writeEvery, k.hurry
		if k.write(idleEvery) != nil {
			pause, hurry = retryEvery, nil
		}
		k.backfiller.start(ctx, k.hurry.Send)
		select {
		case <-time.After(pause):
		case <-hurry:
		case <-ctx.Done():
		}
	}
	_ = k.write(0) // logged; the next run's gaps count from this time
	if err := k.shelf.Close(); err != nil {
		k.log.Error().Err(err).Msg("the store was not closed in order")
	}
	return nil
}

func (k *keeper) locked(do func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	do()
}

// write puts all that is queued on the shelf, and notes how that went. With nothing queued it writes
// the time alone, if that is at least idleFor old.
func (k *keeper) write(idleFor time.Duration) error {
	err := k.shelf.Open()
	if err == nil && k.series == nil {
		err = k.load()
	}
	if err == nil {
		err = k.drain(idleFor)
	}
	var earlier error
	k.locked(func() { earlier, k.failure = k.failure, err })
	if err != nil && earlier == nil {
		k.log.Error().Err(err).Msg("history is not being written")
	}
	return err
}

func (k *keeper) drain(idleFor time.Duration) (err error) {
	var changes []change
	var written chan struct{}
	began, idle := time.Now(), false
	k.locked(func() {
		changes, written, k.written, k.writing = k.take(), k.written, make(chan struct{}), began
		idle = len(changes) == 0 && began.Sub(k.through) < idleFor
	})
	// Unless it gets to the end, a panic included, the series are loaded again, as after a crash.
	objects, finished := uint64(0), false
	defer close(written)
	defer k.locked(func() {
		if k.writing, k.objects = (time.Time{}), k.objects+objects; !finished {
			k.series, k.expiring, k.loaded, k.droppedAt = nil, nil, false, time.Now()
		} else if !idle {
			k.through = began
		}
	})
	for _, c := range yield.All(changes) {
		if err := k.apply(c); err != nil {
			return err
		}
		if c.kind == published {
			objects++
		}
	}
	fetched, err := k.takeFetched()
	if err = cmp.Or(err, k.expire(began)); err == nil && (!idle || fetched) {
		err = cmp.Or(k.shelf.Put(clockList, Entry{Value: strconv.AppendInt(nil, began.UnixNano(), 10)}), k.shelf.Sync())
	}
	finished = err == nil
	return err
}

func (k *keeper) apply(c change) error {
	t, s := c.tap, k.series[c.tap.name]
	if c.object == nil {
		t.seen = c
	}
	switch {
	case s == nil && c.object == nil:
		return nil // a series begins with its first object
	case s == nil:
		s = newSeries(k.shelf, t.name)
		k.series[t.name] = s
	case k.keep == 0 && (c.kind == removed || t.replay && c.kind == lost && c.reason != overflowReason):
		// Nothing else would free the memory. And another play of a recording must not add to this one.
		return k.forget(s)
	}
	err := s.apply(c)
	if s.outage != nil {
		k.backfiller.add(s.outage)
		s.outage = nil
	}
	return err
}

func (k *keeper) forget(s *series) error {
	delete(k.series, s.name)
	return errors.Join(k.shelf.Trim(s.name.list(objectsList), end), k.shelf.Trim(s.name.list(gapsList), end), k.shelf.Trim(s.name.list(stateList), end))
}

// load reads what the shelf holds, and opens a gap in every series from when it was last written.
func (k *keeper) load() error {
	clock, err := newest(k.shelf, clockList)
	if err != nil {
		return err
	}
	through, _ := strconv.ParseInt(string(clock.Value), 10, 64) // without it, gaps begin at the last object
	lists, err := k.shelf.Lists(stateList)
	if err != nil {
		return err
	}
	all := make(map[name]*series, len(lists))
	for _, list := range yield.All(lists) {
		s, err := loadSeries(k.shelf, name(list[len(stateList):]))
		if err == nil {
			err = s.lose(through, k.unloaded)
		}
		if err != nil {
			return err
		}
		all[s.name] = s
	}
	k.series, k.unloaded = all, failedReason
	k.locked(func() { k.loaded = true })
	return nil
}

// expire deletes what is older than keep, from a few series at a time.
func (k *keeper) expire(now time.Time) error {
	if k.keep == 0 {
		return nil
	}
	if len(k.expiring) == 0 && now.After(k.nextExpires) {
		k.expiring, k.nextExpires = slices.Collect(maps.Values(k.series)), now.Add(min(k.keep/10, time.Hour))
	}
	cutoff, n := k.cutoff(now), min(len(k.expiring), expireSlice)
	for _, s := range k.expiring[:n] {
		err := s.trim(cutoff)
		if err == nil && s.isOver(cutoff) {
			err = k.forget(s)
		}
		if err != nil {
			return err
		}
	}
	k.expiring = k.expiring[n:]
	return nil
}

// cutoff returns the oldest time that is kept.
func (k *keeper) cutoff(now time.Time) int64 {
	if k.keep == 0 {
		return 0
	}
	return max(now.Add(-k.keep).UnixNano(), 0)
}

// Stats say how a store is doing.
type Stats struct {
	// Written and Dropped count objects. DroppedAt is when some were last lost.
	Written, Dropped uint64
	DroppedAt        time.Time
	// Through is the time up to which all has been written. In health it is about a second ago at most.
	Through time.Time
	// Err is nil unless the disk or the store is failing.
	Err error
}

func (k *keeper) stats() (stats Stats) {
	trouble := k.shelf.Trouble()
	k.locked(func() { stats = Stats{k.objects, k.dropped, k.droppedAt, k.through, cmp.Or(trouble, k.failure)} })
	return stats
}
