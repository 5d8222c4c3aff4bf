package venue

import "strings"

// Unchanged is Spell for a venue that writes symbols as tickd does.
func Unchanged(symbol string) string { return symbol }

// Joined is Spell for a venue that writes BTC-USDT as BTCUSDT.
func Joined(symbol string) string { return strings.Replace(symbol, "-", "", 1) }

// Symbols returns each topic's symbol.
func Symbols(topics []Topic) []string {
	symbols := make([]string, len(topics))
	for i, topic := range topics {
		symbols[i] = topic.Symbol
	}
	return symbols
}
