package massive

import (
	"strings"

	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

var prefixes = map[market.Channel]string{market.Trades: "T.", market.Quotes: "Q."}

type protocol struct {
	scanner scan.Scanner
	key     string
	// pending is the latest subscription, until it is refused.
	pending []venue.Topic
	// asked means that there has been a subscription, so that an error is not about the login.
	asked bool
	// entitled holds the prefix of each channel that the plan has been seen to include.
	entitled map[string]bool
}

func newProtocol(options venue.Options) venue.Protocol {
	return &protocol{key: options.Key, entitled: map[string]bool{}}
}

func (p *protocol) Open() venue.Opening {
	login := scan.Object{"action": "auth", "params": p.key}
	return venue.Opening{Send: [][]byte{login.JSON()}, AwaitReady: true, Acks: venue.InOrder}
}

func (*protocol) Ping() []byte { return nil }

func (p *protocol) Subscribe(_ int, topics []venue.Topic) []byte {
	p.pending, p.asked = topics, true
	return request("subscribe", topics)
}

func (p *protocol) Unsubscribe(_ int, topics []venue.Topic) []byte {
	p.pending = nil
	return request("unsubscribe", topics)
}

func request(action string, topics []venue.Topic) []byte {
	entries := make([]string, len(topics))
	for i, topic := range topics {
		entries[i] = prefixes[topic.Channel] + topic.Symbol
	}
	return scan.Object{"action": action, "params": strings.Join(entries, ",")}.JSON()
}

func (p *protocol) Read(frame []byte) []venue.Notice {
	if !scan.Mentions(frame, `"status"`) {
		return nil
	}
	return p.scanner.Notices(frame, p.notices)
}

func (p *protocol) notices(root scan.Value) (notices []venue.Notice) {
	var accepted []string
	for item := range root.Items() {
		if item.Get("ev").String() != "status" {
			continue
		}
		status, words := item.Get("status").String(), item.Get("message").String()
		if symbol, ok := p.acknowledged(words); ok && status == "success" {
			accepted = append(accepted, symbol)
		} else {
			notices = append(notices, p.classify(status, words))
		}
	}
	if accepted != nil {
		return append([]venue.Notice{{Kind: venue.Accepted, Symbols: accepted}}, notices...)
	}
	return notices
}

// acknowledged reads "subscribed to: T.BRK.B", or the same with "unsubscribed".
func (p *protocol) acknowledged(words string) (symbol string, ok bool) {
	action, entry, _ := strings.Cut(words, ": ")
	for _, prefix := range prefixes {
		if symbol, ok = strings.CutPrefix(entry, prefix); ok {
			p.entitled[prefix] = p.entitled[prefix] || strings.HasPrefix(action, "subscribed")
			return symbol, true
		}
	}
	return "", false
}

func (p *protocol) classify(status, words string) venue.Notice {
	switch {
	case status == "auth_success":
		return venue.Notice{Kind: venue.Ready}
	case status == "max_connections":
		return venue.Notice{Kind: venue.Busy, Reason: words}
	case status == "auth_timeout":
		return venue.Notice{Kind: venue.Failed, Reason: words}
	case strings.HasPrefix(status, "auth"):
		return venue.Notice{Kind: venue.Denied, Reason: words}
	case status == "error" && p.asked && strings.Contains(strings.ToLower(words), "not authorized"):
		return p.refuseChannel(words)
	case status == "error":
		return venue.Notice{Kind: venue.Refused, Reason: words}
	case status == "connected", status == "success":
		return venue.Notice{Kind: venue.Alive}
	}
	return venue.Notice{Kind: venue.Alive, Reason: words}
}

// refuseChannel names every symbol of the request, since the plan lacks its channel and halving would
// find nothing. The refusal may come once for each symbol, so one that arrives while an entitled
// channel is being asked for is left over from the request before.
func (p *protocol) refuseChannel(words string) venue.Notice {
	if p.pending == nil || p.entitled[prefixes[p.pending[0].Channel]] {
		return venue.Notice{Kind: venue.Alive}
	}
	notice := venue.Notice{Kind: venue.Refused, Symbols: venue.Symbols(p.pending), Reason: words}
	p.pending = nil
	return notice
}
