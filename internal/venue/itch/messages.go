package itch

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/tickd/tickd/internal/venue/itch/wire"
	"github.com/tickd/tickd/internal/venue/orderbook"
)

// nasdaqMarket is how a halt on one market names Nasdaq itself, and not BX or PSX.
const nasdaqMarket = 'Q'

// tickerAt has the offset of the ticker in those messages that are acted on and have one.
var tickerAt = [256]uint8{'R': 11, 'H': 11, 'h': 11, 'A': 24, 'F': 24, 'P': 24, 'Q': 19}

func u32(m []byte, at int) uint32 { return binary.BigEndian.Uint32(m[at:]) }

func u64(m []byte, at int) uint64 { return binary.BigEndian.Uint64(m[at:]) }

func price(m []byte, at int) int64 { return int64(u32(m, at)) }

// applyAll acts on messages that each follow their length, and returns how many there were.
func (d *day) applyAll(out *output, messages []byte) (count uint64) {
	damaged := false
	for len(messages) > 0 {
		if count%preloadRun == 0 && len(d.listings) >= preloadFrom {
			d.preload(messages)
		}
		m, rest, ok := wire.Next(messages)
		if !ok {
			d.lose(out, "a message was cut short", true)
			break
		}
		messages = rest
		count++
		switch {
		case len(m) == 0 || wire.Lengths[m[0]] == 0: // a type that is newer than this decoder
		case len(m) >= int(wire.Lengths[m[0]]):
			d.apply(out, m)
		case !damaged: // once a frame, since a loss costs as much as there are symbols
			damaged = true
			d.lose(out, fmt.Sprintf("a message of type %c has %d bytes, and should have %d", m[0], len(m), wire.Lengths[m[0]]), true)
		}
	}
	return count
}

// apply is the hot path. A message of a ticker that is not selected costs one look at its locate.
func (d *day) apply(out *output, m []byte) {
	kind, at := m[0], d.locateOf(m)
	out.stamp = wire.Stamp(m)
	if offset := int(tickerAt[kind]); offset != 0 && at.ticker != u64(m, offset) {
		d.name(out, at, u64(m, offset))
	}
	switch {
	case kind == 'S':
		if m[11] == 'C' {
			d.close(out)
		}
	case at.listing != nil:
		d.applyTo(out, at.listing, m)
	case at.ticker == 0:
		at.missedOrder = at.missedOrder || strings.IndexByte("ECXDU", kind) >= 0
		at.missedTrade = at.missedTrade || kind == 'E' || kind == 'C' && m[31] == 'Y'
	}
}

func (d *day) applyTo(out *output, l *listing, m []byte) {
	book := l.book
	switch m[0] {
	case 'A', 'F':
		order := orderbook.Order{Price: price(m, 32), Size: u32(m, 20)}
		if m[19] == 'S' {
			order.Side = orderbook.Ask
		} else if m[19] != 'B' {
			book.Distrust(fmt.Sprintf("order %d has no side", u64(m, 11)))
			break
		}
		book.Add(u64(m, 11), order)
	case 'D':
		book.Delete(u64(m, 11))
	case 'U':
		book.Replace(u64(m, 11), u64(m, 19), price(m, 31), u32(m, 27))
	case 'X':
		book.Reduce(u64(m, 11), u32(m, 19))
	case 'E':
		if order, known := book.Reduce(u64(m, 11), u32(m, 19)); known {
			out.trade(l, trade{match: u64(m, 23), price: order.Price, shares: uint64(u32(m, 19)), side: order.Side.Taker()})
		} else {
			out.invalid(l, "order "+strconv.FormatUint(u64(m, 11), 10)+" is not on the book, so its price is not known")
		}
	case 'C':
		t := trade{match: u64(m, 23), price: price(m, 32), shares: uint64(u32(m, 19))}
		if order, known := book.Reduce(u64(m, 11), u32(m, 19)); known {
			t.side = order.Side.Taker()
		}
		if m[31] == 'Y' { // the rest are counted in an auction's print
			out.trade(l, t)
		}
	case 'P': // its side is always B
		out.trade(l, trade{match: u64(m, 36), price: price(m, 32), shares: uint64(u32(m, 20))})
	case 'Q':
		if shares := u64(m, 11); shares > 0 {
			out.trade(l, trade{match: u64(m, 31), price: price(m, 27), shares: shares, conditions: codes(m[39:40])})
		}
	case 'B':
		out.broken(l, u64(m, 11))
	case 'H':
		l.halt = haltReason(m[19], m[21:25])
		out.halt(l, d.closed)
	case 'h':
		if m[19] == nasdaqMarket {
			l.haltedHere = m[20] != 'T'
			out.halt(l, d.closed)
		}
	}
	out.book(l)
}

// codes returns a field as a list of its one code, or nil if it has none that can be shown.
func codes(field []byte) []string {
	if code := strings.TrimSpace(string(field)); isTicker(code) {
		return []string{code}
	}
	return nil
}

func haltReason(state byte, code []byte) string {
	reason := "trading is halted"
	switch state {
	case 'T':
		return ""
	case 'P':
		reason = "trading is paused"
	case 'Q':
		reason = "the symbol is only being quoted"
	}
	return strings.Join(append([]string{reason}, codes(code)...), ": ")
}

// close ends the day. Its last values stay on show, as in any halt.
func (d *day) close(out *output) {
	if !d.closed {
		d.closed = true
		for _, l := range d.listings {
			out.halt(l, true)
		}
	}
}

// lose says that messages are missing. Orders are kept, since their executions still need their prices.
func (d *day) lose(out *output, reason string, unrepaired bool) {
	d.flaw, d.unrepaired = reason, unrepaired
	for _, l := range d.listings {
		d.doubt(l)
		out.book(l)
	}
	d.eachSymbol(func(symbol string) { out.tradesLost(symbol, reason) })
}

// eachSymbol names the streams that a verdict on the whole feed is for.
func (d *day) eachSymbol(do func(symbol string)) {
	if d.selection.All {
		do("*")
		return
	}
	for _, l := range d.listings {
		do(l.book.Symbol())
	}
}
