package bybit

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

// A refusal has no code, so its words tell what it is about.
var (
	namedTopic = regexp.MustCompile(`(?:publicTrade|tickers|allLiquidation|orderbook\.\d+)\.([^\s,\]]+)`)
	tooFast    = regexp.MustCompile(`(?i)too many requests|too frequent|rate limit`)
)

type protocol struct {
	scanner  scan.Scanner
	prefixes map[market.Channel]string
}

func newProtocol(options venue.Options) venue.Protocol {
	return &protocol{prefixes: map[market.Channel]string{
		market.Trades:       "publicTrade.",
		market.Quotes:       "orderbook.1.",
		market.Books:        fmt.Sprintf("orderbook.%d.", cmp.Or(options.Depth, defaultDepth)),
		market.Marks:        "tickers.",
		market.Liquidations: "allLiquidation.",
	}}
}

func (*protocol) Open() venue.Opening { return venue.Opening{Acks: venue.ByID} }

func (*protocol) Ping() []byte { return []byte(`{"op":"ping"}`) }

func (p *protocol) Subscribe(id int, topics []venue.Topic) []byte {
	return p.request("subscribe", id, topics)
}

func (p *protocol) Unsubscribe(id int, topics []venue.Topic) []byte {
	return p.request("unsubscribe", id, topics)
}

func (p *protocol) request(op string, id int, topics []venue.Topic) []byte {
	args := make([]string, len(topics))
	for i, topic := range topics {
		args[i] = p.prefixes[topic.Channel] + spell(topic.Symbol)
	}
	return scan.Object{"req_id": strconv.Itoa(id), "op": op, "args": args}.JSON()
}

func (p *protocol) Read(frame []byte) []venue.Notice {
	if !scan.Mentions(frame, `op"`) {
		return nil
	}
	return p.scanner.Notices(frame, notices)
}

func notices(root scan.Value) []venue.Notice {
	id, words := root.Get("req_id").RequestID(), root.Get("ret_msg").String()
	switch op := root.Get("op").String(); {
	case op == "":
		return nil
	case op == "ping", op == "pong": // a pong's op is ping, or on some feeds pong
		return []venue.Notice{{Kind: venue.Pong}}
	case op != "subscribe" && op != "unsubscribe":
		return []venue.Notice{{Kind: venue.Alive}}
	case tooFast.MatchString(words):
		return []venue.Notice{{Kind: venue.Throttled, Request: id, Reason: words}}
	case op == "unsubscribe", root.Get("success").String() != "false":
		return []venue.Notice{{Kind: venue.Accepted, Request: id}}
	}
	return refusal(id, words)
}

func refusal(id int, words string) []venue.Notice {
	var symbols []string
	for _, named := range namedTopic.FindAllStringSubmatch(words, -1) {
		symbols = append(symbols, named[1])
	}
	if !strings.Contains(words, "already subscribed") {
		return []venue.Notice{{Kind: venue.Refused, Request: id, Symbols: symbols, Reason: words}}
	}
	accepted := []venue.Notice{{Kind: venue.Accepted, Request: id, Symbols: symbols}}
	if id == 0 {
		return accepted
	}
	// The repeat may have failed the whole request, so whatever is left of it is asked for again.
	return append(accepted, venue.Notice{Kind: venue.Throttled, Request: id, Reason: words})
}
