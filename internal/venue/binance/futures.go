package binance

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/internal/naming"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// A stream that is asked for on the wrong one of these is acknowledged, and stays silent.
const publicPath, marketPath = "/public/stream", "/market/stream"

const (
	futuresDepthPath = "/fapi/v1/depth"
	openInterestPath = "/fapi/v1/openInterest"
	fundingInfoPath  = "/fapi/v1/fundingInfo"
)

// Futures describes Binance's USD-M futures.
var Futures = &venue.Venue{
	Name:     "binance-futures",
	Channels: []market.Channel{market.Trades, market.Quotes, market.Books, market.Marks, market.Funding, market.OpenInterest, market.Liquidations},
	Carriers: map[market.Channel]market.Channel{market.Funding: market.Marks},
	Polls: map[market.Channel]venue.Poll{
		market.OpenInterest: {Every: 3 * time.Second},
		market.Funding:      {Every: time.Minute, Supplement: true},
	},
	URL: "wss://fstream.binance.com",
	Paths: map[market.Channel]string{
		market.Quotes: publicPath, market.Books: publicPath,
		market.Trades: marketPath, market.Marks: marketPath, market.OpenInterest: marketPath, market.Liquidations: marketPath,
	},
	RESTURL:      venue.ByHost(map[string]string{"fstream.binance.com": "https://fapi.binance.com"}),
	List:         listAt(venue.Request{Path: "/fapi/v1/exchangeInfo", Weight: 1}, instrument.Perpetual),
	TradePages:   futuresPages,
	Depths:       []int{100, 500, 1000},
	DefaultDepth: defaultDepth,
	Canonical:    canonicalFuture,
	Spell:        spellFuture,
	Hints: map[int]string{
		http.StatusForbidden: Venue.Hints[http.StatusForbidden],
		http.StatusTeapot:    Venue.Hints[http.StatusTeapot],
	},
	RefusesSymbol: refusesSymbol,
	Limits: venue.Limits{
		Dials: Venue.Limits.Dials,
		REST:  venue.Rate{Count: 2400, Per: time.Minute},
		// Of ten messages a second, one is left for a pong, with the same margin as on the spot market.
		Messages:            venue.Rate{Count: 9, Per: 1200 * time.Millisecond},
		TopicsPerRequest:    100,
		TopicsPerConnection: 1024,
		MaxAge:              Venue.Limits.MaxAge,
	},
	Rules: venue.Rules{
		TradeIDs: venue.Consecutive, SharedSequence: true, RESTSnapshots: true, QuotesInBookSequence: true,
		Cadence: map[market.Channel]time.Duration{market.Marks: time.Second, market.Funding: time.Second},
	},

	NewProtocol: func(options venue.Options) venue.Protocol {
		return &futuresProtocol{protocol{depth: cmp.Or(options.Depth, defaultDepth)}}
	},
	NewDecoder: newFuturesDecoder,
}

// delivery matches the end of a dated future's name, as in BTC-USDT-270326.
var delivery = regexp.MustCompile(`-\d{6}$`)

func canonicalFuture(typed string) (string, error) {
	if err := naming.RefuseForeign(typed, futureName); err != nil {
		return "", err
	}
	folded := market.FoldSymbol(typed)
	date := delivery.FindString(folded)
	if base, quote, _ := strings.Cut(folded, "-"); quote == "PERP" || quote == "PERPETUAL" {
		return "", fmt.Errorf("symbol %q is another venue's spelling; write %s-USDT or %[2]s-USDC", typed, base)
	} else if date == "" {
		return naming.Pair(typed)
	}
	pair, err := naming.Pair(strings.TrimSuffix(folded, date))
	if err != nil {
		return "", fmt.Errorf("symbol %q is not a pair and a date; write a dated future as BTC-USDT%s", typed, date)
	}
	return pair + date, nil
}

func futureName(c naming.Contract) string {
	if c.Expiry.IsZero() {
		return c.Pair()
	}
	return c.Pair() + c.Expiry.Format("-060102")
}

func spellFuture(symbol string) string {
	date := delivery.FindString(symbol)
	return venue.Joined(strings.TrimSuffix(symbol, date)) + strings.Replace(date, "-", "_", 1)
}

var futuresSuffixes = map[market.Channel]string{
	market.Trades:       "@aggTrade",
	market.Quotes:       "@bookTicker",
	market.Books:        "@depth@100ms",
	market.Marks:        "@markPrice@1s",
	market.Liquidations: "@forceOrder",
}

var futuresDepthWeights = map[int]int{100: 5, 500: 10, 1000: 20}

// A futuresProtocol differs from the spot market's only in what it asks for.
type futuresProtocol struct{ protocol }

func (*futuresProtocol) Subscribe(id int, topics []venue.Topic) []byte {
	return futuresRequest("SUBSCRIBE", id, topics)
}

func (*futuresProtocol) Unsubscribe(id int, topics []venue.Topic) []byte {
	return futuresRequest("UNSUBSCRIBE", id, topics)
}

func futuresRequest(method string, id int, topics []venue.Topic) []byte {
	suffix, streamed := futuresSuffixes[topics[0].Channel]
	if !streamed {
		return nil
	}
	return request(method, id, topics, spellFuture, suffix)
}

func (p *futuresProtocol) Request(fetch venue.Fetch) (venue.Request, bool) {
	symbol := "?symbol=" + url.QueryEscape(spellFuture(fetch.Topic.Symbol))
	switch {
	case fetch.Kind == venue.Snapshot:
		return venue.Request{Path: fmt.Sprintf("%s%s&limit=%d", futuresDepthPath, symbol, p.depth), Weight: futuresDepthWeights[p.depth]}, true
	case fetch.Kind == venue.Polled && fetch.Topic.Channel == market.OpenInterest:
		return venue.Request{Path: openInterestPath + symbol, Weight: 1}, true
	case fetch.Kind == venue.Polled && fetch.Topic.Channel == market.Funding:
		return venue.Request{Path: fundingInfoPath, Weight: 1}, true
	}
	return venue.Request{}, false
}
