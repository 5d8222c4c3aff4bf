package simulator

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
)

// tick is a cent, in the four decimals of a price.
const tick = 100

// A Trade is one that subscribers should get. Broken means that it takes back the trade with its Match.
type Trade struct {
	Match  uint64
	Price  int64
	Shares int64
	// Side is the taker's, or "" if the message does not say.
	Side   string
	Broken bool
}

// A Level is a price, with four decimals, and the shares that rest there.
type Level struct{ Price, Shares int64 }

type order struct {
	id            uint64
	price, shares uint32
	side          byte
}

// A stock keeps its bids below its middle and its asks above.
type stock struct {
	ticker string
	locate uint16
	middle uint32
	orders []order
	halted bool
	// lastMatch is the trade that may yet be broken, or 0.
	lastMatch uint64
}

// A Day is a seeded market. The same seed gives the same messages, apart from their stamps.
type Day struct {
	// Send is given each message, which holds only during the call. Book then includes it.
	Send func(message []byte)
	// Stamp returns the nanoseconds since midnight of the next message.
	Stamp func() int64
	// Traded, if set, is told of a trade before its message is sent.
	Traded func(ticker string, t Trade)

	dice           *rand.Rand
	stocks         []stock
	depth          int
	order, match   uint64
	opened, closed bool
	message        []byte
}

// NewDay returns a market whose books hold about depth orders each.
func NewDay(seed uint64, tickers []string, depth int) *Day {
	d := &Day{dice: rand.New(rand.NewPCG(seed, 0)), depth: depth}
	for i, ticker := range tickers {
		d.stocks = append(d.stocks, stock{ticker: fmt.Sprintf("%-8s", ticker), locate: uint16(i + 1), middle: tick * (2000 + d.dice.Uint32N(30_000))})
	}
	return d
}

// Tickers makes up so many.
func Tickers(count int) []string {
	tickers := make([]string, count)
	for i := range tickers {
		tickers[i] = "S" + strconv.Itoa(i)
	}
	return tickers
}

// A builder appends a message's fields.
type builder []byte

func (b builder) u32(n uint32) builder     { return binary.BigEndian.AppendUint32(b, n) }
func (b builder) u64(n uint64) builder     { return binary.BigEndian.AppendUint64(b, n) }
func (b builder) text(text string) builder { return append(b, text...) }
func (b builder) char(c byte) builder      { return append(b, c) }

// begin puts the tracking number, which is 0, and the stamp in one word.
func begin(memory []byte, kind byte, locate uint16, stamp int64) builder {
	return builder(binary.BigEndian.AppendUint16(append(memory[:0], kind), locate)).u64(uint64(stamp))
}

func (d *Day) begin(kind byte, locate uint16) builder {
	return begin(d.message, kind, locate, d.Stamp())
}

func (d *Day) send(message builder) {
	d.message = message
	d.Send(message)
}

func (s *stock) directory(b builder) builder {
	return b.text(s.ticker).text("QN").u32(100).text("NCZ PNN1N").u32(0).char('N')
}

func (s *stock) action(b builder) builder {
	if s.halted {
		return b.text(s.ticker).text("P LUDP")
	}
	return b.text(s.ticker).text("T     ")
}

func (s *stock) added(b builder, o order) builder {
	return b.u64(o.id).char(o.side).u32(o.shares).text(s.ticker).u32(o.price)
}

// Open sends the start of the day, with its directory.
func (d *Day) Open() {
	d.opened = true
	d.send(d.begin('S', 0).char('O'))
	for i := range d.stocks {
		s := &d.stocks[i]
		d.send(s.directory(d.begin('R', s.locate)))
		d.send(s.action(d.begin('H', s.locate)))
	}
	d.send(d.begin('S', 0).char('S'))
	d.send(d.begin('S', 0).char('Q'))
}

// Close sends the end of the day.
func (d *Day) Close() {
	d.send(d.begin('S', 0).char('M'))
	d.send(d.begin('S', 0).char('E'))
	d.closed = true
	d.send(d.begin('S', 0).char('C'))
}

// Snapshot gives GLIMPSE's messages, all with one stamp.
func (d *Day) Snapshot(stamp int64, send func(message []byte)) {
	if !d.opened {
		return
	}
	memory := make([]byte, 0, 64)
	if send(begin(memory, 'S', 0, stamp).char('O')); d.closed {
		send(begin(memory, 'S', 0, stamp).char('C'))
	}
	for i := range d.stocks {
		s := &d.stocks[i]
		send(s.directory(begin(memory, 'R', s.locate, stamp)))
		send(s.action(begin(memory, 'H', s.locate, stamp)))
		for _, o := range s.orders {
			send(s.added(begin(memory, 'A', s.locate, stamp), o))
		}
	}
}

// Book returns the bids and the asks of the nth ticker, best first.
func (d *Day) Book(n int) (sides [2][]Level) {
	orders := slices.Clone(d.stocks[n].orders)
	slices.SortFunc(orders, func(a, b order) int { return int(a.price) - int(b.price) })
	for _, o := range orders {
		side := &sides[0]
		if o.side == 'S' {
			side = &sides[1]
		}
		if last := len(*side) - 1; last >= 0 && (*side)[last].Price == int64(o.price) {
			(*side)[last].Shares += int64(o.shares)
		} else {
			*side = append(*side, Level{int64(o.price), int64(o.shares)})
		}
	}
	slices.Reverse(sides[0])
	return sides
}

// Halted reports whether the nth ticker cannot be traded.
func (d *Day) Halted(n int) bool { return d.stocks[n].halted || d.closed }

// Orders returns how many are on all books.
func (d *Day) Orders() (count int) {
	for i := range d.stocks {
		count += len(d.stocks[i].orders)
	}
	return count
}
