package kraken

import (
	"cmp"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

// maintenancePace is the pause that Kraken asks for between dials after maintenance.
const maintenancePace = 5 * time.Second

type protocol struct {
	scanner scan.Scanner
	depth   int
}

func newProtocol(options venue.Options) venue.Protocol {
	return &protocol{depth: cmp.Or(options.Depth, defaultDepth)}
}

func (*protocol) Open() venue.Opening { return venue.Opening{Acks: venue.ByID} }

// Ping has no id, so that its answer cannot be taken for a request's.
func (*protocol) Ping() []byte { return []byte(`{"method":"ping"}`) }

func (p *protocol) Subscribe(id int, topics []venue.Topic) []byte {
	return p.request("subscribe", id, topics)
}

func (p *protocol) Unsubscribe(id int, topics []venue.Topic) []byte {
	return p.request("unsubscribe", id, topics)
}

// request gives the same parameters either way, since they are part of a subscription's name.
func (p *protocol) request(method string, id int, topics []venue.Topic) []byte {
	params, symbols := scan.Object{}, make([]string, len(topics))
	for i, topic := range topics {
		symbols[i] = spell(topic.Symbol)
		switch topic.Channel {
		case market.Trades:
			params["channel"] = "trade"
		case market.Quotes:
			params["channel"], params["event_trigger"] = "ticker", "bbo"
		case market.Books:
			params["channel"], params["depth"] = "book", p.depth
		}
	}
	params["symbol"] = symbols
	return scan.Object{"method": method, "params": params, "req_id": id}.JSON()
}

func (p *protocol) Read(frame []byte) []venue.Notice {
	if !scan.Mentions(frame, "method", "heartbeat", "status", "error") {
		return nil
	}
	return p.scanner.Notices(frame, notices)
}

func notices(root scan.Value) []venue.Notice {
	system := root.Get("data").Index(0).Get("system").String()
	switch channel, method := root.Get("channel").String(), root.Get("method").String(); {
	case channel == "status" && system == "maintenance":
		// The socket may stay open, but what it last said no longer holds.
		return []venue.Notice{{Kind: venue.Failed, Reason: "the exchange is down for maintenance", DialEvery: maintenancePace}}
	case channel == "status" && isHalt(system): // these come before and after maintenance
		return []venue.Notice{{Kind: venue.Alive, DialEvery: maintenancePace}}
	case method == "pong", method == "ping":
		return []venue.Notice{{Kind: venue.Pong}}
	case channel == "status", channel == "heartbeat":
		// Maintenance that is only announced would end a new connection too, so it is no Leaving.
		return []venue.Notice{{Kind: venue.Alive}}
	case method == "subscribe", method == "unsubscribe", channel == "" && root.Get("error").String() != "":
		return []venue.Notice{answer(root, method)}
	}
	return nil
}

// answer reads the reply for one symbol of a request or, if it names none, for all.
func answer(root scan.Value, method string) venue.Notice {
	notice := venue.Notice{Kind: venue.Accepted, Request: root.Get("req_id").RequestID(), Reason: root.Get("error").String()}
	if symbol := cmp.Or(root.Get("result").Get("symbol").String(), root.Get("symbol").String()); symbol != "" {
		notice.Symbols = []string{symbol}
	}
	switch words := strings.ToLower(notice.Reason); {
	case strings.Contains(words, "exceeded msg rate"):
		notice.Kind = venue.Throttled
	case method == "unsubscribe", strings.Contains(words, "already subscribed"): // things are as was asked
	case words != "", root.Get("success").String() == "false":
		notice.Kind = venue.Refused
	}
	return notice
}
