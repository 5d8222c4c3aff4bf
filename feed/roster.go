package feed

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/glob"
	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/market"
)

const (
	// maxAdvice is for how many symbols the nearest name is sought at one time, since each reads the whole list.
	maxAdvice = 20
	// lingerCheck is how often a feed looks for symbols whose time on demand is over.
	lingerCheck = time.Second
)

// A roster works out a feed's symbols from its config, its venue's list and the demand.
type roster struct {
	settings         Options
	list             *instrument.List
	named, lingering []string

	// These are what the last description was made of. unmatched are globs that take nothing in.
	listed    *instrument.List
	onDemand  map[string]bool
	unmatched []string
}

// consult reads the board, and reports whether it has news.
func (r *roster) consult(board *instrument.Board) bool {
	var named, lingering []string
	if r.settings.Listing.OnDemand > 0 {
		named, lingering = board.Demand(r.settings.Name)
	}
	list := r.settings.postedList(board)
	if list == r.list && slices.Equal(named, r.named) && slices.Equal(lingering, r.lingering) {
		return false
	}
	r.list, r.named, r.lingering = list, named, lingering
	return true
}

// DescribeBy is Describe with the symbols that the board adds, for a feed that is not running.
func (o *Options) DescribeBy(board *instrument.Board) *frame.Description {
	r := roster{settings: *o}
	r.consult(board)
	return r.describe(o.Describe())
}

// lacksWritten reports whether the list in hand is without a symbol of the config.
func (r *roster) lacksWritten() bool {
	return r.list != nil && slices.ContainsFunc(r.settings.Symbols, func(symbol string) bool { return r.list.Get(symbol) == nil })
}

// describe returns the description that follows the one before.
func (r *roster) describe(before *frame.Description) *frame.Description {
	d := r.settings.Describe()
	if r.list == nil || slices.Contains(d.Symbols, market.Any) {
		return d
	}
	d.Symbols, d.Remarks = slices.Clone(d.Symbols), r.remarkOnWritten(before)
	spellings := map[string]bool{} // by which the venue's data is told apart
	for _, symbol := range d.Symbols {
		spellings[d.Venue.Spell(symbol)] = true
	}
	add := func(symbol string) bool {
		listed := r.list.Get(symbol)
		if listed == nil || !listed.Trading || spellings[listed.VenueSymbol] {
			return false
		}
		spellings[listed.VenueSymbol], d.Symbols = true, append(d.Symbols, symbol)
		return true
	}
	r.addMatches(add)
	wasOnDemand := r.onDemand
	if full := r.addDemanded(add); full {
		d.Offer.Full = true
	}
	for _, symbol := range before.Symbols {
		switch {
		case spellings[d.Venue.Spell(symbol)]:
		case r.listed.Trades(symbol) && !r.list.Trades(symbol):
			d.Remarks[symbol] = instrument.Remark{Reason: r.list.Refusal(symbol), Ended: true}
		case wasOnDemand[symbol] && r.settings.Listing.OnDemand > 0:
			d.Remarks[symbol] = instrument.Remark{Reason: "no subscriber names the symbol any more"}
		}
	}
	r.listed = r.list
	return d
}

// remarkOnWritten says which of the config's own symbols do not trade. They stay in the feed, since a list
// may be incomplete or old, and data proves it wrong.
func (r *roster) remarkOnWritten(before *frame.Description) map[string]instrument.Remark {
	remarks, advised := map[string]instrument.Remark{}, 0
	for _, symbol := range r.settings.Symbols {
		if r.list.Trades(symbol) || r.settings.Venue.Simulated {
			continue
		}
		remark := instrument.Remark{Reason: r.list.Refusal(symbol), Ended: r.listed.Trades(symbol)}
		if earlier := before.Remarks[symbol]; strings.HasPrefix(earlier.Reason, remark.Reason) {
			remark = earlier
		} else if advised++; advised <= maxAdvice {
			remark.Reason += r.list.Advice(symbol, func(string) bool { return true })
		}
		remarks[symbol] = remark
	}
	return remarks
}

func (r *roster) addMatches(add func(string) bool) {
	globs := r.settings.Listing.Globs
	r.unmatched = slices.Clone(globs)
	for i := 0; i < len(r.list.All) && len(globs) > 0; i++ {
		if listed := &r.list.All[i]; listed.Trading && glob.MatchSymbol(globs, listed.Symbol) {
			add(listed.Symbol)
			r.unmatched = slices.DeleteFunc(r.unmatched, func(g string) bool { return glob.Match(g, market.FoldSymbol(listed.Symbol)) })
		}
	}
}

// addDemanded keeps the symbols that run and are still named. Those that only linger make way for new ones.
func (r *roster) addDemanded(add func(string) bool) (full bool) {
	running, limit := r.onDemand, r.settings.Listing.OnDemand
	r.onDemand = map[string]bool{}
	admit := func(symbols []string, only map[string]bool) {
		for _, symbol := range symbols {
			if len(r.onDemand) < limit && (only == nil || only[symbol]) && add(symbol) {
				r.onDemand[symbol] = true
			}
		}
	}
	admit(r.named, running)
	admit(r.named, nil)
	full = limit > 0 && len(r.onDemand) == limit
	if running != nil {
		admit(r.lingering, running)
	}
	return full
}

// followRoster changes the feed's symbols as the board changes, until ctx ends.
func (f *Feed) followRoster(ctx context.Context) {
	checks := time.NewTicker(lingerCheck)
	defer checks.Stop()
	for {
		changed := f.board.Changed()
		f.reviewRoster()
		select {
		case <-changed:
		case <-checks.C:
		case <-ctx.Done():
			return
		}
	}
}

func (f *Feed) reviewRoster() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.roster.consult(f.board) {
		return
	}
	if next := f.roster.describe(f.description); differs(f.description, next) {
		f.adopt(next)
		f.announce()
	}
}

// differs passes over the order of symbols, and remarks on those that have already gone.
func differs(old, next *frame.Description) bool {
	return !slices.Equal(slices.Sorted(slices.Values(old.Symbols)), slices.Sorted(slices.Values(next.Symbols))) ||
		!reflect.DeepEqual(old.Offer, next.Offer) ||
		!maps.Equal(old.Remarks, next.Remarks) && slices.ContainsFunc(next.Symbols, func(s string) bool { return old.Remarks[s] != next.Remarks[s] })
}
