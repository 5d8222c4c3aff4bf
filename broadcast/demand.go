package broadcast

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/access"
	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/internal/naming"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

// A feed with an Offer takes names of streams that it does not have yet. Each is a placeholder, whose
// status the hub works out from the venue's list, until the feed starts the stream.

// demandPause lets requests that come together be passed on together.
const demandPause = 50 * time.Millisecond

// Lists returns the board on which the hub reads the feeds' instrument lists, and posts what is asked for.
func (h *Hub) Lists() *instrument.Board { return &h.lists }

// HasOffer reports whether the feed has said which streams it may start.
func (h *Hub) HasOffer(name string) (has bool) {
	h.locked(func() { has = h.feeds[name] != nil && h.feeds[name].Offer != nil })
	return has
}

// expects reports whether the stream may have a placeholder in the feed, which may be nil.
func (f *feed) expects(id market.Stream) bool {
	return f != nil && (f.takesAnySymbol(id.Channel) || f.Offer.Covers(id))
}

// offered returns the canonical name of a stream that the feed may start.
func (h *Hub) offered(f *feed, typed market.Stream) (id market.Stream, known bool) {
	id, list := typed, h.lists.List(f.name)
	if listed := list.Find(typed.Symbol); listed != nil {
		id.Symbol = listed.Symbol
	} else if symbol, err := h.canonicalAt(f.Offer.Venue, typed.Symbol); err == nil {
		id.Symbol = symbol
	} else if id.Symbol, err = naming.Ticker(typed.Symbol); err != nil || f.Offer.OnDemand == 0 {
		return id, false // on demand, a name such as BTCUSDT is rejected with the nearest one
	}
	return id, f.Offer.Covers(id) && (f.Offer.OnDemand > 0 || list == nil || list.Trades(id.Symbol))
}

// placeholderStatus is that of a stream that the feed expects.
func (h *Hub) placeholderStatus(f *feed, id market.Stream) record.Status {
	if f.takesAnySymbol(id.Channel) {
		return f.unseenStatus(id.Channel)
	}
	switch posting, _ := h.lists.Posting(f.name); {
	case f.follows() && f.isSuspended():
		return f.suspension
	case posting.Never: // a replay, whose recording may yet bring the symbol
	case posting.List == nil:
		return record.Status{State: market.Waiting, Reason: posting.Failure}
	case !posting.List.Trades(id.Symbol):
		return record.Status{State: market.Rejected, Reason: posting.List.Refusal(id.Symbol)}
	case f.Offer.Full && f.Offer.Demands(id.Symbol):
		reason := fmt.Sprintf("the feed is at its max_on_demand of %d; the symbol starts when another is given up", f.Offer.OnDemand)
		return record.Status{State: market.Rejected, Reason: reason}
	}
	return record.Status{State: market.Waiting}
}

// explainIfUnasked tells a query why a placeholder waits, if only a subscription would start it.
func (s *stream) explainIfUnasked() {
	if s.present || s.named > 0 || s.feed == nil || !s.feed.Offer.Demands(s.id.Symbol) {
		return
	}
	if s.status.State == market.Waiting && s.status.Reason == "" {
		s.setStatus(record.Status{State: market.Waiting, Reason: "the symbol is served on demand, and starts when a subscription names it"}, 0)
	}
}

// adviseOn finds the nearest listed symbols to the first few that are not. It needs no lock.
func (h *Hub) adviseOn(unlisted []market.Stream, scope access.Scope) map[market.Stream]string {
	if len(unlisted) == 0 {
		return nil
	}
	advice := map[market.Stream]string{}
	for _, id := range unlisted[:min(len(unlisted), maxSuggestions)] {
		if list := h.lists.List(id.Feed); list != nil {
			advice[id] = list.Advice(id.Symbol, func(symbol string) bool {
				return scope.Holds(market.Stream{Feed: id.Feed, Channel: id.Channel, Symbol: symbol})
			})
		}
	}
	return advice
}

// countNamed follows a change in how many subscriptions name the stream.
func (h *Hub) countNamed(s *stream, change int) {
	was, name := s.named, s.id.Feed
	switch s.named += change; {
	case was == 0:
		if h.named[name] == nil {
			h.named[name] = map[*stream]uint64{}
		}
		h.namings++
		h.named[name][s] = h.namings
	case s.named == 0:
		if delete(h.named[name], s); len(h.named[name]) == 0 {
			delete(h.named, name)
		}
	default:
		return
	}
	if f := h.feeds[name]; f != nil && f.Offer != nil {
		f.renamed = true
		h.demandChanged.Send()
	}
}

// WatchDemand keeps the board told of what subscribers name, and placeholders in line with the lists.
func (h *Hub) WatchDemand(ctx context.Context) error {
	seen := map[*feed]instrument.Posting{}
	for {
		changed := h.lists.Changed()
		seen = h.reviewDemand(seen)
		select {
		case <-time.After(demandPause):
		case <-ctx.Done():
		}
		select {
		case <-changed:
		case <-h.demandChanged:
		case <-ctx.Done():
			return nil
		}
	}
}

// reviewDemand is given, and returns, the posting by which each feed with an offer was last reviewed.
func (h *Hub) reviewDemand(before map[*feed]instrument.Posting) map[*feed]instrument.Posting {
	after := map[*feed]instrument.Posting{}
	h.locked(func() {
		for _, f := range h.feeds {
			if f.Offer != nil {
				after[f], _ = h.lists.Posting(f.name)
			}
		}
	})
	for f := range before {
		if _, kept := after[f]; !kept {
			h.lists.Ask(f.name, instrument.Local, nil)
		}
	}
	for f, posting := range after {
		var reoffered, renamed bool
		h.locked(func() { reoffered, renamed, f.reoffered, f.renamed = f.reoffered, f.renamed, false, false })
		if earlier, found := before[f]; reoffered || !found || earlier != posting {
			h.reviewPlaceholders(f, posting.List)
		} else if !renamed {
			continue
		}
		h.lists.Ask(f.name, instrument.Local, h.demanded(f, posting.List))
	}
	return after
}

func (h *Hub) reviewPlaceholders(f *feed, list *instrument.List) {
	var placeholders []*stream
	var unlisted []market.Stream
	h.locked(func() {
		placeholders = slices.Collect(maps.Keys(f.placeholders))
		for _, s := range placeholders {
			if len(unlisted) < maxSuggestions && s.status.State != market.Rejected && list.Get(s.id.Symbol) == nil {
				unlisted = append(unlisted, s.id)
			}
		}
	})
	advice := h.adviseOn(unlisted, nil)
	inSlices(h, placeholders, func(s *stream) {
		if s.present || s.feed != f || !f.expects(s.id) {
			return
		}
		if status := h.placeholderStatus(f, s.id); status.State != market.Rejected || !strings.HasPrefix(s.status.Reason, status.Reason) {
			s.setStatus(withAdvice(status, advice[s.id]), 0)
		}
	})
}

func withAdvice(status record.Status, advice string) record.Status {
	if status.State == market.Rejected {
		status.Reason += advice
	}
	return status
}

// demanded returns the feed's symbols that are asked for and could be served: those of consolidated feeds, and
// then subscribers', the first to be named first.
// Without a list there are none: a name lingers on the board, and only the list bounds how many there can be.
func (h *Hub) demanded(f *feed, list *instrument.List) (symbols []string) {
	var named map[*stream]uint64
	var offer *instrument.Offer
	var asked []string
	h.locked(func() {
		if offer = f.Offer; offer != nil && offer.OnDemand > 0 {
			named, asked = maps.Clone(h.named[f.name]), h.consolidatedSymbols(f)
		}
	})
	slices.Sort(asked)
	for _, s := range slices.SortedFunc(maps.Keys(named), func(a, b *stream) int { return cmp.Compare(named[a], named[b]) }) {
		asked = append(asked, s.id.Symbol)
	}
	taken := map[string]bool{}
	for _, symbol := range asked {
		if !taken[symbol] && offer.Demands(symbol) && list.Trades(symbol) {
			taken[symbol], symbols = true, append(symbols, symbol)
		}
	}
	return symbols
}
