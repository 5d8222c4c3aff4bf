package hyperliquid

import (
	"encoding/json"
	"strings"

	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

const subscribe, unsubscribe = "subscribe", "unsubscribe"

var types = map[market.Channel]string{
	market.Trades: "trades", market.Quotes: "bbo", market.Books: "l2Book", market.Marks: "activeAssetCtx",
}

// A request has no id on the wire. Its answer repeats it.
type request struct{ method, kind, coin string }

type protocol struct {
	scanner scan.Scanner
	fast    bool
	// ids are those of the requests that await an answer.
	ids map[request]int
	// greeted means that the ping of the opening has been answered.
	greeted bool
}

func newProtocol(options venue.Options) venue.Protocol {
	return &protocol{fast: options.Depth == fastDepth, ids: map[request]int{}}
}

// Open pings first. Its answer shows that a hang-up was for a request, and not for the connection itself.
func (p *protocol) Open() venue.Opening {
	return venue.Opening{Acks: venue.ByID, Send: [][]byte{p.Ping()}}
}

func (*protocol) Ping() []byte { return []byte(`{"method":"ping"}`) }

func (p *protocol) Subscribe(id int, topics []venue.Topic) []byte {
	return p.request(subscribe, id, topics[0])
}

func (p *protocol) Unsubscribe(id int, topics []venue.Topic) []byte {
	return p.request(unsubscribe, id, topics[0])
}

func (p *protocol) request(method string, id int, topic venue.Topic) []byte {
	kind := types[topic.Channel]
	p.ids[request{method, kind, topic.Symbol}] = id
	subscription := scan.Object{"type": kind, "coin": topic.Symbol}
	if topic.Channel == market.Books && p.fast {
		subscription["fast"] = true
	}
	return scan.Object{"method": method, "subscription": subscription}.JSON()
}

func (p *protocol) Read(frame []byte) []venue.Notice {
	if !scan.Mentions(frame, "Response", "pong", "error") {
		return nil
	}
	return p.scanner.Notices(frame, p.notices)
}

func (p *protocol) notices(root scan.Value) []venue.Notice {
	switch data := root.Get("data"); root.Get("channel").String() {
	case "pong":
		if p.greeted {
			return []venue.Notice{{Kind: venue.Pong}}
		}
		p.greeted = true
		return []venue.Notice{{Kind: venue.Alive}}
	case "subscriptionResponse":
		echo := data.Get("subscription")
		return p.answer(venue.Accepted, request{data.Get("method").String(), echo.Get("type").String(), echo.Get("coin").String()}, "")
	case "error":
		return p.complaint(data.String())
	}
	return nil
}

// complaint reads words that end with the subscription that they are about, if they are about one.
func (p *protocol) complaint(words string) []venue.Notice {
	var echo struct{ Type, Coin string }
	if start := strings.Index(words, "{"); start < 0 || json.Unmarshal([]byte(words[start:]), &echo) != nil || echo.Coin == "" {
		return []venue.Notice{{Kind: venue.Refused, Reason: words}}
	}
	switch {
	case strings.HasPrefix(words, "Already subscribed"):
		return p.answer(venue.Accepted, request{subscribe, echo.Type, echo.Coin}, "")
	case strings.HasPrefix(words, "Already unsubscribed"):
		return p.answer(venue.Accepted, request{unsubscribe, echo.Type, echo.Coin}, "")
	}
	return p.answer(venue.Refused, request{subscribe, echo.Type, echo.Coin}, words)
}

func (p *protocol) answer(kind venue.NoticeKind, to request, words string) []venue.Notice {
	id, awaited := p.ids[to]
	if delete(p.ids, to); !awaited {
		kind = venue.Alive
	}
	return []venue.Notice{{Kind: kind, Request: id, Reason: words}}
}
