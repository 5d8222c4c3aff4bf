package kraken

import (
	"hash/crc32"

	"github.com/tickd/tickd/market"
)

const checkedLevels = 10

// checksum is the CRC-32 of the digits of the best asks and then the best bids.
func checksum(book *market.Book, text []byte) (uint32, []byte) {
	var top [checkedLevels]market.Level
	for _, side := range [...]*market.Ladder{book.Asks, book.Bids} {
		for _, level := range side.AppendTop(top[:0], checkedLevels) {
			text = level.Size.AppendUnscaled(level.Price.AppendUnscaled(text))
		}
	}
	return crc32.ChecksumIEEE(text), text
}
