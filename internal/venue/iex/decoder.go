package iex

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/orderbook"
	"github.com/tickd/tickd/market"
)

const (
	// maxSymbols is above the validator's limit, which is the one that is reported.
	maxSymbols = 200_000
	// restartAfter tells a count that has started again from another line's copy of an old packet.
	restartAfter = int64(time.Second)
)

type decoder struct {
	selection venue.Selection
	pool      orderbook.Pool
	symbols   map[string]*symbol
	// ordered has the same, so that output is repeatable.
	ordered []*symbol

	session uint32
	// next is the number of the message that is due, or 0 before the first packet.
	next uint64
	// sent is the stamp of the newest packet that was no repeat.
	sent int64
	// fault is why no level of DEEP can be trusted until the feed restarts.
	fault string
	// losses counts the holes in the numbers.
	losses int
}

type symbol struct {
	name string
	// book is nil until its first message.
	book *orderbook.Book
	// losses is as at its last quote.
	losses int
	// These are the reasons for a halt of all markets, and of IEX alone.
	halt, localHalt string
}

func newDecoder() *decoder {
	return &decoder{pool: orderbook.Pool{Places: pricePlaces}, symbols: map[string]*symbol{}}
}

// Select is never called with another selection, since a replay cannot be changed.
func (d *decoder) Select(selection venue.Selection) { d.selection = selection }

func (d *decoder) Decode(dst *event.List, frame []byte, _ string) error {
	p := packet(frame)
	if !p.isFeed() {
		return errors.New("the frame is no packet of DEEP or TOPS")
	}
	d.follow(dst, p)
	rest := frame[packetHeader:]
	for number := p.first(); number < p.first()+p.count(); number++ {
		m, after, ok := nextMessage(rest)
		if !ok {
			if end := p.first() + p.count(); end > d.next {
				d.lose(dst, "a packet is damaged")
				d.next = end
			}
			break
		}
		if rest = after; number == d.next {
			d.next++
			d.take(dst, m)
		}
	}
	return nil
}

// follow acts on a packet that does not go on from the last.
func (d *decoder) follow(dst *event.List, p packet) {
	switch first := max(p.first(), 1); {
	case d.next == 0:
		d.begin(dst, p)
	case p.session() != d.session, first < d.next && p.sent()-d.sent > restartAfter:
		dst.Add(event.TradesLost, market.Trades, market.Any).Reason = "the feed was restarted"
		d.begin(dst, p)
	case first < d.next && first+p.count() <= d.next:
		return
	case first > d.next:
		d.lose(dst, fmt.Sprintf("messages %d to %d are missing", d.next, first-1))
		d.next = first
	}
	d.sent = max(d.sent, p.sent())
}

func (d *decoder) begin(dst *event.List, p packet) {
	d.session, d.next, d.sent, d.fault = p.session(), max(p.first(), 1), p.sent(), ""
	if d.next > 1 {
		d.fault = "the feed's first messages are missing, and DEEP has no snapshot"
	}
	for _, s := range d.ordered {
		if s.book != nil {
			topOnly := s.book.TopOnly
			d.startBook(s)
			s.book.TopOnly = topOnly
			s.book.Flush(dst, max(0, p.sent()))
		}
	}
}

func (d *decoder) startBook(s *symbol) {
	if s.book == nil {
		s.book = d.pool.NewBook(s.name)
	}
	if s.book.Clear(); d.fault != "" {
		s.book.AwaitSnapshot(d.fault)
	}
}

// lose tells of all books in one event, so that a file full of holes costs the decoder no more than its size.
func (d *decoder) lose(dst *event.List, reason string) {
	dst.Add(event.TradesLost, market.Trades, market.Any).Reason = reason
	e := dst.Add(event.Untrusted, market.Books, market.Any)
	e.Reason, e.Repairing, d.fault = reason, true, reason
	d.losses++
}

func (d *decoder) symbolOf(m message) *symbol {
	ticker := m.ticker()
	s := d.symbols[string(ticker)]
	if s == nil && d.selection.Has(string(ticker)) && len(d.ordered) < maxSymbols && string(ticker) != market.Any {
		s = &symbol{name: string(ticker)}
		d.symbols[s.name], d.ordered = s, append(d.ordered, s)
	}
	return s
}

func (d *decoder) take(dst *event.List, m message) {
	if sizes[m[0]] == 0 {
		return
	}
	s := d.symbolOf(m)
	switch kind := m[0]; {
	case s == nil:
	case kind == tradingStatus, kind == operationalHalt:
		s.takeStatus(dst, m)
	case kind == trade, kind == brokenTrade:
		if d.selection.Trades {
			addTrade(dst, s.name, m)
		}
	case !d.selection.Books:
	case kind == quote:
		d.takeQuote(dst, s, m)
	default:
		d.takeLevel(dst, s, m)
	}
}

func addTrade(dst *event.List, name string, m message) {
	e := dst.Add(event.Trade, market.Trades, name)
	if m[0] == brokenTrade {
		e.Kind = event.Cancel
	}
	e.Time, e.ID, e.Conditions = m.time(), strconv.FormatInt(m.i64(30), 10), conditions[m.flags()>>3]
	e.Price, e.Size = market.NewDecimal(m.i64(22), pricePlaces), market.NewDecimal(int64(m.u32(18)), 0)
}

func (d *decoder) takeLevel(dst *event.List, s *symbol, m message) {
	if s.book == nil {
		d.startBook(s)
	}
	if d.fault == "" {
		side := orderbook.Bid
		if m[0] == askLevel {
			side = orderbook.Ask
		}
		s.book.SetLevel(side, m.i64(22), m.u32(18))
	}
	if isWhole := m.flags()&1 != 0; isWhole && (d.fault == "" || !s.book.Trusted()) {
		s.book.Flush(dst, m.time())
	}
}

// takeQuote needs nothing from before, so the first after a loss is a snapshot.
func (d *decoder) takeQuote(dst *event.List, s *symbol, m message) {
	if s.book == nil {
		s.book = d.pool.NewBook(s.name)
	}
	if !s.book.Trusted() || s.losses != d.losses {
		s.book.Clear()
		s.book.TopOnly, s.losses = true, d.losses
	}
	s.book.ClearLevels(orderbook.Bid)
	s.book.ClearLevels(orderbook.Ask)
	s.book.SetLevel(orderbook.Bid, m.i64(22), m.u32(18))
	s.book.SetLevel(orderbook.Ask, m.i64(30), m.u32(38))
	s.book.Flush(dst, m.time())
}

func (s *symbol) takeStatus(dst *event.List, m message) {
	was := cmp.Or(s.halt, s.localHalt)
	switch state := m.flags(); {
	case m[0] == operationalHalt && state == 'O':
		s.localHalt = "halted on IEX alone"
	case m[0] == operationalHalt:
		s.localHalt = ""
	case state == 'T':
		s.halt = ""
	default:
		s.halt = cmp.Or(haltNames[state], "halted")
		if code := bytes.Trim(m[18:22], " \x00"); len(code) > 0 {
			s.halt += ": " + strings.ToValidUTF8(string(code), "?")
		}
	}
	if now := cmp.Or(s.halt, s.localHalt); now != was {
		e := dst.Add(event.Halt, "", s.name)
		if e.Time, e.Reason = m.time(), now; now == "" {
			e.Kind = event.Resume
		}
	}
}

var haltNames = map[byte]string{'P': "paused", 'O': "taking orders for the reopening"}
