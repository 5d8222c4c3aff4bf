package kraken

import (
	"github.com/tickd/tickd/internal/venue/booksum"
	"github.com/tickd/tickd/market"
)

// checksum covers the digits of the best asks and then the best bids.
var checksum = booksum.Summer{Levels: 10, Write: appendLevel}

func appendLevel(text []byte, level market.Level) []byte {
	return appendDigits(appendDigits(text, level.Price), level.Size)
}

// appendDigits appends d as Kraken wrote it, less the point and any leading zeros.
func appendDigits(text []byte, d market.Decimal) []byte {
	start := len(text)
	written := d.AppendFixed(text)
	text = written[:start]
	for _, c := range written[start:] {
		if c != '.' && (c != '0' || len(text) > start) {
			text = append(text, c)
		}
	}
	return text
}
