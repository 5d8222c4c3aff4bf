package record

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/market"
)

// A Feed is what the hub needs to know about the source of some streams.
type Feed struct {
	Name      string
	Simulated bool
	// Replay means that its data comes from a recording.
	Replay bool
	// Wildcard names the channels on which any symbol may appear.
	Wildcard []market.Channel
	// Offer says which other streams the feed may start. It may be nil.
	Offer *instrument.Offer
	// History is how many bytes of the feed's newest objects are kept for resume.
	History int
	// MaxLag is how late its data may be and still be live. It is 0 where the clock has no say, as in a replay.
	MaxLag time.Duration
	// Paced means that it waits for its slowest subscriber, who is therefore never too slow.
	Paced bool
	// Origin changes when the feed's name comes to stand for other data. Its streams then start
	// new epochs.
	Origin string
}

// A Batch is a run of one feed's records, in order.
type Batch struct {
	// Feed is the same pointer until the feed's description changes.
	Feed    *Feed
	Records []Record
	// Arrived is when its oldest frame was read, and Delay the most by which anything that it gives as
	// live was later than usual by then.
	Arrived time.Time
	Delay   time.Duration
	// Connected means that more batches will follow, several a second, unless something is wrong.
	Connected bool
	// Restates means that it gives every stream's value and status again, which ends a suspension.
	Restates bool
	// Afresh means that its validator has no past. It gives every stream's status, in a new epoch.
	Afresh bool
	// Continues means that its validator goes on where another node's has stopped. It gives every stream's status.
	Continues bool
	// Abandoned is set, if it is not nil, once the rest of the batch must not be published.
	Abandoned *atomic.Bool
}

// A List collects records, and owns the memory of their bodies so that it can be used again.
type List struct {
	Records []Record
	// Levels is for those that no event holds.
	Levels []market.Level

	trades  []Trade
	quotes  []Quote
	updates []Update
	candles []Candle
}

// Trade, Quote and Update return a copy that lives in the list.
func (l *List) Trade(t Trade) Body   { return place(&l.trades, t) }
func (l *List) Quote(q Quote) Body   { return place(&l.quotes, q) }
func (l *List) Update(u Update) Body { return place(&l.updates, u) }

// Add, NewTrade and NewCandle return an empty one to be filled in, which spares the hot path two copies.
func (l *List) Add() *Record       { return extend(&l.Records) }
func (l *List) NewTrade() *Trade   { return extend(&l.trades) }
func (l *List) NewCandle() *Candle { return extend(&l.candles) }

// Truncate keeps the first n records.
func (l *List) Truncate(n int) { l.Records = slices.Delete(l.Records, n, len(l.Records)) }

func place[T any](items *[]T, item T) *T {
	added := extend(items)
	*added = item
	return added
}

// extend relies on spare capacity being zero.
func extend[T any](items *[]T) *T {
	*items = slices.Grow(*items, 1)[:len(*items)+1]
	return &(*items)[len(*items)-1]
}

// Reset empties the list. It keeps its memory, unless a rare large batch made that grow.
func (l *List) Reset() {
	const keptRecords, keptLevels = 1 << 10, 1 << 14
	if cap(l.Records) > keptRecords || cap(l.Levels) > keptLevels {
		*l = List{}
	}
	*l = List{
		Records: emptied(l.Records), Levels: l.Levels[:0],
		trades: emptied(l.trades), quotes: emptied(l.quotes), updates: emptied(l.updates), candles: emptied(l.candles),
	}
}

// emptied lets go of what the items point to.
func emptied[T any](items []T) []T {
	clear(items)
	return items[:0]
}
