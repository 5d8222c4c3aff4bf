package generic

import (
	"net/url"
	"strings"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

// A restLayout says how a book's snapshot is fetched and read.
type restLayout struct {
	get                  pattern
	bids, asks, sequence path
}

func compileREST(table place, r REST) *restLayout {
	const example = "/depth?symbol={symbol}"
	required := func(key, text string) path {
		if text == "" {
			table.at(key).refuse("is missing from the description of the REST reply; add its path, as in %s = %q", key, key)
			return path{}
		}
		return compilePath(table.at(key), text)
	}
	compiled := &restLayout{bids: required("bids", r.Bids), asks: required("asks", r.Asks), sequence: required("sequence", r.Sequence)}
	if _, err := url.ParseRequestURI(r.Get); err != nil || !strings.HasPrefix(r.Get, "/") || strings.ContainsAny(r.Get, " #") {
		table.at("get").refuse("must be what follows the host in a URL, as in get = %q; the host goes in the feed's rest_url", example)
	} else {
		compiled.get = compilePattern(table.at("get"), r.Get, example)
	}
	return compiled
}

// Request spells the symbol as the feed's data does, since the reply is known only by its URL.
func (p *protocol) Request(fetch venue.Fetch) (venue.Request, bool) {
	if p.book == nil || p.book.rest == nil || fetch.Kind != venue.Snapshot {
		return venue.Request{}, false
	}
	get := p.book.rest.get
	return venue.Request{Path: get.before + url.QueryEscape(p.names.data.spell(fetch.Topic.Symbol)) + get.after, Weight: 1}, true
}

func (b *bookLayout) readReply(dst *event.List, reply scan.Value, asked string) {
	_, address, _ := strings.Cut(asked, "://")
	_, request, _ := strings.Cut(address, "/")
	symbol, err := url.QueryUnescape(b.rest.get.symbol("/" + request))
	if err != nil || symbol == "" {
		return
	}
	e := dst.Add(event.Book, market.Books, symbol)
	e.Snapshot, e.Sequenced, e.Seq = true, true, b.rest.sequence.follow(reply).Uint()
	e.Bids, e.Asks = b.rest.bids.follow(reply).LevelsBy(dst, b.level), b.rest.asks.follow(reply).LevelsBy(dst, b.level)
	reply.Finish(dst)
}
