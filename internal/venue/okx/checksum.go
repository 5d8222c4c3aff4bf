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
				text = appendField(appendField(text, side[i].Price), side[i].Size)
			}
		}
	}
	return crc32.ChecksumIEEE(bytes.TrimSuffix(text, []byte(":"))), text
}

// appendField appends d as OKX wrote it, trailing zeros included, and a colon.
func appendField(text []byte, d market.Decimal) []byte {
	start := len(text)
	text = d.Append(text)
	_, fraction, pointed := bytes.Cut(text[start:], []byte("."))
	if !pointed && d.Places() > 0 {
		text = append(text, '.')
	}
	for range d.Places() - len(fraction) {
		text = append(text, '0')
	}
	return append(text, ':')
}
