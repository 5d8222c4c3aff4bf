package deribit

import (
	"fmt"

	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

// These ids are beyond those of any subscription.
const (
	pingID = 2_000_000_000 + iota
	heartbeatID
)

const (
	heartbeatSeconds = 30
	tooManyRequests  = "10028"
)

// The channels of every single change need a login.
var channelNames = map[market.Channel]string{
	market.Trades: "trades.%s.100ms",
	market.Quotes: "quote.%s",
	market.Books:  "book.%s.100ms",
	market.Marks:  "ticker.%s.100ms",
}

type protocol struct {
	scanner scan.Scanner
	// asked holds each subscription until its answer, which leaves out the channels that it refuses.
	asked map[int][]venue.Topic
}

func newProtocol(venue.Options) venue.Protocol { return &protocol{asked: map[int][]venue.Topic{}} }

func call(id int, method string, params scan.Object) []byte {
	return scan.Object{"jsonrpc": "2.0", "id": id, "method": "public/" + method, "params": params}.JSON()
}

// Open asks for heartbeats, by which Deribit frees the place of a connection that has died.
func (*protocol) Open() venue.Opening {
	return venue.Opening{Acks: venue.ByID, Send: [][]byte{call(heartbeatID, "set_heartbeat", scan.Object{"interval": heartbeatSeconds})}}
}

func (*protocol) Ping() []byte { return call(pingID, "test", scan.Object{}) }

func (p *protocol) Subscribe(id int, topics []venue.Topic) []byte {
	p.asked[id] = topics
	return request(id, "subscribe", topics)
}

func (*protocol) Unsubscribe(id int, topics []venue.Topic) []byte {
	return request(id, "unsubscribe", topics)
}

func request(id int, method string, topics []venue.Topic) []byte {
	names := make([]string, len(topics))
	for i, topic := range topics {
		names[i] = nameOf(topic)
	}
	return call(id, method, scan.Object{"channels": names})
}

func nameOf(topic venue.Topic) string { return fmt.Sprintf(channelNames[topic.Channel], topic.Symbol) }

func (p *protocol) Read(frame []byte) []venue.Notice {
	if !scan.Mentions(frame, `"result"`, `"error"`, "heartbeat") {
		return nil
	}
	return p.scanner.Notices(frame, p.notices)
}

func (p *protocol) notices(root scan.Value) []venue.Notice {
	id, result, problem := root.Get("id").RequestID(), root.Get("result"), root.Get("error")
	asked := p.asked[id]
	delete(p.asked, id)
	switch isHeartbeat := root.Get("method").String() == "heartbeat"; {
	case isHeartbeat && root.Get("params").Get("type").String() == "test_request":
		return []venue.Notice{{Kind: venue.Ping, Reply: call(heartbeatID, "test", scan.Object{})}}
	case isHeartbeat, id == heartbeatID:
		return []venue.Notice{{Kind: venue.Alive}}
	case id == pingID:
		return []venue.Notice{{Kind: venue.Pong}}
	case problem.Get("code").String() == tooManyRequests:
		return []venue.Notice{{Kind: venue.Throttled, Request: id, Reason: problem.Get("message").String()}}
	case problem.Present():
		return []venue.Notice{{Kind: venue.Refused, Request: id, Reason: problem.Get("message").String()}}
	case result.IsArray() && id > 0:
		return answer(id, asked, result)
	case result.Present():
		return []venue.Notice{{Kind: venue.Alive}}
	}
	return nil
}

func answer(id int, asked []venue.Topic, result scan.Value) (notices []venue.Notice) {
	granted := map[string]bool{}
	for name := range result.Items() {
		granted[name.String()] = true
	}
	var missing []string
	for _, topic := range asked {
		if !granted[nameOf(topic)] {
			missing = append(missing, topic.Symbol)
		}
	}
	if missing != nil {
		notices = []venue.Notice{{Kind: venue.Refused, Request: id, Symbols: missing, Reason: "its answer to the subscription leaves it out"}}
	}
	return append(notices, venue.Notice{Kind: venue.Accepted, Request: id})
}
