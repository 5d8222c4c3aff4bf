package feed

import (
	"time"

	"github.com/tickd/tickd/internal/config"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// mostDoublings of the pause between resubscriptions make 16 minutes of the default 30 seconds.
const mostDoublings = 5

// resyncs are the small breakers of a connection's books, by symbol.
type resyncs struct {
	books map[string]*bookBreaker
	// due holds when each book that is waiting may have its turn.
	due map[string]time.Time
}

// A bookBreaker paces the resyncs of one book. A resync has failed if another is demanded soon after.
type bookBreaker struct {
	failures int
	fetching bool
	lastDone time.Time
}

// retryPause is the rest after so many failures in a row: back-off, and then an open breaker's.
func retryPause(settings *config.Feed, failures int) time.Duration {
	if failures == 0 {
		return 0
	}
	pause := backoff(settings.Backoff, failures)
	if failures >= settings.Breaker.Failures {
		pause = max(pause, settings.Breaker.OpenFor)
	}
	return pause
}

// resubscribePause goes on growing once the breaker is open, since a resubscription spends requests
// that the connection's other books need, and OKX allows only 480 an hour.
func resubscribePause(settings *config.Feed, failures int) time.Duration {
	pause := retryPause(settings, failures)
	if doublings := failures - settings.Breaker.Failures; doublings > 0 {
		pause = max(pause, jitter(settings.Breaker.OpenFor<<min(doublings, mostDoublings)))
	}
	return pause
}

// resync gets a book a new snapshot, as soon as its breaker allows.
func (c *connection) resync(symbol string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r, settings := &c.resyncs, &c.feed.settings
	if r.books == nil {
		r.books, r.due = map[string]*bookBreaker{}, map[string]time.Time{}
	}
	if r.books[symbol] == nil {
		r.books[symbol] = &bookBreaker{}
	}
	book := r.books[symbol]
	if _, waiting := r.due[symbol]; waiting || book.fetching {
		return
	}
	pause, probation := retryPause, settings.Breaker.Probation
	if _, overREST := c.protocol.(venue.Snapshotter); !overREST {
		// A book that outlasts probation each time, or whose snapshot never comes, costs as much.
		pause, probation = resubscribePause, max(probation, 2*settings.Breaker.OpenFor)
	}
	if time.Since(book.lastDone) > probation {
		book.failures = 0
	} else if book.failures++; book.failures == settings.Breaker.Failures {
		c.log.Warn().Str("symbol", symbol).Msg("a book keeps failing its checks; resyncing it less often")
	}
	r.due[symbol] = time.Now().Add(pause(settings, book.failures))
	c.work.Send()
}

// startResyncs starts those that are due, and returns when the next will be.
func (c *connection) startResyncs() time.Duration {
	next := never
	var again []venue.Topic
	for symbol, due := range c.resyncs.due {
		if wait := time.Until(due); wait > 0 {
			next = min(next, wait)
			continue
		}
		delete(c.resyncs.due, symbol)
		book := c.resyncs.books[symbol]
		if snapshotter, ok := c.protocol.(venue.Snapshotter); ok {
			book.fetching = true
			path, weight := snapshotter.Snapshot(symbol)
			c.run.snapshots.order(c, symbol, path, weight)
		} else {
			book.lastDone = time.Now()
			again = append(again, venue.Topic{Channel: market.Books, Symbol: symbol})
		}
	}
	c.requests.resubscribe(again)
	return next
}

// noteFetched says that the order for a book's snapshot is closed.
func (c *connection) noteFetched(symbol string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	book := c.resyncs.books[symbol]
	book.fetching, book.lastDone = false, time.Now()
}

// wantsBook reports whether the connection is still open and carries the book.
func (c *connection) wantsBook(symbol string) bool {
	h := c.link.shard.load()
	return c.ctx.Err() == nil &&
		(h.has(venue.Topic{Channel: market.Books, Symbol: symbol}) || h.has(venue.Topic{Channel: market.Books, Symbol: market.Any}))
}
