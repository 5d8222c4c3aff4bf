// Package naming turns symbols as people type them into their names in tickd.
package naming

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tickd/tickd/market"
)

// commonQuotes only improve an error message: no pair is ever split by guessing.
var commonQuotes = []string{"FDUSD", "USDT", "USDC", "BUSD", "USD", "EUR", "GBP", "TRY", "BRL", "JPY", "BTC", "ETH", "BNB"}

// Pair is the rule of a venue that lists only BASE-QUOTE pairs.
func Pair(typed string) (string, error) {
	if err := RefuseForeign(typed, spotName); err != nil {
		return "", err
	}
	symbol, err := Instrument(typed)
	if err == nil && strings.Count(symbol, "-") > 1 {
		return "", fmt.Errorf("symbol %q has more than two parts; write BASE-QUOTE, as in BTC-USDT", typed)
	}
	return symbol, err
}

// Instrument is the rule of a venue that lists pairs and longer ids, such as UNI-USD-SWAP.
func Instrument(typed string) (string, error) {
	symbol := market.FoldSymbol(typed)
	if err := checkSymbol(symbol); err != nil {
		return "", err
	}
	if parts := strings.Split(symbol, "-"); len(parts) > 1 && !slices.Contains(parts, "") {
		return symbol, nil
	}
	for _, quote := range commonQuotes {
		if base, ok := strings.CutSuffix(symbol, quote); ok && base != "" && !strings.Contains(base, "-") {
			return "", fmt.Errorf("symbol %q is ambiguous; write %s-%s", typed, base, quote)
		}
	}
	return "", fmt.Errorf("symbol %q is not a pair; write BASE-QUOTE, as in BTC-USDT", typed)
}

// Ticker is the rule of stocks. Mixed case is kept, since BACpM and BACPM may differ.
func Ticker(typed string) (string, error) {
	symbol := TickerCase(strings.TrimSpace(typed))
	return symbol, checkSymbol(symbol)
}

// TickerCase puts a ticker, or a pattern of tickers, in capitals unless it has some.
func TickerCase(typed string) string {
	if typed == strings.ToLower(typed) {
		return strings.ToUpper(typed)
	}
	return typed
}

// CheckPattern says what is wrong with a pattern of symbols, if anything is.
func CheckPattern(typed string) error {
	if strings.Contains(typed, ",") {
		return fmt.Errorf("pattern %q holds a comma; write each as a string of its own", typed)
	}
	if strings.ContainsAny(typed, "?[]{}") {
		return fmt.Errorf("in the pattern %q, only * stands for other text; write several patterns", typed)
	}
	if strings.ContainsFunc(market.FoldSymbol(typed), func(r rune) bool { return !unicode.IsPrint(r) }) {
		return fmt.Errorf("pattern %+q holds a character that cannot be seen; type it again", typed)
	}
	return nil
}

func checkSymbol(symbol string) error {
	switch {
	case symbol == "":
		return errors.New("a symbol is empty")
	case strings.Contains(symbol, ","):
		return fmt.Errorf("symbol %q holds a comma; write each symbol as a string of its own", symbol)
	case strings.Contains(symbol, market.Any):
		return fmt.Errorf("symbol %q holds a *; name each symbol", symbol)
	case strings.ContainsFunc(symbol, func(r rune) bool { return !unicode.IsPrint(r) }):
		return fmt.Errorf("symbol %+q holds a character that cannot be seen; type it again", symbol)
	}
	return nil
}

// Alike returns the symbol and, if its quote currency is among same, its pairs with the others.
func Alike(symbol string, same []string) []string {
	alike, parts := []string{symbol}, strings.Split(symbol, "-")
	if len(parts) < 2 || !slices.Contains(same, parts[1]) {
		return alike
	}
	for _, parts[1] = range same {
		if other := strings.Join(parts, "-"); other != symbol {
			alike = append(alike, other)
		}
	}
	return alike
}
