package finnhub

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
)

var aboutTheKey = regexp.MustCompile(`(?i)api key|token|authenticat|authoriz`)

type protocol struct {
	scanner scan.Scanner
	options venue.Options
}

func newProtocol(options venue.Options) venue.Protocol { return &protocol{options: options} }

// Open puts the key in the URL, so a wrong one is refused with HTTP 401.
func (p *protocol) Open() venue.Opening {
	opening := venue.Opening{Acks: venue.NoAnswer}
	if address, err := url.Parse(p.options.URL); err == nil { // otherwise the dial says what is wrong
		query := address.Query()
		query.Set("token", p.options.Key)
		address.RawQuery = query.Encode()
		opening.URL = address.String()
	}
	return opening
}

func (*protocol) Ping() []byte { return nil }

func (*protocol) Subscribe(_ int, topics []venue.Topic) []byte {
	return scan.Object{"type": "subscribe", "symbol": topics[0].Symbol}.JSON()
}

func (*protocol) Unsubscribe(_ int, topics []venue.Topic) []byte {
	return scan.Object{"type": "unsubscribe", "symbol": topics[0].Symbol}.JSON()
}

func (p *protocol) Read(frame []byte) []venue.Notice {
	if !scan.Mentions(frame, `"ping"`, `"error"`) {
		return nil
	}
	return p.scanner.Notices(frame, notices)
}

func notices(root scan.Value) []venue.Notice {
	switch root.Get("type").String() {
	case "ping":
		return []venue.Notice{{Kind: venue.Alive}}
	case "error":
		return []venue.Notice{classify(root.Get("msg").String())}
	}
	return nil
}

func classify(words string) venue.Notice {
	notice := venue.Notice{Kind: venue.Failed, Reason: words}
	symbol, invalid := strings.CutPrefix(words, "Invalid symbol")
	switch symbol = strings.Trim(symbol, ": "); {
	case invalid && symbol == "":
		notice.Kind = venue.Alive // a refusal would fall on the newest request, which may be a good one
	case invalid:
		notice.Kind, notice.Symbols = venue.Refused, []string{symbol}
	case strings.Contains(words, "too many symbols"):
		notice.Kind = venue.Refused
	case aboutTheKey.MatchString(words):
		notice.Kind = venue.Denied
	}
	return notice
}
