// Package pairs makes up the terms of the simulator's markets.
package pairs

import "hash/fnv"

const (
	// SizePlaces is how many decimal places every size has.
	SizePlaces = 4
	maxPlaces  = 16
	// A price starts at no fewer ticks than this, so that no one step is a large move.
	minTicks = 100_000
)

// roughDollars only has to make well-known pairs look familiar.
var roughDollars = map[string]float64{
	"BTC": 70_000, "ETH": 3500, "BNB": 600, "SOL": 150, "LTC": 85, "AVAX": 30, "LINK": 15, "DOT": 6,
	"XRP": 0.6, "ADA": 0.45, "DOGE": 0.12, "USD": 1, "USDT": 1, "USDC": 1, "EUR": 1.1, "GBP": 1.3, "JPY": 0.0067,
}

// Listed returns those that the exchange lists without being asked for them.
func Listed() (symbols []string) {
	for _, base := range []string{"BTC", "ETH", "BNB", "SOL", "LTC", "AVAX", "LINK", "DOT", "XRP", "ADA", "DOGE"} {
		for _, quote := range []string{"USD", "USDT", "EUR"} {
			symbols = append(symbols, base+"-"+quote)
		}
	}
	return symbols
}

// Opening returns a pair's first price in ticks, which have so many decimal places.
func Opening(base, quote string) (ticks int64, places int) {
	price := Dollars(base) / Dollars(quote)
	for ; price < minTicks && places < maxPlaces; places++ {
		price *= 10
	}
	return int64(price), places
}

// Dollars is about what one of the asset is worth.
func Dollars(asset string) float64 {
	if known, ok := roughDollars[asset]; ok {
		return known
	}
	return 1 + float64(Hash(asset)%50_000)/100
}

// Hash makes up a number that is always the same for the text.
func Hash(text string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(text)) // never fails
	return h.Sum64()
}
