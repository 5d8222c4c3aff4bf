package generic

import (
	"strings"

	"github.com/tickd/tickd/internal/naming"
)

type names struct {
	tickers        bool
	canonical      func(string) (string, error)
	data, requests style
}

// A style is one way of writing symbols.
type style struct {
	separator  string
	letterCase int
	exceptions map[string]string
}

const (
	upperCase = iota
	lowerCase
	keptCase
)

func compileSpelling(table place, s Spelling) names {
	n := names{canonical: naming.Instrument}
	if n.tickers = table.at("kind").choose(s.Kind, 0, "pairs", "tickers") == 1; n.tickers {
		n.canonical = naming.Ticker
	}
	n.data = style{"-", keptCase, nil}.adjust(table, "", s.Separator, s.Case, s.Map, n.canonical)
	n.requests = n.data.adjust(table, "request_", s.RequestSeparator, s.RequestCase, s.RequestMap, n.canonical)
	return n
}

// adjust returns the style with the changes made by the keys that begin with prefix.
func (s style) adjust(table place, prefix string, separator *string, letterCase string, pairs []string, canonical func(string) (string, error)) style {
	if separator != nil {
		s.separator = *separator
	}
	s.letterCase = table.at(prefix+"case").choose(letterCase, s.letterCase, "upper", "lower")

	exceptions := map[string]string{}
	for i, pair := range pairs {
		at := table.at(prefix + "map").item(i)
		typed, spelled, ok := cutPair(pair)
		switch symbol, err := canonical(typed); {
		case !ok:
			at.refuse(`has %.80q; write tickd's name and then the feed's, as in "BTC-USD = XBTUSD"`, pair)
		case err != nil:
			at.refuse("must have tickd's name before the =, but %v", err)
		case exceptions[symbol] != "":
			at.refuse("names %.80q twice; keep one of the two", symbol)
		default:
			exceptions[symbol] = spelled
		}
	}
	for symbol, spelled := range s.exceptions {
		if exceptions[symbol] == "" {
			exceptions[symbol] = spelled
		}
	}
	s.exceptions = exceptions
	return s
}

func (s style) spell(symbol string) string {
	if spelled, ok := s.exceptions[symbol]; ok {
		return spelled
	}
	switch s.letterCase {
	case upperCase:
		symbol = strings.ToUpper(symbol)
	case lowerCase:
		symbol = strings.ToLower(symbol)
	}
	return strings.ReplaceAll(symbol, "-", s.separator)
}
