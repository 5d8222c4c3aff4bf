package simulator

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tickd/tickd/market"
)

const (
	beat = 2 * time.Millisecond
	// maxTradesPerBeat keeps a rate that the machine cannot reach from starving requests.
	maxTradesPerBeat = 2000
)

type phase uint8

const (
	open phase = iota
	suspended
	shut
)

// A floor is the market: its listings, and who hears of each.
type floor struct {
	mu       sync.Mutex
	phase    phase
	members  map[*member]struct{}
	bySymbol map[string]*listing
	// listings trade in turn, so the work follows the number of trades and not that of symbols.
	listings []*listing
	turn     int
	// idBase is the id before each listing's first trade.
	idBase int64
}

type listing struct {
	*instrument
	subscribers map[market.Channel][]*member
}

func newFloor() *floor {
	return &floor{members: map[*member]struct{}{}, bySymbol: map[string]*listing{}, idBase: spentIDs.base()}
}

func (f *floor) isOpen() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.phase == open
}

func (f *floor) suspend() { f.enter(suspended) }
func (f *floor) reopen()  { f.enter(open) }
func (f *floor) shut()    { f.enter(shut) }

func (f *floor) enter(next phase) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.phase != shut {
		f.phase = next
	}
	if f.phase != open {
		for m := range f.members {
			m.cut()
		}
	}
}

func (f *floor) join(m *member) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.phase == open {
		f.members[m] = struct{}{}
	}
	return f.phase == open
}

func (f *floor) leave(m *member) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.members, m)
	for _, l := range f.listings {
		for channel := range l.subscribers {
			l.unsubscribe(m, channel)
		}
	}
}

// grant answers a request. A new subscriber to a quote or a book gets its present value at once.
func (f *floor) grant(m *member, r request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	m.send(fmt.Appendf(nil, `{"type":"ack","id":%d}`, r.ID))
	now := time.Now()
	for _, symbol := range r.Symbols {
		l := f.list(symbol)
		l.unsubscribe(m, r.Channel)
		if r.Op == "unsubscribe" {
			continue
		}
		l.subscribers[r.Channel] = append(l.subscribers[r.Channel], m)
		if opening := publicationOf(r.Channel).opening; opening != nil {
			m.send(opening(l.instrument, now))
		}
	}
}

func (f *floor) list(symbol string) *listing {
	l, listed := f.bySymbol[symbol]
	if !listed {
		l = &listing{instrument: newInstrument(symbol), subscribers: map[market.Channel][]*member{}}
		l.tradeID = f.idBase
		f.bySymbol[symbol] = l
		f.listings = append(f.listings, l)
	}
	return l
}

// trade moves the market until ctx ends, whether or not anyone is connected.
func (f *floor) trade(ctx context.Context, rate float64) {
	ticker := time.NewTicker(beat)
	defer ticker.Stop()
	defer f.retireIDs()
	last, due := time.Now(), 0.0
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := time.Now()
		due, last = f.catchUp(due, rate*now.Sub(last).Seconds(), now), now
	}
}

func (f *floor) retireIDs() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, l := range f.listings {
		spentIDs.note(l.tradeID)
	}
}

// catchUp makes the trades that are due, and each more per listing. It returns the fraction left.
func (f *floor) catchUp(due, each float64, now time.Time) float64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	for due = min(due+each*float64(len(f.listings)), maxTradesPerBeat); due >= 1; due-- {
		f.turn = (f.turn + 1) % len(f.listings)
		l := f.listings[f.turn]
		l.step()
		for _, p := range publications {
			l.announce(p, now)
		}
	}
	return due
}

func (l *listing) announce(p publication, now time.Time) {
	subscribers := l.subscribers[p.channel]
	if len(subscribers) == 0 {
		return
	}
	if frame := p.step(l.instrument, now); frame != nil {
		for _, m := range subscribers {
			m.send(frame)
		}
	}
}

func (l *listing) unsubscribe(m *member, channel market.Channel) {
	l.subscribers[channel] = slices.DeleteFunc(l.subscribers[channel], func(other *member) bool { return other == m })
}
