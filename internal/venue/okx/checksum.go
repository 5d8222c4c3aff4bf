package okx

import (
	"github.com/tickd/tickd/internal/venue/booksum"
	"github.com/tickd/tickd/market"
)

// checksum covers the best bids and asks by turns, as price:size:price:size and so on.
var checksum = booksum.Summer{Levels: 25, ByTurns: true, Write: appendLevel, Trim: len(":")}

func appendLevel(text []byte, level market.Level) []byte {
	text = append(level.Price.AppendFixed(text), ':')
	return append(level.Size.AppendFixed(text), ':')
}
