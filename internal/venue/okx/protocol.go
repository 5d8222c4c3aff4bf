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

var channelNames = map[market.Channel]string{
	market.Trades: "trades", market.Quotes: "bbo-tbt", market.Books: "books",
	market.Marks: markChannel, market.Funding: fundingChannel, market.OpenInterest: openInterestChannel,
}

// namedInstrument finds the symbol in a refusal that has no arg.
var namedInstrument = regexp.MustCompile(`instId:([^\s,]+)`)

// A sharedArg is a subscription that serves several symbols: an index, or the liquidations of a type.
type sharedArg struct{ channel, key, value string }

type protocol struct {
	scanner scan.Scanner
	// users are the symbols that need each.
	users map[sharedArg]map[string]bool
}

func newProtocol(venue.Options) venue.Protocol {
	return &protocol{users: map[sharedArg]map[string]bool{}}
}

func (*protocol) Open() venue.Opening { return venue.Opening{Acks: venue.ByID} }

func (*protocol) Ping() []byte { return []byte(ping) }

// Subscribe asks for a shared subscription even if the connection has it, so that each symbol gets an answer.
func (p *protocol) Subscribe(id int, topics []venue.Topic) []byte {
	asked := map[sharedArg]bool{}
	return request("subscribe", id, topics, func(shared sharedArg, symbol string) (isFirst bool) {
		if p.users[shared] == nil {
			p.users[shared] = map[string]bool{}
		}
		isFirst, asked[shared], p.users[shared][symbol] = !asked[shared], true, true
		return isFirst
	})
}

func (p *protocol) Unsubscribe(id int, topics []venue.Topic) []byte {
	return request("unsubscribe", id, topics, func(shared sharedArg, symbol string) bool {
		delete(p.users[shared], symbol)
		return len(p.users[shared]) == 0
	})
}

func request(op string, id int, topics []venue.Topic, includes func(shared sharedArg, symbol string) bool) []byte {
	var args []scan.Object
	for _, topic := range topics {
		if shared, found := sharedBy(topic); found && includes(shared, topic.Symbol) {
			args = append(args, scan.Object{"channel": shared.channel, shared.key: shared.value})
		}
		if name, found := channelNames[topic.Channel]; found {
			args = append(args, scan.Object{"channel": name, "instId": topic.Symbol})
		}
	}
	if args == nil {
		return nil
	}
	return scan.Object{"id": strconv.Itoa(id), "op": op, "args": args}.JSON()
}

func sharedBy(topic venue.Topic) (_ sharedArg, found bool) {
	switch topic.Channel {
	case market.Marks:
		return sharedArg{indexChannel, "instId", indexOf(topic.Symbol)}, true
	case market.Liquidations:
		return sharedArg{liquidationChannel, "instType", typeOf(topic.Symbol)}, true
	}
	return sharedArg{}, false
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
