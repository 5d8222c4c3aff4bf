package okx

import (
	"bytes"
	"hash/crc32"

	"github.com/tickd/tickd/market"
)

const checkedLevels = 25

// checksum is the CRC-32 of the best bids and asks by turns, as price:size:price:size and so on.
func checksum(book *market.Book, text []byte) (uint32, []byte) {
	var topBids, topAsks [checkedLevels]market.Level
	sides := [...][]market.Level{book.Bids.AppendTop(topBids[:0], checkedLevels), book.Asks.AppendTop(topAsks[:0], checkedLevels)}
	for i := range checkedLevels {
		for _, side := range sides {
			if i < len(side) {
				text = append(side[i].Price.AppendFixed(text), ':')
				text = append(side[i].Size.AppendFixed(text), ':')
			}
		}
	}
	return crc32.ChecksumIEEE(bytes.TrimSuffix(text, []byte(":"))), text
}
