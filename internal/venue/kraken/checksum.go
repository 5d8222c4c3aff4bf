package kraken

import (
	"bytes"
	"hash/crc32"

	"github.com/tickd/tickd/market"
)

const checkedLevels = 10

// checksum is the CRC-32 of the digits of the best asks and then the best bids.
func checksum(book *market.Book, text []byte) (uint32, []byte) {
	var top [checkedLevels]market.Level
	for _, side := range [...]*market.Ladder{book.Asks, book.Bids} {
		for _, level := range side.AppendTop(top[:0], checkedLevels) {
			text = appendDigits(appendDigits(text, level.Price), level.Size)
		}
	}
	return crc32.ChecksumIEEE(text), text
}

// appendDigits appends d as Kraken wrote it, less the point and leading zeros.
func appendDigits(text []byte, d market.Decimal) []byte {
	start := len(text)
	whole, fraction, _ := bytes.Cut(d.Append(text)[start:], []byte("."))
	if whole[0] == '0' {
		text = append(text, bytes.TrimLeft(fraction, "0")...)
	} else {
		text = append(append(text, whole...), fraction...)
	}
	for range d.Places() - len(fraction) {
		text = append(text, '0')
	}
	return text
}
