package alpaca

import (
	"fmt"
	"strings"

	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

// Alpaca's error codes. Any other ends the connection, and refuses the key if it is a 4xx to the login.
const (
	invalidSyntax            = "400"
	authFailed               = "402"
	alreadyAuthenticated     = "403"
	authTimeout              = "404"
	symbolLimitExceeded      = "405"
	connectionLimitExceeded  = "406"
	slowClient               = "407"
	notEnabled               = "408"
	insufficientSubscription = "409"
	wrongActionForFeed       = "410"
	insufficientScope        = "411"
	tooManyRequests          = "429"
)

// freeCap is that of the only plan that has one. Alpaca's pages disagree on whether it counts
// symbols, or each channel of a symbol.
const freeCap = 30

type protocol struct {
	scanner scan.Scanner
	login   []byte
	// held is what has been asked for and not refused, and pending the part that awaits its answer.
	held    map[venue.Topic]bool
	pending []venue.Topic
}

func newProtocol(options venue.Options) venue.Protocol {
	login := scan.Object{"action": "auth", "key": options.Key, "secret": options.Secret}
	return &protocol{login: login.JSON(), held: map[venue.Topic]bool{}}
}

func (p *protocol) Open() venue.Opening {
	return venue.Opening{Send: [][]byte{p.login}, AwaitReady: true, Acks: venue.InOrder}
}

func (*protocol) Ping() []byte { return nil }

func (p *protocol) Subscribe(_ int, topics []venue.Topic) []byte {
	p.pending = topics
	for _, topic := range topics {
		p.held[topic] = true
	}
	return scan.Object{"action": "subscribe", string(topics[0].Channel): venue.Symbols(topics), "statuses": venue.Symbols(topics)}.JSON()
}

// Unsubscribe keeps a symbol's halts coming while its other channel remains.
func (p *protocol) Unsubscribe(_ int, topics []venue.Topic) []byte {
	p.pending = nil
	p.release(topics)
	request := scan.Object{"action": "unsubscribe", string(topics[0].Channel): venue.Symbols(topics)}
	if unused := p.unheld(topics); len(unused) > 0 {
		request["statuses"] = unused
	}
	return request.JSON()
}

func (p *protocol) release(topics []venue.Topic) {
	for _, topic := range topics {
		delete(p.held, topic)
	}
}

// unheld returns those of the topics' symbols that are on neither channel.
func (p *protocol) unheld(topics []venue.Topic) (names []string) {
	for _, name := range venue.Symbols(topics) {
		if !p.held[venue.Topic{Channel: market.Trades, Symbol: name}] && !p.held[venue.Topic{Channel: market.Quotes, Symbol: name}] {
			names = append(names, name)
		}
	}
	return names
}

func (p *protocol) Read(frame []byte) []venue.Notice {
	if !scan.Mentions(frame, `"msg"`, `"code"`, `"subscription"`) {
		return nil
	}
	return p.scanner.Notices(frame, p.notices)
}

func (p *protocol) notices(root scan.Value) (notices []venue.Notice) {
	for item := range root.Items() {
		switch kind, words := item.Get("T").String(), item.Get("msg").String(); {
		case kind == "success" && words == "authenticated":
			notices = append(notices, venue.Notice{Kind: venue.Ready})
		case kind == "success":
			notices = append(notices, venue.Notice{Kind: venue.Alive})
		case kind == "subscription":
			p.pending = nil
			notices = append(notices, venue.Notice{Kind: venue.Accepted})
		case kind == "error":
			notice := p.classify(item.Get("code").String())
			notice.Reason = words + notice.Reason
			notices = append(notices, notice)
		}
	}
	return notices
}

// classify gives as Reason only a hint, to follow Alpaca's words.
func (p *protocol) classify(code string) venue.Notice {
	switch code {
	case authFailed, notEnabled, insufficientScope:
		return venue.Notice{Kind: venue.Denied}
	case connectionLimitExceeded:
		return venue.Notice{Kind: venue.Busy}
	case alreadyAuthenticated:
		return venue.Notice{Kind: venue.Ready}
	case insufficientSubscription:
		if p.pending == nil { // it answers the login
			return venue.Notice{Kind: venue.Denied}
		}
		return venue.Notice{Kind: venue.Refused, Symbols: venue.Symbols(p.takeBack())}
	case wrongActionForFeed:
		return venue.Notice{Kind: venue.Refused, Symbols: venue.Symbols(p.takeBack())}
	case symbolLimitExceeded:
		return p.overflow()
	case invalidSyntax: // some symbol is badly formed
		p.takeBack()
		return venue.Notice{Kind: venue.Refused}
	case authTimeout, slowClient, tooManyRequests:
	default:
		if len(p.held) == 0 && strings.HasPrefix(code, "4") { // it answers the login
			return venue.Notice{Kind: venue.Denied}
		}
	}
	return venue.Notice{Kind: venue.Failed}
}

// overflow works out which cap the pending request has met, to save the feed from halving it.
func (p *protocol) overflow() venue.Notice {
	wanted := len(p.held)
	if past := p.pastTheCap(p.takeBack()); len(past) > 0 {
		return venue.Notice{Kind: venue.Refused, Symbols: past, Reason: fmt.Sprintf("; the free plan takes no more than %d symbols", freeCap)}
	} else if wanted > freeCap {
		hint := fmt.Sprintf("; the plan takes %d subscriptions, and each channel of a symbol is one", freeCap)
		return venue.Notice{Kind: venue.Full, Capacity: freeCap, Reason: hint}
	}
	return venue.Notice{Kind: venue.Refused}
}

// takeBack forgets the pending request, since Alpaca refuses one as a whole, and returns its topics.
func (p *protocol) takeBack() []venue.Topic {
	refused := p.pending
	p.release(refused)
	p.pending = nil
	return refused
}

// pastTheCap names the symbols that cannot fit, however the cap is counted.
func (p *protocol) pastTheCap(refused []venue.Topic) []string {
	inUse := map[string]bool{}
	for topic := range p.held {
		inUse[topic.Symbol] = true
	}
	added := p.unheld(refused)
	return added[min(len(added), max(0, freeCap-len(inUse))):]
}
