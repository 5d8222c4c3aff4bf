package history

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/tickd/tickd/internal/yield"
)

const (
	// maxReaders bounds the threads that a slow disk can hold.
	maxReaders = 8
	// patience is how long a query waits for its turn, and for what is queued to be written.
	patience = 2 * time.Second

	behindReason = "the newest history has not been written yet"
)

var (
	errBusy      = errors.New("history is being read too slowly to take another request")
	errNotLoaded = errors.New("the store is not open yet")
)

// A Query asks for a page of a stream's history. Candles go by their start, and all else by when it was received.
type Query struct {
	// From is included and To is not. They are in Unix nanoseconds, and 0 leaves that end open. Without
	// From, the pages go from the newest back.
	From, To int64
	Limit    int
	// Cursor is the Next of the previous page, or nil.
	Cursor *Position
}

// A Page has objects and gaps, oldest first. They must not be changed.
type Page struct {
	Objects [][]byte
	// Next is nil if there are no more.
	Next *Position
}

// catchUp waits for all that is queued to be written. If that takes too long, it returns the time up to which all has been.
func (k *keeper) catchUp(ctx context.Context) (behindSince time.Time, err error) {
	var written chan struct{}
	k.locked(func() {
		stuck := !k.writing.IsZero() && time.Since(k.writing) > patience
		if !stuck && (!k.loaded || len(k.changes) > 0 || !k.writing.IsZero()) {
			written = k.written
		} else if stuck {
			behindSince = k.through
		}
	})
	late := false
	if written != nil {
		k.hurry.Send()
		select {
		case <-written:
		case <-time.After(patience):
			late = true
		case <-ctx.Done():
			return behindSince, ctx.Err()
		}
	}
	k.locked(func() {
		if late {
			behindSince = k.through
		}
		if !k.loaded {
			err = cmp.Or(k.shelf.Trouble(), k.failure, errNotLoaded)
		}
	})
	return behindSince, err
}

// asReader calls do once the shelf is as current as it will soon get.
func (k *keeper) asReader(ctx context.Context, do func(behindSince time.Time) error) error {
	behindSince, err := k.catchUp(ctx)
	if err != nil {
		return err
	}
	select {
	case k.readers <- struct{}{}:
		defer func() { <-k.readers }()
		return do(behindSince)
	case <-time.After(patience):
		return errBusy
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (k *keeper) has(ctx context.Context, n name) (found bool, err error) {
	err = k.asReader(ctx, func(time.Time) (err error) {
		_, found, err = readState(k.shelf, n)
		return err
	})
	return found, err
}

func (k *keeper) read(ctx context.Context, n name, q Query) (page Page, err error) {
	err = k.asReader(ctx, func(behindSince time.Time) error {
		r := newReading(k.shelf, n, q, k.keptSince(n))
		// In this order, a gap that is written meanwhile is seen if any object after it is.
		if err := errors.Join(r.addOpenGaps(behindSince), r.addObjects(), r.addGaps()); err != nil {
			return err
		}
		page = r.page()
		return nil
	})
	return page, err
}

// keptSince returns the time from which a series is whole. Memory goes by count, so its candles may reach further
// back than its gaps, and would seem to have none.
func (k *keeper) keptSince(n name) int64 {
	if m, ok := k.shelf.(*memory); ok {
		return m.wholeSince(n.list(gapsList))
	}
	return k.cutoff(time.Now())
}

// A reading gathers the candidates for one page: up to one more than its limit, of objects and of gaps.
type reading struct {
	shelf Shelf
	name  name
	limit int
	way   Direction
	// from and to are the times asked for. Gaps that overlap them count, wherever they began.
	from, to int64
	// lower and upper are what the cursor leaves.
	lower, upper Position
	found        []Entry
}

func newReading(shelf Shelf, n name, q Query, cutoff int64) *reading {
	r := &reading{shelf: shelf, name: n, limit: q.Limit, from: max(q.From, cutoff), to: cmp.Or(q.To, math.MaxInt64)}
	// The last candle to start in time reaches past it, and so do the gaps that concern it.
	if interval := int64(n.channel().Interval); interval > 0 && r.to < math.MaxInt64-interval {
		r.to = (r.to + interval - 1) / interval * interval
	}
	if r.upper = (Position{Time: r.to}); q.From == 0 {
		r.way = NewestFirst
	}
	switch {
	case q.Cursor == nil:
	case r.way == OldestFirst:
		r.lower = *q.Cursor
	case q.Cursor.before(r.upper):
		r.upper = *q.Cursor
	}
	return r
}

func (r *reading) start() Position {
	if r.lower.Time < r.from {
		return Position{Time: r.from}
	}
	return r.lower
}

func (r *reading) addObjects() error {
	var pacer yield.Pacer
	n := 0
	for e, err := range r.shelf.Scan(r.name.list(objectsList), r.start(), r.upper, r.way) {
		if err != nil {
			return err
		}
		if r.found, n = append(r.found, Entry{e.Position, served(e.Value)}), n+1; n > r.limit {
			break
		} else if n%64 == 0 {
			pacer.Step()
		}
	}
	return nil
}

func (r *reading) addGaps() error {
	list, from, to := r.name.list(gapsList), Position{Time: r.start().Time}, end
	if r.way == NewestFirst { // the scan begins with the last gap to have begun in time
		to = Position{Time: r.upper.Time}
		for e, err := range r.shelf.Scan(list, to, end, OldestFirst) {
			if err != nil {
				return err
			} else if !placeOf(e.Value).before(r.upper) {
				break
			}
			to = Position{e.Time, e.Seq + 1}
		}
	}
	most := len(r.found) + r.limit + 1
	for e, err := range r.shelf.Scan(list, from, to, r.way) {
		if err != nil {
			return err
		}
		at := placeOf(e.Value)
		if len(r.found) == most || r.way == OldestFirst && !at.before(r.upper) {
			break
		}
		r.addGap(at, e.Value)
	}
	return nil
}

func (r *reading) addGap(at Position, gap []byte) {
	if !at.before(r.lower) && at.before(r.upper) && r.from < r.to {
		r.found = append(r.found, Entry{at, gap})
	}
}

func (r *reading) addOpenGaps(behindSince time.Time) error {
	s, _, err := readState(r.shelf, r.name)
	if s.From != 0 {
		r.addGap(Position{s.From, math.MaxUint64}, gapObject(r.name, s.Reason, s.From, 0))
	}
	if from := behindSince.Add(-s.MaxLag).UnixNano(); !behindSince.IsZero() && from < r.to {
		r.addGap(Position{r.to - 1, math.MaxUint64}, gapObject(r.name, behindReason, from, 0))
	}
	return err
}

func (r *reading) page() (page Page) {
	// A gap may have been seen both open and closed, and the closed one is longer.
	slices.SortFunc(r.found, func(a, b Entry) int { return cmp.Or(a.compare(b.Position), len(b.Value)-len(a.Value)) })
	found := slices.CompactFunc(r.found, func(a, b Entry) bool { return a.Position == b.Position })
	switch more := len(found) - r.limit; {
	case more > 0 && r.way == OldestFirst:
		page.Next, found = &found[r.limit].Position, found[:r.limit]
	case more > 0:
		page.Next, found = &found[more].Position, found[more:]
	}
	page.Objects = make([][]byte, len(found))
	for i, e := range found {
		page.Objects[i] = e.Value
	}
	return page
}
