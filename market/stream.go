package market

import (
	"fmt"
	"strings"
)

// A Channel is a kind of market data.
type Channel string

// The channels.
const (
	Trades Channel = "trades"
	Quotes Channel = "quotes"
	Books  Channel = "book"

	// These are of derivatives.
	Marks        Channel = "mark"
	Funding      Channel = "funding"
	OpenInterest Channel = "open_interest"
	Liquidations Channel = "liquidations"
)

// Any stands for any text within one part of a pattern.
const Any = "*"

// A Stream names one channel of one symbol on one feed. With Any in a part, it is a pattern.
type Stream struct {
	Feed    string
	Channel Channel
	Symbol  string
}

// ParseStream reads feed:channel:symbol as people type it, in any letter case and with stray
// spaces. It checks only the shape. The symbol keeps its case; compare symbols with FoldSymbol.
func ParseStream(text string) (Stream, error) {
	parts := strings.SplitN(text, ":", 3)
	for i, part := range parts {
		parts[i] = strings.TrimSpace(part)
		if len(parts) < 3 || parts[i] == "" {
			return Stream{}, fmt.Errorf("%.100q is not a stream; write feed:channel:symbol, as in binance:trades:BTC-USDT", text)
		}
	}
	return Stream{Feed: strings.ToLower(parts[0]), Channel: Channel(strings.ToLower(parts[1])), Symbol: parts[2]}, nil
}

// String returns feed:channel:symbol.
func (s Stream) String() string { return s.Feed + ":" + string(s.Channel) + ":" + s.Symbol }

// IsPattern reports whether any part holds Any.
func (s Stream) IsPattern() bool {
	return strings.Contains(s.Feed, Any) || strings.Contains(string(s.Channel), Any) || strings.Contains(s.Symbol, Any)
}

// FoldSymbol returns the same text for all of people's spellings of a symbol: btc/usdt, BTC_USDT
// and "BTC - USDT" all give BTC-USDT.
func FoldSymbol(symbol string) string {
	return strings.Map(func(r rune) rune {
		switch r {
		case '/', '_':
			return '-'
		case ' ', '\t', '\u00a0':
			return -1
		}
		return r
	}, strings.ToUpper(symbol))
}
