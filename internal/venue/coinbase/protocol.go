package coinbase

import (
	"slices"
	"strings"

	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

var channelNames = map[market.Channel]string{market.Trades: "matches", market.Books: "level2_batch"}

type protocol struct {
	scanner scan.Scanner
	// held are the topics asked for. A product's heartbeat lasts as long as any of its topics.
	held map[venue.Topic]bool
	// asking is the channel of the newest request, or "" if that was to unsubscribe.
	asking market.Channel
	// refused means that there has been a refusal since the last list of subscriptions.
	refused bool
}

func newProtocol(venue.Options) venue.Protocol { return &protocol{held: map[venue.Topic]bool{}} }

// Open holds nothing back, since Coinbase hangs up unless a subscription comes within 5 s.
func (*protocol) Open() venue.Opening {
	return venue.Opening{Acks: venue.InOrder, OfferDeflate: true}
}

func (*protocol) Ping() []byte { return nil }

func (p *protocol) Subscribe(_ int, topics []venue.Topic) []byte {
	for _, topic := range topics {
		p.held[topic], p.asking = true, topic.Channel
	}
	return scan.Object{"type": "subscribe", "product_ids": venue.Symbols(topics), "channels": []string{channelNames[p.asking], "heartbeat"}}.JSON()
}

func (p *protocol) Unsubscribe(_ int, topics []venue.Topic) []byte {
	var name string
	var unused []string
	for _, topic := range topics {
		name = channelNames[topic.Channel]
		if delete(p.held, topic); !p.holds(topic.Symbol) {
			unused = append(unused, topic.Symbol)
		}
	}
	p.asking = ""
	request := scan.Object{"type": "unsubscribe", "product_ids": venue.Symbols(topics), "channels": []string{name}}
	switch len(unused) {
	case 0:
	case len(topics):
		request["channels"] = []string{name, "heartbeat"}
	default: // products at the top would apply to both channels
		delete(request, "product_ids")
		request["channels"] = []scan.Object{{"name": name, "product_ids": venue.Symbols(topics)}, {"name": "heartbeat", "product_ids": unused}}
	}
	return request.JSON()
}

func (p *protocol) holds(symbol string) bool {
	return p.held[venue.Topic{Channel: market.Trades, Symbol: symbol}] || p.held[venue.Topic{Channel: market.Books, Symbol: symbol}]
}

func (p *protocol) Read(frame []byte) []venue.Notice {
	if !scan.Mentions(frame, "heartbeat", "subscriptions", "error") {
		return nil
	}
	return p.scanner.Notices(frame, func(root scan.Value) []venue.Notice {
		switch root.Get("type").String() {
		case "heartbeat":
			return []venue.Notice{{Kind: venue.Alive}}
		case "subscriptions":
			return []venue.Notice{p.ack(root.Get("channels"))}
		case "error":
			return []venue.Notice{p.problem(root.Get("message").String(), root.Get("reason").String())}
		}
		return nil
	})
}

// ack reads the list of all that is subscribed. One that follows a refusal may belong to the
// request refused, so it vouches only for the products that it names.
func (p *protocol) ack(channels scan.Value) venue.Notice {
	doubtful := p.refused && p.asking != ""
	p.refused = false
	if !doubtful {
		return venue.Notice{Kind: venue.Accepted}
	}
	var symbols []string
	for channel := range channels.Items() {
		// level2_batch is listed as level2_50.
		if prefix, _, _ := strings.Cut(channelNames[p.asking], "_"); strings.HasPrefix(channel.Get("name").String(), prefix) {
			for product := range channel.Get("product_ids").Items() {
				symbols = append(symbols, product.String())
			}
		}
	}
	if symbols == nil {
		return venue.Notice{Kind: venue.Alive}
	}
	return venue.Notice{Kind: venue.Accepted, Symbols: symbols}
}

// problem goes by an error's words, since it has no code. One that answers no request, such as
// that for a slow reader, comes just before Coinbase hangs up.
func (p *protocol) problem(message, reason string) venue.Notice {
	notice := venue.Notice{Kind: venue.Failed, Reason: strings.Trim(message+": "+reason, ": ")}
	named := slices.DeleteFunc(strings.Fields(reason), func(word string) bool { return !p.holds(word) })
	switch words := strings.ToLower(notice.Reason); {
	case strings.Contains(words, "rate limit"), strings.Contains(words, "too many requests"):
		notice.Kind = venue.Throttled
	case strings.Contains(words, "unsubscribe"):
		notice.Kind, p.refused = venue.Accepted, true // there was nothing to stop
	case strings.Contains(words, "subscribe"), len(named) > 0:
		notice.Kind, notice.Symbols, p.refused = venue.Refused, named, true
	}
	return notice
}
