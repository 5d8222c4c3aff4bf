package binance

import (
	"cmp"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"

	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

const depthPath = "/api/v3/depth"

var streamSuffixes = map[market.Channel]string{
	market.Trades: "@trade",
	market.Quotes: "@bookTicker",
	market.Books:  "@depth@100ms",
}

type protocol struct {
	scanner scan.Scanner
	depth   int
}

func newProtocol(options venue.Options) venue.Protocol {
	return &protocol{depth: cmp.Or(options.Depth, defaultDepth)}
}

func (*protocol) Open() venue.Opening { return venue.Opening{Acks: venue.ByID} }

func (*protocol) Ping() []byte { return nil }

func (*protocol) Subscribe(id int, topics []venue.Topic) []byte {
	return request("SUBSCRIBE", id, topics, venue.Joined, streamSuffixes[topics[0].Channel])
}

func (*protocol) Unsubscribe(id int, topics []venue.Topic) []byte {
	return request("UNSUBSCRIBE", id, topics, venue.Joined, streamSuffixes[topics[0].Channel])
}

func request(method string, id int, topics []venue.Topic, spell func(string) string, suffix string) []byte {
	streams := make([]string, len(topics))
	for i, topic := range topics {
		streams[i] = strings.ToLower(spell(topic.Symbol)) + suffix
	}
	return scan.Object{"method": method, "params": streams, "id": id}.JSON()
}

// Request gives weights that suit Binance.US too, where both they and the budget are a fifth as large.
func (p *protocol) Request(fetch venue.Fetch) (venue.Request, bool) {
	weight := 250
	switch {
	case fetch.Kind != venue.Snapshot:
		return venue.Request{}, false
	case p.depth <= 100:
		weight = 5
	case p.depth <= 500:
		weight = 25
	case p.depth <= 1000:
		weight = 50
	}
	query := "?symbol=" + url.QueryEscape(venue.Joined(fetch.Topic.Symbol)) + "&limit=" + strconv.Itoa(p.depth)
	return venue.Request{Path: depthPath + query, Weight: weight}, true
}

func refusesSymbol(body string) bool {
	const invalidSymbol = -1121
	var problem struct{ Code int }
	return json.Unmarshal([]byte(body), &problem) == nil && problem.Code == invalidSymbol
}

func (p *protocol) Read(frame []byte) []venue.Notice {
	const wrapper = `{"stream":"` // and a ! follows it only for a notice
	if len(frame) > len(wrapper) && string(frame[:len(wrapper)]) == wrapper && frame[len(wrapper)] != '!' {
		return nil
	}
	if !scan.Mentions(frame, "result", "msg", "Shutdown") {
		return nil
	}
	return p.scanner.Notices(frame, notices)
}

func notices(root scan.Value) []venue.Notice {
	id, problem := root.Get("id").RequestID(), root.Get("error")
	if !problem.Present() {
		problem = root
	}
	switch result := root.Get("result"); {
	case problem.Get("code").Present():
		return []venue.Notice{{Kind: venue.Refused, Request: id, Reason: problem.Get("msg").String()}}
	case result.IsNull() && id > 0:
		return []venue.Notice{{Kind: venue.Accepted, Request: id}}
	case payload(root).Get("e").String() == "serverShutdown":
		return []venue.Notice{{Kind: venue.Leaving, Reason: "the server is shutting down"}}
	}
	return nil
}
