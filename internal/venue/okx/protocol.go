package okx

import (
	"regexp"
	"strconv"

	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

const ping, pong = "ping", "pong"

// The codes of errors and notices that are not refusals.
const (
	tooFrequent   = "60014"
	internalError = "64007"
	upgradeSoon   = "64008"
)

var channelNames = map[market.Channel]string{market.Trades: "trades", market.Quotes: "bbo-tbt", market.Books: "books"}

// namedInstrument finds the symbol in a refusal that has no arg.
var namedInstrument = regexp.MustCompile(`instId:([^\s,]+)`)

type protocol struct{ scanner scan.Scanner }

func newProtocol(venue.Options) venue.Protocol { return new(protocol) }

func (*protocol) Open() venue.Opening { return venue.Opening{Acks: venue.ByID} }

func (*protocol) Ping() []byte { return []byte(ping) }

func (*protocol) Subscribe(id int, topics []venue.Topic) []byte {
	return request("subscribe", id, topics)
}

func (*protocol) Unsubscribe(id int, topics []venue.Topic) []byte {
	return request("unsubscribe", id, topics)
}

func request(op string, id int, topics []venue.Topic) []byte {
	args := make([]scan.Object, len(topics))
	for i, topic := range topics {
		args[i] = scan.Object{"channel": channelNames[topic.Channel], "instId": topic.Symbol}
	}
	return scan.Object{"id": strconv.Itoa(id), "op": op, "args": args}.JSON()
}

func (p *protocol) Read(frame []byte) []venue.Notice {
	if string(frame) == pong {
		return []venue.Notice{{Kind: venue.Pong}}
	}
	if !scan.Mentions(frame, "event") {
		return nil
	}
	return p.scanner.Notices(frame, notices)
}

func notices(root scan.Value) []venue.Notice {
	notice := venue.Notice{Request: root.Get("id").RequestID(), Reason: root.Get("msg").String()}
	if symbol := root.Get("arg").Get("instId").String(); symbol != "" {
		notice.Symbols = []string{symbol}
	}
	switch kind, code := root.Get("event").String(), root.Get("code").String(); {
	case kind == "":
		return nil
	case kind == "subscribe", kind == "unsubscribe":
		notice.Kind = venue.Accepted
	case code == upgradeSoon:
		notice.Kind = venue.Leaving
	case kind != "error":
		notice = venue.Notice{Kind: venue.Alive}
	case code == tooFrequent, code == internalError: // both call for the same request, later
		notice.Kind = venue.Throttled
	default:
		notice.Kind = venue.Refused
		if named := namedInstrument.FindStringSubmatch(notice.Reason); named != nil && notice.Symbols == nil {
			notice.Symbols = named[1:]
		}
	}
	return []venue.Notice{notice}
}
