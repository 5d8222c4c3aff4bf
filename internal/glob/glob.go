// Package glob matches patterns in which * stands for any text within one part of a stream's name.
package glob

import (
	"strings"

	"github.com/tickd/tickd/market"
)

// Match reports whether the pattern stands for the text. It never backtracks.
func Match(pattern, text string) bool {
	literal, pattern, more := strings.Cut(pattern, market.Any)
	if !more {
		return literal == text
	}
	text, matches := strings.CutPrefix(text, literal)
	for matches {
		if literal, pattern, more = strings.Cut(pattern, market.Any); !more {
			return strings.HasSuffix(text, literal)
		}
		_, text, matches = strings.Cut(text, literal)
	}
	return false
}

// MatchStream is Match for each part.
func MatchStream(pattern, id market.Stream) bool {
	return Match(pattern.Symbol, id.Symbol) && Match(pattern.Feed, id.Feed) && Match(string(pattern.Channel), string(id.Channel))
}

// MatchSymbol reports whether any of the folded patterns stands for the symbol, however that is spelled.
func MatchSymbol(patterns []string, symbol string) bool {
	symbol = market.FoldSymbol(symbol)
	for _, pattern := range patterns {
		if Match(pattern, symbol) {
			return true
		}
	}
	return false
}
