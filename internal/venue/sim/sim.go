// Package sim translates tickd's built-in exchange, whose dialect package simulator describes.
package sim

import (
	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/naming"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

// Venue describes the built-in exchange. It has no URL until a feed starts one.
var Venue = &venue.Venue{
	Name:      "sim",
	Channels:  []market.Channel{market.Trades, market.Quotes, market.Books, market.Marks, market.Funding, market.OpenInterest, market.Liquidations},
	List:      list,
	Canonical: naming.Pair,
	Spell:     venue.Unchanged,
	Simulated: true,
	Limits:    venue.Limits{TopicsPerRequest: 500},
	Rules:     venue.Rules{TradeIDs: venue.Consecutive, SharedSequence: true},

	NewProtocol: func(venue.Options) venue.Protocol { return new(protocol) },
	NewDecoder:  func(venue.Options) venue.Decoder { return scan.NewDecoder(translate) },
}

type protocol struct{ scanner scan.Scanner }

func (*protocol) Open() venue.Opening { return venue.Opening{Acks: venue.ByID} }

func (*protocol) Ping() []byte { return nil }

func (*protocol) Subscribe(id int, topics []venue.Topic) []byte {
	return request("subscribe", id, topics)
}

func (*protocol) Unsubscribe(id int, topics []venue.Topic) []byte {
	return request("unsubscribe", id, topics)
}

func request(op string, id int, topics []venue.Topic) []byte {
	return scan.Object{"op": op, "id": id, "channel": topics[0].Channel, "symbols": venue.Symbols(topics)}.JSON()
}

func (p *protocol) Read(frame []byte) []venue.Notice {
	if !scan.Mentions(frame, `ack"`, `error"`) {
		return nil
	}
	return p.scanner.Notices(frame, func(root scan.Value) []venue.Notice {
		switch id := root.Get("id").RequestID(); root.Get("type").String() {
		case "ack":
			return []venue.Notice{{Kind: venue.Accepted, Request: id}}
		case "error":
			return []venue.Notice{{Kind: venue.Refused, Request: id, Reason: root.Get("message").String()}}
		}
		return nil
	})
}

func translate(dst *event.List, data scan.Value, _ string) {
	var e *event.Event
	switch kind := data.Get("type").String(); kind {
	case "trade":
		e = dst.Add(event.Trade, market.Trades, data.Get("symbol").Text())
		e.ID, e.Serial = data.Get("id").ID()
		e.Price, e.Size = data.Get("price").Decimal(), data.Get("size").Decimal()
		e.Side = data.Get("side").Side("buy", "sell")
	case "quote":
		e = dst.Add(event.Quote, market.Quotes, data.Get("symbol").Text())
		e.Sequenced, e.Seq = true, data.Get("seq").Uint()
		e.Bid, e.Ask = data.Get("bid").Level(), data.Get("ask").Level()
	case "snapshot", "update":
		e = dst.Add(event.Book, market.Books, data.Get("symbol").Text())
		e.Snapshot, e.Sequenced, e.Seq = kind == "snapshot", true, data.Get("seq").Uint()
		if !e.Snapshot {
			e.Prev = max(e.Seq, 1) - 1
		}
		e.Bids, e.Asks = data.Get("bids").Levels(dst), data.Get("asks").Levels(dst)
	default:
		figures(dst, data, channel.OfType(kind))
		return
	}
	e.Time = data.Get("time").Time()
	data.Finish(dst)
}

// figures reads an object that has its channel's type and field names, as tickd's own do.
func figures(dst *event.List, data scan.Value, c *channel.Channel) {
	if c == nil || c.Fields == nil {
		return
	}
	read := make([]event.Figure, 0, 8)
	for _, field := range c.Fields {
		read = append(read, data.Get(field.Name).FigureOf(field))
	}
	dst.AddFigures(c.Name, data.Get("symbol").Text(), data.Get("time").Time(), read...)
	data.Finish(dst)
}
