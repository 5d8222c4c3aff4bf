package validate

import (
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// overdue gives a reason to streams that wait without one.
func (v *Validator) overdue() {
	for s := range v.streamsOf(v.frame.Topics) {
		if s.condition == market.Waiting && s.reason == "" {
			s.set(market.Waiting, v.frame.Reason)
		}
	}
}

// fetchFailed says why a book has no snapshot, or a poll no answer. A book that is in sync stays as it is, unless the
// venue no longer knows its symbol.
func (v *Validator) fetchFailed() {
	if v.frame.IsAboutPage() {
		v.pageFailed()
		return
	}
	failed := v.frame.Detail
	for s := range v.streamsOf([]venue.Topic{failed.Fetch.Topic}) {
		if p, isPolled := s.checker.(*polled); isPolled {
			p.failed(failed.Reason, len(failed.Topics) > 0)
		}
		b, isBook := s.checker.(*books)
		switch {
		case !isBook || failed.Fetch.Kind != venue.Snapshot || !b.awaitsReply():
		case len(failed.Topics) > 0:
			b.rejectSymbol(failed.Reason)
		case b.leader == nil && b.condition != market.Rejected:
			b.set(b.condition, failed.Reason)
		}
	}
}

// rejectSymbol keeps the subscriptions, so that any stream that gets a good value comes back.
func (b *books) rejectSymbol(reason string) {
	b.leader, b.refreshing = nil, false
	for _, s := range b.sources {
		s.replica.book = nil
	}
	for _, s := range b.symbol.streams {
		if s == b.stream || s.condition == market.Waiting {
			s.set(market.Rejected, reason)
		}
	}
}
