package itch

import (
	"encoding/binary"

	"github.com/tickd/tickd/internal/venue/itch/wire"
	"github.com/tickd/tickd/internal/venue/orderbook"
)

const (
	// preloadFrom is the number of books from which they are unlikely to fit the processor's cache.
	preloadFrom = 100
	// preloadRun is how many messages are looked ahead.
	preloadRun = 32
)

// namesOrder is set for the types that have an order's number at offset 11.
var namesOrder = [256]bool{'A': true, 'F': true, 'E': true, 'C': true, 'X': true, 'D': true, 'U': true}

// preload fetches from memory what the next messages will need. Each loop's loads are independent of one
// another, and need those of the loop before.
func (d *day) preload(messages []byte) {
	var run [preloadRun]struct {
		message []byte
		book    *orderbook.Book
	}
	n := 0
	for range preloadRun {
		m, rest, ok := wire.Next(messages)
		if messages = rest; !ok {
			break
		}
		if len(m) == 0 || !namesOrder[m[0]] || len(m) < int(wire.Lengths[m[0]]) {
			continue
		}
		if i := int(binary.BigEndian.Uint16(m[1:])); i < len(d.locates) && d.locates[i].listing != nil {
			run[n].message, run[n].book = m, d.locates[i].listing.book
			n++
		}
	}
	var sum uint64
	for i := range n {
		sum += run[i].book.PreloadOrder(u64(run[i].message, 11))
	}
	for i := range n {
		m, book := run[i].message, run[i].book
		if m[0] == 'A' || m[0] == 'F' {
			sum += book.PreloadLevel(orderbook.Side(m[19]&1), price(m, 32)) // B is even, and S odd
		} else if order, known := book.Order(u64(m, 11)); known {
			if sum += book.PreloadLevel(order.Side, order.Price); m[0] == 'U' {
				sum += book.PreloadLevel(order.Side, price(m, 31)) + book.PreloadOrder(u64(m, 19))
			}
		}
	}
	d.preloaded = sum
}
