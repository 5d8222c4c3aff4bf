package chaos

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// A channel is spelt as in a stream's name.
type channel string

const (
	trades channel = "trades"
	quotes channel = "quotes"
	books  channel = "book"
	// A mark's price and index are the sizes of a quote, and a liquidation is a trade whose size is its n.
	marks        channel = "mark"
	liquidations channel = "liquidations"
	// tickd makes these from the trades.
	candles channel = "candles-1s"
)

var channels = []channel{trades, quotes, books}

func (c channel) isLog() bool { return c == trades || c == liquidations || c == candles }

const (
	pricePlaces, sizePlaces = 2, 8
	// wholeBook is how many levels each side of a true book has.
	wholeBook = 16
	// firstNumber leaves room below it, since a count that falls to 1 has started over.
	firstNumber = 1000
	// recentValues is how many of a channel's newest values surely have their times.
	recentValues = 2048
)

// A level is a price and a size, each in units of its last decimal place.
type level struct{ price, size int64 }

// A book has its bids and then its asks, best first. A quote is a book of one level.
type book [2][]level

type trade struct {
	level
	buy bool
}

// A listing is one symbol's market. Its nth trade, quote and book are functions of n, so the truth
// takes no memory however long a run lasts. A quote or book shows its n as the size of its best bid.
type listing struct {
	symbol string
	salt   uint64
	counts map[channel]*count
}

// A count is how far one channel has got, and when its recent values came about.
type count struct {
	newest atomic.Int64
	millis [2 * recentValues]atomic.Int64
}

func newListing(seed uint64, feed, symbol string) *listing {
	name := fnv.New64a()
	name.Write([]byte(feed + symbol))
	l := &listing{symbol: symbol, salt: seed ^ name.Sum64(), counts: map[channel]*count{}}
	for _, c := range append([]channel{marks, liquidations}, channels...) {
		l.counts[c] = new(count)
		l.counts[c].newest.Store(firstNumber)
		l.advance(c)
	}
	l.counts[candles] = l.counts[trades]
	return l
}

func (l *listing) newest(c channel) int64 { return l.counts[c].newest.Load() }

// advance makes the channel's next value. No two quotes or books share a time, since at some
// venues nothing else orders them.
func (l *listing) advance(c channel) int64 {
	count, n, now := l.counts[c], l.newest(c)+1, time.Now().UnixMilli()
	if !c.isLog() {
		now = max(now, l.time(c, n-1).UnixMilli()+1)
	}
	count.millis[n%int64(len(count.millis))].Store(now)
	count.newest.Store(n)
	return n
}

// time is right only while isRecent.
func (l *listing) time(c channel, n int64) time.Time {
	millis := &l.counts[c].millis
	return time.UnixMilli(millis[n%int64(len(millis))].Load()).UTC()
}

func (l *listing) isRecent(c channel, n int64) bool {
	return l.newest(c)-n < recentValues
}

// draw returns a number below limit that depends only on the listing, a and b.
func (l *listing) draw(limit, a, b int64) int64 {
	x := l.salt
	for _, part := range [...]int64{a, b, limit} {
		x = (x ^ uint64(part)) * 0x9e3779b97f4a7c15
		x ^= x >> 29
	}
	return int64(x % uint64(limit))
}

// trade has sizes of more digits than a float holds.
func (l *listing) trade(c channel, n int64) trade {
	t := trade{level{50_000 + l.draw(500, n, 0), 1 + l.draw(1e18, n, 0)}, l.draw(2, n, 0) == 0}
	if c == liquidations {
		t.size = n
	}
	return t
}

// value returns the nth quote, or the nth book cut to depth.
func (l *listing) value(c channel, n int64, depth int) (b book) {
	if c != books {
		depth = 1
	}
	middle := 50_000 + l.draw(4, n/16, 0)
	for side, outward := range [...]int64{-1, 1} {
		for price := middle + outward; len(b[side]) < depth; price += outward {
			// Each level changes at a pace of its own, so a lost update leaves a lasting error.
			age := (n + price) / (5 + l.draw(40, price, 0))
			if len(b[side]) == 0 || l.draw(4, price, age) > 0 {
				b[side] = append(b[side], level{price, 1 + l.draw(1e10, price, age)})
			}
		}
	}
	b[0][0].size = n
	return b
}

// changes returns what turns book n-1 into book n. As at the venues that cut their books, a level
// that is only pushed past depth is not mentioned.
func (l *listing) changes(n int64, depth int) (changed book) {
	before, after, whole := l.value(books, n-1, depth), l.value(books, n, depth), l.value(books, n, wholeBook)
	for side := range changed {
		for _, old := range before[side] {
			if !slices.ContainsFunc(whole[side], func(kept level) bool { return kept.price == old.price }) {
				changed[side] = append(changed[side], level{price: old.price})
			}
		}
		for _, now := range after[side] {
			if !slices.Contains(before[side], now) {
				changed[side] = append(changed[side], now)
			}
		}
	}
	return changed
}

// padded writes a number as venues do, with its trailing zeros.
func padded(units int64, places int) string {
	if units < 0 {
		return "-" + padded(-units, places)
	}
	digits := fmt.Sprintf("%0*d", places+1, units)
	return digits[:len(digits)-places] + "." + digits[len(digits)-places:]
}

func (l level) text() (price, size string) {
	return padded(l.price, pricePlaces), padded(l.size, sizePlaces)
}

// readLevel reads numbers as tickd must write them. One in any other form is read as -1, which no
// true value has.
func readLevel(price, size string) level {
	read := func(text string, places int) int64 {
		whole, fraction, pointed := strings.Cut(text, ".")
		if len(fraction) > places || pointed && (fraction == "" || strings.HasSuffix(fraction, "0")) {
			return -1
		}
		units, err := strconv.ParseInt(whole+fraction+strings.Repeat("0", places-len(fraction)), 10, 64)
		if err != nil {
			return -1
		}
		return units
	}
	return level{read(price, pricePlaces), read(size, sizePlaces)}
}
